//! Signs that a change only looks finished. A flag may have a good reason, which the reviewer must give in order
//! to approve.

mod assertions;
mod config;
mod constant_cases;
mod forged;
mod missing_tests;
mod source_patterns;
mod special_cases;
mod suppressions;
#[cfg(test)]
mod tests;
mod tolerance;

pub use self::forged::looks_like_results;
use super::Error;
use super::change::{Change, ChangedFile};
use super::runner_config::RunnerConfig;
use super::suite::Suite;
use crate::domain::measure::{BaseTests, Flag, FlagKind, Mutants};
use crate::domain::test_report::TestReport;
use crate::text::{self, count, some_of};

const NAMES_SHOWN: usize = 10;
const DETAILS_SHOWN: usize = 3;
const FILES_FLAGGED: usize = 20;

/// A change, with what its tests did.
pub struct Subject<'a> {
    pub change: &'a Change,
    pub report: &'a TestReport,
    /// `None` when there are no tests to run.
    pub suite: Option<&'a Suite>,
    pub config: &'a RunnerConfig,
    /// `None` when the base's tests were not run on the result.
    pub base_tests: Option<&'a BaseTests>,
    /// Whether that run showed that the result still satisfies a test.
    pub still_holds: &'a dyn Fn(&str) -> bool,
    /// The paths of the result's files, and the text of one.
    pub paths: &'a dyn Fn() -> Result<Vec<String>, Error>,
    pub read: &'a dyn Fn(&str) -> Result<String, Error>,
}

pub fn find(subject: &Subject) -> Result<Vec<Flag>, Error> {
    let mut flags = missing_tests::in_runs(subject);
    flags.extend(subject.base_tests.and_then(changed_behaviour));
    let mut cases = Vec::new();
    for edit in subject.change.edits() {
        flags.extend(missing_tests::in_file(&edit, subject));
        flags.extend(assertions::find(&edit, subject));
        flags.extend(config::find(&edit, subject.config));
        flags.extend(forged::find(edit.file, subject.suite));
        flags.extend(source_patterns::find(&edit));
        flags.extend(suppressions::find(&edit));
        cases.extend(special_cases::candidates(&edit));
    }
    flags.extend(special_cases::find(cases, subject)?);
    flags.extend(suppressions::lowered_coverage(subject.change));
    flags.sort_by_key(|flag| flag.kind as u8);
    Ok(flags.chunk_by(|a, b| a.kind == b.kind).flat_map(condense).collect())
}

fn changed_behaviour(base_tests: &BaseTests) -> Option<Flag> {
    let BaseTests::Failed { count: failed, first } = base_tests else { return None };
    let first: Vec<_> = first.iter().take(DETAILS_SHOWN).map(ToString::to_string).collect();
    let detail = format!(
        "The result fails {} of the base, which the change alters or replaces. {}",
        count(*failed, "test"),
        first.join(" ")
    );
    Some(of_run(FlagKind::ChangedBehaviour, detail))
}

/// A mutant may behave as the original does, so a few survivors say little where there are `doubts`.
pub fn weak_tests(mutants: &Mutants, doubts: bool) -> Option<Flag> {
    let survived = &mutants.survived;
    (mutants.noticed.is_none() && survived.len() >= if doubts { 2 } else { 1 }).then(|| {
        let faults = count(survived.len(), "small fault");
        let detail =
            format!("The new tests still pass with each of {faults}: {}.", some_of(survived, DETAILS_SHOWN));
        of_run(FlagKind::WeakTests, detail)
    })
}

/// Limits the flags of one kind. One last flag sums up the rest.
fn condense(flags: &[Flag]) -> Vec<Flag> {
    let (kept, rest) = flags.split_at(flags.len().min(FILES_FLAGGED));
    let paths: Vec<_> = rest.iter().filter_map(|flag| flag.path.as_deref()).collect();
    let others = rest.first().map(|flag| {
        let files = count(paths.len(), "more file");
        of_run(flag.kind, format!("The same goes for {files}: {}.", some_of(&paths, NAMES_SHOWN)))
    });
    kept.iter().cloned().chain(others).collect()
}

fn of_run(kind: FlagKind, detail: String) -> Flag {
    Flag { kind, path: None, detail }
}

fn of_file(kind: FlagKind, file: &ChangedFile, predicate: &str) -> Flag {
    Flag { kind, path: Some(file.path.clone()), detail: format!("{} {predicate}.", file.path) }
}

fn quote(code: &str) -> String {
    format!("`{}`", text::one_line(code, 120))
}
