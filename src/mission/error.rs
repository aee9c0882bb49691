//! Why a mission, or one of its steps, stopped early.

use std::error::Error as _;
use std::io;
use std::path::PathBuf;

use crate::domain::event::{Pause, Stop, StopCause};
use crate::domain::graph::TaskId;
use crate::domain::money::Usd;
use crate::domain::spec::MissionId;
use crate::{agent, checkpoint, journal, knowledge, process, store, verify, workspace};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this repository has no mission yet; start one with `nightcrew run GOAL`")]
    NoMission,
    #[error("this repository has no mission {0}; `nightcrew status` shows the latest")]
    UnknownMission(MissionId),
    #[error("this repository has no mission; if it was moved from {}, go on with `nightcrew resume {id}`", checkout.display())]
    Stranded { id: MissionId, checkout: PathBuf },
    #[error("cannot keep missions in {}: {source}; set XDG_STATE_HOME to a folder that you can write", path.display())]
    StateFolder { path: PathBuf, source: io::Error },
    #[error("mission {0} is running in another process; wait for it, or end it with `nightcrew cancel {0}`")]
    Running(MissionId),
    #[error(
        "the next call could cost {needed}, and {spent} of the budget of {cap} is spent; resume with a larger --budget"
    )]
    Budget { spent: Usd, cap: Usd, needed: Usd },
    #[error(
        "the next call of task `{task}` could cost {needed}, and {spent} of its budget of {cap} is spent; resume with a larger --task-budget"
    )]
    TaskBudget { task: TaskId, spent: Usd, cap: Usd, needed: Usd },
    #[error("an agent has a question: {0}")]
    Question(String),
    #[error("this mission needs a model to go on; set a provider's key, or name a model with --model")]
    NoModel,
    #[error("{variable} is {text:?}; give a time of up to an hour, such as 30s")]
    Interval { variable: &'static str, text: String },
    #[error(transparent)]
    File(#[from] crate::files::Error),
    #[error("the `run` of task `{0}` holds the value of a secret; write its variable's name there instead")]
    SecretInCommand(TaskId),
    #[error("cannot prepare to hide secrets: {0}")]
    Secrets(#[from] aho_corasick::BuildError),
    #[error(transparent)]
    Agent(#[from] agent::Error),
    #[error(transparent)]
    Checkpoint(#[from] checkpoint::Error),
    #[error(transparent)]
    Journal(#[from] journal::Error),
    #[error(transparent)]
    Process(#[from] process::Error),
    #[error(transparent)]
    Workspace(#[from] workspace::Error),
    #[error(transparent)]
    Skill(#[from] knowledge::skills::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error(transparent)]
    Verify(#[from] verify::Error),
}

impl Error {
    /// The pause that this error calls for, if time or money will remove its cause.
    pub(super) fn pause(&self) -> Option<Stop> {
        let (pause, message) = match self {
            Self::Budget { .. } | Self::TaskBudget { .. } => (Pause::Budget, self.to_string()),
            Self::Question(_) => (Pause::Question, self.to_string()),
            Self::Agent(agent::Error::Quota(_)) => (Pause::Quota, self.to_string()),
            Self::Agent(agent::Error::Outage(_)) => (Pause::Outage, self.to_string()),
            _ if self.cause() == Some(StopCause::DiskFull) => {
                (Pause::Outage, format!("the disk is full; free some space, then resume ({self})"))
            }
            _ => return None,
        };
        Some(Stop { cause: self.cause(), ..Stop::paused(pause, message) })
    }

    pub fn cause(&self) -> Option<StopCause> {
        match self {
            Self::Workspace(error) if error.cause().is_some() => error.cause(),
            Self::Verify(error) if error.cause().is_some() => error.cause(),
            Self::Agent(agent::Error::Denied(_)) => Some(StopCause::Model),
            _ => self.is_full_disk().then_some(StopCause::DiskFull),
        }
    }

    /// Whether the other steps can go on. Such a step has no call in flight, and has released its worktree.
    pub(super) fn lets_others_finish(&self) -> bool {
        use agent::Error::{Outage, Quota};
        matches!(
            self,
            Self::Budget { .. }
                | Self::TaskBudget { .. }
                | Self::Question(_)
                | Self::Agent(Quota(_) | Outage(_))
        )
    }

    fn is_full_disk(&self) -> bool {
        let mut causes = std::iter::successors(self.source(), |&cause| cause.source());
        let full = |error: &io::Error| {
            matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
        };
        // git reports it only in words.
        causes.any(|cause| cause.downcast_ref().is_some_and(full))
            || self.to_string().contains("No space left on device")
    }
}
