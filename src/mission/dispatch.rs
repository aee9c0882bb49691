//! Runs the steps that the scheduler asks for, until the mission ends or must pause.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::{Error, Mission, Result};
use crate::domain::event::{Pause, Stop};
use crate::domain::schedule::{self, Step};

impl Mission {
    /// Works until the mission stops, or `interrupt` says why it must.
    ///
    /// An error leaves the mission paused as well, so no paid work is lost to it.
    pub async fn run(&self, interrupt: impl Future<Output = Stop>) -> Result<()> {
        let dispatched = tokio::select! {
            biased;
            stop = interrupt => Ok(Some(stop)),
            dispatched = self.dispatch() => dispatched,
            stop = Box::pin(self.keep_pushing()) => Ok(Some(stop)),
        };
        // By now every step has been dropped, and with it every command that it ran.
        self.folder.drop_ballast();
        let (stop, result) = match dispatched {
            Ok(stop) => (stop, Ok(())),
            Err(error) => match error.pause() {
                Some(pause) => (Some(pause), Ok(())),
                None => (Some(Stop::paused(Pause::Outage, error.to_string())), Err(error)),
            },
        };
        let result = match stop.filter(|_| !self.state().has_ended()) {
            Some(stop) => result.and(self.halt(stop).await),
            None => result,
        };
        result.and(Box::pin(self.let_go()).await)
    }

    /// `None` when the mission came to its end.
    async fn dispatch(&self) -> Result<Option<Stop>> {
        self.folder.take_ballast()?;
        self.recorder.inform(self.services.project.describe())?;
        self.services.warnings().try_for_each(|warning| self.recorder.warn(warning))?;

        let mut underway = FuturesUnordered::new();
        let (mut running, mut held) = (Vec::new(), Vec::new());
        let (mut pause, mut winding_down) = (None, false);
        loop {
            if running.is_empty() {
                self.catch_up().await?;
            }
            let steps = schedule::next(&self.state(), &running, &held);
            for step in steps.into_iter().filter(|step| !winding_down || matches!(step, Step::Merge(_))) {
                running.push(step.clone());
                underway.push(async move { (self.take(&step).await, step) });
            }
            let Some((result, step)) = underway.next().await else { break };
            running.retain(|other| *other != step);
            self.services
                .factory
                .take_denials()
                .into_iter()
                .try_for_each(|denial| self.recorder.warn(denial))?;

            // Calls in flight are paid for, so the others go on until they too are stopped.
            let Err(error) = result else { continue };
            let (Some(stop), true) = (error.pause(), error.spares_the_others()) else { return Err(error) };
            if !winding_down {
                pause = Some(stop);
            }
            winding_down |= !matches!(error, Error::TaskBudget { .. });
            held.push(step);
        }
        let done = || Stop::paused(Pause::Requested, "this job has done the part that it was asked for");
        Ok((!self.state().has_ended()).then(|| pause.unwrap_or_else(done)))
    }

    async fn take(&self, step: &Step) -> Result<()> {
        tracing::debug!(?step, "starting");
        // Boxed, or every step would be as large as the largest.
        match step {
            Step::Lead => Box::pin(self.lead()).await,
            Step::Work(task) => Box::pin(self.work(task)).await,
            Step::Merge(task) => Box::pin(self.merge(task)).await,
            Step::Resolve(task) => Box::pin(self.resolve(task)).await,
            Step::Verify => Box::pin(self.verify_head()).await,
            Step::Repair => Box::pin(self.repair()).await,
            Step::Measure => Box::pin(self.measure()).await,
            Step::Review => Box::pin(self.review()).await,
            Step::Learn => Box::pin(self.keep()).await,
            Step::Deliver => Box::pin(self.deliver()).await,
        }
    }

    /// Saves every agent's half-done files, and records why the mission stops.
    async fn halt(&self, stop: Stop) -> Result<()> {
        let open: Vec<_> = self.state().open_sessions().map(|(session, _)| session.clone()).collect();
        self.store.clear_locks()?;
        for session in open.iter().filter(|_| !stop.is_final()) {
            // The files are still at their desk, so this machine can resume all the same.
            if let Err(error) = self.park(session).await {
                tracing::warn!(agent = %session.agent, %error, "cannot save half-done files");
            }
        }
        self.recorder.stop(stop)
    }
}
