//! When to send a request again, and how to create something without creating it twice.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use reqwest::StatusCode;
use reqwest::header::HeaderMap;

use super::{Fault, Result};

/// With three requests in ten failing, ten tries in a row fail six times in a million.
pub const TRIES: u32 = 10;
/// A rate limit that lasts longer is reported, not waited for.
pub const LONGEST_WAIT: Duration = Duration::from_secs(5 * 60);

/// A forge may still be storing what it was sent when its answer is lost.
const SETTLE: Duration = Duration::from_secs(1);

/// Runs `attempt` again for as long as an answer is lost. It must look for its own work before it creates any.
pub async fn once<T>(attempt: impl AsyncFn() -> Result<T>) -> Result<T> {
    for tried in 1..TRIES {
        match attempt().await {
            Err(error) if error.fault == Fault::Unsure => tokio::time::sleep(SETTLE + backoff(tried)).await,
            settled => return settled,
        }
    }
    attempt().await
}

pub fn backoff(tried: u32) -> Duration {
    Duration::from_millis(50 << tried.min(8)).mul_f64(0.5 + fastrand::f64() / 2.0)
}

/// How long the forge asks us to wait, if this answer is a rate limit. GitHub also sends those as 403.
pub fn rate_limit(status: StatusCode, headers: &HeaderMap, body: &str, now: SystemTime) -> Option<Duration> {
    if !matches!(status, StatusCode::FORBIDDEN | StatusCode::TOO_MANY_REQUESTS) {
        return None;
    }
    let number = |name: &str| headers.get(name)?.to_str().ok()?.parse::<u64>().ok();
    let reset = ["x-ratelimit", "ratelimit"].into_iter().find_map(|prefix| {
        number(&format!("{prefix}-remaining")).filter(|remaining| *remaining == 0)?;
        let reset = Duration::from_secs(number(&format!("{prefix}-reset"))?);
        Some(reset.saturating_sub(now.duration_since(UNIX_EPOCH).ok()?))
    });
    crate::http::retry_after(headers, now)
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
