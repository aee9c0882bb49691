//! The first screen: one line of evidence for each check.

use itertools::Itertools;
use serde::Serialize;

use super::{
    Tone, acceptance, by_kind, check_result, commands, duration, extra_runs, flagged_noun, flags,
    project_checks, review_tone, tally, test_tone, tests,
};
use crate::domain::finding::{Finding, Severity};
use crate::domain::measure::{Measure, Reading, Size};
use crate::domain::session::{Agent, Outcome};
use crate::domain::state::{ModelUse, State};
use crate::domain::test_report::TestOutcome;
use crate::text::escape::markdown::code;
use crate::text::{count, one_line, some_of};

#[derive(Debug, Serialize)]
pub struct Check {
    pub tone: Tone,
    pub name: String,
    pub text: String,
}

pub fn checks(state: &State) -> Vec<Check> {
    let evidence = state.evidence.as_ref().filter(|_| !state.changed_nothing());
    let mut checks = Vec::from_iter(test_run(state));
    checks.extend(
        project_checks(state).iter().map(|it| {
            check(commands::check_tone(it), &format!("Check {}", code(&it.name)), check_result(it))
        }),
    );
    checks.extend(commands::proposal(state).map(|text| check(Tone::Plain, "Commands", text)));
    checks.extend(
        evidence.into_iter().flat_map(extra_runs::lines).map(|(tone, name, text)| check(tone, name, text)),
    );
    checks.extend(flagged_changes(state));
    checks.extend(evidence.iter().flat_map(|evidence| &evidence.measures).map(measure));
    checks.extend(review(state));
    checks.extend(integration(state));
    checks.extend(evidence.map(|evidence| size(evidence.size)));
    checks.push(cost(state));
    checks
}

fn check(tone: Tone, name: &str, text: impl Into<String>) -> Check {
    Check { tone, name: name.to_owned(), text: text.into() }
}

fn test_run(state: &State) -> Option<Check> {
    let report = tests(state)?;
    let Some(command) = &state.options.test else {
        return Some(check(Tone::Caution, "Tests", "none were run; the `test` setting names the command"));
    };
    let verb = match report.outcome {
        TestOutcome::Passed => "passed",
        TestOutcome::Failed => "failed",
        TestOutcome::NotRun if report.counts.is_none() => "reported no test",
        TestOutcome::NotRun => "ran no test",
    };
    let command = code(&one_line(command, 80));
    let mut text = format!("{command} {verb}");
    if let Some(counts) = report.counts.filter(|counts| counts.total() > 0) {
        let figures =
            tally([(counts.passed, "passed"), (counts.failed, "failed"), (counts.skipped, "skipped")]);
        // A run can fail with no failing test, as when part of it does not build.
        let unexplained = report.outcome != TestOutcome::Passed && counts.failed == 0;
        text = if unexplained { format!("{text}; {figures}") } else { format!("{figures} in {command}") };
    }
    let compared = report.comparison.iter().flat_map(|names| {
        [
            (names.new_failures.len(), "newly failing"),
            (names.already_failing.len(), "already failing"),
            (names.fixed.len(), "fixed"),
            (names.added.len(), "added"),
            (names.removed.len(), "removed"),
            (names.newly_skipped.len(), "newly skipped"),
        ]
    });
    let changes = tally(compared.chain([(report.flaky.len(), "flaky")]));
    if !changes.is_empty() {
        text += &format!(" ({changes})");
    }
    if !report.notes.is_empty() {
        text += &format!(". {}", report.notes.join(" "));
    }
    Some(check(test_tone(report), "Tests", text))
}

fn flagged_changes(state: &State) -> Option<Check> {
    let flags = flags(state);
    let accepted = flags.iter().filter(|flag| acceptance(state, flag).is_some()).count();
    let text = format!("{} flagged, {accepted} accepted by the reviewer", flags.len());
    let name = if flagged_noun(state) == "change" { "Changes" } else { "Test changes" };
    (!flags.is_empty()).then(|| check(Tone::Caution, name, text))
}

