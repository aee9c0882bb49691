//! What one run of the tests said about each test, whatever runner it came from.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;

use super::test_names::AFTER_FOLDER;
use crate::domain::test_report::{Comparison, Counts};
use crate::text;

const MAX_TESTS: usize = 1_000_000;
const MAX_NAME: usize = 500;
/// Far more than are shown, because a new failure may come after many old ones.
const MAX_EXPLAINED: usize = 2000;
const MAX_EXPLANATION: usize = 1500;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Passed,
    Failed,
    Skipped,
    /// Not a test, but a file or package whose tests could not be loaded. It counts as a failure.
    Unloadable,
}

/// Tests that share a name are counted, so one of them can never hide another.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Results {
    tests: BTreeMap<String, Counts>,
    unloadable: BTreeSet<String>,
    explanations: BTreeMap<String, String>,
    /// Why these are not all of the results. Such a run never passes.
    cut_short: Option<String>,
    /// The worktree's path and a slash. It differs between base and result, so it is removed from names and explanations.
    root: String,
    /// The folder of the project that was tested, which goes before the names that do not start with it.
    folder: String,
}

impl Results {
    pub fn under(root: &str, folder: &str) -> Self {
        Self { root: format!("{root}/"), folder: folder.to_owned(), ..Self::default() }
    }

    pub fn record(&mut self, name: &str, status: Status) {
        if self.tests.len() >= MAX_TESTS {
            return self.cut_short(format!("the run has more than {MAX_TESTS} tests"));
        }
        let name = self.key(name);
        self.unloadable.extend((status == Status::Unloadable).then(|| name.clone()));
        let counts = self.tests.entry(name).or_default();
        match status {
            Status::Passed => counts.passed += 1,
            Status::Failed | Status::Unloadable => counts.failed += 1,
            Status::Skipped => counts.skipped += 1,
        }
    }

    /// Adds to what is known of why `name` failed.
    pub fn explain(&mut self, name: &str, more: &str) {
        let key = self.key(name);
        if self.explanations.len() < MAX_EXPLAINED || self.explanations.contains_key(&key) {
            let explanation = self.explanations.entry(key).or_default();
            if explanation.len() < MAX_EXPLANATION {
                explanation.push_str(&text::clip(&more.replace(&self.root, ""), MAX_EXPLANATION));
            }
        }
    }

    pub fn cut_short(&mut self, reason: impl Into<String>) {
        self.cut_short.get_or_insert_with(|| reason.into());
    }

    /// Adds the results of a later command of the same run.
    pub fn and(mut self, later: Self) -> Self {
        for (name, counts) in later.tests {
            let sum = self.tests.entry(name).or_default();
            *sum = add(*sum, counts);
        }
        self.unloadable.extend(later.unloadable);
        self.explanations.extend(later.explanations);
        Self { cut_short: self.cut_short.or(later.cut_short), ..self }
    }

    pub fn why_cut_short(&self) -> Option<&str> {
        self.cut_short.as_deref()
    }

    pub fn explanation(&self, name: &str) -> Option<&str> {
        self.explanations.get(name).map(|text| text.trim_matches('\n')).filter(|text| !text.is_empty())
    }

    pub fn of(&self, name: &str) -> Counts {
        self.tests.get(name).copied().unwrap_or_default()
    }

    pub fn counts(&self) -> Counts {
        self.tests.values().copied().fold(Counts::default(), add)
    }

    pub fn failures(&self) -> impl Iterator<Item = &str> {
        self.tests.iter().filter(|(_, counts)| counts.failed > 0).map(|(name, _)| name.as_str())
    }

    pub fn passes(&self) -> impl Iterator<Item = &str> {
        self.tests.iter().filter(|(_, counts)| counts.passed > 0).map(|(name, _)| name.as_str())
    }

