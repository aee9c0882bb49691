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

use self::conversation::Next;
pub use self::conversation::{Conversation, Line};
use self::stall::StallDetector;
pub use self::toolbox::{Toolbox, subject};
use crate::domain::event::Level;
use crate::domain::session::{Cause, FailedAttempt, Outcome, Session};
use crate::model::{Account, Failure, FailureKind, Message, ModelChain, PaidReply, ToolCall};
use crate::{journal, tools};

/// Beyond this many tokens a conversation is expensive and the model's recall poor, whatever its window.
const MOST_PROMPT_TOKENS: u64 = 240_000;

/// What an agent needs from whoever runs it.
pub trait Host: Account<Error: From<Error>> {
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
    Quota(Failure),
    #[error("the model's service kept failing: {0}")]
    Outage(Failure),
    #[error("{0}")]
    Denied(Failure),
}

pub struct Agent<'a, H> {
    pub session: &'a Session,
    pub model: &'a ModelChain,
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
        let header = self.session.agent.header();
        let request = self.conversation.request(&header, self.session.attempt);
        let failure = match self.model.call(&request, &mut self.host).await? {
            Ok(PaidReply { reply, charge }) => {
                self.log(Line::Message(Message::Assistant(reply)))?;
                return self.host.settle(charge).map(|()| None);
            }
            Err(failure) => failure,
        };
        match failure.kind {
            _ if self.conversation.images().count() > 0 && failure.may_concern_images() => {
                self.drop_images(&failure)
            }
            FailureKind::Overflow if self.conversation.has_replies() => self.restart(""),
            FailureKind::Overflow => {
                let reason =
                    format!("the brief alone overflows the model's context window: {}", failure.message);
                Ok(Some(self.failure(Cause::Stuck, reason)))
            }
            FailureKind::MalformedCall | FailureKind::Blocked | FailureKind::Rejected => {
                Ok(Some(self.failure(Cause::Stuck, failure.to_string())))
            }
            FailureKind::Unavailable { .. } => Err(Error::Outage(failure).into()),
            FailureKind::Quota => Err(Error::Quota(failure).into()),
            FailureKind::Setup(_) => Err(Error::Denied(failure).into()),
        }
    }

    fn is_nearly_full(&self) -> bool {
        let (model, request) = (self.model.current(), self.conversation.request("", 0));
        let room = (model.window() / 4 * 3).min(MOST_PROMPT_TOKENS);
        self.conversation.has_replies()
            && (model.prompt_tokens(&request) > room || !self.conversation.has_room_for_an_image())
    }

    fn ask_for_notes(&mut self) -> Result<Option<Outcome>, H::Error> {
        self.log(Line::NotesAsked(self.compaction_prompt.to_owned())).map(|()| None)
    }

    fn drop_images(&mut self, failure: &Failure) -> Result<Option<Outcome>, H::Error> {
        self.host
            .notify(Level::Info, format!("{} goes on without its images: {failure}", self.session.agent))?;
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
