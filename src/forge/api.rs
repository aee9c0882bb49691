//! JSON requests to a forge, with deadlines, retries and paging. Every address is built from the API's own,
//! never taken from an answer, so the token goes to no other host.

use std::time::{Duration, SystemTime};

use octocrab::Octocrab;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderValue, LINK};
use reqwest::{Method, StatusCode};
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use url::Url;

use super::retry::{LONGEST_WAIT, TRIES, backoff, rate_limit};
use super::{Address, Error, Fault, Kind, Result};

const DEADLINE: Duration = Duration::from_secs(30);
const MOST_PAGES: usize = 200;

pub struct Api {
    kind: Kind,
    root: Url,
    client: Client,
}

/// Octocrab only carries requests. Its typed calls would not serve the routes that Gitea shares with GitHub, and
/// its own retries do not know which requests are safe to repeat.
enum Client {
    Octocrab(Box<Octocrab>),
    Plain { client: reqwest::Client, authorization: HeaderValue },
}

/// Whether sending a request twice does no more than sending it once.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Repeat {
    Harmless,
    Harmful,
}

struct Answer {
    status: StatusCode,
    headers: HeaderMap,
    body: String,
}

type Lost = Box<dyn std::error::Error>;

impl Api {
    pub fn new(address: &Address, token: &str) -> Result<Self> {
        let unusable = |cause: &dyn std::fmt::Display| {
            Error::new(Fault::Unavailable, format_args!("Connecting to {}", address.api), cause)
        };
        let mut authorization = HeaderValue::try_from(format!("Bearer {token}"))
            .map_err(|_| unusable(&"the token holds a line break or another control character"))?;
        authorization.set_sensitive(true);
        let client = crate::http::client(&address.api).map_err(|error| unusable(&error))?;
        let client = match address.kind {
            Kind::GitHub => Octocrab::builder()
                .personal_token(token)
                // The origin alone, because Enterprise serves GraphQL beside the REST prefix and not below it.
                .base_uri(address.api.origin().ascii_serialization())
                .and_then(|builder| builder.build_with_reqwest(client))
                .map(|octocrab| Client::Octocrab(Box::new(octocrab)))
                .map_err(|error| unusable(&error))?,
            Kind::GitLab | Kind::Gitea => Client::Plain { client, authorization },
        };
        Ok(Self { kind: address.kind, root: address.api.clone(), client })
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
        self.send(Method::GET, url, None, Repeat::Harmless).await?.json(url)
    }

    pub async fn list<T: DeserializeOwned>(&self, url: &Url) -> Result<Vec<T>> {
        match self.pages(url, MOST_PAGES).await? {
            (items, false) => Ok(items),
            (_, true) => Err(Error::new(
                Fault::Unavailable,
                format_args!("GET {}", url.path()),
                format_args!("the list is longer than the limit of {MOST_PAGES} pages"),
            )),
        }
    }

    /// The items of at most `most` pages, and whether there are more.
    pub async fn pages<T: DeserializeOwned>(&self, url: &Url, most: usize) -> Result<(Vec<T>, bool)> {
        let size = if self.kind == Kind::Gitea { ("limit", "50") } else { ("per_page", "100") };
        let mut items = Vec::new();
        for page in 1..=most {
            let url = with_query(url.clone(), &[size, ("page", &page.to_string())]);
            let answer = self.send(Method::GET, &url, None, Repeat::Harmless).await?;
            let before = items.len();
            items.extend(answer.json::<Vec<T>>(&url)?);
            if items.len() == before || !answer.has_more_than(items.len()) {
                return Ok((items, false));
            }
        }
        Ok((items, true))
    }

    /// A POST that makes something new. See [`super::once`].
    pub async fn create<T: DeserializeOwned>(&self, url: &Url, body: &Value) -> Result<T> {
        self.send(Method::POST, url, Some(body), Repeat::Harmful).await?.json(url)
    }

    /// As [`Self::create`], when the answer is of no interest.
    pub async fn post(&self, url: &Url, body: &Value) -> Result<()> {
        self.create::<IgnoredAny>(url, body).await.map(drop)
    }

    /// A POST that is safe to repeat, such as a GraphQL query.
    pub async fn query<T: DeserializeOwned>(&self, url: &Url, body: &Value) -> Result<T> {
        self.send(Method::POST, url, Some(body), Repeat::Harmless).await?.json(url)
    }

