//! Brings a mission to this machine: from its remote, from `--out` folders, or from its own folder here.
//!
//! Every copy is read and checked before the local record changes.

use std::path::PathBuf;

use crate::checkpoint::{self, Checkpoint, ClaimHolder, RemoteCheckpoints, RemoteStatus, Series};
use crate::domain::Oid;
use crate::domain::event::{Entry, Event, Stop};
use crate::domain::money::Usd;
use crate::domain::shard::Shard;
use crate::domain::spec::{MissionKind, Source};
use crate::domain::state::State;
use crate::journal::{self, Appender};
use crate::mission::{Error, Folder, Result};

use crate::store::{Checkout, Remote, Store};

/// Where to look for a mission.
#[derive(Default)]
pub struct ResumeSources {
    pub bundles: Vec<PathBuf>,
    pub remote: Option<Remote>,
    /// Whether this run may write to the remote.
    pub may_push: bool,
    /// What the base has become. By default that is the checkout's HEAD.
    pub base: Option<Oid>,
    /// The share of the mission that this run is to do.
    pub shard: Option<Shard>,
}

/// What is left to do once the mission has been opened.
#[derive(Default)]
pub struct Restore {
    pub(in crate::mission) holder: Option<ClaimHolder>,
    pub(in crate::mission) new_base: Option<Oid>,
    pub(in crate::mission) warning: Option<String>,
}

/// What the remote has of a mission.
#[derive(Default)]
struct RemoteCopy {
    /// The mission's own status, which is also `seen` unless this run is a shard.
    mission: Option<RemoteStatus>,
    seen: Option<RemoteStatus>,
    checkpoint: Option<Checkpoint>,
    shards: Vec<(RemoteStatus, Checkpoint)>,
}

impl Restore {
    /// Leaves the most advanced copy of the mission in `folder`, which the caller has locked.
    pub async fn fetch(folder: &Folder, checkout: &Checkout, sources: ResumeSources) -> Result<Self> {
        let local = folder.record().events().exists().then(|| folder.record().load()).transpose()?;
        let is_private = local.as_ref().is_some_and(|(_, state)| state.spec.source == Source::WorkingCopy);
        if is_private && sources.bundles.is_empty() {
            return if folder.belongs_to(checkout.root()) {
                Ok(Self::default())
            } else {
                Err(Error::UnknownMission(folder.id.clone()))
            };
        }
        let is_new = local.is_none();
        let fetched = Self::fetch_into(folder, checkout, sources, local.map(|(entries, _)| entries)).await;
        if fetched.is_err() && is_new {
            folder.remove();
        }
        fetched
    }

