//! Lists the missions, and shows what one did and what it changed.

use super::manage::mark_if_killed;
use crate::app::{App, Error, Result};
use crate::domain::event::Entry;
use crate::domain::spec::MissionId;
use crate::domain::state::State;
use crate::mission::Folder;
use crate::store::Store;

/// The latest first. One that cannot be read is named in a warning.
pub fn list(app: &App) -> Result<Vec<State>> {
    let mut missions = Vec::new();
    for folder in Folder::all(&app.environment.state_dir()?, app.root()?).iter().rev() {
        let is_running = folder.is_running()?;
        match folder.record().load() {
            Ok((_, state)) => missions.push(mark_if_killed(state, is_running)),
            Err(error) => app.warn(error),
        }
    }
    Ok(missions)
}

/// The journal after its opening entries, and the state before it.
pub fn log(app: &App, id: Option<&MissionId>) -> Result<(Vec<Entry>, State)> {
    let (mut entries, _) = app.find_mission(id)?.record().load()?;
    let later = entries.split_off(2);
    Ok((later, State::fold(&entries).ok_or_else(|| Error::could_not_run("the journal has no beginning"))?))
}

/// The change so far, as a patch.
pub async fn diff(app: &App, id: Option<&MissionId>) -> Result<Vec<u8>> {
    let folder = app.find_mission(id)?;
    let (_, state) = folder.record().load()?;
    Ok(Store::open(&folder.repository(), &app.environment)?.patch(&state.spec.base, &state.head).await?)
}
