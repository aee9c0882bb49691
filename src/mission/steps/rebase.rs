//! Follows a base that moved while the mission was paused. The merge is verified like any other change.

use crate::domain::Oid;
use crate::domain::event::Event;
use crate::domain::session::Agent;
use crate::domain::spec::Scope;
use crate::domain::state::{State, TaskState};
use crate::mission::{Recorder, Result};
use crate::store::{Merge, Store};
use crate::text::some_of;
use crate::verify::Verifier;

const MESSAGE: &str = "Merge the base, which has moved";

/// Merges `base` into the result, if that is safe now. No step may be running.
pub async fn run(recorder: &Recorder, store: &Store, verifier: &Verifier, base: &Oid) -> Result<()> {
    let (old, head) = recorder.base_and_head();
    if *base == old || !may_move(&recorder.state()) {
        return Ok(());
    }
    let commit = match store.merge(&head, base, MESSAGE).await? {
        Merge::Clean(commit) => commit,
        Merge::Conflict(_) if has_work_ahead(&recorder.state()) => return Ok(()),
        // Verify finds the markers, and sends them to the integrator.
        Merge::Conflict(paths) => {
            let tree = store.merge_trees(&head, base).await?.tree;
            let conflict =
                format!("The base moved, and conflicted with the result in {}", some_of(&paths, 10));
            for path in &paths {
                // A deleted or binary file gets no markers, and one side would win unseen.
                if !String::from_utf8_lossy(&store.read(&tree, path)?.unwrap_or_default()).contains("<<<<<<<")
                {
                    return recorder.warn(format!("{conflict}, so the result stays on the old base."));
                }
            }
            recorder.warn(format!("{conflict}."))?;
            store.commit_tree(&tree, &[&head, base], MESSAGE)?
        }
    };
    verifier.rebase(base.clone());
    recorder.record(Event::Rebased { base_tree: store.tree_of(base)?, base: base.clone(), commit })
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
