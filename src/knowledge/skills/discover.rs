//! Where skills are looked for, and which one wins a name.

use std::collections::BTreeSet;
use std::collections::btree_map::Entry;
use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

use super::command::{self, Converted};
use super::install::is_unedited_copy;
use super::{FILE, Files, Header, IN_CONFIG, IN_PROJECT, Origin, Skill, Skills};
use crate::knowledge::folder::{Folder, split};
use crate::knowledge::frontmatter::Document;
use crate::knowledge::rules::{Rule, Scope};
use crate::knowledge::{BUILT_IN, FileSet, MAX_NAME, Sources, Warning, slug};
use crate::text::glob;

const MAX_SKILLS: usize = 10_000;
/// In the project and at home.
pub const FOLDERS: [&str; 4] = [IN_PROJECT, ".deepcode/skills", ".claude/skills", ".github/skills"];
pub const COMMANDS: &str = ".claude/commands";

static EMBEDDED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/skills");

/// Where a plugin has its skills. The paths are relative to `root`.
#[derive(Clone, Debug)]
pub struct PluginSkills {
    pub name: String,
    pub root: PathBuf,
    /// Each is a folder of skills, or one skill's own.
    pub folders: Vec<String>,
    /// Its commands and sub-agents, as files or folders of them.
    pub commands: Vec<String>,
}

/// Adds the skills of one origin, from one folder.
struct Scanner<'a> {
    skills: &'a mut Skills,
    origin: Origin,
    parent: Folder,
    /// The plugin's name, which tells its skill from another plugin's of the same name.
    owner: &'a str,
    warnings: &'a mut Vec<Warning>,
}

impl Skills {
    pub fn load(sources: &Sources<'_>, warnings: &mut Vec<Warning>) -> Self {
        let mut skills = Self::default();
        if sources.library.has_custom() {
            for (origin, parent, folders, commands) in [
                (Origin::Project, Some(sources.project()), &FOLDERS[..], &[COMMANDS][..]),
                (Origin::Personal, sources.config(), &[IN_CONFIG], &[]),
                (Origin::Personal, sources.home(), &FOLDERS, &[COMMANDS]),
            ] {
                let Some(parent) = parent else { continue };
                Scanner { skills: &mut skills, origin, parent, owner: "", warnings }.scan(folders, commands);
            }
            for plugin in sources.plugin_skills {
                skills.add_plugin(plugin, &sources.label(&plugin.root), warnings);
            }
        }
        if sources.library.has_builtin() {
            let (origin, parent) = (Origin::BuiltIn, sources.project());
            let mut scanner = Scanner { skills: &mut skills, origin, parent, owner: "", warnings };
            for dir in EMBEDDED.dirs() {
                let text = dir.get_file(dir.path().join(FILE)).and_then(|file| file.contents_utf8());
                let (text, folder) = (text.unwrap_or_default(), dir.path().to_string_lossy());
                scanner.add(text, &folder, BUILT_IN.into(), Files::Embedded(dir), "");
            }
        }
        skills
    }

    /// `label` is what messages call the plugin's folder.
    pub fn add_plugin(&mut self, plugin: &PluginSkills, label: &str, warnings: &mut Vec<Warning>) {
        let (origin, parent) = (Origin::Plugin, Folder::confined(&plugin.root, label));
        Scanner { skills: self, origin, parent, owner: &plugin.name, warnings }
            .scan(&plugin.folders, &plugin.commands);
    }

    /// Takes off the list each built-in skill whose `applies-to` matches none of the project's `files`.
    pub fn unlist_inapplicable(&mut self, files: &[String]) {
        let is_inapplicable = |skill: &Skill| {
            let text = skill.text(FILE).ok().filter(|text| text.contains("applies-to"))?;
            let document = Document::parse(&text).ok()?;
            let globs = glob::items(document.fields.get("metadata")?["applies-to"].as_str()?);
            let matcher = glob::set(globs.map(glob::anywhere)).ok()?;
            Some(!files.iter().any(|file| matcher.is_match(file)))
        };
        let built_in = self.by_name.values().filter(|skill| skill.origin == Origin::BuiltIn);
        let unlisted = built_in.filter(|skill| is_inapplicable(skill) == Some(true));
        self.unlisted = unlisted.map(|skill| skill.name.clone()).collect();
    }

    /// Lists as skills the rules that apply by their description, so that agents load them from the trusted tree too.
    pub fn add_rules(&mut self, rules: &[Rule], warnings: &mut Vec<Warning>) {
        for rule in rules {
            let Scope::Described { name, description } = rule.scope.clone() else { continue };
            let (source, files) = (rule.source.clone(), Files::Rule(rule.text.clone()));
            let skill = Skill { name, description, origin: Origin::Project, source, manual: false, files };
            match self.by_name.entry(skill.name.clone()) {
                Entry::Vacant(free) => _ = free.insert(skill),
                Entry::Occupied(taken) => warnings.push(taken.get().shadows(skill.source)),
            }
        }
    }

