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
use crate::journal;
use crate::mission::{Approval, Folder, Lock, Mission, Recorder};
use crate::store::{Checkout, Store};
use crate::text::redact::Redactor;
use crate::text::some_of;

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
    Ok((mark_if_killed(state, running), running))
}

/// A run that is gone and recorded no stop was killed.
pub(super) fn mark_if_killed(mut state: State, is_running: bool) -> State {
    if !is_running && state.stop.is_none() {
        let stop = Stop::paused(Pause::Signal, "the runner was killed");
        state.apply(&Entry { at: state.updated, event: Event::Stopped(stop) });
    }
    state
}

/// Applies the result to the working copy. Returns the state, and whether it had been applied before.
pub async fn approve(
    app: &App,
    id: Option<&MissionId>,
    approval: Approval,
    flags: &Flags,
) -> Result<(State, bool)> {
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
    let refusal = mission.approve(approval).await;
    mission.recorder.clear_observers();
    let cleaned = mission.clean_up().run();
    if let Some(refusal) = refusal? {
        return Err(Error::new(ErrorKind::Refused, refusal.message));
    }
    cleaned?;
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

pub enum Discarded {
    Whole(Box<State>),
    /// Its journal could not be read, so its whole folder is gone.
    Damaged(MissionId),
}

/// Refuses while the result's branch is the only place that has some commit of the user's.
pub async fn discard(app: &App, id: Option<&MissionId>) -> Result<Discarded> {
    let (folder, checkout) = (app.find_mission(id)?, app.checkout().await?);
    let state = match folder.record().load() {
        Ok((_, state)) => state,
        Err(error @ (journal::Error::Damaged { .. } | journal::Error::Headless(_))) => {
            let _lock = folder.lock().await?;
            app.warn(error);
            discard_damaged(app, &folder, &checkout).await?;
            return Ok(Discarded::Damaged(folder.id));
        }
        Err(error) => return Err(error.into()),
    };
    let branch = state.branch();
    if let own @ [_, ..] = &checkout.commits_only_on(&branch, state.result()).await?[..] {
        return Err(Error::new(
            ErrorKind::Refused,
            format!(
                "nothing was discarded, because only the branch {branch} has your commits {}; keep them with `git branch NAME \
             {branch}`, or delete the branch yourself",
                some_of(own, 5)
            ),
        ));
    }
    let (recorder, _lock) = end(&folder).await?;
    checkout.delete_branch(&branch).await?;
    recorder.record(Event::Discarded)?;
    Ok(Discarded::Whole(Box::new(recorder.state().clone())))
}

async fn discard_damaged(app: &App, folder: &Folder, checkout: &Checkout) -> Result<()> {
    folder.end_leftovers()?;
    let (branch, store) = (folder.id.branch(), Store::open(&folder.repository(), &app.environment)?);
    match checkout.tip_of(&branch).await {
        // Only the mission's own commits were ever written to its store.
        Some(tip) if store.has(&tip) && store.is_all_ours(checkout.head(), &tip).await.unwrap_or(false) => {
            checkout.delete_branch(&branch).await?
        }
        Some(_) => app.warn(format_args!("the branch {branch} stays, since it may have commits of yours")),
        None => {}
    }
    folder.remove();
    Ok(())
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
