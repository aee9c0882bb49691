//! `nightcrew cancel` and `nightcrew discard`

use std::time::Duration;

use serde_json::json;

use super::job::Which;
use super::{Exit, Failure, Invocation, Outcome, adopt};
use crate::domain::event::{Event, Stop};
use crate::domain::state::Phase;
use crate::mission::{Folder, Lock, Recorder};
use crate::report::Summary;
use crate::text::redact::Redactor;

/// How long a running job is given to stop.
const PATIENCE: Duration = Duration::from_secs(60);

pub async fn cancel(which: Which, invocation: &Invocation) -> Outcome {
    let folder = match (which.find(invocation), &which.id) {
        (Err(_), Some(id)) if adopt::cancel_abroad(invocation, id).await? => {
            let text =
                format!("Mission {id} is cancelled. A job that is running it stops at its next checkpoint.");
            invocation.output.print(&json!({"id": id, "state": Phase::Cancelled}), text)?;
            return Ok(Exit::Success);
        }
        (found, _) => found?,
    };
    if folder.is_running()? {
        folder.request_cancel()?;
        let stopped = async {
            while folder.is_running()? {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            Ok::<_, Failure>(())
        };
        // If it is still running then, taking its lock says so.
        tokio::time::timeout(PATIENCE, stopped).await.unwrap_or(Ok(()))?;
    }
    let (recorder, _lock) = end(&folder).await?;
    if folder.was_shared() {
        adopt::cancel_abroad(invocation, &folder.id).await?;
    }
    let text = match recorder.state().phase() {
        Phase::Cancelled => format!("Mission {} is cancelled.", folder.id),
        phase => format!("Mission {} had already ended: {phase}.", folder.id),
    };
    invocation.output.print(&Summary::of(&recorder.state()), text)?;
    Ok(Exit::Success)
}

pub async fn discard(which: Which, invocation: &Invocation) -> Outcome {
    let folder = which.find(invocation)?;
    let (recorder, _lock) = end(&folder).await?;
    let checkout = invocation.checkout().await?;
    checkout.delete_branch(&folder.id.branch()).await?;
    recorder.record(Event::Discarded)?;
    let kept =
        if recorder.state().applied.is_some() { " What was applied stays in the working copy." } else { "" };
    invocation
        .output
        .print(&Summary::of(&recorder.state()), format_args!("Mission {} is discarded.{kept}", folder.id))?;
    Ok(Exit::Success)
}

/// Ends a mission that is not running, unless it has ended by itself.
async fn end(folder: &Folder) -> Result<(Recorder, Lock), Failure> {
    let lock = folder.lock().await?;
    let recorder = Recorder::open(&folder.record(), Redactor::default())?;
    if !recorder.state().has_ended() {
        folder.end_leftovers()?;
        recorder.record(Event::Stopped(Stop::cancelled()))?;
    }
    folder.tidy()?;
    Ok((recorder, lock))
}
