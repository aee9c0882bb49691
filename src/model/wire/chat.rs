//! Chat Completions, as the servers other than OpenAI's speak it.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    Body, Content, Function, Part, ReplyReader, Target, append, arguments_object, or_empty_object,
    or_nothing, result_text, sendable, take, text_of, usage,
};
use crate::domain::money::Usage;
use crate::model::{Failure, Message, Reply, Request, Stop, ToolCall};

/// Which server-specific differences to allow for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Plain,
    DeepSeek,
    Gemini,
    OpenRouter,
}

pub fn body<'a>(target: &Target, dialect: Dialect, request: &Request<'a>) -> impl Serialize + use<'a> {
    let tools = request.tools.iter().map(|tool| Tool::Function { function: Function::of(tool) }).collect();
    let mut head = json!({"model": target.id, "stream": true, "stream_options": {"include_usage": true}});
    head[cap_field(&target.id)] = request.max_output.into();
    match (&target.effort, dialect) {
        (Some(effort), Dialect::OpenRouter) => head["reasoning"] = json!({"effort": effort}),
        (Some(effort), _) => head["reasoning_effort"] = json!(effort),
        (None, _) => {}
    }
    if dialect == Dialect::OpenRouter && target.id.starts_with("anthropic/") {
        head["cache_control"] = json!({"type": "ephemeral"});
    }
    let mut messages = vec![Part::Own(Entry::System { content: request.system })];
    let is_result = |message: &Message| matches!(message, Message::ToolResult { .. });
    for group in request.messages.chunk_by(|one, next| is_result(one) && is_result(next)) {
        messages.extend(group.iter().map(|message| entry(message, &target.name, dialect)));
        messages.extend(images(group).map(Part::Own));
    }
    Body { head, tools, history: History { messages } }
}

