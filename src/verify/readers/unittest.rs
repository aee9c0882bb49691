//! The output of `python -m unittest -v`. Tests are named `MODULE.CLASS.TEST`. Whatever the tests print stands
//! between a test's name and its verdict, so the failures are taken from the list at the end.

use std::collections::BTreeMap;

use regex::regex;

use crate::verify::results::{Results, Status};

pub fn read(output: &str, results: &mut Results) -> bool {
    let Some(summary) = regex!(r"(?m)^Ran ([0-9]+) tests? in [0-9.]+s$").captures(output) else {
        return false;
    };
    let mut tests = BTreeMap::new();
    // A test with a docstring has the first line of that before the dots.
    for found in regex!(r"([A-Za-z0-9_]+) \(([A-Za-z0-9_.]+)\)(?:\n.*?)?? \.\.\. (skipped|expected failure)?")
        .captures_iter(output)
    {
        let status = if found.get(3).is_some() { Status::Skipped } else { Status::Passed };
        tests.insert(full_name(&found[1], &found[2]), status);
    }
    // Without `-v` the tests that pass are not named.
    if tests.is_empty() && &summary[1] != "0" {
        return false;
    }
    let heading = regex!(r"^(?:FAIL|ERROR|UNEXPECTED SUCCESS): ([A-Za-z0-9_.]+) \(([A-Za-z0-9_.]+)\)");
    for block in output.split(&format!("{}\n", "=".repeat(70))).skip(1) {
        let Some(found) = heading.captures(block) else { continue };
        let name = full_name(&found[1], &found[2]);
        results.explain(&name, block.split(&"-".repeat(70)).nth(1).unwrap_or_default());
        tests
            .insert(name, if found[2].contains("_FailedTest") { Status::Unloadable } else { Status::Failed });
    }
    tests.iter().for_each(|(name, status)| results.record(name, *status));
    true
}

/// Since Python 3.11 the part in parentheses ends in the test's name.
fn full_name(name: &str, place: &str) -> String {
    if place.ends_with(&format!(".{name}")) { place.to_owned() } else { format!("{place}.{name}") }
}
