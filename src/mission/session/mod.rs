//! Runs one session, which is one attempt of one agent or codemod, in a pooled worktree.

mod codemod;
mod host;
mod pool;
mod proposal;

use std::cell::Ref;
use std::rc::Rc;
use std::time::{Duration, Instant};

use serde::de::IgnoredAny;

use self::host::SessionHost;
use self::pool::PooledWorktree;
pub use self::pool::WorktreePool;
use self::proposal::Work;
use super::services::Services;
use super::{Error, Folder, Recorder, Result};
use crate::agent::{self, Conversation, Toolbox};
use crate::context::{self, AgentInput, Assembled};
use crate::domain::Oid;
use crate::domain::event::Event;
use crate::domain::session::{Agent, Edits, Outcome, Session};
use crate::domain::state::State;
use crate::hooks::HookScope;
use crate::journal::Tail;
use crate::store::{self, Store};
use crate::text::escape::frame;
use crate::tools::Tools;
use crate::tools::ending::Ending;
use crate::workspace;

/// One agent's piece of work.
pub struct SessionSpec<'a> {
    pub agent: Agent,
    pub input: AgentInput,
    /// The subject of the commit that holds its work.
    pub title: &'a str,
    /// The commit that it is to merge in.
    pub merging: Option<&'a Oid>,
    pub edits: Edits,
}

/// An objection to a final call, written for the model.
pub type Objection = Option<String>;

/// Its fields are private, so a step that is given one can run sessions and nothing else.
#[derive(Clone, Copy)]
pub struct SessionRunner<'a> {
    folder: &'a Folder,
    store: &'a Store,
    recorder: &'a Recorder,
    services: &'a Services,
    pool: &'a WorktreePool,
    /// How often an agent's unfinished files are saved while it works. A pause always saves them.
    save_every: Option<Duration>,
}

impl<'a> SessionSpec<'a> {
    pub fn new(agent: Agent, input: AgentInput, title: &'a str) -> Self {
        Self { agent, input, title, merging: None, edits: Edits::Delivered }
    }
}

impl<'a> SessionRunner<'a> {
    pub fn new(mission: &'a super::Mission, save_every: Option<Duration>) -> Self {
        let (super::Mission { folder, store, recorder, services, .. }, pool) =
            (mission, &mission.workspaces().pool);
        Self { folder, store, recorder, services, pool, save_every }
    }

