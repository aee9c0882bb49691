//! What every report says, in words, before it is given a format.
//!
//! The sentences may hold code spans and untrusted text, so each format escapes them whole.

mod checks;
mod commands;
mod cost;
mod detail;
mod extra_runs;
mod tasks;

use std::fmt::Display;
use std::time::Duration;

use itertools::Itertools;
use serde::Serialize;

pub use checks::{Check, checks};
pub use commands::{check_result, describe_commands, project_checks};
pub use cost::{COST_COLUMNS, costs};
pub use detail::{List, labels, lists, place};
pub use tasks::{done_tasks, drawn_tasks, failure, role, task_tone};

use crate::domain::event::{Millis, Pause, StopKind};
use crate::domain::finding::{Finding, Severity, Verdict};
use crate::domain::measure::{ExtraRun, Flag};
use crate::domain::spec::{Delivery, MissionKind, Source};
use crate::domain::state::{Phase, Progress, State};
use crate::domain::test_report::{TestOutcome, TestReport};
use crate::text::count;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tone {
    Good,
    /// Not a failure, but worth attention.
    Caution,
    Bad,
    Plain,
}

/// The report's first line: the verdict, and what each check showed or why it showed nothing.
/// It holds no untrusted text.
pub fn headline(state: &State) -> String {
    let verdict = match state.stop.as_ref().map(|stop| stop.kind) {
        Some(StopKind::Finished) => "Finished".to_owned(),
        Some(StopKind::WithProblems(_)) => "With problems".to_owned(),
        Some(StopKind::Cancelled) => "Cancelled".to_owned(),
        Some(StopKind::Paused(pause)) => format!("Paused ({pause})"),
        None => format!("Under way ({})", state.phase()),
    };
    let unfinished = state.progress.values().any(|progress| *progress != Progress::Merged);
    let marked = state.verified().is_some_and(|verification| !verification.markers.is_empty());
    let (flagged, hooks_off) = (flags(state).len(), state.options.hooks_off.len());
    let clauses = [
        (state.has_ended() && state.changed_nothing()).then(|| "nothing changed".to_owned()),
        unfinished.then(|| done_tasks(state)),
        marked.then(|| "conflict markers remain".to_owned()),
        Some(tests(state).map_or_else(|| "tests not run".to_owned(), |report| test_result(state, report))),
        Some(commands::clauses(state).join(", ")).filter(|clauses| !clauses.is_empty()),
        (flagged > 0).then(|| format!("{} flagged", count(flagged, flagged_noun(state)))),
        base_tests_cut_short(state).then(|| "the base's tests were cut short".to_owned()),
        Some(review_result(state).to_owned()),
        state.verdict.as_ref().filter(|verdict| verdict.approve).and_then(serious_findings),
        state.options.sandbox.is_none().then(|| "sandbox off".to_owned()),
        (hooks_off > 0).then(|| format!("{} off", count(hooks_off, "built-in hook"))),
    ];
    format!("{verdict}: {}", clauses.into_iter().flatten().join(", "))
}

/// A test run in a few words.
pub fn test_result(state: &State, report: &TestReport) -> String {
    match (report.outcome, report.counts) {
        (TestOutcome::NotRun, _) if state.options.test.is_none() => "tests off or not found".to_owned(),
        (TestOutcome::NotRun, None) => "the test command reported no test".to_owned(),
        (TestOutcome::NotRun, Some(_)) => "the test command ran no test".to_owned(),
        (TestOutcome::Passed, Some(counts)) => {
            let passed = format!("{} passed", count(counts.passed, "test"));
            let caveats =
                tally([(report.flaky.len(), "only on a rerun"), (counts.failed, "more already failing")]);
            if caveats.is_empty() { passed } else { format!("{passed} ({caveats})") }
        }
        (TestOutcome::Passed, None) => "tests passed".to_owned(),
        (TestOutcome::Failed, Some(counts)) if counts.failed > 0 => {
            format!("{} failed", count(counts.failed, "test"))
        }
        (TestOutcome::Failed, _) => "tests failed".to_owned(),
    }
}

