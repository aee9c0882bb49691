//! Learned rules, and when repeated findings become one.
//!
//! `.ai/rules/learned.md` has a line for each learned rule and a comment for each rejected one. People edit
//! the file too, so other lines are left as they are.

use std::collections::BTreeSet;
use std::path::Path;

use serde::Serialize;

use super::evidence::{Evidence, RecordedFinding, kind};
use super::{Error, read};
use crate::files::At;
use crate::knowledge::write_beneath;
use crate::text::escape;

pub const FILE: &str = ".ai/rules/learned.md";
const FINDINGS_NEEDED: usize = 3;
const TASKS_NEEDED: usize = 2;
const HEADER: &str = "<!-- Mistakes that reviews kept finding. Reword a rule freely, but keep its opening. \
                      To drop one for good, run `nightcrew rule reject KIND`. -->";

#[derive(Debug, Default)]
pub struct Learned(Vec<String>);

/// A kind of finding, and how near it is to being a rule.
#[derive(Debug)]
pub struct Candidate<'a> {
    pub kind: String,
    pub status: CandidateStatus,
    /// How many findings it takes.
    pub needed: usize,
    pub tasks: usize,
    /// Oldest first.
    pub findings: Vec<&'a RecordedFinding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
#[display(rename_all = "kebab-case")]
pub enum CandidateStatus {
    Gathering,
    /// Becomes a rule with the next change.
    Ready,
    Learned,
    Rejected,
}

impl Evidence {
    /// The most frequent first.
    pub fn candidates(&self, learned: &Learned) -> Vec<Candidate<'_>> {
        self.by_kind().into_iter().map(|(kind, findings)| Candidate::new(kind, findings, learned)).collect()
    }
}

impl Learned {
    pub fn parse(text: &str) -> Self {
        Self(text.lines().map(str::to_owned).collect())
    }

    /// The file in the checkout at `root`.
    pub fn read(root: &Path) -> Result<Self, Error> {
        Ok(Self::parse(&read(root, FILE)?.unwrap_or_default()))
    }

    pub fn write(&self, root: &Path) -> Result<(), Error> {
        Ok(write_beneath(root, FILE, self.text().as_bytes()).at(&root.join(FILE))?)
    }

    pub fn text(&self) -> String {
        self.0.iter().flat_map(|line| [line, "\n"]).collect()
    }

    pub fn has_rule(&self, kind: &str) -> bool {
        self.0.iter().any(|line| rule(line).is_some_and(|(name, _)| name == kind))
    }

    /// How many findings there were when `kind` was rejected.
    pub fn rejected_at(&self, kind: &str) -> Option<usize> {
        let rejections = self.0.iter().filter_map(|line| rejection(line));
        rejections.filter(|(name, _)| *name == kind).map(|(_, count)| count).max()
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

    /// Removes the rule and records its number of findings, which must double before it returns. `None` if
    /// nothing is known of `name`.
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

impl<'a> Candidate<'a> {
    /// `findings` is not empty.
    fn new(kind: &str, findings: Vec<&'a RecordedFinding>, learned: &Learned) -> Self {
        let tasks = findings.iter().map(|recorded| &recorded.task).collect::<BTreeSet<_>>().len();
        let rejected = learned.rejected_at(kind);
        let needed = rejected.unwrap_or(0).saturating_mul(2).max(FINDINGS_NEEDED);
        let status = match rejected {
            _ if learned.has_rule(kind) => CandidateStatus::Learned,
            _ if findings.len() >= needed && tasks >= TASKS_NEEDED => CandidateStatus::Ready,
            Some(_) => CandidateStatus::Rejected,
            None => CandidateStatus::Gathering,
        };
        Self { kind: kind.to_owned(), status, needed, tasks, findings }
    }

    pub fn latest(&self) -> &'a RecordedFinding {
        self.findings[self.findings.len() - 1]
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
