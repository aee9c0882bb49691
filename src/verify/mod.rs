//! Runs a project's tests on the base and the result and compares them, gathers evidence for the reviewer, and
//! checks the reviewer's findings.
//!
//! Whatever a command prints or writes here comes from the code under test, so it is limited in size and trusted no
//! further than the exit status allows. Callers redact what they store.

mod assertion;
mod baseline;
mod change;
mod checks;
mod diagnostics;
mod evidence;
mod findings;
mod flags;
mod measures;
mod multiset;
mod readers;
mod results;
mod runner_config;
mod source;
mod suite;
mod test_names;
mod verifier;

pub use baseline::{Command, CommandResult, Health};
pub use findings::Reproduction;
pub use verifier::Verifier;

use crate::domain::event::StopCause;
use crate::workspace::Fault;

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
    #[error("{what} cannot run here, whatever the change: {fault}\n{output}")]
    Environment { what: String, fault: Box<Fault>, output: String },
}

impl Error {
    fn environment(what: &str, fault: &Fault, output: &str) -> Self {
        let output = suite::excerpt::tail(output, 1500).to_owned();
        Self::Environment { what: what.to_owned(), fault: Box::new(fault.clone()), output }
    }

    pub fn cause(&self) -> Option<StopCause> {
        match self {
            Self::Workspace(error) => error.cause(),
            Self::Environment { fault, .. } => Some(fault.cause()),
            _ => None,
        }
    }
}

/// As [`regex::regex!`], for a pattern that is too long for one line and so comes in parts.
macro_rules! long_regex {
    ($($part:literal),+ $(,)?) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new(concat!($($part),+)).expect("the pattern is valid"));
        &*REGEX
    }};
}
use long_regex;

/// As [`long_regex!`], for a pattern that is matched against code.
macro_rules! ascii_regex {
    ($($part:literal),+ $(,)?) => {{
        static REGEX: std::sync::LazyLock<regex::Regex> = std::sync::LazyLock::new(|| {
            regex::Regex::new(&crate::verify::ascii(concat!($($part),+))).expect("the pattern is valid")
        });
        &*REGEX
    }};
}
use ascii_regex;

/// Limits the classes in a pattern to ASCII. Their Unicode forms take far longer to compile.
fn ascii(source: &str) -> String {
    source
        .replace(r"\w", "[0-9A-Za-z_]")
        .replace(r"\d", "[0-9]")
        .replace(r"\W", "[^0-9A-Za-z_]")
        .replace(r"\b", r"(?-u:\b)")
}

/// A command's output without its colours.
fn plain_text(output: &[u8]) -> String {
    anstream::adapter::strip_str(&crate::text::decode(output)).to_string()
}
