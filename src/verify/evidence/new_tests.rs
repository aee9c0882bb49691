//! Runs a change's new tests on the base's code, to show whether they depend on the change.

use std::collections::HashSet;

use crate::domain::Oid;
use crate::domain::measure::NewTests;
use crate::domain::test_report::{Comparison, TestOutcome, TestReport};
use crate::process::Exit;
use crate::text::diff::Diff;
use crate::verify::Error;
use crate::verify::results::Results;
use crate::verify::test_names::{is_named_in, is_test_file, own_name};
use crate::verify::verifier::{Side, Verifier};

impl Verifier {
    pub(super) async fn try_new_tests(
        &self,
        commit: &Oid,
        report: &TestReport,
        diff: &Diff,
    ) -> Result<Option<NewTests>, Error> {
        let (Some(suite), Some(comparison), TestOutcome::Passed) =
            (&self.suite, &report.comparison, report.outcome)
        else {
            return Ok(None);
        };
        let files: Vec<_> = diff.files.iter().filter(|file| is_test_file(&file.path)).collect();
        let source = files.iter().flat_map(|file| file.added()).map(|line| line.text.as_str());
        let source = source.collect::<Vec<_>>().join("\n");
        let new = new_and_passing(comparison);
        if new.is_empty() || source.is_empty() {
            return Ok(None);
        }

        let tree =
            self.store.tree_taking(&self.base(), commit, |path| is_test_file(&path.to_string_lossy()))?;
        let mixed = self.store.commit_tree(&tree, &[&self.base()], "The new tests on the base's code")?;
        let tested = self.tested(suite, Side::Base, &mixed).await?;
        let red = tested.run.started && tested.run.exit != Exit::Code(0);
        let sorted = sort(&new, tested.run.results.as_ref().unwrap_or(&Results::default()), red, &source);
        Ok((sorted != NewTests::default()).then_some(sorted))
    }
}

fn new_and_passing(comparison: &Comparison) -> Vec<&String> {
    let moved: HashSet<_> = comparison.removed.iter().map(|name| own_name(name)).collect();
    let unproven: HashSet<_> = comparison.newly_skipped.iter().chain(&comparison.new_failures).collect();
    comparison
        .added
        .iter()
        .filter(|name| !moved.contains(own_name(name)) && !unproven.contains(name))
        .collect()
}

/// A test that is missing from the base's run either did not load, or sits beside the code and so
/// was never put there. The test files' new `source` tells which.
fn sort(new: &[&String], on_base: &Results, red: bool, source: &str) -> NewTests {
    let mut sorted = NewTests::default();
    for &name in new {
        let counts = on_base.of(name);
        if counts.failed > 0 {
            sorted.fail_on_base.push(name.clone());
        } else if counts.passed > 0 {
            sorted.pass_on_base.push(name.clone());
        } else if counts.skipped == 0 && red && is_named_in(source, name) {
            sorted.need_the_change.push(name.clone());
        }
    }
    sorted
}
