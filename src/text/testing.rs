//! Set-up that unit tests share.

use std::path::Path;

use proptest::test_runner::{Config, RngSeed};

use super::diff::Diff;

/// A fixed seed gives every run the same cases, so no failure needs to be stored.
pub fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The diff between two versions of one file.
pub fn diff_of(path: &str, before: &str, after: &str) -> Diff {
    let name = Some(Path::new(path));
    let mut patch = git2::Patch::from_buffers(before.as_bytes(), name, after.as_bytes(), name, None).unwrap();
    Diff::parse(&String::from_utf8_lossy(&patch.to_buf().unwrap()))
}

/// As `proptest!`, with the [`seeded`] configuration.
macro_rules! seeded_proptest {
    ($($tests:tt)*) => {
        proptest::proptest! { #![proptest_config($crate::text::testing::seeded())] $($tests)* }
    };
}
pub(crate) use seeded_proptest;
