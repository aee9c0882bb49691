//! Token counts without a tokeniser: the provider's own count up to its last reply, and bytes after that.

use super::{Message, Reply, Request};

/// Prose takes about four bytes a token, and code a little over three.
const BYTES_PER_TOKEN: u64 = 3;
/// A bound on the markup that a chat template puts around one message, call or tool.
const FRAME: u64 = 64;
/// A bound on the instructions that a provider adds when tools are offered.
const PREAMBLE: u64 = 1024;
/// A bound on the tokens of one image. Providers scale a large one down until it costs less than this.
const IMAGE: u64 = 5000;

/// A prompt, as tokens that were counted and bytes that were not.
pub struct PromptSize {
    tokens: u64,
    bytes: u64,
}

impl PromptSize {
    /// Only counts made by `model` are used, since tokenisers differ.
    pub fn of(request: &Request<'_>, model: &str) -> Self {
        let (mut images, mut bytes) = (0, 0);
        for message in request.messages.iter().rev() {
            bytes += FRAME;
            match message {
                Message::Assistant(reply) if reply.is_counted_by(model) => {
                    let framing = FRAME * reply.calls.len() as u64;
                    let tokens =
                        reply.usage.prompt().saturating_add(reply.usage.output).saturating_add(images);
                    return Self { tokens, bytes: bytes + framing };
                }
                Message::Assistant(reply) => bytes += reply_bytes(reply, model),
                Message::User(text) => bytes += text.len() as u64,
                Message::ToolResult { id, text, image, .. } => {
                    bytes += (id.len() + text.len()) as u64;
                    images += if image.is_some() { IMAGE } else { 0 };
                }
            }
        }
        let tools = serde_json::to_vec(request.tools).map_or(0, |json| json.len() as u64);
        let tools = tools + FRAME * request.tools.len() as u64;
        Self { tokens: images, bytes: bytes + PREAMBLE + request.system.len() as u64 + tools }
    }

    pub fn likely(&self) -> u64 {
        self.tokens.saturating_add(self.bytes.div_ceil(BYTES_PER_TOKEN))
    }

    /// No token is shorter than a byte.
    pub fn at_most(&self) -> u64 {
        self.tokens.saturating_add(self.bytes)
    }
}

/// A likely count of the tokens that `model` wrote for a reply.
pub fn likely_output(reply: &Reply, model: &str) -> u64 {
    reply_bytes(reply, model).div_ceil(BYTES_PER_TOKEN)
}

/// With its reasoning, if `model` wrote it and so is sent that again.
fn reply_bytes(reply: &Reply, model: &str) -> u64 {
    let calls = reply.calls.iter().map(|call| call.id.len() + call.name.len() + call.arguments.len());
    let raw = reply.raw_from(model).into_iter().flatten().map(|item| item.to_string().len());
    (reply.text.len() + calls.sum::<usize>()).max(raw.sum()) as u64 + FRAME * reply.calls.len() as u64
}
