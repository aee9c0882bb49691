//! A conversation in no provider's format. These types are stored in mission records, so their serialised
//! form is a promise.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::domain::money::Usage;

/// Everything that one call sends. It borrows the conversation, so making one costs nothing.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    pub system: &'a str,
    pub tools: &'a [ToolSpec],
    /// Every call in a reply must be answered by a result, ahead of the next user text.
    pub messages: &'a [Message],
    /// `lead`, `task:ID`, `integrator` or `reviewer`.
    pub agent: &'a str,
    /// Counted from 1.
    pub attempt: u32,
    /// The same for all requests that share a prefix, so that they reach the same cache.
    pub cache_key: &'a str,
}

/// A tool as the model is told of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolSpec {
    pub name: String,
    pub description: String,
    /// The JSON Schema of the arguments.
    pub schema: Value,
}

/// One entry of a conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Message {
    User(String),
    Assistant(Reply),
    ToolResult {
        id: String,
        text: String,
        is_error: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        image: Option<Image>,
    },
}

/// A picture that comes with a tool's result.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Image {
    pub media_type: String,
    /// In Base64.
    pub data: String,
}

/// What a model answered.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    pub text: String,
    pub calls: Vec<ToolCall>,
    pub stop: Stop,
    pub usage: Usage,
    /// Without it the reply is sent back rebuilt from `text` and `calls`, and its reasoning is lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub raw: Option<Raw>,
}

/// A model's request to run a tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, which need not be valid JSON.
    pub arguments: String,
}

/// Why a reply ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stop {
    /// The model finished its turn, with or without calls.
    #[default]
    Complete,
    /// A limit on output was reached; the last call may be incomplete.
    Cut,
    /// The model or a filter declined.
    Refused,
    /// The context window filled up during the reply.
    WindowFull,
}

/// A reply in its provider's own JSON, reasoning and signatures included.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Raw {
    /// `PROVIDER/NAME`. No other model can check the signatures, so no other is sent these items.
    pub(super) model: String,
    pub(super) items: Vec<Value>,
    /// The provider did not count the reply's tokens, so its `usage` is our estimate.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) estimated: bool,
}

impl Request<'_> {
    /// How many replies the conversation already holds.
    pub(super) fn turn(&self) -> usize {
        self.replies().count()
    }

    pub(super) fn replies(&self) -> impl Iterator<Item = &Reply> {
        self.messages.iter().filter_map(|message| match message {
            Message::Assistant(reply) => Some(reply),
            _ => None,
        })
    }

    pub(super) fn has_images(&self) -> bool {
        self.messages.iter().any(|message| matches!(message, Message::ToolResult { image: Some(_), .. }))
    }
}

impl Image {
    pub(super) fn data_url(&self) -> String {
        format!("data:{};base64,{}", self.media_type, self.data)
    }
}

impl Reply {
    /// The text, unless it is blank and calls make up the reply.
    pub(super) fn visible_text(&self) -> Option<&str> {
        (self.calls.is_empty() || !self.text.trim().is_empty()).then_some(&self.text)
    }

    /// Whether `usage` holds the counts of `model`'s own tokeniser.
    pub(super) fn is_counted_by(&self, model: &str) -> bool {
        self.raw.as_ref().is_some_and(|raw| raw.model == model && !raw.estimated)
    }

    /// The provider's own items, if `model` wrote them.
    pub(super) fn raw_from(&self, model: &str) -> Option<&[Value]> {
        self.raw.as_ref().filter(|raw| raw.model == model).map(|raw| raw.items.as_slice())
    }
}