    /// Must not be held across an `await`.
    pub fn state(self) -> Ref<'a, State> {
        self.recorder.state()
    }

    /// Runs the agent's open session, or its next attempt, and records how it ends.
    pub async fn run(self, spec: SessionSpec<'_>) -> Result<()> {
        self.run_checked(spec, async |_, _| Ok(None)).await
    }

    /// As [`run`](Self::run), but `check` sees each final call with the commit of the agent's files.
    /// It may amend the call, or object to it.
    pub async fn run_checked(
        self,
        mut spec: SessionSpec<'_>,
        check: impl AsyncFnMut(&mut Ending, &Oid) -> Result<Objection>,
    ) -> Result<()> {
        let models = self.services.models.as_ref().ok_or(Error::NoModel)?;
        let (session, from) = self.begin(spec.agent.clone())?;
        let model = models.of(&session, spec.input.role);
        let (pooled, lines) = match self.pool.leased_to(&session).await? {
            Some(pooled) => (pooled, None),
            None => {
                self.prepare(&session, &from, &mut spec).await.map(|(pooled, lines)| (pooled, Some(lines)))?
            }
        };

        let servers = self.services.servers(self.folder).await;
        // What the mission was asked with must not influence the commands.
        let (skills, plugin_tools) = match session.agent {
            Agent::Setup => (Vec::new(), &[][..]),
            _ => (self.state().spec.skills.clone(), servers.tools()),
        };
        let Assembled { opening, cuts, given, .. } =
            context::assemble(&self.services.knowledge, &spec.input, &skills, plugin_tools);
        cuts.iter().chain(&servers.warnings).try_for_each(|warning| self.recorder.warn(warning))?;
        let offered = opening.tools.clone();
        let log = self.folder.record().conversation(&session);
        let conversation = Conversation::open(&log, lines, opening, self.recorder.redactor.clone())?;
        if lines.is_some() {
            self.pool.lease(&pooled, &session)?;
        }

        let header = session.agent.header();
        let scope =
            HookScope { workspace: &pooled.workspace, mission: self.folder.id.as_str(), agent: &header };
        let (hooks, knowledge) = (&self.services.hooks, &self.services.knowledge);
        let host = SessionHost {
            runner: self,
            work: Work {
                session: &session,
                pooled: &pooled,
                from: &from,
                merging: spec.merging,
                title: spec.title,
                edits: spec.edits,
            },
            toolbox: Toolbox {
                scope,
                tools: Tools::new(&pooled.workspace, &self.recorder.redactor, model.current().takes_images()),
                hooks,
                knowledge,
                servers,
                may_remember: spec.edits == Edits::Delivered,
                given: given.clone(),
                cuts: Vec::new(),
            },
            check,
            offered,
            sent_at_start: given,
            saved: Instant::now(),
            bounced: false,
        };
        let compaction_prompt = knowledge.prompts.get("compaction").map_or("", |prompt| &prompt.body);
        let agent = agent::Agent { session: &session, model, conversation, host, compaction_prompt };
        match agent.run().await {
            Ok(outcome) => {
                if matches!(outcome, Outcome::Failed(_)) {
                    // It may have failed by damaging what `setup` made.
                    pooled.workspace.forget_setup()?;
                }
                self.recorder.record(Event::Concluded { session, outcome })?;
                self.pool.release(&pooled)
            }
            Err(error) if error.lets_others_finish() => self.suspend(&session).await.and(Err(error)),
            Err(error) => Err(error),
        }
    }

    /// The agent's open session and the commit that it began from; a new one if it has none.
    fn begin(self, agent: Agent) -> Result<(Session, Oid)> {
        let session = self.state().next_session(agent);
        if let Some(open) = self.state().sessions.get(&session) {
            return Ok((session, open.from.clone()));
        }
        let from = match session.agent {
            Agent::Setup => self.state().spec.trusted.clone(),
            _ => self.state().head.clone(),
        };
        self.recorder.record(Event::Began { session: session.clone(), from: from.clone() })?;
        Ok((session, from))
    }

    /// Saves the session's files, and frees its worktree. Any worktree on any machine can then resume it.
    pub async fn suspend(self, session: &Session) -> Result<()> {
        let Some(pooled) = self.pool.leased_to(session).await? else { return Ok(()) };
        let entries = Tail::open(&self.folder.record().conversation(session))?.rest::<IgnoredAny>()?.len();
        if self.save(session, &pooled, entries).await? { self.pool.release(&pooled) } else { Ok(()) }
    }

    /// A free worktree with the session's files, and how many lines of its conversation match them.
    async fn prepare(
        self,
        session: &Session,
        from: &Oid,
        spec: &mut SessionSpec<'_>,
    ) -> Result<(Rc<PooledWorktree>, usize)> {
        let pooled = self.pool.acquire().await?;
        if session.agent == Agent::Setup {
            pooled.worktree.check_out_clean(from, |_| false).await?;
        } else if let Some(error) = self.check_out(&pooled, from).await? {
            let warning = format!("`setup` failed in your worktree:\n{}", frame("setup-output", "", &error));
            spec.input.briefing = context::paragraphs([&spec.input.briefing, &warning]);
        }
        let saved = self.state().sessions.get(session).and_then(|record| record.saved.clone());
        match (saved.as_ref().map(|(snapshot, _)| snapshot), spec.merging) {
            (snapshot, Some(theirs)) => pooled.worktree.begin_merge(from, theirs, snapshot).await?,
            (Some(snapshot), None) => pooled.worktree.restore(from, snapshot).await?,
            (None, None) => {}
        }
        if spec.merging.is_some() {
            let hunks = context::conflicts::hunks(pooled.workspace.path(), &spec.input.targets);
            spec.input.briefing = context::paragraphs([&spec.input.briefing, &hunks]);
        }
        Ok((pooled, saved.map_or(0, |(_, entries)| entries)))
    }

    /// Returns the message of a `setup` that the team's own change broke, since the team can mend that.
    async fn check_out(self, pooled: &PooledWorktree, commit: &Oid) -> Result<Option<String>> {
        let is_base = *commit == self.state().spec.base;
        match pooled.check_out(commit).await {
            Err(error @ Error::Workspace(workspace::Error::Setup { .. })) if !is_base => {
                Ok(Some(error.to_string()))
            }
            prepared @ (Ok(()) | Err(Error::Workspace(workspace::Error::Setup { .. }))) if is_base => {
                self.pool.check_tools_once(pooled, prepared.is_ok()).await?;
                prepared.map(|()| None)
            }
            prepared => prepared.map(|()| None),
        }
    }

    /// Says whether the files could be saved. They cannot while a submodule is edited or a file is too large.
    async fn save(self, session: &Session, pooled: &PooledWorktree, entries: usize) -> Result<bool> {
        let tree = match pooled.capture(self.services.hooks.size_limit()).await {
            Err(store::Error::SubmoduleEdited(_) | store::Error::TooLarge { .. }) => return Ok(false),
            captured => captured?.tree,
        };
        let from = self.state().sessions.get(session).map(|record| record.from.clone());
        let snapshot = self.store.commit_tree(&tree, from.as_ref().as_slice(), "Half-done work")?;
        self.recorder.record(Event::Saved { session: session.clone(), snapshot, entries }).map(|()| true)
    }
}
