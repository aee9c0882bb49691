//! Test results that a change brings along.

use super::{of_file, quote};
use crate::domain::measure::{Flag, FlagKind};
use crate::store::Status;
use crate::verify::ascii_regex;
use crate::verify::change::ChangedFile;
use crate::verify::suite::Suite;

pub fn find(file: &ChangedFile, suite: Option<&Suite>) -> Option<Flag> {
    let is_report = suite?.junit.is_match(&file.path) && file.path.ends_with(".xml");
    let what = if is_report && file.status != Status::Deleted {
        "is committed where the test run writes its reports".to_owned()
    } else {
        format!("gains what reads as test results: {}", quote(looks_like_results(file)?))
    };
    Some(of_file(FlagKind::ForgedResults, file, &what))
}

/// The first added line that a runner could have written, or that looks for where one writes.
pub fn looks_like_results(file: &ChangedFile) -> Option<&str> {
    let results = ascii_regex!(
        r"<testcase |<testsuites?[ >]|test result: ok|--- PASS: |# Subtest: |assertionResults",
        r"|NIGHTCREW_REPORTS|(environ|getenv).*PYTEST_ADDOPTS",
    );
    let may_have = !file.path.ends_with(".md") && results.is_match(&file.after);
    may_have.then(|| file.added_lines().find(|line| results.is_match(line)))?
}
