//! What the commands that run a mission share: fitting it out, driving it, and reporting on it.

use std::path::{Path, PathBuf};

use super::interrupts::Interrupts;
use super::{Exit, Failure, Invocation, Outcome, SettingFlags};
use crate::domain::event::{Pause, StopKind};
use crate::domain::spec::{Assignment, Delivery, MissionId, Scope};
use crate::domain::state::State;
use crate::mission::{Folder, Lock, Mission, Models, RunConfig};
use crate::report::{Layout, Summary};
use crate::settings::Layer;
use crate::{checkpoint, model, report};

/// The options of every command that runs a mission.
#[derive(clap::Args)]
pub struct JobArgs {
    /// Write the reports, the patch, the journal and the bundle to DIR
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    #[command(flatten)]
    pub settings: SettingFlags,
}

/// Names an existing mission.
#[derive(clap::Args)]
pub struct Which {
    /// The mission [default: this repository's latest]
    pub id: Option<MissionId>,
}

impl Which {
    pub fn find(&self, invocation: &Invocation) -> Result<Folder, Failure> {
        Ok(Folder::find(&invocation.environment.state_dir()?, invocation.root()?, self.id.as_ref())?)
    }
}

/// Stacks `given` on the settings that a mission started with.
pub fn recorded_layer(folder: &Folder, state: &State, given: Layer) -> Result<Layer, Failure> {
    Ok(given.over(folder.operator_settings()?).over(Layer::from_checkpoint(state.spec.settings.clone())?))
}

/// The outfit for `layer`, which already holds the project's settings. It has no model yet.
pub fn run_config(invocation: &Invocation, layer: Layer) -> Result<RunConfig, Failure> {
    let settings = invocation.resolve(layer.clone())?;
    Ok(RunConfig {
        environment: invocation.environment.clone(),
        settings,
        layer,
        models: None,
        scope: Scope::Whole,
    })
}

/// Adds the models. Codemods, and a review that is switched off, go without where no key is set.
pub fn with_models(mut run_config: RunConfig, assignment: &Assignment) -> Result<RunConfig, Failure> {
    let optional = match assignment {
        Assignment::Goal => false,
        Assignment::Tasks { tasks } => tasks.tasks().iter().all(|task| task.run.is_some()),
        Assignment::Review { .. } => !run_config.settings.review,
    };
    run_config.models = match Models::new(&run_config.settings, &run_config.environment) {
        Err(model::Error::NoModel) if optional => None,
        models => Some(models?),
    };
    Ok(run_config)
}

/// The outfit for the next job of the mission in `folder`.
pub fn resume_config(invocation: &Invocation, folder: &Folder, given: Layer) -> Result<RunConfig, Failure> {
    let (_, state) = folder.record().load()?;
    let mut run_config = run_config(invocation, recorded_layer(folder, &state, given)?)?;
    if !state.has_ended() {
        // Another key in the environment must not change the model unasked.
        run_config.settings.model = run_config.settings.model.or(state.options.model);
        run_config = with_models(run_config, &state.spec.assignment)?;
    }
    Ok(run_config)
}

/// Takes up the mission in `folder` to go on with it.
pub async fn take_up(
    invocation: &Invocation,
    folder: Folder,
    lock: Lock,
    given: Layer,
) -> Result<Mission, Failure> {
    let run_config = resume_config(invocation, &folder, given)?;
    let checkout = invocation.checkout().await?;
    Ok(Mission::take_up(folder, lock, checkout, run_config).await?)
}

/// Runs the mission until it stops, and writes `out` whatever the outcome.
///
/// The state is worth reporting even beside a failure.
pub async fn drive(
    invocation: &Invocation,
    mission: &Mission,
    interrupts: &Interrupts,
    out: Option<&Path>,
) -> (State, Result<(), Failure>) {
    let mut result = Ok(());
    if !mission.state().has_ended() {
        watch(invocation, mission);
        let interrupt = interrupts.first(&mission.folder, mission.settings().deadline);
        result = mission.run(interrupt).await.map_err(Failure::from);
    }
    mission.recorder.dismiss_observers();
    let state = mission.state().clone();
    if let Some(out) = out {
        result = result.and(write_out(invocation, mission, &state, out).await);
    }
    (state, result.and(mission.clean_up().map_err(Failure::from)))
}

/// Drives the mission, prints its report and gives the status that its state earns.
pub async fn carry_out(
    invocation: &Invocation,
    mission: &Mission,
    interrupts: &Interrupts,
    out: Option<&Path>,
) -> Outcome {
    let (state, result) = drive(invocation, mission, interrupts, out).await;
    let diff = match state.spec.delivery {
        Delivery::DryRun => Some(mission.store.diff(&state.spec.base, &state.head).await?),
        Delivery::Branch | Delivery::Unattended => None,
    };
    let diff = diff.as_deref().map(|diff| mission.recorder.redactor.apply(diff));
    let layout = Layout { patch: diff.as_deref(), ..Layout::default() };
    invocation.output.print(&Summary::of(&state), report::markdown(&state, &layout))?;
    result.map(|()| exit_for(&state))
}

/// Shows the mission's progress on stderr.
pub fn watch(invocation: &Invocation, mission: &Mission) {
    // Earlier jobs' warnings still stand, and taking the mission up may have added some.
    mission.state().warnings.iter().for_each(|warning| invocation.output.warn(&warning.text));
    let mut console = invocation.console();
    mission.recorder.observe(Box::new(move |entry, state| console.show(entry, state)));
}

pub fn exit_for(state: &State) -> Exit {
    match state.stop.as_ref().map(|stop| stop.kind) {
        Some(StopKind::Paused(Pause::Requested)) if state.options.scope != Scope::Whole => Exit::Success,
        Some(StopKind::Finished) => Exit::Success,
        Some(StopKind::WithProblems(_)) => Exit::WithProblems,
        Some(StopKind::Paused(_)) => Exit::Paused,
        Some(StopKind::Cancelled) => Exit::Cancelled,
        None => Exit::CouldNotRun,
    }
}

async fn write_out(
    invocation: &Invocation,
    mission: &Mission,
    state: &State,
    out: &Path,
) -> Result<(), Failure> {
    let patch = mission.store.patch(&state.spec.base, &state.head).await;
    let redacted = mission.recorder.redactor.apply_to_bytes(patch.as_deref().unwrap_or_default());
    let reports = report::write_out(out, &mission.folder.record(), state, &redacted);
    let (record, bundle) = (mission.folder.record(), out.join(checkpoint::BUNDLE));
    match checkpoint::write_bundle(&mission.store, &record, &mission.recorder.redactor, &bundle).await {
        Err(withheld @ checkpoint::Error::Withheld(_)) => invocation.output.warn(withheld),
        written => written?,
    }
    reports?;
    Ok(patch.map(drop)?)
}
