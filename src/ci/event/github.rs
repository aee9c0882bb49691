//! The events of GitHub Actions, and of Gitea's, which copy them with a few other words.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use super::{Ask, FORK_NOTICE, Interpretation, LABEL, Place, Request, command, commit};
use crate::ci::marker::Marker;
use crate::ci::{Error, Job};
use crate::domain::Oid;
use crate::forge::github_compat::{Label, Note, PullRequest, User};
use crate::forge::{Pull, PullState, STATUS_NAME, is_failure};
use crate::knowledge::skills;

#[derive(Deserialize)]
struct Payload {
    #[serde(default)]
    action: String,
    sender: Option<User>,
    pull_request: Option<PullRequest>,
    issue: Option<Issue>,
    comment: Option<Note>,
    label: Option<Label>,
    changes: Option<Changes>,
    review: Option<Review>,
}

#[derive(Default, Deserialize)]
struct Review {
    #[serde(default)]
    id: u64,
    #[serde(default, alias = "type")]
    state: String,
    #[serde(alias = "content")]
    body: Option<String>,
}

/// What a workflow's run, a check or a status says about a commit.
#[derive(Deserialize)]
struct Outcome {
    #[serde(alias = "sha")]
    head_sha: Oid,
    #[serde(alias = "state")]
    conclusion: Option<String>,
    context: Option<String>,
}

#[derive(Deserialize)]
struct Issue {
    number: u64,
    #[serde(default)]
    title: String,
    body: Option<String>,
    #[serde(default)]
    labels: Vec<Label>,
    pull_request: Option<IgnoredAny>,
}

/// Gitea's, from 1.25.
#[derive(Deserialize)]
struct Changes {
    added_labels: Option<Vec<Label>>,
    removed_labels: Option<Vec<Label>>,
}

pub fn read(job: &Job, payload: &str, has_work: bool) -> Result<Interpretation, Error> {
    let event = job.required("GITHUB_EVENT_NAME")?;
    let unreadable = |error: serde_json::Error| Error::Payload(error.to_string());
    let (text, payload) = (payload, || serde_json::from_str::<Payload>(payload).map_err(unreadable));
    match event {
        "pull_request" => payload()?.on_pull(job, false),
        "pull_request_target" => payload()?.on_pull(job, true),
        "issue_comment" => payload()?.on_comment(job),
        "issues" => payload()?.on_issue(job),
        // Their commit is the pull request's merge, which must not become the trusted tree. Gitea has several.
        _ if event.starts_with("pull_request_review") => match payload()? {
            payload if payload.comment.is_some() => payload.on_comment(job),
            payload => payload.on_review(job),
        },
        "merge_group" if !has_work => {
            let place = Place::Commit { commit: commit(job, "GITHUB_SHA")?, branch: None };
            Ok(Interpretation::of_workflow(Ask::PassMergeGroup, place))
        }
        "workflow_run" | "check_run" | "check_suite" | "status" if !has_work => {
            let all: Value = serde_json::from_str(text).map_err(unreadable)?;
            Ok(on_outcome(Outcome::deserialize(all.get(event).unwrap_or(&all)).map_err(unreadable)?))
        }
        _ => {
            let how = "Set the input `goal` or `mission`.";
            Ok(Interpretation::of_run(job, commit(job, "GITHUB_SHA")?, branch(job), has_work, how))
        }
    }
}

fn on_outcome(Outcome { head_sha, conclusion, context }: Outcome) -> Interpretation {
    if !conclusion.as_deref().is_some_and(is_failure) || context.as_deref() == Some(STATUS_NAME) {
        return Interpretation::nothing("Only a failure of the project's own CI starts a repair.");
    }
    Interpretation::of_workflow(Ask::Repair, Place::Commit { commit: head_sha, branch: None })
}

impl Payload {
    fn on_review(self, job: &Job) -> Result<Interpretation, Error> {
        let pull = Pull::try_from(self.pull_request.ok_or_else(|| missing("pull_request"))?)?;
        let Review { id, state, body } = self.review.unwrap_or_default();
        let (body, is_new) = (body.unwrap_or_default(), matches!(&*self.action, "submitted" | "reviewed"));
        let requests_changes =
            state.eq_ignore_ascii_case("changes_requested") || state.ends_with("_rejected");
        let is_ours = matches!(Marker::find(&pull.body), Some(Marker::Proposal(_)));
        let implied =
            || (requests_changes && is_ours).then(|| Ask::Revise { text: body.trim().replace("\r\n", "\n") });
        Ok(match command::parse(&body, true).or_else(implied).filter(|_| is_new) {
            None => Interpretation::nothing(
                "Only a review that requests changes to a pull request of nightcrew's starts a revision.",
            ),
            Some(_) if pull.fork => Interpretation::nothing(FORK_NOTICE),
            Some(ask) => requested_by(job, self.sender, ask, Place::Pull(pull), Some((id, &body))),
        })
    }

