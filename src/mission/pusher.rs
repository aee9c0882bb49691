//! Pushes checkpoints beside the mission's steps, which never wait for it while the allowance lasts.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::{sleep, timeout};

use super::allowance::Grant;
use super::{Error, Mission, Result};
use crate::checkpoint::{self, ClaimHolder, Line, RemoteCheckpoints};
use crate::domain::event::{Pause, Stop, StopKind};
use crate::domain::money::Usd;
use crate::settings::Environment;
use crate::store::{self, Remote};

const INTERVAL_VARIABLE: &str = "NIGHTCREW_CHECKPOINT_INTERVAL";
/// Files are saved twice as often, so at most 45 s of work are ever at risk.
const INTERVAL: Duration = Duration::from_secs(30);
const LONGEST_INTERVAL: Duration = Duration::from_secs(3600);
const INTERVALS_TO_A_CLAIM: u32 = 6;
const ALLOWANCES_TO_A_BUDGET: u64 = 10;
const ALLOWANCE_WITHOUT_BUDGET: Usd = Usd::from_nanos(5_000_000_000);
/// Pushes that must fail in a row before the remote counts as gone.
const TRIES: u32 = 3;
const PATIENCE: Duration = Duration::from_secs(120);
/// A cancelled CI job has 7.5 s to live, and the bundle is still to be written.
const HURRY: Duration = Duration::from_secs(5);

pub(super) struct CheckpointPusher {
    holder: Mutex<ClaimHolder>,
    interval: Duration,
}

impl Mission {
    /// Keeps checkpoints of a new mission on `remote`, unless they are switched off.
    pub async fn share(&mut self, remote: Remote, environment: &Environment) -> Result<()> {
        if !self.settings().checkpoints {
            return Ok(());
        }
        let line = Line::of(&self.state());
        self.hold(
            ClaimHolder::new(RemoteCheckpoints { store: &self.store, remote: &remote }, line, None),
            environment,
        )
        .await
    }

    /// Claims the mission before anything is spent. A job that may not push goes on without.
    pub(super) async fn hold(&mut self, holder: ClaimHolder, environment: &Environment) -> Result<()> {
        let is_new = holder.is_first();
        self.folder.note_holder(holder.name())?;
        let pusher = CheckpointPusher { holder: Mutex::new(holder), interval: interval(environment)? };
        match self.renew(&pusher).await {
            Ok(_) => {}
            Err(Error::Checkpoint(checkpoint::Error::Store(refused @ store::Error::Refused(_)))) => {
                return self.recorder.warn(format!(
                    "No checkpoints are pushed, so the work survives only a clean pause, in mission.bundle: {refused}"
                ));
            }
            // Nobody else knows a new mission, so nobody else can be spending on it.
            Err(Error::Checkpoint(checkpoint::Error::Store(_))) if is_new => {
                self.recorder.grant(self.next_grant())
            }
            Err(error) => return Err(error),
        }
        self.save_every = Some(pusher.interval / 2);
        self.pusher = Some(pusher);
        Ok(())
    }

    /// Goes on until the remote gives a reason to stop.
    pub(super) async fn keep_pushing(&self) -> Stop {
        let Some(pusher) = &self.pusher else { return std::future::pending().await };
        let (allowance, mut failures) = (&self.recorder.allowance, 0);
        loop {
            match failures {
                0 => drop(timeout(pusher.interval, allowance.due.notified()).await),
                _ => sleep((pusher.interval * failures / 10).min(pusher.interval)).await,
            }
            match self.renew(pusher).await {
                Ok(Some(stop)) => return stop,
                Ok(None) => failures = 0,
                Err(taken @ Error::Checkpoint(checkpoint::Error::Taken(_))) => {
                    return Stop::paused(Pause::Outage, taken.to_string());
                }
                Err(error) => {
                    failures += 1;
                    tracing::debug!(%error, "cannot push a checkpoint");
                    if failures >= TRIES && allowance.is_exhausted() && self.state().reserved == Usd::ZERO {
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

    /// Pushes the last checkpoint, and frees the mission for the next job.
    pub(super) async fn let_go(&self) -> Result<()> {
        let Some(pusher) = &self.pusher else { return Ok(()) };
        let stop = self.state().stop.as_ref().map(|stop| stop.kind);
        let limit = if matches!(stop, Some(StopKind::Paused(Pause::Signal | Pause::Deadline))) {
            HURRY
        } else {
            PATIENCE
        };
        let (mut holder, record) = (pusher.holder.lock().await, self.folder.record());
        let push = holder.push(&record, &self.recorder.redactor, None);
        let cause = match timeout(limit, push).await {
            Ok(Ok(renewal)) => {
                return renewal.withheld.map_or(Ok(()), |withheld| self.recorder.warn(withheld));
            }
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("the remote did not answer in {} s", limit.as_secs()),
        };
        self.recorder
            .warn(format!("The last checkpoint was not pushed, so only mission.bundle has it: {cause}"))
    }

    async fn renew(&self, pusher: &CheckpointPusher) -> Result<Option<Stop>> {
        let (grant, budget) = (self.next_grant(), self.state().options.budget.unwrap_or(Usd::MAX));
        let claim = Some((grant.ceiling.min(budget), pusher.interval * INTERVALS_TO_A_CLAIM));
        let mut holder = pusher.holder.lock().await;
        let renewal = holder.push(&self.folder.record(), &self.recorder.redactor, claim).await?;
        self.recorder.grant(grant);
        renewal.withheld.map_or(Ok(()), |withheld| self.recorder.warn(withheld))?;
        Ok((renewal.cancel_requested || holder.is_mission_cancelled().await?).then(Stop::cancelled))
    }

    fn next_grant(&self) -> Grant {
        let state = self.state();
        let size =
            state.options.budget.map(|budget| Usd::from_nanos(budget.nanos() / ALLOWANCES_TO_A_BUDGET));
        self.recorder.allowance.next(state.spent + state.reserved, size.unwrap_or(ALLOWANCE_WITHOUT_BUDGET))
    }
}

fn interval(environment: &Environment) -> Result<Duration> {
    let Some(text) = environment.var(INTERVAL_VARIABLE) else { return Ok(INTERVAL) };
    let interval =
        humantime::parse_duration(text.trim()).ok().filter(|it| !it.is_zero() && *it <= LONGEST_INTERVAL);
    interval.ok_or_else(|| Error::Interval { variable: INTERVAL_VARIABLE, text: text.to_owned() })
}
