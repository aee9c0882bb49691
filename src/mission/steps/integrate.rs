//! Merges finished tasks into the mission's branch, and calls the integrator for conflicts and red tests.

use super::changed_paths;
use crate::context::briefing;
use crate::domain::event::Event;
use crate::domain::graph::TaskId;
use crate::domain::session::Agent;
use crate::domain::state::Progress;
use crate::mission::session::{SessionRunner, SessionSpec};
use crate::mission::{Recorder, Result};
use crate::store::{Merge, Store};

pub async fn merge(recorder: &Recorder, store: &Store, task: &TaskId) -> Result<()> {
    let Some(Progress::Ready(commit)) = recorder.state().progress.get(task).cloned() else { return Ok(()) };
    let (head, task) = (recorder.state().head.clone(), task.clone());
    recorder.record(match store.merge(&head, &commit, &merge_title(&task)).await? {
        Merge::Clean(commit) => Event::Merged { task, commit },
        Merge::Conflict(paths) => Event::Conflicted { task, paths },
    })
}

pub async fn resolve(sessions: SessionRunner<'_>, id: &TaskId) -> Result<()> {
    let conflict = sessions.state().tasks().find_map(|(task, progress)| match progress {
        Progress::Conflicted { commit, paths } if task.id == *id => {
            Some((briefing::resolver(&sessions.state(), task, paths), commit.clone()))
        }
        _ => None,
    });
    let Some((input, theirs)) = conflict else { return Ok(()) };
    let (agent, title) = (Agent::Resolver(id.clone()), merge_title(id));
    sessions.run(SessionSpec { merging: Some(&theirs), ..SessionSpec::new(agent, input, &title) }).await
}

pub async fn repair(sessions: SessionRunner<'_>, recorder: &Recorder, store: &Store) -> Result<()> {
    let changed = changed_paths(recorder, store).await?;
    let Some(verification) = recorder.state().verified().cloned() else { return Ok(()) };
    let input = briefing::repairer(&recorder.state(), &verification, changed);
    sessions.run(SessionSpec::new(Agent::Integrator, input, "Repair the merged result")).await
}

fn merge_title(task: &TaskId) -> String {
    format!("Merge task {task}")
}
