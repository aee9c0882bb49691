//! Google's credentials file: a service account's key, a federated identity, or a user's login.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use reqwest::header::{HeaderMap, HeaderName};
use serde::Deserialize;
use serde_json::json;
use url::Url;

use super::identity::Identity;
use super::setup::secret_value;
use super::token::{Encoding, Exchange, Issuer};
use crate::model::error::Error;
use crate::settings::Environment;
use crate::{files, http, jwt, text};

const VARIABLE: &str = "GOOGLE_APPLICATION_CREDENTIALS";
/// Where `gcloud auth application-default login` puts the file, under the home folder.
const USUAL_PLACE: &str = ".config/gcloud/application_default_credentials.json";
const SCOPE: &str = "https://www.googleapis.com/auth/cloud-platform";
const TOKEN_ADDRESS: &str = "https://oauth2.googleapis.com/token";
const MAX_BYTES: u64 = 1 << 20;

pub struct CredentialsFile {
    path: PathBuf,
    account: Account,
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Account {
    #[serde(rename = "service_account")]
    Service {
        client_email: String,
        private_key: String,
        token_uri: Option<String>,
        project_id: Option<String>,
    },
    #[serde(rename = "external_account")]
    External {
        audience: String,
        subject_token_type: String,
        token_url: String,
        service_account_impersonation_url: Option<String>,
        credential_source: Source,
    },
    #[serde(rename = "authorized_user")]
    User {
        client_id: String,
        client_secret: String,
        refresh_token: String,
        token_uri: Option<String>,
        quota_project_id: Option<String>,
    },
}

/// Where an external account's identity token comes from.
#[derive(Deserialize)]
struct Source {
    file: Option<PathBuf>,
    url: Option<String>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    format: Option<Format>,
}

#[derive(Deserialize)]
struct Format {
    subject_token_field_name: Option<String>,
}

/// The secrets in the file that the environment names.
pub fn secrets(environment: &Environment) -> Vec<String> {
    let file = environment.var(VARIABLE).and_then(|path| CredentialsFile::read(Path::new(path.trim())).ok());
    match file.map(|file| file.account) {
        // The lines that open and close a key are the same in all keys.
        Some(Account::Service { private_key, .. }) => {
            private_key.lines().filter(|line| !line.starts_with("-----")).map(str::to_owned).collect()
        }
        Some(Account::External { credential_source, .. }) => {
            let bearers =
                credential_source.headers.values().filter_map(|value| value.strip_prefix("Bearer "));
            bearers.map(str::to_owned).collect()
        }
        Some(Account::User { refresh_token, .. }) => vec![refresh_token],
        None => Vec::new(),
    }
}

impl CredentialsFile {
    pub fn find(environment: &Environment) -> Result<Option<Self>, Error> {
        let usual = || environment.home().map(|home| home.join(USUAL_PLACE)).filter(|path| path.exists());
        let path = environment.var(VARIABLE).map(|path| PathBuf::from(path.trim())).or_else(usual);
        path.map(|path| Self::read(&path)).transpose()
    }

    pub fn project(&self) -> Option<String> {
        match &self.account {
            Account::Service { project_id: project, .. }
            | Account::User { quota_project_id: project, .. } => project.clone(),
            Account::External { .. } => None,
        }
    }

    pub fn issuer(&self) -> Result<Issuer, Error> {
        self.account.issuer().map_err(|cause| unusable(&self.path, cause))
    }

    fn read(path: &Path) -> Result<Self, Error> {
        let bytes = files::read_at_most(path, MAX_BYTES).map_err(|cause| unusable(path, cause))?;
        let account = serde_json::from_str(&text::decode(&bytes)).map_err(|cause| {
            // The parser quotes a value of the wrong type, which may be a secret.
            let quotes_value = cause.to_string().starts_with("invalid type");
            unusable(
                path,
                if quotes_value { "a value has the wrong type".to_owned() } else { cause.to_string() },
            )
        })?;
        Ok(Self { path: path.to_owned(), account })
    }
}

impl Account {
    fn issuer(&self) -> Result<Issuer, String> {
        let exchange = |url: &str, fields: &[(&'static str, &str)], proof| {
            let fields = fields.iter().map(|&(name, value)| (name, value.to_owned())).collect();
            address(url).map(|url| Exchange {
                url,
                headers: HeaderMap::new(),
                encoding: Encoding::Form,
                fields,
                proof,
            })
        };
        match self {
            Self::Service { client_email, private_key, token_uri, .. } => {
                let url = token_uri.as_deref().unwrap_or(TOKEN_ADDRESS);
                let key = jwt::SigningKey::from_pem(private_key).map(Box::new);
                let key = key.map_err(|cause| format!("`private_key` is unusable: {cause}"))?;
                let claims = json!({"iss": client_email, "scope": SCOPE, "aud": url});
                let fields = [("grant_type", "urn:ietf:params:oauth:grant-type:jwt-bearer")];
                exchange(url, &fields, ("assertion", Identity::Signed { key, claims })).map(Issuer::Exchange)
            }
            Self::User { client_id, client_secret, refresh_token, token_uri, .. } => {
                let fields = [
                    ("grant_type", "refresh_token"),
                    ("client_id", client_id),
                    ("client_secret", client_secret),
                ];
                let proof = ("refresh_token", Identity::Given(refresh_token.clone()));
                exchange(token_uri.as_deref().unwrap_or(TOKEN_ADDRESS), &fields, proof).map(Issuer::Exchange)
            }
            Self::External {
                audience,
                subject_token_type,
                token_url,
                service_account_impersonation_url: impersonation,
                credential_source,
            } => {
                let fields = [
                    ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
                    ("requested_token_type", "urn:ietf:params:oauth:token-type:access_token"),
                    ("audience", audience),
                    ("scope", SCOPE),
                    ("subject_token_type", subject_token_type),
                ];
                let exchange =
                    exchange(token_url, &fields, ("subject_token", credential_source.identity()?))?;
                Ok(match impersonation {
                    Some(url) => Issuer::Impersonation { exchange, url: address(url)?, scope: SCOPE },
                    None => Issuer::Exchange(exchange),
                })
            }
        }
    }
}

impl Source {
    fn identity(&self) -> Result<Identity, String> {
        let field = self.format.as_ref().and_then(|format| format.subject_token_field_name.clone());
        match (&self.file, &self.url) {
            (Some(path), _) => Ok(Identity::File { path: path.clone(), field }),
            (None, Some(url)) => {
                let header = |(name, value): (&String, &String)| {
                    Some((HeaderName::try_from(name).ok()?, secret_value(value)?))
                };
                let headers = self.headers.iter().map(header).collect::<Option<_>>();
                let headers = headers.ok_or("`credential_source` has a header that cannot be sent")?;
                Ok(Identity::Service { url: address(url)?, headers, field })
            }
            (None, None) => Err("`credential_source` must have a `file` or a `url`".to_owned()),
        }
    }
}

/// Clouds serve their metadata over plain HTTP, so this also keeps a file from sending us there.
fn address(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| url.scheme() == "https" || http::is_loopback(url));
    url.ok_or_else(|| {
        "its addresses must start with https://, and a metadata service is never asked".to_owned()
    })
}

fn unusable(path: &Path, cause: impl ToString) -> Error {
    Error::GoogleCredentials { file: path.display().to_string(), cause: cause.to_string() }
}