    /// `privileged` is whether the job has the repository's secrets even for a fork.
    fn on_pull(mut self, job: &Job, privileged: bool) -> Result<Interpretation, Error> {
        let described = self.pull_request.take().ok_or_else(|| missing("pull_request"))?;
        let (newly_labelled, labelled) = (self.adds_label(&described.labels), has_label(&described.labels));
        let pull = Pull::try_from(described)?;
        let outsider = pull.fork || self.sender.as_ref().is_some_and(|user| user.login == "dependabot[bot]");
        let has_new_code = matches!(
            &*self.action,
            "opened" | "reopened" | "ready_for_review" | "synchronize" | "synchronized"
        );
        Ok(if pull.state != PullState::Open || !(has_new_code || newly_labelled) {
            Interpretation::nothing("This change to the pull request asks for no review.")
        } else if outsider && !(privileged && (labelled || newly_labelled)) {
            Interpretation::nothing(FORK_NOTICE)
        } else if newly_labelled {
            requested_by(job, self.sender, Ask::Review, Place::Pull(pull), None)
        } else {
            Interpretation::of_workflow(Ask::Review, Place::Pull(pull))
        })
    }

    fn on_comment(self, job: &Job) -> Result<Interpretation, Error> {
        let comment = self.comment.ok_or_else(|| missing("comment"))?;
        let on_pull = self.issue.as_ref().is_none_or(|issue| issue.pull_request.is_some());
        let body = comment.body.unwrap_or_default();
        let ask = command::parse(&body, on_pull);
        // Someone other than its author may have edited a comment.
        let Some(ask) = ask.filter(|_| self.action == "created") else {
            return Ok(Interpretation::nothing(
                "Only a new comment that starts with /nightcrew is a command.",
            ));
        };
        let place = match (self.issue, self.pull_request) {
            (Some(issue), _) => issue.place(job)?,
            (None, Some(described)) => match Pull::try_from(described)? {
                pull if pull.fork => return Ok(Interpretation::nothing(FORK_NOTICE)),
                pull => Place::Pull(pull),
            },
            (None, None) => return Err(missing("issue")),
        };
        Ok(requested_by(job, comment.user, ask, place, Some((comment.id, &body))))
    }

    fn on_issue(mut self, job: &Job) -> Result<Interpretation, Error> {
        let issue = self.issue.take().ok_or_else(|| missing("issue"))?;
        if !self.adds_label(&issue.labels) || issue.pull_request.is_some() {
            return Ok(Interpretation::nothing(
                "Only adding the label `nightcrew` to an issue starts a mission.",
            ));
        }
        Ok(requested_by(job, self.sender, Ask::Mission { goal: None }, issue.place(job)?, None))
    }

    /// Older Giteas say only that the labels changed, so there `now` has to do.
    fn adds_label(&self, now: &[Label]) -> bool {
        match (&*self.action, &self.changes) {
            ("labeled", _) => has_label(self.label.as_slice()),
            ("label_updated", Some(Changes { added_labels: Some(added), .. })) => has_label(added),
            ("label_updated", Some(Changes { removed_labels: Some(_), .. })) => false,
            ("label_updated", _) => has_label(now),
            _ => false,
        }
    }
}

impl Issue {
    fn place(self, job: &Job) -> Result<Place, Error> {
        let Self { number, title, body, pull_request, .. } = self;
        if pull_request.is_some() {
            return Ok(Place::PullNumber(number));
        }
        let (commit, branch) = (commit(job, "GITHUB_SHA")?, branch(job).map(str::to_owned));
        Ok(Place::Issue { number, title, body: body.unwrap_or_default(), commit, branch })
    }
}

fn requested_by(
    job: &Job,
    by: Option<User>,
    ask: Ask,
    place: Place,
    comment: Option<(u64, &str)>,
) -> Interpretation {
    let (comment, body) = comment.unzip();
    let skills = skills::mentions(body.unwrap_or_default()).map(str::to_owned).collect();
    match by.filter(User::is_person) {
        Some(user) => Interpretation::Request(Box::new(Request {
            ask,
            place,
            requester: user.identity(job.kind()),
            sender: Some(user.login),
            comment,
            skills,
        })),
        None => Interpretation::nothing("Bots and deleted accounts cannot command nightcrew."),
    }
}

fn branch(job: &Job) -> Option<&str> {
    job.var("GITHUB_REF")?.strip_prefix("refs/heads/")
}

fn has_label(labels: &[Label]) -> bool {
    labels.iter().any(|label| label.name.eq_ignore_ascii_case(LABEL))
}

fn missing(field: &str) -> Error {
    Error::Payload(format!("it has no `{field}`"))
}
