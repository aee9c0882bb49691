//! Anthropic's own API, or a gateway in front of it.

use reqwest::header::{HeaderMap, HeaderValue};
use url::Url;

use super::credential::Credential;
use super::route::{Probe, Route, api_root, extend};
use super::setup::{Scheme, Setup, has_secret};
use super::token::{Encoding, Exchange, Issuer};
use crate::model::error::Error;
use crate::model::wire::Protocol;

pub const CHOSEN_BY: &[&str] = &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", RULE];
pub const CUSTOM_HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
const RULE: &str = "ANTHROPIC_FEDERATION_RULE_ID";
const ADDRESS: &str = "https://api.anthropic.com";
const BETA: &str = "anthropic-beta";

pub fn route(setup: &Setup<'_>) -> Result<Route, Error> {
    let base = setup.base("ANTHROPIC_BASE_URL")?.map_or_else(|| setup.address(ADDRESS), Ok)?;
    let root = api_root(&base, Protocol::Messages, "/v1");
    let mut headers = setup.custom_headers(CUSTOM_HEADERS)?;
    let keys = [("ANTHROPIC_API_KEY", Scheme::Header("x-api-key")), ("ANTHROPIC_AUTH_TOKEN", Scheme::Bearer)];
    let credential = match (setup.key(&keys)?, setup.var(RULE)) {
        (Some(key), _) => key,
        (None, Some(rule)) => {
            let token = setup.token("Anthropic", federation(setup, &root, rule, headers.clone())?);
            headers.append(BETA, HeaderValue::from_static("oauth-2025-04-20"));
            token
        }
        (None, None) if has_secret(&headers) => Credential::None,
        (None, None) => {
            return Err(setup.missing("a key", format!("ANTHROPIC_API_KEY, or {RULE} for keyless access")));
        }
    };
    let mut route = Route::new(Protocol::Messages, &root, setup.id, credential);
    route.headers.extend(headers);
    route.probes.push(Probe::Model(extend(&root, ["models", setup.id])));
    Ok(route)
}

/// The custom headers for a Claude model in a cloud. They are a gateway's, so the cloud itself gets none.
pub fn gateway_headers(setup: &Setup<'_>, gateway: Option<&Url>) -> Result<HeaderMap, Error> {
    gateway.map_or_else(|| Ok(HeaderMap::new()), |_| setup.custom_headers(CUSTOM_HEADERS))
}

fn federation(setup: &Setup<'_>, root: &Url, rule: &str, mut headers: HeaderMap) -> Result<Issuer, Error> {
    let audience = setup.var("NIGHTCREW_ANTHROPIC_AUDIENCE").unwrap_or(ADDRESS);
    let identity = setup.oidc(Some("ANTHROPIC_IDENTITY_TOKEN"), "ANTHROPIC_IDENTITY_TOKEN_FILE", audience)?;
    let identity = identity.ok_or_else(|| setup.missing_oidc("ANTHROPIC_IDENTITY_TOKEN"))?;
    let fields = [
        ("grant_type", Some("urn:ietf:params:oauth:grant-type:jwt-bearer")),
        ("federation_rule_id", Some(rule)),
        ("organization_id", Some(setup.required("ANTHROPIC_ORGANIZATION_ID", "its organisation")?)),
        ("service_account_id", setup.var("ANTHROPIC_SERVICE_ACCOUNT_ID")),
        ("workspace_id", setup.var("ANTHROPIC_WORKSPACE_ID")),
    ];
    headers.insert(BETA, HeaderValue::from_static("oauth-2025-04-20,oidc-federation-2026-04-01"));
    Ok(Issuer::Exchange(Exchange {
        url: extend(root, ["oauth", "token"]),
        headers,
        encoding: Encoding::Json,
        fields: fields.into_iter().filter_map(|(name, value)| Some((name, value?.to_owned()))).collect(),
        proof: ("assertion", identity),
    }))
}
