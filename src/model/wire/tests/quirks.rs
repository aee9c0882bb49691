//! What particular servers send, and must be sent.

use super::*;

const MISTRAL: Protocol = Protocol::Chat(Dialect::MISTRAL);

/// Another model's call with this id, and its result.
fn exchange(id: &str) -> [Message; 2] {
    let call = ToolCall { id: id.to_owned(), name: "Bash".to_owned(), arguments: "{}".to_owned() };
    let result =
        Message::ToolResult { id: id.to_owned(), text: "ok".to_owned(), is_error: false, image: None };
    [Message::Assistant(Reply { calls: vec![call], ..Reply::default() }), result]
}

#[test]
fn content_in_parts_is_read_and_its_thinking_goes_back() {
    let text = |text| json!({"type": "text", "text": text});
    let thinking = |thought| json!({"type": "thinking", "thinking": [text(thought)]});
    let deltas = [json!({"content": [thinking("a")]}), json!({"content": [thinking("b"), text("Hi")]})];
    let reply = reply(MISTRAL, &chat(&deltas));
    assert_eq!(reply.text, "Hi");
    assert_eq!(echo(MISTRAL, reply)["content"], json!([thinking("ab"), text("Hi")]));
}

#[test]
fn mistral_gets_short_ids_a_reply_after_results_and_no_stream_options() {
    let messages = [&exchange("toolu_01-long")[..], &[Message::User("Go on.".to_owned())]].concat();
    let body = sent(&target(MISTRAL), &messages);
    let roles: Vec<_> = body["messages"].as_array().unwrap().iter().map(|message| &message["role"]).collect();
    assert_eq!(roles, ["system", "assistant", "tool", "assistant", "user"]);
    let id = text_of(&body["messages"][1]["tool_calls"][0]["id"]);
    assert!(id.len() == 9 && id.bytes().all(|byte| byte.is_ascii_alphanumeric()), "{id}");
    assert_eq!((&body["messages"][2]["tool_call_id"], body.get("stream_options")), (&json!(id), None));
    assert_eq!(sent(&target(MISTRAL), &exchange("abcDEF123"))["messages"][2]["tool_call_id"], "abcDEF123");
}

#[test]
fn groq_s_counts_are_found_and_it_gets_back_only_the_reasoning_that_it_takes() {
    let groq = Protocol::Chat(Dialect::GROQ);
    let mut events = chat(&[json!({"reasoning": "a", "reasoning_content": "a", "content": "Hi"})]);
    events.push(json!({"x_groq": {"usage": {"prompt_tokens": 7, "completion_tokens": 3}}}));
    let Received { reply, usage } = read_bytes(groq, sse(&events).as_bytes(), 64).unwrap();
    assert_eq!((usage.tokens.input, usage.tokens.output), (7, 3));
    assert_eq!(echo(groq, reply), json!({"role": "assistant", "content": "Hi", "reasoning": "a"}));
}

#[test]
fn claude_s_reasoning_goes_back_through_openrouter_only_if_it_is_signed() {
    for (format, signature, kept) in
        [("anthropic-claude-v1", "", false), ("anthropic-claude-v1", "s", true), ("other", "", true)]
    {
        let detail = json!({"type": "reasoning.text", "format": format, "text": "a", "signature": signature});
        let reply = reply(CHAT, &chat(&[json!({"reasoning_details": [detail]})]));
        assert_eq!(echo(CHAT, reply).get("reasoning_details").is_some(), kept, "{detail}");
    }
}

#[test]
fn call_ids_that_another_provider_repeated_are_told_apart_for_anthropic() {
    let body = sent(&target(Protocol::Messages), &[exchange("call_0"), exchange("call_0")].concat());
    let ids = [(0, "id"), (1, "tool_use_id"), (2, "id"), (3, "tool_use_id")];
    let ids = ids.map(|(turn, key)| text_of(&body["messages"][turn]["content"][0][key]));
    assert_eq!(ids, ["call_0", "call_0", "call_0_2", "call_0_2"]);
}
