//! From a CI's event to a request, and from a mission's state to branches and comments.
//!
//! Targets and ref names come from the event and the forge. A [`State`](crate::domain::state::State) may have
//! been read from a folder that an agent wrote, so it supplies only commits, which are checked, and text, which
//! is escaped.

mod commits;
mod context;
pub mod event;
mod findings;
mod follow_up;
mod job;
mod marker;
mod mission;
mod name;
mod policy;
mod proposal;
mod repair;
mod repo_client;
mod review;
mod reviewed;
mod runner;
mod target;
mod wording;

use std::io;
use std::path::PathBuf;

pub use self::job::Job;
pub use self::name::Name;
pub use self::policy::Policy;
pub use self::repo_client::RepoClient;
pub use self::runner::{Level, Runner};
pub use self::target::{CiRevisions, Target};
use crate::{forge, store};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "this is no GitHub, GitLab or Gitea job; on your own machine, use `nightcrew run` or `nightcrew review`"
    )]
    NotInCi,
    #[error("the CI's variable {name} {problem}")]
    Variable { name: &'static str, problem: String },
    #[error("cannot read the event at GITHUB_EVENT_PATH: {0}")]
    Payload(String),
    /// A request that cannot be carried out. The text is ours, and is also posted as the answer.
    #[error("{0}")]
    Declined(String),
    #[error("there is no token for the forge; set NIGHTCREW_FORGE_TOKEN or {0}")]
    NoToken(&'static str),
    #[error("the checkout has no remote for this repository, and the CI's variables name no server")]
    NoRemote,
    #[error("the branch {0} is not on the remote")]
    NoBranch(String),
    #[error("cannot push {branch}. {remedy}. Git said: {said}")]
    Push { branch: String, remedy: &'static str, said: String },
    #[error("{0} changed while the mission ran, so the result was not pushed; run the mission again")]
    BranchMoved(String),
    #[error("the result was not pushed: {0}")]
    InvalidResult(String),
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error(transparent)]
    Forge(#[from] forge::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
}

impl Error {
    /// Whether publishing the same result again would fail in the same way.
    pub fn is_final(&self) -> bool {
        matches!(self, Self::Declined(_) | Self::BranchMoved(_) | Self::InvalidResult(_) | Self::NoBranch(_))
    }
}

/// The outcome of publishing.
#[derive(Debug, Default)]
pub struct Published {
    pub branch: Option<String>,
    pub pull: Option<u64>,
    /// The indices of the findings that were posted on their lines.
    pub inline: Vec<usize>,
    /// One sentence for the log, also when nothing was pushed.
    pub note: String,
    /// What could not be done, and does not keep the result from being used.
    pub warnings: Vec<String>,
}

impl Published {
    pub fn nothing(why: impl Into<String>) -> Self {
        Self { note: why.into(), ..Self::default() }
    }
}
