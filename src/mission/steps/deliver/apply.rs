//! Brings the result into the working copy, whatever the user does there meanwhile.

use super::Deliverer;
use crate::domain::Oid;
use crate::domain::commands::{self, CheckReport};
use crate::domain::event::{Event, Problem, Stop};
use crate::domain::test_report::{TestOutcome, TestReport};
use crate::mission::Result;
use crate::settings::HookEvent;
use crate::store::{self, DeliveryLock, Merge};
use crate::text::some_of;

/// How often the tests are run again for files that were saved during their last run.
const MAX_ROUNDS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Approval {
    /// Nobody is watching, so the user may have turned to other work.
    Unattended,
    Apply,
    Commit,
}

/// Why nothing is applied, as the end of a sentence.
type Refused = (Problem, String);

/// The result merged with the snapshot `now`.
struct Merged {
    now: Oid,
    commit: Oid,
    /// `None` if the merge is the tree that the mission verified.
    tests: Option<TestReport>,
    checks: Vec<CheckReport>,
}

impl Deliverer<'_> {
    /// Applies the result to the working copy, or says why not and changes nothing.
    pub async fn approve(&self, approval: Approval) -> Result<Option<Stop>> {
        let state = self.recorder.state().clone();
        if state.applied.is_some() && approval != Approval::Commit {
            return Ok(None);
        }
        let (branch, result) = (state.branch(), self.result().await?);
        if let Some(refusal) = self.authorize(&result).await? {
            return Ok(Some(refusal));
        }
        let lock = match self.checkout.try_lock()? {
            Some(lock) => lock,
            None => {
                self.recorder.inform("Waiting for another delivery to this working copy")?;
                self.checkout.lock().await?
            }
        };
        let commit = match self.apply(&lock, &result, approval).await? {
            Ok(commit) => commit,
            Err((problem, reason)) => {
                let message = format!(
                    "Nothing was applied, because {reason}. The result is kept as the branch {branch}."
                );
                return Ok(Some(Stop::with_problem(problem, message)));
            }
        };
        drop(lock);
        if state.applied.is_none()
            && let Some(refusal) = self.run_hooks(HookEvent::AfterApply, &commit).await?
        {
            self.recorder.warn(format!("The result was applied, and then: {refusal}"))?;
        }
        Ok(None)
    }

    /// The tip of the result's branch, which has any commits that the user added.
    async fn result(&self) -> Result<Oid> {
        let (branch, delivered) = (self.recorder.state().branch(), self.recorder.state().result().clone());
        let Some(tip) = self.checkout.tip_of(&branch).await.filter(|tip| *tip != delivered) else {
            return Ok(delivered);
        };
        self.store.import(self.checkout, &tip).await?;
        Ok(tip)
    }

    async fn apply(
        &self,
        lock: &DeliveryLock,
        result: &Oid,
        approval: Approval,
    ) -> Result<Result<Oid, Refused>> {
        let mut now = self.store.snapshot(self.checkout).await?;
        for _ in 0..MAX_ROUNDS {
            if let Some(reason) = self.reason_to_wait(approval).await? {
                return Ok(Err((Problem::Conflict, reason)));
            }
            let merged = match self.merge_and_verify(result, now).await? {
                Ok(merged) => merged,
                Err(refused) => return Ok(Err(refused)),
            };
            if merged.tests.is_none() {
                return self.put_in_place(lock, merged, result, approval).await;
            }
            now = self.store.snapshot(self.checkout).await?;
            let is_same = self.store.tree_of(&now)? == self.store.tree_of(&merged.now)?;
            if is_same && self.reason_to_wait(approval).await?.is_none() {
                return self.put_in_place(lock, Merged { now, ..merged }, result, approval).await;
            }
        }
        Ok(Err((
            Problem::Conflict,
            "the working copy kept changing while the tests ran; approve when it is still".to_owned(),
        )))
    }

    async fn reason_to_wait(&self, approval: Approval) -> Result<Option<String>> {
        if let Some(operation) = self.checkout.operation() {
            return Ok(Some(format!("git is in the middle of {operation}; finish it, and then approve")));
        }
        let Some(first) = self.first_branch.as_ref().filter(|_| approval == Approval::Unattended) else {
            return Ok(None);
        };
        let current = self.checkout.current_branch().await?.unwrap_or_default();
        let name = |branch: &str| {
            if branch.is_empty() { "a detached HEAD".to_owned() } else { format!("the branch {branch}") }
        };
        Ok((current != *first).then(|| {
            format!("you have switched from {} to {}; approve where you want it", name(first), name(&current))
        }))
    }

    async fn merge_and_verify(&self, result: &Oid, now: Oid) -> Result<Result<Merged, Refused>> {
        let commit = match self.merge_onto(&now, result).await? {
            Merge::Clean(commit) => commit,
            Merge::Conflict(paths) => {
                let reason = format!(
                    "your own edits to {} clash with the result; undo them and approve again, or merge the branch",
                    some_of(&paths, 10)
                );
                return Ok(Err((Problem::Conflict, reason)));
            }
        };
        let (_, head) = self.recorder.base_and_head();
        if self.store.tree_of(&commit)? == self.store.tree_of(&head)? {
            return Ok(Ok(Merged { now, commit, tests: None, checks: Vec::new() }));
        }
        self.recorder
            .inform("The working copy has changed meanwhile; verifying the result with those edits")?;
        let tests = self.verifier.verify(&commit).await?;
        if tests.outcome == TestOutcome::Failed {
            self.recorder.warn(format!("With your own edits the tests printed:\n{}", tests.excerpt))?;
            return Ok(Err((
                Problem::TestsFailed,
                "the tests fail once your own edits are merged with the result".to_owned(),
            )));
        }
        // What the user's own edits break is not the result's fault.
        let checks = self.verifier.check(&commit, &now).await?;
        if let failed @ [_, ..] = &commands::failed(&checks)[..] {
            let reason = format!(
                "these checks fail once your own edits are merged with the result: {}",
                some_of(failed, 10)
            );
            return Ok(Err((Problem::ChecksFailed, reason)));
        }
        Ok(Ok(Merged { now, commit, tests: Some(tests), checks }))
    }

    /// The files of `theirs`, with what `result` changes in the mission's base.
    async fn merge_onto(&self, theirs: &Oid, result: &Oid) -> Result<Merge> {
        let (mut base, _) = self.recorder.base_and_head();
        // A user who has rebased the result's branch has given it another base.
        if !self.store.is_ancestor(&base, result)? {
            base = self.store.merge_base(theirs, result)?.unwrap_or(base);
        }
        let tree = self.store.tree_of(theirs)?;
        if tree == self.store.tree_of(&base)? {
            return Ok(Merge::Clean(result.clone()));
        }
        // `base` may be uncommitted work, which the user's history does not hold.
        let edits = self.store.commit_tree(&tree, &[&base], "Edits made while the mission ran")?;
        Ok(self.store.merge(&edits, result, "Merge the result with the edits made meanwhile").await?)
    }

    async fn put_in_place(
        &self,
        lock: &DeliveryLock,
        merged: Merged,
        result: &Oid,
        approval: Approval,
    ) -> Result<Result<Oid, Refused>> {
        let Merged { now, commit, tests, checks } = merged;
        let head = self.store.committed(&now)?;
        let committed = match approval {
            Approval::Commit => match self.commit_for(&head, result).await? {
                Ok(committed) => Some(committed),
                Err(reason) => {
                    return Ok(Err((
                        Problem::Conflict,
                        format!("{reason}; commit or unstage that first, or approve without --commit"),
                    )));
                }
            },
            Approval::Unattended | Approval::Apply => None,
        };
        match self.checkout.apply(lock, self.store, &now, &commit).await {
            Err(error @ (store::Error::Clash(_) | store::Error::OutsideSparseCheckout(_))) => {
                return Ok(Err((Problem::Conflict, error.to_string())));
            }
            applied => applied?,
        }
        if let Some(committed) = &committed {
            self.checkout.advance(self.store, &head, committed, false).await?;
        }
        let tree = self.store.tree_of(&commit)?;
        self.recorder.record(Event::Applied { commit: commit.clone(), tree, tests, checks, committed })?;
        Ok(Ok(commit))
    }

    /// The result as commits on top of `head`, without any of the user's uncommitted work.
    async fn commit_for(&self, head: &Oid, result: &Oid) -> Result<Result<Oid, String>> {
        let state = self.recorder.state().clone();
        let commit = match self.merge_onto(head, result).await? {
            Merge::Conflict(paths) => {
                return Ok(Err(format!(
                    "the result builds on your uncommitted work in {}",
                    some_of(&paths, 10)
                )));
            }
            Merge::Clean(_) if *head == state.spec.base => result.clone(),
            Merge::Clean(merged) if self.store.tree_of(&merged)? == self.store.tree_of(head)? => head.clone(),
            Merge::Clean(merged) => self.style.write(self.store, &state, head, &merged).await?,
        };
        Ok(match self.checkout.advance(self.store, head, &commit, true).await {
            Err(store::Error::Git { message, .. }) => {
                Err(format!("you have staged changes to a file that the result changes ({message})"))
            }
            checked => checked.map(|()| Ok(commit))?,
        })
    }
}
