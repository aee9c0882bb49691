//! `result.json`. Scripts depend on it: add fields, never change them.

use itertools::Itertools;
use serde_json::{Value, json};

use super::outline::{acceptance, branch, findings, flags, is_green, project_checks, role, tests};
use crate::domain::event::StopKind;
use crate::domain::finding::Finding;
use crate::domain::session::Agent;
use crate::domain::state::State;
use crate::domain::test_report::TestOutcome;

const VERSION: u32 = 1;

pub fn summary(state: &State) -> Value {
    let reason = state.stop.as_ref().map(|stop| match stop.kind {
        StopKind::Paused(pause) => json!(pause),
        StopKind::WithProblems(problem) => json!(problem),
        StopKind::Finished | StopKind::Cancelled => Value::Null,
    });
    let tasks = state.tasks().map(|(task, progress)| {
        let agent = Agent::Task(task.id.clone());
        json!({
            "id": task.id,
            "role": role(task),
            "state": progress.task_state(),
            "attempts": state.sessions_of(&agent).count(),
            "cost_usd": state.cost_of(&agent).dollars(),
        })
    });
    let flags = flags(state).iter().map(|flag| {
        let reason = acceptance(state, flag);
        json!({
            "kind": flag.kind,
            "path": flag.path,
            "detail": flag.detail,
            "accepted": reason.is_some(),
            "reason": reason,
        })
    });
    let models = state.models.iter().map(|(name, used)| {
json!({"model": name, "agents": used.agents, "replies": used.replies, "cost_usd": used.cost.dollars()})
});
    let checks = project_checks(state).iter().map(|check| {
json!({"name": check.name, "command": check.command, "outcome": check.outcome, "diagnostics": check.diagnostics})
});
    let report = tests(state);
    let comparison = report.and_then(|report| report.comparison.as_ref());
    let tested = report.map(|report| &report.tree);
    // Merged with the user's own edits, what was delivered is no longer the mission's head.
    let merged = state.applied.as_ref().filter(|applied| applied.tests.is_some());
    json!({
        "version": VERSION,
        "id": state.spec.id,
        "state": state.phase(),
        "reason": reason,
        "cause": state.stop.as_ref().and_then(|stop| stop.cause),
        "message": state.stop.as_ref().map_or("", |stop| &stop.message),
        "question": Some(state.open_questions().map(|it| &it.text).join("\n\n")).filter(|text| !text.is_empty()),
        "green": is_green(state),
        "base": state.spec.base,
        "commit": merged.map_or(state.result(), |applied| &applied.commit),
        "tree": tested.or(state.changed_nothing().then_some(&state.spec.base_tree)),
        "branch": branch(state),
        "cost_usd": state.spent.dollars(),
        "models": models.collect::<Value>(),
        "tasks": tasks.collect::<Value>(),
        "tests": {
            "outcome": report.map_or(TestOutcome::NotRun, |report| report.outcome),
            "tree": tested,
            "new_failures": comparison.map(|names| &names.new_failures),
            "fixed": comparison.map(|names| &names.fixed),
            "removed": comparison.map(|names| &names.removed),
            "newly_skipped": comparison.map(|names| &names.newly_skipped),
        },
        "checks": checks.collect::<Value>(),
        "flaky_tests": report.map_or(&[][..], |report| &report.flaky),
        "already_failing_tests": comparison.map(|names| &names.already_failing),
        "flags": flags.collect::<Value>(),
        "findings": findings(state).iter().map(finding).collect::<Value>(),
    })
}

/// Here `reproduced` is a boolean, whereas in the journal it holds the output.
fn finding(finding: &Finding) -> Value {
    let mut summary = json!(Finding { reproduced: None, ..finding.clone() });
    summary["reproduced"] = finding.reproduced.is_some().into();
    if let Some(output) = &finding.reproduced {
        summary["reproduce_output"] = json!(output);
    }
    summary
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::sample::Sample;

    #[test]
    fn names_the_failures_that_a_pass_excused() {
        let tests = json!({"flaky": ["moody"], "comparison": {"already_failing": ["old"]}});
        let state = Sample::planned("x").verified(tests).state();
        let summary = summary(&state);
        assert_eq!(summary["flaky_tests"], json!(["moody"]));
        assert_eq!(summary["already_failing_tests"], json!(["old"]));
    }
}
