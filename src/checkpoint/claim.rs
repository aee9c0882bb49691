//! One writer at a time. A job holds a line by compare-and-swap, and renews its claim with each checkpoint.
//!
//! The claim says how much the job may spend before it must renew. Whoever takes over from a dead job counts
//! that as spent, so the budget holds even if the job was only cut off and is still working.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::remote::{SWAPS, Status};
use super::write::Packed;
use super::{Error, Line, RemoteCheckpoints, RemoteStatus, Result};
use crate::domain::event::Millis;
use crate::domain::money::Usd;
use crate::domain::spec::Source;
use crate::domain::state::State;
use crate::journal::{self, Record};
use crate::store::{Remote, Store};
use crate::text::redact::Redactor;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    /// Random. Without it two jobs could make the very same commit, and both would win the swap.
    holder: String,
    expires: Millis,
    /// What the mission's spending, over all jobs, may reach under this claim.
    ceiling: Usd,
}

/// A job's hold on a line.
pub struct ClaimHolder {
    store: Store,
    remote: Remote,
    line: Line,
    name: String,
    seen: Option<RemoteStatus>,
}

/// What came of a push.
pub struct Renewal {
    pub cancel_requested: bool,
    /// Why only the claim went out, and no checkpoint.
    pub withheld: Option<Error>,
}

impl RemoteStatus {
    /// Whether the claim is that of one of `holders`, which has a name on each line.
    pub fn is_held_by(&self, holders: &str) -> bool {
        self.status.claim.as_ref().is_some_and(|claim| holders.lines().any(|name| name == claim.holder))
    }

    /// Refuses until the claim has been given up or has run out.
    pub fn check_free(&self, line: &Line, state: &State) -> Result<()> {
        match self.status.claim.as_ref().map_or(0, |claim| claim.expires.saturating_sub(journal::now())) {
            0 => Ok(()),
            left => Err(Error::Claimed {
                id: line.id.clone(),
                seconds: left.div_ceil(1000),
                allowance: self.unaccounted(state),
            }),
        }
    }

    /// What the job that holds the claim may have spent beyond what `state` knows.
    pub fn unaccounted(&self, state: &State) -> Usd {
        self.status
            .claim
            .as_ref()
            .map_or(Usd::ZERO, |claim| claim.ceiling.saturating_sub(state.spent + state.reserved))
    }
}

impl ClaimHolder {
    /// Takes over from `seen` with the first [`push`](Self::push).
    pub fn new(checkpoints: RemoteCheckpoints, line: Line, seen: Option<RemoteStatus>) -> Self {
        let name = format!("{:032x}", fastrand::u128(..));
        Self { store: checkpoints.store.clone(), remote: checkpoints.remote.clone(), line, name, seen }
    }

    /// Whether the remote has nothing on this line yet.
    pub fn is_first(&self) -> bool {
        self.seen.is_none()
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Pushes a checkpoint, with a claim to spend up to a ceiling for a while, or else giving the line up.
    ///
    /// It may be dropped half-way: the next push finds out whether this one arrived.
    pub async fn push(
        &mut self,
        record: &Record,
        redactor: &Redactor,
        claim: Option<(Usd, Duration)>,
    ) -> Result<Renewal> {
        let checkpoints = RemoteCheckpoints { store: &self.store, remote: &self.remote };
        let packed = Packed::take(&self.store, record).await?;
        if packed.state.spec.source == Source::WorkingCopy {
            return Err(Error::Private(self.line.id.clone()));
        }
        for _ in 0..SWAPS {
            let previous = self.seen.as_ref().and_then(|seen| seen.status.journal.clone());
            let (journal, withheld) = match packed.commit(&self.store, previous.as_ref(), redactor).await {
                Err(withheld @ Error::Withheld(_)) => (previous, Some(withheld)),
                commit => (Some(commit?), None),
            };
            // The money of a withheld checkpoint is known only through a claim, so an expired one stays.
            let owed = withheld.as_ref().map(|_| (packed.state.spent, Duration::ZERO));
            let claim = claim.or(owed).map(|(ceiling, term)| Claim {
                holder: self.name.clone(),
                expires: journal::now().saturating_add(term.as_millis() as Millis),
                ceiling,
            });
            let cancel = self.seen.as_ref().is_some_and(RemoteStatus::is_cancelled);
            let status = Status { claim, cancel, ..Status::of(&packed.state, journal) };
            if let Some(written) = checkpoints.swap(&self.line, self.seen.as_ref(), status).await? {
                self.seen = Some(written);
                return Ok(Renewal { cancel_requested: cancel, withheld });
            }
            // A request to cancel leaves our claim in place, and so does a push of ours whose answer was lost.
            let now = checkpoints.look(&self.line).await?;
            let holder =
                |seen: &Option<RemoteStatus>| Some(seen.as_ref()?.status.claim.as_ref()?.holder.clone());
            if holder(&now).as_ref() != Some(&self.name) {
                break;
            }
            self.seen = now;
        }
        Err(Error::Taken(self.line.id.clone()))
    }

    /// Whether the mission that this shard belongs to has been cancelled.
    pub async fn is_mission_cancelled(&self) -> Result<bool> {
        if self.line.shard.is_none() {
            return Ok(false);
        }
        let (checkpoints, line) = (
            RemoteCheckpoints { store: &self.store, remote: &self.remote },
            Line { shard: None, ..self.line.clone() },
        );
        Ok(checkpoints.look(&line).await?.is_some_and(|seen| seen.is_cancelled()))
    }
}
