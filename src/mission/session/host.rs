//! What the agent loop is given during one session: money, tools, and the judging of its final call.

use std::time::Instant;

use serde_json::Value;

use super::proposal::{Proposal, Work};
use super::{Objection, SessionRunner};
use crate::agent::{self, Answer, Host, Toolbox};
use crate::domain::Oid;
use crate::domain::budget::CostRange;
use crate::domain::event::Event;
use crate::domain::money::{Usage, Usd};
use crate::domain::session::{Cause, Outcome};
use crate::knowledge::SentRules;
use crate::mission::{Error, Result};
use crate::model::ToolCall;
use crate::tools::ending::Ending;

pub(super) struct SessionHost<'a, C> {
    pub runner: SessionRunner<'a>,
    pub work: Work<'a>,
    pub toolbox: Toolbox<'a>,
    pub check: C,
    /// The names of the agent's tools.
    pub offered: Vec<String>,
    pub sent_at_start: SentRules,
    pub saved: Instant,
    /// Whether a final call has already been sent back.
    pub bounced: bool,
}

impl<C: AsyncFnMut(&mut Ending, &Oid) -> Result<Objection>> SessionHost<'_, C> {
    async fn end(&mut self, mut ending: Ending) -> Result<Answer> {
        let summary = match &ending {
            Ending::Blocked(reason) => return Ok(Answer::Blocked(reason.clone())),
            Ending::Plan(plan) => &plan.summary,
            Ending::Done(summary) => summary,
            Ending::Verdict(verdict) => &verdict.summary,
        };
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
            Ending::Done(summary) => Answer::Concluded(Outcome::Done { summary, commit }),
            Ending::Verdict(verdict) => Answer::Concluded(Outcome::Judged { verdict, commit }),
            Ending::Blocked(reason) => Answer::Blocked(reason),
        })
    }
}

impl<C: AsyncFnMut(&mut Ending, &Oid) -> Result<Objection>> Host for SessionHost<'_, C> {
    type Error = Error;

    async fn reserve(&mut self, ask: CostRange) -> Result<Usd> {
        self.runner.recorder.reserve(self.work.session, ask).await
    }

    fn settle(&mut self, cost: Usd, usage: Usage) -> Result<()> {
        self.runner.recorder.record(Event::Settled { session: self.work.session.clone(), cost, usage })
    }

    fn inform(&self, text: String) -> Result<()> {
        self.runner.recorder.inform(text)
    }

    async fn answer(&mut self, call: &ToolCall, input: Value) -> Result<Answer> {
        if !self.offered.contains(&call.name) {
            let text =
                format!("You have no tool `{}`. Your tools are: {}.", call.name, self.offered.join(", "));
            return Ok(Answer::Output { text, is_error: true });
        }
        let recorder = &self.runner.recorder;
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

    async fn between_calls(&mut self, entries: usize) -> Result<()> {
        if self.runner.save_every.is_some_and(|interval| self.saved.elapsed() >= interval) {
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
