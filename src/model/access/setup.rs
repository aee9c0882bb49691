//! Reads one model's address and credential from the operator's variables.

use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use url::Url;

use super::credential::Credential;
use super::identity::Identity;
use super::token::{Issuer, Tokens};
use crate::model::error::Error;
use crate::settings::Environment;

/// A custom header whose name holds one of these carries a secret.
const SECRET_WORDS: [&str; 5] = ["auth", "cookie", "key", "secret", "token"];

pub struct Setup<'a> {
    /// `PROVIDER/NAME`.
    pub name: &'a str,
    /// What the provider calls the model.
    pub id: &'a str,
    /// The `base-url` setting, if it is meant for this provider.
    pub base_url: Option<&'a Url>,
    pub environment: &'a Environment,
    pub tokens: &'a Tokens,
}

/// How a key is sent.
#[derive(Clone, Copy)]
pub enum Scheme {
    Bearer,
    /// As it is, in the header of this lower-case name.
    Header(&'static str),
}

impl<'a> Setup<'a> {
    /// Values that were pasted into a CI's settings often end in a newline.
    pub fn var(&self, variable: &str) -> Option<&'a str> {
        self.environment.var(variable).map(str::trim).filter(|value| !value.is_empty())
    }

    pub fn required(&self, variable: &'static str, need: &'static str) -> Result<&'a str, Error> {
        self.var(variable).ok_or_else(|| self.missing(need, variable))
    }

    pub fn missing(&self, need: &'static str, remedy: impl Into<String>) -> Error {
        Error::Missing { model: self.name.to_owned(), need, remedy: remedy.into() }
    }

    pub fn url(&self, variable: &'static str) -> Result<Option<Url>, Error> {
        let parse = |text| Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let malformed = Error::Variable { variable, expected: "a URL that starts with http:// or https://" };
        self.var(variable).map(|text| parse(text).ok_or(malformed)).transpose()
    }

    /// The address that the operator gave, with `base-url` or else with the SDK's `variable`.
    pub fn base(&self, variable: &'static str) -> Result<Option<Url>, Error> {
        self.base_url.map_or_else(|| self.url(variable), |url| Ok(Some(url.clone())))
    }

    /// The first of `variables` that is set, as a region or another part of a host's name.
    pub fn label(&self, variables: &[&'static str]) -> Result<Option<&'a str>, Error> {
        match variables.iter().find_map(|&variable| Some((variable, self.var(variable)?))) {
            Some((variable, label))
                if !label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-') =>
            {
                Err(Error::Variable {
                    variable,
                    expected: "a name of letters, digits and dashes, not an address",
                })
            }
            found => Ok(found.map(|(_, label)| label)),
        }
    }

    /// An address that is built in, but for its labels.
    pub fn address(&self, text: &str) -> Result<Url, Error> {
        Url::parse(text).map_err(|_| self.missing("a valid address", "--base-url"))
    }

    /// The key in the first of `variables` that is set.
    pub fn key(&self, variables: &[(&'static str, Scheme)]) -> Result<Option<Credential>, Error> {
        let set =
            variables.iter().find_map(|&(variable, scheme)| Some((variable, scheme, self.var(variable)?)));
        let Some((variable, scheme, key)) = set else { return Ok(None) };
        let (name, value) = match scheme {
            Scheme::Bearer => (AUTHORIZATION, format!("Bearer {key}")),
            Scheme::Header(name) => (HeaderName::from_static(name), key.to_owned()),
        };
        Ok(Some(Credential::Header(name, secret_value(&value).ok_or(Error::MalformedKey(variable))?)))
    }

    pub fn token(&self, name: &'static str, issuer: Issuer) -> Credential {
        Credential::Token(self.tokens.share(name, issuer))
    }

    /// The headers in `variable`, which holds one `Name: value` on each line.
    pub fn custom_headers(&self, variable: &'static str) -> Result<HeaderMap, Error> {
        let header = |line: &str| {
            let (name, value) = line.split_once(':')?;
            let (name, mut value) = (name.trim(), HeaderValue::try_from(value.trim()).ok()?);
            value.set_sensitive(is_secret(name));
            Some((HeaderName::try_from(name).ok()?, value))
        };
        let lines = self.var(variable).unwrap_or_default().lines().filter(|line| !line.trim().is_empty());
        let headers = lines.map(header).collect::<Option<HeaderMap>>();
        headers.ok_or(Error::Variable { variable, expected: "one `Name: value` on each line" })
    }

    /// The CI job's OIDC token: from the variable `given`, from the `file` that a variable names, or else minted
    /// by GitHub Actions for `audience`.
    pub fn oidc(&self, given: Option<&str>, file: &str, audience: &str) -> Result<Option<Identity>, Error> {
        if let Some(path) = self.var(file) {
            return Ok(Some(Identity::File { path: path.into(), field: None }));
        }
        if let Some(token) = given.and_then(|variable| self.var(variable)) {
            return Ok(Some(Identity::Given(token.to_owned())));
        }
        let (Some(mut url), Some(Credential::Header(name, value))) = (
            self.url("ACTIONS_ID_TOKEN_REQUEST_URL")?,
            self.key(&[("ACTIONS_ID_TOKEN_REQUEST_TOKEN", Scheme::Bearer)])?,
        ) else {
            return Ok(None);
        };
        url.query_pairs_mut().append_pair("audience", audience);
        let headers = HeaderMap::from_iter([(name, value)]);
        Ok(Some(Identity::Service { url, headers, field: Some("value".to_owned()) }))
    }

    pub fn missing_oidc(&self, variable: &str) -> Error {
        let remedy = format!("`permissions: id-token: write` in a GitHub workflow, or {variable} elsewhere");
        self.missing("the job's OIDC token", remedy)
    }
}

/// Whether custom headers carry a credential, so that a gateway needs no other.
pub fn has_secret(headers: &HeaderMap) -> bool {
    headers.values().any(HeaderValue::is_sensitive)
}

/// The secrets among custom headers, without the word `Bearer`.
pub fn secret_header_values(headers: &str) -> impl Iterator<Item = String> {
    let secret = headers.lines().filter_map(|line| line.split_once(':')).filter(|(name, _)| is_secret(name));
    secret.filter_map(|(_, value)| value.split_whitespace().last()).map(str::to_owned)
}

/// A header's value that is kept out of messages.
pub fn secret_value(text: &str) -> Option<HeaderValue> {
    let mut value = HeaderValue::try_from(text).ok()?;
    value.set_sensitive(true);
    Some(value)
}

fn is_secret(header: &str) -> bool {
    SECRET_WORDS.iter().any(|word| header.to_lowercase().contains(word))
}
