//! The three streaming protocols: how a request is written and how events become a reply. No I/O.
//!
//! Providers add events, blocks and fields without notice, so readers skip what they do not know and keep
//! it in the raw reply where it belongs there. Writers borrow the conversation instead of copying it.

mod chat;
mod messages;
mod responses;

use std::borrow::Cow;
use std::pin::pin;

use bytes::Buf;
use futures_util::{Stream, StreamExt};
use serde::Serialize;
use serde_json::{Map, Value};
use sse_stream::SseByteStream;

pub use self::chat::Dialect;
use super::message::Raw;
use super::{Failure, Reply, Request, ToolSpec};
use crate::domain::money::Usage;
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
    pub effort: Option<Effort>,
}

impl Protocol {
    pub fn route(self) -> &'static str {
        match self {
            Self::Messages => "/messages",
            Self::Responses => "/responses",
            Self::Chat(_) => "/chat/completions",
        }
    }
}

impl Target {
    pub fn body(&self, request: &Request<'_>) -> serde_json::Result<Vec<u8>> {
        match self.protocol {
            Protocol::Messages => serde_json::to_vec(&messages::body(self, request)),
            Protocol::Responses => serde_json::to_vec(&responses::body(self, request)),
            Protocol::Chat(dialect) => serde_json::to_vec(&chat::body(self, dialect, request)),
        }
    }

    /// Reads server-sent events up to the end of the reply, which is the conversation's `turn`th.
    pub async fn read(
        &self,
        chunks: impl Stream<Item = Result<impl Buf, Failure>>,
        turn: usize,
    ) -> Result<Reply, Failure> {
        let (reply, items) = match self.protocol {
            Protocol::Messages => read(messages::Reader::default(), chunks).await,
            Protocol::Responses => read(responses::Reader::default(), chunks).await,
            Protocol::Chat(dialect) => read(chat::Reader::new(dialect, turn), chunks).await,
        }?;
        Ok(Reply { raw: Some(Raw { model: self.name.clone(), items }), ..reply })
    }
}

/// Gathers one reply from a protocol's events.
trait ReplyReader {
    fn event(&mut self, event: Value) -> Result<(), Failure>;
    /// Whether the events so far make a whole reply.
    fn is_complete(&self) -> bool;
    /// Whether nothing of interest can follow.
    fn is_over(&self) -> bool {
        self.is_complete()
    }
    /// The reply, and the items to send back for it.
    fn finish(self) -> (Reply, Vec<Value>);
}

async fn read(
    mut reader: impl ReplyReader,
    chunks: impl Stream<Item = Result<impl Buf, Failure>>,
) -> Result<(Reply, Vec<Value>), Failure> {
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
        match &event["error"] {
            Value::Null if event["type"] == "error" => return Err(Failure::from_event(&event)),
            Value::Null => reader.event(event)?,
            error => return Err(Failure::from_event(error)),
        }
    }
    if reader.is_complete() {
        Ok(reader.finish())
    } else {
        Err(Failure::broken("the stream ended before the reply did"))
    }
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

/// Reads the counts of OpenAI's two protocols, in which input includes what the cache read or wrote.
fn usage(counts: &Value, input_key: &str, output_key: &str) -> Usage {
    let (prompt, details) = (count(&counts[input_key]), &counts[format!("{input_key}_details")]);
    let cache_read =
        count(&details["cached_tokens"]).max(count(&counts["prompt_cache_hit_tokens"])).min(prompt);
    let cache_write = count(&details["cache_write_tokens"]).min(prompt - cache_read);
    // Gemini counts reasoning, which is billed as output, only in the total.
    let output = count(&counts[output_key]).max(count(&counts["total_tokens"]).saturating_sub(prompt));
    Usage { input: prompt - cache_read - cache_write, output, cache_read, cache_write }
}

fn text_of(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default()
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
