//! Tries what a reviewer says: runs a finding's `reproduce`, and tests its suggestion.

use std::collections::BTreeMap;
use std::time::Duration;

use super::names::is_test_file;
use super::verifier::{Side, Verifier};
use super::{Error, broken_command, edits, plain_text};
use crate::domain::Oid;
use crate::domain::finding::{Finding, REVIEWER_EDIT, Trial};
use crate::domain::test_report::{Gate, TestOutcome, TestReport};
use crate::process::{Capture, Exit};
use crate::store::Status;
use crate::text::{self, diff::Diff};

const REPRODUCE_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const OUTPUT_KEPT: usize = 2000;

/// Trials of suggestions after which the rest are withdrawn, for each costs a run of the tests.
const MAX_TRIALS: usize = 24;

/// What a `reproduce` command did, with what it printed.
#[derive(Debug, PartialEq, Eq)]
pub enum Reproduction {
    Failed(String),
    Passed(String),
    /// It failed for a reason of its own, which shows nothing about the code.
    Broken(String),
}

impl Verifier {
    /// Runs a reviewer's `command` on a clean checkout of `head`. `edited` has the reviewer's own files.
    pub async fn reproduce_finding(
        &self,
        head: &Oid,
        edited: &Oid,
        command: &str,
    ) -> Result<Reproduction, Error> {
        // A script or test that only the reviewer has would fail for being missing.
        let changes = self.store.changes(head, edited).await?;
        let own =
            changes.iter().filter(|change| change.status == Status::Added || is_test_file(&change.path));
        let words: Vec<_> =
            command.split(|c: char| c.is_whitespace() || "'\"<>|&;:=()".contains(c)).collect();
        let needs = |path: &&String| words.iter().any(|word| word.trim_start_matches("./") == **path);
        if let Some(path) = own.map(|change| &change.path).find(needs) {
            return Ok(Reproduction::Broken(format!("It needs your own version of {path}.")));
        }
        let reproduction = self.reproduce(Side::Result, head, command).await?;
        if let Reproduction::Failed(output) = &reproduction
            && broken_command::is_suspected(output)
            && broken_command::is_confirmed(output, &self.reproduce(Side::Base, &self.base(), command).await?)
        {
            return Ok(Reproduction::Broken(output.clone()));
        }
        Ok(reproduction)
    }

    /// Marks each reproduced finding whose command passes on `edited`, the commit with the reviewer's edits.
    pub async fn mark_fixed(&self, edited: &Oid, findings: &mut [Finding]) -> Result<(), Error> {
        for finding in findings.iter_mut().filter(|finding| finding.reproduced.is_some()) {
            if let Some(command) = &finding.reproduce
                && let Reproduction::Passed(_) = self.reproduce(Side::Result, edited, command).await?
            {
                (finding.suggestion, finding.trial) = (None, Some(Trial::Fixed));
            }
        }
        Ok(())
    }

    async fn reproduce(&self, side: Side, commit: &Oid, command: &str) -> Result<Reproduction, Error> {
        let workspace = match self.check_out(side, commit).await? {
            Ok(workspace) => workspace,
            Err(failure) => {
                return Ok(Reproduction::Broken(text::clip(&failure.message, OUTPUT_KEPT).into()));
            }
        };
        let run = |text: &str| {
            workspace
                .shell(text)
                .merge_stderr()
                .timeout(REPRODUCE_TIMEOUT)
                .capture(Capture::Ends(OUTPUT_KEPT))
                .run()
        };
        // A command that does not parse would fail on any code.
        let read_only = run(&format!("set -n\n{command}")).await?;
        let parses = read_only.success();
        let ran = if parses { run(command).await? } else { read_only };
        let printed = plain_text(&ran.stdout).replace(&format!("{}/", workspace.path().display()), "");
        let account = format!("{}\n(the command {})", printed.trim_end(), ran.exit).trim_start().to_owned();
        Ok(match ran.exit {
            Exit::Code(0) => Reproduction::Passed(account),
            Exit::Code(126 | 127) | Exit::TimedOut | Exit::Flooded => Reproduction::Broken(account),
            _ if !parses => Reproduction::Broken(account),
            Exit::Code(_) | Exit::Signal(_) => Reproduction::Failed(account),
        })
    }

    /// Makes suggestions of what the reviewer changed from `head` to `edited`. Gives the files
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
                let shown_alone =
                    trial == Trial::Untested && self.suite.is_none() && findings[at].reproduced.is_some();
                findings[at].trial = Some(if shown_alone { Trial::Passed } else { trial.clone() });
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
        // The head may be red already, and a suggestion answers only for what it breaks.
        let report = self.verify_against(&commit, (Side::Result, head), Gate::NoNewFailures).await?;
        let trial = self.judge(head, &report).await?;
        if matches!(trial, Trial::Withdrawn { .. }) {
            return Ok(trial);
        }
        let flags = self.flags_since(head, &commit, &report).await?;
        Ok(flags
            .first()
            .map_or(trial, |flag| withdrawn(format!("it raises the flag `{}`. {}", flag.kind, flag.detail))))
    }

    /// What the tests say of suggestions, by their `report` against `head`.
    async fn judge(&self, head: &Oid, report: &TestReport) -> Result<Trial, Error> {
        let Some(suite) = self.suite.as_ref().filter(|_| report.outcome == TestOutcome::Failed) else {
            return Ok(judge_green(report));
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
        let mut by_file = BTreeMap::<&str, Vec<_>>::new();
        for finding in findings {
            by_file
                .entry(&finding.path)
                .or_default()
                .extend(finding.suggestion.as_deref().map(|text| (finding.lines(), text)));
        }
        let mut files = Vec::new();
        for (path, replacements) in by_file {
            let inside = path.split('/').all(|part| !matches!(part, "" | "." | "..") && !part.contains('\0'));
            let file = if inside { self.store.read(head, path)? } else { None };
            let Some(Ok(text)) = file.map(String::from_utf8) else {
                return Ok(Err("its path is no UTF-8 text file of the change".to_owned()));
            };
            match edits::apply(&text, replacements) {
                Ok(edited) if edited == text => return Ok(Err("it changes nothing".to_owned())),
                Ok(edited) => files.push((path, edited)),
                Err(misfit) => return Ok(Err(misfit.to_string())),
            }
        }
        Ok(Ok(self.store.commit_files(head, &files, "The reviewer's suggestions")?))
    }
}

fn judge_green(report: &TestReport) -> Trial {
    let lost = report
        .comparison
        .iter()
        .flat_map(|comparison| comparison.removed.iter().chain(&comparison.newly_skipped));
    let lost: Vec<_> = lost.collect();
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
