//! The commands for rules, skills, prompts, notes, hooks and plugins.

pub mod context;
pub mod hook;
pub mod memory;
pub mod plugin;
pub mod prompt;
pub mod rule;
pub mod skill;

use serde::Serialize;
use serde_json::{Value, json};

use super::{Outcome, Output};
use crate::app::library::Installed;

#[derive(clap::Args)]
pub struct Force {
    /// Replace files that are already there
    #[arg(long)]
    force: bool,
}

/// An entry as `list` gives it, with further fields.
pub fn extended<const N: usize>(entry: &impl Serialize, more: [(&str, Value); N]) -> Value {
    let mut entry = json!(entry);
    for (name, value) in more {
        entry[name] = value;
    }
    entry
}

fn print_installed(output: Output, installed: &Installed) -> Outcome {
    let written = installed.written.iter().map(|path| format!("wrote {path}\n"));
    let deleted = installed.deleted.iter().map(|path| format!("deleted {path}\n"));
    output.print(installed, String::from_iter(written.chain(deleted)))
}
