//! The tools with which a model looks at and changes its worktree.
//!
//! A failure is an answer like any other, and says what to do instead. A background command may change the worktree
//! at any time, so the file tools check a path and then open it without following any link.

pub mod arguments;
mod background;
mod bash;
pub mod ending;
mod failure;
mod files;
mod search;
mod spec;
#[cfg(test)]
mod tests;

use serde::de::DeserializeOwned;
use serde_json::Value;

use self::background::BackgroundCommands;
use self::bash::Bash;
use self::failure::Failure;
pub use self::spec::{definitions, granted_by};
use crate::model::Image;
use crate::process::WarmShell;
use crate::text::redact::Redactor;
use crate::workspace::Workspace;

/// The most that one answer holds.
const MAX_ANSWER: usize = 48 * 1024;

/// One agent's tools in one workspace. Dropping this ends its commands.
pub struct Tools<'a> {
    workspace: &'a Workspace,
    /// What the agent is not shown, and so cannot write back.
    secrets: &'a Redactor,
    takes_images: bool,
    shell: WarmShell,
    pub background: BackgroundCommands,
}

/// The result of a call, for the model.
#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    pub text: String,
    pub is_error: bool,
    pub image: Option<Image>,
}

impl<'a> Tools<'a> {
    pub fn new(workspace: &'a Workspace, secrets: &'a Redactor, takes_images: bool) -> Self {
        let (shell, background) = (bash::shell(workspace), BackgroundCommands::default());
        Self { workspace, secrets, takes_images, shell, background }
    }

    pub async fn call(&mut self, name: &str, arguments: &Value) -> Outcome {
        self.dispatch(name, arguments).await.unwrap_or_else(Outcome::error)
    }

    async fn dispatch(&mut self, name: &str, arguments: &Value) -> Result<Outcome, Failure> {
        let workspace = self.workspace;
        let text = match name {
            "Bash" => {
                let call: Bash = parse(arguments)?;
                workspace.copy_build_before(call.command()?).await;
                match call.run_in_background {
                    true => self.background.start(workspace, call.command()?).await,
                    false => bash::run(workspace, &mut self.shell, &call).await,
                }
            }
            "BashOutput" => self.background.output(workspace, parse(arguments)?).await,
            "KillShell" => self.background.stop(parse(arguments)?).await,
            "Read" => return files::read(workspace, &parse(arguments)?, self.takes_images),
            "Write" => files::write(workspace, &parse(arguments)?, self.secrets),
            "Edit" => files::edit(workspace, &parse(arguments)?, self.secrets),
            "Grep" => search::grep(workspace, parse(arguments)?).await,
            "Glob" => search::glob(workspace, parse(arguments)?).await,
            _ => Err(Failure::Unknown(name.into())),
        };
        text.map(Outcome::text)
    }
}

impl Outcome {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_error: false, image: None }
    }

    pub fn error(text: impl ToString) -> Self {
        Self { is_error: true, ..Self::text(text.to_string()) }
    }

    pub fn add_paragraph(&mut self, text: &str) {
        self.text.extend(["\n\n", text]);
    }
}

fn parse<T: DeserializeOwned>(arguments: &Value) -> serde_json::Result<T> {
    T::deserialize(arguments)
}