/// Where the work is, and what the reader can do with it.
pub fn next_step(state: &State) -> Option<String> {
    let (id, local) = (&state.spec.id, state.spec.source == Source::WorkingCopy);
    if state.discarded {
        return Some("The result was discarded.".to_owned());
    }
    if let Some(applied) = &state.applied {
        return Some(match &applied.committed {
            Some(commit) => format!("The change is committed as `{}`.", commit.short()),
            None => "The change is in the working copy, uncommitted.".to_owned(),
        });
    }
    if let StopKind::Paused(pause) = state.stop.as_ref()?.kind {
        let is_lost = !by_kind(state).can_resume;
        let when = match pause {
            Pause::Budget if is_lost => " with a higher `budget`",
            Pause::Budget => " and a higher `--budget` or `--task-budget`",
            Pause::Question => " and your answer in `--message`",
            Pause::Quota => " once the provider's quota allows",
            Pause::Outage => " once the cause is gone",
            Pause::Deadline | Pause::Signal | Pause::Requested => "",
        };
        if is_lost {
            return Some(format!("The review did not finish. Run it again{when}."));
        }
        let from = if local { "" } else { " --from OUT-FOLDER" };
        return Some(format!("The work so far is kept. Continue with `nightcrew resume {id}{from}`{when}."));
    }
    let branch = branch(state).filter(|_| local)?;
    let subject = match state.spec.delivery {
        Delivery::DryRun => "This was a dry run, and the result",
        Delivery::Branch | Delivery::Unattended => "The result",
    };
    Some(match state.phase() {
        Phase::Finished => {
            format!("{subject} is the branch `{branch}`. Apply it with `nightcrew approve {id}`.")
        }
        _ => format!("{subject} is the branch `{branch}`. Nothing was applied."),
    })
}

/// The longer it is, the less exact.
pub fn duration(millis: Millis) -> String {
    match millis {
        ..1000 => format!("{millis}ms"),
        1000..10_000 => format!("{}.{}s", millis / 1000, millis % 1000 / 100),
        _ => humantime::format_duration(Duration::from_secs(millis / 1000)).to_string(),
    }
}

/// Green only when the mission finished and its checks had something to show.
pub fn tone(state: &State) -> Tone {
    let tested = tests(state).is_some_and(|report| test_tone(report) == Tone::Good);
    let approved = state.verdict.as_ref().is_some_and(|verdict| review_tone(verdict) == Tone::Good);
    let has_doubtful_check = project_checks(state).iter().any(|it| commands::check_tone(it) == Tone::Caution);
    let is_doubtful = has_doubtful_check
        || !flags(state).is_empty()
        || state.has_stale_approval()
        || base_tests_cut_short(state);
    match state.phase() {
        Phase::Finished if state.changed_nothing() => Tone::Plain,
        Phase::Finished if tested && approved && !is_doubtful => Tone::Good,
        Phase::Finished | Phase::Paused => Tone::Caution,
        Phase::WithProblems => Tone::Bad,
        _ => Tone::Plain,
    }
}

pub fn is_green(state: &State) -> bool {
    tone(state) == Tone::Good
}

fn test_tone(report: &TestReport) -> Tone {
    let clean = report.flaky.is_empty() && report.counts.is_none_or(|counts| counts.failed == 0);
    match report.outcome {
        TestOutcome::Passed if clean => Tone::Good,
        TestOutcome::Passed | TestOutcome::NotRun => Tone::Caution,
        TestOutcome::Failed => Tone::Bad,
    }
}

fn review_tone(verdict: &Verdict) -> Tone {
    match serious_findings(verdict) {
        _ if !verdict.approve => Tone::Bad,
        Some(_) => Tone::Caution,
        None => Tone::Good,
    }
}

/// The blockers and major findings that are still open, if any.
fn serious_findings(verdict: &Verdict) -> Option<String> {
    let open = [(Severity::Blocker, "blocker"), (Severity::Major, "major finding")]
        .into_iter()
        .map(|(severity, noun)| (verdict.open(severity), noun))
        .filter(|(number, _)| *number > 0);
    let open: Vec<_> = open.map(|(number, noun)| count(number, noun)).collect();
    (!open.is_empty()).then(|| format!("{} open", open.join(" and ")))
}

