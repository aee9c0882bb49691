//! The commits that a request refers to, and where a mission's result may go.

use super::event::{Ask, Place, Request};
use super::marker::Marker;
use super::{Error, Name, RepoClient};
use crate::domain::Oid;
use crate::forge::{Pull, PullState};

/// A request's place, with its commits fetched.
pub struct CiRevisions {
    /// The commit that settings, rules and hooks are read from: the event's, or a pull request's base.
    pub trusted: Oid,
    pub(super) subject: Subject,
}

pub(super) enum Subject {
    Branch(String),
    Issue { number: u64, title: String, body: String, branch: String },
    Pull(Pull),
}

pub struct Target {
    pub name: Name,
    /// The branch that the result is proposed from.
    pub(super) branch: String,
    /// The commit that the mission starts from.
    pub start: Oid,
    /// The issue or pull request that is told how the mission goes.
    pub(super) thread: Option<u64>,
    /// The branch that the change is meant for.
    pub(super) onto: String,
    /// Whether a finished result is pushed to `onto`, which is then a pull request's branch, and not proposed.
    pub(super) direct: bool,
}

impl CiRevisions {
    pub fn pull(&self) -> Option<&Pull> {
        match &self.subject {
            Subject::Pull(pull) => Some(pull),
            _ => None,
        }
    }

    /// The issue on which the request was made.
    pub fn issue(&self) -> Option<u64> {
        match self.subject {
            Subject::Issue { number, .. } => Some(number),
            _ => None,
        }
    }

    /// Whether this is a run on a mission's branch, which our own push may have started.
    pub fn is_on_own_branch(&self, prefix: &str) -> bool {
        matches!(&self.subject, Subject::Branch(branch) if Name::of_branch(branch, prefix).is_some())
    }

    /// The goal of an issue that was given none.
    pub fn implied_goal(&self) -> Option<String> {
        match &self.subject {
            Subject::Issue { number, title, .. } => {
                Some(format!("{title}\n\nDo what issue {number} asks for."))
            }
            _ => None,
        }
    }
}

impl RepoClient<'_> {
    pub async fn revisions(&self, request: &Request) -> Result<CiRevisions, Error> {
        if let Ask::Unclear(advice) = request.ask {
            return Err(Error::Declined(advice.into()));
        }
        let or_default = async |branch: &Option<String>| match branch {
            Some(branch) => Ok(branch.clone()),
            None => Ok::<_, Error>(self.forge()?.default_branch().await?),
        };
        let (trusted, subject) = match &request.place {
            Place::Commit { commit, branch } => (commit, Subject::Branch(or_default(branch).await?)),
            Place::Issue { number, title, body, commit, branch } => {
                let (title, body, branch) = (title.clone(), body.clone(), or_default(branch).await?);
                (commit, Subject::Issue { number: *number, title, body, branch })
            }
            Place::Pull(pull) => return self.revisions_of(pull.clone()).await,
            Place::PullNumber(number) => return self.revisions_of(self.forge()?.pull(*number).await?).await,
        };
        self.fetch_commit(trusted).await?;
        Ok(CiRevisions { trusted: trusted.clone(), subject })
    }

    async fn revisions_of(&self, pull: Pull) -> Result<CiRevisions, Error> {
        if pull.state != PullState::Open {
            return Err(Error::Declined("This pull request is not open.".into()));
        }
        let trusted = self.tip(&pull.base_branch).await?;
        self.fetch_commit(&pull.head).await?;
        Ok(CiRevisions { trusted, subject: Subject::Pull(pull) })
    }

    /// `given` is the name of the job's own goal or mission file, which serves where there is no thread.
    pub async fn target(
        &self,
        revisions: &CiRevisions,
        ask: &Ask,
        given: Name,
        prefix: &str,
    ) -> Result<Target, Error> {
        let name = match (ask, &revisions.subject) {
            (Ask::Resume { name: Some(name), .. }, _) => name.clone(),
            (_, Subject::Branch(branch)) if self.is_default(branch).await? => given,
            (_, Subject::Branch(branch)) => given.on(branch),
            (_, Subject::Issue { number, .. }) => Name::of_issue(*number),
            (Ask::Mission { .. } | Ask::Revise { .. } | Ask::Repair, Subject::Pull(pull)) => {
                Name::of_pull(pull.number)
            }
            (_, Subject::Pull(pull)) => self.latest_mission(pull, prefix).await?,
        };
        let (start, thread, onto, direct) = match &revisions.subject {
            // Only a mission that is resumed by its name can have begun on an issue.
            Subject::Branch(branch) => (
                &revisions.trusted,
                name.issue().filter(|_| matches!(ask, Ask::Resume { .. })),
                branch,
                false,
            ),
            Subject::Issue { number, branch, .. } => (&revisions.trusted, Some(*number), branch, false),
            Subject::Pull(pull) if pull.fork => {
                return Err(Error::Declined(
                    "nightcrew does not work on a fork's branch. It can review it: `/nightcrew review`."
                        .into(),
                ));
            }
            Subject::Pull(pull) if name.pull() == Some(pull.number) => {
                (&pull.head, Some(pull.number), &pull.head_branch, true)
            }
            Subject::Pull(pull) => (&revisions.trusted, Some(pull.number), &pull.base_branch, false),
        };
        // Git cannot have both a branch `a` and a branch `a/b`.
        let folder = format!("refs/heads/{}", prefix.split('/').next().unwrap_or_default());
        let is_blocked =
            prefix.contains('/') && self.store.remote_ref(&self.remote, &folder).await?.is_some();
        let branch =
            format!("{}{name}", if is_blocked { prefix.replace('/', "-") } else { prefix.to_owned() });
        Ok(Target { name, branch, start: start.clone(), thread, onto: onto.clone(), direct })
    }

    /// A job without a token cannot ask, but GitLab tells it.
    async fn is_default(&self, branch: &str) -> Result<bool, Error> {
        Ok(match self.forge() {
            Ok(forge) => forge.default_branch().await? == branch,
            Err(_) => self.job.var("CI_DEFAULT_BRANCH").is_none_or(|default| default == branch),
        })
    }

    /// On one of our own pull requests, that is either the mission that opened it or one that was started on it.
    async fn latest_mission(&self, pull: &Pull, prefix: &str) -> Result<Name, Error> {
        let comments = self.forge()?.comments(pull.number).await?;
        let noted = comments.iter().find_map(|comment| match Marker::of(comment)? {
            Marker::Mission(name) => Some(name),
            _ => None,
        });
        Ok(noted
            .or_else(|| Name::of_branch(&pull.head_branch, prefix))
            .unwrap_or_else(|| Name::of_pull(pull.number)))
    }
}
