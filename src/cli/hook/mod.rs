//! `nightcrew hook`

mod listing;
mod trial;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::library::{answer, in_project};
use super::sources::{project_text, read_text, unreadable};
use super::{Failure, Invocation, LibraryFlags, Outcome, SettingFlags};
use crate::hooks::import;
use crate::settings::{Dialect, PROJECT_FILE};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the built-in, project and personal hooks
    List {
        #[command(flatten)]
        flags: LibraryFlags,
    },
    /// Print a hook's definition, or a built-in one's rules
    Show {
        name: String,
        #[command(flatten)]
        flags: LibraryFlags,
    },
    /// Ask hooks about a made-up event, in a copy of the working copy; exits 1 if one blocks
    Test {
        #[command(flatten)]
        trial: trial::Trial,
        #[command(flatten)]
        flags: SettingFlags,
    },
    /// Add the hooks of Claude Code, Copilot or Cursor to nightcrew.yml
    Import {
        /// A hooks.json, or Claude Code's settings.json
        file: PathBuf,
        /// Whose file it is, where that cannot be told
        #[arg(long, value_enum)]
        dialect: Option<Foreign>,
    },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Foreign {
    Claude,
    Copilot,
    Cursor,
}

impl Args {
    pub async fn run(self, invocation: &Invocation) -> Outcome {
        match self.verb {
            Verb::List { flags } => listing::list(invocation, &invocation.settings(&flags)?),
            Verb::Show { name, flags } => listing::show(invocation, &invocation.settings(&flags)?, &name),
            Verb::Test { trial, flags } => trial.run(invocation, &invocation.settings(&flags)?).await,
            Verb::Import { file, dialect } => import(invocation, &file, dialect.map(Dialect::from)),
        }
    }
}

impl From<Foreign> for Dialect {
    fn from(foreign: Foreign) -> Self {
        match foreign {
            Foreign::Claude => Self::Claude,
            Foreign::Copilot => Self::Copilot,
            Foreign::Cursor => Self::Cursor,
        }
    }
}

fn import(invocation: &Invocation, file: &Path, dialect: Option<Dialect>) -> Outcome {
    let refused = |error: import::Error| Failure::usage(format!("cannot import {}: {error}", file.display()));
    let root = invocation.root_or_directory();
    let text = read_text(file).map_err(|error| unreadable(file, &error))?;
    let path = in_project(invocation, file).map_or_else(|_| invocation.directory.join(file), PathBuf::from);
    let found = import::read(&path, &text, dialect).map_err(refused)?;
    found.skipped.iter().for_each(|skipped| invocation.output.warn(format_args!("skipped {skipped}")));
    if found.entries.is_empty() {
        return Err(Failure::usage(format!("{} has no hook that a mission can run", file.display())));
    }

    let (edited, names) = import::insert(&project_text(root)?, &found.entries).map_err(refused)?;
    let summary = if names.is_empty() {
        format!("{PROJECT_FILE} already has these hooks")
    } else {
        fs::write(root.join(PROJECT_FILE), edited)
            .map_err(|error| Failure::could_not_run(format!("cannot write {PROJECT_FILE}: {error}")))?;
        format!("added to {PROJECT_FILE}: {}", names.join(", "))
    };
    answer(invocation, &json!({"imported": names, "skipped": found.skipped}), summary)
}
