//! One try over HTTP: post the request, and feed the stream to the protocol's reader.

use std::cell::Cell;
use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use reqwest::header::{CONNECTION, CONTENT_TYPE, HeaderValue, SERVER};
use reqwest::{Response, StatusCode};
use tokio::time::timeout;

use super::access::Route;
use super::failure::Failure;
use super::message::Request;
use super::transport;
use super::wire::{Received, Target};

/// How long a server may send nothing at all. Some models reason in silence for minutes.
pub const STALL: Duration = Duration::from_secs(5 * 60);
/// Ends a stream that is kept alive but never finishes.
const MAX_CALL: Duration = Duration::from_secs(60 * 60);
/// How long to wait for the end of the body after the last event, so that the connection can be reused.
const LINGER: Duration = Duration::from_millis(100);

pub struct Endpoint {
    pub target: Target,
    pub route: Route,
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
    pub fn new(target: Target, route: Route, stall: Duration) -> Self {
        Self { target, route, stall, connections: Cell::new(Connections::Untried) }
    }

    pub async fn send(&self, request: &Request<'_>, cap: u32) -> Result<Received, Failure> {
        let mut secrets = Vec::new();
        let unfinished = |_| Failure::broken("the reply was still unfinished after an hour");
        let answer =
            timeout(MAX_CALL, self.exchange(request, cap, &mut secrets)).await.map_err(unfinished)?;
        answer.map_err(|failure| failure.without(secrets))
    }

    /// Adds the keys and tokens that it sends to `secrets`.
    async fn exchange(
        &self,
        request: &Request<'_>,
        cap: u32,
        secrets: &mut Vec<String>,
    ) -> Result<Received, Failure> {
        let body =
            Bytes::from(self.target.body(request, cap).map_err(|error| transport::unsendable(&error))?);
        let mut response = self.post(request, body.clone(), secrets).await?;
        // A token can end before its time, as when it is revoked or the machine has slept.
        if response.status() == StatusCode::UNAUTHORIZED && self.route.credential.discard_token().await {
            response = self.post(request, body, secrets).await?;
        }
        if !is_stream(&response) {
            return Err(transport::refusal(response, self.stall).await);
        }
        let mut chunks = pin!(transport::chunks(response, self.stall).fuse());
        let received = self.target.read(chunks.as_mut(), request.turn()).await?;
        let _ = timeout(LINGER, chunks.next()).await;
        Ok(received)
    }

    async fn post(
        &self,
        request: &Request<'_>,
        body: Bytes,
        secrets: &mut Vec<String>,
    ) -> Result<Response, Failure> {
        let mut post = self.route.request(&self.route.url, Some(body)).await?;
        secrets.extend(transport::secrets(&post));
        let agent = HeaderValue::try_from(request.agent).map_err(|error| transport::unsendable(&error))?;
        post.headers_mut().insert("x-nightcrew-agent", agent);
        post.headers_mut().insert("x-nightcrew-attempt", request.attempt.into());
        if self.route.url.scheme() == "http" && self.connections.get() != Connections::Reusable {
            post.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        let response = transport::send(post, self.stall).await;
        let is_reusable =
            |response: &Response| response.headers().get(SERVER).is_none_or(|name| name != "llama.cpp");
        let reusable =
            self.connections.get() != Connections::Dropped && response.as_ref().is_ok_and(is_reusable);
        self.connections.set(if reusable { Connections::Reusable } else { Connections::Dropped });
        response
    }
}

/// Some servers label a stream loosely, so only what is surely something else is not read as one.
fn is_stream(response: &Response) -> bool {
    let kind = response.headers().get(CONTENT_TYPE).map_or(&[][..], HeaderValue::as_bytes);
    response.status().is_success()
        && !kind.starts_with(b"application/json")
        && !kind.starts_with(b"text/html")
}
