//! Sends one HTTP request to a provider, and turns what goes wrong on the way into a [`Failure`].

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use reqwest::{Request, Response};
use tokio::time::timeout;
use url::Url;

use super::failure::{Billed, Failure, FailureKind};
use crate::http;

const MAX_BODY_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
/// For requests that generate nothing.
const SHORT_STALL: Duration = Duration::from_secs(30);

/// Waits at most `stall` for the head of the response.
pub async fn send(request: Request, stall: Duration) -> Result<Response, Failure> {
    let url = request.url().clone();
    let client = http::client(&url).map_err(|error| unsendable(&error))?;
    unless_stalled(&url, stall, client.execute(request)).await
}

/// The body of a successful response to a request that generates nothing.
pub async fn fetch(request: Request) -> Result<String, Failure> {
    let secrets = secrets(&request);
    let body = async {
        let response = send(request, SHORT_STALL).await?;
        if !response.status().is_success() {
            return Err(refusal(response, SHORT_STALL).await);
        }
        let body: Vec<Bytes> = chunks(response, SHORT_STALL).try_collect().await?;
        Ok(String::from_utf8_lossy(&body.concat()).into_owned())
    };
    body.await.map_err(|failure| Failure { billed: Billed::Nothing, ..failure.without(secrets) })
}

/// The body, in pieces. Any bytes reset the stall timer, keep-alive comments too.
pub fn chunks(response: Response, stall: Duration) -> impl Stream<Item = Result<Bytes, Failure>> {
    let url = response.url().clone();
    stream::try_unfold((url, response, 0), move |(url, mut response, received)| async move {
        if received > MAX_BODY_BYTES {
            return Err(Failure::broken(format!("the reply is longer than {} MiB", MAX_BODY_BYTES >> 20)));
        }
        let chunk = unless_stalled(&url, stall, response.chunk()).await?;
        Ok(chunk.map(|chunk| {
            let received = received + chunk.len();
            (chunk, (url, response, received))
        }))
    })
}

/// What a response that is not the one hoped for means.
pub async fn refusal(response: Response, stall: Duration) -> Failure {
    let (status, headers) = (response.status().as_u16(), response.headers().clone());
    let mut chunks = pin!(chunks(response, stall));
    let mut body = Vec::new();
    // The status alone is enough to act on, should the body break off.
    while body.len() <= MAX_ERROR_BYTES
        && let Some(Ok(chunk)) = chunks.next().await
    {
        body.extend_from_slice(&chunk);
    }
    Failure::from_response(status, &headers, &String::from_utf8_lossy(&body))
}

/// The keys and tokens in the request's headers, without the word `Bearer`.
pub fn secrets(request: &Request) -> Vec<String> {
    let sensitive = request.headers().values().filter(|value| value.is_sensitive());
    sensitive.filter_map(|value| Some(value.to_str().ok()?.rsplit(' ').next()?.to_owned())).collect()
}

pub fn unsendable(error: &dyn std::error::Error) -> Failure {
    Failure::new(FailureKind::Rejected, http::describe(error))
}

async fn unless_stalled<T>(
    url: &Url,
    stall: Duration,
    step: impl Future<Output = reqwest::Result<T>>,
) -> Result<T, Failure> {
    // The origin alone: a gateway's path or query may hold a key.
    let server = || url.origin().ascii_serialization();
    match timeout(stall, step).await {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) if error.is_builder() => Err(unsendable(&error.without_url())),
        Ok(Err(error)) => Err(Failure {
            billed: if error.is_connect() { Billed::Nothing } else { Billed::Unknown },
            ..Failure::broken(format!("{}: {}", server(), http::describe(&error.without_url())))
        }),
        Err(_) => {
            let silence = humantime::format_duration(stall);
            Err(Failure::broken(format!("{} sent nothing for {silence}", server())))
        }
    }
}
