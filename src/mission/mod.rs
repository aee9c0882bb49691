//! Carries a mission from its goal to a delivered change.
//!
//! The dispatcher asks the pure scheduler what to do, and runs each of the [`steps`] as a future on one
//! thread. A step that needs an agent runs a [`session`], and [`sync`] exchanges checkpoints with a remote.

mod allowance;
mod commands_cache;
pub mod commits;
mod config;
mod dispatch;
mod error;
mod folder;
mod recorder;
mod services;
mod session;
mod start;
mod steps;
mod sync;
mod workspaces;
mod worktree_folder;

use std::cell::{OnceCell, Ref};
use std::path::PathBuf;
use std::time::Duration;

pub use self::config::{CommandsSource, Models, RunConfig};
pub use self::error::Error;
pub use self::folder::Folder;
pub use self::recorder::Recorder;
use self::services::Services;
pub use self::start::{NewMission, PendingMission};
pub use self::steps::deliver::Approval;
use self::sync::CheckpointPusher;
pub use self::sync::{Restore, ResumeSources};
use self::workspaces::Workspaces;
use crate::domain::Oid;
use crate::domain::state::State;
pub use crate::files::Lock;
use crate::knowledge::Skills;
use crate::settings::Settings;
use crate::store::{Checkout, Store};
use crate::verify::CommandResult;

type Result<T, E = Error> = std::result::Result<T, E>;

/// A mission that this process has opened and locked.
pub struct Mission {
    pub folder: Folder,
    pub checkout: Checkout,
    pub store: Store,
    pub recorder: Recorder,
    /// Set while checkpoints are pushed.
    pusher: Option<CheckpointPusher>,
    /// The commit that the base branch has moved to since the mission began.
    new_base: Option<Oid>,
    services: Services,
    workspaces: Workspaces,
    /// These replace `workspaces` once the `setup` agent's commands are accepted.
    with_proposal: OnceCell<Workspaces>,
    _lock: Lock,
}

impl Mission {
    /// Must not be held across an `await`.
    pub fn state(&self) -> Ref<'_, State> {
        self.recorder.state()
    }

    pub fn settings(&self) -> &Settings {
        &self.services.settings
    }

    /// Lets the steps fit their optional work into the time that is left.
    pub fn set_deadline(&self, deadline: Option<tokio::time::Instant>) {
        self.workspaces().verifier.set_deadline(deadline);
    }

    /// Runs `setup`, the tests and the checks on the base.
    pub async fn baseline(&self) -> Result<Vec<CommandResult>> {
        let base = self.state().spec.base.clone();
        Ok(self.workspaces().verifier.baseline(&base).await?)
    }

    fn workspaces(&self) -> &Workspaces {
        self.with_proposal.get().unwrap_or(&self.workspaces)
    }

    pub fn skills(&self) -> &Skills {
        &self.services.knowledge.skills
    }

    pub fn clean_up(&self) -> CleanUp {
        let (folder, root) = (self.folder.clone(), self.checkout.root().to_owned());
        CleanUp { folder, root, keep: self.services.settings.keep, has_ended: self.state().has_ended() }
    }
}

/// Frees the disk space of a mission that has ended, and of its checkout's expired missions. That can take a while, so
/// it is run once the user has the report.
#[must_use]
pub struct CleanUp {
    folder: Folder,
    root: PathBuf,
    keep: Duration,
    has_ended: bool,
}

impl CleanUp {
    pub fn run(&self) -> Result<()> {
        self.folder.siblings(&self.root).for_each(|other| other.prune(self.keep));
        if self.has_ended { self.folder.mark_ended() } else { Ok(()) }
    }
}
