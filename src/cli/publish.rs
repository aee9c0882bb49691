//! `nightcrew publish`. The folder may have been written by anyone, so nothing in it is run or passed on as it is.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::brief::Brief;
use super::workflow::{self, CiWorkflow, Role, Task};
use super::{Exit, Failure, Invocation, Outcome, SettingFlags, job};
use crate::checkpoint::{self, RemoteCheckpoints};
use crate::ci::{Job, Level, Published, Runner, Target};
use crate::domain::state::State;
use crate::journal::Record;

const LARGEST_JOURNAL: u64 = 256 << 20;

#[derive(clap::Args)]
pub struct Args {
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

impl Args {
    pub async fn run(self, invocation: &Invocation) -> Outcome {
        let job = Job::detect(&invocation.environment)?;
        workflow::annotated(&job, self.run_in(invocation, &job).await)
    }

    async fn run_in(self, invocation: &Invocation, job: &Job) -> Outcome {
        let brief = Brief::new(self.goal, self.mission, &invocation.environment);
        let Some((workflow, _draft)) =
            CiWorkflow::open(invocation, job, &brief, &self.settings, Role::Publish).await?
        else {
            return Ok(Exit::Success);
        };
        let state = read_state(&self.folder)?;
        if state.spec.is_review() != matches!(workflow.task, Task::Review(_)) {
            let holds = if state.spec.is_review() { "a review" } else { "a mission" };
            return Err(Failure::could_not_run(format!(
                "{} holds {holds}, and this job's event asks for none; publish it from the workflow run that made it",
                self.folder.display()
            )));
        }
        let publish = async {
            let Task::Mission(target) = &workflow.task else { return workflow.publish(&state).await };
            let bundle = self.folder.join(checkpoint::BUNDLE);
            checkpoint::read_bundle(&workflow.client.store, Some(&workflow.client.remote), &bundle).await?;
            let published = workflow.publish(&state).await?;
            // A paused mission cannot go on without its checkpoint. One that has ended can do without.
            match shelve(&workflow, target, &bundle).await {
                Err(failure) if state.has_ended() => invocation.output.warn(failure),
                shelved => shelved?,
            }
            workflow.prune().await.map(|()| published)
        };
        let Published { branch, pull, note, .. } = workflow.conclude(&state, publish.await)?;
        Runner(job).announce(Level::Notice, &note);
        let result = json!({"state": state.phase(), "branch": branch, "pull_request": pull, "message": note});
        invocation.output.print(&result, "")?;
        Ok(Exit::Success)
    }
}

async fn shelve(workflow: &CiWorkflow<'_>, target: &Target, bundle: &Path) -> Result<(), Failure> {
    let run_config = job::run_config(workflow.invocation, workflow.layer.clone())?;
    if run_config.settings.checkpoints {
        let checkpoints =
            RemoteCheckpoints { store: &workflow.client.store, remote: &workflow.client.remote };
        checkpoints.push_bundle(bundle, Some(target.name.as_str()), &run_config.redactor()?).await?;
    }
    Ok(())
}

/// A link could lead to any file that this job can read, and a pipe would never end.
fn read_state(folder: &Path) -> Result<State, Failure> {
    let record = Record::at(folder);
    let problem = match record.events().symlink_metadata() {
        Ok(found) if found.is_file() && found.len() <= LARGEST_JOURNAL => {
            return Ok(record.load().map_err(Failure::could_not_run)?.1);
        }
        Ok(_) => format!("must be a plain file of at most {} MiB", LARGEST_JOURNAL >> 20),
        Err(error) => format!("cannot be read: {error}"),
    };
    Err(Failure::could_not_run(format!(
        "{} {problem}; name the folder that `ci --out` wrote",
        record.events().display()
    )))
}
