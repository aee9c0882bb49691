//! `nightcrew memory`

use serde_json::json;

use crate::app::library;
use crate::cli::output::table;
use crate::cli::{App, LibraryFlags, Outcome, Output};
use crate::knowledge::Memory;
use crate::knowledge::memory::{Group, Note};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    flags: LibraryFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the project's notes
    List,
    /// Print a note, or the index that agents get
    Show { name: Option<String> },
    /// Save a note
    Add {
        #[arg(required = true)]
        text: Vec<String>,
        /// instructions, decisions, conventions or facts
        #[arg(long, default_value = "facts")]
        group: Group,
    },
    /// Delete a note
    Remove { name: String },
    /// Let agents see notes as they now read
    Confirm {
        /// [default: all]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
}

impl Args {
    pub fn run(self, app: &App, output: Output) -> Outcome {
        let root = app.root_or_directory();
        let mut settings = app.settings(&self.flags)?;
        if matches!(self.action, Action::Add { .. } | Action::Confirm { .. }) {
            app.environment.state_dir()?;
            settings.trust = false;
        }
        let (memory, warnings) = library::load(app, &settings, Memory::load);
        match self.action {
            Action::List => {
                if let Some(warning) = memory.withheld() {
                    app.warn(warning);
                }
                let row = |note: &Note| {
                    let status = if note.confirmed { "confirmed" } else { "unconfirmed" };
                    [note.name.clone(), note.group.to_string(), status.to_owned(), note.summary(80)]
                };
                let listed = json!({"notes": memory.all(), "warnings": warnings});
                output.print(&listed, table(memory.all().iter().map(row)))
            }
            Action::Show { name: Some(name) } => {
                let note = memory.find(&name)?;
                output.print(note, &note.text)
            }
            Action::Show { name: None } => {
                let index = memory.index().text;
                output.print(&json!({"text": index}), &index)
            }
            Action::Add { text, group } => {
                let note = memory.save(root, group, &text.join(" "))?;
                output.print(&note, format_args!("wrote {}", note.source))
            }
            Action::Remove { name } => {
                let note = memory.find(&name)?;
                memory.remove(root, note)?;
                output.print(&json!({"removed": note.name}), format_args!("removed {}", note.name))
            }
            Action::Confirm { names } => {
                let notes = match names[..] {
                    [] => memory.all().iter().filter(|note| !note.confirmed).collect(),
                    _ => names.iter().map(|name| memory.find(name)).collect::<Result<Vec<_>, _>>()?,
                };
                notes.iter().try_for_each(|note| memory.confirm(note))?;
                let names: Vec<_> = notes.iter().map(|note| &note.name).collect();
                let rows = notes.iter().map(|note| [format!("confirmed {}", note.name), note.summary(80)]);
                let text = if notes.is_empty() {
                    "No note is waiting to be confirmed.".to_owned()
                } else {
                    table(rows)
                };
                output.print(&json!({"confirmed": names}), text)
            }
        }
    }
}
