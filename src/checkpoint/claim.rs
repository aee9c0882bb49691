//! One writer at a time. A run claims a series by compare-and-swap, and renews the claim with each checkpoint.
//!
//! The claim reserves part of the budget. If the run dies, the next one cannot know how much of that was used, so
//! it counts all of it as spent. The budget then holds even if the first run only lost its connection.

use std::time::Duration;

use super::remote::{Claim, SWAP_TRIES, Status};
use super::write::PackedRecord;
use super::{Error, RemoteCheckpoints, RemoteStatus, Result, Series};
use crate::domain::event::Millis;
use crate::domain::money::Usd;
use crate::domain::spec::Source;
use crate::domain::state::State;
use crate::journal::{self, Record};
use crate::store::{Remote, Store};
use crate::text::redact::Redactor;

/// A run's claim on a series.
pub struct ClaimHolder {
    store: Store,
    remote: Remote,
    series: Series,
    name: String,
    seen: Option<RemoteStatus>,
}

/// The result of a push.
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
    pub fn check_free(&self, series: &Series, state: &State) -> Result<()> {
        match self.status.claim.as_ref().map_or(0, |claim| claim.expires.saturating_sub(journal::now())) {
            0 => Ok(()),
            left => Err(Error::Claimed {
                id: series.id.clone(),
                seconds: left.div_ceil(1000),
                allowance: self.unaccounted(state),
            }),
        }
    }

    /// What the run that holds the claim may have spent beyond what `state` knows.
    pub fn unaccounted(&self, state: &State) -> Usd {
        let ceiling = self.status.claim.as_ref().map_or(Usd::ZERO, |claim| claim.ceiling);
        ceiling.saturating_sub(state.spent + state.reserved)
    }
}

impl ClaimHolder {
    /// Takes over from `seen` with the first [`push`](Self::push).
    pub fn new(checkpoints: RemoteCheckpoints, series: Series, seen: Option<RemoteStatus>) -> Self {
        let name = format!("{:032x}", fastrand::u128(..));
        Self { store: checkpoints.store.clone(), remote: checkpoints.remote.clone(), series, name, seen }
    }

    /// Whether the remote has nothing in this series yet.
    pub fn is_first(&self) -> bool {
        self.seen.is_none()
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Pushes a checkpoint, with a `claim` to spend up to a ceiling for a time. Without one, the series is released.
    ///
    /// It may be dropped half-way: the next push finds out whether this one arrived.
    pub async fn push(
        &mut self,
        record: &Record,
        redactor: &Redactor,
        claim: Option<(Usd, Duration)>,
    ) -> Result<Renewal> {
        let checkpoints = RemoteCheckpoints { store: &self.store, remote: &self.remote };
        let packed = PackedRecord::take(&self.store, record).await?;
        if packed.state.spec.source == Source::WorkingCopy {
            return Err(Error::Private(self.series.id.clone()));
        }
        for _ in 0..SWAP_TRIES {
            let previous = self.seen.as_ref().and_then(|seen| seen.status.journal.clone());
            let (journal, withheld) = match packed.commit(&self.store, previous.as_ref(), redactor).await {
                Err(withheld @ Error::Withheld(_)) => (previous, Some(withheld)),
                commit => (Some(commit?), None),
            };
            // The cost of a withheld checkpoint is known only through a claim, so an expired one stays.
            let owed = withheld.as_ref().map(|_| (packed.state.spent, Duration::ZERO));
            let claim = claim.or(owed).map(|(ceiling, term)| Claim {
                holder: self.name.clone(),
                expires: journal::now().saturating_add(term.as_millis() as Millis),
                ceiling,
            });
            let cancel = self.seen.as_ref().is_some_and(RemoteStatus::is_cancelled);
            let status = Status { claim, cancel, ..Status::of(&packed.state, journal) };
            if let Some(written) = checkpoints.swap(&self.series, self.seen.as_ref(), status).await? {
                self.seen = Some(written);
                return Ok(Renewal { cancel_requested: cancel, withheld });
            }
            // A request to cancel leaves our claim in place, and so does a push of ours whose answer was lost.
            let now = checkpoints.status(&self.series).await?;
            let holder =
                |seen: &Option<RemoteStatus>| Some(seen.as_ref()?.status.claim.as_ref()?.holder.clone());
            if holder(&now).as_ref() != Some(&self.name) {
                break;
            }
            self.seen = now;
        }
        Err(Error::Taken(self.series.id.clone()))
    }

    /// Whether the mission that this shard belongs to has been cancelled.
    pub async fn is_mission_cancelled(&self) -> Result<bool> {
        if self.series.shard.is_none() {
            return Ok(false);
        }
        let checkpoints = RemoteCheckpoints { store: &self.store, remote: &self.remote };
        let series = Series { shard: None, ..self.series.clone() };
        Ok(checkpoints.status(&series).await?.is_some_and(|seen| seen.is_cancelled()))
    }
}