    async fn fetch_into(
        folder: &Folder,
        checkout: &Checkout,
        sources: ResumeSources,
        local: Option<Vec<Entry>>,
    ) -> Result<Self> {
        folder.end_leftovers()?;
        Store::open(&folder.repository(), checkout.environment())?.clear_locks()?;
        let store = Store::create(&folder.repository(), checkout).await?;
        let mut bundles = Vec::new();
        for path in &sources.bundles {
            bundles.push(checkpoint::read_bundle(&store, sources.remote.as_ref(), path).await?);
        }
        let is_private = bundles.iter().any(|bundle| bundle.state.spec.source == Source::WorkingCopy);
        let checkpoints = sources
            .remote
            .as_ref()
            .filter(|_| !is_private)
            .map(|remote| RemoteCheckpoints { store: &store, remote });
        let (series, mut restore) = (Series { id: folder.id.clone(), shard: sources.shard }, Self::default());
        let remote_copy = match RemoteCopy::fetch(checkpoints, &series).await {
            Err(checkpoint::Error::Store(error)) if local.is_some() || !bundles.is_empty() => {
                restore.warning = Some(format!(
                    "The remote cannot be read, so this job goes on without checkpoints: {error}"
                ));
                RemoteCopy::default()
            }
            remote_copy => remote_copy?,
        };

        let is_offline = restore.warning.is_some();

        let lost_amount = remote_copy.install_latest(folder, &series, &bundles, local.as_deref())?;
        let RemoteCopy { mission, seen, shards, .. } = remote_copy;
        if series.shard.is_none() {
            checkpoint::join(&folder.record(), &latest_shards(bundles, shards), mission.is_none())?;
        }
        let (_, state) = folder.record().load()?;
        let cancelled = mission.as_ref().is_some_and(RemoteStatus::is_cancelled) && !state.has_ended();
        let events = [
            series.shard.filter(|_| state.shard.is_none()).map(|shard| Event::Sharded { shard }),
            (lost_amount > Usd::ZERO).then_some(Event::Forfeited { amount: lost_amount }),
            cancelled.then(|| Event::Stopped(Stop::cancelled())),
        ];
        let mut journal = Appender::open(&folder.record().events(), None)?;
        events
            .into_iter()
            .flatten()
            .try_for_each(|event| journal.append(&Entry { at: journal::now(), event }))?;
        if lost_amount > Usd::ZERO {
            restore.warning = Some(format!(
                "An earlier job was lost, and the {lost_amount} that it could still spend count as spent."
            ));
        }
        folder.register(checkout, folder.operator_settings().unwrap_or_default())?;
        // A partial clone has yet to fetch the base's files, and the submodules' commits may be other than HEAD's.
        if checkout.resolve(state.spec.base.as_str()).await.is_ok() {
            store.import(checkout, &state.spec.base).await?;
        }

        // A mission that never pushed is not made public by resuming it.
        let checkpoints = checkpoints.filter(|_| mission.is_some() || sources.base.is_some());
        restore.holder = checkpoints
            .filter(|_| sources.may_push)
            .map(|checkpoints| ClaimHolder::new(checkpoints, series, seen));
        // Offline, nothing tells whether HEAD has been pushed.
        if state.spec.source == Source::Ci
            && state.spec.kind() == MissionKind::Change
            && sources.shard.is_none()
            && !is_offline
        {
            restore.new_base = new_base(&store, checkpoints, checkout, &state, sources.base).await?;
        }
        Ok(restore)
    }
}

impl RemoteCopy {
    async fn fetch(
        checkpoints: Option<RemoteCheckpoints<'_>>,
        series: &Series,
    ) -> Result<Self, checkpoint::Error> {
        let Some(checkpoints) = checkpoints else { return Ok(Self::default()) };
        let mission = checkpoints.status(&Series { shard: None, ..series.clone() }).await?;
        let seen = if series.shard.is_some() { checkpoints.status(series).await? } else { mission.clone() };
        let mut remote_copy = Self { mission, seen, ..Self::default() };
        if let Some(seen) = &remote_copy.seen {
            remote_copy.checkpoint = checkpoints.fetch(series, seen).await?;
        }
        if series.shard.is_none() && remote_copy.mission.is_some() {
            for series in checkpoints.shards(&series.id).await? {
                let Some(seen) = checkpoints.status(&series).await? else { continue };
                remote_copy
                    .shards
                    .extend(checkpoints.fetch(&series, &seen).await?.map(|checkpoint| (seen, checkpoint)));
            }
        }
        Ok(remote_copy)
    }

