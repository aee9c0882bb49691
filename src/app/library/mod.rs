//! Loads and changes the library: rules, skills, prompts, notes and plugins.

pub mod context;
pub mod evolve;
pub mod rules;
pub mod skills;
pub mod unused;

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::{App, Error, Result};
use crate::knowledge::{
    Confirmations, FileSet, Knowledge, Skills, Sources, Trust, Warning, file_set, prompts,
};
use crate::plugins::{Plugin, Plugins, Registry, Variables};
use crate::settings::Settings;

/// Runs a loader on the working copy, and reports its warnings.
pub fn load<T>(
    app: &App,
    settings: &Settings,
    loader: impl FnOnce(&Sources<'_>, &mut Vec<Warning>) -> T,
) -> (T, Vec<Warning>) {
    let (project, environment) = (app.root_or_directory(), &app.environment);
    let confirmations = environment.state_dir().ok().map(|state| Confirmations::new(&state, project));
    let plugins = Plugins::load(settings, environment);
    let sources = Sources {
        project,
        environment,
        library: settings.library,
        plugin_skills: &plugins.skills(),
        trust: Trust { all: settings.trust, confirmations },
    };
    app.collect_warnings(|warnings| loader(&sources, warnings))
}

pub fn load_all(app: &App, settings: &Settings) -> (Knowledge, Vec<Warning>) {
    load(app, settings, |sources, warnings| {
        let knowledge = Knowledge::load(sources);
        warnings.extend_from_slice(&knowledge.warnings);
        knowledge
    })
}

/// The paths that were written and deleted.
#[derive(Serialize)]
pub struct Installed {
    pub written: Vec<String>,
    pub deleted: Vec<String>,
    warnings: Vec<Warning>,
}

/// Writes each file set under its folder and deletes `leftovers`. Without `force`, does nothing if a file would be lost.
fn install(
    app: &App,
    file_sets: &[(&Path, &FileSet)],
    leftovers: &[PathBuf],
    force: bool,
    warnings: Vec<Warning>,
) -> Result<Installed> {
    let deleted: Vec<_> = leftovers.iter().map(|path| app.display_path(path)).collect();
    if !force {
        file_sets.iter().try_for_each(|(root, file_set)| file_set.check(root))?;
        if !deleted.is_empty() {
            return Err(file_set::Error::Exists(deleted).into());
        }
    }
    for path in leftovers {
        fs::remove_file(path).map_err(|cause| file_set::Error::Write { path: path.clone(), cause })?;
    }
    file_sets.iter().try_for_each(|(root, file_set)| file_set.write(root))?;
    let paths = file_sets.iter().flat_map(|(root, file_set)| file_set.paths().map(|path| root.join(path)));
    let written: Vec<_> = paths.map(|path| app.display_path(&path)).collect();
    Ok(Installed { written, deleted, warnings })
}

/// Copies a built-in prompt to the config folder.
pub fn duplicate_prompt(app: &App, name: &str, force: bool) -> Result<Installed> {
    let found = prompts::embedded().find(|(built_in, _)| *built_in == name);
    let (_, text) = found.ok_or_else(|| unknown_prompt("built-in prompt", name))?;
    let (folder, file) = (app.config_dir()?.join(prompts::OWN), FileSet::of(format!("{name}.md"), text));
    install(app, &[(&folder, &file)], &[], force, Vec::new())
}

pub fn unknown_prompt(what: &str, name: &str) -> Error {
    Error::usage(format!("no {what} is named {name:?}; `nightcrew prompt list` shows them all"))
}

/// Adds the plugin at `path` to the registry, and reports each part of it that cannot be used.
pub fn add_plugin(app: &App, path: &Path) -> Result<(Plugin, Vec<Warning>)> {
    let (plugin, warnings) = app.collect_warnings(|warnings| -> Result<Plugin> {
        let plugin =
            Plugin::load(path, Variables { environment: &app.environment, withheld: &[] }, warnings)?;
        let mut skills = Skills::default();
        skills.add_plugin(&plugin.skills, &path.to_string_lossy(), warnings);
        warnings.extend(skills.partly_used);
        Ok(plugin)
    });
    let plugin = plugin?;
    plugin_registry(app)?.add(&plugin)?;
    Ok((plugin, warnings))
}

/// The registry of the plugins that every mission uses.
pub fn plugin_registry(app: &App) -> Result<Registry> {
    Ok(Registry::new(&app.config_dir()?))
}
