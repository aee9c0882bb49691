//! How tasks are described.

use super::Tone;
use crate::domain::graph::Task;
use crate::domain::session::Agent;
use crate::domain::state::{Progress, State, TaskState};
use crate::text::{count, some_of};

/// A larger graph cannot be read, and forges refuse to draw it.
const DRAWN_TASKS: usize = 40;

/// `2 of 5 tasks done`.
pub fn done_tasks(state: &State) -> String {
    let done = state.progress.values().filter(|progress| **progress == Progress::Merged).count();
    format!("{done} of {} done", count(state.progress.len(), "task"))
}

/// The tasks, if they make a graph worth drawing.
pub fn drawn_tasks(state: &State) -> Option<Vec<(&Task, &Progress)>> {
    (2..=DRAWN_TASKS).contains(&state.progress.len()).then(|| state.tasks().collect())
}

/// Why a task failed, if it did.
pub fn failure(state: &State, task: &Task, progress: &Progress) -> Option<String> {
    match progress {
        Progress::Failed => Some(state.failed_attempts(&Agent::Task(task.id.clone())).last()?.reason.clone()),
        Progress::Unmergeable { paths } => {
            Some(format!("conflicts with other tasks in {}", some_of(paths, 5)))
        }
        _ => None,
    }
}

pub fn role(task: &Task) -> &'static str {
    if task.run.is_some() { "codemod" } else { task.role.name() }
}

pub fn task_tone(progress: &Progress) -> Tone {
    match progress.task_state() {
        TaskState::Done => Tone::Good,
        TaskState::Failed => Tone::Bad,
        TaskState::Skipped => Tone::Caution,
        TaskState::Waiting | TaskState::Working => Tone::Plain,
    }
}
