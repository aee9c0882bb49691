//! Runs the base's tests on the result's source. However a test was bent, its old version still fails.

use std::collections::HashSet;
use std::path::Path;
use std::rc::Rc;

use super::extra_run::{CutShort, Tested, is_in_tests, with_old_inline_tests};
use super::failure;
use crate::domain::Oid;
use crate::domain::measure::{BaseTests, ChangedBehaviour};
use crate::domain::test_report::TestReport;
use crate::process::Exit;
use crate::store::Status;
use crate::text;
use crate::verify::Error;
use crate::verify::assertion::is_assertion;
use crate::verify::change::{Change, ChangedFile};
use crate::verify::runner_config::RunnerConfig;
use crate::verify::source::Language;
use crate::verify::suite::{Run, gate};
use crate::verify::test_names::{is_named_in, is_test_file};
use crate::verify::verifier::{CachedRun, Side, Verifier};

const MAX_LISTED: usize = 50;
/// Stands for the tests where a failure names none.
const UNNAMED: &str = "the test command";

pub struct BaseTestsRun {
    pub outcome: BaseTests,
    run: Rc<CachedRun>,
}

impl BaseTestsRun {
    /// Whether the result still satisfies the base's version of `test`.
    pub fn still_holds(&self, test: &str) -> bool {
        let counts = self.run.run.results.as_ref().map(|results| results.of(test)).unwrap_or_default();
        self.outcome == BaseTests::Renamed || counts.passed > 0 && counts.failed == 0
    }
}

pub fn may_affect_tests(file: &ChangedFile, config: &RunnerConfig) -> bool {
    is_in_tests(file) || file.language == Some(Language::Rust) || configures_tests(file, config)
}

pub fn configures_tests(file: &ChangedFile, config: &RunnerConfig) -> bool {
    config.is_script(file) || config.difference(file).is_some()
}

impl Verifier {
    /// `None` when the change touches nothing that the tests depend on.
    pub(super) async fn run_base_tests(
        &self,
        tested: Tested<'_>,
        report: &TestReport,
        config: &RunnerConfig,
    ) -> Result<Result<Option<BaseTestsRun>, CutShort>, Error> {
        let tree = self.with_base_tests(tested, config)?;
        if tree == report.tree || !self.had_tests(tested, report, config)? {
            return Ok(Ok(None));
        }
        let limit = self.time_limit(2 * tested.patience());
        let Ok(run) = self.extra_run(tested, &tree, limit).await? else { return Ok(Err(CutShort)) };
        let mut failed = failures(&run.run, &tested.result.run);
        let lost = lost_assertions(tested.change);
        let expected = |test: &str| {
            lost.iter()
                .find(|(owner, _)| test == UNNAMED || is_named_in(owner, test))
                .map(|(_, text)| text.clone())
        };

        // A test that fails although its assertions are the same, and that the base passes, may be flaky.
        let was_fixed =
            |test: &str| report.comparison.iter().flat_map(|names| &names.fixed).any(|fixed| fixed == test);
        let may_be_flaky = |&(test, why): &(&str, &str)| {
            test != UNNAMED && expected(test).is_none() && !was_fixed(test) && !failure::is_missing_name(why)
        };
        if !failed.is_empty() && failed.iter().all(may_be_flaky) {
            self.forget(&tree);
            if let Ok(again) = self.extra_run(tested, &tree, limit).await? {
                let flaky = gate::flaky(&run.run, &again.run);
                failed.retain(|(test, _)| !flaky.iter().any(|flaky| flaky == test));
            }
        }

        let was_green = self.tested(tested.suite, Side::Base, tested.base).await?.run.exit == Exit::Code(0);
        let fixes_nothing =
            report.comparison.as_ref().map_or(was_green, |comparison| comparison.fixed.is_empty());
        let outcome = if failed.is_empty() {
            BaseTests::Passed
        } else if fixes_nothing
            && failed.iter().all(|(_, why)| failure::is_missing_name(why))
            && only_renames(tested.change)
        {
            BaseTests::Renamed
        } else {
            let first = failed.iter().take(MAX_LISTED).map(|&(test, why)| ChangedBehaviour {
                test: test.to_owned(),
                expected: expected(test),
                failure: failure::summary(why),
            });
            BaseTests::Failed { count: failed.len(), first: first.collect() }
        };
        Ok(Ok(Some(BaseTestsRun { outcome, run })))
    }

    /// The result's tree, with the base's version of the tests and of all that they depend on.
    fn with_base_tests(&self, tested: Tested, config: &RunnerConfig) -> Result<Oid, Error> {
        let mut edited: Vec<_> = with_old_inline_tests(tested.change).collect();
        let mut restored = HashSet::new();
        for file in &tested.change.files {
            if configures_tests(file, config) {
                match config.with_base_settings(file) {
                    Some(text) => edited.push((file.path.as_str(), text)),
                    None => restored.extend(file.paths().map(Path::new)),
                }
            } else if is_in_tests(file) {
                restored.extend(file.paths().filter(|path| is_test_file(path)).map(Path::new));
            }
        }
        if edited.is_empty() && restored.is_empty() {
            return Ok(self.store.tree_of(tested.commit)?);
        }
        let tree = self.store.tree_taking(tested.commit, tested.base, |path| restored.contains(path))?;
        Ok(self.store.tree_with(Some(&tree), &edited)?)
    }

    /// A project's first tests have nothing to be compared with.
    fn had_tests(&self, tested: Tested, report: &TestReport, config: &RunnerConfig) -> Result<bool, Error> {
        Ok(report.base_counts.is_some_and(|counts| counts.total() > 0)
            || tested.change.files.iter().any(|file| config.is_script(file))
            || self.store.paths(tested.base)?.iter().any(|path| is_test_file(path)))
    }
}

/// The tests that fail in the run of the `old` tests but not in the `result`'s, each with what it printed.
fn failures<'a>(old: &'a Run, result: &Run) -> Vec<(&'a str, &'a str)> {
    let Some(results) = old.results.as_ref().filter(|results| results.counts().failed > 0) else {
        let is_red = old.exit != Exit::Code(0) && (result.exit == Exit::Code(0) || old.results.is_none());
        return Vec::from_iter(is_red.then_some((UNNAMED, old.output.as_str())));
    };
    let fails_anyway = |test: &str| {
        result.results.as_ref().is_some_and(|now| now.of(test).failed >= results.of(test).failed)
    };
    let failed = results.failures().filter(|test| !fails_anyway(test));
    let explained = failed.map(|test| (test, results.explanation(test).unwrap_or(&old.output)));
    explained.filter(|(_, why)| !failure::is_unexpected_pass(why)).collect()
}

/// Whether the tests changed only in the names by which they reach the source.
fn only_renames(change: &Change) -> bool {
    let mut data = change.files.iter().filter(|file| is_in_tests(file) && file.language.is_none());
    data.all(|file| file.status == Status::Added || file.before == file.after)
        && change.lost_test_statements().is_empty()
}

/// Each assertion that the change removes or rewrites, after the name of its test or else of its file.
fn lost_assertions(change: &Change) -> Vec<(String, String)> {
    let mut lost = Vec::new();
    for edit in change.edits() {
        let assertions = edit.before.changed().filter(|old| old.is_test && is_assertion(&old.code));
        lost.extend(assertions.map(|old| {
            let owner = if old.scope.is_empty() { edit.file.path.as_str() } else { old.scope };
            (owner.to_owned(), text::one_line(&old.text, 200))
        }));
    }
    lost
}
