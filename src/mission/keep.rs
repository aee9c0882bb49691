//! Learns from the review, and adds the rules that arrive with the change.
//!
//! Learning is never worth a mission: where it fails, that is a warning.

use super::{Mission, Result, outcome};
use crate::domain::Oid;
use crate::domain::event::{Event, StopKind};
use crate::domain::test_report::TestOutcome;
use crate::learn::{self, Evidence};

impl Mission {
    pub(super) async fn keep(&self) -> Result<()> {
        let (_, mut commit) = self.span();
        match self.learn().await {
            Ok(None) => {}
            Ok(Some(with_rules))
                if self.verifier.verify(&with_rules).await?.outcome != TestOutcome::Failed =>
            {
                self.announce_rules(&with_rules).await?;
                commit = with_rules;
            }
            Ok(Some(_)) => {
                self.recorder.warn(format_args!(
                    "New rules were left out of {}, because the tests fail with them",
                    learn::FILE
                ))?;
            }
            Err(error) => {
                self.recorder.warn(format_args!("Nothing was learned from this mission: {error}"))?
            }
        }
        self.recorder.record(Event::Learned { commit })
    }

    /// The rules come after the review, so the report names them and counts them in the change's size.
    async fn announce_rules(&self, commit: &Oid) -> Result<()> {
        let size = self.verifier.size(commit).await?;
        let mut evidence = self.state().evidence.clone().unwrap_or_default();
        evidence.size = size;
        self.recorder.record(Event::Measured { commit: commit.clone(), evidence })?;
        self.recorder.warn(format_args!(
            "The change also adds rules to `{}`, made of repeated findings. Later missions follow them; \
             `nightcrew rule reject KIND` drops one.",
            learn::FILE
        ))
    }

    /// The kinds of finding that earlier reviews named, for the reviewer.
    pub(super) fn known_kinds(&self) -> String {
        // `keep` reports a ledger that cannot be read.
        self.services.ledger.read().unwrap_or_default().known_kinds()
    }

    /// Records the findings, and returns the result with new rules if it has earned any.
    async fn learn(&self) -> Result<Option<Oid>, learn::Error> {
        let state = self.state().clone();
        let evidence = self.services.ledger.add(&Evidence::of(&state, &self.store).await?)?;
        let delivers = !state.spec.is_review() && !state.changed_nothing();
        if delivers && outcome::of(&state).kind == StopKind::Finished {
            learn::with_new_rules(&state, &self.store, &evidence)
        } else {
            Ok(None)
        }
    }
}
