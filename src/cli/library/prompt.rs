//! `nightcrew prompt`

use serde_json::json;

use super::{Force, print_installed};
use crate::app::library;
use crate::cli::output::table;
use crate::cli::{App, LibraryFlags, Outcome, Output};
use crate::knowledge::Prompts;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    flags: LibraryFlags,
}

#[derive(clap::Subcommand)]
enum Action {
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
    pub fn run(self, app: &App, output: Output) -> Outcome {
        let (prompts, warnings) = library::load(app, &app.settings(&self.flags)?, Prompts::load);
        match self.action {
            Action::List => {
                let listed = json!({"prompts": prompts.all().collect::<Vec<_>>(), "warnings": warnings});
                let rows =
                    prompts.all().map(|it| [it.name.clone(), it.source.clone(), it.description.clone()]);
                output.print(&listed, table(rows))
            }
            Action::Show { name } => {
                let prompt = prompts
                    .all()
                    .find(|it| it.name == name)
                    .ok_or_else(|| library::unknown_prompt("prompt", &name))?;
                output.print(&super::extended(prompt, [("text", json!(prompt.body))]), &prompt.body)
            }
            Action::Duplicate { name, force } => {
                print_installed(output, &library::duplicate_prompt(app, &name, force.force)?)
            }
        }
    }
}
