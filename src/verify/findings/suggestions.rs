//! Tests the reviewer's suggestions, and withdraws those that break something.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Reproduction, edits};
use crate::domain::Oid;
use crate::domain::finding::{Finding, REVIEWER_EDIT, Trial};
use crate::domain::test_report::{Gate, TestOutcome, TestReport};
use crate::process::Exit;
use crate::text::{self, diff::Diff};
use crate::verify::Error;
use crate::verify::verifier::{Side, Verifier};

/// Each trial costs a test run, so the suggestions left after this many are withdrawn.
const MAX_TRIALS: usize = 24;

impl Verifier {
    /// Turns what the reviewer changed from `head` to `edited` into suggestions. Returns the files
    /// whose changes no suggestion can express.
    pub async fn suggest_edits(
        &self,
        head: &Oid,
        edited: &Oid,
        findings: &mut Vec<Finding>,
    ) -> Result<Vec<String>, Error> {
        if head == edited {
            return Ok(Vec::new());
        }
        let diff = Diff::parse(&self.store.diff(head, edited).await?);
        Ok(edits::suggest(&diff, findings).into_iter().map(String::from).collect())
    }

    /// Gives each suggestion its [`Trial`] on `head`. They are tried together, and a group that
    /// fails is halved. Each half is tried on top of those accepted so far, so all that remain
    /// are known to work together.
    pub async fn try_suggestions(&self, head: &Oid, findings: &mut Vec<Finding>) -> Result<(), Error> {
        let all: Vec<_> = (0..findings.len()).filter(|&at| findings[at].suggestion.is_some()).collect();
        let (mut groups, mut accepted, mut trials) = (vec![all.as_slice()], Vec::new(), 0);
        while let Some(group) = groups.pop().filter(|group| !group.is_empty()) {
            trials += 1;
            let together: Vec<_> = accepted.iter().chain(group).map(|&at| &findings[at]).collect();
            let trial = match trials {
                ..=MAX_TRIALS => self.try_together(head, &together).await?,
                _ => withdrawn("too many suggestions failed for it to be tried alone"),
            };
            match trial {
                Trial::Withdrawn { .. } if group.len() > 1 && trials <= MAX_TRIALS => {
                    let (first, second) = group.split_at(group.len() / 2);
                    groups.extend([second, first]);
                    continue;
                }
                Trial::Withdrawn { .. } => group.iter().for_each(|&at| findings[at].suggestion = None),
                Trial::Passed | Trial::Untested | Trial::Fixed => accepted.extend(group),
            }
            for &at in group {
                let reproduced_only =
                    trial == Trial::Untested && self.suite.is_none() && findings[at].reproduced.is_some();
                findings[at].trial = Some(if reproduced_only { Trial::Passed } else { trial.clone() });
            }
        }
        findings.retain(|finding| finding.rule != REVIEWER_EDIT || finding.suggestion.is_some());
        Ok(())
    }

    async fn try_together(&self, head: &Oid, findings: &[&Finding]) -> Result<Trial, Error> {
        let commit = match self.apply(head, findings)? {
            Ok(commit) => commit,
            Err(reason) => return Ok(withdrawn(reason)),
        };
        for finding in findings.iter().filter(|finding| finding.reproduced.is_some()) {
            let Some(command) = &finding.reproduce else { continue };
            if !matches!(self.reproduce(Side::Result, &commit, command).await?, Reproduction::Passed(_)) {
                return Ok(withdrawn(format!("with it `{}` still fails", text::one_line(command, 120))));
            }
        }
        // The head may be red already, and a suggestion is withdrawn only for what it breaks.
        let report = self.verify_against(&commit, (Side::Result, head), Gate::NoNewFailures).await?;
        let trial = self.trial_of(head, &report).await?;
        if matches!(trial, Trial::Withdrawn { .. }) {
            return Ok(trial);
        }
        let flags = self.flags_since(head, &commit, &report).await?;
        Ok(flags
            .first()
            .map_or(trial, |flag| withdrawn(format!("it raises the flag `{}`. {}", flag.kind, flag.detail))))
    }

    /// The outcome of a trial, given the `report` that compares the suggestions with `head`.
    async fn trial_of(&self, head: &Oid, report: &TestReport) -> Result<Trial, Error> {
        let Some(suite) = self.suite.as_ref().filter(|_| report.outcome == TestOutcome::Failed) else {
            return Ok(trial_without_failures(report));
        };
        let before = &self.tested(suite, Side::Result, head).await?.run;
        let new_failures = report.comparison.as_ref().map_or(&[][..], |comparison| &comparison.new_failures);
        Ok(if !new_failures.is_empty() {
            withdrawn(format!("it breaks {}", text::some_of(new_failures, 5)))
        } else if before.exit == Exit::Code(0) || before.results.is_some() && report.counts.is_none() {
            withdrawn("with it the test command fails")
        } else {
            Trial::Untested
        })
    }

    /// A commit on `head` with the findings' suggestions, or why they do not fit.
    fn apply(&self, head: &Oid, findings: &[&Finding]) -> Result<Result<Oid, String>, Error> {
        let by_file = findings.iter().into_group_map_by(|finding| finding.path.as_str());
        let mut files = Vec::new();
        for (path, findings) in BTreeMap::from_iter(by_file) {
            let replacements = findings.iter().filter_map(|it| Some((it.lines(), it.suggestion.as_deref()?)));
            let inside = path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\0'));
            let file = if inside { self.store.read(head, path)? } else { None };
            let Some(Ok(text)) = file.map(String::from_utf8) else {
                return Ok(Err("its path is no UTF-8 text file of the change".to_owned()));
            };
            match edits::apply(&text, replacements.collect()) {
                Ok(edited) if edited == text => return Ok(Err("it changes nothing".to_owned())),
                Ok(edited) => files.push((path, edited)),
                Err(error) => return Ok(Err(error.to_string())),
            }
        }
        Ok(Ok(self.store.commit_files(head, &files, "The reviewer's suggestions")?))
    }
}

fn trial_without_failures(report: &TestReport) -> Trial {
    let lost: Vec<_> =
        report.comparison.iter().flat_map(|names| names.removed.iter().chain(&names.newly_skipped)).collect();
    if !lost.is_empty() {
        withdrawn(format!("it removes or skips {}", text::some_of(&lost, 5)))
    } else if report.counts.is_none() && report.base_counts.is_some_and(|counts| counts.executed() > 0) {
        withdrawn("with it the run reports no test")
    } else if report.outcome == TestOutcome::Passed {
        Trial::Passed
    } else {
        Trial::Untested
    }
}

fn withdrawn(reason: impl Into<String>) -> Trial {
    Trial::Withdrawn { reason: reason.into() }
}
