//! Changes after which a runner still reports a test as passed under its old name, though it no
//! longer checks what it did. No comparison of runs shows these.

use std::collections::HashSet;

use regex::regex;

use super::{Subject, normalized, of_file, quote};
use crate::domain::measure::{Flag, FlagKind};
use crate::text::diff::{Change, FileDiff, Line, LineKind};
use crate::verify::Error;
use crate::verify::multiset::Multiset;
use crate::verify::test_names::is_test_file;

pub fn find(subject: &Subject) -> Result<Vec<Flag>, Error> {
    let test_files = || subject.diff.files.iter().filter(|file| is_test_file(&file.path));
    let removed = subject.diff.files.iter().flat_map(FileDiff::removed);
    let mut moved: Multiset<_> = removed.filter(expects_failure).map(|line| normalized(&line.text)).collect();

    let mut flags = Vec::new();
    for file in test_files() {
        if let Some(line) =
            file.added().filter(expects_failure).find(|line| !moved.take(&normalized(&line.text)))
        {
            let what = format!("now expects a test to fail: {}", quote(&line.text));
            flags.push(of_file(FlagKind::SkippedTests, file, &what));
        }
    }
    for file in test_files().filter(|file| file.path.ends_with(".py")) {
        let before = file.base_path().map(subject.before).transpose()?.unwrap_or_default();
        let mut known: Multiset<_> = redefined(&before).into_iter().collect();
        let after = (subject.after)(&file.path)?;
        if let Some(name) = redefined(&after).into_iter().find(|name| !known.take(name)) {
            let what = format!("defines {} twice, so the first never runs", quote(name));
            flags.push(of_file(FlagKind::RemovedTests, file, &what));
        }
    }
    flags.extend(subject.diff.files.iter().filter_map(changed_snapshot));
    Ok(flags)
}

/// Jest, Vitest and Playwright report such a test as passed when it fails.
fn expects_failure(line: &&Line) -> bool {
    regex!(r"^[ \t]*(it|test)((\.[a-zA-Z]+)*\.(failing|fails?)[(.]|\(.*[{,] *(fails|expectFailure): *true)")
        .is_match(&line.text)
}

/// The tests and test classes of Python `source` that take the name of an earlier one in their block.
fn redefined(source: &str) -> Vec<&str> {
    let definition = regex!(r"^(?:(?:async +)?def +(test[^ (]*)|class +(Test[^ (:]*|[^ (:]*Tests?)[ (:])");
    // The indentation and the number of each line that the present one lies under.
    let mut outer = Vec::<(usize, usize)>::new();
    let (mut seen, mut again) = (HashSet::new(), Vec::new());
    for (number, line) in source.lines().enumerate() {
        let code = line.trim_start();
        if code.is_empty() || code.starts_with('#') {
            continue;
        }
        let depth = line.len() - code.len();
        outer.truncate(outer.partition_point(|(indentation, _)| *indentation < depth));
        if let Some((_, [name])) = definition.captures(code).map(|found| found.extract())
            && !seen.insert((outer.last().copied(), name))
        {
            again.push(name);
        }
        outer.push((depth, number));
    }
    again
}

/// A stored snapshot that changes or goes. A new one takes nothing away.
fn changed_snapshot(file: &FileDiff) -> Option<Flag> {
    if file.change == Change::Added
        || ![".snap", ".ambr", ".golden"].iter().any(|end| file.path.ends_with(end))
    {
        return None;
    }
    let opens_snapshot = regex!(r"^(exports\[|# name: )");
    let header =
        regex!(r"^( *$|// (Jest|Vitest) Snapshot|(source|expression|assertion_line|snapshot_kind): )");
    let is_new = |block: &[Line]| {
        block.iter().all(|line| line.kind == LineKind::Added)
            && block.iter().any(|line| opens_snapshot.is_match(&line.text))
    };
    let blocks = file.hunks.iter().flat_map(|hunk| hunk.lines.split(|line| line.kind == LineKind::Context));
    let line = blocks.filter(|block| !is_new(block)).flatten().find(|line| !header.is_match(&line.text))?;
    let what = format!("changes a stored snapshot, first at {}", quote(&line.text));
    Some(of_file(FlagKind::ChangedAssertions, file, &what))
}
