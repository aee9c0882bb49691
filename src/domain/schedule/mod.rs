//! What should happen next: a pure function of the state and of the steps under way.

#[cfg(test)]
mod simulation;

use std::cmp::Reverse;

use super::commands::CheckReport;
use super::event::{Problem, Verification};
use super::graph::TaskId;
use super::session::{Agent, Edits};
use super::spec::{MissionKind, Scope};
use super::state::{Progress, State};
use super::test_report::TestOutcome;

/// A unit of the mission's work. Each ends by recording an event that moves the state on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    ChooseCommands,
    Lead,
    Work(TaskId),
    Merge(TaskId),
    Resolve(TaskId),
    Verify,
    Repair,
    Measure,
    Review(Edits),
    Learn,
    Deliver,
}

/// The steps to start now. `held` ones were stopped early, and wait for a resume.
///
/// When this is empty and nothing is running or held, the run has done all that its scope asks.
pub fn next(state: &State, running: &[Step], held: &[Step]) -> Vec<Step> {
    if state.stop.is_some() {
        return Vec::new();
    }

    let is_pending = |progress: &Progress| {
        matches!(
            progress,
            Progress::Waiting | Progress::Working | Progress::Ready(_) | Progress::Conflicted { .. }
        )
    };
    let mut steps = if state.awaits_commands() {
        vec![Step::ChooseCommands]
    } else if state.options.scope == Scope::Commands {
        Vec::new()
    } else if state.awaits_lead() {
        vec![if state.is_out_of_attempts(&Agent::Lead) { Step::Deliver } else { Step::Lead }]
    } else if state.options.scope == Scope::Plan {
        Vec::new()
    } else if state.progress.values().any(is_pending) {
        team_steps(state, running, held)
    } else if state.options.scope == Scope::Whole && running.is_empty() {
        vec![closing_step(state)]
    } else {
        Vec::new()
    };
    steps.retain(|step| !running.contains(step) && !held.contains(step));
    steps
}

/// What is wrong with a verified tree.
pub fn fault(verification: &Verification) -> Option<Problem> {
    if !verification.markers.is_empty() {
        Some(Problem::Conflict)
    } else if verification.tests.outcome == TestOutcome::Failed {
        Some(Problem::TestsFailed)
    } else if verification.checks.iter().any(CheckReport::blocks) {
        Some(Problem::ChecksFailed)
    } else {
        None
    }
}

/// Whether the mission needs a reviewer's approval.
pub fn wants_review(state: &State) -> bool {
    state.options.review && state.options.model.is_some() && !state.changed_nothing()
}

fn team_steps(state: &State, running: &[Step], held: &[Step]) -> Vec<Step> {
    let Some(plan) = &state.plan else { return Vec::new() };
    let in_scope = |id: &TaskId| !matches!(&state.options.scope, Scope::Tasks(ids) if !ids.contains(id));
    let merged = |id: &TaskId| state.progress.get(id) == Some(&Progress::Merged);

    let (mut conflict, mut ready, mut startable) = (None, Vec::new(), Vec::new());
    for (task, progress) in
        state.tasks().filter(|(task, _)| in_scope(&task.id) && task.needs.iter().all(merged))
    {
        match progress {
            Progress::Conflicted { .. } => conflict = Some(Step::Resolve(task.id.clone())),
            Progress::Ready(_) => ready.push(Step::Merge(task.id.clone())),
            Progress::Waiting | Progress::Working => {
                startable.push((&task.id, *progress == Progress::Working))
            }
            _ => {}
        }
    }
    // Unfinished work first, then the longest remaining path.
    startable.sort_by_key(|&(id, begun)| Reverse((begun, plan.tasks.remaining_path(id))));

    let mut steps = Vec::new();
    let agents = running.iter().filter(|step| matches!(step, Step::Work(_) | Step::Resolve(_))).count();
    let mut free = state.options.parallel.saturating_sub(agents);
    if conflict.is_none() {
        // A merge takes a moment, and may release a task more urgent than any that could start now.
        free = free.saturating_sub(ready.len());
        if !running.iter().any(|step| matches!(step, Step::Merge(_) | Step::Resolve(_))) {
            steps.extend(ready.into_iter().next());
        }
    }
    let candidates = conflict.into_iter().chain(startable.into_iter().map(|(id, _)| Step::Work(id.clone())));
    steps.extend(candidates.filter(|step| !running.contains(step) && !held.contains(step)).take(free));
    steps
}

/// The next step once no task is left to work on. The kind of mission decides which steps it has.
fn closing_step(state: &State) -> Step {
    let Some(verification) = state.verified() else { return Step::Verify };
    let complete = state.progress.values().all(|progress| *progress == Progress::Merged);
    let sound = fault(verification).is_none();
    let can_repair = state.options.model.is_some() && state.repairs < state.options.attempts;
    let (repair, review) = match state.spec.kind() {
        // Nobody is paid to repair or review a result that lacks some of its tasks.
        MissionKind::Change => {
            (complete && !sound && can_repair, (complete && sound).then_some(Edits::Delivered))
        }
        MissionKind::Review => (false, Some(Edits::Suggested)),
    };
    let awaits_verdict = wants_review(state)
        && (state.verdict.is_none() || state.has_stale_approval())
        && !state.is_out_of_attempts(&Agent::Reviewer);
    if repair && !state.learned {
        Step::Repair
    } else if !state.learned && state.measured.as_ref() != Some(&state.head) {
        Step::Measure
    } else if let Some(edits) = review.filter(|_| awaits_verdict) {
        Step::Review(edits)
    } else if !state.learned {
        Step::Learn
    } else {
        Step::Deliver
    }
}
