//! A mission as git objects, so that any machine can resume it.
//! `docs/reference/stored-formats.md` has the format.
//!
//! A checkpoint is one commit: its tree is the record, and its parents are the work. The same commit is stored
//! in `mission.bundle` and under `refs/nightcrew/missions/ID/`. One that is read may come from anyone.

mod claim;
mod join;
mod read;
mod remote;
#[cfg(test)]
mod tests;
mod write;

pub use claim::ClaimHolder;
pub use join::join;
pub use read::{Checkpoint, mission_in, read_bundle};
pub use remote::{RemoteCheckpoints, RemoteStatus};
pub use write::write_bundle;

use crate::domain::money::Usd;
use crate::domain::shard::Shard;
use crate::domain::spec::MissionId;
use crate::domain::state::State;
use crate::files::blocking;
use crate::{journal, store};

/// The name of the bundle in an `--out` folder.
pub const BUNDLE: &str = "mission.bundle";

const MISSIONS: &str = "refs/nightcrew/missions";
/// The format version of a checkpoint and its status. The journal inside has a version of its own.
const VERSION: u32 = 1;
/// A log is cut into files of this size, so that a longer one shares all but its last with a shorter.
const PIECE: usize = 64 * 1024;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the checkpoint {name} is damaged: {reason}. Nothing was changed; resume from another copy, or start the mission again"
    )]
    Damaged { name: String, reason: String },
    #[error(
        "the checkpoint {name} has format version {version}, which this nightcrew cannot read. Nothing was changed; upgrade nightcrew"
    )]
    Newer { name: String, version: u32 },
    #[error(
        "the checkpoint is withheld, because {0} holds a key or token of this job; take it out of that file"
    )]
    Withheld(String),
    #[error(
        "mission {0} began from a working copy, which may hold uncommitted work, so it never travels through a remote"
    )]
    Private(MissionId),
    #[error(
        "the bundle holds a mission named {found:?}, but this event's is {expected:?}; publish it from the pipeline that made it"
    )]
    Foreign { found: Option<String>, expected: String },
    #[error(
        "another job is running mission {id}, so this one stops and spends nothing. If that job has died, its claim ends in {seconds} s; resume then, and its allowance of {allowance} counts as spent"
    )]
    Claimed { id: MissionId, seconds: u64, allowance: Usd },
    #[error("another job has taken mission {0} up, so this one stops")]
    Taken(MissionId),
    #[error("{0} and {1} are different continuations of the mission; resume from one of them only")]
    Diverged(String, String),
    #[error(transparent)]
    File(#[from] crate::files::Error),
    #[error(transparent)]
    Journal(#[from] journal::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
}

type Result<T, E = Error> = std::result::Result<T, E>;

/// One series of checkpoints: a mission's own, or one of its shards'.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Series {
    pub id: MissionId,
    pub shard: Option<Shard>,
}

impl Series {
    pub fn of(state: &State) -> Self {
        Self { id: state.spec.id.clone(), shard: state.shard }
    }

    fn journal_ref(&self) -> String {
        self.reference("journal")
    }

    fn status_ref(&self) -> String {
        self.reference("status")
    }

    fn reference(&self, leaf: &str) -> String {
        let shard = self.shard.map(|shard| format!("{}-", shard.slug())).unwrap_or_default();
        format!("{MISSIONS}/{}/{shard}{leaf}", self.id)
    }
}

impl Error {
    fn damaged(name: &str, reason: impl ToString) -> Self {
        Self::Damaged { name: name.to_owned(), reason: reason.to_string() }
    }
}

impl From<git2::Error> for Error {
    fn from(error: git2::Error) -> Self {
        Self::Store(error.into())
    }
}
