//! The three streaming protocols: how a request is written and how events become a reply. No I/O.
//!
//! Providers add events, blocks and fields without notice, so readers skip what they do not know and keep
//! it in the raw reply where it belongs there. Writers borrow the conversation instead of copying it.

mod chat;
mod dialect;
mod messages;
mod responses;

use std::borrow::Cow;
use std::pin::pin;

use bytes::Buf;
use futures_util::{Stream, StreamExt};
use serde::Serialize;
use serde_json::{Map, Value};
use sse_stream::SseByteStream;

pub use self::dialect::Dialect;
use super::failure::{Billed, Failure};
use super::message::{Raw, Reply, Request, Stop, ToolSpec};
use super::usage::ReportedUsage;
use crate::settings::Effort;

/// Stands for empty text, which providers refuse to be sent.
const NOTHING: &str = "(nothing)";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// Anthropic Messages.
    Messages,
    /// OpenAI Responses.
    Responses,
    /// Chat Completions.
    Chat(Dialect),
}

/// The model that a request is for.
pub struct Target {
    pub protocol: Protocol,
    /// `PROVIDER/NAME`.
    pub name: String,
    /// What the provider calls it.
    pub id: String,
    /// The members of each request's body that name the model and the version of the API.
    pub envelope: Value,
    pub effort: Option<Effort>,
}

/// A reply whose `usage` is still to be worked out from what the provider reported.
#[derive(Debug)]
pub struct Received {
    pub reply: Reply,
    pub usage: ReportedUsage,
}

impl Protocol {
    /// The path that generates replies, below the root of the API.
    pub fn path(self) -> &'static str {
        match self {
            Self::Messages => "messages",
            Self::Responses => "responses",
            Self::Chat(_) => "chat/completions",
        }
    }
}

impl Target {
    pub fn body(&self, request: &Request<'_>, cap: u32) -> serde_json::Result<Vec<u8>> {
        match self.protocol {
            Protocol::Messages => serde_json::to_vec(&messages::body(self, request, cap)),
            Protocol::Responses => serde_json::to_vec(&responses::body(self, request, cap)),
            Protocol::Chat(dialect) => serde_json::to_vec(&chat::body(self, dialect, request, cap)),
        }
    }

    /// Reads server-sent events up to the end of the reply, which is the conversation's `turn`th.
    pub async fn read(
        &self,
        chunks: impl Stream<Item = Result<impl Buf, Failure>>,
        turn: usize,
    ) -> Result<Received, Failure> {
        match self.protocol {
            Protocol::Messages => self.read_with(messages::Reader::default(), chunks).await,
            Protocol::Responses => self.read_with(responses::Reader::default(), chunks).await,
            Protocol::Chat(dialect) => self.read_with(chat::Reader::new(dialect, turn), chunks).await,
        }
    }

    async fn read_with(
        &self,
        mut reader: impl ReplyReader,
        chunks: impl Stream<Item = Result<impl Buf, Failure>>,
    ) -> Result<Received, Failure> {
        feed(&mut reader, chunks).await?;
        let stop = reader.stop().ok_or_else(|| Failure::broken("the stream ended before the reply did"))?;
        let usage = reader.usage();
        let (reply, items) = reader.finish();
        let raw = Raw { model: self.name.clone(), items, estimated: !usage.is_counted() };
        Ok(Received { reply: Reply { stop, raw: Some(raw), ..reply }, usage })
    }

    /// What every request for a stream holds, with the protocol's own `members`.
    fn head(&self, members: Value) -> Value {
        let parts = [self.envelope.as_object(), members.as_object()].into_iter().flatten();
        let mut head = Value::Object(parts.flat_map(Map::clone).collect());
        head["stream"] = true.into();
        head
    }
}

/// Gathers one reply from a protocol's events.
trait ReplyReader {
    fn event(&mut self, event: Value) -> Result<(), Failure>;
    /// Why the reply ended, once the events so far make a whole one.
    fn stop(&self) -> Option<Stop>;
    /// Whether nothing of interest can follow.
    fn is_over(&self) -> bool {
        self.stop().is_some()
    }
    fn usage(&self) -> ReportedUsage;
    /// What the call costs if the provider now reports an error: nothing, before the model has written anything.
    fn billed(&self) -> Billed;
    /// The reply's text and calls, and the items to send back for it.
    fn finish(self) -> (Reply, Vec<Value>);
}

