//! Gathers a reply from the chunks of Chat Completions.

use serde_json::{Map, Value, json};

use super::{SIGNATURE, rebuilt};
use crate::model::failure::{Billed, Failure, FailureKind};
use crate::model::message::{Reply, Stop, ToolCall};
use crate::model::usage::ReportedUsage;
use crate::model::wire::{Dialect, ReplyReader, append, arguments_object, or_empty_object, take, text_of};

/// What a `finish_reason` means if it holds one of the lower-case words. Any other ends a complete reply.
const FINISH_REASONS: &[(&[&str], Result<Stop, FailureKind>)] = &[
    (&["length", "max_tokens"], Ok(Stop::Cut)),
    (
        &["content_filter", "refusal", "safety", "recitation", "prohibited", "blocklist", "spii"],
        Ok(Stop::Refused),
    ),
    (&["malformed_function_call"], Err(FailureKind::MalformedCall)),
    (&["error", "insufficient_system_resource"], Err(FailureKind::Unavailable { wait: None })),
];

pub struct Reader {
    dialect: Dialect,
    turn: usize,
    text: String,
    calls: Vec<PartialCall>,
    /// Reasoning, under whichever names the server uses; it wants the same ones back.
    reasoning: Map<String, Value>,
    details: Vec<Map<String, Value>>,
    /// Reasoning that came as parts of the content, as Mistral's does.
    thinking: String,
    /// The text is a refusal, whatever the reason for finishing.
    refused: bool,
    /// The model wrote a call that the server did not pass on.
    lost_call: bool,
    usage: ReportedUsage,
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
        if let Some(usage) =
            [&event["usage"], &event["x_groq"]["usage"]].into_iter().find(|it| it.is_object())
        {
            self.usage = ReportedUsage::read(usage, "prompt_tokens", "completion_tokens");
        }
        let Some(choice) = event.pointer_mut("/choices/0") else { return Ok(()) };
        self.delta(take(choice, "delta"));
        if choice["error"].is_object() {
            return Err(Failure::from_event(&choice["error"]));
        }
        let reason = text_of(&choice["finish_reason"]).to_lowercase();
        let known = FINISH_REASONS.iter().find(|(words, _)| words.iter().any(|word| reason.contains(word)));
        self.stop = match known.map(|(_, meaning)| *meaning) {
            _ if reason.is_empty() => self.stop,
            None => Some(Stop::Complete),
            Some(Ok(stop)) => Some(stop),
            Some(Err(kind)) => {
                self.lost_call = kind == FailureKind::MalformedCall;
                return Err(Failure::new(kind, format!("the server gave up on the reply: {reason}")));
            }
        };
        Ok(())
    }

    fn stop(&self) -> Option<Stop> {
        self.stop.map(|stop| if self.refused { Stop::Refused } else { stop })
    }

    fn usage(&self) -> ReportedUsage {
        self.usage
    }

    fn billed(&self) -> Billed {
        let reasoned = self.reasoning.values().any(|text| text != "") || !self.details.is_empty();
        let wrote = !(self.text.is_empty() && self.thinking.is_empty() && self.calls.is_empty());
        match (reasoned || wrote || self.lost_call, self.usage) {
            (_, usage @ ReportedUsage { cost: Some(_), .. }) => Billed::Reported(usage),
            (true, usage) if usage.is_counted() => Billed::Reported(usage),
            (true, _) => Billed::Unknown,
            (false, _) => Billed::Nothing,
        }
    }

    /// The token counts follow the reason for stopping.
    fn is_over(&self) -> bool {
        false
    }

    fn finish(mut self) -> (Reply, Vec<Value>) {
        let mut reply = Reply { text: self.text, ..Reply::default() };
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
        message.retain(|member, _| !self.dialect.refused_members.contains(&member.as_str()));
        if !self.thinking.is_empty() {
            let part = |text: &str| json!({"type": "text", "text": text});
            let thinking = json!({"type": "thinking", "thinking": [part(&self.thinking)]});
            let text = message["content"].as_str().map(part);
            message.insert("content".to_owned(), [thinking].into_iter().chain(text).collect());
        }
        // Claude's signature comes last, so reasoning that was cut off has none, and is refused.
        self.details.retain(|detail| {
            let is = |key, value: &str| detail.get(key).is_some_and(|found| found == value);
            let is_signed = detail.get("signature").is_some_and(|signature| !text_of(signature).is_empty());
            is_signed || !(is("format", "anthropic-claude-v1") && is("type", "reasoning.text"))
        });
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
            thinking: String::new(),
            refused: false,
            lost_call: false,
            usage: ReportedUsage::default(),
            stop: None,
        }
    }

    fn delta(&mut self, mut delta: Value) {
        self.text.extend([text_of(&delta["content"]), text_of(&delta["refusal"])]);
        self.refused |= !text_of(&delta["refusal"]).is_empty();
        for part in delta["content"].as_array().into_iter().flatten() {
            self.text.push_str(text_of(&part["text"]));
            let thoughts = part["thinking"].as_array().into_iter().flatten();
            self.thinking.extend(thoughts.map(|thought| text_of(&thought["text"])));
        }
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
