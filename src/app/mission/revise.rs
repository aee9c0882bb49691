//! Starts a mission that builds on another's result.

use super::execute::recorded_layer;
use super::start::pending_mission;
use super::{Run, RunOptions, RunResult, run_config, with_models};
use crate::app::{App, Error, Result};
use crate::domain::spec::{Assignment, Delivery, MissionId, Origin, Source};
use crate::mission::NewMission;
use crate::store::Store;

/// A result that has not been applied becomes part of the new one, so that approving that applies both.
pub async fn run(
    app: &App,
    id: Option<&MissionId>,
    text: &str,
    delivery: Delivery,
    options: RunOptions<'_>,
) -> Result<RunResult> {
    let folder = app.find_mission(id)?;
    let (_, earlier) = folder.record().load()?;
    let problem = match &earlier {
        _ if text.trim().is_empty() => {
            Some("cannot be revised without a text that says what should be different")
        }
        state if !state.has_ended() => Some("has not ended; go on with `nightcrew resume`"),
        state if !state.has_result() || state.discarded => {
            Some("has no result to build on; start a new one with `nightcrew run`")
        }
        _ => None,
    };
    problem.map_or(Ok(()), |problem| Err(Error::usage(format!("mission {} {problem}", folder.id))))?;
    let layer = recorded_layer(&folder, &earlier, app.given(options.flags)?)?;
    let config = with_models(run_config(app, layer)?, &Assignment::Goal)?;

    let (checkout, run) = (app.checkout().await?, Run::begin(app, options)?);
    let pending = pending_mission(app, &checkout, MissionId::generate()).await?;
    let trusted = pending.store.snapshot(&checkout).await?;
    let summary = earlier.description().description.or(earlier.solo.clone()).unwrap_or_default();
    let mut new = NewMission {
        name: earlier.spec.name.clone(),
        goal: text.to_owned(),
        context: Some(format!(
            "This revises an earlier mission. Its goal was:\n{}\n\n{summary}",
            earlier.spec.goal
        )),
        assignment: Assignment::Goal,
        base: trusted.clone(),
        trusted,
        source: Source::WorkingCopy,
        delivery,
        skills: earlier.spec.skills.clone(),
        origin: Origin { requester: checkout.user(), ..Origin::default() },
    };
    if earlier.applied.is_none() {
        pending.store.take_objects(&Store::open(&folder.repository(), &app.environment)?).await?;
        // The user may have committed to the result's branch.
        let tip = checkout.tip_of(&earlier.branch()).await.unwrap_or_else(|| earlier.result().clone());
        let has_base = pending.store.is_ancestor(&earlier.spec.base, &tip)?;
        new.base = if has_base {
            earlier.spec.base.clone()
        } else {
            checkout.merge_base(checkout.head(), &tip).await?
        };
        new.goal =
            format!("{}\n\nAfter seeing a first result, the maintainer adds:\n{text}", earlier.spec.goal);
        new.context =
            (!summary.is_empty()).then(|| format!("The first result was described like this:\n{summary}"));
        new.origin.revises = Some(tip);
    }
    run.start(pending, new, config).await
}
