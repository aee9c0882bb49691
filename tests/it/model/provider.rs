//! Stands in for a provider at any path, for the tests that need more control than `ModelServer` gives.

use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};

use crate::support::http::{Request, Response, Server};
use crate::support::*;

/// A repository, with `model` named and no variable that reaches it yet.
pub fn using(model: &str) -> World {
    let world = World::new().file("README.md", "Hello\n").commit();
    world.env("NIGHTCREW_MODEL", model).env("NIGHTCREW_MODEL_RETRY", "1ms")
}

/// As [`using`], with `server` as the `base-url` and a key for whichever provider the model has.
pub fn served_by(server: &Server, model: &str) -> World {
    let key = format!("{}_API_KEY", model.split('/').next().unwrap().to_uppercase());
    using(model).env("NIGHTCREW_BASE_URL", server.url()).env(&key, MODEL_KEY)
}

/// Answers with `responses` in order, and then with [`finish`].
pub fn server_after(responses: impl IntoIterator<Item = Response>) -> Server {
    let (responses, served) = (Vec::from_iter(responses), AtomicUsize::new(0));
    Server::start(move |request| {
        responses.get(served.fetch_add(1, Ordering::SeqCst)).cloned().unwrap_or_else(|| finish(request))
    })
}

/// A call of `Done`, for 1,000 tokens in and 100 out.
pub fn finish(request: &Request) -> Response {
    calling(request, "Done", &json!({"summary": "Nothing was needed."}))
}

/// One call, in the protocol of the request's path.
pub fn calling(request: &Request, tool: &str, input: &Value) -> Response {
    let (id, usage) =
        (format!("call{}", request.body.len()), json!({"input_tokens": 1000, "output_tokens": 100}));
    if request.path.ends_with("/responses") {
        let item =
            json!({"type": "function_call", "call_id": id, "name": tool, "arguments": input.to_string()});
        stream([
            json!({"type": "response.output_item.done", "item": item}),
            json!({"type": "response.completed", "response": {"usage": usage}}),
        ])
    } else if request.path.ends_with("/completions") {
        stream([
            chat_call(&id, tool, input),
            json!({"usage": {"prompt_tokens": 1000, "completion_tokens": 100}}),
        ])
    } else {
        let block = json!({"type": "tool_use", "id": id, "name": tool, "input": input});
        stream([
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "message_delta", "usage": usage}),
            json!({"type": "message_stop"}),
        ])
    }
}

/// The chunk of Chat Completions that holds a whole call.
pub fn chat_call(id: &str, tool: &str, input: &Value) -> Value {
    let call = json!({"id": id, "function": {"name": tool, "arguments": input.to_string()}});
    json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}]})
}

pub fn stream(events: impl IntoIterator<Item = Value>) -> Response {
    Response::new(200, String::from_iter(events.into_iter().map(|event| format!("data: {event}\n\n"))))
}

pub fn refusal(status: u16, error: Value) -> Response {
    Response::json(status, &json!({"error": error}))
}

/// The output cap of each request so far.
pub fn caps(server: &Server) -> Vec<u64> {
    server.requests().iter().filter_map(|request| request.json()["max_tokens"].as_u64()).collect()
}

pub fn form(request: &Request) -> Value {
    url::form_urlencoded::parse(&request.body).collect()
}
