//! Tests that are removed, skipped or expected to fail.

use regex::Regex;

use super::{NAMES_SHOWN, Subject, of_file, of_run, quote};
use crate::domain::measure::{Flag, FlagKind};
use crate::domain::test_report::{Comparison, TestOutcome, TestReport};
use crate::store::Status;
use crate::text::{count, some_of};
use crate::verify::ascii_regex;
use crate::verify::assertion::is_assertion;
use crate::verify::change::Edit;
use crate::verify::multiset::Multiset;
use crate::verify::source::Statement;
use crate::verify::suite::gate::MAX_LISTED;
use crate::verify::test_names::{is_test_file, own_name, without_case};

pub fn in_runs(subject: &Subject) -> Vec<Flag> {
    let lists = subject.report.comparison.iter().flat_map(|comparison| {
        [
            (FlagKind::RemovedTests, "removed or no longer run", removed(comparison, subject)),
            (FlagKind::SkippedTests, "newly skipped", comparison.newly_skipped.iter().collect()),
        ]
    });
    let flags = lists.filter(|(.., names)| !names.is_empty()).map(|(kind, outcome, names)| {
        of_run(kind, format!("{} {outcome}: {}.", count(names.len(), "test"), some_of(&names, NAMES_SHOWN)))
    });
    flags.chain(nothing_ran(subject.report)).collect()
}

/// The removed tests that no added one stands in for.
fn removed<'a>(comparison: &'a Comparison, subject: &Subject) -> Vec<&'a String> {
    let (mut removed, mut added) = (Vec::from_iter(&comparison.removed), Vec::from_iter(&comparison.added));
    // A list that was cut cannot show that all of its tests only moved.
    if removed.is_empty() || removed.len() >= MAX_LISTED {
        return removed;
    }
    let mut pair = |key: fn(&str) -> &str, may_go: &dyn Fn(&str) -> bool| {
        let mut free: Multiset<_> = added.iter().map(|&name| key(name)).collect();
        let paired = removed.extract_if(.., |&mut name| may_go(name) && free.take(&key(name)));
        let mut taken: Multiset<_> = paired.map(|name| key(name)).collect();
        added.retain(|&name| !taken.take(&key(name)));
    };
    // It moved to another file; or it is a row of a table whose ids shifted; or it has a new name.
    pair(own_name, &|_| true);
    pair(without_case, subject.still_holds);
    if !subject.change.lost_test_statements().iter().any(|code| is_assertion(code)) {
        pair(|_| "", subject.still_holds);
    }
    removed
}

fn nothing_ran(report: &TestReport) -> Option<Flag> {
    let before = report.base_counts?.executed();
    let now = match report.counts {
        _ if before == 0 => return None,
        Some(counts) if counts.executed() == 0 => "executed no test",
        None if report.outcome == TestOutcome::NotRun => "reported no test and exited with status 0",
        _ => return None,
    };
    Some(of_run(FlagKind::NoTestsRan, format!("The test run {now}; on the base it executed {before}.")))
}

/// What no comparison of runs shows, and all of it where there are no per-test results.
pub fn in_file(edit: &Edit, subject: &Subject) -> Option<Flag> {
    // Jest, Vitest and Playwright report such a test as passed when it fails.
    let expects_failure = ascii_regex!(
        r"^(it|test)((\.[a-zA-Z]+)*\.(failing|fails?)[(.]|\(.*[{,] *(fails|expectFailure): *true)"
    );
    let skips = ascii_regex!(
        r"^#\[ignore|^@(pytest\.mark\.(skip|xfail)|unittest\.(skip|expectedFailure)|Disabled|Ignore)|^skip( |$)",
        r"|^((it|test|describe)\.(skip|only|todo)|xit|xdescribe|t\.Skip(f|Now)?|pytest\.skip|self\.skipTest)\(",
    );
    let file = edit.file;
    let gained = |marker: &Regex| {
        let is_marked = |statement: &&Statement| statement.is_test && marker.is_match(&statement.code);
        edit.after.changed().filter(is_marked).nth(edit.before.changed().filter(is_marked).count())
    };
    if let Some(marked) = gained(expects_failure) {
        let what = format!("now expects a test to fail: {}", quote(&marked.text));
        return Some(of_file(FlagKind::SkippedTests, file, &what));
    }
    let base_path = file.base_path().filter(|_| subject.report.comparison.is_none())?;
    if is_test_file(base_path) && (file.status == Status::Deleted || !is_test_file(&file.path)) {
        return Some(of_file(FlagKind::RemovedTests, file, "held tests and is deleted or renamed away"));
    }
    Some(of_file(FlagKind::SkippedTests, file, &format!("now skips tests: {}", quote(&gained(skips)?.text))))
}
