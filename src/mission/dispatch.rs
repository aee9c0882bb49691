//! Runs the steps that the scheduler asks for, until the mission ends or must pause.

use std::convert::Infallible;

use futures_util::StreamExt;
use futures_util::future::OptionFuture;
use futures_util::stream::FuturesUnordered;
use tracing::Instrument;

use super::session::SessionRunner;
use super::steps::deliver::{Approval, Deliverer};
use super::steps::{commands, integrate, learn, measure, plan, rebase, review, verify, work};
use super::{Error, Mission, Result, Workspaces};
use crate::domain::commands::Commands;
use crate::domain::event::{Pause, Stop};
use crate::domain::schedule::{self, Step};
use crate::domain::spec::MissionKind;
use crate::workspace::Purpose;

impl Mission {
    /// Works until the mission stops, or `interrupt` says why it must.
    ///
    /// An error leaves the mission paused as well, so no paid work is lost to it.
    pub async fn run(&self, interrupt: impl Future<Output = Stop>) -> Result<()> {
        let span = tracing::debug_span!("mission", id = %self.folder.id);
        let pushing = self.pusher.as_ref().map(|pusher| Box::pin(pusher.push_regularly(&self.recorder)));
        let compiling = Box::pin(self.compile_ahead());
        let dispatched = tokio::select! {
            biased;
            stop = interrupt => Ok(Some(stop)),
            dispatched = self.dispatch().instrument(span.clone()) => dispatched,
            never = compiling.instrument(span.clone()) => match never {},
            Some(stop) = OptionFuture::from(pushing).instrument(span) => Ok(Some(stop)),
        };
        // By now every step has been dropped, and with it every command that it ran.
        self.folder.release_disk_space();
        let (stop, result) = match dispatched {
            Ok(stop) => (stop, Ok(())),
            Err(error) => match error.pause() {
                Some(pause) => (Some(pause), Ok(())),
                None => (
                    Some(Stop { cause: error.cause(), ..Stop::paused(Pause::Outage, error.to_string()) }),
                    Err(error),
                ),
            },
        };
        let result = match stop.filter(|_| !self.state().has_ended()) {
            Some(stop) => result.and(self.halt(stop).await),
            None => result,
        };
        let Some(pusher) = &self.pusher else { return result };
        result.and(Box::pin(pusher.release(&self.recorder)).await)
    }

    /// Applies the result to the working copy, or says why not and changes nothing.
    pub async fn approve(&self, approval: Approval) -> Result<Option<Stop>> {
        self.deliverer().approve(approval).await
    }

    /// Compiles the dependencies while the agents think, first for them and then for Verify.
    async fn compile_ahead(&self) -> Infallible {
        let first_steps = schedule::next(&self.state(), &[], &[]);
        if first_steps.iter().any(|step| matches!(step, Step::Lead | Step::Work(_))) {
            for purpose in [Purpose::Agents, Purpose::Verify] {
                self.workspaces().factory.compile_dependencies(purpose).await;
            }
        }
        std::future::pending().await
    }

    /// `None` when the mission came to its end.
    async fn dispatch(&self) -> Result<Option<Stop>> {
        self.folder.reserve_disk_space()?;
        if self.state().spec.kind() == MissionKind::Change {
            self.services.commit_style.try_key(&self.store).await?;
        }
        self.recorder.inform(self.workspaces().factory.project().describe())?;
        self.services.warnings().try_for_each(|warning| self.recorder.warn(warning))?;

        let mut underway = FuturesUnordered::new();
        let (mut running, mut held) = (Vec::new(), Vec::new());
        let (mut pause, mut winding_down) = (None, false);
        loop {
            if let Some(base) = self.new_base.as_ref().filter(|_| running.is_empty()) {
                rebase::run(&self.recorder, &self.store, &self.workspaces().verifier, base).await?;
            }
            let steps = schedule::next(&self.state(), &running, &held);
            for step in steps.into_iter().filter(|step| !winding_down || matches!(step, Step::Merge(_))) {
                running.push(step.clone());
                let span = span_of(&step);
                underway.push(async move { (self.run_step(&step).await, step) }.instrument(span));
            }
            let Some((result, step)) = underway.next().await else { break };
            running.retain(|other| *other != step);
            self.workspaces()
                .factory
                .take_denials()
                .into_iter()
                .try_for_each(|denial| self.recorder.warn(denial))?;

            // Calls in flight are paid for, so the others go on until they too are stopped.
            let Err(error) = result else { continue };
            let (Some(stop), true) = (error.pause(), error.lets_others_finish()) else { return Err(error) };
            if !winding_down {
                pause = Some(stop);
            }
            winding_down |= !matches!(error, Error::TaskBudget { .. } | Error::Question(_));
            held.push(step);
        }
        let done = || Stop::paused(Pause::Requested, "this job has done the part that it was asked for");
        Ok((!self.state().has_ended()).then(|| pause.unwrap_or_else(done)))
    }

