//! Continues a mission, which another machine may have begun.

use std::path::{Path, PathBuf};

use super::execute::resume_config;
use super::{Run, RunOptions, RunResult};
use crate::app::settings_files::{read_text, unreadable};
use crate::app::{App, Error, Result};
use crate::checkpoint;
use crate::ci::{Job, RepoClient};
use crate::domain::event::Event;
use crate::domain::money::Usd;
use crate::domain::session::Agent;
use crate::domain::shard::Shard;
use crate::domain::spec::{MissionId, Scope};
use crate::domain::state::State;
use crate::mission::{Folder, Mission, Restore, ResumeSources, RunConfig};
use crate::settings::{Layer, yaml};
use crate::store::{Checkout, Remote};

/// What a person gives a paused mission.
#[derive(Default)]
pub struct Input {
    pub message: Option<String>,
    pub plan: Option<PathBuf>,
}

impl Input {
    /// The events that bring it into the mission, or why it does not fit.
    fn events(self, state: &State) -> Result<Vec<Event>> {
        let (id, mut events) = (&state.spec.id, Vec::new());
        if let Some(text) = self.message {
            if state.open_questions().next().is_none() || text.trim().is_empty() {
                return Err(Error::usage(format!(
                    "--message answers a question, and either it is empty or mission {id} has none open"
                )));
            }
            events.push(Event::Answered { text });
        }
        if let Some(path) = self.plan {
            let has_begun = state.sessions.keys().any(|it| !matches!(it.agent, Agent::Setup | Agent::Lead));
            if state.plan.is_none() || has_begun || state.has_ended() {
                return Err(Error::usage(format!(
                    "the plan of mission {id} cannot be replaced; that needs a run with `--stop-after plan`"
                )));
            }
            let text = read_text(&path).map_err(|error| unreadable(&path, &error))?;
            let plan =
                yaml::parse(&text).map_err(|error| Error::usage(format!("{}: {error}", path.display())))?;
            events.push(Event::Replanned { plan });
        }
        Ok(events)
    }
}

/// A mission that has already ended is only reported, so a script may always resume.
pub async fn run(
    app: &App,
    id: Option<MissionId>,
    from: &[PathBuf],
    input: Input,
    options: RunOptions<'_>,
) -> Result<RunResult> {
    let (given, run) = (app.given(options.flags)?, Run::begin(app, options)?);
    let (sources, bundled) = resume_sources(app, from).await?;
    let id = match (id, bundled) {
        (Some(id), Some(bundled)) if id != bundled => {
            return Err(Error::usage(format!("--from holds mission {bundled}, not {id}; leave the id out")));
        }
        (Some(id), _) | (None, Some(id)) => id,
        (None, None) => app.find_mission(None)?.id,
    };
    let restoring = restore(app, &id, sources, given, input, |_| {});
    run.execute(&run.interrupts.unless_overdue("fetching the mission", restoring).await?).await
}

/// Does one shard of the plan that an earlier run wrote to the folder `from`.
pub async fn work(app: &App, from: &Path, shard: Shard, options: RunOptions<'_>) -> Result<RunResult> {
    let (given, run) = (app.given(options.flags)?, Run::begin(app, options)?);
    let (sources, id) = resume_sources(app, &[from.to_owned()]).await?;
    let (_, planned) = crate::journal::Record::at(from).load()?;
    let is_planned = planned.plan.is_some() || planned.solo.is_some() || planned.has_ended();
    let Some(id) = id.filter(|_| is_planned && planned.shard.is_none()) else {
        return Err(Error::usage(format!(
            "{} holds no plan to share out; name the --out folder of a job that ran with `--stop-after plan` and exited 0",
            from.display()
        )));
    };
    let take_share = |run_config: &mut RunConfig| {
        let graph = planned.plan.as_ref().map(|plan| &plan.tasks);
        run_config.scope = Scope::Tasks(graph.map(|graph| shard.tasks(graph)).unwrap_or_default());
        if let Some(graph) = graph.filter(|_| run_config.settings.budget != Usd::ZERO) {
            let share = shard.budget(graph, run_config.settings.budget.saturating_sub(planned.spent));
            // A budget of nothing would mean no limit.
            run_config.settings.budget = (planned.spent + share).max(Usd::from_nanos(1));
        }
    };
    let restoring = restore(
        app,
        &id,
        ResumeSources { shard: Some(shard), ..sources },
        given,
        Input::default(),
        take_share,
    );
    let mission = run.interrupts.unless_overdue("fetching the mission", restoring).await?;
    let ended = run.execute(&mission).await?;
    // The record and the commits stay, since a bundle may have been withheld.
    Ok(RunResult { result: ended.result.and_then(|()| Ok(mission.folder.mark_ended()?)), ..ended })
}

/// Opens the mission `id` from the source where it has come furthest. `adjust` may change the configuration.
pub async fn restore(
    app: &App,
    id: &MissionId,
    resume_sources: ResumeSources,
    given: Layer,
    input: Input,
    adjust: impl FnOnce(&mut RunConfig),
) -> Result<Mission> {
    let checkout = app.checkout().await?;
    let mut state_dir = app.environment.state_dir()?;
    // Several shards may share a machine, and none of them is the mission itself.
    state_dir.extend(resume_sources.shard.map(|shard| shard.slug()));
    let folder = Folder::new(&state_dir, id.clone());
    let lock = folder.lock().await?;
    let restore = Restore::fetch(&folder, &checkout, resume_sources).await?;

    let events = input.events(&folder.record().load()?.1)?;
    let mut run_config = resume_config(app, &folder, given)?;
    adjust(&mut run_config);
    let mut mission = Mission::open(folder, lock, checkout, run_config).await?;
    events.into_iter().try_for_each(|event| mission.recorder.record(event))?;
    mission.claim(restore, &app.environment).await?;
    Ok(mission)
}

/// The checkout's remote and the bundles in the `--from` folders, with the one mission that those hold.
///
/// A folder without a bundle belongs to a shard that was lost, and is skipped.
pub async fn resume_sources(app: &App, from: &[PathBuf]) -> Result<(ResumeSources, Option<MissionId>)> {
    let bundles = from.iter().map(|folder| folder.join(checkpoint::BUNDLE));
    let (bundles, missing): (Vec<_>, Vec<_>) = bundles.partition(|bundle| bundle.exists());
    if let ([], [first, ..]) = (&bundles[..], &missing[..]) {
        return Err(Error::usage(format!(
            "{} does not exist; --from takes a folder that --out wrote",
            first.display()
        )));
    }
    missing.iter().for_each(|bundle| app.warn(format!("{} does not exist", bundle.display())));
    let mut ids =
        bundles.iter().map(|bundle| checkpoint::mission_in(bundle)).collect::<Result<Vec<_>, _>>()?;
    ids.dedup();
    if let [one, other, ..] = &ids[..] {
        return Err(Error::usage(format!(
            "the --from folders hold different missions, {one} and {other}; name those of one"
        )));
    }
    let checkout = app.checkout().await?;
    Ok((
        ResumeSources { bundles, remote: remote(app, &checkout), may_push: true, ..ResumeSources::default() },
        ids.pop(),
    ))
}

/// The checkout's remote. In CI it carries the job's token.
pub(super) fn remote(app: &App, checkout: &Checkout) -> Option<Remote> {
    let of_job =
        Job::detect(&app.environment).ok().and_then(|job| RepoClient::remote_of(&job, checkout).ok());
    of_job.or_else(|| checkout.remote())
}
