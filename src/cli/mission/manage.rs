//! `nightcrew status`, `approve`, `cancel` and `discard`

use serde_json::json;

use super::MissionArg;
use crate::app::mission::manage;
use crate::cli::{App, Outcome, Output, SettingFlags};
use crate::console;
use crate::domain::state::Phase;
use crate::report::summary;

pub async fn status(MissionArg { id }: MissionArg, follow: bool, app: &App, output: Output) -> Outcome {
    let (state, running) = manage::status(app, id.as_ref(), follow).await?;
    output.print(&summary(&state), console::status(&state, running))
}

pub async fn approve(
    MissionArg { id }: MissionArg,
    flags: &SettingFlags,
    app: &App,
    output: Output,
) -> Outcome {
    let (state, was_applied) = manage::approve(app, id.as_ref(), flags).await?;
    let done = match (state.changed_nothing(), was_applied) {
        (true, _) => "changed nothing",
        (false, true) => "was already applied",
        (false, false) => "is applied to the working copy, uncommitted",
    };
    output.print(&summary(&state), format_args!("Mission {} {done}.", state.spec.id))
}

pub async fn cancel(MissionArg { id }: MissionArg, app: &App, output: Output) -> Outcome {
    let Some(state) = manage::cancel(app, id.as_ref()).await? else {
        let name = id.as_ref().map_or("", |id| id.as_str());
        let text =
            format!("Mission {name} is cancelled. A job that is running it stops at its next checkpoint.");
        return output.print(&json!({"id": id, "state": Phase::Cancelled}), text);
    };
    let text = match state.phase() {
        Phase::Cancelled => format!("Mission {} is cancelled.", state.spec.id),
        phase => format!("Mission {} had already ended: {phase}.", state.spec.id),
    };
    output.print(&summary(&state), text)
}

pub async fn discard(MissionArg { id }: MissionArg, app: &App, output: Output) -> Outcome {
    let state = manage::discard(app, id.as_ref()).await?;
    let applied = if state.applied.is_some() { " What was applied stays in the working copy." } else { "" };
    output.print(&summary(&state), format_args!("Mission {} is discarded.{applied}", state.spec.id))
}
