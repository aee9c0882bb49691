//! One try over HTTP: post the request, watch the stream for silence, and feed it to the protocol's reader.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use reqwest::Response;
use reqwest::header::{AUTHORIZATION, CONNECTION, CONTENT_TYPE, HeaderValue, SERVER};
use tokio::time::timeout;
use url::Url;

use super::provider::{Provider, default_name};
use super::wire::{Protocol, Target};
use super::{Error, Failure, Reply, Request};
use crate::http;
use crate::settings::{Environment, Settings};
use crate::text::redact::Redactor;

/// How long a server may send nothing at all. Some models reason in silence for minutes.
pub const STALL: Duration = Duration::from_secs(5 * 60);
/// Ends a stream that is kept alive but never finishes.
const MAX_CALL: Duration = Duration::from_secs(60 * 60);
const MAX_STREAM_BYTES: usize = 64 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
/// How long to wait for the end of the body after the last event, so that the connection can be reused.
const LINGER: Duration = Duration::from_millis(100);
const ANTHROPIC_VERSION: &str = "2023-06-01";

pub struct Endpoint {
    target: Target,
    url: Url,
    key: Option<HeaderValue>,
    stall: Duration,
    connections: Cell<Connections>,
}

/// Whether a plain HTTP connection can carry a second request. One that is sent down a connection which
/// the server is closing gets lost, and has to be charged as a call.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Connections {
    Untried,
    Reusable,
    /// A request was lost, or the server is llama.cpp, which closes after a stream without saying so.
    Dropped,
}

impl Endpoint {
    pub fn new(
        provider: &Provider,
        id: &str,
        settings: &Settings,
        stall: Duration,
        environment: &Environment,
    ) -> Result<Self, Error> {
        let name = format!("{}/{id}", provider.prefix);
        // `base-url` belongs to the main model's provider, and must not be sent another's key.
        let main = settings.model.clone().or_else(|| default_name(environment).ok());
        let is_main = main.is_none_or(|main| main.split('/').next() == Some(provider.prefix));
        let base = settings.base_url.as_ref().filter(|_| is_main);
        let url = provider.url(base).ok_or_else(|| Error::MissingUrl(name.clone()))?;
        let key = provider.key(&name, environment)?;
        let target = Target { protocol: provider.protocol, name, id: id.to_owned(), effort: settings.effort };
        Ok(Self { target, url, key, stall, connections: Cell::new(Connections::Untried) })
    }

    pub async fn send(&self, request: &Request<'_>) -> Result<Reply, Failure> {
        let unfinished = |_| Failure::broken("the reply was still unfinished after an hour");
        let answer = timeout(MAX_CALL, self.exchange(request)).await.map_err(unfinished)?;
        answer.map_err(|failure| self.without_key(failure))
    }

    /// Some servers quote the key that they refuse.
    fn without_key(&self, mut failure: Failure) -> Failure {
        let key = self.key.as_ref().and_then(|key| key.to_str().ok()?.rsplit(' ').next());
        let message = failure.message_mut();
        *message = Redactor::new(key).unwrap_or_default().apply(message).into_owned();
        failure
    }

    async fn exchange(&self, request: &Request<'_>) -> Result<Reply, Failure> {
        let response = self.post(request).await?;
        if !is_stream(&response) {
            return Err(self.refusal(response).await);
        }
        let mut chunks = pin!(self.chunks(response, MAX_STREAM_BYTES).fuse());
        let reply = self.target.read(chunks.as_mut(), request.turn()).await?;
        let _ = timeout(LINGER, chunks.next()).await;
        Ok(reply)
    }

    async fn post(&self, request: &Request<'_>) -> Result<Response, Failure> {
        let unsendable = |error: &dyn std::error::Error| Failure::Rejected(http::describe(error));
        let mut post = http::client(&self.url)
            .map_err(|error| unsendable(&error))?
            .post(self.url.clone())
            .header(CONTENT_TYPE, "application/json")
            .header("x-nightcrew-agent", request.agent)
            .header("x-nightcrew-attempt", request.attempt)
            .body(self.target.body(request).map_err(|error| unsendable(&error))?);
        let anthropic = self.target.protocol == Protocol::Messages;
        if anthropic {
            post = post.header("anthropic-version", ANTHROPIC_VERSION);
        }
        if let Some(key) = &self.key {
            post = post.header(if anthropic { "x-api-key" } else { AUTHORIZATION.as_str() }, key);
        }
        if self.url.scheme() == "http" && self.connections.get() != Connections::Reusable {
            post = post.header(CONNECTION, "close");
        }
        let response = self.unless_stalled(post.send()).await;
        let is_reusable =
            |response: &Response| response.headers().get(SERVER).is_none_or(|name| name != "llama.cpp");
        let reusable =
            self.connections.get() != Connections::Dropped && response.as_ref().is_ok_and(is_reusable);
        self.connections.set(if reusable { Connections::Reusable } else { Connections::Dropped });
        response
    }

    /// The body, in pieces. Any bytes reset the stall timer, keep-alive comments too.
    fn chunks(&self, response: Response, limit: usize) -> impl Stream<Item = Result<Bytes, Failure>> {
        stream::try_unfold((response, 0), move |(mut response, received)| async move {
            if received > limit {
                return Err(Failure::broken(format!("the reply is longer than {} MiB", limit >> 20)));
            }
            let chunk = self.unless_stalled(response.chunk()).await?;
            Ok(chunk.map(|chunk| {
                let received = received + chunk.len();
                (chunk, (response, received))
            }))
        })
    }

    async fn refusal(&self, response: Response) -> Failure {
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        let mut chunks = pin!(self.chunks(response, MAX_ERROR_BYTES));
        let mut body = Vec::new();
        // The status alone is enough to act on, should the body break off.
        while let Some(Ok(chunk)) = chunks.next().await {
            body.extend_from_slice(&chunk);
        }
        Failure::from_response(status, &headers, &String::from_utf8_lossy(&body))
    }

    async fn unless_stalled<T>(&self, step: impl Future<Output = reqwest::Result<T>>) -> Result<T, Failure> {
        // The origin alone: a gateway's path or query may hold a key.
        let server = || self.url.origin().ascii_serialization();
        match timeout(self.stall, step).await {
            Ok(Ok(value)) => Ok(value),
            Ok(Err(error)) if error.is_builder() => {
                Err(Failure::Rejected(http::describe(&error.without_url())))
            }
            Ok(Err(error)) => Err(Failure::Retryable {
                may_be_billed: !error.is_connect(),
                message: format!("{}: {}", server(), http::describe(&error.without_url())),
                wait: None,
            }),
            Err(_) => {
                let silence = humantime::format_duration(self.stall);
                Err(Failure::broken(format!("{} sent nothing for {silence}", server())))
            }
        }
    }
}

/// Some servers label a stream loosely, so only what is surely something else is not read as one.
fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
    response.status().is_success()
        && !kind.starts_with(b"application/json")
        && !kind.starts_with(b"text/html")
}