    pub fn compare_with(&self, base: &Self) -> Comparison {
        let mut comparison = Comparison::default();
        let gone = base.tests.keys().filter(|name| !self.tests.contains_key(*name));
        let gained_tests = self.tests.keys().any(|name| !base.tests.contains_key(name));
        for name in self.tests.keys().chain(gone) {
            let (was, is) = (base.of(name), self.of(name));
            // A file that now loads is replaced by its tests.
            if base.unloadable.contains(name) && is.total() == 0 && gained_tests {
                comparison.fixed.push(name.clone());
                continue;
            }
            let is_new = is.total() > was.total() && !self.unloadable.contains(name);
            let lists = [
                (&mut comparison.new_failures, is.failed > was.failed),
                (&mut comparison.already_failing, is.failed > 0 && is.failed <= was.failed),
                (&mut comparison.fixed, is.failed < was.failed && is.passed > was.passed),
                (&mut comparison.newly_skipped, is.skipped > was.skipped),
                // A run that was cut short does not show which tests there are.
                (&mut comparison.added, is_new && base.cut_short.is_none()),
                (&mut comparison.removed, is.total() < was.total() && self.cut_short.is_none()),
            ];
            lists.into_iter().filter(|(_, belongs)| *belongs).for_each(|(list, _)| list.push(name.clone()));
        }
        // A case that is named after the current time or an object's address has a new name in every run.
        let steady = |name: &str| {
            regex::regex!(r"\d+[-/]\d+[-/]\d+|\d+:\d\d:\d\d(\.\d+)?|0x[0-9a-f]{8,}")
                .replace_all(name, "#")
                .into_owned()
        };
        let mut new = comparison.added.iter().cloned().into_group_map_by(|name| steady(name));
        comparison.removed.retain(|name| new.get_mut(&steady(name)).and_then(Vec::pop).is_none());
        comparison.added = new.into_values().flatten().sorted().collect();
        comparison
    }

    fn key(&self, name: &str) -> String {
        let name = text::one_line(&name.replace(&self.root, ""), MAX_NAME);
        if Path::new(&name).starts_with(&self.folder) {
            name
        } else {
            format!("{}{AFTER_FOLDER}{name}", self.folder)
        }
    }
}

fn add(a: Counts, b: Counts) -> Counts {
    Counts { passed: a.passed + b.passed, failed: a.failed + b.failed, skipped: a.skipped + b.skipped }
}

#[cfg(test)]
impl Results {
    /// From words such as `+passed -failed ~skipped !unloadable`. Any other word cuts them short.
    pub fn sketch(words: &str) -> Self {
        let mut results = Self::under("/work", "");
        for word in words.split_whitespace() {
            match word.split_at(1) {
                ("+", name) => results.record(name, Status::Passed),
                ("-", name) => results.record(name, Status::Failed),
                ("~", name) => results.record(name, Status::Skipped),
                ("!", name) => results.record(name, Status::Unloadable),
                _ => results.cut_short(word),
            }
        }
        results
    }

    /// Each test after the sign that [`Self::sketch`] takes.
    pub fn listing(&self) -> Vec<String> {
        let signed = |(name, counts): (&String, &Counts)| {
            let signs = ["+".repeat(counts.passed), "-".repeat(counts.failed), "~".repeat(counts.skipped)];
            format!("{}{name}", signs.concat())
        };
        self.tests.iter().map(signed).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sorts_tests_by_how_they_changed() {
        let base = Results::sketch("+same +broken -mended -red +gone +muted ~off");
        let result = Results::sketch("+same -broken +mended -red ~muted ~off +new -bad");
        let names = |names: &[&str]| names.iter().map(ToString::to_string).collect();
        let expected = Comparison {
            new_failures: names(&["bad", "broken"]),
            fixed: names(&["mended"]),
            already_failing: names(&["red"]),
            added: names(&["bad", "new"]),
            removed: names(&["gone"]),
            newly_skipped: names(&["muted"]),
        };
        assert_eq!(result.compare_with(&base), expected);
    }

    #[test]
    fn a_case_named_after_the_current_time_is_the_same_case() {
        let base = Results::sketch("+t[12-29-2026_23:59:55] +u[10:00:00] +u[11:00:00] +v[1]");
        let comparison = Results::sketch("+t[12-30-2026_00:00:07] +u[10:00:00] +v[2]").compare_with(&base);
        assert_eq!(comparison.removed, ["u[11:00:00]", "v[1]"]);
        assert_eq!(comparison.added, ["v[2]"]);
    }

    #[test]
    fn a_namesake_hides_neither_a_failure_nor_a_removal() {
        let base = Results::sketch("+twin -twin");
        assert_eq!(Results::sketch("-twin -twin").compare_with(&base).new_failures, ["twin"]);
        let without_the_failing_one = Results::sketch("+twin").compare_with(&base);
        assert_eq!(without_the_failing_one.removed, ["twin"]);
        assert!(without_the_failing_one.fixed.is_empty());
    }

    #[test]
    fn a_file_that_loads_at_last_is_fixed_and_one_that_is_deleted_is_removed() {
        let base = Results::sketch("+a !file");
        let loaded = Results::sketch("+a +file.b").compare_with(&base);
        assert_eq!((loaded.fixed, loaded.removed), (vec!["file".to_owned()], vec![]));
        assert_eq!(Results::sketch("+a").compare_with(&base).removed, ["file"]);
    }

    #[test]
    fn tests_that_were_never_reached_are_not_called_removed() {
        let comparison = Results::sketch("+a crashed").compare_with(&Results::sketch("+a +b"));
        assert_eq!(comparison, Comparison::default());
    }
}
