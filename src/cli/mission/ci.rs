//! `nightcrew ci` and `nightcrew publish`

use std::path::PathBuf;

use clap::ValueEnum;
use serde_json::json;

use super::{RunArgs, StopAfter, print_report};
use crate::app::ci::{self, Handled, Inputs, JobRole};
use crate::app::{App, Error, Result};
use crate::ci::{Job, Level, Published, Runner};
use crate::cli::{Exit, Outcome, Output, SettingFlags};
use crate::domain::state::{Phase, State};
use crate::report;

#[derive(clap::Args)]
pub struct Ci {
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
    run: RunArgs,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    /// Problems and a rejecting review; a pause only warns
    Problems,
    /// Those, and a pause
    Unfinished,
    /// Any result that is not green
    NotGreen,
    /// None of these
    Never,
}

impl Ci {
    pub async fn run(self, app: &App, output: Output) -> Outcome {
        in_job(app, async |job| {
            let fail_on = self.fail_on(job)?;
            let role = if self.no_publish { JobRole::Work } else { JobRole::Whole };
            let inputs = Inputs::new(self.goal.clone(), self.mission.clone(), &app.environment);
            let (scope, options) = (self.stop_after.scope(), self.run.options());
            let stopped = match ci::run(app, job, inputs, role, &self.skill, scope, options).await? {
                Handled::Done(stopped) => stopped,
                Handled::Skipped(why) => return skip(job, output, &why),
            };
            let (exit, headline) =
                (print_report(app, output, &stopped.state, None)?, report::headline(&stopped.state));
            let exit = fail_on.judge(exit, &stopped.state);
            let level = match exit {
                Exit::Success => Level::Notice,
                _ if fail_on.apply(exit) == Exit::Success => Level::Warning,
                _ => Level::Error,
            };
            Runner(job).announce(level, &format!("{headline}\n{}", stopped.publish().await?.note));
            Ok(fail_on.apply(exit))
        })
        .await
    }

    fn fail_on(&self, job: &Job) -> Result<FailOn> {
        match (self.fail_on, job.var("NIGHTCREW_FAIL_ON")) {
            (None, Some(text)) => FailOn::from_str(text.trim(), true).map_err(|_| {
                Error::usage(format!(
                    "NIGHTCREW_FAIL_ON is {text:?}; use problems, unfinished, not-green or never"
                ))
            }),
            (flag, _) => Ok(flag.unwrap_or(FailOn::Problems)),
        }
    }
}

impl FailOn {
    /// A finished mission that is not green counts as one with problems, if that was asked for.
    fn judge(self, exit: Exit, state: &State) -> Exit {
        let is_doubtful = state.phase() == Phase::Finished && !report::is_green(state);
        if is_doubtful && matches!(self, Self::NotGreen) { Exit::WithProblems } else { exit }
    }

    fn apply(self, exit: Exit) -> Exit {
        match (self, exit) {
            (Self::Problems | Self::Never, Exit::Paused) | (Self::Never, Exit::WithProblems) => Exit::Success,
            _ => exit,
        }
    }
}

#[derive(clap::Args)]
pub struct Publish {
    /// The --out folder of `nightcrew ci --no-publish` for the same event
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The goal that `ci` was given, which names the branch [variable: NIGHTCREW_GOAL]
    #[arg(long)]
    goal: Option<String>,

    /// The mission file that `ci` was given, which names the branch [variable: NIGHTCREW_MISSION]
    #[arg(long, value_name = "FILE")]
    mission: Option<PathBuf>,

    #[command(flatten)]
    settings: SettingFlags,
}

impl Publish {
    pub async fn run(self, app: &App, output: Output) -> Outcome {
        let inputs = Inputs::new(self.goal, self.mission, &app.environment);
        in_job(app, async |job| match ci::publish(app, job, &inputs, &self.folder, &self.settings).await? {
            Handled::Skipped(why) => skip(job, output, &why),
            Handled::Done((state, Published { branch, pull, note, .. })) => {
                Runner(job).announce(Level::Notice, &note);
                let result =
                    json!({"state": state.phase(), "branch": branch, "pull_request": pull, "message": note});
                output.print(&result, "")
            }
        })
        .await
    }
}

/// Runs `command`, and shows its error on the job's page too, where people look first.
async fn in_job(app: &App, command: impl AsyncFnOnce(&Job) -> Outcome) -> Outcome {
    let job = Job::detect(&app.environment)?;
    command(&job).await.inspect_err(|error| Runner(&job).flag_failure(&error.to_string()))
}

/// Ends a job that has nothing to do, and says why.
fn skip(job: &Job, output: Output, why: &str) -> Outcome {
    Runner(job).announce(Level::Notice, why);
    Runner(job).summarize(why, None)?;
    output.print(&json!({"state": null, "message": why}), "")
}
