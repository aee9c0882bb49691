//! Runs a project's tests on the base and the result and compares them, gathers evidence for the reviewer, and
//! checks the reviewer's findings.
//!
//! Whatever a command prints or writes here comes from the code under test, so it is limited in size and trusted no
//! further than the exit status allows. Callers redact what they store.

mod evidence;
mod findings;
mod flags;
mod measures;
mod multiset;
mod readers;
mod results;
mod suite;
mod test_names;
mod verifier;

use globset::GlobSet;
use regex::Regex;

pub use findings::Reproduction;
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

/// Compiles a regular expression that is written in this module.
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}

/// A command's output without its colours.
fn plain_text(output: &[u8]) -> String {
    anstream::adapter::strip_str(&crate::text::decode(output)).to_string()
}
