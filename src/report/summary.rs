//! `result.json`. Scripts depend on it: add fields, never change them.

use serde::Serialize;

use super::outline::{Tone, acceptance, branch, findings, flags, role, tests, tone};
use crate::domain::Oid;
use crate::domain::event::{Pause, Problem, StopKind};
use crate::domain::finding::Finding;
use crate::domain::graph::TaskId;
use crate::domain::measure::FlagKind;
use crate::domain::session::Agent;
use crate::domain::spec::MissionId;
use crate::domain::state::{Phase, State, TaskState};
use crate::domain::test_report::TestOutcome;

const VERSION: u32 = 1;

#[derive(Debug, Serialize)]
pub struct Summary<'a> {
    version: u32,
    id: &'a MissionId,
    state: Phase,
    reason: Option<Reason>,
    message: &'a str,
    green: bool,
    base: &'a Oid,
    commit: &'a Oid,
    tree: Option<&'a Oid>,
    branch: Option<String>,
    cost_usd: f64,
    tasks: Vec<TaskSummary<'a>>,
    tests: Tests<'a>,
    flaky_tests: &'a [String],
    already_failing_tests: Option<&'a [String]>,
    flags: Vec<FlagSummary<'a>>,
    findings: Vec<FindingSummary>,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Reason {
    Pause(Pause),
    Problem(Problem),
}

#[derive(Debug, Serialize)]
struct TaskSummary<'a> {
    id: &'a TaskId,
    role: &'static str,
    state: TaskState,
    attempts: usize,
    cost_usd: f64,
}

#[derive(Debug, Serialize)]
struct Tests<'a> {
    outcome: TestOutcome,
    tree: Option<&'a Oid>,
    new_failures: Option<&'a [String]>,
    fixed: Option<&'a [String]>,
    removed: Option<&'a [String]>,
    newly_skipped: Option<&'a [String]>,
}

#[derive(Debug, Serialize)]
struct FlagSummary<'a> {
    kind: FlagKind,
    path: Option<&'a str>,
    detail: &'a str,
    accepted: bool,
    reason: Option<&'a str>,
}

/// A finding whose `reproduced` says whether, where the journal's holds the output.
#[derive(Debug, Serialize)]
struct FindingSummary {
    #[serde(flatten)]
    rest: Finding,
    reproduced: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    reproduce_output: Option<String>,
}

impl From<Finding> for FindingSummary {
    fn from(mut rest: Finding) -> Self {
        let reproduce_output = rest.reproduced.take();
        Self { rest, reproduced: reproduce_output.is_some(), reproduce_output }
    }
}

impl<'a> Summary<'a> {
    pub fn of(state: &'a State) -> Self {
        let reason = state.stop.as_ref().and_then(|stop| match stop.kind {
            StopKind::Paused(pause) => Some(Reason::Pause(pause)),
            StopKind::WithProblems(problem) => Some(Reason::Problem(problem)),
            StopKind::Finished | StopKind::Cancelled => None,
        });
        let tasks = state.tasks().map(|(task, progress)| {
            let agent = Agent::Task(task.id.clone());
            TaskSummary {
                id: &task.id,
                role: role(task),
                state: progress.task_state(),
                attempts: state.sessions_of(&agent).count(),
                cost_usd: state.cost_of(&agent).dollars(),
            }
        });
        let flags = flags(state).iter().map(|flag| {
            let (path, reason) = (flag.path.as_deref(), acceptance(state, flag));
            FlagSummary { kind: flag.kind, path, detail: &flag.detail, accepted: reason.is_some(), reason }
        });
        let report = tests(state);
        let comparison = report.and_then(|report| report.comparison.as_ref());
        let tested = report.map(|report| &report.tree);
        // Merged with the user's own edits, what was delivered is no longer the mission's head.
        let merged = state.applied.as_ref().filter(|applied| applied.tests.is_some());
        Self {
            version: VERSION,
            id: &state.spec.id,
            state: state.phase(),
            reason,
            message: state.stop.as_ref().map_or("", |stop| &stop.message),
            green: tone(state) == Tone::Good,
            base: &state.spec.base,
            commit: merged.map_or(&state.head, |applied| &applied.commit),
            tree: tested.or(state.changed_nothing().then_some(&state.spec.base_tree)),
            branch: branch(state),
            cost_usd: state.spent.dollars(),
            tasks: tasks.collect(),
            tests: Tests {
                outcome: report.map_or(TestOutcome::NotRun, |report| report.outcome),
                tree: tested,
                new_failures: comparison.map(|names| &names.new_failures[..]),
                fixed: comparison.map(|names| &names.fixed[..]),
                removed: comparison.map(|names| &names.removed[..]),
                newly_skipped: comparison.map(|names| &names.newly_skipped[..]),
            },
            flaky_tests: report.map_or(&[], |report| &report.flaky),
            already_failing_tests: comparison.map(|names| &names.already_failing[..]),
            flags: flags.collect(),
            findings: findings(state).iter().cloned().map(FindingSummary::from).collect(),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::report::sample::Sample;

    #[test]
    fn names_the_failures_that_a_pass_excused() {
        let tests = json!({"flaky": ["moody"], "comparison": {"already_failing": ["old"]}});
        let state = Sample::planned("x").verified(tests).state();
        let summary = json!(Summary::of(&state));
        assert_eq!(summary["flaky_tests"], json!(["moody"]));
        assert_eq!(summary["already_failing_tests"], json!(["old"]));
    }
}
