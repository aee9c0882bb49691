//! `Bash` with `run_in_background`, and the `BashOutput` and `KillShell` tools.

use std::collections::BTreeMap;
use std::time::Duration;

use futures_util::future::join_all;
use itertools::Itertools;
use serde::Deserialize;

use super::bash::{CAPTURE, MAX_TIMEOUT_MS, Printed};
use super::failure::Failure;
use crate::process::{Background, Exit};
use crate::text::one_line;
use crate::workspace::Workspace;

const MAX_RUNNING: usize = 16;
/// A command that cannot start usually says so within this time, which saves the agent a turn.
const START_WAIT: Duration = Duration::from_secs(1);

/// An agent's background commands, by id. Dropping this kills them.
#[derive(Default)]
pub struct BackgroundCommands {
    started: usize,
    /// Those whose end the agent has not been told of, each with its text.
    by_id: BTreeMap<String, (Background, String)>,
}

#[derive(Deserialize)]
pub struct BashOutput {
    bash_id: String,
    timeout: Option<u64>,
}

#[derive(Deserialize)]
pub struct KillShell {
    shell_id: String,
}

impl BackgroundCommands {
    /// Whether any can still change the worktree.
    pub async fn any_running(&mut self) -> bool {
        !self.running().await.is_empty()
    }

    /// Stops them all, and says whether any was running.
    pub async fn stop_all(&mut self) -> bool {
        let any_running = self.any_running().await;
        join_all(self.by_id.values_mut().map(|(process, _)| process.stop())).await;
        any_running
    }

    pub(super) async fn start(&mut self, workspace: &Workspace, command: &str) -> Result<String, Failure> {
        let running = self.running().await;
        if running.len() >= MAX_RUNNING {
            return Err(Failure::TooManyCommands(running.join(", ")));
        }
        // Models often add a `&` from habit, and what it starts must not end with the shell.
        let shell = workspace.shell(&format!("trap wait EXIT; {command}"));
        let process = Background::start(shell, CAPTURE, workspace.temp())?;
        self.started += 1;
        let id = self.started.to_string();
        self.by_id.insert(id.clone(), (process, one_line(command, 60)));
        self.report(workspace, &id, START_WAIT).await
    }

    pub(super) async fn output(
        &mut self,
        workspace: &Workspace,
        call: BashOutput,
    ) -> Result<String, Failure> {
        let wait = Duration::from_millis(call.timeout.unwrap_or_default().min(MAX_TIMEOUT_MS));
        self.report(workspace, &call.bash_id, wait).await
    }

    pub(super) async fn stop(&mut self, KillShell { shell_id: id }: KillShell) -> Result<String, Failure> {
        let Some((mut process, _)) = self.by_id.remove(&id) else { return Err(self.unknown(&id).await) };
        process.stop().await;
        let mut printed = take_output(&mut process);
        printed.notes.push(format!("Background command {id} has stopped."));
        Ok(printed.answer())
    }

    /// The command's new output and its state, once it has ended or `wait` has passed.
    async fn report(&mut self, workspace: &Workspace, id: &str, wait: Duration) -> Result<String, Failure> {
        let Some((process, _)) = self.by_id.get_mut(id) else { return Err(self.unknown(id).await) };
        let exit = process.wait(wait).await;
        let mut printed = take_output(process);
        let Some(exit) = exit else {
            printed.notes.push(format!("Background command {id} is running."));
            return Ok(printed.answer());
        };
        self.by_id.remove(id);
        printed.notes.push(format!("Background command {id} {exit}."));
        if exit == Exit::Code(0) { Ok(printed.answer()) } else { Err(printed.failure(workspace)) }
    }

    /// The id and the text of each that has not ended.
    async fn running(&mut self) -> Vec<String> {
        let mut running = Vec::new();
        for (id, (process, command)) in &mut self.by_id {
            if process.wait(Duration::ZERO).await.is_none() {
                running.push(format!("{id} (`{command}`)"));
            }
        }
        running
    }

    async fn unknown(&mut self, id: &str) -> Failure {
        let running = self.running().await.into_iter().pad_using(1, |_| "none".to_owned()).join(", ");
        Failure::UnknownCommand { id: id.to_owned(), running }
    }
}

fn take_output(process: &mut Background) -> Printed {
    let (output, spill) = process.take_output();
    Printed::new(&output, spill.as_deref())
}
