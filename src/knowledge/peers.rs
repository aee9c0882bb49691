//! Other coding agents: what each is given in this project, and how to set one up to use nightcrew.
//!
//! Setting up only adds. In a rules file, nightcrew's section sits between two markers, and only it is rewritten.

use std::fs;
use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::folder::{Folder, Unreadable, split};
use super::rules::markdown::{BEGIN, END, around_own_section};
use super::rules::{Rule, Scope};
use super::skills::{FILE, IN_PROJECT, Origin, Skill};
use super::{Item, Kind, Knowledge, Selection, Status, Warning, write_beneath};
use crate::text;

const SERVER: &str = "nightcrew";
const ADVICE: &str = "For work with three or more independent parts, start a nightcrew team with the `team_*` tools, \
                      follow it, and fetch its result. `nightcrew memory show` prints the project's confirmed notes, \
                      which may be stale.";
const MAX_RULES_NAMED: usize = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
#[display(rename_all = "kebab-case")]
pub enum Peer {
    Claude,
    Codex,
    Kiro,
    Antigravity,
}

/// How far an agent is set up in a project.
#[derive(Debug, Serialize)]
pub struct SetupStatus {
    pub set_up: bool,
    pub rules_file: &'static str,
    pub has_rules: bool,
    pub mcp_file: &'static str,
    pub has_mcp: bool,
    pub skills_folder: &'static str,
}

struct Layout {
    rules: &'static str,
    /// What a new rules file starts with, for the agent to load it always.
    frontmatter: &'static str,
    skills: &'static str,
    mcp: &'static str,
}

type Cause = Box<dyn std::error::Error>;

impl Peer {
    pub fn status(self, knowledge: &Knowledge, project: &Path) -> (SetupStatus, Vec<Item>) {
        let (project, layout) = (Folder::confined(project, ""), self.layout());
        let rules = project.text(layout.rules).unwrap_or_default();
        let ours =
            around_own_section(&rules).map(|(before, after)| &rules[before.len()..rules.len() - after.len()]);
        let has_mcp = project.text(layout.mcp).is_ok_and(|text| matches!(self.with_server(&text), Ok(None)));

        let mut selection = Selection::default();
        let status = |present, status| if present { status } else { Status::NotInstalled };
        let bytes = ours.map_or(0, str::len);
        selection.add_item(Kind::Prompt, SERVER, layout.rules, status(ours.is_some(), Status::Loaded), bytes);
        for rule in knowledge.rules.all() {
            let (status, bytes) = match rule.scope {
                Scope::Folder(ref folder) if folder.is_empty() && self.reads(rule) => {
                    (Status::Loaded, rule.text.len())
                }
                Scope::Unused(_) if self.reads(rule) => (Status::Loaded, rule.text.len()),
                Scope::Personal | Scope::Unused(_) => continue,
                _ => {
                    let is_named = ours.is_some_and(|ours| ours.contains(&rule.source));
                    (status(self.reads(rule) || is_named, Status::OnDemand), 0)
                }
            };
            selection.add_item(Kind::Rule, &rule.scope.to_string(), &rule.source, status, bytes);
        }
        for skill in shared(knowledge) {
            let path = format!("{}/{}/{FILE}", layout.skills, skill.name);
            let present = self.has(skill, &project);
            let bytes = if present { skill.name.len() + skill.description.len() } else { 0 };
            let source =
                if present && !skill.source.starts_with(layout.skills) { &path } else { &skill.source };
            selection.add_item(Kind::Skill, &skill.name, source, status(present, Status::Listed), bytes);
        }
        for note in knowledge.memory.all() {
            let status =
                if note.confirmed { status(ours.is_some(), Status::OnDemand) } else { Status::Unconfirmed };
            selection.add_item(Kind::Memory, &note.name, &note.source, status, 0);
        }
        let status = SetupStatus {
            set_up: ours.is_some() && has_mcp,
            rules_file: layout.rules,
            has_rules: ours.is_some(),
            mcp_file: layout.mcp,
            has_mcp,
            skills_folder: layout.skills,
        };
        (status, selection.items)
    }

    /// Installs the rules, the skills and the MCP entry, and returns the paths that changed.
    pub fn set_up(self, knowledge: &Knowledge, project: &Path, warnings: &mut Vec<Warning>) -> Vec<String> {
        let (project, layout) = (Folder::confined(project, ""), self.layout());
        let rules = update_file(&project, layout.rules, |old| Ok(self.with_rules(old, knowledge)));
        let mcp = update_file(&project, layout.mcp, |old| self.with_server(old));
        let mut outcomes = vec![(layout.rules.to_owned(), rules), (layout.mcp.to_owned(), mcp)];
        for skill in shared(knowledge).filter(|skill| !self.has(skill, &project)) {
            let mut copy = || -> Result<bool, Cause> {
                skill.marked_copy(warnings)?.write(&project.for_writing(layout.skills)?)?;
                Ok(true)
            };
            outcomes.push((format!("{}/{}", layout.skills, skill.name), copy()));
        }
        let changed = outcomes.into_iter().filter_map(|(path, outcome)| {
            let left = |cause| warnings.push(Warning::new(&path, format!("left as it is: {cause}")));
            outcome.map_err(left).ok()?.then_some(path)
        });
        changed.collect()
    }

