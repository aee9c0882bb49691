//! Chat Completions, as the servers other than OpenAI's speak it.

mod reader;

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value, json};

pub use self::reader::Reader;
use super::{Body, Content, Dialect, Function, NOTHING, Part, Target, or_nothing, result_text, sendable};
use crate::model::message::{Message, Reply, Request};
use crate::text;

pub fn body<'a>(
    target: &Target,
    dialect: Dialect,
    request: &Request<'a>,
    cap: u32,
) -> impl Serialize + use<'a> {
    let tools = request.tools.iter().map(|tool| Tool::Function { function: Function::of(tool) }).collect();
    let mut head = target.head(json!({cap_field(&target.id): cap}));
    if dialect.asks_for_usage {
        head["stream_options"] = json!({"include_usage": true});
    }
    match target.effort {
        Some(effort) if dialect.nests_effort => head["reasoning"] = json!({"effort": effort}),
        Some(effort) => head["reasoning_effort"] = json!(effort),
        None => {}
    }
    if dialect.marks_cache_of.is_some_and(|prefix| target.id.starts_with(prefix)) {
        head["cache_control"] = json!({"type": "ephemeral"});
    }
    let mut messages = vec![Part::Own(Entry::System { content: request.system })];
    let is_result = |message: &Message| matches!(message, Message::ToolResult { .. });
    for group in request.messages.chunk_by(|one, next| is_result(one) && is_result(next)) {
        let entries = group.iter().map(|message| entry(message, &target.name, dialect));
        for entry in entries.chain(images(group).map(Part::Own)) {
            let pair = (messages.last(), &entry);
            if dialect.needs_reply_after_results
                && matches!(pair, (Some(Part::Own(Entry::Tool { .. })), Part::Own(Entry::User { .. })))
            {
                messages
                    .push(Part::Own(Entry::Assistant(Map::from_iter([("content".into(), NOTHING.into())]))));
            }
            messages.push(entry);
        }
    }
    Body { head, tools, history: History { messages } }
}

fn entry<'a>(message: &'a Message, model: &str, dialect: Dialect) -> Part<'a, Entry<'a>> {
    match message {
        Message::User(text) => Part::Own(Entry::User { content: Content::Text(or_nothing(text).into()) }),
        Message::ToolResult { id, text, is_error, .. } => Part::Own(Entry::Tool {
            tool_call_id: call_id(id, dialect),
            content: result_text(text, *is_error),
        }),
        Message::Assistant(reply) => match reply.raw_from(model) {
            Some([message]) => Part::Raw(message),
            _ => Part::Own(Entry::Assistant(rebuilt(reply, dialect))),
        },
    }
}

/// The id itself, or if the server would refuse it, one that it takes and that is the same each time.
fn call_id(id: &str, dialect: Dialect) -> Cow<'_, str> {
    match dialect.call_id_length {
        Some(length) if id.len() != length || !id.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            text::digest(id).chars().take(length).collect()
        }
        _ => id.into(),
    }
}

/// A tool's message holds only text, so the images of a reply's `results` follow them in a message of the user's.
fn images<'a>(results: &[Message]) -> Option<Entry<'a>> {
    let mut parts = Vec::new();
    for result in results {
        if let Message::ToolResult { id, image: Some(image), .. } = result {
            parts.push(json!({"type": "text", "text": format!("The image from the call {id}:")}));
            parts
                .push(json!({"type": "image_url", "image_url": {"url": image.data_url(), "detail": "high"}}));
        }
    }
    (!parts.is_empty()).then_some(Entry::User { content: Content::Parts(parts) })
}

/// OpenAI's reasoning models, reached through Azure or a gateway, refuse the older name; many other servers
/// silently ignore the newer one, which would leave the reply uncapped.
fn cap_field(id: &str) -> &'static str {
    let openai = matches!(id.as_bytes(), [b'g', b'p', b't', b'-', b'5'..=b'9', ..] | [b'o', b'1'..=b'9', ..]);
    if openai { "max_completion_tokens" } else { "max_tokens" }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Tool<'a> {
    Function { function: Function<'a> },
}

#[derive(Serialize)]
struct History<'a> {
    messages: Vec<Part<'a, Entry<'a>>>,
}

#[derive(Serialize)]
#[serde(tag = "role", rename_all = "snake_case")]
enum Entry<'a> {
    System { content: &'a str },
    User { content: Content<'a> },
    Assistant(Map<String, Value>),
    Tool { tool_call_id: Cow<'a, str>, content: Cow<'a, str> },
}

/// An assistant message without its role, from nothing but the reply's text and calls.
fn rebuilt(reply: &Reply, dialect: Dialect) -> Map<String, Value> {
    let mut message = Map::from_iter([("content".to_owned(), reply.visible_text().map(or_nothing).into())]);
    let calls = reply.calls.iter().map(|call| {
        let function = json!({"name": call.name, "arguments": sendable(&call.arguments)});
        json!({"id": call_id(&call.id, dialect), "type": "function", "function": function})
    });
    let mut calls: Vec<_> = calls.collect();
    if let (Some(signature), Some(first)) = (dialect.foreign_signature, calls.first_mut()) {
        first[SIGNATURE] = json!({"google": {"thought_signature": signature}});
    }
    if !calls.is_empty() {
        message.insert("tool_calls".to_owned(), calls.into());
    }
    message.extend(dialect.required_member.map(|member| (member.to_owned(), "".into())));
    message
}

/// Where Gemini puts the signature of its reasoning.
const SIGNATURE: &str = "extra_content";
