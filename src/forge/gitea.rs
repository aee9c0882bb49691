//! Gitea and Forgejo. Their routes resemble GitHub's, but reviews, drafts and paging differ.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use async_trait::async_trait;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;
use url::Url;

use super::api::{if_in_reach, with_query};
use super::github_compat::{GithubCompat, Note, PullRequest, User};
use super::{
    Comment, CommitStatus, Error, ErrorKind, FailedJob, Forge, LineComment, Pull, PullContent, PullSummary,
    Result, Thread,
};
use crate::domain::Oid;

/// How a reply of ours starts.
const REPLY_MARK: &str = "<!-- nightcrew:reply ";
const DRAFT_PREFIX: &str = "WIP: ";
/// Pull requests cannot be listed by branch, so only the 500 closed ones that changed last are searched.
const CLOSED_PAGES: u32 = 10;

pub struct Gitea {
    pub compat: GithubCompat,
}

#[derive(Deserialize)]
struct Review {
    id: u64,
    state: String,
    comments_count: u64,
}

#[derive(Deserialize)]
struct LineNote {
    #[serde(flatten)]
    note: Note,
    path: String,
    /// The line on the new side, or 0.
    position: u32,
    /// The line on the old side, or 0.
    #[serde(default)]
    original_position: i64,
    resolver: Option<User>,
}

#[derive(Deserialize)]
struct Team {
    id: u64,
    #[serde(default)]
    units_map: BTreeMap<String, String>,
    permission: String,
}

impl Team {
    fn may_write_code(&self) -> bool {
        matches!(&**self.units_map.get("repo.code").unwrap_or(&self.permission), "write" | "admin" | "owner")
    }
}

impl Gitea {
    fn reviews_url(&self, number: u64) -> Url {
        self.compat.url(&format!("pulls/{number}/reviews"))
    }

