//! A request as the model received it, read the same way whatever its protocol.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Protocol;
use crate::support::http::Request;

#[derive(Clone, Debug)]
pub struct Call {
    pub agent: String,
    pub attempt: u32,
    /// How many replies the conversation already holds.
    pub turn: usize,
    pub system: String,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    pub request: Request,
    history: Vec<Said>,
}

#[derive(Clone, Debug)]
enum Said {
    User(String),
    /// With the ids of its calls.
    Reply(Vec<String>),
    Result {
        id: String,
        text: String,
    },
}

impl Call {
    /// All that the model is told: the system prompt, user messages and tool results.
    pub fn text(&self) -> String {
        format!("{}\n{}", self.system, told(&self.history))
    }

    /// What the model is told after its latest reply.
    pub fn news(&self) -> String {
        told(self.history.rsplit(|said| matches!(said, Said::Reply(_))).next().unwrap())
    }

    /// The result of every tool call so far, in order.
    pub fn results(&self) -> Vec<&str> {
        let results = self.history.iter().filter_map(|said| match said {
            Said::Result { text, .. } => Some(text.as_str()),
            _ => None,
        });
        results.collect()
    }

    /// Agent, attempt and turn.
    pub fn place(&self) -> (&str, u32, usize) {
        (&self.agent, self.attempt, self.turn)
    }

    pub(super) fn read(protocol: Protocol, request: &Request) -> Option<Self> {
        let body = request.json();
        let (system, history) = match (protocol, request.path.as_str()) {
            (Protocol::Messages, "/v1/messages") => (&body["system"][0]["text"], messages(&body["messages"])),
            (Protocol::Responses, "/v1/responses") => (&body["instructions"], responses(&body["input"])),
            (Protocol::Chat, "/v1/chat/completions") => {
                (&body["messages"][0]["content"], chat(&body["messages"]))
            }
            _ => return None,
        };
        Some(Self {
            agent: request.header("x-nightcrew-agent")?.to_owned(),
            attempt: request.header("x-nightcrew-attempt")?.parse().ok()?,
            turn: history.iter().filter(|said| matches!(said, Said::Reply(_))).count(),
            system: string(system),
            tools: list(&body["tools"])
                .map(|tool| string(&tool.get("function").unwrap_or(tool)["name"]))
                .collect(),
            request: request.clone(),
            history,
        })
    }

    /// Providers refuse a conversation unless each call is answered once, before anything else is said.
    pub(super) fn assert_paired(&self) {
        let mut open = BTreeSet::new();
        for said in &self.history {
            if let Said::Result { id, .. } = said {
                assert!(open.remove(id), "{:?} holds a result for no call: {id}", self.place());
                continue;
            }
            assert!(open.is_empty(), "{:?} goes on without results for {open:?}", self.place());
            if let Said::Reply(ids) = said {
                open.extend(ids);
            }
        }
        assert!(open.is_empty(), "{:?} lacks results for {open:?}", self.place());
        assert!(
            !matches!(self.history.last(), None | Some(Said::Reply(_))),
            "{:?} asks nothing",
            self.place()
        );
    }
}

fn messages(messages: &Value) -> Vec<Said> {
    let mut history = Vec::new();
    for message in list(messages) {
        let blocks = list(&message["content"]);
        if message["role"] == "assistant" {
            history.push(Said::Reply(blocks.filter_map(|block| block.get("id")).map(string).collect()));
        } else {
            history.extend(blocks.map(|block| match block.get("tool_use_id") {
                Some(id) => Said::Result { id: string(id), text: string(&block["content"]) },
                None => Said::User(string(&block["text"])),
            }));
        }
    }
    history
}

fn responses(input: &Value) -> Vec<Said> {
    let mut history = Vec::new();
    for item in list(input) {
        let id = item.get("call_id").map(string);
        if item["role"] == "user" {
            history.push(Said::User(string(&item["content"])));
        } else if item["type"] == "function_call_output" {
            history.push(Said::Result { id: id.unwrap(), text: string(&item["output"]) });
        } else if let Some(Said::Reply(ids)) = history.last_mut() {
            ids.extend(id);
        } else {
            history.push(Said::Reply(Vec::from_iter(id)));
        }
    }
    history
}

fn chat(messages: &Value) -> Vec<Said> {
    let said = |message: &Value| match message["role"].as_str() {
        Some("assistant") => {
            Said::Reply(list(&message["tool_calls"]).map(|call| string(&call["id"])).collect())
        }
        Some("tool") => {
            Said::Result { id: string(&message["tool_call_id"]), text: string(&message["content"]) }
        }
        _ => Said::User(string(&message["content"])),
    };
    list(messages).skip(1).map(said).collect()
}

fn told(history: &[Said]) -> String {
    let texts = history.iter().filter_map(|said| match said {
        Said::User(text) | Said::Result { text, .. } => Some(text.as_str()),
        Said::Reply(_) => None,
    });
    texts.collect::<Vec<_>>().join("\n")
}

fn list(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// Text, or the first part of a message that has an image too.
fn string(value: &Value) -> String {
    value.as_str().or(value[0]["text"].as_str()).unwrap().to_owned()
}
