//! GitLab. It starts no pipeline for an issue, so every number here is a merge request's.

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::OnceCell;
use url::Url;

use super::api::{Api, if_in_reach, with_query};
use super::checks::MAX_LOGS;
use super::{
    Address, Comment, CommitStatus, Error, ErrorKind, FailedJob, Forge, LineComment, Pull, PullContent,
    PullState, PullSummary, Result, Thread,
};
use crate::domain::Oid;

const DEVELOPER: u32 = 30;
const DRAFT_PREFIX: &str = "Draft: ";

pub struct GitLab {
    api: Api,
    project: String,
    user: OnceCell<User>,
}

#[derive(Deserialize)]
struct User {
    username: String,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    web_url: String,
    title: String,
    description: Option<String>,
    state: String,
    source_branch: String,
    target_branch: String,
    source_project_id: Option<u64>,
    target_project_id: u64,
    /// Missing until GitLab has worked out the diff.
    sha: Option<Oid>,
    #[serde(default)]
    draft: bool,
    head_pipeline: Option<Numbered>,
}

#[derive(Deserialize)]
struct Numbered {
    id: u64,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    allow_failure: bool,
}

#[derive(Deserialize)]
struct Discussion {
    id: String,
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: String,
    author: User,
    #[serde(default)]
    system: bool,
    resolved: Option<bool>,
    position: Option<Position>,
}

#[derive(Deserialize)]
struct Position {
    new_path: Option<String>,
    new_line: Option<u32>,
}

#[derive(Deserialize)]
struct Version {
    base_commit_sha: Option<String>,
    start_commit_sha: Option<String>,
    head_commit_sha: Option<String>,
}

impl GitLab {
    pub fn new(api: Api, address: &Address) -> Self {
        Self { api, project: address.repository.clone(), user: OnceCell::new() }
    }

    /// The address of `route`, which holds only fixed words and ids, below the project.
    fn url(&self, route: &str) -> Url {
        self.api.url(["projects", &self.project].into_iter().chain(route.split_terminator('/')))
    }

    /// Returns a converter from notes to comments. It needs the token's own account to recognise ours.
    async fn converter(&self) -> Result<impl Fn(Note) -> Comment> {
        let own = self.user.get_or_try_init(async || self.api.get(&self.api.url(["user"])).await).await?;
        Ok(move |Note { id, body, author, .. }| Comment {
            id,
            ours: author.username == own.username,
            author: author.username,
            body,
        })
    }
}

#[async_trait(?Send)]
impl Forge for GitLab {
    async fn can_write(&self, login: &str) -> Result<bool> {
        #[derive(Deserialize)]
        struct Member {
            username: String,
            access_level: u32,
        }
        let members: Vec<Member> =
            self.api.list(&with_query(self.url("members/all"), &[("query", login)])).await?;
        Ok(members.iter().any(|member| member.username == login && member.access_level >= DEVELOPER))
    }

    async fn default_branch(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct Project {
            default_branch: String,
        }
        Ok(self.api.get::<Project>(&self.url("")).await?.default_branch)
    }

    async fn pull(&self, number: u64) -> Result<Pull> {
        let request: MergeRequest = self.api.get(&self.url(&format!("merge_requests/{number}"))).await?;
        let empty =
            || Error::new(ErrorKind::Invalid, format_args!("Reading !{number}"), "it has no commit yet");
        Ok(Pull {
            number,
            state: request.state(),
            fork: request.is_fork(),
            draft: request.draft,
            head: request.sha.ok_or_else(empty)?,
            url: request.web_url,
            title: request.title,
            body: request.description.unwrap_or_default(),
            base_branch: request.target_branch,
            head_branch: request.source_branch,
        })
    }

    async fn pulls_from(&self, branch: &str) -> Result<Vec<PullSummary>> {
        let url = with_query(self.url("merge_requests"), &[("source_branch", branch)]);
        let requests: Vec<MergeRequest> = self.api.list(&url).await?;
        Ok(requests.into_iter().filter(|request| !request.is_fork()).map(PullSummary::from).collect())
    }

    async fn open_pull(&self, content: &PullContent<'_>) -> Result<PullSummary> {
        let request = json!({
            "source_branch": content.branch,
            "target_branch": content.base,
            "title": content.title_with(DRAFT_PREFIX),
            "description": content.body,
            "remove_source_branch": true,
        });
        self.api.create::<MergeRequest>(&self.url("merge_requests"), &request).await.map(PullSummary::from)
    }

    async fn update_pull(&self, existing: &PullSummary, content: &PullContent<'_>) -> Result<()> {
        let request = json!({
            "target_branch": content.base,
            "title": content.title_with(DRAFT_PREFIX),
            "description": content.body,
        });
        self.api.update(&self.url(&format!("merge_requests/{}", existing.number)), &request).await
    }

