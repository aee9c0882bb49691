//! The output of `cargo test`. Tests are named `TARGET::PATH`, and doctests by file and item.
//!
//! A test's children may print into the middle of this, even whole test runs of their own. So a
//! block is closed only by the summary that adds up to the number it announced.

use std::collections::HashSet;

use crate::verify::results::{Results, Status};

pub fn read(output: &str, results: &mut Results) -> bool {
    let (mut target, mut recognised) = ("", false);
    let mut lines = output.lines();
    let mut named = Vec::new();
    // Whether a test has failed since cargo last reported a failing target.
    let mut saw_failure = false;
    while let Some(line) = lines.next() {
        if let Some(next) = target_of(line) {
            target = next;
        } else if let Some(options) = failed_target(line) {
            if !std::mem::take(&mut saw_failure) {
                results.cut_short(format!("the target {options} failed and named no failing test"));
            }
        } else if let Some(announced) = announcement(line) {
            let block = Block::read(&mut lines, announced, target, results);
            if !block.closed {
                results.cut_short(format!("the tests of `{target}` ended before their summary"));
            } else if block.tests.len() < announced {
                // `--quiet` prints dots. Its summary still counts where a pipe hides the exit status.
                let failed = output.lines().any(|line| line.starts_with("test result: FAILED"));
                if failed {
                    results.cut_short("tests failed, and `--quiet` does not name them");
                }
                return failed;
            }
            for &(name, printed) in &block.tests {
                let status = block.status(name, printed);
                saw_failure |= status == Some(Status::Failed);
                named.extend(status.map(|status| (full_name(target, name), status)));
            }
            recognised = true;
        }
    }
    named.iter().for_each(|(name, status)| results.record(name, *status));
    let gave_up = |line: &str| line.starts_with("error: test failed, to rerun");
    let went_on = |line: &str| line.ends_with(" target failed:") || line.ends_with(" targets failed:");
    if output.lines().any(gave_up) && !output.lines().any(went_on) {
        results.cut_short("cargo stopped at the first failing target; give it `--no-fail-fast`");
    }
    recognised
}

/// The tests of one binary.
#[derive(Default)]
struct Block<'a> {
    /// Without a status where a test's own output pushed it off the line.
    tests: Vec<(&'a str, Option<Status>)>,
    failures: HashSet<&'a str>,
    closed: bool,
}

impl<'a> Block<'a> {
    fn read(lines: &mut std::str::Lines<'a>, announced: usize, target: &str, results: &mut Results) -> Self {
        let mut block = Self::default();
        let (mut in_details, mut of_failures) = (false, false);
        let mut explained = None;
        while let Some(line) = lines.clone().next().filter(|line| in_details || target_of(line).is_none()) {
            lines.next();
            if summary_total(line) == Some(announced) {
                block.closed = true;
                break;
            } else if line == "failures:" || line == "successes:" {
                (in_details, of_failures, explained) = (true, line == "failures:", None);
                block.failures.clear();
            } else if !of_failures {
                block.tests.extend(test_line(line).filter(|_| !in_details));
            } else if let Some(name) = line.strip_prefix("---- ").and_then(|l| l.strip_suffix(" stdout ----"))
            {
                explained = Some(full_name(target, name));
            } else if let Some(name) = &explained {
                results.explain(name, &format!("{line}\n"));
            } else {
                block.failures.extend(line.strip_prefix("    "));
            }
        }
        block
    }

    /// The closing list of failures outranks the test's own line, where `ok` may be the test's output.
    fn status(&self, name: &str, printed: Option<Status>) -> Option<Status> {
        if self.failures.contains(name) {
            Some(Status::Failed)
        } else {
            printed.or(self.closed.then_some(Status::Passed))
        }
    }
}

/// `calc`, from `Running unittests src/lib.rs (target/debug/deps/calc-0123abcd)` or `Doc-tests calc`.
fn target_of(line: &str) -> Option<&str> {
    let binary = || line.strip_prefix("     Running ")?.rsplit_once("/deps/")?.1.split('-').next();
    line.strip_prefix("   Doc-tests ").or_else(binary)
}

/// The options by which cargo names a target that has just failed.
fn failed_target(line: &str) -> Option<&str> {
    let (what, options) = line.strip_prefix("error: ")?.split_once(" failed, to rerun pass ")?;
    matches!(what, "test" | "doctest").then_some(options)
}

fn announcement(line: &str) -> Option<usize> {
    let (number, noun) = line.strip_prefix("running ")?.split_once(' ')?;
    matches!(noun, "test" | "tests").then(|| number.parse().ok())?
}

fn summary_total(line: &str) -> Option<usize> {
    let (_, tallies) = line.strip_prefix("test result: ")?.split_once(". ")?;
    let mut numbers = tallies.split("; ").take(4).map(|tally| tally.split(' ').next()?.parse::<usize>().ok());
    numbers.try_fold(0, |total: usize, number| total.checked_add(number?))
}

fn test_line(line: &str) -> Option<(&str, Option<Status>)> {
    let (name, word) = line.split_once("test ")?.1.split_once(" ... ")?;
    let status = match word {
        "ok" => Some(Status::Passed),
        "FAILED" => Some(Status::Failed),
        _ => (word == "ignored" || word.starts_with("ignored, ")).then_some(Status::Skipped),
    };
    Some((name.trim_end().trim_end_matches(" - should panic"), status))
}

fn full_name(target: &str, name: &str) -> String {
    // A doctest's line number changes with every edit above it.
    match name.split_once("(line ") {
        Some((doctest, _)) => doctest.trim_end_matches([' ', '-']).to_owned(),
        None if target.is_empty() => name.to_owned(),
        None => format!("{target}::{name}"),
    }
}
