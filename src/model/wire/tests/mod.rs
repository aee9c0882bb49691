mod faults;
mod quirks;

use futures_util::{FutureExt, stream};
use proptest::prelude::*;
use serde_json::json;

use super::*;
use crate::model::tests::request;
use crate::model::{FailureKind, Message, ToolCall};
use crate::text::testing::seeded;

const CHAT: Protocol = Protocol::Chat(Dialect::PLAIN);
const PROTOCOLS: [Protocol; 3] = [Protocol::Messages, Protocol::Responses, CHAT];

fn target(protocol: Protocol) -> Target {
    Target { protocol, name: format!("{protocol:?}"), id: "m".to_owned(), envelope: json!({}), effort: None }
}

fn sse(events: &[Value]) -> String {
    events.iter().map(|event| format!(": alive\r\ndata: {event}\r\n\r\n")).collect()
}

fn read_bytes(protocol: Protocol, bytes: &[u8], piece: usize) -> Result<Received, Failure> {
    target(protocol).read(stream::iter(bytes.chunks(piece).map(Ok)), 7).now_or_never().unwrap()
}

fn reply(protocol: Protocol, events: &[Value]) -> Reply {
    read_bytes(protocol, sse(events).as_bytes(), 1024).unwrap().reply
}

fn failure(protocol: Protocol, events: &[Value]) -> Failure {
    read_bytes(protocol, sse(events).as_bytes(), 1024).unwrap_err()
}

fn sent(target: &Target, messages: &[Message]) -> Value {
    serde_json::from_slice(&target.body(&request(messages), 32_000).unwrap()).unwrap()
}

/// What is sent back for `reply`.
fn echo(protocol: Protocol, reply: Reply) -> Value {
    let body = sent(&target(protocol), &[Message::Assistant(reply)]);
    match protocol {
        Protocol::Messages => body["messages"][0]["content"].clone(),
        Protocol::Responses => body["input"].clone(),
        Protocol::Chat(_) => body["messages"][1].clone(),
    }
}

fn chat(deltas: &[Value]) -> Vec<Value> {
    let chunks = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    chunks.chain([json!({"choices": [{"finish_reason": "stop"}]})]).collect()
}

/// One reply with `text` and a call with `arguments`, streamed a character at a time where that can be.
fn events(protocol: Protocol, text: &str, arguments: &str) -> Vec<Value> {
    let start = |index, block| json!({"type": "content_block_start", "index": index, "content_block": block});
    let delta =
        |index, key: &str, c| json!({"type": "content_block_delta", "index": index, "delta": {key: c}});
    let item = |item| json!({"type": "response.output_item.done", "item": item});
    let fragment = |function| json!({"tool_calls": [{"index": 0, "id": "c", "function": function}]});
    match protocol {
        Protocol::Messages => [start(0, json!({"type": "text"})), json!({"type": "novel"})]
            .into_iter()
            .chain(text.chars().map(|c| delta(0, "text", c)))
            .chain([start(1, json!({"type": "tool_use", "id": "c", "name": "Bash", "input": {}}))])
            .chain(arguments.chars().map(|c| delta(1, "partial_json", c)))
            .chain([json!({"type": "message_stop"})])
            .collect(),
        Protocol::Responses => vec![
            item(json!({"type": "message", "content": [{"text": text}]})),
            item(json!({"type": "function_call", "call_id": "c", "name": "Bash", "arguments": arguments})),
            json!({"type": "response.completed"}),
        ],
        Protocol::Chat(_) => {
            let deltas =
                text.chars().map(|c| json!({"content": c})).chain([fragment(json!({"name": "Bash"}))]);
            chat(
                &deltas
                    .chain(arguments.chars().map(|c| fragment(json!({"arguments": c}))))
                    .collect::<Vec<_>>(),
            )
        }
    }
}

