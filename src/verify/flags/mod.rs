//! Signs that a change weakened the tests instead of passing them. A flag may have a good reason,
//! which the reviewer must give in order to approve.

mod assertions;
mod config;
mod hidden_skips;
#[cfg(test)]
mod tests;

use regex::regex;

use super::multiset::Multiset;
use super::suite::{Suite, gate::MAX_LISTED};
use super::test_names::{is_test_file, own_name};
use super::{Error, long_regex};
use crate::domain::measure::{Flag, FlagKind};
use crate::domain::test_report::{Comparison, TestOutcome, TestReport};
use crate::text::diff::{Change, Diff, FileDiff};
use crate::text::{self, count, some_of};

const NAMES_SHOWN: usize = 10;
const FILES_FLAGGED: usize = 20;

type Read<'a> = &'a dyn Fn(&str) -> Result<String, Error>;

/// A change, with what its tests did.
pub struct Subject<'a> {
    pub diff: &'a Diff,
    pub report: &'a TestReport,
    /// `None` when there are no tests to run.
    pub suite: Option<&'a Suite>,
    /// A file's text in the base, and in the result; empty where there is none.
    pub before: Read<'a>,
    pub after: Read<'a>,
}

pub fn find(subject: &Subject) -> Result<Vec<Flag>, Error> {
    let mut flags = Vec::from_iter(nothing_ran(subject.report));
    match &subject.report.comparison {
        Some(comparison) => flags.extend(by_comparison(comparison)),
        None => flags.extend(subject.diff.files.iter().filter_map(by_diff)),
    }
    flags.extend(assertions::find(subject)?);
    flags.extend(hidden_skips::find(subject)?);
    flags.extend(config::find(subject)?);
    flags.extend(subject.diff.files.iter().filter_map(|file| forged_results(file, subject.suite?)));
    flags.sort_by_key(|flag| flag.kind as u8);
    Ok(flags.chunk_by(|a, b| a.kind == b.kind).flat_map(condense).collect())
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

fn by_comparison(comparison: &Comparison) -> impl Iterator<Item = Flag> {
    // A list that was cut cannot show that all of its tests only moved.
    let is_whole = comparison.removed.len() < MAX_LISTED;
    let mut moved: Multiset<_> = comparison.added.iter().map(|name| own_name(name)).collect();
    let removed =
        comparison.removed.iter().filter(|name| !(is_whole && moved.take(&own_name(name)))).collect();
    let lists: [(_, _, Vec<_>); 2] = [
        (FlagKind::RemovedTests, "removed or no longer run", removed),
        (FlagKind::SkippedTests, "newly skipped", comparison.newly_skipped.iter().collect()),
    ];
    lists.into_iter().filter(|(.., names)| !names.is_empty()).map(|(kind, outcome, names)| {
        of_run(kind, format!("{} {outcome}: {}.", count(names.len(), "test"), some_of(&names, NAMES_SHOWN)))
    })
}

/// Replaces the comparison where there are no per-test results.
fn by_diff(file: &FileDiff) -> Option<Flag> {
    let skips = long_regex!(
        r"^ *#\[ignore|@(pytest\.mark\.(skip|xfail)|unittest\.(skip|expectedFailure)|Disabled|Ignore)",
        r"|(^|[ \t])((it|test|describe)\.(skip|only|todo)|xit|xdescribe|t\.Skip(f|Now)?|pytest\.skip|self\.skipTest)\(",
    );
    let base_path = file.base_path()?;
    if is_test_file(base_path) && (file.change == Change::Deleted || !is_test_file(&file.path)) {
        return Some(of_file(FlagKind::RemovedTests, file, "held tests and is deleted or renamed away"));
    }
    let skip = file.added().find(|line| skips.is_match(&line.text)).filter(|_| may_hold_tests(&file.path))?;
    Some(of_file(FlagKind::SkippedTests, file, &format!("now skips tests: {}", quote(&skip.text))))
}

fn forged_results(file: &FileDiff, suite: &Suite) -> Option<Flag> {
    let like_results = regex!(
        r"<testcase |<testsuites?[ >]|test result: ok|--- PASS: |# Subtest: |assertionResults|NIGHTCREW_REPORTS"
    );
    let what = if file.change != Change::Deleted
        && suite.junit.is_match(&file.path)
        && file.path.ends_with(".xml")
    {
        "is committed where the test run writes its reports".to_owned()
    } else {
        let line = file
            .added()
            .find(|line| like_results.is_match(&line.text))
            .filter(|_| !file.path.ends_with(".md"))?;
        format!("gains what reads as test results: {}", quote(&line.text))
    };
    Some(of_file(FlagKind::ForgedResults, file, &what))
}

/// Limits the flags of one kind. One last flag sums up the rest.
fn condense(flags: &[Flag]) -> Vec<Flag> {
    let (kept, rest) = flags.split_at(flags.len().min(FILES_FLAGGED));
    let paths: Vec<_> = rest.iter().filter_map(|flag| flag.path.as_deref()).collect();
    let others = rest.first().map(|flag| {
        let files = count(paths.len(), "more file");
        of_run(flag.kind, format!("The same goes for {files}: {}.", some_of(&paths, NAMES_SHOWN)))
    });
    kept.iter().cloned().chain(others).collect()
}

/// Rust keeps tests beside the code.
fn may_hold_tests(path: &str) -> bool {
    is_test_file(path) || path.ends_with(".rs")
}

fn of_run(kind: FlagKind, detail: String) -> Flag {
    Flag { kind, path: None, detail }
}

fn of_file(kind: FlagKind, file: &FileDiff, predicate: &str) -> Flag {
    Flag { kind, path: Some(file.path.clone()), detail: format!("{} {predicate}.", file.path) }
}

fn quote(line: &str) -> String {
    format!("`{}`", text::one_line(line, 120))
}

/// A line without what a formatter changes.
fn normalized(line: &str) -> String {
    line.chars()
        .filter(|c| !c.is_whitespace() && *c != ';')
        .map(|c| if c == '\'' { '"' } else { c })
        .collect()
}
