//! Seats an agent at a desk and hosts it until its session ends, here or in a later job.

use std::rc::Rc;
use std::time::Instant;

use serde::de::IgnoredAny;
use serde_json::Value;

use super::pool::PooledWorktree;
use super::proposal::{Proposal, Work};
use super::{Error, Mission, Result};
use crate::agent::{self, Answer, Conversation, Host, Toolbox};
use crate::context::{self, AgentInput, Assembled};
use crate::domain::Oid;
use crate::domain::budget::Ask;
use crate::domain::event::Event;
use crate::domain::money::{Usage, Usd};
use crate::domain::session::{Agent, Cause, Outcome, Session};
use crate::hooks::HookScope;
use crate::journal::Tail;
use crate::knowledge::Given;
use crate::model::ToolCall;
use crate::text::escape::frame;
use crate::tools::Tools;
use crate::tools::ending::Ending;
use crate::{store, workspace};

/// One agent's piece of work.
pub(super) struct SessionSpec<'a> {
    pub agent: Agent,
    pub input: AgentInput,
    /// What the commit of its work is called.
    pub title: &'a str,
    /// The commit that it is to merge in.
    pub merging: Option<&'a Oid>,
}

/// An objection to a final call, written for the model.
pub(super) type Objection = Option<String>;

struct SessionRunner<'a, C> {
    mission: &'a Mission,
    work: Work<'a>,
    toolbox: Toolbox<'a>,
    check: C,
    offered: Vec<String>,
    given_at_start: Given,
    saved: Instant,
    bounced: bool,
}

impl Mission {
    /// Runs the agent's open session, or its next attempt, and records how it ends.
    ///
    /// `check` sees each final call with the commit of the agent's files. It may amend the call, or object.
    pub(super) async fn seat(
        &self,
        mut session_spec: SessionSpec<'_>,
        check: impl AsyncFnMut(&mut Ending, &Oid) -> Result<Objection>,
    ) -> Result<()> {
        let models = self.services.models.as_ref().ok_or(Error::NoModel)?;
        let (session, from) = self.begin(session_spec.agent.clone())?;
        let model = models.of(&session, session_spec.input.role);
        let (pooled, keep) = match self.pool.leased_to(&session).await? {
            Some(pooled) => (pooled, None),
            None => self
                .prepare(&session, &from, &mut session_spec)
                .await
                .map(|(pooled, keep)| (pooled, Some(keep)))?,
        };

        let servers = self.services.servers(&self.folder, &self.checkout).await;
        let (skills, is_review) = (self.state().spec.skills.clone(), self.state().spec.is_review());
        let Assembled { opening, cuts, given, .. } =
            context::assemble(&self.services.knowledge, &session_spec.input, &skills, servers.tools());
        cuts.iter().chain(&servers.warnings).try_for_each(|warning| self.recorder.warn(warning))?;
        let offered = opening.tools.iter().map(|tool| tool.name.clone()).collect();
        let log = self.folder.record().conversation(&session);
        let conversation = Conversation::open(&log, keep, opening, self.recorder.redactor.clone())?;
        if keep.is_some() {
            self.pool.lease(&pooled, &session)?;
        }

        let header = session.agent.header();
        let scope =
            HookScope { workspace: &pooled.workspace, mission: self.folder.id.as_str(), agent: &header };
        let (hooks, knowledge) = (&self.services.hooks, &self.services.knowledge);
        let host = SessionRunner {
            mission: self,
            work: Work {
                session: &session,
                pooled: &pooled,
                from: &from,
                merging: session_spec.merging,
                title: session_spec.title,
            },
            toolbox: Toolbox {
                scope,
                tools: Tools::new(&pooled.workspace),
                hooks,
                knowledge,
                servers,
                may_remember: !is_review,
                given: given.clone(),
                cuts: Vec::new(),
            },
            check,
            offered,
            given_at_start: given,
            saved: Instant::now(),
            bounced: false,
        };
        let compaction_prompt = knowledge.prompts.get("compaction").map_or("", |prompt| &prompt.body);
        match (agent::Agent { session: &session, model, conversation, host, compaction_prompt }).run().await {
            Ok(outcome) => {
                if matches!(outcome, Outcome::Failed(_)) {
                    // It may have failed by damaging what `setup` made.
                    pooled.workspace.forget_setup()?;
                }
                self.recorder.record(Event::Concluded { session, outcome })?;
                self.pool.release(&pooled)
            }
            Err(error) if error.spares_the_others() => self.park(&session).await.and(Err(error)),
            Err(error) => Err(error),
        }
    }

    /// The agent's open session and the commit that it began from; a new one if it has none.
    pub(super) fn begin(&self, agent: Agent) -> Result<(Session, Oid)> {
        let session = self.state().next_session(agent);
        if let Some(open) = self.state().sessions.get(&session) {
            return Ok((session, open.from.clone()));
        }
        let from = self.state().head.clone();
        self.recorder.record(Event::Began { session: session.clone(), from: from.clone() })?;
        Ok((session, from))
    }

    /// Saves the session's files, and frees its desk. Any desk on any machine can then take it up.
    pub(super) async fn park(&self, session: &Session) -> Result<()> {
        let Some(pooled) = self.pool.leased_to(session).await? else { return Ok(()) };
        let entries = Tail::open(&self.folder.record().conversation(session))?.rest::<IgnoredAny>()?.len();
        if self.save(session, &pooled, entries).await? { self.pool.release(&pooled) } else { Ok(()) }
    }

