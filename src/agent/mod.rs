//! The one loop that every role runs: ask the model, carry out its calls, repeat.
//!
//! The loop knows nothing of missions. Money, tools and the judging of a final call belong to its
//! [`Host`], and all that it must remember is in its [`Conversation`], so it can be dropped at any
//! point and run again.

mod calls;
mod conversation;
mod stall;
mod toolbox;

use serde_json::Value;
use tracing::Instrument;

use self::conversation::Next;
pub use self::conversation::{Conversation, Line};
use self::stall::StallDetector;
pub use self::toolbox::{Toolbox, subject};
use crate::domain::budget::CostRange;
use crate::domain::money::{Usage, Usd};
use crate::domain::session::{Cause, FailedAttempt, Outcome, Session};
use crate::model::{Failure, Message, Model, Request, ToolCall};
use crate::{journal, tools};

/// Beyond this many tokens a conversation is expensive and the model's recall poor, whatever its window.
const MOST_PROMPT_TOKENS: u64 = 240_000;

/// What an agent needs from whoever runs it.
pub trait Host {
    type Error: From<Error>;

    /// Sets money aside for one call, waiting for it if need be.
    async fn reserve(&mut self, ask: CostRange) -> Result<Usd, Self::Error>;

    /// Replaces the reservation with what the call cost.
    fn settle(&mut self, cost: Usd, usage: Usage) -> Result<(), Self::Error>;

    /// Tells the user why the agent is waiting.
    fn inform(&self, text: String) -> Result<(), Self::Error>;

    async fn answer(&mut self, call: &ToolCall, input: Value) -> Result<Answer, Self::Error>;

    /// No tool is running, so the files match the first `entries` lines of the conversation.
    async fn between_calls(&mut self, entries: usize) -> Result<(), Self::Error>;

    /// A number that changes when the agent's files grow or shrink.
    async fn total_size(&self) -> u64;

    /// The conversation starts afresh, so the model has lost what it was told on the way.
    fn restarted(&mut self);
}

/// What came of a call.
#[derive(Debug)]
pub enum Answer {
    Output(tools::Outcome),
    /// A final call was sent back. Enough of these fail the attempt for `cause`.
    Bounced {
        text: String,
        cause: Cause,
    },
    Concluded(Outcome),
    /// The agent says that it cannot go on.
    Blocked(String),
}

/// Why an agent stopped early. Its conversation can be resumed.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Journal(#[from] journal::Error),
    #[error("{0}")]
    Quota(String),
    #[error("the model's service kept failing: {0}")]
    Outage(String),
    #[error("{0}")]
    Denied(String),
}

pub struct Agent<'a, H> {
    pub session: &'a Session,
    pub model: &'a Model,
    pub conversation: Conversation,
    pub host: H,
    /// Asks for the notes that replace a long conversation.
    pub compaction_prompt: &'a str,
}

