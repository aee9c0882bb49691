//! `nightcrew prompt`

use serde_json::json;

use super::library::{self, Force, answer};
use super::output::table;
use super::{Failure, Invocation, LibraryFlags, Outcome};
use crate::knowledge::{FileSet, Prompts, prompts};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    flags: LibraryFlags,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the prompts in use
    List,
    /// Print a prompt
    Show { name: String },
    /// Copy a built-in prompt to the config folder, where the copy takes its place
    Duplicate {
        name: String,
        #[command(flatten)]
        force: Force,
    },
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Outcome {
        let (prompts, warnings) =
            library::load(invocation, &invocation.settings(&self.flags)?, Prompts::load);
        let unknown = |what: &str, name: &str| {
            Failure::usage(format!("no {what} is named {name:?}; `nightcrew prompt list` shows them all"))
        };
        match self.verb {
            Verb::List => {
                let listed = json!({"prompts": prompts.all().collect::<Vec<_>>(), "warnings": warnings});
                let rows =
                    prompts.all().map(|it| [it.name.clone(), it.source.clone(), it.description.clone()]);
                answer(invocation, &listed, table(rows))
            }
            Verb::Show { name } => {
                let prompt =
                    prompts.all().find(|it| it.name == name).ok_or_else(|| unknown("prompt", &name))?;
                answer(invocation, &library::extended(prompt, [("text", json!(prompt.body))]), &prompt.body)
            }
            Verb::Duplicate { name, force } => {
                let found = prompts::embedded().find(|(built_in, _)| *built_in == name);
                let (_, text) = found.ok_or_else(|| unknown("built-in prompt", &name))?;
                let folder = library::config_dir(invocation)?.join(prompts::OWN);
                force.install(invocation, &[(&folder, &FileSet::of(format!("{name}.md"), text))], &[])
            }
        }
    }
}