fn measure(measure: &Measure) -> Check {
    let (tone, text) = match &measure.reading {
        Reading::Number { base: Some(base), result } => (Tone::Plain, format!("{base} → {result}")),
        Reading::Number { base: None, result } => {
            (Tone::Plain, format!("{result}, with no reading on the base"))
        }
        Reading::Introduced { count: 0, .. } => (Tone::Good, "nothing new".to_owned()),
        Reading::Introduced { count: new, .. } => (Tone::Caution, count(*new, "new diagnostic")),
        Reading::Unrecognized { last_line } => (
            Tone::Plain,
            format!("exited 0; no number or diagnostic was read in {}", code(&one_line(last_line, 200))),
        ),
        Reading::Unreadable { reason } => (Tone::Caution, format!("not measured: {}", one_line(reason, 200))),
    };
    check(tone, &format!("Measure {}", code(&measure.name)), text)
}

fn review(state: &State) -> Option<Check> {
    let verdict = state.verdict.as_ref()?;
    let word = if verdict.approve { "approved" } else { "rejected" };
    let edited = state.sessions_of(&Agent::Reviewer).any(|(_, record)| {
        record.outcome.as_ref().and_then(Outcome::commit).is_some_and(|commit| *commit != record.from)
    });
    let edits = if edited { by_kind(state).edits_note } else { "" };
    let of =
        |test: &dyn Fn(&Finding) -> bool| verdict.findings.iter().filter(|finding| test(finding)).count();
    let findings = match verdict.findings.len() {
        0 => "no findings".to_owned(),
        all => {
            let severities = [Severity::Blocker, Severity::Major, Severity::Minor, Severity::Nit];
            let severities = tally(severities.map(|severity| (of(&|it| it.severity == severity), severity)));
            let shown =
                tally([(of(&|it| it.reproduced.is_some()), "reproduced"), (of(&Finding::is_fixed), "fixed")]);
            let gap = if shown.is_empty() { "" } else { "; " };
            format!("{} ({severities}{gap}{shown})", count(all, "finding"))
        }
    };
    if state.has_stale_approval() {
        return Some(check(
            Tone::Caution,
            "Review",
            format!("approved an earlier version of the change, {findings}"),
        ));
    }
    Some(check(review_tone(verdict), "Review", format!("{word}{edits}, {findings}")))
}

/// What the integrator had to do, since nobody planned that code.
fn integration(state: &State) -> Option<Check> {
    let done =
        state.sessions.iter().filter(|(_, record)| matches!(record.outcome, Some(Outcome::Done { .. })));
    let resolved = done.clone().filter(|(session, _)| matches!(session.agent, Agent::Resolver(_))).count();
    let repairs = done.filter(|(session, _)| session.agent == Agent::Integrator).count();
    let parts = [
        (resolved > 0).then(|| format!("{} resolved", count(resolved, "merge conflict"))),
        (repairs > 0).then(|| format!("{} after a failed check", count(repairs, "repair"))),
    ];
    let text = parts.into_iter().flatten().join(", ");
    (!text.is_empty()).then(|| check(Tone::Plain, "Integration", text))
}

fn size(Size { files, folders, added, removed }: Size) -> Check {
    let text = format!("{} in {}, +{added} −{removed}", count(files, "file"), count(folders, "folder"));
    check(Tone::Plain, "Change", text)
}

fn cost(state: &State) -> Check {
    let took = duration(state.worked);
    let budget = state.options.budget.map(|budget| format!(" of {budget}")).unwrap_or_default();
    let (budget, with) = match &state.options.model {
        Some(model) if model.starts_with("script/") => (budget, "scripted replies".to_owned()),
        Some(model) if state.models.keys().all(|name| name == model) => (budget, code(model)),
        Some(_) => (budget, state.models.iter().map(model_use).join(" and ")),
        None => (String::new(), "no model".to_owned()),
    };
    check(Tone::Plain, "Cost", format!("{}{budget} in {took}, with {with}", state.spent))
}

/// A model, with the agents that it served.
fn model_use((name, used): (&String, &ModelUse)) -> String {
    let agents: Vec<_> = used.agents.iter().map(ToString::to_string).collect();
    format!(
        "{} ({})",
        code(name),
        if agents.is_empty() { "no reply".to_owned() } else { some_of(&agents, 6) }
    )
}
