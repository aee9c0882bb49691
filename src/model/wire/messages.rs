//! Anthropic Messages.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{
    Body, Content, Part, ReplyReader, Target, append, arguments_object, or_empty_object, or_nothing, take,
    text_of,
};
use crate::domain::money::Usd;
use crate::model::failure::{Billed, Failure, FailureKind};
use crate::model::message::{Image, Message, Reply, Request, Stop, ToolCall, ToolSpec};
use crate::model::usage::{self, ReportedUsage};
use crate::settings::Effort;

/// The kinds of refusal that are charged for even when they come before any output.
const BILLED_REFUSALS: [&str; 3] = ["bio", "frontier_llm", "reasoning_extraction"];

pub fn body<'a>(target: &Target, request: &Request<'a>, cap: u32) -> impl Serialize + use<'a> {
    let tool = |tool: &'a ToolSpec| Tool {
        name: &tool.name,
        description: &tool.description,
        input_schema: &tool.schema,
    };
    // The mark on the system prompt serves other agents of the same role. The one at the top stands for the
    // end of the conversation, so no mark moves through the history.
    let mark = json!({"type": "ephemeral"});
    let mut head = target.head(json!({
        "max_tokens": cap,
        "cache_control": mark,
        "system": [{"type": "text", "text": or_nothing(request.system), "cache_control": mark}],
    }));
    if let Some(effort) = target.effort {
        // There is no level below `low`, and newer models refuse to have thinking turned off.
        let effort = if matches!(effort, Effort::None | Effort::Minimal) { Effort::Low } else { effort };
        head["thinking"] = json!({"type": "adaptive"});
        head["output_config"] = json!({"effort": effort});
    }
    let mut messages: Vec<Turn<'a>> = Vec::new();
    let mut ids = CallIds::default();
    for message in request.messages {
        let turn = Turn::of(message, &target.name, &mut ids);
        // All the results of one reply must share a message.
        match messages.last_mut() {
            Some(last) if last.role == turn.role => last.content.extend(turn.content),
            _ => messages.push(turn),
        }
    }
    Body { head, tools: request.tools.iter().map(tool).collect(), history: History { messages } }
}

#[derive(Serialize)]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    input_schema: &'a Value,
}

#[derive(Serialize)]
struct History<'a> {
    messages: Vec<Turn<'a>>,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: &'static str,
    content: Vec<Part<'a, Block<'a>>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    Text { text: &'a str },
    ToolUse { id: Cow<'a, str>, name: &'a str, input: Map<String, Value> },
    ToolResult { tool_use_id: Cow<'a, str>, content: Content<'a>, is_error: bool },
}

impl<'a> Turn<'a> {
    fn of(message: &'a Message, model: &str, ids: &mut CallIds<'a>) -> Self {
        let user = |block| Self { role: "user", content: vec![Part::Own(block)] };
        match message {
            Message::User(text) => user(Block::Text { text: or_nothing(text) }),
            Message::ToolResult { id, text, is_error, image } => user(Block::ToolResult {
                tool_use_id: ids.latest(id),
                content: result(or_nothing(text), image.as_ref()),
                is_error: *is_error,
            }),
            Message::Assistant(reply) => {
                let content = match reply.raw_from(model) {
                    Some(blocks @ [_, ..]) => blocks.iter().map(Part::Raw).collect(),
                    _ => rebuilt(reply, ids).map(Part::Own).collect(),
                };
                Self { role: "assistant", content }
            }
        }
    }
}

fn result<'a>(text: &'a str, image: Option<&Image>) -> Content<'a> {
    let Some(Image { media_type, data }) = image else { return Content::Text(text.into()) };
    let source = json!({"type": "base64", "media_type": media_type, "data": data});
    Content::Parts(vec![json!({"type": "text", "text": text}), json!({"type": "image", "source": source})])
}

fn rebuilt<'a>(reply: &'a Reply, ids: &mut CallIds<'a>) -> impl Iterator<Item = Block<'a>> {
    let text = reply.visible_text().map(|text| Block::Text { text: or_nothing(text) });
    text.into_iter().chain(reply.calls.iter().map(|call| Block::ToolUse {
        id: ids.next(&call.id),
        name: &call.name,
        input: arguments_object(&call.arguments).unwrap_or_default(),
    }))
}

/// Other providers' call ids in a form that this one takes. Some, such as `functions.Bash:0`, hold characters
/// that it refuses, and some are used again in every reply. This counts the uses of each.
#[derive(Default)]
struct CallIds<'a>(HashMap<&'a str, u32>);

