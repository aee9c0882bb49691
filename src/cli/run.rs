//! `nightcrew run`

use std::path::PathBuf;

use super::adopt::StopAfter;
use super::interrupts::Interrupts;
use super::job::{self, JobArgs};
use super::sources::{project_layer, read_mission_file};
use super::{Failure, Invocation, Outcome};
use crate::domain::spec::MissionId;
use crate::domain::spec::{Assignment, Delivery, Source};
use crate::mission::{NewMission, PendingMission};
use crate::settings::MissionFile;

#[derive(clap::Args)]
pub struct Args {
    /// What the team should do; wins over a mission file's goal
    goal: Option<String>,

    /// A YAML file with settings, and a goal or fixed tasks
    #[arg(long, value_name = "FILE")]
    mission: Option<PathBuf>,

    /// Apply a finished result to the working copy, uncommitted
    #[arg(long)]
    unattended: bool,

    /// Apply nothing, and print the diff; wins over --unattended
    #[arg(long)]
    dry_run: bool,

    /// Give every agent of this mission a skill
    #[arg(long, value_name = "NAME")]
    skill: Vec<String>,

    #[command(flatten)]
    stop_after: StopAfter,

    #[command(flatten)]
    job: JobArgs,
}

impl Args {
    /// As `run GOAL --unattended`.
    pub fn unattended(goal: &str, job: JobArgs) -> Self {
        Self {
            goal: Some(goal.into()),
            mission: None,
            unattended: true,
            dry_run: false,
            skill: Vec::new(),
            stop_after: StopAfter::default(),
            job,
        }
    }

    pub async fn run(self, invocation: &Invocation) -> Outcome {
        let file = self.mission.as_deref().map(read_mission_file).transpose()?.unwrap_or_default();
        let (goal, assignment) = assignment(self.goal, &file)?;
        let project = project_layer(invocation.root()?)?;
        let layer = invocation.given(&self.job.settings)?.over(file.layer).over(project);
        let run_config = job::run_config(invocation, layer)?;
        let checkout = invocation.checkout().await?;
        let mut run_config = job::with_models(run_config, &assignment)?;
        run_config.scope = self.stop_after.scope();

        let interrupts = Interrupts::listen()?;
        let pending = PendingMission::new(
            checkout.clone(),
            &invocation.environment.state_dir()?,
            MissionId::generate(),
        )
        .await?;
        let base = pending.store.snapshot(&checkout).await?;
        let new_mission = NewMission {
            name: file.name,
            goal,
            context: None,
            assignment,
            trusted: base.clone(),
            base,
            source: Source::WorkingCopy,
            delivery: match (self.dry_run, self.unattended) {
                (true, _) => Delivery::DryRun,
                (false, true) => Delivery::Unattended,
                (false, false) => Delivery::Branch,
            },
            skills: self.skill,
        };
        let mission = pending.start(new_mission, run_config).await?;
        job::carry_out(invocation, &mission, &interrupts, self.job.out.as_deref()).await
    }
}

/// The goal, and who is to plan it.
pub fn assignment(goal: Option<String>, file: &MissionFile) -> Result<(String, Assignment), Failure> {
    match (goal.filter(|goal| !goal.trim().is_empty()).or_else(|| file.goal.clone()), &file.tasks) {
        (goal, Some(tasks)) => Ok((goal.unwrap_or_default(), Assignment::Tasks { tasks: tasks.clone() })),
        (Some(goal), None) => Ok((goal, Assignment::Goal)),
        (None, None) => Err(Failure::usage(
            "there is nothing to do; give a goal, such as \"add a --json flag\", or a --mission file with `goal` or `tasks`",
        )),
    }
}
