//! What the reviewer says about a change.

use std::ops::RangeInclusive;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::Oid;
use super::description::ChangeDescription;
use super::measure::Flag;

/// The `rule` of a finding that is nothing but an edit of the reviewer's.
pub const REVIEWER_EDIT: &str = "reviewer-edit";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Verdict {
    pub approve: bool,
    pub summary: String,
    #[serde(default)]
    pub findings: Vec<Finding>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accepted: Vec<Acceptance>,
    /// `path:line` of each finding of the earlier review that no longer stands.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub withdrawn: Vec<String>,
    #[serde(flatten)]
    pub text: ChangeDescription,
}

/// The verdict on an earlier head of the same pull request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct EarlierReview {
    pub head: Oid,
    pub approve: bool,
    pub findings: Vec<Finding>,
}

/// Why a flagged change to the tests is acceptable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acceptance {
    /// A [`Flag::id`].
    pub flag: String,
    pub reason: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub path: String,
    pub line: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub end_line: Option<u32>,
    pub severity: Severity,
    /// A short slug for the kind of mistake.
    pub rule: String,
    pub title: String,
    pub body: String,
    /// Text that replaces the lines from `line` to `end_line`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<String>,
    /// A command that fails while the fault is there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproduce: Option<String>,
    /// What `reproduce` printed when the runner saw it fail. Only the runner sets this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reproduced: Option<String>,
    /// What came of trying the suggestion. Only the runner sets this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub trial: Option<Trial>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Trial {
    /// With the suggestion applied nothing broke, and the finding's `reproduce`, if any, passed.
    Passed,
    /// It applies, but there was nothing to run that could show it right or wrong.
    Untested,
    /// The suggestion was taken off the finding.
    Withdrawn { reason: String },
    /// No suggestion is needed: `reproduce` passes with the reviewer's own edits, which are delivered.
    Fixed,
}

/// Ordered from the most severe.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[display(rename_all = "kebab-case")]
pub enum Severity {
    Blocker,
    Major,
    Minor,
    Nit,
}

impl Verdict {
    /// The reason that the reviewer gave for accepting `flag`.
    pub fn reason_for(&self, flag: &Flag) -> Option<&str> {
        let id = flag.id();
        let accepted = self.accepted.iter().filter(|acceptance| acceptance.flag.trim() == id);
        accepted.map(|acceptance| acceptance.reason.trim()).find(|reason| !reason.is_empty())
    }

    /// How many findings of this `severity` the runner did not see fixed.
    pub fn open(&self, severity: Severity) -> usize {
        self.findings.iter().filter(|finding| finding.severity == severity && !finding.is_fixed()).count()
    }
}

impl Finding {
    pub fn is_fixed(&self) -> bool {
        self.trial == Some(Trial::Fixed)
    }

    pub fn lines(&self) -> RangeInclusive<u32> {
        self.line..=self.end_line.unwrap_or(self.line)
    }
}