    /// Those who can be assigned are the writers, and the members of any team that may read pull requests. So in an
    /// organisation, a writer is an assignee who is a collaborator in no team, or whose team may write code.
    async fn is_writer_by_lists(&self, login: &str) -> Result<bool> {
        let api = &self.compat.api;
        let is_in = async |url: Url| Ok(api.list::<User>(&url).await?.iter().any(|user| user.login == login));
        if !api.get::<Vec<User>>(&self.compat.url("assignees")).await?.iter().any(|user| user.login == login)
        {
            return Ok(false);
        }
        let teams: Vec<Team> = match api.get(&self.compat.url("teams")).await {
            // A person's repository has no teams.
            Err(error) if error.kind == ErrorKind::Invalid => return Ok(true),
            teams => teams?,
        };
        let members = |team: &Team| api.url(["teams", &team.id.to_string(), "members"]);
        let (writers, readers): (Vec<_>, Vec<_>) = teams.iter().partition(|team| team.may_write_code());
        for team in writers {
            // Only its members may list a team. Missing a writer here refuses only one who is in a team of readers too.
            if if_in_reach(is_in(members(team)).await)? == Some(true) {
                return Ok(true);
            }
        }
        for team in readers {
            if is_in(members(team)).await.map_err(Error::of_team)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The reviews that have comments and are, or are not, still pending, each with its comments.
    async fn reviews(&self, number: u64, pending: bool) -> Result<Vec<(u64, Vec<LineNote>)>> {
        let mut found = Vec::new();
        for review in self.compat.api.list::<Review>(&self.reviews_url(number)).await? {
            if review.comments_count > 0 && (review.state == "PENDING") == pending {
                let url = self.compat.url(&format!("pulls/{number}/reviews/{}/comments", review.id));
                found.push((review.id, self.compat.api.get(&url).await?));
            }
        }
        Ok(found)
    }
}

#[async_trait(?Send)]
impl Forge for Gitea {
    async fn can_write(&self, login: &str) -> Result<bool> {
        match self.compat.can_write(login).await {
            // Only an admin may ask outright.
            Err(error) if error.kind == ErrorKind::Forbidden => self.is_writer_by_lists(login).await,
            answer => answer,
        }
    }

    async fn default_branch(&self) -> Result<String> {
        self.compat.default_branch().await
    }

    async fn pull(&self, number: u64) -> Result<Pull> {
        self.compat.pull(number).await
    }

    async fn pulls_from(&self, branch: &str) -> Result<Vec<PullSummary>> {
        let url = |state| with_query(self.compat.url("pulls"), &[("state", state), ("sort", "recentupdate")]);
        let mut pulls: Vec<PullRequest> = self.compat.api.list(&url("open")).await?;
        pulls.extend(self.compat.api.pages(&url("closed"), CLOSED_PAGES).await?.0);
        pulls.sort_by_key(|pull| Reverse(pull.number));
        Ok(pulls.into_iter().filter(|pull| pull.is_from(branch)).map(PullSummary::from).collect())
    }

    async fn open_pull(&self, content: &PullContent<'_>) -> Result<PullSummary> {
        let PullContent { branch, base, body, .. } = content;
        let pull =
            json!({"title": content.title_with(DRAFT_PREFIX), "head": branch, "base": base, "body": body});
        self.compat.api.create::<PullRequest>(&self.compat.url("pulls"), &pull).await.map(PullSummary::from)
    }

    async fn update_pull(&self, existing: &PullSummary, content: &PullContent<'_>) -> Result<()> {
        let PullContent { base, body, .. } = content;
        let pull = json!({"title": content.title_with(DRAFT_PREFIX), "body": body, "base": base});
        self.compat.api.update(&self.compat.url(&format!("pulls/{}", existing.number)), &pull).await
    }

    async fn comments(&self, number: u64) -> Result<Vec<Comment>> {
        // This route has no pages.
        let notes: Vec<Note> = self.compat.api.get(&self.compat.comments_url(number)).await?;
        Ok(notes.into_iter().map(self.compat.converter().await?).collect())
    }

    async fn comment(&self, number: u64, body: &str) -> Result<()> {
        self.compat.comment(number, body).await
    }

    async fn edit_comment(&self, _: u64, comment: &Comment, body: &str) -> Result<()> {
        self.compat.edit_comment(comment, body).await
    }

    /// Gitea has no threads: what follows a comment on the same line is a reply, unless that comment is resolved or
    /// the later one is a finding of ours.
    async fn threads(&self, number: u64) -> Result<Vec<Thread>> {
        let mut notes: Vec<_> =
            self.reviews(number, false).await?.into_iter().flat_map(|(_, notes)| notes).collect();
        notes.sort_by_key(|line_note| line_note.note.id);
        let convert = self.compat.converter().await?;
        let mut threads: Vec<Thread> = Vec::new();
        for LineNote { note, path, position, original_position, resolver } in notes {
            let (comment, line) = (convert(note), Some(position).filter(|line| *line > 0));
            let (key, is_finding) =
                (original_position.abs().to_string(), comment.ours && !comment.body.starts_with(REPLY_MARK));
            match threads
                .iter_mut()
                .rfind(|thread| thread.path == path && thread.line == line && thread.key == key)
            {
                Some(thread) if !is_finding && !thread.resolved => thread.replies.push(comment),
                _ => threads
                    .push(Thread { resolved: resolver.is_some(), ..Thread::new(key, path, line, comment) }),
            }
        }
        Ok(threads)
    }

    async fn start_threads(&self, number: u64, head: &Oid, line_comments: &[&LineComment]) -> Result<()> {
        // An attempt that broke off leaves its comments in a pending review, which this one would submit too.
        for (review, notes) in self.reviews(number, true).await? {
            let ours = |note: &LineNote| {
                line_comments.iter().any(|line_comment| note.note.body.as_ref() == Some(&line_comment.body))
            };
            if notes.iter().all(ours) {
                self.compat.api.delete(&self.compat.url(&format!("pulls/{number}/reviews/{review}"))).await?;
            }
        }
        let comments = line_comments.iter().map(|LineComment { path, line, body, .. }| {
            json!({"path": path, "body": body, "new_position": line, "old_position": 0})
        });
        let review = json!({"commit_id": head, "event": "COMMENT", "comments": comments.collect::<Vec<_>>()});
        self.compat.api.post(&self.reviews_url(number), &review).await
    }

    async fn edit_thread(&self, _: u64, thread: &Thread, body: &str) -> Result<()> {
        self.compat.edit_comment(&thread.first, body).await
    }

    /// Before Gitea 1.27 a reply is a comment on the same line. A thread's key is its line on the old side.
    async fn reply(&self, number: u64, thread: &Thread, body: &str) -> Result<()> {
        let url = self.compat.url(&format!("pulls/{number}/comments/{}/replies", thread.first.id));
        if if_in_reach(self.compat.api.post(&url, &json!({"body": body})).await)?.is_some() {
            return Ok(());
        }
        let (new, old) = (thread.line.unwrap_or_default(), thread.key.parse::<u32>().unwrap_or_default());
        let comment = json!({"path": thread.path, "body": body, "new_position": new, "old_position": old});
        self.compat
            .api
            .post(&self.reviews_url(number), &json!({"event": "COMMENT", "comments": [comment]}))
            .await
    }

    /// Gitea can since 1.26.
    async fn resolve(&self, _: u64, thread: &Thread) -> Result<()> {
        let url = self.compat.url(&format!("pulls/comments/{}/resolve", thread.first.id));
        if_in_reach(self.compat.api.query::<IgnoredAny>(&url, &json!({})).await).map(drop)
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
}
