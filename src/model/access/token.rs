//! Access tokens that last a short time: getting one, sharing it among agents, and renewing it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::{Duration, Instant, SystemTime};

use reqwest::header::{AUTHORIZATION, CONTENT_TYPE, HeaderMap, HeaderValue};
use reqwest::{Method, Request};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use url::{Url, form_urlencoded};

use super::identity::Identity;
use crate::model::failure::{Failure, FailureKind, SetupFault};
use crate::model::transport;
use crate::process::Command;
use crate::settings::Environment;
use crate::text;

/// A token is renewed this long before it ends, or halfway through a shorter life.
const RENEW_EARLY: Duration = Duration::from_secs(120);
/// For an issuer that does not say how long its token lasts.
const ASSUMED_LIFETIME: Duration = Duration::from_secs(300);
const MAX_LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
const PROGRAM_TIMEOUT: Duration = Duration::from_secs(60);

/// A run's tokens by issuer. Its models share them, since an identity token may work only once.
#[derive(Default)]
pub struct Tokens(RefCell<BTreeMap<&'static str, Rc<Token>>>);

pub struct Token {
    name: &'static str,
    issuer: Issuer,
    held: Mutex<Option<Held>>,
}

pub enum Issuer {
    Exchange(Exchange),
    /// Google's second step, which trades the exchange's token for a service account's.
    Impersonation {
        exchange: Exchange,
        url: Url,
        scope: &'static str,
    },
    /// A cloud's own command-line program, which prints a token as JSON.
    Program {
        command: &'static [&'static str],
        environment: Environment,
    },
}

/// An OAuth request that trades a proof of identity for an access token.
pub struct Exchange {
    pub url: Url,
    pub headers: HeaderMap,
    pub encoding: Encoding,
    pub fields: Vec<(&'static str, String)>,
    /// The field that takes the proof.
    pub proof: (&'static str, Identity),
}

#[derive(Clone, Copy)]
pub enum Encoding {
    Form,
    Json,
}

struct Held {
    value: String,
    renew_at: Instant,
    ends_at: Instant,
}

impl Tokens {
    /// The token of the issuer called `name`.
    pub fn share(&self, name: &'static str, issuer: Issuer) -> Rc<Token> {
        let token = || Rc::new(Token { name, issuer, held: Mutex::default() });
        self.0.borrow_mut().entry(name).or_insert_with(token).clone()
    }
}

impl Token {
    /// A token that is not about to end. Agents that ask together wait for one renewal.
    pub async fn current(&self) -> Result<String, Failure> {
        let mut held = self.held.lock().await;
        if let Some(held) = held.as_ref().filter(|held| Instant::now() < held.renew_at) {
            return Ok(held.value.clone());
        }
        match (self.issuer.issue().await, &*held) {
            (Ok(renewed), _) => Ok(held.insert(renewed).value.clone()),
            (Err(_), Some(old)) if Instant::now() < old.ends_at => Ok(old.value.clone()),
            (Err(failure), _) => {
                let message = format!("cannot get an access token from {}: {}", self.name, failure.message);
                Err(match failure.kind {
                    kind @ FailureKind::Unavailable { .. } => Failure::new(kind, message),
                    _ => Failure::new(FailureKind::Setup(SetupFault::Token), message),
                })
            }
        }
    }

    pub async fn discard(&self) {
        self.held.lock().await.take();
    }
}

impl Issuer {
    async fn issue(&self) -> Result<Held, Failure> {
        match self {
            Self::Exchange(exchange) => exchange.run().await,
            Self::Impersonation { exchange, url, scope } => {
                let headers = HeaderMap::from_iter([(AUTHORIZATION, bearer(&exchange.run().await?.value)?)]);
                Held::read(
                    &post(url, headers, "application/json", json!({"scope": [scope]}).to_string()).await?,
                )
            }
            Self::Program { command, environment } => {
                // Not in the checkout, whose files a program may load.
                let program = Command::new(command[0]).args(&command[1..]).envs(environment.vars()).cwd("/");
                let output = program.timeout(PROGRAM_TIMEOUT).run().await;
                let output = output.map_err(|cause| Failure::credential(cause.to_string()))?;
                if !output.success() {
                    let said = text::one_line(&output.stderr_text(), 1000);
                    return Err(Failure::credential(format!("`{}` {}: {said}", command[0], output.exit)));
                }
                Held::read(&output.stdout_text())
            }
        }
    }
}

impl Exchange {
    async fn run(&self) -> Result<Held, Failure> {
        let proof = self.proof.1.prove().await?;
        let fields =
            self.fields.iter().map(|(name, value)| (*name, &**value)).chain([(self.proof.0, &*proof)]);
        let (kind, body) = match self.encoding {
            Encoding::Json => ("application/json", Value::from_iter(fields).to_string()),
            Encoding::Form => (
                "application/x-www-form-urlencoded",
                form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish(),
            ),
        };
        let answer = post(&self.url, self.headers.clone(), kind, body).await;
        Held::read(&answer.map_err(|failure| failure.without([&proof]))?)
    }
}

impl Held {
    /// Reads OAuth's answer, or the forms that Google's impersonation and Azure's program give it.
    fn read(answer: &str) -> Result<Self, Failure> {
        let answer: Value = serde_json::from_str(answer).unwrap_or_default();
        let value = answer["access_token"].as_str().or(answer["accessToken"].as_str());
        let value = value.ok_or_else(|| Failure::credential("the answer holds no token"))?.to_owned();
        let seconds = |key: &str| {
            answer[key].as_u64().or_else(|| answer[key].as_str()?.parse().ok()).map(Duration::from_secs)
        };
        let until_end = || {
            let stated = answer["expireTime"].as_str().and_then(|time| humantime::parse_rfc3339(time).ok());
            let end = stated.or_else(|| SystemTime::UNIX_EPOCH.checked_add(seconds("expires_on")?))?;
            end.duration_since(SystemTime::now()).ok()
        };
        let lifetime = seconds("expires_in").or_else(until_end).unwrap_or(ASSUMED_LIFETIME).min(MAX_LIFETIME);
        let ends_at = Instant::now() + lifetime;
        Ok(Self { value, renew_at: ends_at - RENEW_EARLY.min(lifetime / 2), ends_at })
    }
}

/// The value of an `Authorization` header.
pub fn bearer(token: &str) -> Result<HeaderValue, Failure> {
    let mut value = HeaderValue::try_from(format!("Bearer {token}"))
        .map_err(|_| Failure::credential("the access token holds characters that no header can"))?;
    value.set_sensitive(true);
    Ok(value)
}

async fn post(
    url: &Url,
    mut headers: HeaderMap,
    kind: &'static str,
    body: String,
) -> Result<String, Failure> {
    let mut request = Request::new(Method::POST, url.clone());
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(kind));
    *request.headers_mut() = headers;
    *request.body_mut() = Some(body.into());
    transport::fetch(request).await
}
