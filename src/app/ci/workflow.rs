//! What `ci` and `publish` share: from the job's event to a checked request, and from a result to the forge.

use super::Inputs;
use crate::app::mission::start::pending_mission;
use crate::app::{App, Error, Flags, Result, settings_files};

use crate::ci::event::{self, Ask, Interpretation, Place, Request};
use crate::ci::{self, CiRevisions, Job, Policy, Published, RepoClient, Runner, Target};
use crate::domain::spec::MissionId;
use crate::domain::state::State;
use crate::forge::{Kind, Pull};
use crate::hooks::{self, Hooks};
use crate::learn::{self, Evidence, EvidenceFile};
use crate::mission::PendingMission;
use crate::mission::commits::CommitStyle;
use crate::report::summary;
use crate::settings::{Layer, MissionFile, Settings};
use crate::store;

/// A request from someone who may make it.
pub struct CiWorkflow<'a> {
    pub app: &'a App,
    pub client: RepoClient<'a>,
    pub request: Request,
    pub revisions: CiRevisions,
    pub task: Task,
    pub file: MissionFile,
    pub role: JobRole,
    /// Flags and variables, over the mission file.
    pub given: Layer,
    /// Those, over the trusted commit's settings.
    pub layer: Layer,
}

pub enum Handled<T> {
    Done(T),
    /// The job has nothing to do, for this reason.
    Skipped(String),
}

pub enum Task {
    Review(Pull),
    Mission(Target),
}

impl<'a> CiWorkflow<'a> {
    /// Reads the event and checks the request. What is fetched goes into the pending mission's store.
    pub async fn open(
        app: &'a App,
        job: &'a Job,
        inputs: &Inputs,
        flags: &Flags,
        role: JobRole,
    ) -> Result<Handled<(Self, PendingMission)>> {
        let given = app.given(flags)?;
        let has_work = !inputs.is_empty() || role == JobRole::Publish;
        let mut request = match event::read(job, &job.payload()?, has_work)? {
            Interpretation::Request(request) => *request,
            Interpretation::Nothing(why) => return Ok(Handled::Skipped(why)),
        };
        let checkout = app.checkout().await?;
        let pending = pending_mission(app, &checkout, MissionId::generate()).await?;
        let client = RepoClient::open(job, &checkout, pending.store.clone())?;
        if let Some(why) = client.refusal(&request).await? {
            return Ok(Handled::Skipped(why));
        }

        match (&request.ask, &request.place) {
            (Ask::PassMergeGroup | Ask::Repair, _) if role != JobRole::Whole => {
                return Ok(Handled::Skipped(
                    "Only a job that may publish answers a merge queue or repairs.".into(),
                ));
            }
            (Ask::PassMergeGroup, Place::Commit { commit, .. }) => {
                return Ok(Handled::Skipped(client.pass_merge_group(commit).await?));
            }
            (Ask::Repair, Place::Commit { commit, .. }) => match client.pull_at(commit).await? {
                Some(number) => request.place = Place::PullNumber(number),
                None => {
                    return Ok(Handled::Skipped(
                        "The commit that failed is the head of no open pull request.".into(),
                    ));
                }
            },
            _ => {}
        }
        let revisions = post_if_declined(&client, &request, role, client.revisions(&request).await).await?;
        let file = inputs.file(&checkout, &client, &revisions)?;
        let given = given.over(file.layer.clone());
        let layer = given.clone().over(settings_files::project_layer_at(&client.store, &revisions.trusted)?);
        let prefix = app.resolve(layer.clone())?.branch_prefix;
        // Our own push would otherwise start the next mission, without end.
        if matches!(request.ask, Ask::Mission { .. }) && revisions.is_on_own_branch(&prefix) {
            return Ok(Handled::Skipped(format!(
                "This is a mission's own branch, since its name starts with {prefix}."
            )));
        }
        let task = match (&request.ask, revisions.pull()) {
            (Ask::Review, Some(pull)) => Task::Review(pull.clone()),
            (ask, _) => {
                let target = client.target(&revisions, ask, inputs.name(&file, job), &prefix).await;
                Task::Mission(post_if_declined(&client, &request, role, target).await?)
            }
        };
        if role != JobRole::Publish {
            let evidence_file = EvidenceFile::new(&app.environment.state_dir()?, checkout.root());
            if let Err(error) = learn::fetch(&client.store, &client.remote)
                .await
                .and_then(|shared| evidence_file.add(&shared))
            {
                app.warn(format_args!("the findings of earlier jobs are left out: {error}"));
            }
        }
        Ok(Handled::Done((Self { app, client, request, revisions, task, file, role, given, layer }, pending)))
    }

    pub fn settings(&self) -> Result<Settings> {
        self.app.resolve(self.layer.clone())
    }

    /// Tries the rights to push and to open a pull request, if this job will need them.
    pub async fn probe(&self) -> Result<()> {
        match (&self.task, self.role) {
            (Task::Mission(target), JobRole::Whole) => {
                let settings = self.settings()?;
                let style = CommitStyle::new(&settings, &self.app.environment);
                if settings.signed_commits && !style.signs() && self.client.job.kind() != Kind::GitHub {
                    return Err(Error::usage(
                        "only GitHub signs commits for a token; for `signed-commits` here, set NIGHTCREW_SIGNING_KEY",
                    ));
                }
                self.client.probe(target).await.map_err(refused_before_start)
            }
            _ => Ok(()),
        }
    }

