//! Checks that a run's results came from its tests, where the change gives a reason to doubt it.
//!
//! The tests are renamed and run again. A runner then reports the new names, and a forged report the old ones.

use std::collections::HashSet;
use std::path::Path;

use super::base_tests::configures_tests;
use super::extra_run::Tested;
use crate::domain::Oid;
use crate::domain::test_report::{TestOutcome, TestReport};
use crate::verify::change::{Change, read_text};
use crate::verify::results::Results;
use crate::verify::test_names::{is_named_in, is_test_file, own_name};
use crate::verify::verifier::{Side, Verifier};
use crate::verify::{Error, ascii_regex, flags};

const MAX_FILES: usize = 200;

impl Verifier {
    /// Tests `commit`, and compares it with the base. Results that the tests did not produce count as a failure.
    pub async fn verify(&self, commit: &Oid) -> Result<TestReport, Error> {
        let base = self.base();
        let report = self.verify_against(commit, (Side::Base, &base), self.gate).await?;
        let Some(suite) = self.suite.as_ref().filter(|_| report.outcome == TestOutcome::Passed) else {
            return Ok(report);
        };
        let result = self.tested(suite, Side::Result, commit).await?;
        let Some(results) = &result.run.results else { return Ok(report) };

        let (change, config) =
            (Change::between(&self.store, &base, commit).await?, self.runner_config(&base)?);
        let is_doubtful = change
            .files
            .iter()
            .any(|file| flags::looks_like_results(file).is_some() || configures_tests(file, &config));
        let tested = Tested { suite, change: &change, base: &base, commit, result: &result };
        let reason = if results.counts().failed == 0 && prints_failures(&result.run.output) {
            "the runner's own summary counts failures that its report leaves out"
        } else if is_doubtful && self.reports_tests_that_are_gone(tested, results).await? {
            "the run reports the same tests as passed when they have been renamed or deleted"
        } else {
            return Ok(report);
        };
        let note = format!("The results do not count, because {reason}.");
        Ok(TestReport {
            excerpt: note.clone(),
            notes: vec![note],
            ..TestReport::new(TestOutcome::Failed, report.tree)
        })
    }

    async fn reports_tests_that_are_gone(
        &self,
        tested: Tested<'_>,
        results: &Results,
    ) -> Result<bool, Error> {
        let declaration =
            ascii_regex!(r#"(\bdef test|\bfunc Test|#\[test\]\s*fn |\b(?:it|test)\(['"])(\w[^'"(\n]*)"#);
        let (mut renamed, mut deleted, mut gone) = (Vec::new(), HashSet::new(), Vec::new());
        let paths = self.store.paths(tested.commit)?;
        for path in paths.iter().filter(|path| is_test_file(path)).take(MAX_FILES) {
            let text = read_text(&self.store, tested.commit, path)?;
            let declared =
                declaration.find_iter(&text).map(|found| found.as_str()).collect::<Vec<_>>().join("\n");
            if declared.is_empty() {
                // Some runners name each test after its file.
                let stem = Path::new(path).file_stem().unwrap_or_default();
                gone.extend(results.passes().find(|test| own_name(test) == stem).inspect(|_| {
                    deleted.insert(Path::new(path));
                }));
            } else {
                gone.extend(results.passes().find(|test| is_named_in(&declared, test)));
                renamed.push((path, declaration.replace_all(&text, "${1}_renamed${2}").into_owned()));
            }
        }
        if gone.is_empty() {
            return Ok(false);
        }
        let nothing = self.store.tree_with(None, &[("", ""); 0])?;
        let tree = self.store.tree_taking(tested.commit, &nothing, |path| deleted.contains(path))?;
        let tree = self.store.tree_with(Some(&tree), &renamed)?;
        let probe = self.extra_run(tested, &tree, self.time_limit(tested.patience())).await?;
        Ok(probe.is_ok_and(|probe| {
            probe.run.results.as_ref().is_some_and(|again| again.passes().eq(results.passes()))
        }))
    }
}

/// Whether the last summary of pytest or Jest in `output` counts a failure.
fn prints_failures(output: &str) -> bool {
    let summary = ascii_regex!(r"(?m)^(=* ?\d+ (passed|failed).* in [\d.]+s|Tests: +\d+ .*total)");
    summary.find_iter(output).last().is_some_and(|summary| summary.as_str().contains(" failed"))
}
