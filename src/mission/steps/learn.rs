//! Learns from the review, and adds the rules that arrive with the change.
//!
//! A failure to learn is only a warning, since the change itself is sound.

use super::outcome;
use crate::domain::Oid;
use crate::domain::commands::CheckReport;
use crate::domain::event::{Event, StopKind};
use crate::domain::state::State;
use crate::domain::test_report::TestOutcome;
use crate::learn::{self, Evidence, EvidenceFile};
use crate::mission::{Recorder, Result};
use crate::store::Store;
use crate::verify::Verifier;

pub async fn run(
    recorder: &Recorder,
    store: &Store,
    verifier: &Verifier,
    evidence_file: &EvidenceFile,
) -> Result<()> {
    let state = recorder.state().clone();
    let mut commit = state.head.clone();
    match record_findings(&state, store, evidence_file).await {
        Ok(None) => {}
        Ok(Some(with_rules)) if is_sound(verifier, &with_rules, &state.spec.base).await? => {
            announce_rules(recorder, verifier, &with_rules).await?;
            commit = with_rules;
        }
        Ok(Some(_)) => {
            recorder.warn(format_args!(
                "New rules were left out of {}, because the tests or checks fail with them",
                learn::FILE
            ))?;
        }
        Err(error) => recorder.warn(format_args!("Nothing was learned from this mission: {error}"))?,
    }
    recorder.record(Event::Learned { commit })
}

async fn is_sound(verifier: &Verifier, commit: &Oid, base: &Oid) -> Result<bool> {
    Ok(verifier.verify(commit).await?.outcome != TestOutcome::Failed
        && !verifier.check(commit, base).await?.iter().any(CheckReport::blocks))
}

/// The rules come after the review, so the report names them and counts them in the change's size.
async fn announce_rules(recorder: &Recorder, verifier: &Verifier, commit: &Oid) -> Result<()> {
    let size = verifier.size(commit).await?;
    let mut evidence = recorder.state().evidence.clone().unwrap_or_default();
    evidence.size = size;
    recorder.record(Event::Measured { commit: commit.clone(), evidence })?;
    recorder.warn(format_args!(
        "The change also adds rules to `{}`, made of repeated findings. Later missions follow them; \
             `nightcrew rule reject KIND` drops one.",
        learn::FILE
    ))
}

/// Records the findings, and returns the result with new rules if repeated findings make any.
async fn record_findings(
    state: &State,
    store: &Store,
    evidence_file: &EvidenceFile,
) -> Result<Option<Oid>, learn::Error> {
    let evidence = evidence_file.add(&Evidence::of(state, store).await?)?;
    if state.has_result() && outcome::of(state).kind == StopKind::Finished {
        learn::with_new_rules(state, store, &evidence)
    } else {
        Ok(None)
    }
}