    /// Says in the thread that the work has begun, which also tries the right to post.
    pub async fn post_start(&self) -> Result<()> {
        match (&self.task, self.role) {
            (Task::Review(pull), JobRole::Whole) => {
                self.client.begin_review(pull).await.map_err(refused_before_start)
            }
            (Task::Mission(target), JobRole::Whole) => {
                self.client.begin_mission(target).await.map_err(refused_before_start)
            }
            _ => Ok(()),
        }
    }

    /// Deletes the checkpoints of missions that ended long ago. Failing to costs only space.
    pub async fn prune(&self) -> Result<()> {
        let settings = self.settings()?;
        if matches!(self.task, Task::Mission(_))
            && settings.checkpoints
            && let Err(error) = self.client.checkpoints().prune(settings.keep).await
        {
            self.app.warn(format_args!("old checkpoints were not deleted: {error}"));
        }
        Ok(())
    }

    /// Pushes and posts. The client's store must hold the result. `keep` runs before the result is noted as dealt with.
    pub async fn publish(&self, state: &State, keep: impl Future<Output = Result<()>>) -> Result<Published> {
        let published = match &self.task {
            Task::Review(pull) => self.client.publish_review(pull, &self.revisions.trusted, state).await,
            Task::Mission(target) => {
                let settings = self.settings()?;
                let published =
                    self.client.publish_mission(target, state, &self.policy(target, state, &settings)).await;
                if !matches!(published, Err(ci::Error::InvalidResult(_))) {
                    keep.await?;
                }
                // After any other failure, the next run publishes the result without paying for it again.
                if settings.checkpoints
                    && state.has_ended()
                    && published.as_ref().err().is_none_or(ci::Error::is_final)
                {
                    let marked = self.client.checkpoints().mark_published(target.name.as_str()).await;
                    marked.unwrap_or_else(|error| {
                        self.app.warn(format_args!("the next run will publish this result again: {error}"))
                    });
                }
                published
            }
        };
        let published =
            published.map_err(|error| Error::could_not_run(format!("cannot publish: {error}")))?;
        published.warnings.iter().for_each(|warning| self.app.warn(warning));
        match (self.share_findings(state).await, &self.task) {
            // A review needs no right to push.
            (Ok(()), _) | (Err(learn::Error::Store(store::Error::Refused(_))), Task::Review(_)) => {}
            (Err(error), _) => {
                self.app.warn(format_args!("later jobs will not learn from these findings: {error}"))
            }
        }
        Ok(published)
    }

    fn policy<'s>(&self, target: &Target, state: &State, settings: &'s Settings) -> Policy<'s> {
        let origin = &state.spec.origin;
        Policy {
            settings,
            // Only a built-in guard is asked, so no hook is looked for in this folder.
            hooks: Hooks::load(settings, hooks::Places { trusted: self.client.store.dir(), config: None }),
            style: CommitStyle::new(settings, &self.app.environment),
            // A mission may be resumed from elsewhere. Its state alone is not believed.
            issue: self
                .revisions
                .issue()
                .or(origin.issue.filter(|issue| target.name.issue() == Some(*issue))),
            may_propose: !origin.is_repair,
        }
    }

    /// The event says whether this is a fork, since the journal may have been written by one.
    async fn share_findings(&self, state: &State) -> Result<(), learn::Error> {
        if self.revisions.pull().is_some_and(|pull| pull.fork) {
            return Ok(());
        }
        let RepoClient { store, remote, .. } = &self.client;
        learn::share(store, remote, &Evidence::of(state, store).await?).await
    }

    /// Says in the thread that the job failed.
    pub async fn post_failure(&self) -> Result<()> {
        Ok(match &self.task {
            Task::Review(pull) => self.client.abandon_review(pull).await,
            Task::Mission(target) => self.client.abandon_mission(target).await,
        }?)
    }

    /// Sets the step's outputs, summary and annotations, whether or not publishing worked.
    pub fn set_outputs(&self, state: &State, published: Result<Published>) -> Result<Published> {
        let runner = Runner(self.client.job);
        let failed = Published::nothing(published.as_ref().err().map(Error::to_string).unwrap_or_default());
        let Published { branch, pull, inline, note, .. } = published.as_ref().unwrap_or(&failed);
        let findings = state.verdict.iter().flat_map(|verdict| verdict.findings.iter().enumerate());
        runner.annotate(findings.filter(|(index, _)| !inline.contains(index)).map(|(_, finding)| finding));
        let outputs = runner.set_outputs(&[
            ("state", Some(state.phase().to_string())),
            ("reason", summary(state)["reason"].as_str().map(str::to_owned)),
            ("cause", summary(state)["cause"].as_str().map(str::to_owned)),
            ("cost-usd", Some(format!("{:.4}", state.spent.dollars()))),
            ("branch", branch.clone()),
            ("pull-request", pull.map(|number| number.to_string())),
        ]);
        let written = outputs.and(runner.summarize(note, Some(state)));
        published.and_then(|published| Ok(written.map(|()| published)?))
    }
}

/// Which part of the work a job does.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum JobRole {
    Whole,
    /// Its token may only read.
    Work,
    Publish,
}

/// Passes `outcome` on. If it declines what a person asked for, they are told in their thread.
pub async fn post_if_declined<T>(
    client: &RepoClient<'_>,
    request: &Request,
    role: JobRole,
    outcome: Result<T, ci::Error>,
) -> Result<T> {
    if let Err(ci::Error::Declined(why)) = &outcome
        && role != JobRole::Work
        && let Err(error) = client.answer(request, why).await
    {
        return Err(Error::usage(format!("{why} That could not be posted: {error}")));
    }
    Ok(outcome?)
}

fn refused_before_start(error: ci::Error) -> Error {
    Error::could_not_run(format!("the result could not be published, so nothing was spent: {error}"))
}
