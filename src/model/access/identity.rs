//! What a run shows to get an access token: a CI job's OIDC token, a secret, or a signed claim.

use std::path::PathBuf;

use reqwest::header::HeaderMap;
use reqwest::{Method, Request};
use serde_json::Value;
use url::Url;

use crate::model::failure::Failure;
use crate::model::transport;
use crate::{files, jwt, text};

const MAX_FILE_BYTES: u64 = 1 << 20;

pub enum Identity {
    Given(String),
    /// A file that something else keeps fresh. With a `field`, it is JSON.
    File {
        path: PathBuf,
        field: Option<String>,
    },
    /// A service that mints a token for each request, as GitHub Actions has. With a `field`, it answers in JSON.
    Service {
        url: Url,
        headers: HeaderMap,
        field: Option<String>,
    },
    /// A JWT of these claims and the current time.
    Signed {
        key: Box<jwt::SigningKey>,
        claims: Value,
    },
}

impl Identity {
    /// Gets the proof anew, since some providers take each token only once.
    pub async fn prove(&self) -> Result<String, Failure> {
        match self {
            Self::Given(proof) => Ok(proof.clone()),
            Self::File { path, field } => {
                let unreadable =
                    |cause| Failure::credential(format!("cannot read {}: {cause}", path.display()));
                extract(&text::decode(&files::read_at_most(path, MAX_FILE_BYTES).map_err(unreadable)?), field)
            }
            Self::Service { url, headers, field } => {
                let mut request = Request::new(Method::GET, url.clone());
                *request.headers_mut() = headers.clone();
                extract(&transport::fetch(request).await?, field)
            }
            Self::Signed { key, claims } => {
                key.sign(claims.clone()).map_err(|cause| Failure::credential(cause.to_string()))
            }
        }
    }
}

fn extract(text: &str, field: &Option<String>) -> Result<String, Failure> {
    let Some(field) = field else { return Ok(text.trim().to_owned()) };
    let json: Value = serde_json::from_str(text).unwrap_or_default();
    let missing = || Failure::credential(format!("the identity token should be in `{field}`, and is not"));
    json[field].as_str().map(str::to_owned).ok_or_else(missing)
}
