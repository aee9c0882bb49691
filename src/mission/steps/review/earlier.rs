//! Carries the open findings of a pull request's last review over to the review of a later push.

use itertools::Itertools;

use crate::domain::finding::{EarlierReview, Finding, Severity, Verdict};
use crate::text::diff::Diff;
use crate::text::escape::frame;

/// The findings whose lines the push left alone, at the place where those now are.
pub struct Carried {
    findings: Vec<Finding>,
    were_approved: bool,
}

impl Carried {
    pub fn new(earlier: &EarlierReview, pushed: &Diff) -> Self {
        let moved = |finding: &Finding| {
            let Some(file) = pushed.files.iter().find(|file| file.base_path() == Some(&finding.path)) else {
                return Some(finding.clone());
            };
            let (line, last) = (file.map_line(finding.line)?, file.map_line(*finding.lines().end())?);
            Some(Finding {
                path: file.path.clone(),
                line,
                end_line: finding.end_line.map(|_| last),
                ..finding.clone()
            })
        };
        Self { findings: earlier.findings.iter().filter_map(moved).collect(), were_approved: earlier.approve }
    }

    pub fn describe(&self) -> String {
        let lines = self
            .findings
            .iter()
            .map(|it| format!("{}:{} ({}): {}", it.path, it.line, it.rule, it.title))
            .join("\n");
        if lines.is_empty() { lines } else { format!("These stay open:\n{}", frame("findings", "", &lines)) }
    }

    /// Adds those that the reviewer neither repeated nor withdrew. A rejection stands while its reasons do.
    pub fn add_to(&self, verdict: &mut Verdict) {
        for old in &self.findings {
            let is_repeated = |new: &Finding| {
                new.path == old.path
                    && [new.rule == old.rule, new.title == old.title, new.line == old.line]
                        .iter()
                        .filter(|same| **same)
                        .count()
                        >= 2
            };
            let is_withdrawn = verdict.withdrawn.contains(&format!("{}:{}", old.path, old.line));
            if !is_withdrawn && !verdict.findings.iter().any(is_repeated) {
                verdict.approve &= self.were_approved || old.severity > Severity::Major;
                verdict.findings.push(old.clone());
            }
        }
    }
}
