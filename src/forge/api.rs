//! JSON requests to a forge, with deadlines, retries and paging. Every address is built from the API's own,
//! never taken from a response, so the token goes to no other host.

use async_trait::async_trait;
use octocrab::{Octocrab, Page};
use reqwest::header::{HeaderMap, LINK, LOCATION};
use reqwest::{Method, StatusCode};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use url::Url;

use super::retry::{Failure, Repeat, with_retries};
use super::{Address, Error, ErrorKind, Kind, Result};
use crate::http;

const MAX_PAGES: u32 = 200;
const LOG_TAIL_BYTES: usize = 64 << 10;

pub struct Api {
    kind: Kind,
    root: Url,
    client: reqwest::Client,
    token: Box<dyn TokenSource>,
}

#[async_trait(?Send)]
pub trait TokenSource {
    /// The token to use now.
    async fn value(&self) -> Result<String>;
}

struct Response {
    headers: HeaderMap,
    body: String,
}

impl Api {
    pub fn new(address: &Address, token: impl TokenSource + 'static) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::new(ErrorKind::Unavailable, format_args!("Connecting to {}", address.api), cause)
        };
        let client = match &address.authorities {
            Some(file) => {
                let pem = std::fs::read(file).map_err(|error| unusable(&format_args!("{file}: {error}")))?;
                http::client_trusting(&address.api, &pem)
            }
            None => http::client(&address.api),
        };
        Ok(Self {
            kind: address.kind,
            root: address.api.clone(),
            client: client.map_err(|error| unusable(&error))?,
            token: Box::new(token),
        })
    }

    /// Makes one of octocrab's typed calls under our retry rules, since its own would repeat a creation.
    pub async fn typed<T>(
        &self,
        action: &str,
        repeat: Repeat,
        call: impl AsyncFn(&Octocrab) -> octocrab::Result<T>,
    ) -> Result<T> {
        let token = self.token.value().await?;
        with_retries(self.kind, action, repeat, async || {
            let builder = Octocrab::builder().personal_token(&*token).base_uri(self.root.as_str())?;
            Ok(call(&builder.build_with_reqwest(self.client.clone())?).await?)
        })
        .await
    }

    /// Collects every page of a typed call, which is given the page's number.
    pub async fn typed_list<T>(
        &self,
        action: &str,
        call: impl AsyncFn(&Octocrab, u32) -> octocrab::Result<Page<T>>,
    ) -> Result<Vec<T>> {
        let mut items = Vec::new();
        for number in 1..=MAX_PAGES {
            let page = self.typed(action, Repeat::Safe, async |github| call(github, number).await).await?;
            items.extend(page.items);
            if page.next.is_none() {
                return Ok(items);
            }
        }
        Err(too_long(action))
    }

    /// The address below the API's root. Each segment is encoded, so it may hold any character.
    pub fn url<'a>(&self, segments: impl IntoIterator<Item = &'a str>) -> Url {
        let mut url = self.root.clone();
        if let Ok(mut path) = url.path_segments_mut() {
            path.pop_if_empty().extend(segments);
        }
        url
    }

    pub async fn get<T: DeserializeOwned>(&self, url: &Url) -> Result<T> {
        self.send(Method::GET, url, None, Repeat::Safe).await?.json(url)
    }

    pub async fn list<T: DeserializeOwned>(&self, url: &Url) -> Result<Vec<T>> {
        match self.pages(url, MAX_PAGES).await? {
            (items, false) => Ok(items),
            (_, true) => Err(too_long(format_args!("GET {}", url.path()))),
        }
    }

    /// The items of at most `max_pages` pages, and whether there are more.
    pub async fn pages<T: DeserializeOwned>(&self, url: &Url, max_pages: u32) -> Result<(Vec<T>, bool)> {
        let size = if self.kind == Kind::Gitea { ("limit", "50") } else { ("per_page", "100") };
        let mut items = Vec::new();
        for page in 1..=max_pages {
            let url = with_query(url.clone(), &[size, ("page", &page.to_string())]);
            let response = self.send(Method::GET, &url, None, Repeat::Safe).await?;
            let before = items.len();
            items.extend(response.json::<Vec<T>>(&url)?);
            if items.len() == before || !response.has_more_than(items.len()) {
                return Ok((items, false));
            }
        }
        Ok((items, true))
    }

    /// A POST that makes something new. Wrap it in [`super::create_once`].
    pub async fn create<T: DeserializeOwned>(&self, url: &Url, body: &Value) -> Result<T> {
        self.send(Method::POST, url, Some(body), Repeat::Unsafe).await?.json(url)
    }

    /// As [`Self::create`], when the answer is of no interest.
    pub async fn post(&self, url: &Url, body: &Value) -> Result<()> {
        self.create::<IgnoredAny>(url, body).await.map(drop)
    }

    /// A POST that is safe to repeat, such as a GraphQL query.
    pub async fn query<T: DeserializeOwned>(&self, url: &Url, body: &Value) -> Result<T> {
        self.send(Method::POST, url, Some(body), Repeat::Safe).await?.json(url)
    }

    /// Overwrites fields: PUT on GitLab, PATCH elsewhere.
    pub async fn update(&self, url: &Url, body: &Value) -> Result<()> {
        let method = if self.kind == Kind::GitLab { Method::PUT } else { Method::PATCH };
        self.send(method, url, Some(body), Repeat::Safe).await.map(drop)
    }

    /// The end of a job's log, or why it cannot be had. GitHub keeps logs on another host, which gets no token.
    pub async fn log_tail(&self, url: &Url) -> Result<String> {
        let token = self.token.value().await?;
        let read = async || {
            let mut response = self.client.get(url.clone()).bearer_auth(&token).send().await?;
            if let Some(link) =
                response.headers().get(LOCATION).and_then(|link| url.join(link.to_str().ok()?).ok())
            {
                response = http::client(&link)?.get(link).send().await?;
            }
            if !response.status().is_success() {
                return Err(Failure::of(response.status(), response.headers(), String::new()));
            }
            let mut tail = Vec::new();
            while let Some(chunk) = response.chunk().await? {
                tail.extend(chunk);
                tail.drain(..tail.len().saturating_sub(LOG_TAIL_BYTES));
            }
            Ok(String::from_utf8_lossy(&tail).into_owned())
        };
        let log = with_retries(self.kind, "Reading a log", Repeat::Safe, read).await;
        Ok(log.unwrap_or_else(|error| format!("The log cannot be read. {error}")))
    }

    pub async fn delete(&self, url: &Url) -> Result<()> {
        match self.send(Method::DELETE, url, None, Repeat::Safe).await {
            Err(error) if error.kind != ErrorKind::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    async fn send(
        &self,
        method: Method,
        url: &Url,
        body: Option<&Value>,
        repeat: Repeat,
    ) -> Result<Response> {
        let action = format!("{method} {}{}", url.origin().ascii_serialization(), url.path());
        let token = self.token.value().await?;
        with_retries(self.kind, &action, repeat, async || {
            let mut request = self.client.request(method.clone(), url.clone()).bearer_auth(&token);
            if let Some(body) = body {
                request = request.json(body);
            }
            let response = request.send().await?;
            let (status, headers) = (response.status(), response.headers().clone());
            let body = if status == StatusCode::NO_CONTENT { "null".into() } else { response.text().await? };
            if status.is_success() {
                Ok(Response { headers, body })
            } else {
                Err(Failure::of(status, &headers, body))
            }
        })
        .await
    }
}

/// `None` for what the token may not read, or this version of the forge does not have.
pub fn if_in_reach<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.is_out_of_reach() => Ok(None),
        outcome => outcome.map(Some),
    }
}

fn too_long(action: impl std::fmt::Display) -> Error {
    Error::new(
        ErrorKind::Unavailable,
        action,
        format_args!("the list is longer than the limit of {MAX_PAGES} pages"),
    )
}

pub fn with_query(mut url: Url, pairs: &[(&str, &str)]) -> Url {
    url.query_pairs_mut().extend_pairs(pairs);
    url
}

impl Response {
    fn json<T: DeserializeOwned>(&self, url: &Url) -> Result<T> {
        serde_json::from_str(&self.body).map_err(|error| {
            Error::new(ErrorKind::Unavailable, format_args!("Reading the answer from {}", url.path()), error)
        })
    }

    /// Each forge has its own header for a further page, and Gitea uses different ones on different routes.
    fn has_more_than(&self, seen: usize) -> bool {
        let header = |name: &str| self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or("");
        header(LINK.as_str()).contains(r#"rel="next""#)
            || !header("x-next-page").is_empty()
            || header("x-total-count").parse().is_ok_and(|total: usize| total > seen)
    }
}
