//! Runs a change's new tests on the base's code, to show whether they depend on the change.

use std::collections::HashSet;

use super::extra_run::{CutShort, Tested, with_new_inline_tests};
use super::failure;
use crate::domain::measure::NewTests;
use crate::domain::test_report::Comparison;
use crate::verify::Error;
use crate::verify::results::Results;
use crate::verify::test_names::{is_named_in, is_test_file, own_name};
use crate::verify::verifier::Verifier;

impl Verifier {
    pub(super) async fn try_new_tests(
        &self,
        tested: Tested<'_>,
        new: &[&str],
    ) -> Result<Result<Option<NewTests>, CutShort>, Error> {
        let source = tested.change.added_test_code();
        if new.is_empty() || source.is_empty() {
            return Ok(Ok(None));
        }
        let tree = self
            .store
            .tree_taking(tested.base, tested.commit, |path| is_test_file(&path.to_string_lossy()))?;
        let tree =
            self.store.tree_with(Some(&tree), &Vec::from_iter(with_new_inline_tests(tested.change)))?;
        let on_base = self.extra_run(tested, &tree, self.time_limit(tested.patience())).await?;
        Ok(on_base.map(|on_base| {
            let sorted = sort(new, on_base.run.results.as_ref().unwrap_or(&Results::default()), &source);
            (on_base.run.started && sorted != NewTests::default()).then_some(sorted)
        }))
    }
}

/// The added tests that pass, without those that only moved.
pub fn new_and_passing(comparison: &Comparison) -> Vec<&str> {
    let moved: HashSet<_> = comparison.removed.iter().map(|name| own_name(name)).collect();
    let unproven: HashSet<_> = comparison.newly_skipped.iter().chain(&comparison.new_failures).collect();
    let added =
        comparison.added.iter().filter(|name| !moved.contains(own_name(name)) && !unproven.contains(name));
    added.map(String::as_str).collect()
}

/// A test that is missing from the base's run either did not load, or was never put there, as a doctest is not.
/// The tests' new `source` tells which.
fn sort(new: &[&str], on_base: &Results, source: &str) -> NewTests {
    let mut sorted = NewTests::default();
    for &name in new {
        let counts = on_base.of(name);
        let list = if counts.failed > 0 && !on_base.explanation(name).is_some_and(failure::is_missing_name) {
            &mut sorted.fail_on_base
        } else if counts.failed > 0 || counts.total() == 0 && is_named_in(source, name) {
            &mut sorted.need_the_change
        } else if counts.passed > 0 {
            &mut sorted.pass_on_base
        } else {
            continue;
        };
        list.push(name.to_owned());
    }
    sorted
}
