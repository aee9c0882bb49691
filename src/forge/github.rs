//! GitHub and GitHub Enterprise: REST, with GraphQL for what REST cannot do.
//!
//! Routes that Gitea shares are in [`GithubCompat`], because octocrab's models refuse Gitea's responses.

use async_trait::async_trait;
use octocrab::Octocrab;
use octocrab::models::IssueState;
use octocrab::models::pulls::PullRequest;
use octocrab::params::State;
use octocrab::pulls::PullRequestHandler;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::api::{Api, if_in_reach};
use super::github_compat::{GithubCompat, Note, User};
use super::retry::Repeat;
use super::{
    Address, Comment, CommitStatus, Error, ErrorKind, FailedJob, Forge, LineComment, Pull, PullContent,
    PullState, PullSummary, Result, Thread,
};
use crate::domain::Oid;

/// Replaces the draft state, which some plans lack in private repositories.
const DRAFT_PREFIX: &str = "Draft: ";

const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id isResolved comments(first: 1) { nodes { id } } } } } } }";
const RESOLVE: &str =
    "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }";
const TO_DRAFT: &str =
    "mutation($id: ID!) { convertPullRequestToDraft(input: {pullRequestId: $id}) { clientMutationId } }";
const TO_READY: &str =
    "mutation($id: ID!) { markPullRequestReadyForReview(input: {pullRequestId: $id}) { clientMutationId } }";

pub struct GitHub {
    compat: GithubCompat,
    graphql: Url,
}

impl GitHub {
    pub fn new(api: Api, address: &Address) -> Self {
        let graphql = address.graphql.clone().unwrap_or_else(|| api.url(["graphql"]));
        Self { compat: GithubCompat::new(api, address), graphql }
    }

    fn pulls<'a>(&self, github: &'a Octocrab) -> PullRequestHandler<'a> {
        github.pulls(self.compat.owner(), self.compat.name())
    }

    /// Octocrab's own call would look for GraphQL below Enterprise's REST prefix. Refusals come in a 200.
    async fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        let request = json!({"query": query, "variables": variables});
        let mut answer: Value = self.compat.api.query(&self.graphql, &request).await?;
        match answer.pointer("/errors/0") {
            Some(error) => Err(Error::new(ErrorKind::Invalid, "A GraphQL request", error)),
            None => Ok(answer.get_mut("data").map(Value::take).unwrap_or_default()),
        }
    }

    /// Only GraphQL knows threads: gives each its own id in place of its first comment's, and says if it is resolved.
    async fn identify(&self, number: u64, threads: &mut [Thread]) -> Result<()> {
        let (owner, name) = (self.compat.owner(), self.compat.name());
        let mut after = Value::Null;
        loop {
            let variables = json!({"owner": owner, "name": name, "number": number, "after": after});
            let data = self.graphql(THREADS, variables).await?;
            let page = &data["repository"]["pullRequest"]["reviewThreads"];
            for node in page["nodes"].as_array().into_iter().flatten() {
                if let Some(thread) =
                    threads.iter_mut().find(|thread| node["comments"]["nodes"][0]["id"] == thread.key)
                {
                    thread.key = node["id"].as_str().unwrap_or_default().to_owned();
                    thread.resolved = node["isResolved"] == true;
                }
            }
            let cursor = &page["pageInfo"]["endCursor"];
            if page["pageInfo"]["hasNextPage"] != true || *cursor == after {
                return Ok(());
            }
            after = cursor.clone();
        }
    }
}

#[async_trait(?Send)]
impl Forge for GitHub {
    async fn can_write(&self, login: &str) -> Result<bool> {
        self.compat.can_write(login).await
    }

    async fn default_branch(&self) -> Result<String> {
        self.compat.default_branch().await
    }

    async fn pull(&self, number: u64) -> Result<Pull> {
        self.compat.pull(number).await
    }

    async fn pulls_from(&self, branch: &str) -> Result<Vec<PullSummary>> {
        let head = format!("{}:{branch}", self.compat.owner());
        let list = async |github: &Octocrab, page: u32| {
            self.pulls(github).list().head(&head).state(State::All).per_page(100).page(page).send().await
        };
        let pulls = self.compat.api.typed_list("Listing pull requests", list).await?.into_iter();
        let repository = |repo: &Option<octocrab::models::Repository>| repo.as_ref().map(|repo| repo.id);
        Ok(pulls
            .filter(|pull| repository(&pull.head.repo) == repository(&pull.base.repo))
            .map(summary)
            .collect())
    }

    async fn open_pull(&self, content: &PullContent<'_>) -> Result<PullSummary> {
        let PullContent { branch, base, body, .. } = *content;
        let create = async |title: &str, draft: bool| {
            let call = async |github: &Octocrab| {
                self.pulls(github).create(title, branch, base).body(body).draft(draft).send().await
            };
            self.compat.api.typed("Opening a pull request", Repeat::Unsafe, call).await.map(summary)
        };
        match create(content.title, content.draft).await {
            Err(error) if error.mentions("Draft pull requests are not supported") => {
                create(&content.title_with(DRAFT_PREFIX), false).await
            }
            created => created,
        }
    }

    async fn update_pull(&self, existing: &PullSummary, content: &PullContent<'_>) -> Result<()> {
        let get = async |github: &Octocrab| self.pulls(github).get(existing.number).await;
        let pull = self.compat.api.typed("Reading the pull request", Repeat::Safe, get).await?;
        let mut title = content.title.to_owned();
        if pull.draft.unwrap_or_default() != content.draft {
            let mutation = if content.draft { TO_DRAFT } else { TO_READY };
            match self.graphql(mutation, json!({"id": pull.node_id})).await {
                Err(error) if error.kind == ErrorKind::Invalid && content.draft => {
                    title = content.title_with(DRAFT_PREFIX);
                }
                changed => drop(changed?),
            }
        }
        let pull = json!({"title": title, "body": content.body, "base": content.base});
        self.compat.api.update(&self.compat.url(&format!("pulls/{}", existing.number)), &pull).await
    }