/// `2 passed, 1 failed`, without the figures that are zero.
fn tally(figures: impl IntoIterator<Item = (usize, impl Display)>) -> String {
    let parts = figures.into_iter().filter(|(number, _)| *number > 0);
    parts.map(|(number, what)| format!("{number} {what}")).join(", ")
}

/// The test run of the tree that is delivered. A run of an earlier tree says nothing about it.
pub fn tests(state: &State) -> Option<&TestReport> {
    let merged = state.applied.as_ref().and_then(|applied| applied.tests.as_ref());
    merged.or(state.verified().map(|verification| &verification.tests))
}

pub fn flags(state: &State) -> &[Flag] {
    state.evidence.as_ref().map_or(&[], |evidence| &evidence.flags)
}

/// What the flags are about, in the singular.
pub fn flagged_noun(state: &State) -> &'static str {
    if flags(state).iter().all(|flag| flag.kind.is_about_tests()) { "test change" } else { "change" }
}

fn base_tests_cut_short(state: &State) -> bool {
    state.evidence.as_ref().is_some_and(|evidence| evidence.cut_short.contains(&ExtraRun::BaseTests))
}

/// Why the reviewer accepted `flag`.
pub fn acceptance<'a>(state: &'a State, flag: &Flag) -> Option<&'a str> {
    state.verdict.as_ref()?.reason_for(flag)
}

pub fn findings(state: &State) -> &[Finding] {
    state.verdict.as_ref().map_or(&[], |verdict| &verdict.findings)
}

/// The findings with their indexes, most severe first.
pub fn ranked_findings(state: &State) -> Vec<(usize, &Finding)> {
    findings(state).iter().enumerate().sorted_by_key(|(_, finding)| finding.severity).collect()
}

/// The parts of a report that depend on the kind of mission.
pub struct ByKind<'a> {
    /// The model's words that follow the checks.
    pub main_summary: &'a str,
    /// The reviewer's summary, unless that is the main one.
    pub review_summary: Option<&'a str>,
    /// What the review's line adds when the reviewer changed files.
    edits_note: &'static str,
    can_resume: bool,
}

pub fn by_kind(state: &State) -> ByKind<'_> {
    let review = state.verdict.as_ref().map(|verdict| verdict.summary.as_str());
    match state.spec.kind() {
        MissionKind::Change => ByKind {
            main_summary: lead_summary(state),
            review_summary: review,
            edits_note: " after the reviewer's own edits",
            can_resume: true,
        },
        MissionKind::Review => ByKind {
            main_summary: review.unwrap_or_default(),
            review_summary: None,
            edits_note: "",
            // CI pushes no checkpoint of a review.
            can_resume: state.spec.source == Source::WorkingCopy,
        },
    }
}

/// What the lead said of its plan, or of the work that it did alone.
pub fn lead_summary(state: &State) -> &str {
    state.solo.as_deref().or(state.plan.as_ref().map(|plan| plan.summary.as_str())).unwrap_or_default()
}

/// The branch that holds the result, once there is one.
pub fn branch(state: &State) -> Option<String> {
    let delivered = matches!(state.phase(), Phase::Finished | Phase::WithProblems);
    (delivered && state.has_result() && !state.discarded).then(|| state.branch())
}

/// What was checked, and under what containment.
pub fn provenance(state: &State) -> String {
    let mut parts =
        vec![format!("nightcrew `{}`", state.spec.id), format!("base `{}`", state.spec.base.short())];
    parts.extend(tests(state).map(|report| format!("verified tree `{}`", report.tree.short())));
    parts.extend(state.options.sandbox.as_ref().map(|means| format!("sandbox: {means}")));
    let off = &state.options.hooks_off;
    parts.extend((!off.is_empty()).then(|| format!("hooks off: {}", off.join(", "))));
    parts.join(" · ")
}

fn review_result(state: &State) -> &'static str {
    match &state.verdict {
        Some(_) if state.has_stale_approval() => "changed since the review",
        Some(verdict) if verdict.approve => "review approved",
        Some(_) => "review rejected",
        None if !state.options.review => "review off",
        None if state.options.model.is_none() => "review off (no model)",
        None => "not reviewed",
    }
}
