//! Test runs on trees that mix the base and the result. Each has a time limit, so that it cannot use up the
//! mission's deadline.

use std::rc::Rc;
use std::time::Duration;

use tokio::time::{Instant, timeout_at};

use crate::domain::Oid;
use crate::store::Status;
use crate::verify::Error;
use crate::verify::change::{Change, ChangedFile};
use crate::verify::source::{Language, inline_tests};
use crate::verify::suite::Suite;
use crate::verify::test_names::is_test_file;
use crate::verify::verifier::{CachedRun, Side, Verifier};

/// A change whose result has been tested.
#[derive(Clone, Copy)]
pub struct Tested<'a> {
    pub suite: &'a Suite,
    pub change: &'a Change,
    pub base: &'a Oid,
    pub commit: &'a Oid,
    pub result: &'a CachedRun,
}

/// An extra run that was ended for taking too long.
pub struct CutShort;

impl Tested<'_> {
    /// Far longer than the tests need, even after a cold build, unless they hang.
    pub fn patience(self) -> Duration {
        self.result.took * 3 + Duration::from_secs(120)
    }
}

impl Verifier {
    /// The end of an extra run that starts now. It leaves half of the time that remains to the later steps.
    pub(super) fn time_limit(&self, wanted: Duration) -> Instant {
        let now = Instant::now();
        now + self.deadline.get().map_or(wanted, |deadline| wanted.min((deadline - now) / 2))
    }

    pub(super) async fn extra_run(
        &self,
        tested: Tested<'_>,
        tree: &Oid,
        limit: Instant,
    ) -> Result<Result<Rc<CachedRun>, CutShort>, Error> {
        let commit = self.store.commit_tree(tree, &[tested.commit], "A tree to test")?;
        match timeout_at(limit, Box::pin(self.tested(tested.suite, Side::Base, &commit))).await {
            Ok(run) => run.map(Ok),
            // The run may have been dropped while git was checking it out.
            Err(_) => Ok(self.store.clear_locks().map(|()| Err(CutShort))?),
        }
    }
}

/// Whether the change touches a test file at either of its paths.
pub fn is_in_tests(file: &ChangedFile) -> bool {
    file.paths().any(is_test_file)
}

/// Whether `file` may hold both code and tests, in the base and in the result.
fn has_inline_tests(file: &ChangedFile) -> bool {
    file.language == Some(Language::Rust)
        && !is_in_tests(file)
        && !matches!(file.status, Status::Added | Status::Deleted)
        && !file.before.is_empty()
        && !file.after.is_empty()
}

/// Each source file of the result whose unit tests changed, with the base's tests.
pub fn with_old_inline_tests(change: &Change) -> impl Iterator<Item = (&str, String)> {
    let files = change.files.iter().filter(|file| has_inline_tests(file));
    files.filter_map(|file| Some((file.path.as_str(), inline_tests::combine(&file.after, &file.before)?)))
}

/// Each source file of the base whose unit tests changed, with the result's tests.
pub fn with_new_inline_tests(change: &Change) -> impl Iterator<Item = (&str, String)> {
    let files = change.files.iter().filter(|file| has_inline_tests(file));
    files.filter_map(|file| Some((file.base_path()?, inline_tests::combine(&file.before, &file.after)?)))
}
