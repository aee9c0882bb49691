//! When to send a request again, and how to create something without creating it twice.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use backon::{ExponentialBuilder, Retryable};
use reqwest::StatusCode;
use reqwest::header::HeaderMap;
use tokio::time::{sleep, timeout};

use super::{Error, ErrorKind, Kind, Result};
use crate::http;

/// With three requests in ten failing, ten tries in a row fail six times in a million.
const TRIES: usize = 10;
const DELAYS: ExponentialBuilder = ExponentialBuilder::new()
    .with_min_delay(Duration::from_millis(50))
    .with_max_delay(Duration::from_millis(6400))
    .with_max_times(TRIES - 1)
    .with_jitter();
const DEADLINE: Duration = Duration::from_secs(30);
/// A rate limit that lasts longer is reported, not waited for.
const MAX_WAIT: Duration = Duration::from_secs(5 * 60);
/// A forge may still be storing a request when its response is lost.
const STORAGE_DELAY: Duration = Duration::from_secs(1);

/// Whether sending a request twice does no more than sending it once.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeat {
    Safe,
    Unsafe,
}

/// Why one try failed.
pub enum Failure {
    Refused(StatusCode, String),
    Unreadable(String),
    Transient { cause: String, wait: Duration, may_have_worked: bool },
}

/// Runs `attempt` again whenever a response is lost. It must look for its own work before it creates any.
pub async fn create_once<T>(attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
    let retry = (|| attempt()).retry(DELAYS).sleep(|delay| sleep(STORAGE_DELAY + delay));
    retry.when(|error| error.kind == ErrorKind::Unsure).await
}

/// Sends a request until it is answered, as far as `repeat` allows. `action` names it in errors.
pub async fn with_retries<T>(
    kind: Kind,
    action: &str,
    repeat: Repeat,
    send: impl AsyncFn() -> std::result::Result<T, Failure>,
) -> Result<T> {
    let late = |_| Failure::lost(format!("no answer within {} seconds", DEADLINE.as_secs()));
    let next_delay = |failure: &Failure, delay: Option<Duration>| match failure {
        Failure::Transient { may_have_worked: true, .. } if repeat == Repeat::Unsafe => None,
        Failure::Transient { cause, wait, .. } if *wait <= MAX_WAIT => {
            tracing::debug!(action, cause, "the request failed");
            Some(delay?.max(*wait))
        }
        _ => None,
    };
    let attempt = || async { timeout(DEADLINE, send()).await.map_err(late)? };
    attempt.retry(DELAYS).sleep(sleep).adjust(next_delay).await.map_err(|failure| match failure {
        Failure::Refused(status, body) => Error::refusal(kind, action, status, &body),
        Failure::Unreadable(cause) => Error::new(ErrorKind::Unavailable, action, cause),
        Failure::Transient { cause, may_have_worked: true, .. } if repeat == Repeat::Unsafe => {
            Error::new(ErrorKind::Unsure, action, cause)
        }
        Failure::Transient { cause, wait, .. } if wait > MAX_WAIT => {
            let cause = format!("the forge asks for a wait of {} minutes: {cause}", wait.as_secs() / 60);
            Error::new(ErrorKind::Unavailable, action, cause)
        }
        Failure::Transient { cause, .. } => {
            Error::new(ErrorKind::Unavailable, action, format!("after {TRIES} tries: {cause}"))
        }
    })
}

impl Failure {
    /// Classifies a response outside 2xx.
    pub fn of(status: StatusCode, headers: &HeaderMap, body: String) -> Self {
        let (cause, now) = (format!("{status}: {body}"), SystemTime::now());
        match rate_limit(status, headers, &body, now) {
            Some(wait) => Self::Transient { cause, wait, may_have_worked: false },
            None if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => {
                let wait = http::retry_after(headers, now).unwrap_or_default();
                Self::Transient { cause, wait, may_have_worked: true }
            }
            None => Self::Refused(status, body),
        }
    }

    fn lost(cause: String) -> Self {
        Self::Transient { cause, wait: Duration::ZERO, may_have_worked: true }
    }
}

impl From<reqwest::Error> for Failure {
    fn from(error: reqwest::Error) -> Self {
        Self::lost(http::describe(&error))
    }
}

impl From<octocrab::Error> for Failure {
    fn from(error: octocrab::Error) -> Self {
        match error {
            octocrab::Error::GitHub { source, .. } => {
                let body = serde_json::json!({"message": source.message, "errors": source.errors});
                Self::of(source.status_code, &source.headers.unwrap_or_default(), body.to_string())
            }
            octocrab::Error::Json { .. } | octocrab::Error::Serde { .. } => {
                Self::Unreadable(error.to_string())
            }
            _ => Self::lost(http::describe(&error)),
        }
    }
}

/// How long the forge asks us to wait, if this answer is a rate limit. GitHub also sends those as 403.
fn rate_limit(status: StatusCode, headers: &HeaderMap, body: &str, now: SystemTime) -> Option<Duration> {
    if !matches!(status, StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS) {
        return None;
    }
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
    let reset = ["x-ratelimit", "ratelimit"].into_iter().find_map(|prefix| {
        number(&format!("{prefix}-remaining")).filter(|remaining| *remaining == 0)?;
        let reset = Duration::from_secs(number(&format!("{prefix}-reset"))?);
        Some(reset.saturating_sub(now.duration_since(UNIX_EPOCH).ok()?))
    });
    http::retry_after(headers, now)
        .or(reset)
        .or_else(|| body.contains("secondary rate limit").then_some(Duration::from_secs(60)))
        .or_else(|| (status == StatusCode::TOO_MANY_REQUESTS).then_some(Duration::from_secs(1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_limit_is_told_from_a_missing_right() {
        type Headers = &'static [(&'static str, &'static str)];
        let cases: [(u16, Headers, &str, Option<u64>); 9] = [
            (403, &[("retry-after", "7")], "", Some(7)),
            (403, &[("retry-after", "Thu, 01 Jan 1970 00:17:00 GMT")], "", Some(20)),
            (403, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1030")], "", Some(30)),
            (429, &[("ratelimit-remaining", "0"), ("ratelimit-reset", "900")], "", Some(0)),
            (403, &[], "You have exceeded a secondary rate limit", Some(60)),
            (429, &[("retry-after", "soon")], "", Some(1)),
            (403, &[("x-ratelimit-remaining", "9"), ("x-ratelimit-reset", "1030")], "Not accessible", None),
            (403, &[], "", None),
            (422, &[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "1030")], "", None),
        ];
        for (status, headers, body, seconds) in cases {
            let map = headers.iter().map(|(k, v)| (k.parse().unwrap(), v.parse().unwrap())).collect();
            let now = UNIX_EPOCH + Duration::from_secs(1000);
            let wait = rate_limit(StatusCode::from_u16(status).unwrap(), &map, body, now);
            assert_eq!(wait, seconds.map(Duration::from_secs), "{status} {headers:?}");
        }
    }
}
