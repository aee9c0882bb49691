//! The cross review: a fresh agent reads the whole change, fixes what it can and gives a verdict,
//! which the runner then puts to the test.

use std::collections::HashMap;

use super::seat::{Objection, SessionSpec};
use super::{Mission, Result};
use crate::context::{briefing, paragraphs, review_input};
use crate::domain::Oid;
use crate::domain::finding::{Finding, Verdict};
use crate::domain::measure::Flag;
use crate::domain::session::Agent;
use crate::domain::test_report::TestOutcome;
use crate::text::escape::frame;
use crate::text::{one_line, some_of};
use crate::tools::ending::Ending;
use crate::verify::Reproduction;

const MAX_FINDINGS: usize = 100;

/// After this many, the runner settles what is left itself, and so keeps the rest of the verdict.
const MAX_OBJECTIONS: u32 = 3;

impl Mission {
    pub(super) async fn review(&self) -> Result<()> {
        let (base, head) = self.span();
        let diff = review_input::Shown::of(&self.store.diff(&base, &head).await?);
        for (paths, fate) in [
            (
                &diff.too_large,
                "Left out of the reviewer's diff for size, so unreviewed unless it opened them",
            ),
            (&diff.binary, "Not reviewed, being binary"),
        ] {
            if !paths.is_empty() {
                self.recorder.warn(format!("{fate}: {}", some_of(paths, 50)))?;
            }
        }
        let changed = self.changed_paths().await?;
        let material = paragraphs([review_input::of(&self.state(), &diff), self.known_kinds()]);
        let input = briefing::reviewer(&self.state(), changed, &material);
        let session_spec =
            SessionSpec { agent: Agent::Reviewer, input, title: "Fix what the review found", merging: None };
        let mut hearing =
            Hearing { mission: self, head, tried: HashMap::new(), reminded: Vec::new(), objections: 0 };
        let check = async |ending: &mut Ending, edited: &Oid| match ending {
            Ending::Verdict(verdict) => hearing.examine(verdict, edited).await,
            _ => Ok(None),
        };
        self.seat(session_spec, check).await
    }
}

/// The examination of one reviewer's verdicts. Each fault goes back to the reviewer once.
struct Hearing<'a> {
    mission: &'a Mission,
    /// The change as the reviewer got it.
    head: Oid,
    /// What each `reproduce` command did.
    tried: HashMap<String, Reproduction>,
    /// The flags that the reviewer was told it had not accepted.
    reminded: Vec<Flag>,
    objections: u32,
}

impl Hearing<'_> {
    /// `edited` is the head with the reviewer's edits.
    async fn examine(&mut self, verdict: &mut Verdict, edited: &Oid) -> Result<Objection> {
        let excess = tidy(&mut verdict.findings);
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

        let warn = |text: String| self.mission.recorder.warn(text);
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
            let reproduction = self.mission.verifier.reproduce_finding(&self.head, edited, command).await?;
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

    /// Marks `finding` with what its command did, and says whether it stands.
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
        let Mission { verifier, .. } = self.mission;
        if *edited != self.head && !self.mission.state().spec.is_review() {
            let report = verifier.verify(edited).await?;
            if report.outcome != TestOutcome::Failed {
                return Ok(verifier.flags(edited, &report).await?);
            }
        }
        Ok(self.mission.state().evidence.as_ref().map(|evidence| evidence.flags.clone()).unwrap_or_default())
    }

    async fn try_suggestions(&self, findings: &mut Vec<Finding>, edited: &Oid) -> Result<()> {
        let Mission { verifier, store, recorder, .. } = self.mission;
        if !self.mission.state().spec.is_review() {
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

/// Takes findings as a model wrote them to the form that is stored. Gives the number left out.
fn tidy(findings: &mut Vec<Finding>) -> usize {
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
