//! Publishes what another job wrote. Anyone may have written that folder, so nothing in it is run or passed on as it is.

use std::future::ready;
use std::path::Path;

use super::Inputs;
use super::workflow::{CiWorkflow, Handled, JobRole, Task};
use crate::app::mission::run_config;
use crate::app::{App, Error, Flags, Result};
use crate::checkpoint;
use crate::ci::{Job, Published, Target};
use crate::domain::spec::MissionKind;
use crate::domain::state::State;
use crate::journal::Record;

const LARGEST_JOURNAL: u64 = 256 << 20;

pub async fn publish(
    app: &App,
    job: &Job,
    inputs: &Inputs,
    folder: &Path,
    flags: &Flags,
) -> Result<Handled<(State, Published)>> {
    let (workflow, _pending) = match CiWorkflow::open(app, job, inputs, flags, JobRole::Publish).await? {
        Handled::Done(opened) => opened,
        Handled::Skipped(why) => return Ok(Handled::Skipped(why)),
    };
    let state = read_state(folder)?;
    let is_review = state.spec.kind() == MissionKind::Review;
    if is_review != matches!(workflow.task, Task::Review(_)) {
        let holds = if is_review { "a review" } else { "a mission" };
        return Err(Error::could_not_run(format!(
            "{} holds {holds}, and this job's event asks for none; publish it from the workflow run that made it",
            folder.display()
        )));
    }
    let publish = async {
        let Task::Mission(target) = &workflow.task else {
            return workflow.publish(&state, ready(Ok(()))).await;
        };
        let bundle = folder.join(checkpoint::BUNDLE);
        checkpoint::read_bundle(&workflow.client.store, Some(&workflow.client.remote), &bundle).await?;
        // A paused mission cannot go on without its checkpoint. One that has ended can do without.
        let keep = async {
            match push_checkpoint(&workflow, target, &bundle).await {
                Err(failure) if state.has_ended() => app.warn(failure),
                pushed => pushed?,
            }
            Ok(())
        };
        let published = workflow.publish(&state, keep).await?;
        workflow.prune().await.map(|()| published)
    };
    let published = workflow.set_outputs(&state, publish.await)?;
    Ok(Handled::Done((state, published)))
}

async fn push_checkpoint(workflow: &CiWorkflow<'_>, target: &Target, bundle: &Path) -> Result<()> {
    let run_config = run_config(workflow.app, workflow.layer.clone())?;
    if run_config.settings.checkpoints {
        let checkpoints = workflow.client.checkpoints();
        checkpoints.push_bundle(bundle, Some(target.name.as_str()), &run_config.redactor()?).await?;
    }
    Ok(())
}

/// A link could lead to any file that this job can read, and a pipe would never end.
fn read_state(folder: &Path) -> Result<State> {
    let record = Record::at(folder);
    let problem = match record.events().symlink_metadata() {
        Ok(found) if found.is_file() && found.len() <= LARGEST_JOURNAL => {
            return Ok(record.load().map_err(Error::could_not_run)?.1);
        }
        Ok(_) => format!("must be a plain file of at most {} MiB", LARGEST_JOURNAL >> 20),
        Err(error) => format!("cannot be read: {error}"),
    };
    Err(Error::could_not_run(format!(
        "{} {problem}; name the folder that `ci --out` wrote",
        record.events().display()
    )))
}
