//! Checks instead of claims: runs a project's tests on base and result, compares them test by test,
//! looks for bent tests, takes measures, and tries what a reviewer reports and suggests.
//!
//! Everything that a command prints or writes here comes from the code under test, so it is bounded
//! and trusted no further than the exit status allows. Callers redact what they keep.

mod broken_command;
mod edits;
mod evidence;
mod excerpt;
mod flags;
mod gate;
mod instrument;
mod measures;
mod multiset;
mod names;
mod proof;
mod readers;
mod reports;
mod results;
mod shape;
mod suite;
mod verifier;

use globset::GlobSet;
use regex::Regex;

pub use proof::Reproduction;
pub use verifier::Verifier;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}; correct the `junit` setting")]
    Glob(#[from] globset::Error),
    #[error("cannot write the files that a test run needs: {0}")]
    Scratch(#[source] std::io::Error),
    #[error(transparent)]
    Process(#[from] crate::process::Error),
    #[error(transparent)]
    Workspace(#[from] crate::workspace::Error),
    #[error(transparent)]
    Store(#[from] crate::store::Error),
}

/// Globs from the repository's root, in which `*` stays within a folder.
fn globs(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<GlobSet, Error> {
    Ok(crate::text::glob::set(patterns)?)
}

/// For the patterns written in this module.
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}

/// A command's output without its colours.
fn plain_text(output: &[u8]) -> String {
    anstream::adapter::strip_str(&crate::text::decode(output)).to_string()
}
