//! The output of `go test -v` and `go test -json`. Tests are named `PACKAGE.TEST`. A package that
//! fails with no failing test, as when it does not build, is a failure under its own name.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::verify::results::{Results, Status};

pub fn read(output: &str, results: &mut Results) -> bool {
    let mut unwrapped = BTreeMap::<String, String>::new();
    for line in output.lines().filter(|line| line.starts_with("{\"Time\":")) {
        if let Ok(event) = serde_json::from_str::<Event>(line) {
            unwrapped.entry(event.package).or_default().push_str(&event.output);
        }
    }
    if unwrapped.is_empty() {
        return read_verbose(output, results);
    }
    read_verbose(&unwrapped.into_values().collect::<String>(), results)
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Event {
    package: String,
    output: String,
}

#[derive(Default)]
struct Test<'a> {
    status: Option<Status>,
    printed: Vec<&'a str>,
}

fn read_verbose(output: &str, results: &mut Results) -> bool {
    // Without `-v` the tests that pass are not named.
    let verbose = output.contains("=== RUN ");
    let empty = |line: &str| line.ends_with("[no test files]") || line.ends_with("[no tests to run]");
    let mut summaries = output.lines().filter(|line| summary(line).is_some()).peekable();
    if summaries.peek().is_none() || !(verbose || summaries.all(empty)) {
        return false;
    }

    let mut tests = BTreeMap::<&str, Test>::new();
    let mut current = "";
    for line in output.lines() {
        if let Some((package, failed)) = summary(line) {
            record_package(package, failed, &std::mem::take(&mut tests), results);
        } else if let Some((name, status)) = verdict(line) {
            // With `-count`, one failure among the repeats stands.
            let test = tests.entry(name).or_default();
            test.status = test.status.filter(|earlier| *earlier == Status::Failed).or(Some(status));
        } else if let Some(name) = announced_test(line) {
            current = name;
            tests.entry(name).or_default();
        } else if let Some(test) = tests.get_mut(current) {
            test.printed.push(line);
        }
    }
    if !tests.is_empty() {
        results.cut_short("the output ends before its last package's summary");
    }
    true
}

fn record_package(package: &str, failed: bool, tests: &BTreeMap<&str, Test>, results: &mut Results) {
    for (name, test) in tests {
        let name = format!("{package}.{name}");
        // A test that began and never ended crashed the process.
        let status = test.status.unwrap_or(Status::Failed);
        results.record(&name, status);
        if status == Status::Failed {
            results.explain(&name, &test.printed.join("\n"));
        }
        if test.status.is_none() || test.printed.iter().any(|line| failed && line.starts_with("panic: ")) {
            results.cut_short(format!("the tests of `{package}` ended in {name}"));
        }
    }
    if failed && tests.values().all(|test| matches!(test.status, Some(Status::Passed | Status::Skipped))) {
        results.record(package, Status::Unloadable);
    }
}

/// The package that `line` closes, and whether it failed.
fn summary(line: &str) -> Option<(&str, bool)> {
    let (word, rest) = line.split_once('\t')?;
    let package = rest.split(['\t', ' ']).next()?;
    matches!(word, "ok  " | "FAIL" | "?   ").then_some((package, word == "FAIL"))
}

fn verdict(line: &str) -> Option<(&str, Status)> {
    let signs =
        [("--- PASS: ", Status::Passed), ("--- FAIL: ", Status::Failed), ("--- SKIP: ", Status::Skipped)];
    signs.into_iter().find_map(|(sign, status)| Some((line.split_once(sign)?.1.rsplit_once(" (")?.0, status)))
}

/// The test that the next lines come from.
fn announced_test(line: &str) -> Option<&str> {
    let (word, name) = line.strip_prefix("=== ")?.split_once(' ')?;
    matches!(word, "RUN" | "CONT" | "NAME").then(|| name.trim()).filter(|name| !name.is_empty())
}