    /// A spare desk with the session's files, and how much of its conversation matches them.
    async fn prepare(
        &self,
        session: &Session,
        from: &Oid,
        session_spec: &mut SessionSpec<'_>,
    ) -> Result<(Rc<PooledWorktree>, usize)> {
        let pooled = self.pool.spare().await?;
        match pooled.check_out(from).await {
            // The team's own change broke it, so the team can mend it.
            Err(error @ Error::Workspace(workspace::Error::Setup { .. }))
                if *from != self.state().spec.base =>
            {
                let warning = format!(
                    "`setup` failed in your worktree:\n{}",
                    frame("setup-output", "", &error.to_string())
                );
                session_spec.input.briefing = context::paragraphs([&session_spec.input.briefing, &warning]);
            }
            prepared => prepared?,
        }
        let saved = self.state().sessions.get(session).and_then(|record| record.saved.clone());
        match (saved.as_ref().map(|(snapshot, _)| snapshot), session_spec.merging) {
            (snapshot, Some(theirs)) => pooled.worktree.begin_merge(from, theirs, snapshot).await?,
            (Some(snapshot), None) => pooled.worktree.restore(from, snapshot).await?,
            (None, None) => {}
        }
        Ok((pooled, saved.map_or(0, |(_, entries)| entries)))
    }

    /// Says whether the files could be saved. They cannot while a submodule is edited.
    async fn save(&self, session: &Session, pooled: &PooledWorktree, entries: usize) -> Result<bool> {
        let tree = match pooled.capture().await {
            Err(store::Error::SubmoduleEdited(_)) => return Ok(false),
            captured => captured?.tree,
        };
        let from = self.state().sessions.get(session).map(|record| record.from.clone());
        let snapshot = self.store.commit_tree(&tree, from.as_ref().as_slice(), "Half-done work")?;
        self.recorder.record(Event::Saved { session: session.clone(), snapshot, entries }).map(|()| true)
    }
}

impl<C: AsyncFnMut(&mut Ending, &Oid) -> Result<Objection>> SessionRunner<'_, C> {
    async fn end(&mut self, mut ending: Ending) -> Result<Answer> {
        let summary = match &ending {
            Ending::Blocked(reason) => return Ok(Answer::Blocked(reason.clone())),
            Ending::Plan(plan) => &plan.summary,
            Ending::Done(summary) => summary,
            Ending::Verdict(verdict) => &verdict.summary,
        };
        let bounced = std::mem::replace(&mut self.bounced, true);
        let commit = match self.mission.propose(&self.work, summary, bounced).await? {
            Proposal::Accepted(commit) => commit,
            Proposal::Refused { reason, cause } => return Ok(Answer::Bounced { text: reason, cause }),
        };
        if let Some(text) = (self.check)(&mut ending, &commit).await? {
            return Ok(Answer::Bounced { text, cause: Cause::Stuck });
        }
        Ok(match ending {
            Ending::Plan(plan) => Answer::Concluded(Outcome::Planned { plan, commit }),
            Ending::Done(summary) => Answer::Concluded(Outcome::Done { summary, commit }),
            Ending::Verdict(verdict) => Answer::Concluded(Outcome::Judged { verdict, commit }),
            Ending::Blocked(reason) => Answer::Blocked(reason),
        })
    }
}

impl<C: AsyncFnMut(&mut Ending, &Oid) -> Result<Objection>> Host for SessionRunner<'_, C> {
    type Error = Error;

    async fn reserve(&mut self, ask: Ask) -> Result<Usd> {
        self.mission.recorder.reserve(self.work.session, ask).await
    }

    fn settle(&mut self, cost: Usd, usage: Usage) -> Result<()> {
        self.mission.recorder.record(Event::Settled { session: self.work.session.clone(), cost, usage })
    }

    fn inform(&self, text: String) -> Result<()> {
        self.mission.recorder.inform(text)
    }

    async fn answer(&mut self, call: &ToolCall, input: Value) -> Result<Answer> {
        if !self.offered.contains(&call.name) {
            let text =
                format!("You have no tool `{}`. Your tools are: {}.", call.name, self.offered.join(", "));
            return Ok(Answer::Output { text, is_error: true });
        }
        let recorder = &self.mission.recorder;
        let (session, tool) = (self.work.session.clone(), call.name.clone());
        recorder.record(Event::Acted { session, tool, subject: agent::subject(&input) })?;
        match Ending::read(&call.name, &input) {
            Some(Ok(ending)) => self.end(ending).await,
            Some(Err(text)) => Ok(Answer::Bounced { text, cause: Cause::Stuck }),
            None => {
                let outcome = self.toolbox.call(call, input).await;
                self.toolbox.cuts.drain(..).try_for_each(|cut| recorder.warn(cut))?;
                Ok(Answer::Output { text: outcome.text, is_error: outcome.is_error })
            }
        }
    }

    async fn rest(&mut self, entries: usize) -> Result<()> {
        if self.mission.save_every.is_some_and(|interval| self.saved.elapsed() >= interval) {
            self.mission.save(self.work.session, self.work.pooled, entries).await?;
            self.saved = Instant::now();
        }
        Ok(())
    }

    async fn footprint(&self) -> u64 {
        self.work.pooled.workspace.footprint().await
    }

    fn forget(&mut self) {
        self.toolbox.given = self.given_at_start.clone();
    }
}

/// The check of a job that has none of its own.
pub(super) async fn accept(_: &mut Ending, _: &Oid) -> Result<Objection> {
    Ok(None)
}