#[test]
fn broken_arguments_reach_the_agent_but_never_go_back_to_the_provider() {
    for protocol in PROTOCOLS {
        let reply = reply(protocol, &events(protocol, "", r#"{"command": "cut"#));
        assert_eq!(reply.calls[0].arguments, r#"{"command": "cut"#);
        let echo = echo(protocol, reply).to_string();
        assert!(echo.contains("Bash") && !echo.contains("cut"), "{echo}");
    }
}

#[test]
fn reasoning_that_led_to_nothing_is_not_sent_back() {
    let messages = [
        json!({"type": "content_block_start", "index": 0, "content_block": {"type": "thinking", "thinking": "Hm"}}),
        json!({"type": "message_delta", "delta": {"stop_reason": "max_tokens"}}),
        json!({"type": "message_stop"}),
    ];
    let responses = [
        json!({"type": "response.output_item.done", "item": {"type": "reasoning", "encrypted_content": "Hm"}}),
        json!({"type": "response.incomplete", "response": {"incomplete_details": {"reason": "max_output_tokens"}}}),
    ];
    for (protocol, events) in [(Protocol::Messages, &messages[..]), (Protocol::Responses, &responses)] {
        let reply = reply(protocol, events);
        assert_eq!(reply.stop, Stop::Cut);
        let echo = echo(protocol, reply).to_string();
        assert!(echo.contains(NOTHING) && !echo.contains("Hm"), "{echo}");
    }
}

#[test]
fn another_model_is_sent_the_reply_rebuilt() {
    let call = json!({"id": "functions.Bash:0", "function": {"name": "Bash", "arguments": "{\"a\":1}"}});
    let reply = reply(CHAT, &chat(&[json!({"reasoning": "private", "content": "Hi", "tool_calls": [call]})]));
    assert_eq!(echo(CHAT, reply.clone())["reasoning"], "private");
    assert_eq!(
        echo(Protocol::Messages, reply.clone()),
        json!([
            {"type": "text", "text": "Hi"},
            {"type": "tool_use", "id": "functions_Bash_0", "name": "Bash", "input": {"a": 1}},
        ])
    );
    let deepseek = echo(Protocol::Chat(Dialect::DEEPSEEK), reply.clone());
    assert_eq!((&deepseek["reasoning_content"], deepseek.get("reasoning")), (&json!(""), None));
    assert!(echo(Protocol::Chat(Dialect::GEMINI), reply)["tool_calls"][0]["extra_content"].is_object());
}

#[test]
fn calls_without_an_index_or_an_id_stay_apart_and_keep_their_signature() {
    let signature = json!({"google": {"thought_signature": "s"}});
    let gemini = Protocol::Chat(Dialect::GEMINI);
    let deltas = [
        json!({"tool_calls": [{"function": {"name": "Read", "arguments": "{"}, "extra_content": signature}]}),
        json!({"tool_calls": [{"function": {"arguments": "}"}}, {"function": {"name": "Glob"}}]}),
    ];
    let reply = reply(gemini, &chat(&deltas));
    let call = |id: &str, name: &str| ToolCall { id: id.into(), name: name.into(), arguments: "{}".into() };
    assert_eq!(reply.calls, [call("call_7_0", "Read"), call("call_7_1", "Glob")]);
    assert_eq!(echo(gemini, reply)["tool_calls"][0]["extra_content"], signature);
}

#[test]
fn pieces_of_signed_reasoning_go_back_as_one_block() {
    let piece =
        |key: &str, value| json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, key: value}]});
    let reply = reply(CHAT, &chat(&[piece("text", "a"), piece("text", "b"), piece("signature", "s")]));
    let whole = json!([{"type": "reasoning.text", "index": 0, "text": "ab", "signature": "s"}]);
    assert_eq!(echo(CHAT, reply)["reasoning_details"], whole);
}

#[test]
fn effort_and_the_cap_go_where_each_server_reads_them() {
    for (protocol, id, effort, cap) in [
        (Protocol::Messages, "m", "/output_config/effort", "max_tokens"),
        (Protocol::Responses, "m", "/reasoning/effort", "max_output_tokens"),
        (Protocol::Chat(Dialect::OPENROUTER), "m", "/reasoning/effort", "max_tokens"),
        (CHAT, "gpt-oss", "/reasoning_effort", "max_tokens"),
        (CHAT, "gpt-6-luna", "/reasoning_effort", "max_completion_tokens"),
    ] {
        let body = sent(&Target { id: id.to_owned(), effort: Some(Effort::High), ..target(protocol) }, &[]);
        assert_eq!((body.pointer(effort), &body[cap]), (Some(&json!("high")), &json!(32_000)), "{body}");
    }
}

/// JSON made of the protocols' own words, in any shape.
fn jumble() -> impl Strategy<Value = Value> {
    let words = |text: &'static str| prop::sample::select(text.split_whitespace().collect::<Vec<_>>());
    let leaf = prop_oneof![
        Just(Value::Null),
        prop::sample::select(&[0, 1, u64::MAX]).prop_map(Value::from),
        words("tool_use text thinking function_call message reasoning stop {").prop_map(Value::from),
    ];
    leaf.prop_recursive(3, 24, 4, move |inner| {
        let key = words(
            "type text content index id name function arguments input tool_calls partial_json extra_content \
             reasoning_details input_tokens prompt_tokens total_tokens usage",
        );
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec((key, inner), 0..5).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_reply_is_the_same_however_its_bytes_arrive(text in "x.{0,20}", command in "(?s).{0,20}", piece in 1..50_usize) {
        let arguments = json!({"command": command}).to_string();
        for protocol in PROTOCOLS {
            let reply = read_bytes(protocol, sse(&events(protocol, &text, &arguments)).as_bytes(), piece).unwrap().reply;
            prop_assert_eq!((&reply.text, &reply.calls[0].arguments, reply.calls.len()), (&text, &arguments, 1));
            let stored = serde_json::to_string(&reply).unwrap();
            prop_assert_eq!(echo(protocol, serde_json::from_str(&stored).unwrap()), echo(protocol, reply));
        }
    }

    #[test]
    fn a_stream_cut_anywhere_is_tried_again(at in any::<prop::sample::Index>()) {
        for protocol in PROTOCOLS {
            let whole = sse(&events(protocol, "é", "{}"));
            let cut = read_bytes(protocol, &whole.as_bytes()[..at.index(whole.trim_end().len())], 9);
            prop_assert!(matches!(cut, Err(Failure { kind: FailureKind::Unavailable { .. }, billed: Billed::Unknown, .. })), "{cut:?}");
        }
    }

    #[test]
    fn whatever_events_hold_the_reply_can_be_sent_back(parts in prop::collection::vec(jumble(), 1..4)) {
        for protocol in PROTOCOLS {
            let mut stream = Vec::new();
            for kind in ["content_block_start", "content_block_delta", "message_delta", "response.output_item.done"] {
                stream.extend(parts.iter().map(|part| {
                    let choices = json!([{"delta": part}, part]);
                    json!({"type": kind, "content_block": part, "delta": part, "item": part, "usage": part, "choices": choices})
                }));
            }
            stream.extend(events(protocol, "", "{}").pop());
            if let Ok(Received { reply, .. }) = read_bytes(protocol, sse(&stream).as_bytes(), 4096) {
                prop_assert!(!echo(protocol, reply).is_null());
            }
        }
    }
}
