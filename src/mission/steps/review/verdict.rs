//! Tests a reviewer's verdict: reproduces its findings, holds it to the flags, and tries its suggestions.

use std::collections::HashMap;

use crate::context::{paragraphs, review_input};
use crate::domain::Oid;
use crate::domain::finding::{Finding, Verdict};
use crate::domain::measure::Flag;
use crate::domain::session::Edits;
use crate::domain::test_report::TestOutcome;
use crate::mission::session::Objection;
use crate::mission::{Recorder, Result};
use crate::store::Store;
use crate::text::escape::frame;
use crate::text::{one_line, some_of};

use crate::verify::{Reproduction, Verifier};

const MAX_FINDINGS: usize = 100;

/// After this many, the runner corrects the verdict itself, so that the rest of it is not lost.
const MAX_OBJECTIONS: u32 = 3;

/// Checks the verdicts of one reviewer. Each fault goes back to the reviewer once.
pub struct VerdictCheck<'a> {
    recorder: &'a Recorder,
    store: &'a Store,
    verifier: &'a Verifier,
    edits: Edits,
    /// The change as the reviewer got it.
    head: Oid,
    /// What each `reproduce` command did.
    tried: HashMap<String, Reproduction>,
    /// The flags that the reviewer was told it had not accepted.
    reminded: Vec<Flag>,
    objections: u32,
}

impl<'a> VerdictCheck<'a> {
    pub fn new(recorder: &'a Recorder, store: &'a Store, verifier: &'a Verifier, edits: Edits) -> Self {
        let (head, tried) = (recorder.state().head.clone(), HashMap::new());
        Self { recorder, store, verifier, edits, head, tried, reminded: Vec::new(), objections: 0 }
    }

    /// `edited` is the head with the reviewer's edits.
    pub async fn examine(&mut self, verdict: &mut Verdict, edited: &Oid) -> Result<Objection> {
        let excess = normalize(&mut verdict.findings);
        let mut objections = self.reproduce(&verdict.findings, edited).await?;
        let mut unaccepted = if verdict.approve { self.flags(edited).await? } else { Vec::new() };
        unaccepted.retain(|flag| verdict.reason_for(flag).is_none());
        if unaccepted.iter().any(|flag| !self.reminded.contains(flag)) {
            objections.push(review_input::flags(&unaccepted));
            self.reminded.clone_from(&unaccepted);
        }
        if !objections.is_empty() && self.objections < MAX_OBJECTIONS {
            self.objections += 1;
            return Ok(Some(paragraphs([
                paragraphs(objections),
                "Then send the whole verdict again.".to_owned(),
            ])));
        }

        let warn = |text: String| self.recorder.warn(text);
        if excess > 0 {
            warn(format!(
                "The reviewer gave {excess} findings beyond the {MAX_FINDINGS} gravest, which are left out."
            ))?;
        }
        if !unaccepted.is_empty() {
            verdict.approve = false;
            let ids: Vec<_> = unaccepted.iter().map(Flag::id).collect();
            warn(format!(
                "The reviewer's approval does not count: it gave no reason for {}.",
                some_of(&ids, 10)
            ))?;
        }
        for refuted in verdict.findings.extract_if(.., |finding| !self.label(finding)) {
            let title = one_line(&refuted.title, 200);
            warn(format!("A finding was dropped, because the command that should show it passes: {title}"))?;
        }
        self.try_suggestions(&mut verdict.findings, edited).await.map(|()| None)
    }

    /// Runs the commands not yet tried, and objects to those that show nothing.
    async fn reproduce(&mut self, findings: &[Finding], edited: &Oid) -> Result<Vec<String>> {
        let mut objections = Vec::new();
        for finding in findings {
            let Some(command) =
                finding.reproduce.as_ref().filter(|command| !self.tried.contains_key(*command))
            else {
                continue;
            };
            let reproduction = self.verifier.reproduce_finding(&self.head, edited, command).await?;
            let objection = match &reproduction {
                Reproduction::Failed(_) => None,
                Reproduction::Passed(output) => {
                    Some(("passes, so it shows no fault. Drop the finding or restate it", output))
                }
                Reproduction::Broken(output) => {
                    Some(("cannot run there. Make it self-contained, or leave it out", output))
                }
            };
            objections.extend(objection.map(|(remedy, output)| {
                format!(
                    "The runner tried the `reproduce` of \"{}\" on a clean checkout of the change, without your \
                     edits. It {remedy}.\n{}",
                    one_line(&finding.title, 200),
                    frame("output", command, output)
                )
            }));
            self.tried.insert(command.clone(), reproduction);
        }
        Ok(objections)
    }

    /// Marks `finding` with what its command did, and says whether it is still valid.
    fn label(&self, finding: &mut Finding) -> bool {
        match finding.reproduce.as_ref().and_then(|command| self.tried.get(command)) {
            Some(Reproduction::Passed(_)) => return false,
            Some(Reproduction::Failed(output)) => finding.reproduced = Some(output.clone()),
            Some(Reproduction::Broken(_)) | None => finding.reproduce = None,
        }
        true
    }

    /// The flags on what an approval would let through. In a mission that includes the reviewer's
    /// own edits, whose test run Verify will then reuse.
    async fn flags(&self, edited: &Oid) -> Result<Vec<Flag>> {
        if *edited != self.head && self.edits == Edits::Delivered {
            let report = self.verifier.verify(edited).await?;
            if report.outcome != TestOutcome::Failed {
                return Ok(self.verifier.flags(edited, &report).await?);
            }
        }
        Ok(self.recorder.state().evidence.as_ref().map(|evidence| evidence.flags.clone()).unwrap_or_default())
    }

    async fn try_suggestions(&self, findings: &mut Vec<Finding>, edited: &Oid) -> Result<()> {
        let Self { verifier, store, recorder, .. } = self;
        if self.edits == Edits::Delivered {
            // The reviewer's edits are delivered, so a suggestion in the same file is done or out of place.
            let changes = store.changes(&self.head, edited).await?;
            let is_edited = |path: &str| changes.iter().any(|change| change.path == path);
            findings
                .iter_mut()
                .filter(|finding| is_edited(&finding.path))
                .for_each(|finding| finding.suggestion = None);
            if !changes.is_empty() {
                verifier.mark_fixed(edited, findings).await?;
            }
            return Ok(verifier.try_suggestions(edited, findings).await?);
        }
        let left_out = verifier.suggest_edits(&self.head, edited, findings).await?;
        if !left_out.is_empty() {
            recorder.warn(format!(
                "No suggestion can express the reviewer's edits to {}.",
                some_of(&left_out, 10)
            ))?;
        }
        Ok(verifier.try_suggestions(&self.head, findings).await?)
    }
}

/// Brings a model's findings into the stored form, and returns how many were left out.
fn normalize(findings: &mut Vec<Finding>) -> usize {
    for finding in findings.iter_mut() {
        (finding.reproduced, finding.trial) = (None, None);
        finding.path = finding.path.trim_start_matches("./").to_owned();
        finding.end_line.take_if(|end| *end <= finding.line);
        finding.reproduce.take_if(|command| command.trim().is_empty());
        if let Some(suggestion) = finding.suggestion.as_mut().filter(|text| text.ends_with('\n')) {
            suggestion.pop();
        }
    }
    let excess = findings.len().saturating_sub(MAX_FINDINGS);
    if excess > 0 {
        findings.sort_by_key(|finding| finding.severity);
        findings.truncate(MAX_FINDINGS);
    }
    excess
}
