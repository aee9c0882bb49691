//! One attempt at a task: an agent's, or a codemod's.

use std::time::Duration;

use super::proposal::{Proposal, Work};
use super::seat::{SessionSpec, accept};
use super::{Error, Mission, Result};
use crate::context::briefing;
use crate::domain::event::Event;
use crate::domain::graph::{Task, TaskId};
use crate::domain::session::{Agent, Cause, FailedAttempt, Outcome};
use crate::process::Capture;
use crate::workspace;

const CODEMOD_TIMEOUT: Duration = Duration::from_secs(60 * 60);
const OUTPUT_BYTES: usize = 4 << 10;

impl Mission {
    pub(super) async fn work(&self, id: &TaskId) -> Result<()> {
        let Some(task) = self.state().task(id).cloned() else { return Ok(()) };
        if let Some(command) = &task.run {
            return self.codemod(&task, command).await;
        }
        let input = briefing::worker(&self.state(), &task);
        self.seat(
            SessionSpec { agent: Agent::Task(task.id.clone()), input, title: task.label(), merging: None },
            accept,
        )
        .await
    }

    /// It takes no lease: one that is cut short costs nothing, and starts again from clean files.
    async fn codemod(&self, task: &Task, command: &str) -> Result<()> {
        let (session, from) = self.begin(Agent::Task(task.id.clone()))?;
        let pooled = self.pool.spare().await?;
        let work =
            Work { session: &session, pooled: &pooled, from: &from, merging: None, title: task.label() };
        let outcome = self.run_codemod(&work, command).await?;
        self.recorder.record(Event::Concluded { session, outcome })
    }

    async fn run_codemod(&self, work: &Work<'_>, command: &str) -> Result<Outcome> {
        let failed = |cause, reason| Ok(Outcome::Failed(FailedAttempt { cause, reason, tried: Vec::new() }));
        let workspace = &work.pooled.workspace;
        match work.pooled.check_out(work.from).await {
            Err(error @ Error::Workspace(workspace::Error::Setup { .. }))
                if *work.from != self.state().spec.base =>
            {
                return failed(Cause::Command, error.to_string());
            }
            prepared => prepared?,
        }
        let shell = workspace.shell(command).merge_stderr().capture(Capture::Ends(OUTPUT_BYTES));
        let output = shell.timeout(CODEMOD_TIMEOUT).run().await?;
        if !output.success() {
            let printed = output.stdout_text();
            let hint = workspace.denial_hint(&printed).unwrap_or_default();
            return failed(
                Cause::Command,
                format!("`{command}` {}\n{printed}{hint}", output.exit).trim_end().to_owned(),
            );
        }
        let summary = format!("Ran `{command}`.");
        match self.propose(work, &summary, false).await? {
            Proposal::Accepted(commit) => Ok(Outcome::Done { summary, commit }),
            Proposal::Refused { reason, cause } => failed(cause, reason),
        }
    }
}