    fn layout(self) -> Layout {
        let (rules, frontmatter, skills, mcp) = match self {
            Self::Claude => (".claude/rules/nightcrew.md", "", ".claude/skills", ".mcp.json"),
            Self::Codex => ("AGENTS.md", "", IN_PROJECT, ".codex/config.toml"),
            Self::Kiro => (".kiro/steering/nightcrew.md", "", ".kiro/skills", ".kiro/settings/mcp.json"),
            Self::Antigravity => (
                ".agents/rules/nightcrew.md",
                "---\ntrigger: always_on\n---\n",
                IN_PROJECT,
                ".agents/mcp_config.json",
            ),
        };
        Layout { rules, frontmatter, skills, mcp }
    }

    /// Whether the agent finds `rule` without being told of it.
    fn reads(self, rule: &Rule) -> bool {
        let name = split(&rule.source).1;
        match self {
            Self::Claude => name.starts_with("CLAUDE.") || rule.source.starts_with(".claude/rules/"),
            Self::Codex => name.starts_with("AGENTS."),
            Self::Kiro | Self::Antigravity => rule.source == "AGENTS.md",
        }
    }

    fn has(self, skill: &Skill, project: &Folder) -> bool {
        let folder = self.layout().skills;
        skill.source.starts_with(folder)
            || project.root().join(folder).join(&skill.name).symlink_metadata().is_ok()
    }

    /// The rules file's new text, unless it is up to date.
    fn with_rules(self, old: &str, knowledge: &Knowledge) -> Option<String> {
        let rules = knowledge.rules.all().iter();
        let others = rules
            .filter(|rule| !matches!(rule.scope, Scope::Personal | Scope::Unused(_)) && !self.reads(rule));
        let mut ours = format!("{BEGIN}\n{ADVICE}\n");
        let mut heading = "\nRead and follow each of these rule files where it applies:\n\n";
        for rule in others.take(MAX_RULES_NAMED) {
            let line = text::one_line(&format!("{} ({})", rule.source, rule.scope), 300).replace('<', "&lt;");
            ours += &format!("{}- {line}\n", std::mem::take(&mut heading));
        }
        let new = match around_own_section(old) {
            Some((before, after)) => format!("{before}{ours}{END}{after}"),
            None if old.is_empty() => format!("{}{ours}{END}\n", self.layout().frontmatter),
            None => format!("{old}\n\n{ours}{END}\n"),
        };
        (new != old).then_some(new)
    }

    /// The MCP file's new text, unless it has a server of our name.
    fn with_server(self, old: &str) -> Result<Option<String>, Cause> {
        let clean = text::decode(old.as_bytes());
        if self == Self::Codex {
            let config = clean.parse::<toml::Table>()?;
            if config.get("mcp_servers").is_some_and(|servers| servers.get(SERVER).is_some()) {
                return Ok(None);
            }
            let table = format!("\n[mcp_servers.{SERVER}]\ncommand = \"nightcrew\"\nargs = [\"mcp\"]\n");
            // An inline `mcp_servers` table cannot be added to.
            format!("{clean}{table}").parse::<toml::Table>()?;
            return Ok(Some(format!("{old}{}", if old.is_empty() { table.trim_start() } else { &table })));
        }
        let mut file: serde_json::Map<_, _> =
            serde_json::from_str(if clean.trim().is_empty() { "{}" } else { &clean })?;
        let servers = file.entry("mcpServers").or_insert(json!({})).as_object_mut();
        let servers = servers.ok_or("its `mcpServers` is not an object")?;
        if servers.contains_key(SERVER) {
            return Ok(None);
        }
        servers.insert(SERVER.to_owned(), json!({"command": "nightcrew", "args": ["mcp"]}));
        Ok(Some(format!("{:#}\n", Value::from(file))))
    }
}

/// The skills to copy for another agent. Personal skills stay out of the repository, and so do rules and commands.
fn shared(knowledge: &Knowledge) -> impl Iterator<Item = &Skill> {
    knowledge
        .skills
        .all()
        .filter(|skill| matches!(skill.origin, Origin::Project | Origin::BuiltIn) && !skill.is_converted())
}

/// Changes a file in place, or creates it, and says whether it did.
fn update_file(
    project: &Folder,
    path: &str,
    change: impl Fn(&str) -> Result<Option<String>, Cause>,
) -> Result<bool, Cause> {
    let old = match project.bytes(path) {
        Err(Unreadable::Absent) => None,
        read => Some(String::from_utf8(read?).map_err(|_| Unreadable::Binary)?),
    };
    match (change(old.as_deref().unwrap_or_default())?, old) {
        (None, _) => return Ok(false),
        (Some(new), Some(_)) => fs::write(project.resolve(path)?, new)?,
        (Some(new), None) => write_beneath(project.root(), path, new.as_bytes())?,
    }
    Ok(true)
}
