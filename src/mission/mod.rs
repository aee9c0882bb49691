//! Carries a mission from its goal to a delivered change.
//!
//! The dispatcher asks the pure scheduler what to do, and runs each step as a future on one thread.
//! A step changes the mission only by recording events, and ends with one that moves the state on.
//! So any step can be dropped half-way, by a pause or a crash, and is simply started again.

mod allowance;
mod deliver;
mod dispatch;
mod error;
mod folder;
mod integrate;
mod keep;
mod measure;
mod outcome;
mod plan;
mod pool;
mod proposal;
mod pusher;
mod rebase;
mod recorder;
mod restore;
mod review;
mod seat;
mod services;
mod start;
mod verify;
mod work;

use std::cell::Ref;
use std::time::Duration;

pub use self::error::Error;
pub use self::folder::{Folder, Lock};
use self::pool::WorktreePool;
use self::pusher::CheckpointPusher;
pub use self::recorder::Recorder;
pub use self::restore::{Restore, ResumeSources};
use self::services::Services;
pub use self::services::{Models, RunConfig};
pub use self::start::{NewMission, PendingMission};
use crate::domain::Oid;
use crate::domain::state::State;
use crate::knowledge::Skills;
use crate::settings::Settings;
use crate::store::{Checkout, Store};
use crate::verify::Verifier;

type Result<T, E = Error> = std::result::Result<T, E>;

/// A mission that this process has taken up.
pub struct Mission {
    pub folder: Folder,
    pub checkout: Checkout,
    pub store: Store,
    pub recorder: Recorder,
    /// How often an agent's half-done files are saved while it works. A pause always saves them.
    save_every: Option<Duration>,
    /// Set while checkpoints are pushed.
    pusher: Option<CheckpointPusher>,
    /// What the base has become since the mission began.
    new_base: Option<Oid>,
    services: Services,
    pool: WorktreePool,
    verifier: Verifier,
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

    pub fn skills(&self) -> &Skills {
        &self.services.knowledge.skills
    }

    /// Frees the space of this mission if it has ended, and of the checkout's that ended long ago.
    pub fn clean_up(&self) -> Result<()> {
        for other in self.folder.siblings(self.checkout.root()) {
            other.prune(self.services.settings.keep);
        }
        if self.state().has_ended() { self.folder.tidy() } else { Ok(()) }
    }
}
