//! Delivers the result: as a branch and, once approved, in the user's working copy.

mod apply;

use super::{changed_paths, outcome};
use crate::domain::Oid;
use crate::domain::event::{Event, Problem, Stage, Stop, StopKind};
use crate::domain::spec::{Delivery, Source};
use crate::hooks::{Decision, HookScope, Hooks, Refusal};
use crate::mission::commits::CommitStyle;
use crate::mission::session::WorktreePool;
use crate::mission::{Recorder, Result};
use crate::settings::HookEvent;
use crate::store::{Checkout, Store};
use crate::verify::Verifier;

pub use self::apply::Approval;

/// The only step that changes the user's checkout.
pub struct Deliverer<'a> {
    pub recorder: &'a Recorder,
    pub store: &'a Store,
    pub checkout: &'a Checkout,
    pub verifier: &'a Verifier,
    pub hooks: &'a Hooks,
    pub pool: &'a WorktreePool,
    pub style: &'a CommitStyle,
    pub prefix: &'a str,
    /// The branch that the user was on when the mission began. It is empty for a detached HEAD.
    pub first_branch: Option<String>,
}

impl Deliverer<'_> {
    pub async fn run(&self) -> Result<()> {
        self.recorder.record(Event::Entered { stage: Stage::Deliver })?;
        let state = self.recorder.state().clone();
        let mut stop = outcome::of(&state);
        if state.has_result() {
            let commit = self.style.write(self.store, &state, &state.spec.base, &state.head).await?;
            let branch = self.checkout.possible_branch(&format!("{}{}", self.prefix, state.spec.id)).await;
            // After a crash the branch may be there already, and the user may have added to it.
            if self.checkout.tip_of(&branch).await.is_none()
                || self.checkout.commits_only_on(&branch, state.result()).await?.is_empty()
            {
                self.checkout.set_branch(self.store, &branch, &commit).await?;
            }
            self.recorder.record(Event::Delivered { branch, commit: commit.clone() })?;
            let refusal = match (state.spec.delivery, state.spec.source) {
                (Delivery::Unattended, _) if stop.kind == StopKind::Finished => {
                    self.approve(Approval::Unattended).await?
                }
                (_, Source::Ci | Source::Fork) => self.authorize(&commit).await?,
                (_, Source::WorkingCopy) => None,
            };
            stop = refusal.unwrap_or(stop);
        }
        self.recorder.stop(stop)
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
