//! The `Bash` tool.

use std::path::Path;
use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;

use super::failure::Failure;
use crate::process::{Capture, Exit, WarmShell};
use crate::text::without_colours;
use crate::workspace::Workspace;

const DEFAULT_TIMEOUT_MS: u64 = 300_000;
pub const MAX_TIMEOUT_MS: u64 = 1_800_000;
const MAX_COMMAND: usize = 100 * 1024;
pub const CAPTURE: Capture = Capture::HeadAndTail(24 * 1024);

#[derive(Deserialize)]
pub struct Bash {
    command: String,
    timeout: Option<u64>,
    #[serde(default)]
    pub run_in_background: bool,
}

/// What a command printed, and the runner's notes on it.
pub struct Printed {
    pub text: String,
    pub notes: Vec<String>,
}

pub fn shell(workspace: &Workspace) -> WarmShell {
    WarmShell::new(workspace.bare_shell().merge_stderr().capture(CAPTURE).spill_into(workspace.temp()))
}

pub async fn run(workspace: &Workspace, shell: &mut WarmShell, call: &Bash) -> Result<String, Failure> {
    let limit = call.timeout.filter(|&limit| limit > 0).unwrap_or(DEFAULT_TIMEOUT_MS).min(MAX_TIMEOUT_MS);
    let output = shell.run(call.command()?, Duration::from_millis(limit)).await?;
    let mut printed = Printed::new(&output.stdout, output.spill.as_deref());
    match output.exit {
        Exit::Code(0) if printed.text.is_empty() => printed.notes.push("No output.".into()),
        Exit::Code(0) => {}
        Exit::TimedOut => printed.notes.push(format!(
            "The command timed out after {limit} ms. If it was not stuck, give a larger timeout, up to \
             {MAX_TIMEOUT_MS}, or use run_in_background."
        )),
        exit => printed.notes.push(format!("The command {exit}.")),
    }
    if output.success() { Ok(printed.answer()) } else { Err(printed.failure(workspace)) }
}

impl Bash {
    /// The command, unless no shell could be given it.
    pub fn command(&self) -> Result<&str, Failure> {
        match self.command.as_str() {
            long if long.len() > MAX_COMMAND => Err(Failure::LongCommand),
            binary if binary.contains('\0') => Err(Failure::Nul),
            command => Ok(command),
        }
    }
}

impl Printed {
    pub fn new(output: &[u8], spill: Option<&Path>) -> Self {
        let text = without_colours(&String::from_utf8_lossy(output)).trim_end().to_owned();
        let gap =
            text.lines().position(|line| line.ends_with(" bytes left out]")).filter(|_| spill.is_some());
        let gap = gap.map(|line| format!("The gap starts in line {line}."));
        let whole = spill.map(|path| format!("The whole output is in {}.", path.display()));
        Self { text, notes: gap.into_iter().chain(whole).collect() }
    }

    pub fn answer(self) -> String {
        let notes = self.notes.iter().map(|note| format!("[{note}]"));
        Some(self.text).filter(|text| !text.is_empty()).into_iter().chain(notes).join("\n")
    }

    /// The answer for a command that failed, with a hint if the sandbox was the cause.
    pub fn failure(mut self, workspace: &Workspace) -> Failure {
        self.notes.extend(workspace.denial_hint(&self.text));
        Failure::Command(self.answer())
    }
}
