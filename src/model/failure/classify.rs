//! Tells providers' errors apart. Gateways pass on any provider's wording, so every pattern applies to all.

use std::time::{Duration, SystemTime};

use regex::regex;
use reqwest::header::HeaderMap;
use serde_json::Value;

use super::{Billed, Failure, FailureKind, LowerCap, SetupFault};
use crate::{http, text};

/// A proxy may answer with a whole web page.
const MAX_MESSAGE_BYTES: usize = 1000;
const UNAVAILABLE: FailureKind = FailureKind::Unavailable { wait: None };

/// What an error means if its body holds one of the lower-case patterns, whatever its status. The first wins.
const PATTERNS: &[(FailureKind, &[&str])] = &[
    // This is first because Groq quotes the model's text, which may hold any other pattern.
    (FailureKind::MalformedCall, &["tool_use_failed"]),
    // OpenRouter's 402 while other calls hold the credit.
    (UNAVAILABLE, &["openrouter_in_flight_budget"]),
    (
        FailureKind::Quota,
        &[
            "insufficient_quota",
            "credit_balance_exhausted",
            "spend_limit_exceeded",
            "usage_limit_exceeded",
            "enforced_spend_limit_reached",
            "billing_error",
            "you have reached your specified",
            "credit balance is too low",
            // Gemini words every 429 alike, but names the quota: `GenerateRequestsPerDayPerProjectPerModel`.
            "perdayperproject",
        ],
    ),
    (
        FailureKind::Blocked,
        &[
            "invalid_prompt",
            "cyber_policy",
            "bio_policy",
            "policy_violation",
            "\"content_filter\"",
            "content filtering policy",
            "requires moderation",
            "was flagged",
        ],
    ),
    (
        FailureKind::Overflow,
        &[
            "context_length_exceeded",
            "prompt is too long",
            "exceed context limit",
            "maximum context length",
            "exceeds the context window",
            "exceeds the available context size",
            "context size has been exceeded",
            "exceeds the maximum number of tokens",
            "exceeds the context length",
        ],
    ),
    (
        FailureKind::Setup(SetupFault::ModelName),
        &[
            "model_not_found",
            "invalid_model",
            "deploymentnotfound",
            "not a valid model",
            "supported api model names",
            "model identifier is invalid",
            "on-demand throughput",
            "invalid model",
            "unknown model",
        ],
    ),
    // Gemini answers a wrong key with 400.
    (FailureKind::Setup(SetupFault::Credential), &["api_key_invalid", "valid api key"]),
];

/// Errors inside a stream have no status of their own, so their type stands for one.
const STATUS_OF_TYPE: &[(&str, u16)] = &[
    ("invalid_request_error", 400),
    ("authentication_error", 401),
    ("permission_error", 403),
    ("not_found_error", 404),
];

