//! Where one model's requests go, and what goes with them.

use bytes::Bytes;
use reqwest::header::{CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Request};
use serde_json::{Value, json};
use url::Url;

use super::credential::Credential;
use crate::model::failure::Failure;
use crate::model::wire::Protocol;

const ANTHROPIC_VERSION: &str = "2023-06-01";

pub struct Route {
    pub protocol: Protocol,
    /// The address that generates replies.
    pub url: Url,
    /// The members of each request's body that name the model and the version of the API.
    pub envelope: Value,
    pub headers: HeaderMap,
    pub credential: Credential,
    pub probes: Vec<Probe>,
    /// The factor by which this address costs more than the model's maker asks.
    pub surcharge: f64,
}

/// A request that generates nothing, and what its success shows.
pub enum Probe {
    /// The credential works.
    Credential(Url),
    /// The credential works, and the model exists.
    Model(Url),
    /// The answer lists models. A server whose list is not complete may take other names too.
    List { url: Url, is_complete: bool },
    /// As `Model`, by having a short prompt counted.
    CountTokens { url: Url, body: Value },
}

impl Route {
    /// The usual route to the model `id` of the API at `root`.
    pub fn new(protocol: Protocol, root: &Url, id: &str, credential: Credential) -> Self {
        let mut headers = HeaderMap::new();
        if protocol == Protocol::Messages {
            headers.insert("anthropic-version", HeaderValue::from_static(ANTHROPIC_VERSION));
        }
        let url = extend(root, protocol.path().split('/'));
        Self {
            protocol,
            url,
            envelope: json!({"model": id}),
            headers,
            credential,
            probes: Vec::new(),
            surcharge: 1.0,
        }
    }

    /// An authorised request for `url`, which posts `json` if there is any.
    pub async fn request(&self, url: &Url, json: Option<Bytes>) -> Result<Request, Failure> {
        let mut request = Request::new(if json.is_some() { Method::POST } else { Method::GET }, url.clone());
        *request.headers_mut() = self.headers.clone();
        if let Some(json) = json {
            request.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
            *request.body_mut() = Some(json.into());
        }
        self.credential.authorize(&mut request).await?;
        Ok(request)
    }
}

/// The body of Anthropic's request to count tokens.
pub fn short_prompt(id: &str) -> Value {
    json!({"model": id, "messages": [{"role": "user", "content": "Hello"}]})
}

/// `url` with more path segments, each of them escaped. The query stays.
pub fn extend<'a>(url: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = url.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

/// The root of an API, from an address as users give it. The SDKs' base addresses leave out some or all of the
/// root's usual `ending`, such as `/openai/v1`, and an address copied from a provider's page goes past it.
pub fn api_root(base: &Url, protocol: Protocol, ending: &str) -> Url {
    let path = base.path().trim_end_matches('/').trim_end_matches(protocol.path()).trim_end_matches('/');
    let ends = ending.match_indices('/').map(|(at, _)| at).chain([ending.len()]);
    let given = ends.filter(|&end| path.ends_with(&ending[..end])).max().unwrap_or_default();
    let missing = match (path, &ending[given..]) {
        ("", "") => "/v1",
        _ if path.ends_with("/v1") => "",
        (_, missing) => missing,
    };
    let mut root = base.clone();
    root.set_path(&format!("{path}{missing}"));
    root
}
