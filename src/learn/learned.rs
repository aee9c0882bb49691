//! `.ai/rules/learned.md`: a line for each learned rule, and a comment for each rejected one.
//!
//! People edit the file too, so lines that are not ours are kept as they are.

use std::path::Path;

use super::evidence::kind;
use super::{Candidate, Error, at, read};
use crate::knowledge::write_beneath;
use crate::text::escape;

pub const FILE: &str = ".ai/rules/learned.md";

const HEADER: &str = "<!-- Mistakes that reviews kept finding. Reword a rule freely, but keep its opening. \
                      To drop one for good, run `nightcrew rule reject KIND`. -->";

#[derive(Debug, Default)]
pub struct Learned(Vec<String>);

impl Learned {
    pub fn parse(text: &str) -> Self {
        Self(text.lines().map(str::to_owned).collect())
    }

    /// The file in the checkout at `root`.
    pub fn read(root: &Path) -> Result<Self, Error> {
        Ok(Self::parse(&read(root, FILE)?.unwrap_or_default()))
    }

    pub fn write(&self, root: &Path) -> Result<(), Error> {
        write_beneath(root, FILE, self.text().as_bytes()).map_err(at(root.join(FILE)))
    }

    pub fn text(&self) -> String {
        self.0.iter().flat_map(|line| [line, "\n"]).collect()
    }

    pub fn has_rule(&self, kind: &str) -> bool {
        self.0.iter().any(|line| rule(line).is_some_and(|(name, _)| name == kind))
    }

    /// How many findings there were when `kind` was rejected.
    pub fn rejected_at(&self, kind: &str) -> Option<usize> {
        self.0
            .iter()
            .filter_map(|line| rejection(line))
            .filter(|(name, _)| *name == kind)
            .map(|(_, count)| count)
            .max()
    }

    pub fn add(&mut self, candidate: &Candidate<'_>) {
        let (latest, count) = (candidate.latest(), candidate.findings.len());
        let example =
            escape::markdown::line(&format!("{}. {}", latest.title.trim_end_matches('.'), latest.body), 400);
        let line = format!(
            "- Avoid `{}` (found {count} times). For example: {}",
            candidate.kind,
            example.trim_end()
        );
        self.replace(&candidate.kind, line);
    }

    /// Drops the rule and records the evidence against which its return is measured. `None` if nothing
    /// is known of `name`.
    pub fn reject(&mut self, name: &str, candidates: &[Candidate<'_>]) -> Option<usize> {
        let kind = kind(name);
        let recorded = self.0.iter().filter_map(|line| rule(line).or(rejection(line)));
        let current = candidates.iter().map(|candidate| (candidate.kind.as_str(), candidate.findings.len()));
        let count =
            recorded.chain(current).filter(|(name, _)| *name == kind).map(|(_, count)| count).max()?;
        self.replace(&kind, format!("<!-- rejected: {kind}, at {count} findings -->"));
        Some(count)
    }

    fn replace(&mut self, kind: &str, line: String) {
        if self.0.is_empty() {
            self.0.extend([HEADER.to_owned(), String::new()]);
        }
        self.0.retain(|line| rule(line).or(rejection(line)).is_none_or(|(name, _)| name != kind));
        self.0.push(line);
    }
}

/// A rule's kind, and its count if that is still there.
fn rule(line: &str) -> Option<(&str, usize)> {
    let (kind, rest) =
        line.trim_start().strip_prefix(['-', '*'])?.trim_start().strip_prefix("Avoid `")?.split_once('`')?;
    Some((kind, rest.strip_prefix(" (found ").and_then(number).unwrap_or(0)))
}

fn rejection(line: &str) -> Option<(&str, usize)> {
    let (kind, rest) = line.trim_start().strip_prefix("<!-- rejected: ")?.split_once(", at ")?;
    Some((kind, number(rest)?))
}

fn number(text: &str) -> Option<usize> {
    text.split(' ').next()?.parse().ok()
}
