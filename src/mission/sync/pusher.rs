//! Pushes checkpoints beside the mission's steps, which never wait for it while the allowance lasts.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use crate::checkpoint::{self, ClaimHolder};
use crate::domain::event::{Pause, Stop, StopKind};
use crate::domain::money::Usd;
use crate::journal::Record;
use crate::mission::allowance::Grant;
use crate::mission::{Error, Folder, Recorder, Result};
use crate::settings::Environment;
use crate::store;

const INTERVAL_VARIABLE: &str = "NIGHTCREW_CHECKPOINT_INTERVAL";
/// Files are saved twice as often, so at most 45 s of work are ever at risk.
const INTERVAL: Duration = Duration::from_secs(30);
const LONGEST_INTERVAL: Duration = Duration::from_secs(3600);
const INTERVALS_TO_A_CLAIM: u32 = 6;
const ALLOWANCES_TO_A_BUDGET: u64 = 10;
const ALLOWANCE_WITHOUT_BUDGET: Usd = Usd::from_nanos(5_000_000_000);
/// Pushes that must fail in a row before the remote counts as gone.
const TRIES: u32 = 3;
const LAST_PUSH_TIMEOUT: Duration = Duration::from_secs(120);
/// A cancelled CI job has 7.5 s to live, and the bundle is still to be written.
const URGENT_PUSH_TIMEOUT: Duration = Duration::from_secs(5);

pub struct CheckpointPusher {
    holder: Mutex<ClaimHolder>,
    record: Record,
    pub interval: Duration,
}

impl CheckpointPusher {
    /// Claims the mission before anything is spent. `None` if this run may not push, and goes on without.
    pub async fn start(
        holder: ClaimHolder,
        folder: &Folder,
        recorder: &Recorder,
        environment: &Environment,
    ) -> Result<Option<Self>> {
        let is_new = holder.is_first();
        folder.add_holder(holder.name())?;
        let pusher =
            Self { holder: Mutex::new(holder), record: folder.record(), interval: interval(environment)? };
        match pusher.renew(recorder).await {
            Ok(_) => {}
            Err(Error::Checkpoint(checkpoint::Error::Store(refused @ store::Error::Refused(_)))) => {
                recorder.warn(format!(
                    "No checkpoints are pushed, so the work survives only a clean pause, in mission.bundle: {refused}"
                ))?;
                return Ok(None);
            }
            // Nobody else knows a new mission, so nobody else can be spending on it.
            Err(Error::Checkpoint(checkpoint::Error::Store(_))) if is_new => {
                recorder.grant(next_grant(recorder))
            }
            Err(error) => return Err(error),
        }
        Ok(Some(pusher))
    }

    /// Pushes until the remote gives a reason to stop.
    pub async fn push_regularly(&self, recorder: &Recorder) -> Stop {
        let (allowance, mut failures) = (&recorder.allowance, 0);
        loop {
            match failures {
                0 => drop(timeout(self.interval, allowance.due.notified()).await),
                _ => sleep((self.interval * failures / 10).min(self.interval)).await,
            }
            match self.renew(recorder).await {
                Ok(Some(stop)) => return stop,
                Ok(None) => failures = 0,
                Err(taken @ Error::Checkpoint(checkpoint::Error::Taken(_))) => {
                    return Stop::paused(Pause::Outage, taken.to_string());
                }
                Err(error) => {
                    failures += 1;
                    tracing::debug!(%error, "cannot push a checkpoint");
                    if failures >= TRIES && allowance.is_exhausted() && recorder.state().reserved == Usd::ZERO
                    {
                        let message = format!(
                            "checkpoints cannot be pushed, and this job has spent what it may without them; resume \
                             with --from its --out folder ({error})"
                        );
                        return Stop::paused(Pause::Outage, message);
                    }
                }
            }
        }
    }

    /// Pushes the last checkpoint, and frees the mission for the next run.
    pub async fn release(&self, recorder: &Recorder) -> Result<()> {
        let stop = recorder.state().stop.as_ref().map(|stop| stop.kind);
        let limit = if matches!(stop, Some(StopKind::Paused(Pause::Signal | Pause::Deadline))) {
            URGENT_PUSH_TIMEOUT
        } else {
            LAST_PUSH_TIMEOUT
        };
        let mut holder = self.holder.lock().await;
        let push = holder.push(&self.record, &recorder.redactor, None);
        let cause = match timeout(limit, push).await {
            Ok(Ok(renewal)) => {
                return renewal.withheld.map_or(Ok(()), |withheld| recorder.warn(withheld));
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("the remote did not answer in {} s", limit.as_secs()),
        };
        recorder.warn(format!("The last checkpoint was not pushed, so only mission.bundle has it: {cause}"))
    }

    async fn renew(&self, recorder: &Recorder) -> Result<Option<Stop>> {
        let (grant, budget) = (next_grant(recorder), recorder.state().options.budget.unwrap_or(Usd::MAX));
        let claim = Some((grant.ceiling.min(budget), self.interval * INTERVALS_TO_A_CLAIM));
        let mut holder = self.holder.lock().await;
        let renewal = holder.push(&self.record, &recorder.redactor, claim).await?;
        recorder.grant(grant);
        renewal.withheld.map_or(Ok(()), |withheld| recorder.warn(withheld))?;
        Ok((renewal.cancel_requested || holder.is_mission_cancelled().await?).then(Stop::cancelled))
    }
}

fn next_grant(recorder: &Recorder) -> Grant {
    let state = recorder.state();
    let size = state.options.budget.map(|budget| Usd::from_nanos(budget.nanos() / ALLOWANCES_TO_A_BUDGET));
    recorder.allowance.next(state.spent + state.reserved, size.unwrap_or(ALLOWANCE_WITHOUT_BUDGET))
}

fn interval(environment: &Environment) -> Result<Duration> {
    let Some(text) = environment.var(INTERVAL_VARIABLE) else { return Ok(INTERVAL) };
    let interval =
        humantime::parse_duration(text.trim()).ok().filter(|it| !it.is_zero() && *it <= LONGEST_INTERVAL);
    interval.ok_or_else(|| Error::Interval { variable: INTERVAL_VARIABLE, text: text.to_owned() })
}