impl<H: Host> Agent<'_, H> {
    pub async fn run(mut self) -> Result<Outcome, H::Error> {
        let mut stall = StallDetector::after(self.conversation.turns());
        loop {
            let ended = match self.conversation.next() {
                Next::Ask if self.is_nearly_full() => self.ask_for_notes()?,
                Next::Ask | Next::AskForNotes => self.ask().await?,
                Next::Act(reply) => self.act(&reply, &mut stall).await?,
                Next::Restart(notes) => self.restart(&notes)?,
            };
            if let Some(outcome) = ended {
                return Ok(outcome);
            }
            self.host.between_calls(self.conversation.entries()).await?;
        }
    }

    async fn ask(&mut self) -> Result<Option<Outcome>, H::Error> {
        let mut backoff = self.model.backoff();
        loop {
            match self.try_once().await? {
                Ok(()) => return Ok(None),
                Err(failure) if self.conversation.images().count() > 0 && may_concern_images(&failure) => {
                    return self.drop_images(&failure);
                }
                Err(Failure::Retryable { message, wait, .. }) => {
                    let Some(pause) = backoff.next(wait) else { return Err(Error::Outage(message).into()) };
                    let (agent, seconds) = (&self.session.agent, pause.as_secs_f32());
                    self.host.inform(format!("{agent} asks the model again in {seconds:.1} s: {message}"))?;
                    tokio::time::sleep(pause).await;
                }
                Err(Failure::Overflow(_)) if self.conversation.has_replies() => return self.restart(""),
                Err(Failure::Overflow(message)) => {
                    let reason = format!("the brief alone overflows the model's context window: {message}");
                    return Ok(Some(self.failure(Cause::Stuck, reason)));
                }
                Err(Failure::Rejected(message)) => return Ok(Some(self.failure(Cause::Stuck, message))),
                Err(quota @ Failure::Quota(_)) => return Err(Error::Quota(quota.to_string()).into()),
                Err(denied @ Failure::Denied(_)) => return Err(Error::Denied(denied.to_string()).into()),
            }
        }
    }

    /// One paid try: reserve, send, log the reply, settle.
    async fn try_once(&mut self) -> Result<Result<(), Failure>, H::Error> {
        let header = self.session.agent.header();
        let mut request = self.conversation.request(&header, self.session.attempt, self.model.max_output());
        let least = Request { max_output: self.model.least_output(), ..request };
        let ask = CostRange { wanted: self.model.worst_case(&request), least: self.model.worst_case(&least) };
        let granted = self.host.reserve(ask).await?;
        if granted < ask.wanted {
            request.max_output = self.model.largest_output(&request, granted).unwrap_or(least.max_output);
        }

        let span =
            tracing::debug_span!("call", turn = self.conversation.turns() + 1, model = self.model.name());
        match self.model.send(&request).instrument(span.clone()).await {
            Ok(reply) => {
                let usage = reply.usage;
                tracing::debug!(parent: &span, ?usage, "the model replied");
                // Logged first: a crash in between then overcharges one call, instead of losing its reply.
                self.log(Line::Message(Message::Assistant(reply)))?;
                self.host.settle(self.model.cost(&usage), usage).map(Ok)
            }
            Err(failure) => {
                let billed = matches!(failure, Failure::Retryable { may_be_billed: true, .. });
                self.host.settle(if billed { granted } else { Usd::ZERO }, Usage::default())?;
                Ok(Err(failure))
            }
        }
    }

    fn is_nearly_full(&self) -> bool {
        let request = self.conversation.request("", 0, self.model.max_output());
        let room = (self.model.window() / 4 * 3).min(MOST_PROMPT_TOKENS);
        self.conversation.has_replies()
            && (self.model.prompt_tokens(&request) > room || !self.conversation.has_room_for_an_image())
    }

    fn ask_for_notes(&mut self) -> Result<Option<Outcome>, H::Error> {
        self.log(Line::NotesAsked(self.compaction_prompt.to_owned())).map(|()| None)
    }

    fn drop_images(&mut self, failure: &Failure) -> Result<Option<Outcome>, H::Error> {
        self.host.inform(format!("{} goes on without its images: {failure}", self.session.agent))?;
        let text = format!(
            "The images that you read cannot be shown: either your model takes none, or one is damaged. Check them in \
             another way, or say that you could not. The provider said: {failure}"
        );
        self.log(Line::ImagesRefused(text)).map(|()| None)
    }

    fn restart(&mut self, notes: &str) -> Result<Option<Outcome>, H::Error> {
        self.host.restarted();
        self.log(Line::Restarted(self.conversation.recap(notes))).map(|()| None)
    }

    fn log(&mut self, line: Line) -> Result<(), H::Error> {
        self.conversation.append(line).map_err(|error| Error::from(error).into())
    }

    fn failure(&self, cause: Cause, reason: String) -> Outcome {
        Outcome::Failed(FailedAttempt { cause, reason, tried: self.conversation.last_calls() })
    }
}

/// Servers refuse an image that is damaged, or that their model cannot read, with all kinds of statuses.
fn may_concern_images(failure: &Failure) -> bool {
    matches!(failure, Failure::Rejected(_)) || failure.to_string().to_lowercase().contains("image")
}
