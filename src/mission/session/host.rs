//! What the agent loop is given during one session: money, tools, and the judging of its final call.

use std::time::Instant;

use itertools::Itertools;
use serde_json::Value;

use super::proposal::{Proposal, Work};
use super::{Objection, SessionRunner};
use crate::agent::{self, Answer, Host, Toolbox};
use crate::domain::Oid;
use crate::domain::budget::CostRange;
use crate::domain::commands::ProposedCommands;
use crate::domain::event::{Event, Level};
use crate::domain::money::Usd;
use crate::domain::session::{Agent, Cause, Outcome};
use crate::knowledge::SentRules;
use crate::mission::{Error, Result};
use crate::model::{Account, Charge, ToolCall, ToolSpec};
use crate::text::escape::frame;
use crate::tools::ending::{self, Ending};
use crate::tools::{self, arguments};

pub(super) struct SessionHost<'a, C> {
    pub runner: SessionRunner<'a>,
    pub work: Work<'a>,
    pub toolbox: Toolbox<'a>,
    pub check: C,
    pub offered: Vec<ToolSpec>,
    pub sent_at_start: SentRules,
    pub saved: Instant,
    /// Whether a final call has already been sent back.
    pub bounced: bool,
}

impl<C: AsyncFnMut(&mut Ending, &Oid) -> Result<Objection>> SessionHost<'_, C> {
    /// Stops the session until there is an answer. Its call is then made again, and gets that as its result.
    fn ask(&self, question: &str) -> Result<Answer> {
        let (recorder, session) = (self.runner.recorder, self.work.session);
        let question = recorder.redactor.apply(question).into_owned();
        let asked = recorder
            .state()
            .questions
            .iter()
            .find(|it| it.session == *session && it.text == question)
            .cloned();
        match asked.map(|asked| asked.answer) {
            Some(Some(text)) => {
                return Ok(Answer::Output(tools::Outcome {
                    text: frame("answer", "", &text),
                    is_error: false,
                    image: None,
                }));
            }
            Some(None) => {}
            None => recorder.record(Event::Asked { session: session.clone(), question: question.clone() })?,
        }
        Err(Error::Question(question))
    }

    async fn end(&mut self, mut ending: Ending) -> Result<Answer> {
        let summary = match &ending {
            Ending::Blocked { question: Some(question), .. }
                if !question.trim().is_empty() && self.work.session.agent != Agent::Setup =>
            {
                return self.ask(question);
            }
            Ending::Blocked { reason, .. } => return Ok(Answer::Blocked(reason.clone())),
            Ending::Plan(plan) => &plan.summary,
            Ending::Done { summary, .. } => summary,
            Ending::Verdict(verdict) => &verdict.summary,
            Ending::Propose(_) => "",
        };
        // The journal would hold a placeholder in the secret's place, and that is what would be suggested.
        if let Ending::Verdict(verdict) = &ending {
            let mut suggestions = verdict.findings.iter().filter_map(|finding| finding.suggestion.as_ref());
            if suggestions.any(|text| self.runner.recorder.redactor.finds_secret(text.as_bytes())) {
                let text =
                    "A suggestion holds the value of one of this job's secrets. Take it out.".to_owned();
                return Ok(Answer::Bounced { text, cause: Cause::Hook });
            }
        }
        let bounced = std::mem::replace(&mut self.bounced, true);
        let commit = match self.runner.propose(&self.work, summary, bounced).await? {
            Proposal::Accepted(commit) => commit,
            Proposal::Refused { reason, cause } => return Ok(Answer::Bounced { text: reason, cause }),
        };
        if let Some(text) = (self.check)(&mut ending, &commit).await? {
            return Ok(Answer::Bounced { text, cause: Cause::Stuck });
        }
        Ok(match ending {
            Ending::Plan(plan) => Answer::Concluded(Outcome::Planned { plan, commit }),
            Ending::Done { summary, text } => Answer::Concluded(Outcome::Done { summary, commit, text }),
            Ending::Verdict(verdict) => Answer::Concluded(Outcome::Judged { verdict, commit }),
            Ending::Propose(ending::Proposal { commands, sources }) => {
                let proposed = ProposedCommands { commands: Some(commands), sources, is_cached: false };
                Answer::Concluded(Outcome::Proposed(proposed))
            }
            Ending::Blocked { reason, .. } => Answer::Blocked(reason),
        })
    }
}

impl<C: AsyncFnMut(&mut Ending, &Oid) -> Result<Objection>> Account for SessionHost<'_, C> {
    type Error = Error;

    async fn reserve(&mut self, ask: CostRange) -> Result<Usd> {
        self.runner.recorder.reserve(self.work.session, ask).await
    }

    fn settle(&mut self, Charge { model, cost, usage }: Charge) -> Result<()> {
        let session = self.work.session.clone();
        self.runner.recorder.record(Event::Settled { session, cost, usage, model: Some(model) })
    }

    fn notify(&self, level: Level, text: String) -> Result<()> {
        match level {
            Level::Info => self.runner.recorder.inform(text),
            Level::Warning => self.runner.recorder.warn(text),
        }
    }
}

impl<C: AsyncFnMut(&mut Ending, &Oid) -> Result<Objection>> Host for SessionHost<'_, C> {
    async fn answer(&mut self, call: &ToolCall, mut input: Value) -> Result<Answer> {
        let Some(spec) = self.offered.iter().find(|tool| tool.name == call.name) else {
            let names = self.offered.iter().map(|tool| &tool.name).join(", ");
            let text = format!("You have no tool `{}`. Your tools are: {names}.", call.name);
            return Ok(Answer::Output(tools::Outcome::error(text)));
        };
        let mut note = arguments::conform(spec, &mut input);
        let recorder = self.runner.recorder;
        let (session, tool) = (self.work.session.clone(), call.name.clone());
        recorder.record(Event::Acted { session, tool, subject: agent::subject(&input) })?;
        let mut answer = match Ending::read(&call.name, &input) {
            Some(Ok(ending)) => {
                // The files must hold still while they are taken.
                if self.toolbox.tools.background.stop_all().await {
                    note = Some("[Your background commands were stopped.]".to_owned());
                }
                self.end(ending).await?
            }
            Some(Err(text)) => Answer::Bounced { text, cause: Cause::Stuck },
            None => Answer::Output(self.toolbox.call(call, input).await),
        };
        self.toolbox.cuts.drain(..).try_for_each(|cut| recorder.warn(cut))?;
        if let (Some(note), Answer::Output(tools::Outcome { text, .. }) | Answer::Bounced { text, .. }) =
            (note, &mut answer)
        {
            text.extend(["\n\n", &note]);
        }
        Ok(answer)
    }

    async fn between_calls(&mut self, entries: usize) -> Result<()> {
        let is_due = self.runner.save_every.is_some_and(|interval| self.saved.elapsed() >= interval);
        // Git reads the worktree outside the sandbox, where a running command could lead it astray with a link.
        if is_due && !self.toolbox.tools.background.any_running().await {
            self.runner.save(self.work.session, self.work.pooled, entries).await?;
            self.saved = Instant::now();
        }
        Ok(())
    }

    async fn total_size(&self) -> u64 {
        self.work.pooled.workspace.total_size().await
    }

    fn restarted(&mut self) {
        self.toolbox.given = self.sent_at_start.clone();
    }
}
