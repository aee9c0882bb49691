//! Why a try failed, classified from each provider's errors, and when to try again.

use std::time::{Duration, SystemTime};

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};
use reqwest::header::HeaderMap;
use serde_json::Value;

use crate::{http, text};

/// A failed try. Only a retryable one can have cost anything.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Failure {
    /// A rate limit, an overload or a broken connection.
    #[error("{message}")]
    Retryable {
        message: String,
        /// How long the server asked us to wait.
        wait: Option<Duration>,
        /// The model may have started on a reply that never arrived whole.
        may_be_billed: bool,
    },
    /// Waiting a little does not help: the account is out of credit or at its limit.
    #[error("the provider's quota is used up ({0}); add credit or raise the limit, then resume")]
    Quota(String),
    #[error("the conversation does not fit the model's context window ({0})")]
    Overflow(String),
    /// No conversation can go on: the key, the model's name or the address is wrong.
    #[error("the provider refused access ({0}); check the key, --model and --base-url")]
    Denied(String),
    /// This conversation cannot go on.
    #[error("the model's request was rejected: {0}")]
    Rejected(String),
}

/// The waits between the tries of one call.
#[derive(Debug)]
pub struct Backoff(ExponentialBackoff);

impl Backoff {
    pub(super) const FIRST: Duration = Duration::from_millis(500);
    /// About seven minutes in all. If three tries in ten fail, one call in twenty million gets this far.
    const TRIES: usize = 14;
    /// A mission asked to wait longer than this is better paused than holding a machine.
    const MAX_ASKED: Duration = Duration::from_secs(15 * 60);

    /// Jitter, which up to doubles a wait, stops agents that failed together from retrying together.
    pub(super) fn new(first: Duration) -> Self {
        let delays =
            ExponentialBuilder::new().with_min_delay(first / 2).with_max_delay(first.saturating_mul(90));
        Self(delays.with_max_times(Self::TRIES - 1).with_jitter().build())
    }

    /// How long to wait after one more failure, never less than the server `asked`. `None` means to give up.
    pub fn next(&mut self, asked: Option<Duration>) -> Option<Duration> {
        let asked = asked.unwrap_or_default();
        self.0.next().filter(|_| asked <= Self::MAX_ASKED).map(|delay| delay.max(asked))
    }
}

const QUOTA_PATTERNS: &[&str] = &[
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
];
const OVERFLOW_PATTERNS: &[&str] = &[
    "context_length_exceeded",
    "prompt is too long",
    "exceed context limit",
    "maximum context length",
    "exceeds the context window",
    "exceeds the available context size",
    "context size has been exceeded",
    "exceeds the maximum number of tokens",
];
/// Errors inside a stream have no status of their own; these kinds stand for a 400.
const REJECTED_KINDS: &[&str] = &["invalid_request_error", "invalid_prompt"];
/// A proxy may answer with a whole web page.
const MAX_MESSAGE_BYTES: usize = 1000;

impl Failure {
    /// A reply that began, or may have, and did not arrive whole.
    pub(super) fn broken(message: impl Into<String>) -> Self {
        Self::Retryable { message: message.into(), wait: None, may_be_billed: true }
    }

    pub(super) fn message_mut(&mut self) -> &mut String {
        let (Self::Retryable { message, .. }
        | Self::Quota(message)
        | Self::Overflow(message)
        | Self::Denied(message)
        | Self::Rejected(message)) = self;
        message
    }

    /// Reads a response that is not a stream.
    pub(super) fn from_response(status: u16, headers: &HeaderMap, body: &str) -> Self {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        // Gemini wraps its errors in an array.
        let json = json.get(0).unwrap_or(&json);
        if status == 200 && json["error"].is_object() {
            return Self::from_event(&json["error"]);
        }
        let said =
            [&json["error"]["message"], &json["error"], &json["message"]].into_iter().find_map(Value::as_str);
        let message = format!("HTTP {status}: {}", text::one_line(said.unwrap_or(body), MAX_MESSAGE_BYTES));
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok()).map(str::trim);
        let retry = match header("x-should-retry") {
            Some(advice) => advice == "true",
            None => is_transient(status),
        };
        Self::permanent(status, retry, body, &message).unwrap_or(Self::Retryable {
            message,
            wait: header("retry-after-ms")
                .and_then(milliseconds)
                .or(http::retry_after(headers, SystemTime::now())),
            // A gateway that gave up waiting has not stopped the model.
            may_be_billed: matches!(status, 504 | 524),
        })
    }

    /// Reads an error object that arrived after HTTP 200.
    pub(super) fn from_event(error: &Value) -> Self {
        let whole = error.to_string();
        let message = text::one_line(error["message"].as_str().unwrap_or(&whole), MAX_MESSAGE_BYTES);
        let rejected = REJECTED_KINDS.iter().any(|&kind| error["type"] == kind || error["code"] == kind);
        let code = error["code"].as_u64().and_then(|code| u16::try_from(code).ok());
        let status =
            code.filter(|code| (400..600).contains(code)).unwrap_or(if rejected { 400 } else { 500 });
        Self::permanent(status, is_transient(status), &whole, &message)
            .unwrap_or_else(|| Self::broken(message))
    }

    fn permanent(status: u16, retry: bool, body: &str, message: &str) -> Option<Self> {
        let body = body.to_ascii_lowercase();
        let shows = |patterns: &[&str]| patterns.iter().any(|pattern| body.contains(pattern));
        let kind = match status {
            _ if status == 402 || shows(QUOTA_PATTERNS) => Self::Quota,
            _ if status == 413 || shows(OVERFLOW_PATTERNS) => Self::Overflow,
            _ if retry => return None,
            // Gemini answers a wrong key with 400.
            _ if shows(&["api_key_invalid", "valid api key"]) => Self::Denied,
            ..=399 | 401 | 403..=405 => Self::Denied,
            _ => Self::Rejected,
        };
        Some(kind(message.to_owned()))
    }
}

