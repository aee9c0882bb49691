//! What a CI event asks for. Pure: it is decided from the payload and the variables alone.

mod command;
mod github;
mod gitlab;
#[cfg(test)]
mod tests;

use super::{Error, Job, Name};
use crate::domain::Oid;
use crate::domain::identity::Identity;
use crate::domain::money::Usd;
use crate::forge::{Kind, Pull};

/// The label that starts a mission on an issue and a review on a pull request.
const LABEL: &str = "nightcrew";
pub(super) const FORK_NOTICE: &str = "A job for a fork's or Dependabot's pull request gets no key. A maintainer can \
    ask for the review with the comment `/nightcrew review` on GitHub, or with the label `nightcrew` in a \
    `pull_request_target` workflow.";

#[derive(Debug, PartialEq)]
pub enum Interpretation {
    /// Why there is nothing to do.
    Nothing(String),
    Request(Box<Request>),
}

#[derive(Debug, PartialEq)]
pub struct Request {
    pub ask: Ask,
    pub place: Place,
    /// Whose write access has to be checked. `None` where the workflow itself asks.
    pub sender: Option<String>,
    /// Who is named as co-author.
    pub requester: Option<Identity>,
    /// The comment that asked.
    pub comment: Option<u64>,
    /// What that comment wrote as `$name`.
    pub skills: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ask {
    Review,
    /// Without a goal of its own, the job's goal or mission file applies.
    Mission {
        goal: Option<String>,
    },
    /// Without a name, the thread's latest mission is meant.
    Resume {
        name: Option<Name>,
        budget: Option<Usd>,
        /// The answer to its question.
        message: Option<String>,
    },
    /// A follow-up on a pull request's branch. The text may be empty.
    Revise {
        text: String,
    },
    /// A follow-up that failed CI asks for.
    Repair,
    /// A merge queue waits for our status.
    PassMergeGroup,
    Cancel,
    /// A command that cannot be carried out, and why.
    Unclear(&'static str),
}

#[derive(Debug, PartialEq)]
pub enum Place {
    /// The event's commit and, unless it is a tag's, its branch.
    Commit {
        commit: Oid,
        branch: Option<String>,
    },
    Issue {
        number: u64,
        title: String,
        body: String,
        commit: Oid,
        branch: Option<String>,
    },
    Pull(Pull),
    /// A pull request that the event names without describing it.
    PullNumber(u64),
}

/// `payload` is the text of GitHub's or Gitea's event file. `has_work` is whether a goal or mission was given.
pub fn read(job: &Job, payload: &str, has_work: bool) -> Result<Interpretation, Error> {
    match job.kind() {
        Kind::GitHub | Kind::Gitea => github::read(job, payload, has_work),
        Kind::GitLab => gitlab::read(job, has_work),
    }
}

impl Request {
    /// The issue or pull request that the request was made in.
    pub(super) fn thread(&self) -> Option<u64> {
        match &self.place {
            Place::Commit { .. } => None,
            Place::Issue { number, .. } | Place::PullNumber(number) | Place::Pull(Pull { number, .. }) => {
                Some(*number)
            }
        }
    }
}

impl Interpretation {
    fn nothing(why: impl Into<String>) -> Self {
        Self::Nothing(why.into())
    }

    fn by(mut self, requester: Option<Identity>) -> Self {
        if let Self::Request(request) = &mut self {
            request.requester = requester;
        }
        self
    }

    fn of_workflow(ask: Ask, place: Place) -> Self {
        Self::Request(Box::new(Request {
            ask,
            place,
            sender: None,
            requester: None,
            comment: None,
            skills: Vec::new(),
        }))
    }

    /// What a schedule, a manual run or a push asks for. `how` tells how to give it work.
    fn of_run(job: &Job, commit: Oid, branch: Option<&str>, has_work: bool, how: &str) -> Self {
        let place = Place::Commit { commit, branch: branch.map(str::to_owned) };
        match job.var("NIGHTCREW_RESUME").map(Name::new) {
            Some(name) => {
                let place = name.pull().map_or(place, Place::PullNumber);
                let message = job.var("NIGHTCREW_MESSAGE").map(str::to_owned);
                Self::of_workflow(Ask::Resume { name: Some(name), budget: None, message }, place)
            }
            None if !has_work => Self::nothing(format!("This run has no goal and no mission. {how}")),
            None => Self::of_workflow(Ask::Mission { goal: None }, place),
        }
    }
}

fn commit(job: &Job, name: &'static str) -> Result<Oid, Error> {
    let problem = |error| Error::Variable { name, problem: format!("is wrong: {error}") };
    job.required(name)?.parse().map_err(problem)
}
