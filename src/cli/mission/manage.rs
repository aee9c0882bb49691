//! `nightcrew list`, `log`, `diff`, `status`, `approve`, `cancel` and `discard`

use serde_json::json;

use super::MissionArg;
use crate::app::mission::{
    inspect,
    manage::{self, Discarded},
};
use crate::cli::output::table;
use crate::cli::{App, Outcome, Output, SettingFlags};
use crate::console;
use crate::domain::spec::MissionKind;
use crate::domain::state::{Phase, State};
use crate::mission::{Approval, commits};
use crate::report::summary;

pub async fn status(MissionArg { id }: MissionArg, follow: bool, app: &App, output: Output) -> Outcome {
    let (state, running) = manage::status(app, id.as_ref(), follow).await?;
    output.print(&summary(&state), console::status(&state, running))
}

pub async fn approve(
    MissionArg { id }: MissionArg,
    commit: bool,
    flags: &SettingFlags,
    app: &App,
    output: Output,
) -> Outcome {
    let approval = if commit { Approval::Commit } else { Approval::Apply };
    let (state, was_applied) = manage::approve(app, id.as_ref(), approval, flags).await?;
    let done = match (state.changed_nothing(), was_applied) {
        (true, _) => "changed nothing",
        _ if commit => "is committed",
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
    let state = match manage::discard(app, id.as_ref()).await? {
        Discarded::Whole(state) => state,
        Discarded::Damaged(id) => {
            return output.print(&json!({"id": id}), format_args!("Mission {id} is discarded."));
        }
    };
    let applied = if state.applied.is_some() { " What was applied stays in the working copy." } else { "" };
    output.print(&summary(&state), format_args!("Mission {} is discarded.{applied}", state.spec.id))
}

pub fn list(app: &App, output: Output) -> Outcome {
    let missions = inspect::list(app)?;
    let describe = |state: &State| {
        let mut described = summary(state);
        described["goal"] = json!(state.spec.goal);
        described
    };
    let row = |state: &State| {
        let title = if state.spec.kind() == MissionKind::Review {
            "A review".to_owned()
        } else {
            commits::title(state)
        };
        let phase = if state.discarded { "discarded".to_owned() } else { state.phase().to_string() };
        [state.spec.id.to_string(), phase, state.spent.to_string(), title]
    };
    let text = if missions.is_empty() {
        "This repository has no mission yet.".to_owned()
    } else {
        table(missions.iter().map(row))
    };
    output.print(&json!({"missions": Vec::from_iter(missions.iter().map(describe))}), text)
}

pub fn log(MissionArg { id }: MissionArg, app: &App, output: Output) -> Outcome {
    let (entries, mut state) = inspect::log(app, id.as_ref())?;
    let lines = entries.iter().filter_map(|entry| {
        state.apply(entry);
        console::line(entry, &state)
    });
    let text = Vec::from_iter(lines).join("\n");
    output.print(&json!({"id": state.spec.id, "events": entries}), text)
}

pub async fn diff(MissionArg { id }: MissionArg, app: &App, output: Output) -> Outcome {
    output.print_patch(&inspect::diff(app, id.as_ref()).await?, &app.environment)
}