impl Failure {
    /// Reads a response that is not the one hoped for.
    pub(in crate::model) fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        // Gemini wraps its errors in an array.
        let json = json.get(0).unwrap_or(&json);
        if status == 200 && json["error"].is_object() {
            return Self::from_event(&json["error"]);
        }
        let said =
            wording(&json["error"]).filter(|_| json["error_description"].is_null()).or_else(|| wording(json));
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let retry = header("x-should-retry").map_or(is_transient(status), |advice| advice == "true");
        let mut failure = Self::classify(status, retry, body, said.as_deref().unwrap_or(body));
        failure.message = format!("HTTP {status}: {}", failure.message);
        if let FailureKind::Unavailable { wait } = &mut failure.kind {
            let precise = header("retry-after-ms").and_then(milliseconds);
            *wait = precise.or(http::retry_after(headers, SystemTime::now()));
        }
        // A gateway that gave up waiting has not stopped the model.
        if matches!(status, 504 | 524) || failure.kind == FailureKind::MalformedCall {
            failure.billed = Billed::Unknown;
        }
        failure
    }

    /// Reads an error object that arrived after HTTP 200. Only the stream's reader knows what it cost.
    pub(in crate::model) fn from_event(error: &Value) -> Self {
        let whole = error.to_string();
        let given = [&error["code"], &error["status_code"]]
            .into_iter()
            .find_map(|code| u16::try_from(code.as_u64()?).ok().filter(|code| (400..600).contains(code)));
        let implied =
            STATUS_OF_TYPE.iter().find(|&&(kind, _)| error["type"] == kind || error["code"] == kind);
        let status = given.or(implied.map(|&(_, status)| status)).unwrap_or(500);
        Self::classify(status, is_transient(status), &whole, wording(error).as_deref().unwrap_or(&whole))
    }

    fn classify(status: u16, retry: bool, body: &str, said: &str) -> Self {
        let (body, message) = (body.to_ascii_lowercase(), text::one_line(said, MAX_MESSAGE_BYTES));
        let matched = PATTERNS.iter().find(|(_, patterns)| patterns.iter().any(|it| body.contains(it)));
        let kind = match (matched, status) {
            (Some(&(kind, _)), _) => kind,
            (_, 402) => FailureKind::Quota,
            (_, 403) if body.contains("limit_source") => FailureKind::Quota,
            (_, 413) if body.contains("rate_limit_exceeded") => FailureKind::Quota,
            (_, 413) => FailureKind::Overflow,
            _ if retry => UNAVAILABLE,
            (_, 400 | 404 | 422) if says_no_such_model(&message) => FailureKind::Setup(SetupFault::ModelName),
            (_, 401 | 403) => FailureKind::Setup(SetupFault::Credential),
            (_, ..=399 | 404 | 405) => FailureKind::Setup(SetupFault::Address),
            _ => FailureKind::Rejected,
        };
        let lower_cap = match kind {
            FailureKind::Quota => affordable_cap(&message).or((status == 413).then_some(LowerCap::ByHalf)),
            FailureKind::Overflow | FailureKind::Rejected => {
                blames_the_cap(&message).then_some(LowerCap::ByHalf)
            }
            _ => None,
        };
        Self { lower_cap, ..Self::new(kind, message) }
    }
}

/// What an error says. OpenRouter's own message hides the cause, which it puts in `metadata.raw`.
fn wording(error: &Value) -> Option<String> {
    let places = [error, &error["message"], &error["error_description"], &error["detail"]];
    let message = places.into_iter().find_map(Value::as_str)?;
    Some(match error["metadata"]["raw"].as_str() {
        Some(cause) => format!("{message}: {cause}"),
        None => message.to_owned(),
    })
}

/// The wordings of a wrong model name that come with no code.
fn says_no_such_model(message: &str) -> bool {
    regex!(r"(?i)^model: |\bmodels?\b.*(not found|not exist)").is_match(message)
}

/// Whether the cap is more than the model writes, or than the window has left.
fn blames_the_cap(message: &str) -> bool {
    let too_high =
        regex!(r"max_\w*tokens.{0,40}(too large|exceed|less than|maximum allowed)|range of max_tokens");
    too_high.is_match(message) || message.contains("in the completion)") || message.contains("in the output)")
}

/// OpenRouter's 402 says how long a reply the credit covers. Groq's 413 says by how much the prompt and the cap
/// pass a minute's allowance.
fn affordable_cap(message: &str) -> Option<LowerCap> {
    if let Some(found) = regex!(r"can only afford (\d+)").captures(message) {
        return found[1].parse().ok().map(LowerCap::To);
    }
    let found = regex!(r"Limit (\d+), Requested (\d+)").captures(message)?;
    found[2].parse::<u32>().ok()?.checked_sub(found[1].parse().ok()?).map(LowerCap::By)
}

fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 409 | 429 | 500..)
}

fn milliseconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse::<f64>().ok()? / 1000.0).ok()
}