fn entry<'a>(message: &'a Message, model: &str, dialect: Dialect) -> Part<'a, Entry<'a>> {
    match message {
        Message::User(text) => Part::Own(Entry::User { content: Content::Text(or_nothing(text).into()) }),
        Message::ToolResult { id, text, is_error, .. } => {
            Part::Own(Entry::Tool { tool_call_id: id, content: result_text(text, *is_error) })
        }
        Message::Assistant(reply) => match reply.raw_from(model) {
            Some([message]) => Part::Raw(message),
            _ => Part::Own(Entry::Assistant(rebuilt(reply, dialect))),
        },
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
    Tool { tool_call_id: &'a str, content: Cow<'a, str> },
}

/// An assistant message without its role, from nothing but the reply's text and calls.
fn rebuilt(reply: &Reply, dialect: Dialect) -> Map<String, Value> {
    let mut message = Map::from_iter([("content".to_owned(), reply.visible_text().map(or_nothing).into())]);
    let calls = reply.calls.iter().map(|call| {
        let function = json!({"name": call.name, "arguments": sendable(&call.arguments)});
        json!({"id": call.id, "type": "function", "function": function})
    });
    let mut calls: Vec<_> = calls.collect();
    if let (Dialect::Gemini, Some(first)) = (dialect, calls.first_mut()) {
        // Google's stand-in signature for calls that Gemini did not make.
        first[SIGNATURE] = json!({"google": {"thought_signature": "skip_thought_signature_validator"}});
    }
    if !calls.is_empty() {
        message.insert("tool_calls".to_owned(), calls.into());
    }
    if dialect == Dialect::DeepSeek {
        message.insert("reasoning_content".to_owned(), "".into());
    }
    message
}

/// Where Gemini puts the signature of its reasoning.
const SIGNATURE: &str = "extra_content";

pub struct Reader {
    dialect: Dialect,
    turn: usize,
    text: String,
    calls: Vec<PartialCall>,
    /// Reasoning, under whichever names the server uses; it wants the same ones back.
    reasoning: Map<String, Value>,
    details: Vec<Map<String, Value>>,
    usage: Usage,
    stop: Option<Stop>,
}

#[derive(Default)]
struct PartialCall {
    index: Option<u64>,
    call: ToolCall,
    signature: Value,
}

impl ReplyReader for Reader {
    fn event(&mut self, mut event: Value) -> Result<(), Failure> {
        if event["usage"].is_object() {
            self.usage = usage(&event["usage"], "prompt_tokens", "completion_tokens");
        }
        let Some(choice) = event.pointer_mut("/choices/0") else { return Ok(()) };
        self.delta(take(choice, "delta"));
        self.stop = match text_of(&choice["finish_reason"]) {
            "" => self.stop,
            "length" => Some(Stop::Cut),
            "content_filter" => Some(Stop::Refused),
            "error" if choice["error"].is_object() => return Err(Failure::from_event(&choice["error"])),
            reason @ ("error" | "insufficient_system_resource") => {
                return Err(Failure::broken(format!("the server gave up on the reply: {reason}")));
            }
            _ => Some(Stop::Complete),
        };
        Ok(())
    }

    fn is_complete(&self) -> bool {
        self.stop.is_some()
    }

    /// The token counts follow the reason for stopping.
    fn is_over(&self) -> bool {
        false
    }

    fn finish(self) -> (Reply, Vec<Value>) {
        let stop = self.stop.unwrap_or_default();
        let mut reply = Reply { text: self.text, stop, usage: self.usage, ..Reply::default() };
        let mut signatures = Vec::new();
        for (position, PartialCall { mut call, signature, .. }) in self.calls.into_iter().enumerate() {
            if call.id.is_empty() || reply.calls.iter().any(|earlier| earlier.id == call.id) {
                call.id = format!("call_{}_{position}", self.turn);
            }
            call.arguments = or_empty_object(&call.arguments);
            reply.calls.push(call);
            signatures.push(signature);
        }
        let mut message = Map::from_iter([("role".to_owned(), "assistant".into())]);
        message.extend(rebuilt(&reply, self.dialect));
        message.extend(self.reasoning);
        if !self.details.is_empty() {
            message.insert("reasoning_details".to_owned(), self.details.into());
        }
        let mut message = Value::Object(message);
        for (position, signature) in signatures.into_iter().enumerate().filter(|(_, value)| !value.is_null())
        {
            message["tool_calls"][position][SIGNATURE] = signature;
        }
        (reply, vec![message])
    }
}

impl Reader {
    pub fn new(dialect: Dialect, turn: usize) -> Self {
        Self {
            dialect,
            turn,
            text: String::new(),
            calls: Vec::new(),
            reasoning: Map::new(),
            details: Vec::new(),
            usage: Usage::default(),
            stop: None,
        }
    }

    fn delta(&mut self, mut delta: Value) {
        self.text.extend([text_of(&delta["content"]), text_of(&delta["refusal"])]);
        for key in ["reasoning_content", "reasoning"] {
            if let Some(fragment) = delta[key].as_str() {
                append(&mut self.reasoning, key, fragment);
            }
        }
        if let signature @ Value::Object(_) = take(&mut delta, SIGNATURE) {
            self.reasoning.insert(SIGNATURE.to_owned(), signature);
        }
        if let Value::Array(details) = take(&mut delta, "reasoning_details") {
            details.into_iter().for_each(|detail| self.detail(detail));
        }
        if let Value::Array(fragments) = take(&mut delta, "tool_calls") {
            fragments.into_iter().for_each(|fragment| self.call(fragment));
        }
    }

    /// Some servers leave out `index` or give every call the same one; then a new id or name starts a call.
    fn call(&mut self, mut fragment: Value) {
        let signature = take(&mut fragment, SIGNATURE);
        let (index, id) = (fragment["index"].as_u64(), text_of(&fragment["id"]));
        let (name, arguments) = (text_of(&fragment["function"]["name"]), &fragment["function"]["arguments"]);
        let continues = |known: &PartialCall| match (id, known.call.id.as_str()) {
            ("", _) | (_, "") => {
                name.is_empty() || index.is_some() && arguments_object(&known.call.arguments).is_none()
            }
            (new, old) => new == old,
        };
        let known = self.calls.iter().rposition(|known| known.index == index);
        let position = known.filter(|&position| continues(&self.calls[position])).unwrap_or_else(|| {
            self.calls.push(PartialCall { index, ..PartialCall::default() });
            self.calls.len() - 1
        });
        let known = &mut self.calls[position];
        for (field, value) in [(&mut known.call.id, id), (&mut known.call.name, name)] {
            if field.is_empty() {
                value.clone_into(field);
            }
        }
        match arguments {
            Value::Object(_) => known.call.arguments = arguments.to_string(),
            fragment => known.call.arguments.push_str(text_of(fragment)),
        }
        if !signature.is_null() {
            known.signature = signature;
        }
    }

    /// OpenRouter streams a block of reasoning in pieces, with its signature last, and wants it back whole.
    fn detail(&mut self, detail: Value) {
        let Value::Object(detail) = detail else { return };
        let same_block = |last: &&mut Map<String, Value>| {
            !detail.contains_key("data")
                && ["type", "index"].iter().all(|&key| last.get(key) == detail.get(key))
        };
        let Some(last) = self.details.last_mut().filter(same_block) else { return self.details.push(detail) };
        for (key, value) in detail {
            match (key.as_str(), value) {
                ("text" | "summary", Value::String(fragment)) => append(last, &key, &fragment),
                (_, Value::Null) => {}
                (_, value) => drop(last.insert(key, value)),
            }
        }
    }
}
