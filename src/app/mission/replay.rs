//! Runs a mission again with its recorded model replies.

use std::path::{Path, PathBuf};

use super::execute::recorded_layer;
use super::resume::resume_sources;
use super::{Run, RunOptions, run_config, scratch};
use crate::app::{App, Result};
use crate::domain::spec::{Delivery, MissionId, MissionSpec};
use crate::mission::{CommandsSource, Folder, NewMission, PendingMission, Restore, ResumeSources};
use crate::replay::{self, Comparison, Recording};
use crate::store::Store;

/// Returns how the replay compares with the recording, and whether it came to an end.
///
/// The replay has a state folder of its own, so it never counts as the latest mission, and nothing is learned from it.
pub async fn run(
    app: &App,
    id: Option<&MissionId>,
    from: Option<PathBuf>,
    options: RunOptions<'_>,
) -> Result<(Comparison, bool)> {
    let (given, scratch) = (app.given(options.flags)?, scratch::StateFolder::new(app)?);
    let checkout = app.checkout().await?;
    let original = original(app, id, from.as_slice(), scratch.path()).await?;
    let recorded = Recording::load(&original.record())?;
    let mut config = run_config(app, recorded_layer(&original, &recorded.state, given)?)?;
    let (models, sequencer) = recorded.models();
    config.models = models;
    let cached = recorded.state.proposed.clone().filter(|proposed| proposed.is_cached);
    config.commands_source = cached.map_or(CommandsSource::Agent, CommandsSource::Given);

    let run = Run::begin(app, options)?;
    let pending = PendingMission::new(checkout, scratch.path(), MissionId::generate()).await?;
    pending.store.take_objects(&Store::open(&original.repository(), &app.environment)?).await?;
    let MissionSpec { name, goal, context, assignment, base, trusted, source, skills, origin, .. } =
        recorded.spec().clone();
    let delivery = Delivery::Branch;
    let new = NewMission { name, goal, context, assignment, base, trusted, source, delivery, skills, origin };
    let mission = pending.start(new, config).await?;
    let ended = tokio::select! {
        ended = run.execute(&mission) => ended?,
        never = sequencer.run(&mission) => match never {},
    };
    mission.checkout.delete_branch(&ended.state.branch()).await?;
    ended.result?;
    let replayed = Recording::load(&mission.folder.record())?;
    Ok((replay::compare(&recorded, &replayed, &mission.store).await?, ended.state.has_ended()))
}

/// The mission's folder on this machine, or a copy in `scratch` from a bundle or the remote.
async fn original(app: &App, id: Option<&MissionId>, from: &[PathBuf], scratch: &Path) -> Result<Folder> {
    let (sources, bundled) = resume_sources(app, from).await?;
    let id = match (bundled, app.find_mission(id), id) {
        (Some(id), ..) => id,
        (None, Err(_), Some(id)) => id.clone(),
        (None, found, _) => return found,
    };
    let folder = Folder::new(scratch, id);
    let _lock = folder.lock().await?;
    Restore::fetch(&folder, &app.checkout().await?, ResumeSources { may_push: false, ..sources }).await?;
    Ok(folder)
}
