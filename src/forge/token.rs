//! The token that requests and pushes are made with. A GitHub App's lasts an hour, so it is renewed.

use std::rc::Rc;
use std::time::{Duration, SystemTime};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;
use tokio::sync::Mutex;

use super::api::{Api, TokenSource};
use super::github_compat::GithubCompat;
use super::{Address, Error, ErrorKind, Result};
use crate::jwt::SigningKey;

/// Longer than any one request or push may take.
const RENEWAL_MARGIN: Duration = Duration::from_secs(15 * 60);

#[derive(Clone)]
pub enum Token {
    Fixed(String),
    App(Rc<App>),
}

pub struct App {
    id: String,
    key: SigningKey,
    address: Address,
    latest: Mutex<Option<Issued>>,
}

#[derive(Deserialize)]
struct Issued {
    token: String,
    expires_at: String,
}

impl Token {
    pub fn of_app(id: &str, key: SigningKey, address: &Address) -> Self {
        Self::App(Rc::new(App {
            id: id.trim().to_owned(),
            key,
            address: address.clone(),
            latest: Mutex::default(),
        }))
    }
}

#[async_trait(?Send)]
impl TokenSource for Token {
    async fn value(&self) -> Result<String> {
        let app = match self {
            Self::Fixed(token) if token.contains(char::is_control) => {
                return Err(Error::new(
                    ErrorKind::Unavailable,
                    "Logging in",
                    "the token holds a line break or another control character",
                ));
            }
            Self::Fixed(token) => return Ok(token.clone()),
            Self::App(app) => app,
        };
        let mut latest = app.latest.lock().await;
        let issued = match latest.take().filter(Issued::is_fresh) {
            Some(issued) => issued,
            None => app.issue().await.map_err(Error::of_app)?,
        };
        Ok(latest.insert(issued).token.clone())
    }
}

impl App {
    /// A token for this repository alone.
    async fn issue(&self) -> Result<Issued> {
        #[derive(Deserialize)]
        struct Installation {
            id: u64,
        }
        let proof = self.key.sign(json!({"iss": self.id}));
        let proof =
            proof.map_err(|error| Error::new(ErrorKind::Forbidden, "Logging in as the App", error))?;
        let github = GithubCompat::new(Api::new(&self.address, Token::Fixed(proof))?, &self.address);
        let Installation { id } = github.api.get(&github.url("installation")).await?;
        let url = github.api.url(["app", "installations", &id.to_string(), "access_tokens"]);
        github.api.query(&url, &json!({"repositories": [github.name()]})).await
    }
}

impl Issued {
    fn is_fresh(&self) -> bool {
        humantime::parse_rfc3339(&self.expires_at).is_ok_and(|end| SystemTime::now() + RENEWAL_MARGIN < end)
    }
}
