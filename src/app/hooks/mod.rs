//! Lists, imports and tries out hooks.

pub mod trial;

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::settings_files::{project_text, read_text, unreadable};
use super::{App, Error, Result};
use crate::hooks::{Hooks, Kind, UserHook, import};
use crate::settings::{self, Dialect, HookEvent, Matcher, PROJECT_FILE, Settings};

#[derive(Serialize)]
pub struct Listed {
    pub name: String,
    pub enabled: bool,
    pub origin: &'static str,
    pub events: Vec<HookEvent>,
    pub description: String,
    /// A command's keys, or a guard's adjustments.
    definition: Value,
    /// A guard's data file.
    #[serde(skip)]
    pub rules: &'static str,
}

/// Every hook that the settings know, whether it is on or off.
pub fn list(app: &App, settings: &Settings) -> Vec<Listed> {
    let hooks = app.hooks(settings);
    for hook in &hooks.commands {
        if let Some(script) = hook.missing_script() {
            let effect =
                if hook.blocks_without_its_script() { "will block" } else { "cannot run its script" };
            app.warn(format_args!("`{}` {effect}: {} does not exist", hook.name, script.display()));
        }
    }
    all(settings, &hooks)
}

pub fn find(settings: &Settings, hooks: &Hooks, name: &str) -> Result<Listed> {
    let listed = all(settings, hooks);
    let remedy = match settings::nearest(name, listed.iter().map(|it| it.name.as_str())) {
        Some(near) => format!("did you mean `{near}`?"),
        None => "`nightcrew hook list` shows them all".to_owned(),
    };
    let unknown = || Error::usage(format!("no hook is named {name:?}; {remedy}"));
    listed.into_iter().find(|it| it.name == name).ok_or_else(unknown)
}

fn all(settings: &Settings, hooks: &Hooks) -> Vec<Listed> {
    let is_command = |name: &str| hooks.commands.iter().any(|hook| hook.name == name);
    let guards = Kind::ALL.into_iter().filter(|kind| !is_command(kind.name())).map(|kind| {
        let guard = hooks.guards.iter().find(|guard| guard.kind == kind);
        Listed {
            name: kind.name().to_owned(),
            enabled: guard.is_some(),
            origin: "built-in",
            events: kind.events().to_vec(),
            description: kind.description(),
            definition: json!(guard.map(|guard| &guard.tuning)),
            rules: kind.source(),
        }
    });
    let unused =
        settings.hooks.keys().filter(|name| !is_command(name) && !settings::GUARDS.contains(&name.as_str()));
    let unused = unused.map(|name| Listed {
        name: name.clone(),
        enabled: false,
        origin: "settings",
        events: Vec::new(),
        description: String::new(),
        definition: Value::Null,
        rules: "",
    });
    guards.chain(hooks.commands.iter().map(command)).chain(unused).collect()
}

fn command(UserHook { name, setting, is_from_plugin, .. }: &UserHook) -> Listed {
    Listed {
        name: name.clone(),
        enabled: true,
        origin: match (is_from_plugin, setting.personal) {
            (true, _) => "plugin",
            (false, true) => "personal",
            (false, false) => "project",
        },
        events: vec![setting.event],
        description: setting.run.clone(),
        definition: json!({
            "event": setting.event,
            "match": setting.matcher.as_ref().map(Matcher::as_str),
            "run": setting.run,
            "timeout": setting.timeout.as_secs_f64(),
            "dialect": setting.dialect,
            "event-name": setting.event_name,
        }),
        rules: "",
    }
}

/// Returns the names of the hooks that were added, and what was skipped.
pub fn import(app: &App, file: &Path, dialect: Option<Dialect>) -> Result<(Vec<String>, Vec<String>)> {
    let refused = |error: import::Error| Error::usage(format!("cannot import {}: {error}", file.display()));
    let root = app.root_or_directory();
    let text = read_text(file).map_err(|error| unreadable(file, &error))?;
    let path = app.project_path(file).map_or_else(|_| app.directory.join(file), PathBuf::from);
    let found = import::read(&path, &text, dialect).map_err(refused)?;
    found.skipped.iter().for_each(|skipped| app.warn(format_args!("skipped {skipped}")));
    if found.entries.is_empty() {
        return Err(Error::usage(format!("{} has no hook that a mission can run", file.display())));
    }

    let (edited, names) = import::insert(&project_text(root)?, &found.entries).map_err(refused)?;
    if !names.is_empty() {
        fs::write(root.join(PROJECT_FILE), edited)
            .map_err(|error| Error::could_not_run(format!("cannot write {PROJECT_FILE}: {error}")))?;
    }
    Ok((names, found.skipped))
}
