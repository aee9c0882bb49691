//! The `Bash` tool.

use std::time::Duration;

use itertools::Itertools;
use serde::Deserialize;

use super::Failure;
use crate::process::{Capture, Exit, WarmShell};
use crate::workspace::Workspace;

const DEFAULT_TIMEOUT_MS: u64 = 300_000;
const MAX_TIMEOUT_MS: u64 = 1_800_000;
const MAX_COMMAND: usize = 100 * 1024;
const KEPT_OUTPUT: usize = 24 * 1024;

#[derive(Deserialize)]
pub struct Bash {
    command: String,
    timeout: Option<u64>,
}

pub fn shell(workspace: &Workspace) -> WarmShell {
    let shell = workspace.bare_shell().merge_stderr();
    WarmShell::new(shell.capture(Capture::HeadAndTail(KEPT_OUTPUT)).spill_into(workspace.temp()))
}

pub async fn run(workspace: &Workspace, shell: &mut WarmShell, call: Bash) -> Result<String, Failure> {
    if call.command.len() > MAX_COMMAND {
        return Err(Failure::LongCommand);
    }
    if call.command.contains('\0') {
        return Err(Failure::Nul);
    }
    let limit = call.timeout.filter(|&limit| limit > 0).unwrap_or(DEFAULT_TIMEOUT_MS).min(MAX_TIMEOUT_MS);
    let output = shell.run(&call.command, Duration::from_millis(limit)).await?;
    let text = output.stdout_text();
    let mut notes =
        Vec::from_iter(output.spill.iter().map(|path| format!("The whole output is in {}.", path.display())));
    match output.exit {
        Exit::Code(0) if text.trim().is_empty() => notes.push("No output.".into()),
        Exit::Code(0) => {}
        Exit::TimedOut => notes.push(format!(
            "The command timed out after {limit} ms. If it was not stuck, give a larger timeout, up to {MAX_TIMEOUT_MS}."
        )),
        exit => notes.push(format!("The command {exit}.")),
    }
    if !output.success() {
        notes.extend(workspace.denial_hint(&text));
    }
    let printed = Some(text.trim_end().to_owned()).filter(|text| !text.is_empty());
    let answer = printed.into_iter().chain(notes.iter().map(|note| format!("[{note}]"))).join("\n");
    if output.success() { Ok(answer) } else { Err(Failure::Command(answer)) }
}
