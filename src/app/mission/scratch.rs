//! A mission with no goal, which only tries the project's commands and leaves nothing behind.

use std::fs;

use tempfile::TempDir;

use crate::app::{App, Error, Result};
use crate::domain::spec::{Assignment, Delivery, MissionId, Source};
use crate::mission::{Mission, NewMission, PendingMission, RunConfig};

/// The mission lives as long as the folder that comes with it.
pub async fn start(app: &App, config: RunConfig) -> Result<(Mission, TempDir)> {
    let (checkout, folder) = (app.checkout().await?, state_folder(app)?);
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

/// Beside the missions, so that objects can be linked instead of copied.
pub fn state_folder(app: &App) -> Result<TempDir> {
    let state = app.environment.state_dir()?;
    let made = fs::create_dir_all(&state).and_then(|()| TempDir::with_prefix_in("scratch-", &state));
    made.map_err(|error| {
        Error::could_not_run(format!("cannot make a folder in {}: {error}", state.display()))
    })
}
