//! Ollama cuts a prompt that is longer than its context length, and answers as if it had read all of it.

use std::cell::Cell;

use serde_json::Value;

use super::access::{Route, extend};
use super::endpoint::Endpoint;
use super::failure::{Failure, FailureKind, SetupFault};
use super::message::{Message, Request};
use super::transport;

/// A shorter context has no room for a brief and a few tool results, so compacting would not help.
const MIN_CONTEXT: u64 = 8192;
const REMEDY: &str =
    "restart Ollama with OLLAMA_CONTEXT_LENGTH=32768 or more, or set num_ctx in the model's Modelfile";

/// The context length that Ollama has loaded a model with.
#[derive(Default)]
pub struct ContextLength {
    tokens: Cell<Option<u64>>,
    was_asked: Cell<bool>,
}

impl ContextLength {
    /// The window to keep conversations within, once that is known.
    pub fn window(&self) -> Option<u64> {
        self.tokens.get().filter(|&tokens| tokens >= MIN_CONTEXT)
    }

    /// Checks a reply for which Ollama `counted` so many of the prompt's tokens, of `at_most` so many. A count
    /// that is too low is a failure if the context length explains it, and a warning if that is not known.
    pub async fn check(
        &self,
        endpoint: &Endpoint,
        request: &Request<'_>,
        (counted, at_most): (u64, u64),
    ) -> Result<Option<String>, Failure> {
        let id = &endpoint.target.id;
        // Ollama only tells the length of a model that is loaded, as one is after a reply.
        if !self.was_asked.get() {
            self.tokens.set(loaded_length(&endpoint.route, id).await);
            self.was_asked.set(true);
        }
        let at_least = least_tokens(request, &endpoint.target.name);
        match self.tokens.get() {
            _ if counted == 0 || counted >= at_least => Ok(None),
            Some(length) if at_most <= length => Ok(None),
            Some(length) => Err(Failure::new(
                FailureKind::Setup(SetupFault::ContextLength),
                format!(
                    "Ollama cut the prompt to {counted} tokens, because the context length is {length}; {REMEDY}, \
                     then resume"
                ),
            )),
            None => Ok(Some(format!(
                "Ollama counted too few tokens for the prompts of `{id}`, so it seems to have cut them; {REMEDY}"
            ))),
        }
    }
}

async fn loaded_length(route: &Route, id: &str) -> Option<u64> {
    let mut root = route.url.clone();
    root.set_path(route.url.path().strip_suffix("/v1/chat/completions")?);
    let request = route.request(&extend(&root, ["api", "ps"]), None).await.ok()?;
    let loaded: Value = serde_json::from_str(&transport::fetch(request).await.ok()?).ok()?;
    let is_it = |model: &&Value| model["name"] == id || model["name"] == format!("{id}:latest");
    loaded["models"].as_array()?.iter().find(is_it)?["context_length"].as_u64()
}

/// The prompt before this one, and a token for each word that was added since.
fn least_tokens(request: &Request<'_>, model: &str) -> u64 {
    let words = |text: &str| text.split_whitespace().count() as u64;
    let mut added = 0;
    for message in request.messages.iter().rev() {
        match message {
            Message::Assistant(reply) if reply.is_counted_by(model) => return reply.usage.prompt() + added,
            Message::Assistant(reply) => added += words(&reply.text),
            Message::User(text) | Message::ToolResult { text, .. } => added += words(text),
        }
    }
    added + words(request.system) + request.tools.iter().map(|tool| words(&tool.description)).sum::<u64>()
}
