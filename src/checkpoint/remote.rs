//! The missions on a remote.
//!
//! Each journal ref has a small status ref beside it. Finding, cancelling and pruning fetch only that, and
//! every write is a compare-and-swap on it.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::write::{check_for_secrets, public_commits};
use super::{Checkpoint, Error, MISSIONS, Result, Series, VERSION, read_bundle};
use crate::domain::Oid;
use crate::domain::event::Millis;
use crate::domain::money::Usd;
use crate::domain::spec::{MissionId, Source};
use crate::domain::state::{Phase, State};
use crate::journal::{self, Versioned};
use crate::store::{Push, Remote, Store};
use crate::text::redact::Redactor;

const STATUS_FILE: &str = "status.json";
/// How often a swap is tried again when another run wrote first.
pub const SWAP_TRIES: usize = 3;

#[derive(Clone, Copy)]
pub struct RemoteCheckpoints<'a> {
    pub store: &'a Store,
    pub remote: &'a Remote,
}

/// This is a stored format: add to it, never change it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Status {
    pub version: u32,
    pub name: Option<String>,
    pub updated: Millis,
    pub ended: bool,
    /// The latest checkpoint. A run may claim a series before it has written one.
    pub journal: Option<Oid>,
    pub claim: Option<Claim>,
    /// Someone has asked for the mission to be cancelled.
    pub cancel: bool,
    /// The mission has ended, and no job has published its result yet.
    #[serde(default)]
    pub unpublished: bool,
}

/// Which run may write a series, until when, and how much it may spend.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Claim {
    /// Random. Without it two runs could make the very same commit, and both would win the swap.
    pub holder: String,
    pub expires: Millis,
    /// What the mission's spending, over all runs, may reach under this claim.
    pub ceiling: Usd,
}

/// A status as it stood on the remote.
#[derive(Clone, Debug)]
pub struct RemoteStatus {
    pub(super) commit: Oid,
    pub(super) status: Status,
}

impl Status {
    pub fn of(state: &State, journal: Option<Oid>) -> Self {
        let (name, ended) = (state.spec.name.clone(), state.has_ended());
        let unpublished = ended && state.shard.is_none() && state.phase() != Phase::Cancelled;
        Self {
            version: VERSION,
            name,
            updated: journal::now(),
            ended,
            journal,
            claim: None,
            cancel: false,
            unpublished,
        }
    }

    fn is_over(&self) -> bool {
        self.ended || self.cancel
    }

    fn has_work_left(&self) -> bool {
        !self.cancel && (!self.ended || self.unpublished)
    }
}

impl RemoteStatus {
    pub fn is_cancelled(&self) -> bool {
        self.status.cancel
    }
}

