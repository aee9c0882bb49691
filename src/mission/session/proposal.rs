//! Turns the files in a worktree into a commit, once the hooks have passed them.

use super::SessionRunner;
use super::pool::PooledWorktree;
use crate::domain::Oid;
use crate::domain::session::{Agent, Cause, Edits, Session};
use crate::hooks::{Change, Decision, HookScope, Refusal};
use crate::mission::Result;
use crate::store::{self, Captured};
use crate::text::diff::{Diff, FileDiff, Line};
use crate::text::redact::{PLACEHOLDER, Redactor};
use crate::text::{one_line, some_of};

/// A session's files, and where they started.
pub(super) struct Work<'a> {
    pub session: &'a Session,
    pub pooled: &'a PooledWorktree,
    pub from: &'a Oid,
    pub merging: Option<&'a Oid>,
    pub title: &'a str,
    pub edits: Edits,
}

pub(super) enum Proposal {
    /// The commit that the work began from, if nothing changed.
    Accepted(Oid),
    Refused {
        reason: String,
        cause: Cause,
    },
}

impl SessionRunner<'_> {
    pub(super) async fn propose(self, work: &Work<'_>, summary: &str, bounced: bool) -> Result<Proposal> {
        let refused =
            |refusal: Refusal| Proposal::Refused { reason: refusal.to_string(), cause: Cause::Hook };
        let delivers = work.edits == Edits::Delivered;
        let size_limit = self.services.hooks.size_limit();
        let is_reviewer = work.session.agent == Agent::Reviewer;
        let unchanged = self.store.tree_of(work.from)?;

        // Hooks may format files, so they run before the files are taken.
        if delivers
            && !(is_reviewer && work.pooled.capture(size_limit).await.is_ok_and(|now| now.tree == unchanged))
        {
            let agent = work.session.agent.header();
            let scope = HookScope {
                workspace: &work.pooled.workspace,
                mission: self.folder.id.as_str(),
                agent: &agent,
            };
            if let Decision::Block(refusal) = self.services.hooks.proposal(&scope, summary, bounced).await {
                return Ok(refused(refusal));
            }
        }
        let Captured { tree, left_out } = match work.pooled.capture(size_limit).await {
            Err(error @ store::Error::SubmoduleEdited(_)) => {
                return Ok(Proposal::Refused { reason: error.to_string(), cause: Cause::Stuck });
            }
            Err(error @ store::Error::TooLarge { .. }) => {
                return Ok(refused(Refusal { hook: "no-huge-files".to_owned(), reason: error.to_string() }));
            }
            captured => captured?,
        };
        if delivers && !left_out.is_empty() {
            self.recorder
                .warn(format!("Not committed, as build products or caches: {}", some_of(&left_out, 20)))?;
        }
        if tree == unchanged && work.merging.is_none() {
            return Ok(Proposal::Accepted(work.from.clone()));
        }
        if let Some(refusal) = self.guard(work, &tree).await? {
            return Ok(refused(refusal));
        }
        let parents: Vec<_> = [work.from].into_iter().chain(work.merging).collect();
        let message = format!("{}\n\n{}\n", one_line(work.title, 72), summary.trim());
        Ok(Proposal::Accepted(self.store.commit_tree(
            &tree,
            &parents,
            &self.recorder.redactor.apply(&message),
        )?))
    }

    /// What the built-in guards say to the change that leads to the tree `to`.
    async fn guard(self, work: &Work<'_>, to: &Oid) -> Result<Option<Refusal>> {
        let from = work.from;
        let (diff, changes) = tokio::try_join!(self.store.diff(from, to), self.store.changes(from, to))?;
        let diff = Diff::parse(&diff);
        // The guards know secrets by their shape; this run's own are known by value, whatever the settings.
        if let Some(reason) =
            diff.files.iter().find_map(|file| misplaced_secret(file, &self.recorder.redactor))
        {
            return Ok(Some(Refusal { hook: "no-secrets-in-code".to_owned(), reason }));
        }
        if work.edits == Edits::Suggested {
            return Ok(None);
        }
        let sizes: Vec<_> = changes.into_iter().map(|change| (change.path, change.size)).collect();
        Ok(self.services.hooks.judge(&Change { diff: &diff, sizes: &sizes }))
    }
}

/// Says so if the change adds a secret, or overwrites one with the placeholder that the agent saw in its place.
fn misplaced_secret(file: &FileDiff, redactor: &Redactor) -> Option<String> {
    let is_secret = |line: &Line| redactor.finds_secret(line.text.as_bytes());
    let path = &file.path;
    if file.added().any(is_secret) {
        Some(format!("{path} holds the value of one of this job's secrets. Take it out."))
    } else if file.removed().any(is_secret) && file.added().any(|line| line.text.contains(PLACEHOLDER)) {
        Some(format!(
            "{path} now has {PLACEHOLDER} where it had a secret, which you are not shown. Put the file back \
             (`git show HEAD:FILE > FILE`), and use Edit on the lines around the secret."
        ))
    } else {
        None
    }
}
