//! Starts, continues or cancels what a CI event asks for. Everything that can be refused is tried before a model is called.

use std::future::ready;

use super::workflow::{self, CiWorkflow, Handled, JobRole, Task};
use crate::app::mission::start::assignment;
use crate::app::mission::{resume, run_config, with_models};
use crate::app::{Error, Result};
use crate::checkpoint::Checkpoint;
use crate::ci::event::Ask;
use crate::ci::{self, RepoClient, Target};
use crate::domain::Oid;
use crate::domain::event::{Pause, Stop};
use crate::domain::money::Usd;
use crate::domain::spec::{Assignment, Delivery, Origin, Scope, Source};
use crate::domain::state::State;
use crate::mission::{Mission, NewMission, PendingMission, ResumeSources, RunConfig};
use crate::settings::{Layer, MissionFile};

const NO_MISSION: &str = "No mission is paused or running here. One that ran without checkpoints goes on from \
                          its job's files, with `nightcrew resume --from FOLDER`. A review is never resumed: ask for a \
                          new one.";
const BUSY: &str = "A mission is already paused or running here. Continue it with `/nightcrew resume`, or end it \
                    with `/nightcrew cancel` and ask again.";

const REVISE: &str = "Revise this pull request. Deal with its numbered review threads and with what failed in CI, keep \
    to its goal, and change nothing else. Your title and description are for the commit that you add to it.";
const REPAIR: &str = "CI fails on this pull request. Find the cause in the failed jobs' output and fix it, without weakening \
    a test or a check. If this pull request did not cause it, change nothing and say so. Your title and description are \
    for the commit that you add to it.";

pub struct Launch<'a> {
    pub workflow: &'a CiWorkflow<'a>,
    /// The job's own goal.
    pub goal: Option<String>,
    /// The skills that `--skill` names.
    pub skills: &'a [String],
    pub scope: Scope,
}