    /// Overwrites fields: PUT on GitLab, PATCH elsewhere.
    pub async fn update(&self, url: &Url, body: &Value) -> Result<()> {
        let method = if self.kind == Kind::GitLab { Method::PUT } else { Method::PATCH };
        self.send(method, url, Some(body), Repeat::Harmless).await.map(drop)
    }

    pub async fn delete(&self, url: &Url) -> Result<()> {
        match self.send(Method::DELETE, url, None, Repeat::Harmless).await {
            Err(error) if error.fault != Fault::NotFound => Err(error),
            _ => Ok(()),
        }
    }

    async fn send(&self, method: Method, url: &Url, body: Option<&Value>, repeat: Repeat) -> Result<Answer> {
        let request = format!("{method} {}{}", url.origin().ascii_serialization(), url.path());
        let mut tried = 0;
        loop {
            tried += 1;
            let outcome = tokio::time::timeout(DEADLINE, self.client.exchange(&method, url, body)).await;
            let (cause, asked, may_have_worked) = match outcome {
                Ok(Ok(answer)) if answer.status.is_success() => return Ok(answer),
                Ok(Ok(Answer { status, headers, body })) => {
                    let (cause, now) = (format!("{status}: {body}"), SystemTime::now());
                    match rate_limit(status, &headers, &body, now) {
                        Some(wait) => (cause, Some(wait), false),
                        None if status.is_server_error() || status == StatusCode::REQUEST_TIMEOUT => {
                            (cause, crate::http::retry_after(&headers, now), true)
                        }
                        None => return Err(Error::refusal(self.kind, request, status, &body)),
                    }
                }
                Ok(Err(lost)) => (crate::http::describe(&*lost), None, true),
                Err(_) => (format!("no answer within {} seconds", DEADLINE.as_secs()), None, true),
            };
            let wait = asked.unwrap_or_default().max(backoff(tried));
            if may_have_worked && repeat == Repeat::Harmful {
                return Err(Error::new(Fault::Unsure, request, cause));
            } else if wait > LONGEST_WAIT {
                let cause = format!("the forge asks for a wait of {} minutes: {cause}", wait.as_secs() / 60);
                return Err(Error::new(Fault::Unavailable, request, cause));
            } else if tried == TRIES {
                return Err(Error::new(Fault::Unavailable, request, format!("after {TRIES} tries: {cause}")));
            }
            tracing::debug!(request, cause, ?wait, "trying again");
            tokio::time::sleep(wait).await;
        }
    }
}

pub fn with_query(mut url: Url, pairs: &[(&str, &str)]) -> Url {
    url.query_pairs_mut().extend_pairs(pairs);
    url
}

impl Client {
    async fn exchange(
        &self,
        method: &Method,
        url: &Url,
        body: Option<&Value>,
    ) -> std::result::Result<Answer, Lost> {
        match self {
            Self::Octocrab(octocrab) => {
                let request = http::Request::builder().method(method).uri(url.as_str());
                let response = octocrab.execute(octocrab.build_request(request, body)?).await?;
                let (status, headers) = (response.status(), response.headers().clone());
                Ok(Answer { status, headers, body: octocrab.body_to_string(response).await? })
            }
            Self::Plain { client, authorization } => {
                let mut request =
                    client.request(method.clone(), url.clone()).header(AUTHORIZATION, authorization);
                if let Some(body) = body {
                    request = request.json(body);
                }
                let response = request.send().await?;
                let (status, headers) = (response.status(), response.headers().clone());
                Ok(Answer { status, headers, body: response.text().await? })
            }
        }
    }
}

impl Answer {
    fn json<T: DeserializeOwned>(&self, url: &Url) -> Result<T> {
        serde_json::from_str(&self.body).map_err(|error| {
            Error::new(Fault::Unavailable, format_args!("Reading the answer from {}", url.path()), error)
        })
    }

    /// Each forge has its own way to say so, and Gitea does not use the same on every route.
    fn has_more_than(&self, seen: usize) -> bool {
        let header = |name: &str| self.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or("");
        header(LINK.as_str()).contains(r#"rel="next""#)
            || !header("x-next-page").is_empty()
            || header("x-total-count").parse().is_ok_and(|total: usize| total > seen)
    }
}