    /// Makes the longest journal of `series` the folder's, and says what a lost run may have spent beyond it.
    /// Where journals have diverged, the remote's is the mission's: its writer held the claim.
    fn install_latest(
        &self,
        folder: &Folder,
        series: &Series,
        bundles: &[Checkpoint],
        local: Option<&[Entry]>,
    ) -> Result<Usd> {
        let others = bundles.iter().chain(self.shards.iter().map(|(_, checkpoint)| checkpoint));
        let copies = self.checkpoint.iter().chain(others).map(|checkpoint| {
            let is_ours = checkpoint.state.shard == series.shard;
            (
                Some(checkpoint),
                &checkpoint.entries
                    [..if is_ours { checkpoint.entries.len() } else { checkpoint.shared_lines() }],
            )
        });
        let mut copies = copies.chain(local.map(|entries| (None, entries)));
        let (mut source, mut latest) =
            copies.next().ok_or_else(|| Error::UnknownMission(series.id.clone()))?;
        for (other, entries) in copies {
            if entries.starts_with(latest) {
                (source, latest) = (other, entries);
            } else if !latest.starts_with(entries) && self.checkpoint.is_none() {
                let name = |copy: Option<&Checkpoint>| {
                    copy.map_or("this machine's record".into(), |copy| copy.name.clone())
                };
                return Err(checkpoint::Error::Diverged(name(source), name(other)).into());
            }
        }

        let state = State::fold(latest).ok_or_else(|| journal::Error::Headless(folder.record().events()))?;
        let stopped_after_last_push = state.stop.is_some()
            && self.checkpoint.as_ref().is_some_and(|there| there.entries.len() < latest.len());
        let lost =
            self.seen.as_ref().filter(|seen| !stopped_after_last_push && !seen.is_held_by(&folder.holders()));
        if let Some(lost) = lost.filter(|_| !state.has_ended()) {
            lost.check_free(series, &state)?;
        }
        // Whoever names the shards' folders says that their runs are over.
        if bundles.is_empty() {
            let mut working = self.shards.iter().filter(|(_, checkpoint)| !checkpoint.is_joined_in(latest));
            working.try_for_each(|(seen, checkpoint)| seen.check_free(series, &checkpoint.state))?;
        }
        if let Some(checkpoint) = source {
            folder.clear_worktrees();
            checkpoint.install(&folder.record(), latest.len())?;
        }
        Ok(lost.map_or(Usd::ZERO, |lost| lost.unaccounted(&state))
            + spent_since_diverging(local.unwrap_or_default(), latest))
    }
}

/// What `dropped` spent after it diverged from `kept`.
fn spent_since_diverging(dropped: &[Entry], kept: &[Entry]) -> Usd {
    let spent = |entries| State::fold(entries).map_or(Usd::ZERO, |state| state.spent);
    let common = dropped.iter().zip(kept).take_while(|(one, other)| one == other).count();
    spent(dropped).saturating_sub(spent(&dropped[..common]))
}

/// Each shard's work and what it may have spent beyond that. A run that wrote its bundle is fully accounted for.
fn latest_shards(
    bundles: Vec<Checkpoint>,
    pushed: Vec<(RemoteStatus, Checkpoint)>,
) -> Vec<(Checkpoint, Usd)> {
    let pushed = pushed.into_iter().map(|(seen, checkpoint)| {
        let unaccounted = seen.unaccounted(&checkpoint.state);
        (checkpoint, unaccounted)
    });
    let mut shards: Vec<_> = bundles.into_iter().map(|bundle| (bundle, Usd::ZERO)).chain(pushed).collect();
    shards.retain(|(checkpoint, _)| checkpoint.state.shard.is_some());
    shards
        .sort_by_key(|(checkpoint, _)| (checkpoint.state.shard, std::cmp::Reverse(checkpoint.entries.len())));
    shards
}

/// `given` or the checkout's HEAD, if it descends from the base. Checkpoints must not carry unpushed commits.
async fn new_base(
    store: &Store,
    checkpoints: Option<RemoteCheckpoints<'_>>,
    checkout: &Checkout,
    state: &State,
    given: Option<Oid>,
) -> Result<Option<Oid>> {
    let (old, new) = (&state.spec.base, given.as_ref().unwrap_or(checkout.head()));
    let common = match checkpoints {
        _ if new == old || state.has_ended() => None,
        None => store.merge_base(old, new)?,
        Some(RemoteCheckpoints { remote, .. }) => {
            if given.is_none()
                && !store.list_remote(remote, "refs/heads/*").await?.values().any(|tip| tip == new)
            {
                return Ok(None);
            } else if !store.has(new) {
                store.fetch(remote, new.as_str()).await?;
            }
            match store.true_merge_base(remote, old, new).await {
                Err(crate::store::Error::Unrelated(..)) => None,
                common => Some(common?),
            }
        }
    };
    Ok((common.as_ref() == Some(old)).then(|| new.clone()))
}
