//! Carries out the calls of one reply.

use serde_json::{Map, Value};

use super::stall::{Intervention, StallDetector, Turn};
use super::{Agent, Answer, Host, Line, toolbox};
use crate::domain::session::{Cause, Outcome};
use crate::model::{Message, Reply, Stop, ToolCall};
use crate::text::redact::PLACEHOLDER;
use crate::tools;

const INTERRUPTED: &str = "This call was interrupted when the runner stopped, and may have done all, part or none of \
                           its work. It was not run again: check its effect, and repeat it if need be.";
const NOT_STORED: &str = "The runner stopped before this call was made, and secrets are not stored, so it may have lost \
                          part of its text. It was not run: send it again.";
const CUT_OFF: &str =
    "Your reply reached the output limit, so this call was cut off and not run. Send it in smaller pieces.";
const NO_ROOM: &str = "The conversation has no room for another image. Read it again in your next reply.";

impl<H: Host> Agent<'_, H> {
    /// Answers each call of `reply` that has no result yet.
    pub(super) async fn act(
        &mut self,
        reply: &Reply,
        stall: &mut StallDetector,
    ) -> Result<Option<Outcome>, H::Error> {
        match reply.stop {
            Stop::Refused => {
                let reason = format!("the model refused to go on. {}", reply.text);
                return Ok(Some(self.failure(Cause::Stuck, reason)));
            }
            Stop::WindowFull if self.conversation.has_results() => return self.restart(""),
            Stop::WindowFull => {
                let reason = "the brief leaves no room for a reply in the model's context window";
                return Ok(Some(self.failure(Cause::Stuck, reason.to_owned())));
            }
            Stop::Complete | Stop::Cut => {}
        }
        let mut turn = Turn::default();
        for call in &reply.calls[self.conversation.answered()..] {
            let result = match self.run_call(call, reply.stop).await? {
                Answer::Concluded(outcome) => return Ok(Some(outcome)),
                Answer::Blocked(reason) => return Ok(Some(self.failure(Cause::Blocked, reason))),
                Answer::Bounced { text, cause } if stall.bounced_too_often() => {
                    return Ok(Some(self.failure(cause, text)));
                }
                Answer::Bounced { text, .. } => tools::Outcome::error(text),
                Answer::Output(result) => result,
            };
            turn.add(call, &result.text, result.is_error);
            self.log_result(call, result)?;
        }
        match stall.observe(&turn, reply.stop, async || self.host.total_size().await).await {
            Some(Intervention::GiveUp(reason)) => Ok(Some(self.failure(Cause::Stuck, reason))),
            Some(Intervention::Advise(advice)) => {
                self.log(Line::Message(Message::User(advice.to_owned()))).map(|()| None)
            }
            None => Ok(None),
        }
    }

    /// `stored` has had its secrets taken out, so the call is made as the model wrote it instead.
    async fn run_call(&mut self, stored: &ToolCall, stop: Stop) -> Result<Answer, H::Error> {
        let error = |text: &str| Ok(Answer::Output(tools::Outcome::error(text)));
        if self.conversation.was_interrupted() {
            return error(INTERRUPTED);
        }
        let call = match self.conversation.unanswered_as_written() {
            Some(written) => written.clone(),
            None if stored.arguments.contains(PLACEHOLDER) => return error(NOT_STORED),
            None => stored.clone(),
        };
        let input = match parse(&call.arguments) {
            Ok(input) => Value::Object(input),
            Err(_) if stop == Stop::Cut => return error(CUT_OFF),
            Err(cause) => {
                return error(&format!(
                    "The arguments are not a valid JSON object: {cause}. Send the call again."
                ));
            }
        };
        if !toolbox::is_repeatable(&call.name) {
            self.log(Line::Running)?;
        }
        self.host.answer(&call, input).await
    }

    fn log_result(&mut self, call: &ToolCall, mut result: tools::Outcome) -> Result<(), H::Error> {
        if result.image.is_some() && !self.conversation.has_room_for_an_image() {
            result = tools::Outcome::error(NO_ROOM);
        }
        if self.conversation.would_redact(&result.text) {
            result
                .add_paragraph(&format!("[{PLACEHOLDER} hides a secret. Never copy that word into a file.]"));
        }
        let tools::Outcome { text, is_error, image } = result;
        self.log(Line::Message(Message::ToolResult { id: call.id.clone(), text, is_error, image }))
    }
}

/// Some models send no arguments at all, and some send the whole object as one string.
fn parse(arguments: &str) -> serde_json::Result<Map<String, Value>> {
    let inner = serde_json::from_str::<String>(arguments);
    match inner.as_deref().unwrap_or(arguments).trim() {
        "" => Ok(Map::new()),
        json => serde_json::from_str(json),
    }
}
