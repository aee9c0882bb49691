//! A mission with no goal, which only tries the project's commands and leaves nothing behind.

use std::fs;
use std::path::Path;

use tempfile::TempDir;

use crate::app::{App, Error, Result};
use crate::domain::spec::{Assignment, Delivery, MissionId, Source};
use crate::mission::{Folder, Mission, NewMission, PendingMission, RunConfig};

/// The mission lives as long as the folder that comes with it.
pub async fn start(app: &App, config: RunConfig) -> Result<(Mission, StateFolder)> {
    let (checkout, folder) = (app.checkout().await?, StateFolder::new(app)?);
    let pending = PendingMission::new(checkout.clone(), folder.path(), MissionId::generate()).await?;
    let base = pending.store.snapshot(&checkout).await?;
    let new = NewMission {
        name: None,
        goal: String::new(),
        context: None,
        assignment: Assignment::Goal,
        trusted: base.clone(),
        base,
        source: Source::WorkingCopy,
        delivery: Delivery::Branch,
        skills: Vec::new(),
        origin: Default::default(),
    };
    Ok((pending.start(new, config).await?, folder))
}

/// A state folder that is removed with its missions when it is dropped.
pub struct StateFolder(TempDir);

impl StateFolder {
    /// Beside the missions, so that objects can be linked instead of copied.
    pub fn new(app: &App) -> Result<Self> {
        let state = app.environment.state_dir()?;
        let made = fs::create_dir_all(&state).and_then(|()| TempDir::with_prefix_in("scratch-", &state));
        made.map(Self).map_err(|error| {
            Error::could_not_run(format!("cannot make a folder in {}: {error}", state.display()))
        })
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }
}

impl Drop for StateFolder {
    fn drop(&mut self) {
        Folder::remove_all(self.path());
    }
}