impl<'a> CallIds<'a> {
    fn next(&mut self, id: &'a str) -> Cow<'a, str> {
        *self.0.entry(id).or_default() += 1;
        self.latest(id)
    }

    fn latest(&self, id: &'a str) -> Cow<'a, str> {
        let refused = |c: char| !c.is_ascii_alphanumeric() && c != '_' && c != '-';
        match self.0.get(id) {
            Some(uses @ 2..) => format!("{}_{uses}", id.replace(refused, "_")).into(),
            _ if id.contains(refused) => id.replace(refused, "_").into(),
            _ => id.into(),
        }
    }
}

#[derive(Default)]
pub struct Reader {
    blocks: BTreeMap<u64, Map<String, Value>>,
    usage: ReportedUsage,
    stop: Stop,
    /// Why the model refused.
    explanation: String,
    ended: bool,
}

/// Where a call's arguments gather until the reply ends.
const FRAGMENTS: &str = "partial_json";

impl ReplyReader for Reader {
    fn event(&mut self, mut event: Value) -> Result<(), Failure> {
        let index = event["index"].as_u64().unwrap_or_default();
        match text_of(&take(&mut event, "type")) {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => {
                if let Value::Object(block) = take(&mut event, "content_block") {
                    self.blocks.insert(index, block);
                }
            }
            "content_block_delta" => {
                let block = self.blocks.get_mut(&index);
                let block =
                    block.ok_or_else(|| Failure::broken("the stream continues a block that never began"))?;
                for key in ["text", "thinking", "signature", FRAGMENTS] {
                    if let Some(fragment) = event["delta"][key].as_str() {
                        append(block, key, fragment);
                    }
                }
            }
            "message_delta" => {
                self.count(&event["usage"]);
                self.stop = match text_of(&event["delta"]["stop_reason"]) {
                    "" => self.stop,
                    "max_tokens" => Stop::Cut,
                    "refusal" => self.refuse(&event["delta"]["stop_details"]),
                    "model_context_window_exceeded" => Stop::WindowFull,
                    "schema_enforcement_failed" => {
                        return Err(Failure::new(
                            FailureKind::MalformedCall,
                            "the reply broke its tool's schema",
                        ));
                    }
                    _ => Stop::Complete,
                };
            }
            "message_stop" => self.ended = true,
            _ => {}
        }
        Ok(())
    }

    fn stop(&self) -> Option<Stop> {
        self.ended.then_some(self.stop)
    }

    fn usage(&self) -> ReportedUsage {
        self.usage
    }

    fn billed(&self) -> Billed {
        if self.blocks.is_empty() { Billed::Nothing } else { Billed::Unknown }
    }

    fn finish(self) -> (Reply, Vec<Value>) {
        let mut reply = Reply::default();
        let mut items = Vec::new();
        for mut block in self.blocks.into_values() {
            let fragments = block.shift_remove(FRAGMENTS).unwrap_or_default();
            let mut block = Value::Object(block);
            match text_of(&block["type"]) {
                "text" if text_of(&block["text"]).trim().is_empty() => continue,
                "text" => reply.text.push_str(text_of(&block["text"])),
                "tool_use" => {
                    let arguments = match (text_of(&fragments), &block["input"]) {
                        ("", whole @ Value::Object(_)) => whole.to_string(),
                        (joined, _) => or_empty_object(joined),
                    };
                    block["input"] = arguments_object(&arguments).unwrap_or_default().into();
                    let (id, name) = (text_of(&block["id"]).to_owned(), text_of(&block["name"]).to_owned());
                    reply.calls.push(ToolCall { id, name, arguments });
                }
                _ => {}
            }
            items.push(block);
        }
        reply.text.push_str(&self.explanation);
        // Reasoning that the cap cut off has no signature, and a turn may not end in reasoning.
        while items.pop_if(|block| text_of(&block["type"]).ends_with("thinking")).is_some() {}
        (reply, items)
    }
}

impl Reader {
    /// Counts are running totals, and an event may leave some out.
    fn count(&mut self, reported: &Value) {
        let tokens = &mut self.usage.tokens;
        for (key, total) in [
            ("input_tokens", &mut tokens.input),
            ("output_tokens", &mut tokens.output),
            ("cache_read_input_tokens", &mut tokens.cache_read),
            ("cache_creation_input_tokens", &mut tokens.cache_write),
            ("total_tokens", &mut self.usage.total),
        ] {
            *total = usage::count(&reported[key]).unwrap_or(*total);
        }
        self.usage.cost = usage::cost(reported).or(self.usage.cost);
    }

    fn refuse(&mut self, details: &Value) -> Stop {
        let is_waived = details["category"].as_str().is_some_and(|kind| !BILLED_REFUSALS.contains(&kind));
        if is_waived && self.blocks.is_empty() {
            self.usage.cost.get_or_insert(Usd::ZERO);
        }
        let separator = if self.blocks.is_empty() { "" } else { "\n" };
        self.explanation =
            details["explanation"].as_str().map_or_else(String::new, |why| [separator, why].concat());
        Stop::Refused
    }
}
