//! How a mission that has nothing left to do ends. `finished` is what remains when nothing is wrong.

use crate::domain::event::{Problem, Stop, StopKind};
use crate::domain::session::{Agent, Cause};
use crate::domain::spec::MissionKind;
use crate::domain::state::{Progress, State};
use crate::domain::{commands, schedule};
use crate::text::{one_line, some_of};

pub fn of(state: &State) -> Stop {
    failed_work(state).or_else(|| failed_checks(state)).or_else(|| failed_review(state)).unwrap_or_else(
        || {
            let message = match (state.spec.kind(), state.changed_nothing()) {
                (MissionKind::Review, true) => "There is no change to review.",
                (MissionKind::Review, false) => "The change passed its checks.",
                (MissionKind::Change, true) => "The mission changed nothing.",
                (MissionKind::Change, false) => "The work is done.",
            };
            Stop::new(StopKind::Finished, message)
        },
    )
}

fn failed_work(state: &State) -> Option<Stop> {
    if state.awaits_lead() {
        return gave_up(state, &Agent::Lead, "The lead", Problem::TaskFailed);
    }
    state.tasks().find_map(|(task, progress)| match progress {
        Progress::Failed => {
            gave_up(state, &Agent::Task(task.id.clone()), &format!("Task `{}`", task.id), Problem::TaskFailed)
        }
        Progress::Unmergeable { paths } => {
            let message = format!("Task `{}` conflicts with the others in {}.", task.id, some_of(paths, 5));
            Some(Stop::with_problem(Problem::Conflict, message))
        }
        _ => None,
    })
}

fn failed_checks(state: &State) -> Option<Stop> {
    let Some(verification) = state.verified() else {
        return Some(Stop::with_problem(Problem::TestsFailed, "The result was not verified."));
    };
    let problem = schedule::fault(verification)?;
    let message = match problem {
        Problem::Conflict => format!("Conflict markers remain at {}.", some_of(&verification.markers, 5)),
        Problem::ChecksFailed => {
            format!("These checks fail: {}.", some_of(&commands::failed(&verification.checks), 10))
        }
        _ => "The tests fail.".to_owned(),
    };
    Some(Stop::with_problem(problem, message))
}

fn failed_review(state: &State) -> Option<Stop> {
    let rejected = |message| Some(Stop::with_problem(Problem::ReviewRejected, message));
    match &state.verdict {
        Some(_) if state.has_stale_approval() && schedule::wants_review(state) => {
            rejected("The result changed after the reviewer approved it, and was not reviewed again.")
        }
        Some(verdict) if verdict.approve => None,
        Some(_) => rejected("The reviewer did not approve the change."),
        None if schedule::wants_review(state) => {
            gave_up(state, &Agent::Reviewer, "The review", Problem::ReviewRejected)
                .or_else(|| rejected("The change was not reviewed."))
        }
        None => None,
    }
}

fn gave_up(state: &State, agent: &Agent, who: &str, problem: Problem) -> Option<Stop> {
    let attempt = state.failed_attempts(agent).last()?;
    let problem = if attempt.cause == Cause::Hook { Problem::HookBlocked } else { problem };
    let verb = if attempt.cause == Cause::Blocked { "is blocked" } else { "failed" };
    Some(Stop::with_problem(problem, format!("{who} {verb}: {}", one_line(&attempt.reason, 600))))
}
