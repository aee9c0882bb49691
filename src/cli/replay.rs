//! `nightcrew replay`

use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::interrupts::Interrupts;
use super::job::{self, JobArgs, Which};
use super::{Exit, Failure, Invocation, Outcome, adopt};
use crate::domain::spec::MissionId;
use crate::domain::spec::{Delivery, MissionSpec};
use crate::mission::{Folder, NewMission, PendingMission, Restore, ResumeSources};
use crate::replay::{self, Tape};
use crate::store::{Checkout, Store};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    which: Which,

    /// Replay the mission that --out wrote to DIR
    #[arg(long, value_name = "DIR", conflicts_with = "id")]
    from: Option<PathBuf>,

    #[command(flatten)]
    job: JobArgs,
}

impl Args {
    /// The replay is a mission in a state folder of its own, so it is nobody's latest, and teaches nothing.
    pub async fn run(self, invocation: &Invocation) -> Outcome {
        let (given, scratch) = (invocation.given(&self.job.settings)?, scratch(invocation)?);
        let checkout = invocation.checkout().await?;
        let original = self.original(invocation, &checkout, scratch.path()).await?;
        let recorded = Tape::load(&original.record())?;
        let state_home = scratch.path().to_string_lossy();
        let environment = invocation.environment.vars().chain([("XDG_STATE_HOME", &*state_home)]).collect();
        let invocation = &Invocation { environment, ..invocation.clone() };

        let mut run_config =
            job::run_config(invocation, job::recorded_layer(&original, &recorded.state, given)?)?;
        let (models, pacer) = recorded.models();
        run_config.models = models;
        let interrupts = Interrupts::listen()?;
        let pending =
            PendingMission::new(checkout, &invocation.environment.state_dir()?, MissionId::generate())
                .await?;
        pending.store.take_objects(&Store::open(&original.repository(), &invocation.environment)?).await?;
        let MissionSpec { name, goal, context, assignment, base, trusted, source, skills, .. } =
            recorded.spec().clone();
        let delivery = Delivery::Branch;
        let new_mission =
            NewMission { name, goal, context, assignment, base, trusted, source, delivery, skills };
        let mission = pending.start(new_mission, run_config).await?;

        let (state, result) = tokio::select! {
            stopped = job::drive(invocation, &mission, &interrupts, self.job.out.as_deref()) => stopped,
            never = pacer.run(&mission) => match never {},
        };
        mission.checkout.delete_branch(&mission.folder.id.branch()).await?;
        result?;
        let comparison =
            replay::compare(&recorded, &Tape::load(&mission.folder.record())?, &mission.store).await?;
        invocation.output.print(&comparison, &comparison)?;
        Ok(match (state.has_ended(), comparison.same_result) {
            (false, _) => Exit::Paused,
            (true, true) => Exit::Success,
            (true, false) => Exit::WithProblems,
        })
    }

    /// The mission's folder on this machine, or a copy in `scratch` from a bundle or the remote.
    async fn original(
        &self,
        invocation: &Invocation,
        checkout: &Checkout,
        scratch: &Path,
    ) -> Result<Folder, Failure> {
        let (resume_sources, held) = adopt::resume_sources(invocation, self.from.as_slice()).await?;
        let id = match (held, self.which.find(invocation), &self.which.id) {
            (Some(id), ..) => id,
            (None, Err(_), Some(id)) => id.clone(),
            (None, found, _) => return found,
        };
        let folder = Folder::new(scratch, id);
        let _lock = folder.lock().await?;
        Restore::gather(&folder, checkout, ResumeSources { may_push: false, ..resume_sources }).await?;
        Ok(folder)
    }
}

/// Beside the missions, so that objects can be linked instead of copied.
fn scratch(invocation: &Invocation) -> Result<TempDir, Failure> {
    let state = invocation.environment.state_dir()?;
    let made = fs::create_dir_all(&state).and_then(|()| TempDir::with_prefix_in("replay-", &state));
    made.map_err(|error| {
        Failure::could_not_run(format!("cannot make a folder in {}: {error}", state.display()))
    })
}