    /// Gives each step the parts of the mission that it uses.
    async fn run_step(&self, step: &Step) -> Result<()> {
        tracing::debug!(?step, "starting");
        let (Self { recorder, store, services, .. }, verifier) = (self, &self.workspaces().verifier);
        let (sessions, settings) = (self.sessions(), &services.settings);
        // Boxed, or every step would be as large as the largest.
        match step {
            Step::ChooseCommands => Box::pin(self.choose_commands()).await,
            Step::Lead => Box::pin(plan::run(sessions, store, settings.team, settings.team_threshold)).await,
            Step::Work(task) => Box::pin(work::run(sessions, task)).await,
            Step::Merge(task) => Box::pin(integrate::merge(recorder, store, task)).await,
            Step::Resolve(task) => Box::pin(integrate::resolve(sessions, task)).await,
            Step::Verify => Box::pin(verify::run(recorder, store, verifier)).await,
            Step::Repair => Box::pin(integrate::repair(sessions, recorder, store)).await,
            Step::Measure => Box::pin(measure::run(recorder, verifier)).await,
            Step::Review(edits) => {
                Box::pin(review::run(sessions, recorder, store, verifier, &services.evidence_file, *edits))
                    .await
            }
            Step::Learn => Box::pin(learn::run(recorder, store, verifier, &services.evidence_file)).await,
            Step::Deliver => Box::pin(self.deliverer().run()).await,
        }
    }

    async fn choose_commands(&self) -> Result<()> {
        let Self { folder, store, recorder, services, .. } = self;
        let open = |commands: &Commands| {
            let factory = services.factory(Some(commands))?;
            Workspaces::new(factory, folder, store, &recorder.state(), services)
        };
        commands::run(self.sessions(), recorder, &services.commands_source, services.commands_cache()?, open)
            .await?;
        if let Some(commands) = self.state().proposed.as_ref().and_then(|proposed| proposed.commands.as_ref())
        {
            let workspaces = open(commands)?;
            workspaces.verifier.set_deadline(self.workspaces.verifier.deadline());
            self.with_proposal.get_or_init(|| workspaces);
        }
        Ok(())
    }

    fn sessions(&self) -> SessionRunner<'_> {
        SessionRunner::new(self, self.pusher.as_ref().map(|pusher| pusher.interval / 2))
    }

    fn deliverer(&self) -> Deliverer<'_> {
        let Self { recorder, store, checkout, services, .. } = self;
        let Workspaces { pool, verifier, .. } = self.workspaces();
        Deliverer {
            recorder,
            store,
            checkout,
            verifier,
            hooks: &services.hooks,
            pool,
            style: &services.commit_style,
            prefix: &services.settings.branch_prefix,
            first_branch: self.folder.first_branch(),
        }
    }

    /// Saves every agent's unfinished files, and records why the mission stops.
    async fn halt(&self, stop: Stop) -> Result<()> {
        let open: Vec<_> = self.state().open_sessions().map(|(session, _)| session.clone()).collect();
        self.store.clear_locks()?;
        for session in open.iter().filter(|_| !stop.is_final()) {
            // The files are still in their worktree, so this machine can resume all the same.
            if let Err(error) = self.sessions().suspend(session).await {
                tracing::warn!(agent = %session.agent, %error, "cannot save unfinished files");
            }
        }
        self.recorder.stop(stop)
    }
}

/// Names the task or step in each line of the log, so that parallel agents can be told apart.
fn span_of(step: &Step) -> tracing::Span {
    match step {
        Step::Work(id) | Step::Merge(id) | Step::Resolve(id) => tracing::debug_span!("task", %id),
        _ => tracing::debug_span!("step", name = ?step),
    }
}
