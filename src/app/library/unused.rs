//! Finds the files for coding agents that a mission would not use, or would use only in part.

use std::path::Path;

use crate::app::App;
use crate::app::settings_files::project_text;
use crate::hooks::import;
use crate::knowledge::rules::Scope;
use crate::knowledge::{Folder, Knowledge, Warning};
use crate::plugins::Plugins;
use crate::settings::Settings;

const SUB_AGENTS: &str =
    "a mission has roles of its own; `nightcrew skill import --project` makes skills of these";
const COMMANDS: &str = "not read in place; `nightcrew skill import --project` makes skills of these";
const RULES: &str = "not read; move the text to AGENTS.md, or import the file there with @";
const SERVERS: &str = "a repository cannot start MCP servers; put them in a plugin, and add that";
const PLUGIN: &str = "a repository cannot load plugins; `nightcrew plugin add` does";

/// Other programs' files and folders in a project, each with the reason why it is not used.
const PLACES: [(&str, &str); 17] = [
    (".claude/agents", SUB_AGENTS),
    (".github/agents", SUB_AGENTS),
    (".github/chatmodes", SUB_AGENTS),
    (".github/prompts", COMMANDS),
    (".cursor/commands", COMMANDS),
    (".cursor/skills", COMMANDS),
    ("GEMINI.md", RULES),
    (".windsurfrules", RULES),
    (".windsurf/rules", RULES),
    (".clinerules", RULES),
    (".roo/rules", RULES),
    (".kiro/steering", RULES),
    (".mcp.json", SERVERS),
    (".vscode/mcp.json", SERVERS),
    (".cursor/mcp.json", SERVERS),
    (".claude-plugin", PLUGIN),
    (".github/plugin", PLUGIN),
];
const HOOK_PLACES: [&str; 5] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".github/hooks",
    ".cursor/hooks.json",
    ".codex/hooks.json",
];

pub fn agent_files(app: &App, settings: &Settings) -> Vec<Warning> {
    let (knowledge, _) = super::load(app, settings, |sources, _| Knowledge::load(sources));
    let project = Folder::confined(app.root_or_directory(), "");
    let is_used =
        |file: &String| knowledge.rules.all().iter().any(|rule| rule.source == project.real_source(file));
    let mut unused = Vec::new();
    for (place, reason) in PLACES {
        if files_at(&project, place).iter().any(|file| !is_used(file) && !is_nightcrews_own(&project, file)) {
            unused.push(Warning::new(place, reason));
        }
    }
    let hook_files = HOOK_PLACES.iter().flat_map(|place| files_at(&project, place));
    unused.extend(hook_files.filter_map(|file| hooks_not_imported(&project, &file)));
    for rule in knowledge.rules.all() {
        if let Scope::Unused(reason) = &rule.scope {
            unused.push(Warning::new(&rule.source, format!("not used: {reason}")));
        }
    }
    let plugins = Plugins::load(settings, &app.environment);
    [unused, knowledge.warnings, plugins.warnings, knowledge.skills.partly_used].concat()
}

fn files_at(project: &Folder, place: &str) -> Vec<String> {
    if project.root().join(place).is_file() {
        vec![place.to_owned()]
    } else {
        project.files(place, &mut Vec::new())
    }
}

/// Whether `init --for` wrote all of the file, which is then meant for another program.
fn is_nightcrews_own(project: &Folder, file: &str) -> bool {
    let json = project.text(file).ok().and_then(|text| serde_json::from_str::<serde_json::Value>(&text).ok());
    let servers = json.as_ref().and_then(|json| json["mcpServers"].as_object());
    file.ends_with("/nightcrew.md")
        || servers.is_some_and(|servers| servers.keys().all(|name| name == "nightcrew"))
}

fn hooks_not_imported(project: &Folder, file: &str) -> Option<Warning> {
    let found = import::read(Path::new(file), &project.text(file).ok()?, None).ok()?;
    let (_, new) = import::insert(&project_text(project.root()).ok()?, &found.entries).ok()?;
    if new.is_empty() {
        found.skipped.first().map(|cause| Warning::skipped(file, cause))
    } else {
        Some(Warning::new(
            file,
            format!("its hooks do not run until you add them with `nightcrew hook import {file}`"),
        ))
    }
}
