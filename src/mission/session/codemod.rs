//! A session without an agent: a task whose `run` command makes the change.

use std::time::Duration;

use super::SessionRunner;
use super::proposal::{Proposal, Work};
use crate::domain::event::Event;
use crate::domain::graph::Task;
use crate::domain::session::{Agent, Cause, Edits, FailedAttempt, Outcome};
use crate::mission::Result;
use crate::process::Capture;

const TIMEOUT: Duration = Duration::from_secs(60 * 60);
const OUTPUT_BYTES: usize = 4 << 10;

impl SessionRunner<'_> {
    /// Takes no lease on its worktree: an interrupted codemod costs nothing, and starts again from clean files.
    pub async fn run_codemod(self, task: &Task, command: &str) -> Result<()> {
        let (session, from) = self.begin(Agent::Task(task.id.clone()))?;
        let (pooled, edits) = (&*self.pool.acquire().await?, Edits::Delivered);
        let work = Work { session: &session, pooled, from: &from, merging: None, title: task.label(), edits };
        let outcome = self.codemod_outcome(&work, command).await?;
        self.recorder.record(Event::Concluded { session, outcome })
    }

    async fn codemod_outcome(self, work: &Work<'_>, command: &str) -> Result<Outcome> {
        let failed = |cause, reason| Ok(Outcome::Failed(FailedAttempt { cause, reason, tried: Vec::new() }));
        if let Some(broken_setup) = self.check_out(work.pooled, work.from).await? {
            return failed(Cause::Command, broken_setup);
        }
        let workspace = &work.pooled.workspace;
        workspace.copy_build_before(command).await;
        let shell = workspace.shell(command).merge_stderr().capture(Capture::HeadAndTail(OUTPUT_BYTES));
        let output = shell.timeout(TIMEOUT).run().await?;
        if !output.success() {
            let printed = output.stdout_text();
            let hint = workspace.denial_hint(&printed).unwrap_or_default();
            let reason = format!("`{command}` {}\n{printed}{hint}", output.exit);
            return failed(Cause::Command, reason.trim_end().to_owned());
        }
        let summary = format!("Ran `{command}`.");
        match self.propose(work, &summary, false).await? {
            Proposal::Accepted(commit) => Ok(Outcome::Done { summary, commit, text: Default::default() }),
            Proposal::Refused { reason, cause } => failed(cause, reason),
        }
    }
}
