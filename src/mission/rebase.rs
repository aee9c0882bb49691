//! Follows a base that moved while the mission was paused. The merge is verified like any other change.

use super::{Mission, Result};
use crate::domain::event::Event;
use crate::domain::session::Agent;
use crate::domain::spec::Scope;
use crate::domain::state::{State, TaskState};
use crate::store::Merge;
use crate::text::some_of;

const MESSAGE: &str = "Merge the base, which has moved";

impl Mission {
    /// Merges the new base if there is one and now is the time. No step may be running.
    pub(super) async fn catch_up(&self) -> Result<()> {
        let (old, head) = self.span();
        let Some(base) = self.new_base.clone().filter(|base| *base != old && may_move(&self.state())) else {
            return Ok(());
        };
        let commit = match self.store.merge(&head, &base, MESSAGE).await? {
            Merge::Clean(commit) => commit,
            Merge::Conflict(_) if has_work_ahead(&self.state()) => return Ok(()),
            // Verify finds the markers, and sends them to the integrator.
            Merge::Conflict(paths) => {
                let tree = self.store.merge_trees(&head, &base).await?.tree;
                let conflict =
                    format!("The base moved, and conflicted with the result in {}", some_of(&paths, 10));
                for path in &paths {
                    // A deleted or binary file gets none, and one side would win unseen.
                    if !String::from_utf8_lossy(&self.store.read(&tree, path)?.unwrap_or_default())
                        .contains("<<<<<<<")
                    {
                        return self
                            .recorder
                            .warn(format!("{conflict}, so the result stays on the old base."));
                    }
                }
                self.recorder.warn(format!("{conflict}."))?;
                self.store.commit_tree(&tree, &[&head, &base], MESSAGE)?
            }
        };
        self.verifier.rebase(base.clone());
        self.recorder.record(Event::Rebased { base_tree: self.store.tree_of(&base)?, base, commit })
    }
}

/// A task's work is merged, but any other agent's becomes the head, and would undo a merge made under it.
fn may_move(state: &State) -> bool {
    let only_tasks = state.open_sessions().all(|(session, _)| matches!(session.agent, Agent::Task(_)));
    only_tasks && state.stop.is_none() && state.options.scope == Scope::Whole
}

/// Nobody should start work from files with markers in them.
fn has_work_ahead(state: &State) -> bool {
    state.awaits_lead()
        || state
            .tasks()
            .any(|(_, progress)| matches!(progress.task_state(), TaskState::Waiting | TaskState::Working))
}
