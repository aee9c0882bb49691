//! `nightcrew hook`

use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::app::hooks::{self, Listed, trial};
use crate::cli::output::table;
use crate::cli::{App, Error, Exit, LibraryFlags, Outcome, Output, SettingFlags};
use crate::hooks::{Call, Decision};
use crate::settings::{Dialect, HookEvent, PROJECT_FILE, yaml};

#[derive(clap::Subcommand)]
pub enum Action {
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
        trial: Trial,
        #[command(flatten)]
        flags: SettingFlags,
    },
    /// Add the hooks of Claude Code, Copilot or Cursor to nightcrew.yml
    Import {
        /// A hooks.json, or Claude Code's settings.json
        file: PathBuf,
        /// Whose file it is, where that cannot be told
        #[arg(long, value_parser = PossibleValuesParser::new(["claude", "copilot", "cursor"]).try_map(named::<Dialect>))]
        dialect: Option<Dialect>,
    },
}

#[derive(clap::Args)]
pub struct Trial {
    /// The hook to ask; by default all that wait for the event
    name: Option<String>,
    /// By default the hook's own; for all hooks, before-tool if a call is given, and else proposal
    #[arg(long, value_parser = |name: &str| named::<HookEvent>(name.into()))]
    event: Option<HookEvent>,
    /// Stands for a call of Bash with this command, which is not run
    #[arg(long, value_name = "TEXT", conflicts_with = "tool")]
    command: Option<String>,
    /// The tool that is called, such as Read or Write
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// The tool's arguments, such as {"file_path": ".env"}
    #[arg(long, value_name = "JSON", requires = "tool", value_parser = object)]
    input: Option<Value>,
}

impl Action {
    pub async fn run(self, app: &App, output: Output) -> Outcome {
        match self {
            Action::List { flags } => {
                let listed = hooks::list(app, &app.settings(&flags)?);
                let row = |it: &Listed| {
                    let events = it.events.iter().join(",");
                    let state = if it.enabled { "on" } else { "off" };
                    [it.name.clone(), state.to_owned(), it.origin.to_owned(), events, it.description.clone()]
                };
                output.print(&json!({"hooks": listed}), table(listed.iter().map(row)))
            }
            Action::Show { name, flags } => {
                let settings = app.settings(&flags)?;
                let hook = hooks::find(&settings, &app.hooks(&settings), &name)?;
                let mut shown = json!(hook);
                let text = yaml::write(&shown).map_err(Error::could_not_run)?;
                shown["rules"] = hook.rules.into();
                output.print(
                    &shown,
                    if hook.rules.is_empty() { text } else { format!("{text}---\n{}", hook.rules) },
                )
            }
            Action::Test { trial: Trial { name, event, command, tool, input }, flags } => {
                let input = input.unwrap_or_else(|| json!({"command": command}));
                let tool = tool.as_deref().or(command.as_ref().map(|_| "Bash"));
                let call = tool.map(|name| Call { id: "test", name, input: &input });
                let trial = trial::Trial { name: name.as_deref(), event, call };
                let decision = trial.run(app, &app.settings(&flags)?).await?;
                let (text, exit) = match &decision {
                    Decision::Block(refusal) => (refusal.to_string(), Exit::WithProblems),
                    Decision::Allow { context, input } => {
                        let input = input.as_ref().map(|input| format!("The input becomes {input}"));
                        let lines = ["allowed".to_owned()].into_iter().chain(context.clone()).chain(input);
                        (lines.collect::<Vec<_>>().join("\n"), Exit::Success)
                    }
                };
                output.print(&decision, text)?;
                Ok(exit)
            }
            Action::Import { file, dialect } => {
                let (names, skipped) = hooks::import(app, &file, dialect)?;
                let summary = match names[..] {
                    [] => format!("{PROJECT_FILE} already has these hooks"),
                    _ => format!("added to {PROJECT_FILE}: {}", names.join(", ")),
                };
                output.print(&json!({"imported": names, "skipped": skipped}), summary)
            }
        }
    }
}

fn named<T: DeserializeOwned>(name: String) -> Result<T, serde_json::Error> {
    serde_json::from_value(name.into())
}

fn object(text: &str) -> Result<Value, serde_json::Error> {
    serde_json::from_str(text).map(Value::Object)
}
