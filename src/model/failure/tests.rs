use std::time::SystemTime;

use reqwest::header::HeaderMap;
use serde_json::{Value, json};

use super::FailureKind::{Blocked, MalformedCall, Overflow, Quota, Rejected, Setup};
use super::SetupFault::{Address, Credential, ModelName};
use super::*;

const UNAVAILABLE: FailureKind = FailureKind::Unavailable { wait: None };

fn response(status: u16, body: &Value) -> Failure {
    Failure::from_response(status, &HeaderMap::new(), &body.to_string())
}

fn with_header(status: u16, name: &'static str, value: &str) -> FailureKind {
    let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
    Failure::from_response(status, &headers, "").kind
}

fn coded(code: &str) -> Value {
    json!({"error": {"code": code}})
}

fn saying(message: &str) -> Value {
    json!({"error": {"message": message}})
}

#[test]
fn responses_are_told_apart() {
    let limited = |source| json!({"error": {"metadata": {"limit_source": source}}});
    for (status, body, expected) in [
        (429, coded("rate_limit_exceeded"), UNAVAILABLE),
        (529, Value::Null, UNAVAILABLE),
        (503, saying("the model's replica was not found"), UNAVAILABLE),
        (402, limited("openrouter_in_flight_budget"), UNAVAILABLE),
        (403, limited("workspace_budget"), Quota),
        (429, json!({"error": {"type": "insufficient_quota"}}), Quota),
        (429, coded("project_spend_limit_exceeded"), Quota),
        (429, json!({"error": {"details": {"error_code": "enforced_spend_limit_reached"}}}), Quota),
        (400, saying("You have reached your specified API usage limits"), Quota),
        (402, Value::Null, Quota),
        (200, json!({"error": {"code": 402, "message": "no credit"}}), Quota),
        (400, saying("prompt is too long: 9 > 8"), Overflow),
        (400, json!([saying("The input exceeds the maximum number of tokens")]), Overflow),
        (413, Value::Null, Overflow),
        (400, coded("content_filter"), Blocked),
        (403, saying("This model requires moderation, and the input did not pass"), Blocked),
        (
            400,
            json!({"error": {"code": "tool_use_failed", "failed_generation": "billing_error"}}),
            MalformedCall,
        ),
        (400, saying("unknown field"), Rejected),
        (400, json!({"error": {"message": "Item rs_1 not found", "param": "model"}}), Rejected),
        (401, json!({"error": "bad key"}), Setup(Credential)),
        (400, saying("Please pass a valid API key"), Setup(Credential)),
        (404, json!("<html>"), Setup(Address)),
        (200, json!("<html>"), Setup(Address)),
    ] {
        assert_eq!(response(status, &body).kind, expected, "{status} {body}");
    }
    assert_eq!(with_header(500, "x-should-retry", "false"), Rejected);
    assert_eq!(with_header(400, "x-should-retry", "true"), UNAVAILABLE);
    assert_eq!(
        [503, 504].map(|status| response(status, &Value::Null).billed),
        [Billed::Nothing, Billed::Unknown]
    );
}

#[test]
fn a_wrong_model_name_is_known_in_each_provider_s_words() {
    for (status, body) in [
        (404, json!({"error": {"type": "not_found_error", "message": "model: x"}})),
        (400, coded("model_not_found")),
        (404, json!([saying("models/x is not found for API version v1beta")])),
        (400, saying("x is not a valid model ID")),
        (400, saying("The supported API model names are a and b, but you passed x")),
        (400, saying("Model Not Exist")),
        (400, json!({"type": "invalid_model", "message": "No."})),
        (400, json!({"message": "The provided model identifier is invalid."})),
        (400, json!({"message": "Invocation of model ID x with on-demand throughput isn't supported."})),
        (404, coded("DeploymentNotFound")),
        (404, saying("model 'x' not found")),
    ] {
        assert_eq!(response(status, &body).kind, Setup(ModelName), "{body}");
    }
}

#[test]
fn errors_inside_a_stream_are_told_apart() {
    for (error, expected) in [
        (json!({"type": "overloaded_error"}), UNAVAILABLE),
        (json!("gone"), UNAVAILABLE),
        (json!({"type": "invalid_request_error"}), Rejected),
        (json!({"code": "context_length_exceeded"}), Overflow),
        (json!({"code": "insufficient_quota"}), Quota),
        (json!({"code": 401}), Setup(Credential)),
        (json!({"code": "invalid_prompt"}), Blocked),
        (json!({"code": "cyber_policy"}), Blocked),
        (json!({"code": "bio_policy"}), Blocked),
        (json!({"code": "misalignment_policy_violation"}), Blocked),
        (json!({"code": "image_content_policy_violation"}), Blocked),
    ] {
        assert_eq!(Failure::from_event(&error).kind, expected, "{error}");
    }
}

#[test]
fn a_refusal_of_the_cap_gives_a_lower_one() {
    let groq = |message| json!({"error": {"code": "rate_limit_exceeded", "message": message}});
    for (status, body, kind, cap) in [
        (402, saying("You requested up to 8000 tokens, but can only afford 3000."), Quota, Some(3000)),
        (402, saying("You can only afford 9000."), Quota, Some(4000)),
        (413, groq("Tokens per minute (TPM): Limit 6000, Requested 11000, please"), Quota, Some(3000)),
        (413, groq("Too large"), Quota, Some(4000)),
        (400, saying("max_tokens: 8000 > 4096, which is the maximum allowed number"), Rejected, Some(4000)),
        (400, saying("input length and `max_tokens` exceed context limit"), Overflow, Some(4000)),
        (
            400,
            saying("maximum context length is 9 (3 in the messages, 8 in the completion)"),
            Overflow,
            Some(4000),
        ),
        (400, saying("prompt is too long"), Overflow, None),
    ] {
        let failure = response(status, &body);
        assert_eq!((failure.kind, failure.lower_cap.map(|lower| lower.below(8000))), (kind, cap), "{body}");
    }
}

#[test]
fn the_cause_is_found_wherever_the_provider_puts_it() {
    for body in [
        json!({"error": {"message": "Provider returned error", "metadata": {"raw": "the cause"}}}),
        json!({"error": "invalid_grant", "error_description": "the cause"}),
        json!({"detail": "the cause"}),
    ] {
        assert!(response(400, &body).message.ends_with(": the cause"), "{body}");
    }
}

#[test]
fn the_wait_asked_for_is_read_in_every_form() {
    let wait = |name, value: &str| match with_header(429, name, value) {
        FailureKind::Unavailable { wait } => wait.map(|wait| wait.as_millis()),
        other => panic!("{other:?}"),
    };
    assert_eq!(wait("retry-after-ms", "250"), Some(250));
    assert_eq!(wait("retry-after", "1.5"), Some(1500));
    for nonsense in ["-1", "NaN", "1e400", "soon", "Sun, 06 Nov 1994 08:49:37 GMT"] {
        assert_eq!(wait("retry-after", nonsense), None);
    }
    let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400));
    assert!(wait("retry-after", &tomorrow).unwrap() > 80_000_000);
}
