//! What the commands share that take up a mission which another machine may have begun.

use std::path::PathBuf;

use super::{Failure, Invocation, job};
use crate::checkpoint::{self, RemoteCheckpoints};
use crate::ci::{Job, RepoClient};
use crate::domain::spec::{MissionId, Scope};
use crate::mission::{Folder, Mission, PendingMission, Restore, ResumeSources, RunConfig};
use crate::settings::Layer;
use crate::store::{Checkout, Remote};

#[derive(Default, clap::Args)]
pub struct StopAfter {
    /// Pause once the tasks are planned, for `nightcrew work` to share them out
    #[arg(long, value_name = "PHASE")]
    stop_after: Option<Phase>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Phase {
    Plan,
}

impl StopAfter {
    pub fn scope(&self) -> Scope {
        self.stop_after.map_or(Scope::Whole, |Phase::Plan| Scope::Plan)
    }
}

/// Takes up the mission `id` from wherever it has come furthest. `adjust` has the last word on this job's terms.
pub async fn resume(
    invocation: &Invocation,
    id: &MissionId,
    resume_sources: ResumeSources,
    given: Layer,
    adjust: impl FnOnce(&mut RunConfig),
) -> Result<Mission, Failure> {
    let checkout = invocation.checkout().await?;
    let mut state_dir = invocation.environment.state_dir()?;
    // Several shards may share a machine, and none of them is the mission itself.
    state_dir.extend(resume_sources.shard.map(|shard| shard.slug()));
    let folder = Folder::new(&state_dir, id.clone());
    let lock = folder.lock().await?;
    let restore = Restore::gather(&folder, &checkout, resume_sources).await?;

    let mut run_config = job::resume_config(invocation, &folder, given)?;
    adjust(&mut run_config);
    let mut mission = Mission::take_up(folder, lock, checkout, run_config).await?;
    mission.arrive(restore, &invocation.environment).await?;
    Ok(mission)
}

/// The checkout's remote and the bundles in the `--from` folders, with the one mission that those hold.
///
/// A folder without a bundle is a lost shard's, and is passed over.
pub async fn resume_sources(
    invocation: &Invocation,
    from: &[PathBuf],
) -> Result<(ResumeSources, Option<MissionId>), Failure> {
    let bundles = from.iter().map(|folder| folder.join(checkpoint::BUNDLE));
    let (bundles, missing): (Vec<_>, Vec<_>) = bundles.partition(|bundle| bundle.exists());
    if let ([], [first, ..]) = (&bundles[..], &missing[..]) {
        return Err(Failure::usage(format!(
            "{} does not exist; --from takes a folder that --out wrote",
            first.display()
        )));
    }
    missing.iter().for_each(|bundle| invocation.output.warn(format!("{} does not exist", bundle.display())));
    let mut ids =
        bundles.iter().map(|bundle| checkpoint::mission_in(bundle)).collect::<Result<Vec<_>, _>>()?;
    ids.dedup();
    if let [one, other, ..] = &ids[..] {
        return Err(Failure::usage(format!(
            "the --from folders hold different missions, {one} and {other}; name those of one"
        )));
    }
    let checkout = invocation.checkout().await?;
    Ok((
        ResumeSources {
            bundles,
            remote: remote(invocation, &checkout),
            may_push: true,
            ..ResumeSources::default()
        },
        ids.pop(),
    ))
}

/// Asks that a mission on the checkout's remote be cancelled. Says whether there was one to cancel.
pub async fn cancel_abroad(invocation: &Invocation, id: &MissionId) -> Result<bool, Failure> {
    let checkout = invocation.checkout().await?;
    let Some(remote) = remote(invocation, &checkout) else { return Ok(false) };
    let scratch =
        PendingMission::new(checkout, &invocation.environment.state_dir()?, MissionId::generate()).await?;
    Ok(RemoteCheckpoints { store: &scratch.store, remote: &remote }.cancel(id).await?)
}

/// In CI, with the job's token.
fn remote(invocation: &Invocation, checkout: &Checkout) -> Option<Remote> {
    let of_job =
        Job::detect(&invocation.environment).ok().and_then(|job| RepoClient::remote_of(&job, checkout).ok());
    of_job.or_else(|| checkout.remote())
}