impl Launch<'_> {
    pub async fn run(self, pending: PendingMission) -> Result<Handled<Mission>> {
        let CiWorkflow { client, revisions, request, file, .. } = self.workflow;
        let target = match &self.workflow.task {
            Task::Mission(target) => target,
            Task::Review(pull) => {
                let base = client.merge_base(&revisions.trusted, &pull.head).await?;
                let work = (String::new(), Assignment::Review { head: pull.head.clone() });
                return self.start(pending, work, base, None).await;
            }
        };
        let checkpoints = client.checkpoints();
        let unfinished = if self.workflow.settings()?.checkpoints {
            checkpoints.unfinished(target.name.as_str()).await?
        } else {
            None
        };
        if let (Ask::Cancel, Some(id)) = (&request.ask, &unfinished) {
            if self.workflow.role == JobRole::Work {
                return Err(Error::usage(
                    "cancelling writes to the remote; run `ci` for it without --no-publish",
                ));
            }
            checkpoints.cancel(id).await?;
            return Ok(Handled::Skipped(client.confirm_cancel(target).await?));
        }
        if let Some(why) = self.post_if_declined(client.reason_not_to_run(target).await).await? {
            if self.workflow.role == JobRole::Whole {
                client.answer(request, &why).await?;
            }
            return Ok(Handled::Skipped(why));
        }

        let goal = match &request.ask {
            Ask::Mission { goal } => goal.clone(),
            Ask::Revise { text } if text.is_empty() => Some(REVISE.to_owned()),
            Ask::Revise { text } => Some(format!("{text}\n\n{REVISE}")),
            Ask::Repair => Some(REPAIR.to_owned()),
            _ => None,
        };
        let earlier = match &unfinished {
            Some(id) => checkpoints.latest(id).await?,
            None => None,
        };
        // A result that is still to be published gives way to a request for something else.
        let earlier = earlier.filter(|it| {
            !it.state.has_ended() || goal.as_ref().is_none_or(|goal| goal.trim() == it.state.spec.goal.trim())
        });
        let is_asking = earlier.as_ref().is_some_and(|it| it.state.open_questions().next().is_some());
        let work = match (&request.ask, earlier) {
            (Ask::Resume { budget, message, .. }, Some(earlier)) => {
                return self.resume(&earlier, target, *budget, message.clone().filter(|_| is_asking)).await;
            }
            (Ask::Mission { goal: answer }, Some(earlier)) if answer.is_none() || is_asking => {
                return self.resume(&earlier, target, None, answer.clone()).await;
            }
            (_, Some(earlier)) if earlier.state.has_ended() => {
                return self.resume(&earlier, target, None, None).await;
            }
            (Ask::Repair, Some(_)) => return Ok(Handled::Skipped(BUSY.into())),
            (_, Some(_)) => return self.post_if_declined(Err(ci::Error::Declined(BUSY.into()))).await,
            (Ask::Mission { goal: None }, None) => {
                let goal =
                    self.goal.clone().or_else(|| file.goal.clone()).or_else(|| revisions.implied_goal());
                assignment(goal, file)?
            }
            // What a person asks for takes the mission file's settings, but not its tasks.
            (_, None) if goal.is_some() => assignment(goal, &MissionFile::default())?,
            (_, None) => return self.post_if_declined(Err(ci::Error::Declined(NO_MISSION.into()))).await,
        };

        if let (Ask::Repair, Some(pull)) = (&request.ask, revisions.pull())
            && let Some(why) = client.reason_not_to_repair(pull).await?
        {
            return Ok(Handled::Skipped(why.into()));
        }
        self.post_if_declined(client.check_start(target).await).await?;
        self.start(pending, work, target.start.clone(), Some(target)).await
    }

    async fn start(
        &self,
        pending: PendingMission,
        (goal, assignment): (String, Assignment),
        base: Oid,
        target: Option<&Target>,
    ) -> Result<Handled<Mission>> {
        let CiWorkflow { app, client, revisions, request, .. } = self.workflow;
        let is_repair = request.ask == Ask::Repair;
        let mut layer = self.workflow.layer.clone();
        if is_repair {
            // All rounds together stay within the budget.
            let share = self.workflow.settings()?.budget.dollars() / RepoClient::REPAIR_ROUNDS as f64;
            layer = Layer::from_flags([("budget", &*share.to_string())])?.over(layer);
        }
        let mut run_config = with_models(run_config(app, layer)?, &assignment)?;
        self.configure(&mut run_config);
        self.workflow.probe().await?;
        // Only now, so that a missing key or right does not use up a round.
        if let (Ask::Repair, Some(pull)) = (&request.ask, revisions.pull())
            && let Some(why) = client.claim_repair(pull).await?
        {
            return Ok(Handled::Skipped(why.into()));
        }

        let mut origin = Origin {
            requester: request.requester.clone(),
            issue: revisions.issue(),
            is_repair,
            ..Origin::default()
        };
        let mut follow_up = String::new();
        match (&request.ask, revisions.pull()) {
            (Ask::Revise { .. } | Ask::Repair, Some(pull)) => {
                let found = client.follow_up(pull, &revisions.trusted, !is_repair).await?;
                (follow_up, origin.threads) = (format!("\n\n{}", found.text), found.threads);
            }
            // A person who asks for a review gets a whole one.
            (Ask::Review, Some(pull)) if request.sender.is_none() => {
                origin.earlier_review = client.earlier_review(pull, &base).await?
            }
            _ => {}
        }
        let new_mission = NewMission {
            name: Some(match &self.workflow.task {
                Task::Mission(target) => target.name.to_string(),
                Task::Review(pull) => format!("review-{}", pull.number),
            }),
            goal,
            context: client.context(revisions, &origin.threads).await?.map(|text| text + &follow_up),
            origin,
            assignment,
            base,
            trusted: revisions.trusted.clone(),
            source: if revisions.pull().is_some_and(|pull| pull.fork) { Source::Fork } else { Source::Ci },
            delivery: Delivery::Branch,
            skills: [self.skills, &self.workflow.request.skills].concat(),
        };
        let mut mission = pending.start(new_mission, run_config).await?;
        self.skills.iter().try_for_each(|name| mission.skills().require(name).map(drop))?;
        self.workflow.post_start().await?;
        if target.is_some() && self.workflow.role == JobRole::Whole {
            let started = mission.start_checkpoints(client.remote.clone(), &app.environment).await;
            if started.is_err() {
                // The failure that it would report matters more.
                let _ = self.workflow.post_failure().await;
            }
            started?;
        }
        Ok(Handled::Done(mission))
    }

    async fn resume(
        &self,
        paused: &Checkpoint,
        target: &Target,
        budget: Option<Usd>,
        message: Option<String>,
    ) -> Result<Handled<Mission>> {
        let (CiWorkflow { app, client, given, role, .. }, id) = (self.workflow, &paused.state.spec.id);
        self.post_if_declined(client.check_resume(target, &paused.state).await).await?;
        self.workflow.probe().await?;
        let (remote, base) = (Some(client.remote.clone()), Some(target.start.clone()));
        let resume_sources =
            ResumeSources { remote, base, may_push: *role == JobRole::Whole, ..ResumeSources::default() };
        let given = self.budgets(paused, budget)?.over(given.clone());
        let mission = resume::restore(
            app,
            id,
            resume_sources,
            given,
            resume::Input { message, plan: None },
            |run_config| self.configure(run_config),
        )
        .await?;
        // The thread is told only once the claim is ours, since another job may be running the mission.
        if !paused.state.has_ended()
            && let Err(failure) = self.workflow.post_start().await
        {
            // Pausing gives the claim up, or the next job would count its allowance as spent.
            mission.run(ready(Stop::paused(Pause::Outage, failure.to_string()))).await?;
            return Err(failure);
        }
        Ok(Handled::Done(mission))
    }

    /// A comment names one amount, and either limit may be the one that was reached. Without one, a budget
    /// that the workflow has had from the start must not take back what a person has granted since.
    fn budgets(&self, paused: &Checkpoint, named: Option<Usd>) -> Result<Layer> {
        let CiWorkflow { app, given, .. } = self.workflow;
        let recorded = |state: &State| Layer::from_checkpoint(state.spec.settings.clone());
        let at_start = paused.entries.get(..2).and_then(State::fold);
        let first = app.resolve(recorded(at_start.as_ref().unwrap_or(&paused.state))?)?;
        let latest = app.resolve(recorded(&paused.state)?)?;
        let ours = app.resolve(given.clone().over(recorded(&paused.state)?))?;
        let choose = |first, latest, ours| {
            named.unwrap_or(if ours == first { latest } else { ours }).dollars().to_string()
        };
        let budget = choose(first.budget, latest.budget, ours.budget);
        let task_budget = choose(first.task_budget, latest.task_budget, ours.task_budget);
        Ok(Layer::from_flags([("budget", &*budget), ("task-budget", &*task_budget)])?)
    }

    fn configure(&self, run_config: &mut RunConfig) {
        run_config.scope = self.scope.clone();
    }

    async fn post_if_declined<T>(&self, outcome: Result<T, ci::Error>) -> Result<T> {
        workflow::post_if_declined(&self.workflow.client, &self.workflow.request, self.workflow.role, outcome)
            .await
    }
}
