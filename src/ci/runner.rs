//! Output for the CI's runner: annotations, log groups, outputs and the step summary.
//!
//! Commands go to stderr, in order with the progress that they enclose. GitLab has none, and gets plain lines.

use std::fs::OpenOptions;
use std::io::{self, Write};

use itertools::Itertools;

use super::{Error, Job};
use crate::domain::finding::{Finding, Severity};
use crate::domain::state::State;
use crate::forge::Kind;
use crate::report::{self, Layout};
use crate::text::escape::markdown;
use crate::text::{clip, escape};

/// GitHub drops a longer summary whole; its limit is 1 MiB.
const SUMMARY_BYTES: usize = 1_000_000;
const ANNOTATION_BYTES: usize = 4_000;
/// GitHub shows ten of a level for a step. One is kept for how the job ended.
const MAX_ANNOTATIONS: usize = 9;

#[derive(Clone, Copy)]
pub struct Runner<'a>(pub &'a Job);

#[derive(Clone, Copy, Debug, PartialEq, Eq, derive_more::Display)]
#[display(rename_all = "kebab-case")]
pub enum Level {
    Notice,
    Warning,
    Error,
}

/// While this lives, the log is folded and nothing in it is taken for a command.
pub struct Group(Option<u128>);

impl Runner<'_> {
    pub fn announce(self, level: Level, text: &str) {
        if self.takes_commands() {
            write_line(&command(level, &[("title", "nightcrew")], text));
        } else {
            write_line(&escape::log(&format!("{level}: {text}")));
        }
    }

    /// For an error that is also printed in the usual way.
    pub fn flag_failure(self, text: &str) {
        if self.takes_commands() {
            self.announce(Level::Error, text);
        }
    }

    /// Marks the most severe findings in the job's own page, for when they are not posted.
    pub fn annotate<'a>(self, findings: impl Iterator<Item = &'a Finding>) {
        let findings = findings.filter(|_| self.takes_commands());
        for finding in findings.sorted_by_key(|finding| finding.severity).take(MAX_ANNOTATIONS) {
            let level = match finding.severity {
                Severity::Blocker | Severity::Major => Level::Error,
                Severity::Minor => Level::Warning,
                Severity::Nit => Level::Notice,
            };
            let (line, end) = (finding.line.to_string(), finding.lines().end().to_string());
            let place =
                [("file", &*finding.path), ("line", &line), ("endLine", &end), ("title", &finding.title)];
            write_line(&command(level, &place, &finding.body));
        }
    }

    pub fn group(self, title: &'static str) -> Group {
        let secret = self.takes_commands().then(|| fastrand::u128(..));
        if let Some(secret) = secret {
            write_line(&format!("::group::{title}\n::stop-commands::{secret:x}"));
        }
        Group(secret)
    }

    /// No value holds a line break: each is a number, a word of ours or a branch name.
    pub fn set_outputs(self, outputs: &[(&str, Option<String>)]) -> Result<(), Error> {
        let line = |(name, value): &(_, Option<String>)| Some(format!("{name}={}\n", value.as_ref()?));
        self.append("GITHUB_OUTPUT", &outputs.iter().filter_map(line).collect::<String>())
    }

    /// `note` says what was published, or why nothing was.
    pub fn summarize(self, note: &str, state: Option<&State>) -> Result<(), Error> {
        let layout = Layout { limit: SUMMARY_BYTES, ..Layout::default() };
        let report = state.map(|state| report::markdown(state, &layout)).unwrap_or_default();
        self.append(
            "GITHUB_STEP_SUMMARY",
            &format!("{report}\n\n{}\n", markdown::line(note, ANNOTATION_BYTES)),
        )
    }

    fn takes_commands(self) -> bool {
        self.0.kind() != Kind::GitLab
    }

    fn append(self, variable: &str, text: &str) -> Result<(), Error> {
        let Some(path) = self.0.var(variable) else { return Ok(()) };
        let file = OpenOptions::new().append(true).create(true).open(path);
        file.and_then(|mut file| file.write_all(text.as_bytes()))
            .map_err(|source| Error::Write { path: path.into(), source })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(secret) = self.0 {
            write_line(&format!("::{secret:x}::\n::endgroup::"));
        }
    }
}

fn command(level: Level, properties: &[(&str, &str)], message: &str) -> String {
    let data = |text: &str| {
        escape::log(&clip(text, ANNOTATION_BYTES))
            .replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let property = |(name, value): &(&str, &str)| {
        format!("{name}={}", data(value).replace(':', "%3A").replace(',', "%2C"))
    };
    format!("::{level} {}::{}", properties.iter().map(property).join(","), data(message))
}

fn write_line(lines: &str) {
    // With stderr gone there is nowhere left to complain.
    let _ = writeln!(io::stderr(), "{lines}");
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_command_is_escaped_as_the_runner_expects() {
        assert_eq!(
            command(Level::Error, &[("file", "a,b:c"), ("line", "3")], "100%\nsure"),
            "::error file=a%2Cb%3Ac,line=3::100%25%0Asure"
        );
    }

    crate::text::testing::seeded_proptest! {
        #[test]
        fn no_text_starts_a_command_or_adds_a_property(
            title in "(::|,line=1|##\\[|%0A|\r|\n|.){0,12}",
            message in "(::add-mask::|##\\[|%0A|\r|\n|.){0,12}",
        ) {
            let line = command(Level::Notice, &[("title", &title)], &message);
            prop_assert!(!line.contains(['\r', '\n']) && !line.contains("##["));
            let (head, _) = line[2..].split_once("::").unwrap();
            prop_assert!(!head.contains([',', ':']));
            prop_assert_eq!(head.matches("%0A").count(), title.matches('\n').count());
        }
    }
}
