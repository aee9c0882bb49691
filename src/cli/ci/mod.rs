//! `nightcrew ci`

mod launch;

use std::path::PathBuf;

use clap::ValueEnum;

use self::launch::{Launch, Launched};
use super::adopt::StopAfter;
use super::brief::Brief;
use super::interrupts::Interrupts;
use super::job::{self, JobArgs};
use super::workflow::{self, CiWorkflow, Role};
use super::{Exit, Failure, Invocation, Outcome};
use crate::ci::{Job, Level, Published, Runner};
use crate::report::{self, Layout, Summary};

#[derive(clap::Args)]
pub struct Args {
    /// What a schedule, a manual run or a push is to do [variable: NIGHTCREW_GOAL]
    goal: Option<String>,

    /// A YAML file with settings, and a goal or fixed tasks [variable: NIGHTCREW_MISSION]
    #[arg(long, value_name = "FILE")]
    mission: Option<PathBuf>,

    /// Push and post nothing; `nightcrew publish` does that later, from the --out folder
    #[arg(long)]
    no_publish: bool,

    /// Which results fail the job [default: problems] [variable: NIGHTCREW_FAIL_ON]
    #[arg(long, value_name = "WHEN")]
    fail_on: Option<FailOn>,

    /// Give every agent of a new mission or review a skill
    #[arg(long, value_name = "NAME")]
    skill: Vec<String>,

    #[command(flatten)]
    stop_after: StopAfter,

    #[command(flatten)]
    job: JobArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    /// Problems and a rejecting review; a pause only warns
    Problems,
    /// Those, and a pause
    Unfinished,
    /// Neither
    Never,
}

impl Args {
    pub async fn run(self, invocation: &Invocation) -> Outcome {
        let job = Job::detect(&invocation.environment)?;
        workflow::annotated(&job, self.run_in(invocation, &job).await)
    }

    async fn run_in(&self, invocation: &Invocation, job: &Job) -> Outcome {
        let fail_on = self.fail_on(job)?;
        let role = if self.no_publish { Role::Work } else { Role::Whole };
        let brief = Brief::new(self.goal.clone(), self.mission.clone(), &invocation.environment);
        let Some((mut workflow, pending)) =
            CiWorkflow::open(invocation, job, &brief, &self.job.settings, role).await?
        else {
            return Ok(Exit::Success);
        };
        let interrupts = Interrupts::listen()?;
        let launch = Launch {
            workflow: &workflow,
            goal: brief.goal,
            skills: &self.skill,
            scope: self.stop_after.scope(),
        };
        let mission = match interrupts.in_time("starting", launch.go(pending)).await? {
            Launched::Mission(mission) => mission,
            Launched::Nothing(why) => return workflow::pass(invocation, job, &why),
        };
        workflow.client.store = mission.store.clone();

        let group = Runner(job).group("nightcrew at work");
        let (state, ran) = job::drive(invocation, &mission, &interrupts, self.job.out.as_deref()).await;
        drop(group);
        invocation.output.print(&Summary::of(&state), report::markdown(&state, &Layout::default()))?;

        let exit = job::exit_for(&state);
        let is_handed_on = exit == Exit::Success && !state.has_ended();
        let published = match role {
            _ if state.stop.is_none() => Ok(Published::nothing("The mission broke off.")),
            Role::Whole if !is_handed_on => interrupts.in_time("publishing", workflow.publish(&state)).await,
            _ => Ok(Published::nothing("Nothing was pushed or posted: `nightcrew publish` does that.")),
        };
        if role == Role::Whole && (published.is_err() || state.stop.is_none()) {
            // The failure that it would report matters more.
            let _ = interrupts.in_time("posting", workflow.abandon()).await;
        }
        let published = workflow.conclude(&state, published);
        if let (Err(_), Err(unpublished)) = (&ran, &published) {
            invocation.output.warn(unpublished);
        }
        ran?;
        let level = match exit {
            Exit::Success => Level::Notice,
            _ if fail_on.apply(exit) == Exit::Success => Level::Warning,
            _ => Level::Error,
        };
        Runner(job).announce(level, &format!("{}\n{}", report::headline(&state), published?.note));
        if role == Role::Whole
            && state.has_ended()
            && let Err(failure) = interrupts.in_time("deleting old checkpoints", workflow.prune()).await
        {
            invocation.output.warn(failure);
        }
        Ok(fail_on.apply(exit))
    }

    fn fail_on(&self, job: &Job) -> Result<FailOn, Failure> {
        match (self.fail_on, job.var("NIGHTCREW_FAIL_ON")) {
            (None, Some(text)) => FailOn::from_str(text.trim(), true).map_err(|_| {
                Failure::usage(format!("NIGHTCREW_FAIL_ON is {text:?}; use problems, unfinished or never"))
            }),
            (flag, _) => Ok(flag.unwrap_or(FailOn::Problems)),
        }
    }
}

impl FailOn {
    fn apply(self, exit: Exit) -> Exit {
        match (self, exit) {
            (Self::Problems | Self::Never, Exit::Paused) | (Self::Never, Exit::WithProblems) => Exit::Success,
            _ => exit,
        }
    }
}