impl RemoteCheckpoints<'_> {
    /// The latest mission of this name that is paused, running or still to be published.
    pub async fn unfinished(&self, name: &str) -> Result<Option<MissionId>> {
        let mut missions = self.missions().await?;
        missions.retain(|(_, status)| {
            status.name.as_deref() == Some(name) && status.has_work_left() && status.journal.is_some()
        });
        Ok(missions.into_iter().max_by_key(|(_, status)| status.updated).map(|(id, _)| id))
    }

    pub async fn latest(&self, id: &MissionId) -> Result<Option<Checkpoint>> {
        let series = Series { id: id.clone(), shard: None };
        let Some(seen) = self.status(&series).await? else { return Ok(None) };
        self.fetch(&series, &seen).await
    }

    /// Ends a paused mission, and makes a running one stop at its next checkpoint. Says whether there was one.
    pub async fn cancel(&self, id: &MissionId) -> Result<bool> {
        let series = Series { id: id.clone(), shard: None };
        for _ in 0..SWAP_TRIES {
            let Some(seen) =
                self.status(&series).await?.filter(|seen| !seen.status.ended || seen.status.unpublished)
            else {
                return Ok(false);
            };
            let status = Status { cancel: true, updated: journal::now(), ..seen.status.clone() };
            if self.swap(&series, Some(&seen), status).await?.is_some() {
                return Ok(true);
            }
        }
        Err(Error::Taken(id.clone()))
    }

    /// Notes that no ended mission of this name is left to be published.
    pub async fn mark_published(&self, name: &str) -> Result<()> {
        let is_waiting = |status: &Status| status.unpublished && status.name.as_deref() == Some(name);
        for (id, _) in self.missions().await?.into_iter().filter(|(_, status)| is_waiting(status)) {
            let series = Series { id, shard: None };
            if let Some(seen) = self.status(&series).await? {
                self.swap(&series, Some(&seen), Status { unpublished: false, ..seen.status.clone() }).await?;
            }
        }
        Ok(())
    }

    /// Deletes the refs of missions that ended longer ago than `keep`.
    pub async fn prune(&self, keep: Duration) -> Result<()> {
        let age = |status: &Status| Duration::from_millis(journal::now().saturating_sub(status.updated));
        let expired =
            self.missions().await?.into_iter().filter(|(_, status)| status.is_over() && age(status) > keep);
        let folders: Vec<String> = expired.map(|(id, _)| format!("{MISSIONS}/{id}/")).collect();
        if folders.is_empty() {
            return Ok(());
        }
        let refs = self.store.list_remote(self.remote, &format!("{MISSIONS}/*")).await?;
        let is_expired = |name: &&str| folders.iter().any(|folder| name.starts_with(folder));
        let names = refs.keys().map(String::as_str).filter(is_expired);
        Ok(self.store.delete_remote(self.remote, names).await?)
    }

    /// Pushes the checkpoint of a job that could not, unless the remote has it, a later or a diverging one.
    pub async fn push_bundle(
        &self,
        path: &Path,
        expected_name: Option<&str>,
        redactor: &Redactor,
    ) -> Result<()> {
        let Checkpoint { commit, entries, state, .. } =
            read_bundle(self.store, Some(self.remote), path).await?;
        if state.spec.source == Source::WorkingCopy {
            return Err(Error::Private(state.spec.id));
        } else if let Some(expected) = expected_name.filter(|&name| state.spec.name.as_deref() != Some(name))
        {
            return Err(Error::Foreign { found: state.spec.name, expected: expected.to_owned() });
        }
        let series = Series::of(&state);
        let seen = self.status(&series).await?;
        if let Some(seen) = &seen
            && let Some(there) = self.fetch(&series, seen).await?
            && (entries.len() <= there.entries.len() || !entries.starts_with(&there.entries))
        {
            return Ok(());
        }
        check_for_secrets(
            self.store,
            std::slice::from_ref(&commit),
            &public_commits(self.store, &state)?,
            redactor,
        )
        .await?;
        let status = Status {
            cancel: seen.as_ref().is_some_and(RemoteStatus::is_cancelled),
            ..Status::of(&state, Some(commit))
        };
        self.swap(&series, seen.as_ref(), status).await?.map(drop).ok_or(Error::Taken(series.id))
    }

    /// The status of a series, if the remote has one.
    pub async fn status(&self, series: &Series) -> Result<Option<RemoteStatus>> {
        let Some(commit) = self.store.fetch(self.remote, &series.status_ref()).await? else {
            return Ok(None);
        };
        Ok(Some(RemoteStatus { status: self.read_status(&commit, &series.status_ref())?, commit }))
    }

    /// The checkpoint that `seen` names.
    pub async fn fetch(&self, series: &Series, seen: &RemoteStatus) -> Result<Option<Checkpoint>> {
        let (Some(commit), name) = (&seen.status.journal, series.journal_ref()) else { return Ok(None) };
        if !self.store.has(commit) {
            self.store.fetch(self.remote, &name).await?;
        }
        if !self.store.has(commit) {
            return Err(Error::damaged(&name, "it is not the commit that its status names"));
        }
        let checkpoint = Checkpoint::read(self.store, commit.clone(), name).await?;
        match checkpoint.state.spec.source {
            _ if Series::of(&checkpoint.state) != *series => {
                Err(Error::damaged(&checkpoint.name, "it is of another mission"))
            }
            Source::WorkingCopy => Err(Error::Private(series.id.clone())),
            Source::Ci | Source::Fork => Ok(Some(checkpoint)),
        }
    }

    /// The series of a mission's shards.
    pub async fn shards(&self, id: &MissionId) -> Result<Vec<Series>> {
        let prefix = format!("{MISSIONS}/{id}/shard-");
        let refs = self.store.list_remote(self.remote, &format!("{prefix}*")).await?;
        let shard = |name: &String| {
            name.strip_prefix(&prefix)?.strip_suffix("-status")?.replace("-of-", "/").parse().ok()
        };
        Ok(refs.keys().filter_map(shard).map(|shard| Series { id: id.clone(), shard: Some(shard) }).collect())
    }

    /// Writes `status` and its journal if the remote still has `seen`. `None` if it has not.
    pub(super) async fn swap(
        &self,
        series: &Series,
        seen: Option<&RemoteStatus>,
        status: Status,
    ) -> Result<Option<RemoteStatus>> {
        let name = series.status_ref();
        let text = serde_json::to_vec_pretty(&status).map_err(|error| Error::damaged(&name, error))?;
        let tree = self.store.tree_with(None, &[(STATUS_FILE, text)])?;
        let commit = self.store.commit_tree(&tree, &[], &format!("Status of mission {}", series.id))?;
        let (lease, before) =
            (seen.map(|seen| &seen.commit), seen.and_then(|seen| seen.status.journal.as_ref()));
        let pushed = match status.journal.as_ref().filter(|&journal| Some(journal) != before) {
            Some(journal) => {
                self.store
                    .push_both(self.remote, (&name, &commit), lease, (&series.journal_ref(), journal))
                    .await?
            }
            None => self.store.push(self.remote, &name, Some(&commit), lease).await?,
        };
        Ok((pushed == Push::Done).then_some(RemoteStatus { commit, status }))
    }

    /// The missions that this release can read. Any other is reported when someone asks for it.
    async fn missions(&self) -> Result<Vec<(MissionId, Status)>> {
        let found = self.store.fetch_all(self.remote, &format!("{MISSIONS}/*/status")).await?;
        let read =
            |(id, commit): (String, Oid)| Some((id.parse().ok()?, self.read_status(&commit, &id).ok()?));
        Ok(found.into_iter().filter_map(read).collect())
    }

    fn read_status(&self, commit: &Oid, name: &str) -> Result<Status> {
        let text = self.store.read(commit, STATUS_FILE)?.unwrap_or_default();
        match serde_json::from_slice(&text) {
            Ok(Versioned { version }) if version > VERSION => {
                Err(Error::Newer { name: name.to_owned(), version })
            }
            _ => serde_json::from_slice(&text)
                .map_err(|error| Error::damaged(name, format!("{STATUS_FILE} does not read ({error})"))),
        }
    }
}
