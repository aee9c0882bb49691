//! Publishes a mission: the checks before it spends, its result, and the comment that gives its status.

use super::marker::Marker;
use super::proposal::Branch;
use super::{Error, Policy, Published, RepoClient, Target, wording};
use crate::domain::Oid;
use crate::domain::event::{Problem, StopKind};
use crate::domain::state::State;
use crate::hooks::Hooks;
use crate::store::Change;
use crate::text::digest;

impl RepoClient<'_> {
    /// Why the mission should not run at all, since its result would have nowhere to go.
    pub async fn reason_not_to_run(&self, target: &Target) -> Result<Option<String>, Error> {
        if target.direct {
            self.refuse_default(&target.onto).await?;
            return Ok(None);
        }
        Ok(matches!(self.branch(target).await?, Branch::Taken).then(|| wording::taken(&target.branch)))
    }

    /// Declines a commit, such as a tag's, that would bring unreviewed work into the pull request.
    pub async fn check_start(&self, target: &Target) -> Result<(), Error> {
        if self.contains(&self.tip(&target.onto).await?, &target.start).await? {
            return Ok(());
        }
        Err(Error::Declined(format!(
            "This job's commit {} is not on the branch that the change is meant for. Run the mission on a branch's tip.",
            target.start.short()
        )))
    }

    /// Declines to carry a paused mission over to another branch, or to one that has dropped its base.
    pub async fn check_resume(&self, target: &Target, state: &State) -> Result<(), Error> {
        let mut belongs = self.contains(&self.tip(&target.onto).await?, &state.spec.base).await?;
        if let Ok(forge) = self.forge()
            && let Some(open) = self.open_pull_of(target).await?
        {
            belongs &= forge.pull(open.number).await?.base_branch == target.onto;
        }
        if belongs {
            return Ok(());
        }
        Err(Error::Declined(format!(
            "The paused mission began on another branch, or this one has been rewritten since. Continue it on its \
             own branch, or end it with `nightcrew cancel {}` in any clone.",
            state.spec.id
        )))
    }

    /// Tries each right that publishing will need, so that a missing one costs nothing.
    pub async fn probe(&self, target: &Target) -> Result<(), Error> {
        self.forge()?;
        if target.direct {
            self.probe_push(&target.onto, &target.start).await?;
        } else {
            self.probe_push(&target.branch, &target.start).await?;
            self.probe_pull_request(target).await?;
        }
        Ok(())
    }

    pub async fn begin_mission(&self, target: &Target) -> Result<(), Error> {
        self.post_status(target, &wording::working(self.job)).await
    }

    /// Returns the text that it posted.
    pub async fn confirm_cancel(&self, target: &Target) -> Result<String, Error> {
        let text = "The mission is cancelled. A job that is still running it stops at its next checkpoint.";
        self.post_status(target, text).await.map(|()| text.into())
    }

    /// Replaces the comment that says that the mission is running.
    pub async fn abandon_mission(&self, target: &Target) -> Result<(), Error> {
        self.post_status(target, &wording::failed(self.job)).await
    }

    /// Posts the mission's status in its thread, if it has one.
    async fn post_status(&self, target: &Target, text: &str) -> Result<(), Error> {
        match target.thread {
            Some(thread) => self.upsert_comment(thread, &Marker::Mission(target.name.clone()), text).await,
            None => Ok(()),
        }
    }

    /// The store must hold the result.
    pub async fn publish_mission(
        &self,
        target: &Target,
        state: &State,
        policy: &Policy<'_>,
    ) -> Result<Published, Error> {
        let mut published = self.deliver(target, state, policy).await?;
        let marker = Marker::Mission(target.name.clone());
        let is_described = published.pull.is_some() && published.branch.as_ref() == Some(&target.branch);
        published.note += &wording::how_to_resume(self.job, target, state, published.pull);
        let text = wording::status(self.job, state, &published.note, is_described);
        self.post_status(target, &text).await?;
        // The description has the report, so a comment there is needed only while there is a pause to explain.
        if let Some(pull) = published.pull.filter(|pull| Some(*pull) != target.thread) {
            self.update_comment(pull, &marker, |old| {
                (old.is_some() || !state.has_ended()).then(|| text.clone())
            })
            .await?;
        }
        // An edited comment notifies nobody.
        if let Some(thread) = target.thread.or(published.pull)
            && let Some(question) = wording::question(self.job, target, state)
        {
            let marker = Marker::Question(
                digest(format!("{} {}", state.spec.id, state.questions.len()))[..16].to_owned(),
            );
            self.upsert_comment(thread, &marker, &question).await?;
        }
        Ok(published)
    }

    async fn deliver(&self, target: &Target, state: &State, policy: &Policy<'_>) -> Result<Published, Error> {
        let kind = state.stop.as_ref().map(|stop| stop.kind);
        match kind {
            Some(StopKind::Cancelled | StopKind::WithProblems(Problem::HookBlocked)) => {
                return Ok(Published::nothing("Nothing was pushed."));
            }
            // An unfinished change gets a pull request only if there is no other place to report the pause.
            None | Some(StopKind::Paused(_)) => {
                let open = self.open_pull_of(target).await?.map(|pull| pull.number);
                if open.or(target.thread).is_some() {
                    return Ok(Published { pull: open, ..Published::nothing("Nothing was pushed yet.") });
                }
            }
            Some(StopKind::Finished | StopKind::WithProblems(_)) => {}
        }

        let onto = self.tip(&target.onto).await?;
        let since = self.fork_point(&onto, state).await?;
        if self.store.tree_of(&since)? == self.store.tree_of(&state.head)? {
            if target.direct && kind == Some(StopKind::Finished) {
                self.answer_threads(target, state, None).await?;
            }
            return Ok(Published::nothing("There is no change to propose."));
        }
        self.check_paths(&since, &state.head, &policy.hooks).await?;
        if !(target.direct && kind == Some(StopKind::Finished)) {
            if !policy.may_propose {
                return Ok(Published::nothing("The repair did not succeed, so nothing was pushed."));
            }
            self.refuse_default(&target.branch).await?;
            return self.propose(target, state, &since, policy).await;
        }
        self.refuse_default(&target.onto).await?;
        // An earlier job may have pushed this very result, and failed after that.
        let pushed = if self.store.tree_of(&onto)? == self.store.tree_of(&state.head)? {
            onto
        } else if since == onto {
            let commit = self.commit(state, &since, policy).await?;
            self.push(&target.onto, &commit, Some(&onto)).await.map(|()| commit)?
        } else {
            return Err(Error::BranchMoved(target.onto.clone()));
        };
        self.answer_threads(target, state, Some(&pushed)).await?;
        let note = format!("Pushed {} to this branch.", pushed.short());
        Ok(Published { branch: Some(target.onto.clone()), pull: target.thread, ..Published::nothing(note) })
    }

    /// Where the result leaves the branch at `onto`. What lies below the state's base was not reviewed.
    async fn fork_point(&self, onto: &Oid, state: &State) -> Result<Oid, Error> {
        if !self.contains(onto, &state.spec.base).await? {
            return Err(Error::InvalidResult(format!(
                "it stands on {}, which is not on the branch that it is meant for",
                state.spec.base.short()
            )));
        }
        let found = self.store.merge_base(onto, &state.head)?;
        found.ok_or_else(|| {
            Error::InvalidResult("it shares no history with the branch that it is meant for".into())
        })
    }

    async fn check_paths(&self, from: &Oid, to: &Oid, hooks: &Hooks) -> Result<(), Error> {
        let paths: Vec<_> = self.store.changes(from, to).await?.into_iter().flat_map(Change::paths).collect();
        let refusal = hooks.protected(paths.iter().map(String::as_str));
        refusal.map_or(Ok(()), |refusal| Err(Error::InvalidResult(refusal.to_string())))
    }

    /// A job without a token cannot ask, and cannot push either.
    async fn refuse_default(&self, branch: &str) -> Result<(), Error> {
        if let Ok(forge) = self.forge()
            && forge.default_branch().await? == branch
        {
            return Err(Error::Declined("nightcrew never pushes to the default branch.".into()));
        }
        Ok(())
    }
}
