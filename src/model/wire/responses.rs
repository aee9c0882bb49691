//! OpenAI Responses, with nothing stored at the provider.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Body, Content, Function, Part, ReplyReader, Target, or_empty_object, or_nothing, result_text, sendable,
    take, text_of,
};
use crate::model::failure::{Billed, Failure};
use crate::model::message::{Image, Message, Reply, Request, Stop, ToolCall};
use crate::model::usage::ReportedUsage;

const MAX_CACHE_KEY_CHARS: usize = 64;

pub fn body<'a>(target: &Target, request: &Request<'a>, cap: u32) -> impl Serialize + use<'a> {
    // Strict mode, the default here, would make every optional argument required.
    let tool = |tool| Tool::Function { function: Function::of(tool), strict: false };
    let mut head = target.head(json!({
        "store": false,
        "include": ["reasoning.encrypted_content"],
        "max_output_tokens": cap,
        "prompt_cache_key": request.cache_key.chars().take(MAX_CACHE_KEY_CHARS).collect::<String>(),
        "instructions": request.system,
    }));
    if let Some(effort) = &target.effort {
        head["reasoning"] = json!({"effort": effort});
    }
    let mut input = Vec::new();
    for message in request.messages {
        match message {
            Message::User(text) => {
                input.push(Part::Own(Item::Message { role: "user", content: or_nothing(text) }))
            }
            Message::ToolResult { id, text, is_error, image } => {
                input.push(Part::Own(Item::FunctionCallOutput {
                    call_id: id,
                    output: result(result_text(text, *is_error), image.as_ref()),
                }));
            }
            Message::Assistant(reply) => match reply.raw_from(&target.name) {
                Some(items @ [_, ..]) => input.extend(items.iter().map(Part::Raw)),
                _ => input.extend(rebuilt(reply).map(Part::Own)),
            },
        }
    }
    Body { head, tools: request.tools.iter().map(tool).collect(), history: History { input } }
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Tool<'a> {
    Function {
        #[serde(flatten)]
        function: Function<'a>,
        strict: bool,
    },
}

#[derive(Serialize)]
struct History<'a> {
    input: Vec<Part<'a, Item<'a>>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message { role: &'static str, content: &'a str },
    FunctionCall { call_id: &'a str, name: &'a str, arguments: &'a str },
    FunctionCallOutput { call_id: &'a str, output: Content<'a> },
}

fn result<'a>(text: Cow<'a, str>, image: Option<&Image>) -> Content<'a> {
    let Some(image) = image else { return Content::Text(text) };
    // Only `high` scales a large image down, and so bounds its cost.
    let image = json!({"type": "input_image", "image_url": image.data_url(), "detail": "high"});
    Content::Parts(vec![json!({"type": "input_text", "text": text}), image])
}

fn rebuilt(reply: &Reply) -> impl Iterator<Item = Item<'_>> {
    let text =
        reply.visible_text().map(|content| Item::Message { role: "assistant", content: or_nothing(content) });
    text.into_iter().chain(reply.calls.iter().map(|call| Item::FunctionCall {
        call_id: &call.id,
        name: &call.name,
        arguments: sendable(&call.arguments),
    }))
}

#[derive(Default)]
pub struct Reader {
    items: Vec<Value>,
    has_output: bool,
    /// The response as its last event describes it.
    end: Option<Value>,
}

impl ReplyReader for Reader {
    fn event(&mut self, mut event: Value) -> Result<(), Failure> {
        match text_of(&take(&mut event, "type")) {
            "response.output_item.added" => self.has_output = true,
            "response.output_item.done" => self.items.push(take(&mut event, "item")),
            "response.completed" | "response.incomplete" => self.end = Some(take(&mut event, "response")),
            "response.failed" => return Err(Failure::from_event(&event["response"]["error"])),
            kind => self.has_output |= kind.ends_with(".delta"),
        }
        Ok(())
    }

    fn stop(&self) -> Option<Stop> {
        let mut parts = self.items.iter().flat_map(|item| item["content"].as_array()).flatten();
        Some(match text_of(&self.end.as_ref()?["incomplete_details"]["reason"]) {
            _ if parts.any(|part| part["type"] == "refusal") => Stop::Refused,
            "" => Stop::Complete,
            "content_filter" => Stop::Refused,
            _ => Stop::Cut,
        })
    }

    fn usage(&self) -> ReportedUsage {
        let read = |end: &Value| ReportedUsage::read(&end["usage"], "input_tokens", "output_tokens");
        self.end.as_ref().map(read).unwrap_or_default()
    }

    fn billed(&self) -> Billed {
        if self.has_output || !self.items.is_empty() { Billed::Unknown } else { Billed::Nothing }
    }

    fn finish(self) -> (Reply, Vec<Value>) {
        let (mut reply, mut items) = (Reply::default(), self.items);
        for item in &mut items {
            if item["type"] == "function_call" {
                let (id, name) = (text_of(&item["call_id"]).to_owned(), text_of(&item["name"]).to_owned());
                let arguments = or_empty_object(text_of(&item["arguments"]));
                item["arguments"] = sendable(&arguments).into();
                reply.calls.push(ToolCall { id, name, arguments });
            } else if item["type"] == "message" {
                for part in item["content"].as_array().into_iter().flatten() {
                    reply.text.extend([text_of(&part["text"]), text_of(&part["refusal"])]);
                }
            }
        }
        // Reasoning is refused when it comes back without the item that it led to.
        while items.pop_if(|item| item["type"] == "reasoning").is_some() {}
        (reply, items)
    }
}
