//! Does what a CI event asks for, and publishes the result.

mod inputs;
mod launch;
mod publish;
mod workflow;

pub use self::inputs::Inputs;
use self::launch::Launch;
pub use self::publish::publish;
use self::workflow::CiWorkflow;
pub use self::workflow::{Handled, JobRole};
use super::mission::{Run, RunOptions, is_handed_over};
use super::{App, Result};
use crate::ci::{Job, Published, Runner};
use crate::domain::spec::Scope;
use crate::domain::state::State;
use crate::mission::{CleanUp, Mission};

/// A run that has stopped. Publishing is a step of its own, so that the report can be printed first.
pub struct Stopped<'a> {
    pub state: State,
    result: Result<()>,
    clean_up: CleanUp,
    workflow: CiWorkflow<'a>,
    run: Run<'a>,
    /// Holds the mission's lock.
    _mission: Mission,
}

pub async fn run<'a>(
    app: &'a App,
    job: &'a Job,
    inputs: Inputs,
    role: JobRole,
    skills: &[String],
    scope: Scope,
    options: RunOptions<'a>,
) -> Result<Handled<Stopped<'a>>> {
    let (mut workflow, pending) = match CiWorkflow::open(app, job, &inputs, options.flags, role).await? {
        Handled::Done(opened) => opened,
        Handled::Skipped(why) => return Ok(Handled::Skipped(why)),
    };
    let run = Run::begin(app, options)?;
    let launch = Launch { workflow: &workflow, goal: inputs.goal, skills, scope };
    let mission = match run.interrupts.unless_overdue("starting", launch.run(pending)).await? {
        Handled::Done(mission) => mission,
        Handled::Skipped(why) => return Ok(Handled::Skipped(why)),
    };
    workflow.client.store = mission.store.clone();
    let _group = Runner(job).group("nightcrew at work");
    let ended = run.execute(&mission).await?;
    Ok(Handled::Done(Stopped {
        state: ended.state,
        result: ended.result,
        clean_up: ended.clean_up,
        workflow,
        run,
        _mission: mission,
    }))
}

impl Stopped<'_> {
    /// Pushes and posts if this job may, and sets the job's outputs. An error of the run itself wins over one from here.
    pub async fn publish(self) -> Result<Published> {
        let Self { state, workflow, run: Run { interrupts, .. }, .. } = &self;
        let publishes = workflow.role == JobRole::Whole;
        let published = if state.stop.is_none() {
            Ok(Published::nothing("The mission broke off."))
        } else if publishes && !is_handed_over(state) {
            interrupts.unless_overdue("publishing", workflow.publish(state, std::future::ready(Ok(())))).await
        } else {
            Ok(Published::nothing("Nothing was pushed or posted: `nightcrew publish` does that."))
        };
        if publishes && (published.is_err() || state.stop.is_none()) {
            // The failure that it would report matters more.
            let _ = interrupts.unless_overdue("posting", workflow.post_failure()).await;
        }
        let published = workflow.set_outputs(state, published);
        match (&self.result, &published) {
            (Err(_), Err(unpublished)) => workflow.app.warn(unpublished),
            (Ok(()), Ok(_)) if publishes && state.has_ended() => {
                let pruned = interrupts.unless_overdue("deleting old checkpoints", workflow.prune()).await;
                pruned.unwrap_or_else(|error| workflow.app.warn(error));
            }
            _ => {}
        }
        self.clean_up.run().unwrap_or_else(|error| workflow.app.warn(error));
        self.result.and(published)
    }
}
