//! What every run of a mission shares: configuring it, executing it and writing its reports.

use std::path::Path;
use std::time::SystemTime;

use super::interrupts::Interrupts;
use crate::app::{App, Error, Flags, Result};
use crate::ci::Job;
use crate::domain::event::{Pause, StopKind};
use crate::domain::spec::{Assignment, Delivery, Scope};
use crate::domain::state::State;
use crate::knowledge::write_beneath;
use crate::mission::{
    CleanUp, CommandsSource, Folder, Mission, Models, NewMission, PendingMission, RunConfig,
};
use crate::settings::{Layer, yaml};
use crate::{checkpoint, model, report};

const PLAN_FILE: &str = "plan.yml";

#[derive(Clone, Copy)]
pub struct RunOptions<'a> {
    pub flags: &'a Flags,
    /// The folder for the reports, the patch, the journal and the bundle.
    pub out: Option<&'a Path>,
}

/// How a run ended. The state holds the mission's id, and is worth reporting even beside an error.
pub struct RunResult {
    pub state: State,
    /// The change that a dry run made.
    pub diff: Option<String>,
    pub result: Result<()>,
    pub clean_up: CleanUp,
}

/// One run of a mission. Its deadline counts from when this is made.
pub struct Run<'a> {
    app: &'a App,
    out: Option<&'a Path>,
    began: SystemTime,
    pub interrupts: Interrupts,
}

impl<'a> Run<'a> {
    pub fn begin(app: &'a App, options: RunOptions<'a>) -> Result<Self> {
        Ok(Self { app, out: options.out, began: SystemTime::now(), interrupts: Interrupts::listen(app)? })
    }

    /// Starts a new mission and executes it.
    pub async fn start(
        &self,
        pending: PendingMission,
        new: NewMission,
        config: RunConfig,
    ) -> Result<RunResult> {
        self.execute(&pending.start(new, config).await?).await
    }

    /// Runs the mission until it stops, and writes the reports whatever the outcome.
    pub async fn execute(&self, mission: &Mission) -> Result<RunResult> {
        let mut result = Ok(());
        if !mission.state().has_ended() {
            show_progress(self.app, mission);
            let of_job = || Job::detect(&self.app.environment).ok()?.default_deadline(self.began);
            let due = self.interrupts.due(mission.settings().deadline.or_else(of_job));
            mission.set_deadline(due);
            let interrupt = self.interrupts.first(&mission.folder, due);
            result = mission.run(interrupt).await.map_err(Error::from);
        }
        mission.recorder.clear_observers();
        let state = mission.state().clone();
        if let Some(out) = self.out {
            result = result.and(write_out(self.app, mission, &state, out).await);
        }
        if is_handed_over(&state) && state.options.scope == Scope::Plan {
            result = result.and(self.write_plan(mission, &state));
        }
        let diff = match state.spec.delivery {
            Delivery::DryRun => Some(mission.store.diff(&state.spec.base, &state.head).await?),
            Delivery::Branch | Delivery::Unattended => None,
        };
        let diff = diff.map(|diff| mission.recorder.redactor.apply(&diff).into());
        Ok(RunResult { state, diff, result, clean_up: mission.clean_up() })
    }

    fn write_plan(&self, mission: &Mission, state: &State) -> Result<()> {
        let Some(plan) = &state.plan else { return Ok(()) };
        let (folder, text) =
            (self.out.unwrap_or(mission.folder.path()), yaml::write(plan).map_err(Error::could_not_run)?);
        let path = folder.join(PLAN_FILE).display().to_string();
        write_beneath(folder, PLAN_FILE, text.as_bytes())
            .map_err(|error| Error::could_not_run(format!("cannot write {path}: {error}")))?;
        self.app.note(format_args!(
            "The plan is in {path}. Edit it, and go on with `nightcrew resume --plan FILE`."
        ));
        Ok(())
    }
}

/// Stacks `given` on the settings that a mission started with.
pub fn recorded_layer(folder: &Folder, state: &State, given: Layer) -> Result<Layer> {
    Ok(given.over(folder.operator_settings()?).over(Layer::from_checkpoint(state.spec.settings.clone())?))
}

/// Resolves the run configuration, without models. The layer must include the project's settings.
pub fn run_config(app: &App, layer: Layer) -> Result<RunConfig> {
    let settings = app.resolve(layer.clone())?;
    Ok(RunConfig {
        environment: app.environment.clone(),
        settings,
        layer,
        models: None,
        scope: Scope::Whole,
        commands_source: CommandsSource::CacheOrAgent,
    })
}

/// Adds the models. Codemods, and a review that is switched off, go without where no key is set.
pub fn with_models(mut run_config: RunConfig, assignment: &Assignment) -> Result<RunConfig> {
    let optional = match assignment {
        Assignment::Goal => false,
        Assignment::Tasks { tasks } => tasks.tasks().iter().all(|task| task.run.is_some()),
        Assignment::Review { .. } => !run_config.settings.review,
    };
    run_config.models = match Models::new(&run_config.settings, &run_config.environment) {
        Err(model::Error::NoModel { .. }) if optional => None,
        models => Some(models?),
    };
    Ok(run_config)
}

/// The configuration for the next run of the mission in `folder`.
pub fn resume_config(app: &App, folder: &Folder, given: Layer) -> Result<RunConfig> {
    let (_, state) = folder.record().load()?;
    let mut run_config = run_config(app, recorded_layer(folder, &state, given)?)?;
    if !state.has_ended() {
        // Another key in the environment must not change the model unasked.
        run_config.settings.model = run_config.settings.model.or(state.options.model);
        run_config = with_models(run_config, &state.spec.assignment)?;
    }
    Ok(run_config)
}

pub fn show_progress(app: &App, mission: &Mission) {
    // The warnings of earlier runs still apply, and opening the mission may have added some.
    mission.state().warnings.iter().for_each(|warning| app.warn(&warning.text));
    mission.recorder.observe(app.frontend.progress(&app.environment));
}

/// Whether the run did all of its part, the plan or a shard, and left the rest to other runs.
pub fn is_handed_over(state: &State) -> bool {
    let is_paused = state.stop.as_ref().is_some_and(|stop| stop.kind == StopKind::Paused(Pause::Requested));
    is_paused && state.options.scope != Scope::Whole
}

async fn write_out(app: &App, mission: &Mission, state: &State, out: &Path) -> Result<()> {
    let patch = mission.store.patch(&state.spec.base, &state.head).await;
    let redacted = mission.recorder.redactor.apply_to_bytes(patch.as_deref().unwrap_or_default());
    let reports = report::write_out(out, &mission.folder.record(), state, &redacted);
    let (record, bundle) = (mission.folder.record(), out.join(checkpoint::BUNDLE));
    match (
        reports,
        checkpoint::write_bundle(&mission.store, &record, &mission.recorder.redactor, &bundle).await,
    ) {
        (Err(reports), Err(bundle)) => return Err(Error::could_not_run(format!("{reports}; and {bundle}"))),
        (Ok(()), Err(withheld @ checkpoint::Error::Withheld(_))) => app.warn(withheld),
        (reports, written) => reports.map_err(Error::from).and(Ok(written?))?,
    }
    Ok(patch.map(drop)?)
}
