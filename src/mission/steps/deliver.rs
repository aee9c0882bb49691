//! Delivers the result: as a branch and, once approved, in the user's working copy.

use super::{changed_paths, outcome};
use crate::domain::event::{Event, Problem, Stage, Stop, StopKind};
use crate::domain::spec::{Delivery, Source};
use crate::domain::test_report::TestOutcome;
use crate::domain::{Oid, commands};
use crate::hooks::{Decision, HookScope, Hooks, Refusal};
use crate::mission::session::WorktreePool;
use crate::mission::{Recorder, Result};
use crate::settings::HookEvent;
use crate::store::{self, Checkout, Merge, Store};
use crate::text::some_of;
use crate::verify::Verifier;

/// The only step that changes the user's checkout.
pub struct Deliverer<'a> {
    pub recorder: &'a Recorder,
    pub store: &'a Store,
    pub checkout: &'a Checkout,
    pub verifier: &'a Verifier,
    pub hooks: &'a Hooks,
    pub pool: &'a WorktreePool,
}

impl Deliverer<'_> {
    pub async fn run(&self) -> Result<()> {
        self.recorder.record(Event::Entered { stage: Stage::Deliver })?;
        let mut stop = outcome::of(&self.recorder.state());
        let spec = self.recorder.state().spec.clone();
        if self.recorder.state().has_result() {
            let (_, head) = self.recorder.base_and_head();
            let branch = self.checkout.possible_branch(&spec.id.branch()).await;
            self.checkout.set_branch(self.store, &branch, &head).await?;
            self.recorder.record(Event::Delivered { branch })?;
            let refusal = match (spec.delivery, spec.source) {
                (Delivery::Unattended, _) if stop.kind == StopKind::Finished => self.approve().await?,
                (_, Source::Ci | Source::Fork) => self.authorize(&head).await?,
                (_, Source::WorkingCopy) => None,
            };
            stop = refusal.unwrap_or(stop);
        }
        self.recorder.stop(stop)
    }

    /// Applies the result to the working copy, or says why not and changes nothing.
    pub async fn approve(&self) -> Result<Option<Stop>> {
        if self.recorder.state().applied.is_some() {
            return Ok(None);
        }
        let refused = |problem, message| Ok(Some(Stop::with_problem(problem, message)));
        let (base, head) = self.recorder.base_and_head();
        let branch = self.recorder.state().branch();
        if let Some(refusal) = self.authorize(&head).await? {
            return Ok(Some(refusal));
        }

        let now = self.store.snapshot(self.checkout).await?;
        let commit = match self.merge_edits(&base, &head, &now).await? {
            Merge::Clean(commit) => commit,
            Merge::Conflict(paths) => {
                let message = format!(
                    "Nothing was applied, because your own edits to {} clash with the result. Undo them and approve \
                     again, or merge the branch {branch}.",
                    some_of(&paths, 10)
                );
                return refused(Problem::Conflict, message);
            }
        };
        let tree = self.store.tree_of(&commit)?;
        let (mut tests, mut checks) = (None, Vec::new());
        if tree != self.store.tree_of(&head)? {
            self.recorder
                .inform("The working copy has changed meanwhile; verifying the result with those edits")?;
            let report = tests.insert(self.verifier.verify(&commit).await?);
            if report.outcome == TestOutcome::Failed {
                let message = format!(
                    "Nothing was applied, because the tests fail once your own edits are merged with the result. It is \
                     kept as the branch {branch}."
                );
                self.recorder.warn(format!("With your own edits the tests printed:\n{}", report.excerpt))?;
                return refused(Problem::TestsFailed, message);
            }
            // What the user's own edits break is not the result's fault.
            checks = self.verifier.check(&commit, &now).await?;
            if let failed @ [_, ..] = &commands::failed(&checks)[..] {
                let message = format!(
                    "Nothing was applied, because these checks fail once your own edits are merged with the result: {}. It \
                     is kept as the branch {branch}.",
                    some_of(failed, 10)
                );
                return refused(Problem::ChecksFailed, message);
            }
        }
        match self.checkout.apply(self.store, &now, &commit).await {
            Err(error @ (store::Error::Clash(_) | store::Error::OutsideSparseCheckout(_))) => {
                return refused(Problem::Conflict, error.to_string());
            }
            applied => applied?,
        }
        self.recorder.record(Event::Applied { commit: commit.clone(), tree, tests, checks })?;
        if let Some(refusal) = self.run_hooks(HookEvent::AfterApply, &commit).await? {
            self.recorder.warn(format!("The result was applied, and then: {refusal}"))?;
        }
        Ok(None)
    }

    /// Merges what the user did since `base` with the result.
    async fn merge_edits(&self, base: &Oid, head: &Oid, now: &Oid) -> Result<Merge> {
        let tree = self.store.tree_of(now)?;
        if tree == self.store.tree_of(base)? {
            return Ok(Merge::Clean(head.clone()));
        }
        // `base` may be uncommitted work, which the user's history does not hold.
        let edits = self.store.commit_tree(&tree, &[base], "Edits made while the mission ran")?;
        Ok(self.store.merge(&edits, head, "Merge the result with the edits made meanwhile").await?)
    }

    async fn authorize(&self, commit: &Oid) -> Result<Option<Stop>> {
        let refusal = self.run_hooks(HookEvent::BeforeAuthorize, commit).await?;
        Ok(refusal.map(|refusal| Stop::with_problem(Problem::HookBlocked, refusal.to_string())))
    }

    /// Runs hooks on a throw-away checkout of `commit`, so that nothing they write is delivered.
    async fn run_hooks(&self, event: HookEvent, commit: &Oid) -> Result<Option<Refusal>> {
        let hooks = self.hooks;
        if !hooks.has(event) {
            return Ok(None);
        }
        let (pooled, paths) = (self.pool.acquire().await?, changed_paths(self.recorder, self.store).await?);
        pooled.check_out(commit).await?;
        let id = self.recorder.state().spec.id.clone();
        let scope = HookScope { workspace: &pooled.workspace, mission: id.as_str(), agent: "" };
        let decision = match event {
            HookEvent::AfterApply => hooks.after_apply(&scope, &paths).await,
            _ => hooks.before_authorize(&scope, &paths).await,
        };
        Ok(match decision {
            Decision::Block(refusal) => Some(refusal),
            Decision::Allow { .. } => None,
        })
    }
}
