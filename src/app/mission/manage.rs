//! Shows, approves, cancels and discards a mission that exists.

use std::time::Duration;

use super::execute::{resume_config, show_progress};
use super::resume::remote;
use super::start::pending_mission;
use crate::app::{App, Error, ErrorKind, Flags, Result};
use crate::checkpoint::RemoteCheckpoints;
use crate::domain::event::{Entry, Event, Pause, Stop};
use crate::domain::spec::{MissionId, MissionKind};
use crate::domain::state::{Phase, State};
use crate::mission::{Folder, Lock, Mission, Recorder};
use crate::text::redact::Redactor;

const POLL: Duration = Duration::from_millis(50);
/// How long a running mission is given to stop.
const MAX_WAIT: Duration = Duration::from_secs(60);

/// The mission's state, and whether it is running. With `follow`, shows its progress until it stops.
pub async fn status(app: &App, id: Option<&MissionId>, follow: bool) -> Result<(State, bool)> {
    let folder = app.find_mission(id)?;
    // Asked before each read, so that a run's last entries are never missed.
    let mut running = folder.is_running()?;
    let (mut tail, _, mut state) = folder.record().follow()?;
    if follow && running {
        let mut show = app.frontend.progress(&app.environment);
        while running {
            tokio::time::sleep(POLL).await;
            running = folder.is_running()?;
            for entry in tail.rest()? {
                state.apply(&entry);
                show(&entry, &state);
            }
        }
    }
    if !running && state.stop.is_none() {
        let stop = Stop::paused(Pause::Signal, "the runner was killed");
        state.apply(&Entry { at: state.updated, event: Event::Stopped(stop) });
    }
    Ok((state, running))
}

/// Applies the result to the working copy. Returns the state, and whether it had been applied before.
pub async fn approve(app: &App, id: Option<&MissionId>, flags: &Flags) -> Result<(State, bool)> {
    let (given, folder) = (app.given(flags)?, app.find_mission(id)?);
    let (id, lock) = (folder.id.clone(), folder.lock().await?);
    let (_, before) = folder.record().load()?;
    if let Some(reason) = nothing_to_approve(&before) {
        return Err(Error::usage(format!("mission {id} {reason}")));
    }
    if before.phase() == Phase::WithProblems {
        app.warn(format_args!("mission {id} ended with problems; `nightcrew status` names them"));
    }

    let config = resume_config(app, &folder, given)?;
    let mission = Mission::open(folder, lock, app.checkout().await?, config).await?;
    show_progress(app, &mission);
    let refusal = mission.approve().await?;
    mission.recorder.clear_observers();
    mission.clean_up()?;
    if let Some(refusal) = refusal {
        return Err(Error::new(ErrorKind::Refused, refusal.message));
    }
    Ok((mission.state().clone(), before.applied.is_some()))
}

fn nothing_to_approve(state: &State) -> Option<&'static str> {
    match state.phase() {
        _ if state.spec.kind() == MissionKind::Review => Some("is a review, which has no result to apply"),
        _ if state.discarded => Some("was discarded; run it again"),
        Phase::Finished | Phase::WithProblems => None,
        Phase::Cancelled => Some("was cancelled; run it again"),
        _ => Some("has not ended; go on with `nightcrew resume`"),
    }
}

/// Returns the mission's state, or `None` if the mission was only on the remote.
pub async fn cancel(app: &App, id: Option<&MissionId>) -> Result<Option<State>> {
    let folder = match (app.find_mission(id), id) {
        (Err(_), Some(id)) if cancel_on_remote(app, id).await? => return Ok(None),
        (found, _) => found?,
    };
    if folder.is_running()? {
        folder.request_cancel()?;
        let stopped = async {
            while folder.is_running()? {
                tokio::time::sleep(POLL).await;
            }
            Ok::<_, Error>(())
        };
        // If it is still running then, taking its lock says so.
        tokio::time::timeout(MAX_WAIT, stopped).await.unwrap_or(Ok(()))?;
    }
    let (recorder, _lock) = end(&folder).await?;
    if folder.has_pushed() {
        cancel_on_remote(app, &folder.id).await?;
    }
    Ok(Some(recorder.state().clone()))
}

pub async fn discard(app: &App, id: Option<&MissionId>) -> Result<State> {
    let folder = app.find_mission(id)?;
    let (recorder, _lock) = end(&folder).await?;
    let branch = recorder.state().branch();
    app.checkout().await?.delete_branch(&branch).await?;
    recorder.record(Event::Discarded)?;
    Ok(recorder.state().clone())
}

/// Returns whether the remote had such a mission.
async fn cancel_on_remote(app: &App, id: &MissionId) -> Result<bool> {
    let checkout = app.checkout().await?;
    let Some(remote) = remote(app, &checkout) else { return Ok(false) };
    let scratch = pending_mission(app, &checkout, MissionId::generate()).await?;
    Ok(RemoteCheckpoints { store: &scratch.store, remote: &remote }.cancel(id).await?)
}

/// Ends a mission that is not running, unless it has ended by itself.
async fn end(folder: &Folder) -> Result<(Recorder, Lock)> {
    let lock = folder.lock().await?;
    let recorder = Recorder::open(&folder.record(), Redactor::default())?;
    if !recorder.state().has_ended() {
        folder.end_leftovers()?;
        recorder.record(Event::Stopped(Stop::cancelled()))?;
    }
    folder.mark_ended()?;
    Ok((recorder, lock))
}
