//! Gitea and Forgejo. Their routes resemble GitHub's, but reviews, drafts and paging differ.

use std::cmp::Reverse;

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::api::with_query;
use super::github_compat::{GithubCompat, Note, PullRequest};
use super::{Comment, Forge, LineComment, Pull, PullContent, PullSummary, Result, Thread};
use crate::domain::Oid;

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
}

impl Gitea {
    fn reviews_url(&self, number: u64) -> Url {
        self.compat.url(&format!("pulls/{number}/reviews"))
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
        self.compat.can_write(login).await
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

    /// Gitea has no threads: what follows a comment on the same line is a reply, unless we wrote it.
    async fn threads(&self, number: u64) -> Result<Vec<Thread>> {
        let mut notes: Vec<_> =
            self.reviews(number, false).await?.into_iter().flat_map(|(_, notes)| notes).collect();
        notes.sort_by_key(|line_note| line_note.note.id);
        let convert = self.compat.converter().await?;
        let mut threads: Vec<Thread> = Vec::new();
        for LineNote { note, path, position } in notes {
            let (comment, line) = (convert(note), Some(position).filter(|line| *line > 0));
            match threads.iter_mut().rfind(|thread| thread.path == path && thread.line == line) {
                Some(thread) if !comment.ours => thread.replies.push(comment),
                _ => threads.push(Thread::new(String::new(), path, line, comment)),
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

    /// The API has no way to resolve.
    async fn close_thread(&self, _: u64, thread: &Thread, body: &str) -> Result<()> {
        self.compat.edit_comment(&thread.first, body).await
    }
}
