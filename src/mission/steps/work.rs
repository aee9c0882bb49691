//! One attempt at a task, by an agent or by the task's `run` command.

use crate::context::briefing;
use crate::domain::graph::TaskId;
use crate::domain::session::Agent;
use crate::mission::Result;
use crate::mission::session::{SessionRunner, SessionSpec};

pub async fn run(sessions: SessionRunner<'_>, id: &TaskId) -> Result<()> {
    let Some(task) = sessions.state().task(id).cloned() else { return Ok(()) };
    if let Some(command) = &task.run {
        return sessions.run_codemod(&task, command).await;
    }
    let input = briefing::worker(&sessions.state(), &task);
    sessions.run(SessionSpec::new(Agent::Task(id.clone()), input, task.label())).await
}
