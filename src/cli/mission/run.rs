//! `nightcrew run`, `revise`, `review`, `resume`, `work`, `replay` and `demo`

use std::path::PathBuf;

use super::{MissionArg, RunArgs, StopAfter, print_report};
use crate::app::mission::{RunResult, demo, replay, resume, revise, start};
use crate::cli::{App, Exit, Outcome, Output};
use crate::domain::shard::Shard;
use crate::domain::spec::{Delivery, MissionId};

#[derive(clap::Args)]
pub struct Run {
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

    /// The id of the new mission, for a caller that must know it beforehand
    #[arg(long, hide = true)]
    id: Option<MissionId>,

    #[command(flatten)]
    stop_after: StopAfter,

    #[command(flatten)]
    run: RunArgs,
}

impl Run {
    pub async fn run(self, app: &App, output: Output) -> Outcome {
        let delivery = match (self.dry_run, self.unattended) {
            (true, _) => Delivery::DryRun,
            (false, true) => Delivery::Unattended,
            (false, false) => Delivery::Branch,
        };
        let (id, scope) = (self.id.unwrap_or_else(MissionId::generate), self.stop_after.scope());
        let request = start::Request {
            id,
            goal: self.goal,
            mission_file: self.mission,
            delivery,
            skills: self.skill,
            scope,
        };
        report(app, output, start::run(app, request, self.run.options()).await?)
    }
}

#[derive(clap::Args)]
pub struct Revise {
    /// What should be different
    text: String,
    /// The mission whose result to build on [default: this repository's latest]
    #[arg(long)]
    id: Option<MissionId>,
    /// Apply a finished result to the working copy, uncommitted
    #[arg(long)]
    unattended: bool,
    #[command(flatten)]
    run: RunArgs,
}

impl Revise {
    pub async fn run(self, app: &App, output: Output) -> Outcome {
        let delivery = if self.unattended { Delivery::Unattended } else { Delivery::Branch };
        report(
            app,
            output,
            revise::run(app, self.id.as_ref(), &self.text, delivery, self.run.options()).await?,
        )
    }
}

#[derive(clap::Args)]
pub struct Review {
    /// What the change is to be merged into; settings, rules and hooks come from here [default: the default branch]
    #[arg(long, value_name = "REV")]
    base: Option<String>,

    /// The change; uncommitted work is no part of it
    #[arg(long, value_name = "REV", default_value = "HEAD")]
    head: String,

    /// Give the reviewer a skill
    #[arg(long, value_name = "NAME")]
    skill: Vec<String>,

    #[command(flatten)]
    run: RunArgs,
}

impl Review {
    pub async fn run(self, app: &App, output: Output) -> Outcome {
        let Self { base, head, skill, run } = self;
        report(app, output, start::review(app, base.as_deref(), &head, skill, run.options()).await?)
    }
}

#[derive(clap::Args)]
pub struct Resume {
    #[command(flatten)]
    mission: MissionArg,

    /// Go on from what --out wrote to DIR; name the folders of all shards to join them
    #[arg(long, value_name = "DIR", num_args = 1..)]
    from: Vec<PathBuf>,
    /// The answer to the question that the mission paused with
    #[arg(long, value_name = "TEXT")]
    message: Option<String>,
    /// Go on with this edited plan, if no task has begun
    #[arg(long, value_name = "FILE")]
    plan: Option<PathBuf>,

    #[command(flatten)]
    run: RunArgs,
}

impl Resume {
    pub async fn run(self, app: &App, output: Output) -> Outcome {
        let input = resume::Input { message: self.message, plan: self.plan };
        report(app, output, resume::run(app, self.mission.id, &self.from, input, self.run.options()).await?)
    }
}

#[derive(clap::Args)]
#[command(mut_arg("out", |out| out.required(true)))]
pub struct Work {
    /// The --out folder of the job that stopped after the plan
    #[arg(long, value_name = "DIR")]
    from: PathBuf,

    /// Which share of the tasks to do, counted from 1
    #[arg(long, value_name = "K/N")]
    shard: Shard,

    #[command(flatten)]
    run: RunArgs,
}

impl Work {
    pub async fn run(self, app: &App, output: Output) -> Outcome {
        report(app, output, resume::work(app, &self.from, self.shard, self.run.options()).await?)
    }
}

#[derive(clap::Args)]
pub struct Replay {
    #[command(flatten)]
    mission: MissionArg,

    /// Replay the mission that --out wrote to DIR
    #[arg(long, value_name = "DIR", conflicts_with = "id")]
    from: Option<PathBuf>,

    #[command(flatten)]
    run: RunArgs,
}

impl Replay {
    pub async fn run(self, app: &App, output: Output) -> Outcome {
        let (comparison, has_ended) =
            replay::run(app, self.mission.id.as_ref(), self.from, self.run.options()).await?;
        output.print(&comparison, &comparison)?;
        Ok(match (has_ended, comparison.same_result) {
            (false, _) => Exit::Paused,
            (true, true) => Exit::Success,
            (true, false) => Exit::WithProblems,
        })
    }
}

#[derive(clap::Args)]
pub struct Demo {
    /// An empty or new folder for the sample project and the reports [default: a temporary one, which is kept]
    dir: Option<PathBuf>,

    #[command(flatten)]
    run: RunArgs,
}

impl Demo {
    pub async fn run(self, app: &App, output: Output) -> Outcome {
        let (ended, project, out) = demo::run(app, self.dir.as_deref(), self.run.options()).await?;
        let (exit, page, project) = (report(app, output, ended)?, out.join("report.html"), project.display());
        app.note(format!("\nThe full report: {}\nThe change:      git -C {project} status", page.display()));
        Ok(exit)
    }
}

fn report(app: &App, output: Output, ended: RunResult) -> Outcome {
    let exit = print_report(app, output, &ended.state, ended.diff.as_deref())?;
    ended.clean_up.run()?;
    ended.result.map(|()| exit)
}