    async fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let notes: Vec<Note> = self.compat.api.list(&self.compat.comments_url(number)).await?;
        Ok(notes.into_iter().map(self.compat.converter().await?).collect())
    }

    async fn comment(&self, number: u64, body: &str) -> Result<()> {
        self.compat.comment(number, body).await
    }

    async fn edit_comment(&self, _: u64, comment: &Comment, body: &str) -> Result<()> {
        self.compat.edit_comment(comment, body).await
    }

    async fn threads(&self, number: u64) -> Result<Vec<Thread>> {
        let list = async |github: &Octocrab, page: u32| {
            self.pulls(github).list_comments(Some(number)).per_page(100).page(page).send().await
        };
        let convert = self.compat.converter().await?;
        let mut threads: Vec<Thread> = Vec::new();
        for it in self.compat.api.typed_list("Listing review comments", list).await? {
            let user = it.user.map(|user| User { login: user.login, id: 0, kind: user.r#type, email: None });
            let comment = convert(Note { id: *it.id, user, body: Some(it.body) });
            let line = it.line.and_then(|line| line.try_into().ok());
            match threads.iter_mut().find(|thread| Some(thread.first.id.into()) == it.in_reply_to_id) {
                Some(thread) => thread.replies.push(comment),
                None => threads.push(Thread::new(it.node_id, it.path, line, comment)),
            }
        }
        if !threads.is_empty() {
            if_in_reach(self.identify(number, &mut threads).await)?;
        }
        Ok(threads)
    }

    async fn start_threads(&self, number: u64, head: &Oid, line_comments: &[&LineComment]) -> Result<()> {
        let comments = line_comments.iter().map(|LineComment { path, first_line, line, body, .. }| {
            let mut comment = json!({"path": path, "body": body, "line": line, "side": "RIGHT"});
            if first_line < line {
                comment["start_line"] = json!(first_line);
                comment["start_side"] = json!("RIGHT");
            }
            comment
        });
        // Octocrab's call for this takes whole response objects as its comments.
        // Any other event is refused on a pull request that the same account opened.
        let review = json!({
            "commit_id": head,
            "event": "COMMENT",
            "body": format!("Findings on {}.", head.short()),
            "comments": comments.collect::<Vec<_>>(),
        });
        self.compat.api.post(&self.compat.url(&format!("pulls/{number}/reviews")), &review).await
    }

    async fn edit_thread(&self, _: u64, thread: &Thread, body: &str) -> Result<()> {
        let edit =
            async |github: &Octocrab| self.pulls(github).comment(thread.first.id.into()).update(body).await;
        self.compat.api.typed("Editing a review comment", Repeat::Safe, edit).await.map(drop)
    }

    async fn reply(&self, number: u64, thread: &Thread, body: &str) -> Result<()> {
        let url = self.compat.url(&format!("pulls/{number}/comments/{}/replies", thread.first.id));
        self.compat.api.post(&url, &json!({"body": body})).await
    }

    /// This takes `contents: write`, which a job that only reviews should not have.
    async fn resolve(&self, _: u64, thread: &Thread) -> Result<()> {
        if_in_reach(self.graphql(RESOLVE, json!({"id": thread.key})).await).map(drop)
    }

    async fn review_texts(&self, number: u64) -> Result<Vec<Comment>> {
        self.compat.review_texts(number).await
    }

    async fn add_labels(&self, number: u64, labels: &[String]) -> Result<()> {
        self.compat.add_labels(number, labels).await
    }

    async fn request_reviews(&self, number: u64, reviewers: &[String]) -> Result<()> {
        self.compat.request_reviews(number, reviewers).await
    }

    async fn failed_jobs(&self, pull: &Pull, own: &str) -> Result<Vec<FailedJob>> {
        self.compat.failed_jobs(&pull.head, own).await
    }

    async fn set_status(&self, commit: &Oid, status: &CommitStatus) -> Result<()> {
        self.compat.set_status(commit, status).await
    }

    /// GitHub signs only if the request names neither author nor committer.
    async fn sign_commit(&self, message: &str, tree: &Oid, parent: &Oid, reference: &str) -> Result<Oid> {
        #[derive(Deserialize)]
        struct Commit {
            sha: Oid,
            verification: Value,
        }
        let (api, request) =
            (&self.compat.api, json!({"message": message, "tree": tree, "parents": [parent]}));
        let Commit { sha, verification } = api.query(&self.compat.url("git/commits"), &request).await?;
        if verification["verified"] != true {
            let cause =
                "GitHub signs only for a job's own token or an App's; use one, or set NIGHTCREW_SIGNING_KEY";
            return Err(Error::new(ErrorKind::Invalid, "Signing a commit", cause));
        }
        api.update(&self.compat.url(&format!("git/{reference}")), &json!({"sha": sha, "force": true}))
            .await?;
        Ok(sha)
    }
}

fn summary(pull: PullRequest) -> PullSummary {
    let state = PullState::of(pull.merged_at.is_some(), pull.state == Some(IssueState::Closed));
    let url = pull.html_url.map(String::from).unwrap_or_default();
    PullSummary { number: pull.number, url, body: pull.body.unwrap_or_default(), state }
}