async fn feed(
    reader: &mut impl ReplyReader,
    chunks: impl Stream<Item = Result<impl Buf, Failure>>,
) -> Result<(), Failure> {
    let mut events = pin!(SseByteStream::new(chunks));
    while !reader.is_over() {
        let Some(event) = events.next().await else { break };
        let event = event.map_err(|error| match error {
            sse_stream::Error::Body(cause) => Failure::broken(cause.to_string()),
            other => Failure::broken(format!("the stream is damaged: {other}")),
        })?;
        let event: Value = match event.data.as_deref().map(str::trim) {
            None | Some("") => continue,
            Some("[DONE]") => break,
            Some(data) => serde_json::from_str(data).map_err(|cause| {
                Failure::broken(format!("the stream holds an event that is not JSON: {cause}"))
            })?,
        };
        let error = match &event["error"] {
            // OpenRouter follows a reply that reached its cap with an error that says the same.
            _ if reader.stop() == Some(Stop::Cut) => None,
            Value::Null => (event["type"] == "error").then(|| Failure::from_event(&event)),
            error => Some(Failure::from_event(error)),
        };
        // An event with an error may also say what the call cost.
        let read = reader.event(event);
        match error.or(read.err()) {
            Some(failure) if failure.billed == Billed::Nothing => {
                return Err(Failure { billed: reader.billed(), ..failure });
            }
            Some(failure) => return Err(failure),
            None => {}
        }
    }
    Ok(())
}

/// Part of a request: JSON that the provider sent, or our own.
#[derive(Serialize)]
#[serde(untagged)]
enum Part<'a, T> {
    Raw(&'a Value),
    Own(T),
}

/// What a message holds: text alone, or the protocol's list of parts where an image comes with it.
#[derive(Serialize)]
#[serde(untagged)]
enum Content<'a> {
    Text(Cow<'a, str>),
    Parts(Vec<Value>),
}

/// A request's small members beside its tools and history, which are too large to copy into a `Value`.
#[derive(Serialize)]
struct Body<T, H> {
    #[serde(flatten)]
    head: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<T>,
    #[serde(flatten)]
    history: H,
}

/// A tool in OpenAI's two protocols.
#[derive(Serialize)]
struct Function<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
}

impl<'a> Function<'a> {
    fn of(tool: &'a ToolSpec) -> Self {
        Self { name: &tool.name, description: &tool.description, parameters: &tool.schema }
    }
}

fn or_nothing(text: &str) -> &str {
    if text.trim().is_empty() { NOTHING } else { text }
}

/// Servers parse the arguments of past calls, and refuse the whole conversation if one is no object.
fn arguments_object(arguments: &str) -> Option<Map<String, Value>> {
    serde_json::from_str(arguments).ok()
}

/// Arguments in a form that can be sent back.
fn sendable(arguments: &str) -> &str {
    if arguments_object(arguments).is_some() { arguments } else { "{}" }
}

/// A call with no arguments may stream none at all.
fn or_empty_object(arguments: &str) -> String {
    if arguments.trim().is_empty() { "{}" } else { arguments }.to_owned()
}

/// These protocols have no field for a failed call, so the text must say it.
fn result_text(text: &str, is_error: bool) -> Cow<'_, str> {
    if is_error { format!("Failed:\n{text}").into() } else { or_nothing(text).into() }
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// Moves a member out of what may not be an object.
fn take(value: &mut Value, key: &str) -> Value {
    value.get_mut(key).map(Value::take).unwrap_or_default()
}

/// Adds a streamed fragment to a member that holds text.
fn append(object: &mut Map<String, Value>, key: &str, fragment: &str) {
    match object.get_mut(key) {
        Some(Value::String(text)) => text.push_str(fragment),
        _ => drop(object.insert(key.to_owned(), fragment.into())),
    }
}

#[cfg(test)]
mod tests;
