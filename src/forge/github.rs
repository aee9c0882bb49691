//! GitHub and GitHub Enterprise: REST, with GraphQL for what REST cannot do.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::api::{Api, with_query};
use super::github_compat::{GithubCompat, Note, PullRequest};
use super::{Address, Comment, Error, Fault, Forge, Proposal, Proposed, Pull, Remark, Result, Thread};
use crate::domain::Oid;

/// Stands in for the draft state, which some plans lack in private repositories.
const DRAFT_PREFIX: &str = "Draft: ";

const THREADS: &str = "query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) { pullRequest(number: $number) {
    reviewThreads(first: 100, after: $after) {
      pageInfo { hasNextPage endCursor }
      nodes { id comments(first: 1) { nodes { id } } } } } } }";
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

#[derive(Deserialize)]
struct LineNote {
    #[serde(flatten)]
    note: Note,
    #[serde(default)]
    node_id: String,
    path: String,
    line: Option<u32>,
    in_reply_to_id: Option<u64>,
}

impl GitHub {
    pub fn new(api: Api, address: &Address) -> Self {
        let graphql = address.graphql.clone().unwrap_or_else(|| api.url(["graphql"]));
        Self { compat: GithubCompat::new(api, address), graphql }
    }

    /// GraphQL reports refusals in the body of a 200.
    async fn graphql(&self, query: &str, variables: Value) -> Result<Value> {
        let request = json!({"query": query, "variables": variables});
        let mut answer: Value = self.compat.api.query(&self.graphql, &request).await?;
        match answer.pointer("/errors/0") {
            Some(error) => Err(Error::new(Fault::Invalid, "A GraphQL request", error)),
            None => Ok(answer.get_mut("data").map(Value::take).unwrap_or_default()),
        }
    }

    async fn resolve(&self, number: u64, thread: &Thread) -> Result<()> {
        let (owner, name) = (self.compat.owner(), self.compat.name());
        let mut after = Value::Null;
        loop {
            let variables = json!({"owner": owner, "name": name, "number": number, "after": after});
            let data = self.graphql(THREADS, variables).await?;
            let page = &data["repository"]["pullRequest"]["reviewThreads"];
            let mut nodes = page["nodes"].as_array().into_iter().flatten();
            if let Some(node) = nodes.find(|node| node["comments"]["nodes"][0]["id"] == thread.key) {
                return self.graphql(RESOLVE, json!({"id": node["id"]})).await.map(drop);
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

    async fn proposed_from(&self, branch: &str) -> Result<Vec<Proposed>> {
        let head = format!("{}:{branch}", self.compat.owner());
        let url = with_query(self.compat.url("pulls"), &[("head", &head), ("state", "all")]);
        let pulls: Vec<PullRequest> = self.compat.api.list(&url).await?;
        Ok(pulls.into_iter().filter(|pull| pull.is_from(branch)).map(Proposed::from).collect())
    }

    async fn propose(&self, proposal: &Proposal<'_>) -> Result<Proposed> {
        let create = async |title: &str, draft: bool| {
            let Proposal { branch, base, body, .. } = proposal;
            let pull = json!({"title": title, "head": branch, "base": base, "body": body, "draft": draft});
            self.compat.api.create::<PullRequest>(&self.compat.url("pulls"), &pull).await.map(Proposed::from)
        };
        match create(proposal.title, proposal.draft).await {
            Err(error) if error.mentions("Draft pull requests are not supported") => {
                create(&proposal.title_marked(DRAFT_PREFIX), false).await
            }
            created => created,
        }
    }

    async fn revise(&self, proposed: &Proposed, proposal: &Proposal<'_>) -> Result<()> {
        let url = self.compat.url(&format!("pulls/{}", proposed.number));
        let pull: Value = self.compat.api.get(&url).await?;
        let mut title = proposal.title.to_owned();
        if (pull["draft"] == true) != proposal.draft {
            let mutation = if proposal.draft { TO_DRAFT } else { TO_READY };
            match self.graphql(mutation, json!({"id": pull["node_id"]})).await {
                Err(error) if error.fault == Fault::Invalid && proposal.draft => {
                    title = proposal.title_marked(DRAFT_PREFIX);
                }
                changed => drop(changed?),
            }
        }
        self.compat
            .api
            .update(&url, &json!({"title": title, "body": proposal.body, "base": proposal.base}))
            .await
    }

    async fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let notes: Vec<Note> = self.compat.api.list(&self.compat.comments_url(number)).await?;
        Ok(notes.into_iter().map(self.compat.reader().await?).collect())
    }

    async fn comment(&self, number: u64, body: &str) -> Result<()> {
        self.compat.comment(number, body).await
    }

    async fn edit_comment(&self, _: u64, comment: &Comment, body: &str) -> Result<()> {
        self.compat.edit_comment(comment, body).await
    }

    async fn threads(&self, number: u64) -> Result<Vec<Thread>> {
        let notes: Vec<LineNote> =
            self.compat.api.list(&self.compat.url(&format!("pulls/{number}/comments"))).await?;
        let read = self.compat.reader().await?;
        let mut threads: Vec<Thread> = Vec::new();
        for LineNote { note, node_id, path, line, in_reply_to_id } in notes {
            match threads.iter_mut().find(|thread| Some(thread.first.id) == in_reply_to_id) {
                Some(thread) => thread.replies.push(read(note)),
                None => {
                    threads.push(Thread { key: node_id, path, line, first: read(note), replies: Vec::new() })
                }
            }
        }
        Ok(threads)
    }

    async fn remark(&self, number: u64, head: &Oid, remarks: &[&Remark]) -> Result<()> {
        let comments = remarks.iter().map(|Remark { path, first_line, line, body, .. }| {
            let mut comment = json!({"path": path, "body": body, "line": line, "side": "RIGHT"});
            if first_line < line {
                comment["start_line"] = json!(first_line);
                comment["start_side"] = json!("RIGHT");
            }
            comment
        });
        // Any other event is refused on a pull request that the same account opened.
        let review = json!({
            "commit_id": head,
            "event": "COMMENT",
            "body": format!("Findings on {}.", head.short()),
            "comments": comments.collect::<Vec<_>>(),
        });
        self.compat.api.post(&self.compat.url(&format!("pulls/{number}/reviews")), &review).await
    }

    async fn settle(&self, number: u64, thread: &Thread, body: &str) -> Result<()> {
        let url = self.compat.url(&format!("pulls/comments/{}", thread.first.id));
        self.compat.api.update(&url, &json!({"body": body})).await?;
        match self.resolve(number, thread).await {
            // Resolving takes `contents: write`, which a job that only reviews does well not to have.
            Err(error) if matches!(error.fault, Fault::Invalid | Fault::Forbidden) => Ok(()),
            resolved => resolved,
        }
    }
}