    async fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        let url = with_query(self.url(&format!("merge_requests/{number}/notes")), &[("sort", "asc")]);
        let notes = self.api.list::<Note>(&url).await?.into_iter();
        Ok(notes
            .filter(|note| !note.system && note.position.is_none())
            .map(self.converter().await?)
            .collect())
    }

    async fn comment(&self, number: u64, body: &str) -> Result<()> {
        self.api.post(&self.url(&format!("merge_requests/{number}/notes")), &json!({"body": body})).await
    }

    async fn edit_comment(&self, number: u64, comment: &Comment, body: &str) -> Result<()> {
        let url = self.url(&format!("merge_requests/{number}/notes/{}", comment.id));
        self.api.update(&url, &json!({"body": body})).await
    }

    async fn threads(&self, number: u64) -> Result<Vec<Thread>> {
        let discussions = self.api.list(&self.url(&format!("merge_requests/{number}/discussions"))).await?;
        let convert = self.converter().await?;
        let thread = |Discussion { id, notes }| {
            let mut notes = notes.into_iter().filter(|note| !note.system);
            let mut first = notes.next()?;
            let Position { new_path, new_line } = first.position.take()?;
            let replies = notes.map(&convert).collect();
            let resolved = first.resolved.unwrap_or_default();
            Some(Thread {
                key: id,
                path: new_path?,
                line: new_line,
                first: convert(first),
                replies,
                resolved,
            })
        };
        Ok(discussions.into_iter().filter_map(thread).collect())
    }

    async fn start_threads(&self, number: u64, head: &Oid, line_comments: &[&LineComment]) -> Result<()> {
        let versions: Vec<Version> =
            self.api.get(&self.url(&format!("merge_requests/{number}/versions"))).await?;
        let version =
            versions.iter().find(|version| version.head_commit_sha.as_deref() == Some(head.as_str()));
        let version = version.ok_or_else(|| {
            Error::new(
                ErrorKind::Invalid,
                "Commenting on lines",
                format_args!("!{number} has no diff of {head}"),
            )
        })?;
        for line_comment in line_comments {
            let mut position = json!({
                "position_type": "text",
                "base_sha": version.base_commit_sha,
                "start_sha": version.start_commit_sha,
                "head_sha": head,
                "old_path": line_comment.old_path,
                "new_path": line_comment.path,
                "new_line": line_comment.line,
            });
            if let Some(old_line) = line_comment.old_line {
                position["old_line"] = json!(old_line);
            }
            let url = self.url(&format!("merge_requests/{number}/discussions"));
            self.api.post(&url, &json!({"body": line_comment.body, "position": position})).await?;
        }
        Ok(())
    }

    async fn edit_thread(&self, number: u64, thread: &Thread, body: &str) -> Result<()> {
        self.edit_comment(number, &thread.first, body).await
    }

    async fn reply(&self, number: u64, thread: &Thread, body: &str) -> Result<()> {
        let url = self.url(&format!("merge_requests/{number}/discussions/{}/notes", thread.key));
        self.api.post(&url, &json!({"body": body})).await
    }

    /// A Reporter may comment but not resolve.
    async fn resolve(&self, number: u64, thread: &Thread) -> Result<()> {
        let url = self.url(&format!("merge_requests/{number}/discussions/{}", thread.key));
        if_in_reach(self.api.update(&url, &json!({"resolved": true})).await).map(drop)
    }

    async fn review_texts(&self, _: u64) -> Result<Vec<Comment>> {
        Ok(Vec::new())
    }

    async fn add_labels(&self, number: u64, labels: &[String]) -> Result<()> {
        self.api
            .update(&self.url(&format!("merge_requests/{number}")), &json!({"add_labels": labels.join(",")}))
            .await
    }

    async fn request_reviews(&self, number: u64, reviewers: &[String]) -> Result<()> {
        let mut ids = Vec::new();
        for name in reviewers {
            let found: Vec<Numbered> =
                self.api.get(&with_query(self.api.url(["users"]), &[("username", name)])).await?;
            let unknown = || {
                Error::new(
                    ErrorKind::Invalid,
                    "Asking for a review",
                    format_args!("there is no account {name}"),
                )
            };
            ids.push(found.first().ok_or_else(unknown)?.id);
        }
        self.api.update(&self.url(&format!("merge_requests/{number}")), &json!({"reviewer_ids": ids})).await
    }

    async fn failed_jobs(&self, pull: &Pull, _: &str) -> Result<Vec<FailedJob>> {
        let request: MergeRequest =
            self.api.get(&self.url(&format!("merge_requests/{}", pull.number))).await?;
        let Some(Numbered { id }) = request.head_pipeline else { return Ok(Vec::new()) };
        let jobs: Vec<Job> = self
            .api
            .list(&with_query(self.url(&format!("pipelines/{id}/jobs")), &[("scope[]", "failed")]))
            .await?;
        let mut failed = Vec::new();
        // Our own jobs share the pipeline.
        for job in jobs
            .into_iter()
            .filter(|job| !job.allow_failure && !job.name.starts_with("nightcrew"))
            .take(MAX_LOGS)
        {
            let output = self.api.log_tail(&self.url(&format!("jobs/{}/trace", job.id))).await?;
            failed.push(FailedJob { name: job.name, output });
        }
        Ok(failed)
    }

    /// The job's own result is what "Pipelines must succeed" checks. A status would either start a pipeline of its own,
    /// which could pass in place of the project's, or fail one whose review job is allowed to fail.
    async fn set_status(&self, _: &Oid, _: &CommitStatus) -> Result<()> {
        Ok(())
    }
}

impl MergeRequest {
    fn is_fork(&self) -> bool {
        self.source_project_id != Some(self.target_project_id)
    }

    fn state(&self) -> PullState {
        PullState::of(self.state == "merged", self.state == "closed")
    }
}

impl From<MergeRequest> for PullSummary {
    fn from(request: MergeRequest) -> Self {
        let state = request.state();
        Self {
            number: request.iid,
            url: request.web_url,
            body: request.description.unwrap_or_default(),
            state,
        }
    }
}
