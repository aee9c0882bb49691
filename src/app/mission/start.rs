//! Starts a mission or a review from the working copy.

use std::path::PathBuf;

use super::{Run, RunOptions, RunResult, run_config, with_models};
use crate::app::{App, Error, Result, settings_files};
use crate::domain::Oid;
use crate::domain::spec::{Assignment, Delivery, MissionId, Origin, Scope, Source};
use crate::mission::{Folder, NewMission, PendingMission};
use crate::settings::MissionFile;
use crate::store::Checkout;
use crate::text;

const MESSAGE_BYTES: usize = 16 << 10;
const USUAL_BASES: [&str; 5] = ["origin/HEAD", "origin/main", "origin/master", "main", "master"];

pub struct Request {
    pub id: MissionId,
    pub goal: Option<String>,
    pub mission_file: Option<PathBuf>,
    pub delivery: Delivery,
    pub skills: Vec<String>,
    pub scope: Scope,
}

pub async fn run(app: &App, request: Request, options: RunOptions<'_>) -> Result<RunResult> {
    let Request { id, goal, mission_file, delivery, skills, scope } = request;
    let file =
        mission_file.as_deref().map(settings_files::read_mission_file).transpose()?.unwrap_or_default();
    let (goal, assignment) = assignment(goal, &file)?;
    let project = settings_files::project_layer(app.root()?)?;
    let config = run_config(app, app.given(options.flags)?.over(file.layer).over(project))?;
    let checkout = app.checkout().await?;
    let mut config = with_models(config, &assignment)?;
    config.scope = scope;

    let run = Run::begin(app, options)?;
    let pending = pending_mission(app, &checkout, id).await?;
    let base = pending.store.snapshot(&checkout).await?;
    let (name, trusted, source) = (file.name, base.clone(), Source::WorkingCopy);
    let origin = Origin { requester: checkout.user(), ..Origin::default() };
    let new =
        NewMission { name, goal, context: None, assignment, base, trusted, source, delivery, skills, origin };
    run.start(pending, new, config).await
}

/// Reviews the revision `head`, as a change to `target` or else to the default branch.
pub async fn review(
    app: &App,
    target: Option<&str>,
    head: &str,
    skills: Vec<String>,
    options: RunOptions<'_>,
) -> Result<RunResult> {
    let given = app.given(options.flags)?;
    let checkout = app.checkout().await?;
    let head = checkout.resolve(head).await?;
    let trusted = match target {
        Some(revision) => checkout.resolve(revision).await?,
        None => default_branch(&checkout).await?,
    };
    let base = checkout.merge_base(&trusted, &head).await?;

    let run = Run::begin(app, options)?;
    let pending = pending_mission(app, &checkout, MissionId::generate()).await?;
    for commit in [&trusted, &base, &head] {
        pending.store.import(&checkout, commit).await?;
    }
    // There is no goal, so the author's own words must say what the change is for.
    let messages = pending.store.messages(&base, &head).await?;
    let context = format!("The change's commit messages:\n{}", text::clip(&messages, MESSAGE_BYTES));
    let assignment = Assignment::Review { head };
    let config = run_config(app, given.over(settings_files::project_layer_at(&pending.store, &trusted)?))?;
    let config = with_models(config, &assignment)?;
    let new_mission = NewMission {
        name: None,
        goal: String::new(),
        context: Some(context),
        assignment,
        base,
        trusted,
        source: Source::WorkingCopy,
        delivery: Delivery::Branch,
        skills,
        origin: Origin::default(),
    };
    run.start(pending, new_mission, config).await
}

pub(in crate::app) async fn pending_mission(
    app: &App,
    checkout: &Checkout,
    id: MissionId,
) -> Result<PendingMission> {
    let state_dir = app.environment.state_dir()?;
    if Folder::new(&state_dir, id.clone()).path().exists() {
        return Err(Error::usage(format!("there is already a mission {id}; run the command again")));
    }
    Ok(PendingMission::new(checkout.clone(), &state_dir, id).await?)
}

/// The goal, and who is to plan it.
pub fn assignment(goal: Option<String>, file: &MissionFile) -> Result<(String, Assignment)> {
    match (goal.filter(|goal| !goal.trim().is_empty()).or_else(|| file.goal.clone()), &file.tasks) {
        (goal, Some(tasks)) => Ok((goal.unwrap_or_default(), Assignment::Tasks { tasks: tasks.clone() })),
        (Some(goal), None) => Ok((goal, Assignment::Goal)),
        (None, None) => Err(Error::usage(
            "there is nothing to do; give a goal, such as \"add a --json flag\", or a --mission file with `goal` or `tasks`",
        )),
    }
}

async fn default_branch(checkout: &Checkout) -> Result<Oid> {
    for name in USUAL_BASES {
        if let Ok(commit) = checkout.resolve(name).await {
            return Ok(commit);
        }
    }
    Err(Error::usage("cannot tell which branch the change is for; name it with --base"))
}
