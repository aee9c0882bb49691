//! Brings finished tasks into the mission's branch, and calls the integrator where they do not fit.

use super::seat::{SessionSpec, accept};
use super::{Mission, Result};
use crate::context::briefing;
use crate::domain::event::Event;
use crate::domain::graph::TaskId;
use crate::domain::session::Agent;
use crate::domain::state::Progress;
use crate::store::Merge;

impl Mission {
    pub(super) async fn merge(&self, task: &TaskId) -> Result<()> {
        let Some(Progress::Ready(commit)) = self.state().progress.get(task).cloned() else { return Ok(()) };
        let (head, task) = (self.state().head.clone(), task.clone());
        self.recorder.record(match self.store.merge(&head, &commit, &merge_title(&task)).await? {
            Merge::Clean(commit) => Event::Merged { task, commit },
            Merge::Conflict(paths) => Event::Conflicted { task, paths },
        })
    }

    pub(super) async fn resolve(&self, id: &TaskId) -> Result<()> {
        let conflict = self.state().tasks().find_map(|(task, progress)| match progress {
            Progress::Conflicted { commit, paths } if task.id == *id => {
                Some((briefing::resolver(&self.state(), task, paths), commit.clone()))
            }
            _ => None,
        });
        let Some((input, theirs)) = conflict else { return Ok(()) };
        let session_spec = SessionSpec {
            agent: Agent::Resolver(id.clone()),
            input,
            title: &merge_title(id),
            merging: Some(&theirs),
        };
        self.seat(session_spec, accept).await
    }

    pub(super) async fn repair(&self) -> Result<()> {
        let changed = self.changed_paths().await?;
        let Some(verification) = self.state().verified().cloned() else { return Ok(()) };
        let input = briefing::repairer(&self.state(), &verification, changed);
        self.seat(
            SessionSpec { agent: Agent::Integrator, input, title: "Repair the merged result", merging: None },
            accept,
        )
        .await
    }
}

fn merge_title(task: &TaskId) -> String {
    format!("Merge task {task}")
}
