//! Streams that end in an error or a refusal.

use super::*;
use crate::domain::money::Usd;

fn finishing(reason: &str) -> Value {
    json!({"choices": [{"delta": {}, "finish_reason": reason}]})
}

#[test]
fn an_error_is_free_only_before_any_output() {
    let error = json!({"type": "error", "error": {"type": "overloaded_error"}});
    let openings = [
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}}),
        json!({"type": "response.created"}),
        json!({"choices": [{"delta": {"role": "assistant", "content": "", "reasoning": ""}}]}),
    ];
    for (protocol, opening) in PROTOCOLS.into_iter().zip(openings) {
        assert_eq!(failure(protocol, &[opening.clone(), error.clone()]).billed, Billed::Nothing);
        let output = events(protocol, "Hi", "{}").remove(0);
        assert_eq!(failure(protocol, &[opening.clone(), output, error.clone()]).billed, Billed::Unknown);
        assert_eq!(failure(protocol, &[opening]).billed, Billed::Unknown, "a stream that just ends");
    }
}

#[test]
fn an_error_that_says_what_it_cost_is_charged_that() {
    let error = json!({"error": {"code": 502}, "usage": {"cost": 0.25}});
    let Billed::Reported(usage) = failure(CHAT, &[error]).billed else { panic!("not as reported") };
    assert_eq!(usage.cost, Usd::from_dollars(0.25));
}

#[test]
fn an_error_after_the_cap_was_reached_leaves_a_cut_reply() {
    let error = json!({"error": {"code": 400, "message": "Out of tokens"}, "usage": {"prompt_tokens": 7}});
    let received = read_bytes(CHAT, sse(&[finishing("length"), error]).as_bytes(), 64).unwrap();
    assert_eq!((received.reply.stop, received.usage.tokens.input), (Stop::Cut, 7));
}

#[test]
fn a_refusal_in_any_form_is_no_complete_reply() {
    for reason in
        ["content_filter", "SAFETY", "RECITATION", "content_filter: PROHIBITED_CONTENT", "BLOCKLIST", "SPII"]
    {
        assert_eq!(reply(CHAT, &[finishing(reason)]).stop, Stop::Refused, "{reason}");
    }
    assert_eq!(reply(CHAT, &chat(&[json!({"refusal": "No."})])).stop, Stop::Refused);
    assert_eq!(reply(CHAT, &chat(&[json!({"refusal": "", "content": "Yes."})])).stop, Stop::Complete);
    let item = json!({"type": "message", "content": [{"type": "refusal", "refusal": "No."}]});
    let events =
        [json!({"type": "response.output_item.done", "item": item}), json!({"type": "response.completed"})];
    assert_eq!(reply(Protocol::Responses, &events).stop, Stop::Refused);
}

#[test]
fn anthropic_waives_most_refusals_that_come_before_any_output() {
    for (category, wrote, cost) in
        [("cyber", false, Some(Usd::ZERO)), ("cyber", true, None), ("bio", false, None)]
    {
        let delta =
            json!({"stop_reason": "refusal", "stop_details": {"category": category, "explanation": "Why."}});
        let mut stream = Vec::from_iter(wrote.then(|| events(Protocol::Messages, "", "").remove(0)));
        stream.extend([json!({"type": "message_delta", "delta": delta}), json!({"type": "message_stop"})]);
        let Received { reply, usage } = read_bytes(Protocol::Messages, sse(&stream).as_bytes(), 64).unwrap();
        assert_eq!((reply.stop, reply.text.trim(), usage.cost), (Stop::Refused, "Why.", cost));
    }
}

#[test]
fn a_call_that_the_server_could_not_read_is_a_failure_that_was_paid_for() {
    let failure = failure(CHAT, &[finishing("function_call_filter: MALFORMED_FUNCTION_CALL")]);
    assert_eq!((failure.kind, failure.billed), (FailureKind::MalformedCall, Billed::Unknown));
}
