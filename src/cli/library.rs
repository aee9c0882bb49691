//! What the commands for rules, skills, prompts and memory share: loading from the working copy, and writing.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::{Exit, Failure, Invocation, Outcome};
use crate::files::lexical;
use crate::knowledge::{Confirmations, FileSet, Knowledge, Sources, Trust, Warning, file_set};
use crate::plugins::Plugins;
use crate::settings::Settings;

#[derive(clap::Args)]
pub struct Force {
    /// Replace files that are already there
    #[arg(long)]
    force: bool,
}

/// Runs a loader on the working copy, and prints its warnings.
pub fn load<T>(
    invocation: &Invocation,
    settings: &Settings,
    loader: impl FnOnce(&Sources<'_>, &mut Vec<Warning>) -> T,
) -> (T, Vec<Warning>) {
    let (project, environment) = (invocation.root_or_directory(), &invocation.environment);
    let confirmations = environment.state_dir().ok().map(|state| Confirmations::new(&state, project));
    let plugins = Plugins::load(settings, environment);
    let sources = Sources {
        project,
        environment,
        library: settings.library,
        plugin_skills: &plugins.skills(),
        trust: Trust { all: settings.trust, confirmations },
    };
    warning(invocation, |warnings| loader(&sources, warnings))
}

pub fn load_all(invocation: &Invocation, settings: &Settings) -> (Knowledge, Vec<Warning>) {
    load(invocation, settings, |sources, warnings| {
        let knowledge = Knowledge::load(sources);
        warnings.extend_from_slice(&knowledge.warnings);
        knowledge
    })
}

/// Runs `work`, and prints the warnings that it gathers.
pub fn warning<T>(invocation: &Invocation, work: impl FnOnce(&mut Vec<Warning>) -> T) -> (T, Vec<Warning>) {
    let mut warnings = Vec::new();
    let result = work(&mut warnings);
    warnings.iter().for_each(|warning| invocation.output.warn(warning));
    (result, warnings)
}

/// Prints a command's result, which ends it.
pub fn answer(invocation: &Invocation, value: &impl Serialize, text: impl std::fmt::Display) -> Outcome {
    invocation.output.print(value, text)?;
    Ok(Exit::Success)
}

/// An entry as `list` gives it, with further fields.
pub fn extended<const N: usize>(entry: &impl Serialize, more: [(&str, Value); N]) -> Value {
    let mut entry = json!(entry);
    for (name, value) in more {
        entry[name] = value;
    }
    entry
}

/// A path as JSON gives it: from the project's root if it lies there.
pub fn shown(invocation: &Invocation, path: &Path) -> String {
    path.strip_prefix(invocation.root_or_directory()).unwrap_or(path).display().to_string()
}

pub fn config_dir(invocation: &Invocation) -> Result<PathBuf, Failure> {
    let missing =
        || Failure::usage("there is no config folder: set HOME or XDG_CONFIG_HOME to an absolute path");
    invocation.environment.config_dir().ok_or_else(missing)
}

/// `path`, which the user typed in the working directory, relative to the project's root.
pub fn in_project(invocation: &Invocation, path: &Path) -> Result<String, Failure> {
    let absolute = lexical(&invocation.directory.join(path));
    let outside = |_| Failure::usage(format!("{} is outside the project", path.display()));
    Ok(absolute.strip_prefix(invocation.root_or_directory()).map_err(outside)?.to_string_lossy().into_owned())
}

impl Force {
    /// Writes every parcel under its folder, or none if one would replace a file unasked.
    pub fn install(
        &self,
        invocation: &Invocation,
        file_sets: &[(&Path, &FileSet)],
        warnings: &[Warning],
    ) -> Outcome {
        self.replace(invocation, file_sets, &[], warnings)
    }

    /// As [`Force::install`], where `leftovers` are to be deleted too.
    pub fn replace(
        &self,
        invocation: &Invocation,
        file_sets: &[(&Path, &FileSet)],
        leftovers: &[PathBuf],
        warnings: &[Warning],
    ) -> Outcome {
        let deleted: Vec<_> = leftovers.iter().map(|path| shown(invocation, path)).collect();
        if !self.force {
            file_sets.iter().try_for_each(|(root, file_set)| file_set.check(root))?;
            if !deleted.is_empty() {
                return Err(file_set::Error::Exists(deleted).into());
            }
        }
        for path in leftovers {
            fs::remove_file(path).map_err(|cause| file_set::Error::Write { path: path.clone(), cause })?;
        }
        file_sets.iter().try_for_each(|(root, file_set)| file_set.write(root))?;
        let paths =
            file_sets.iter().flat_map(|(root, file_set)| file_set.paths().map(|path| root.join(path)));
        let written: Vec<_> = paths.map(|path| shown(invocation, &path)).collect();
        let lines = written.iter().map(|path| format!("wrote {path}\n"));
        let lines: String = lines.chain(deleted.iter().map(|path| format!("deleted {path}\n"))).collect();
        answer(invocation, &json!({"written": written, "deleted": deleted, "warnings": warnings}), lines)
    }
}