fn is_transient(status: u16) -> bool {
    matches!(status, 408 | 409 | 429 | 500..)
}

fn milliseconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.parse::<f64>().ok()? / 1000.0).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn kind(failure: &Failure) -> &'static str {
        match failure {
            Failure::Retryable { may_be_billed: false, .. } => "retry",
            Failure::Retryable { may_be_billed: true, .. } => "retry, billed",
            Failure::Quota(_) => "quota",
            Failure::Overflow(_) => "overflow",
            Failure::Denied(_) => "denied",
            Failure::Rejected(_) => "rejected",
        }
    }

    fn with_header(status: u16, name: &'static str, value: &str) -> Failure {
        let headers = HeaderMap::from_iter([(name.parse().unwrap(), value.parse().unwrap())]);
        Failure::from_response(status, &headers, "")
    }

    #[test]
    fn responses_are_told_apart() {
        for (status, body, expected) in [
            (429, r#"{"error":{"type":"rate_limit_error","message":"slow down"}}"#, "retry"),
            (429, r#"{"error":{"code":"rate_limit_exceeded"}}"#, "retry"),
            (429, r#"{"error":{"type":"insufficient_quota"}}"#, "quota"),
            (429, r#"{"error":{"code":"project_spend_limit_exceeded"}}"#, "quota"),
            (429, r#"{"error":{"details":{"error_code":"enforced_spend_limit_reached"}}}"#, "quota"),
            (400, r#"{"error":{"message":"You have reached your specified API usage limits"}}"#, "quota"),
            (402, "", "quota"),
            (400, r#"{"error":{"message":"prompt is too long: 9 > 8"}}"#, "overflow"),
            (400, r#"[{"error":{"message":"The input exceeds the maximum number of tokens"}}]"#, "overflow"),
            (413, "", "overflow"),
            (400, r#"{"error":{"message":"unknown field"}}"#, "rejected"),
            (401, r#"{"error":"bad key"}"#, "denied"),
            (404, "<html>", "denied"),
            (200, "<html>", "denied"),
            (200, r#"{"error":{"code":402,"message":"no credit"}}"#, "quota"),
            (529, "", "retry"),
            (504, "", "retry, billed"),
        ] {
            assert_eq!(
                kind(&Failure::from_response(status, &HeaderMap::new(), body)),
                expected,
                "{status} {body}"
            );
        }
        assert_eq!(kind(&with_header(500, "x-should-retry", "false")), "rejected");
        assert_eq!(kind(&with_header(400, "x-should-retry", "true")), "retry");
    }

    #[test]
    fn errors_inside_a_stream_are_told_apart() {
        for (error, expected) in [
            (json!({"type": "overloaded_error"}), "retry, billed"),
            (json!({"type": "invalid_request_error"}), "rejected"),
            (json!({"code": "context_length_exceeded"}), "overflow"),
            (json!({"code": "insufficient_quota"}), "quota"),
            (json!({"code": 401}), "denied"),
            (json!("gone"), "retry, billed"),
        ] {
            assert_eq!(kind(&Failure::from_event(&error)), expected, "{error}");
        }
    }

    #[test]
    fn the_wait_asked_for_is_read_in_every_form() {
        let wait = |name, value: &str| match with_header(429, name, value) {
            Failure::Retryable { wait, .. } => wait.map(|wait| wait.as_millis()),
            other => panic!("{other}"),
        };
        assert_eq!(wait("retry-after-ms", "250"), Some(250));
        assert_eq!(wait("retry-after", "1.5"), Some(1500));
        for nonsense in ["-1", "NaN", "1e400", "soon", "Sun, 06 Nov 1994 08:49:37 GMT"] {
            assert_eq!(wait("retry-after", nonsense), None);
        }
        let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400));
        assert!(wait("retry-after", &tomorrow).unwrap() > 80_000_000);
    }

    #[test]
    fn backoff_grows_obeys_the_server_and_ends() {
        let mut backoff = Backoff::new(Backoff::FIRST);
        let waits: Vec<_> = std::iter::from_fn(|| backoff.next(None)).collect();
        assert_eq!(waits.len(), 13);
        assert!(waits[..7].is_sorted() && waits[0] <= Backoff::FIRST && waits[12] >= Duration::from_secs(45));

        let (minute, hour) = (Duration::from_secs(60), Duration::from_secs(3600));
        assert_eq!(Backoff::new(Backoff::FIRST).next(Some(minute)), Some(minute));
        assert_eq!(Backoff::new(Backoff::FIRST).next(Some(hour)), None);
    }
}