    /// Warns of each of the user's `new` skills that will lose its name to one of the project's.
    pub fn shadowed_by_project(&self, new: &FileSet) -> impl Iterator<Item = Warning> {
        new.paths().filter_map(|path| {
            let winner = self.by_name.get(path.strip_suffix(FILE)?.strip_suffix('/')?)?;
            let message = format!("not used in this project, where {} has the same name", winner.source);
            (winner.origin == Origin::Project).then(|| Warning::new(path, message))
        })
    }
}

impl Scanner<'_> {
    /// Skills come before commands, so that a skill wins a name that both have.
    fn scan(&mut self, folders: &[impl AsRef<str>], commands: &[impl AsRef<str>]) {
        folders.iter().for_each(|path| self.skills_in(path.as_ref()));
        commands.iter().for_each(|path| self.commands_in(path.as_ref()));
    }

    fn skills_in(&mut self, path: &str) {
        let files = self.parent.files(path, self.warnings);
        let may_be_a_skill = self.origin == Origin::Plugin && path != "skills";
        let folders = files.iter().map(|file| split(file)).filter(|(_, name)| *name == FILE);
        let folders: BTreeSet<_> =
            folders.map(|(folder, _)| folder).filter(|folder| *folder != path || may_be_a_skill).collect();
        for file in &files {
            let (folder, name) = split(file);
            // Another skill's folder may hold an example or a template.
            let mut above = Path::new(folder).ancestors().skip(1).filter_map(Path::to_str);
            if !name.eq_ignore_ascii_case(FILE) || above.any(|above| folders.contains(above)) {
                continue;
            }
            let source = self.parent.source(file);
            if name != FILE || !folders.contains(folder) {
                let cause = format!("a skill is a folder of its own with {FILE} in it");
                self.warnings.push(Warning::skipped(source, cause));
            } else if self.is_full(&source) {
                return;
            } else if let Some(text) =
                self.parent.optional(file, self.warnings).filter(|text| !is_unedited_copy(text))
            {
                let files = Files::OnDisk { parent: self.parent.clone(), path: folder.to_owned() };
                self.add(&text, split(folder).1, source, files, self.owner);
            }
        }
    }

    fn commands_in(&mut self, path: &str) {
        let is_file = self.parent.root().join(path).is_file();
        for file in if is_file { vec![path.to_owned()] } else { self.parent.files(path, self.warnings) } {
            let ((folder, name), source) = (split(&file), self.parent.source(&file));
            let Some(stem) = command::stem(name) else { continue };
            if self.is_full(&source) {
                return;
            }
            match self.parent.optional(&file, self.warnings).map(|text| command::convert(stem, &text)) {
                None => {}
                Some(Err(cause)) => self.warnings.push(Warning::skipped(source, cause)),
                Some(Ok(Converted { text, ignored })) => {
                    self.skills.partly_used.extend(ignored.map(|message| Warning::new(&source, message)));
                    let qualifier =
                        format!("{}{}", self.owner, folder.strip_prefix(path).unwrap_or_default());
                    let files = Files::Command { parent: self.parent.clone(), path: file.clone() };
                    self.add(&text, stem, source, files, &qualifier);
                }
            }
        }
    }

    fn is_full(&mut self, source: &str) -> bool {
        let is_full = self.skills.by_name.len() >= MAX_SKILLS;
        let cause = format_args!("at most {MAX_SKILLS} skills load, so neither does any after it");
        self.warnings.extend(is_full.then(|| Warning::skipped(source, cause)));
        is_full
    }

    /// Of two skills with one name, the first wins. A second of the same origin loads with `qualifier` before its name.
    fn add(&mut self, text: &str, folder: &str, source: String, files: Files, qualifier: &str) {
        let Header { mut name, description, manual, remarks } = match Header::parse(text, folder) {
            Ok(header) => header,
            Err(cause) => return self.warnings.push(Warning::skipped(source, cause)),
        };
        let origin = self.origin;
        if let Some(first) = self.skills.by_name.get(&name) {
            // Replacing a built-in skill is what `library` is for, and the same text twice is no clash.
            if origin == Origin::BuiltIn || first.text(FILE).is_ok_and(|own| own == text) {
                return;
            }
            if first.origin == origin {
                name = slug(&format!("{qualifier} {name}"), MAX_NAME);
            }
        }
        match self.skills.by_name.entry(name.clone()) {
            Entry::Vacant(free) => {
                if !matches!(files, Files::Command { .. }) {
                    self.skills.remarks.extend(remarks.iter().map(|remark| Warning::new(&source, remark)));
                }
                free.insert(Skill { name, description, origin, source, manual, files });
            }
            Entry::Occupied(taken) => self.warnings.push(taken.get().shadows(source)),
        }
    }
}

impl Skill {
    fn shadows(&self, source: String) -> Warning {
        Warning::skipped(source, format!("{} is also named {}", self.source, self.name))
    }
}
