//! OpenAI's own API, or a gateway in front of it.

use reqwest::header::{HeaderMap, HeaderValue};

use super::credential::Credential;
use super::route::{Probe, Route, api_root, extend};
use super::setup::{Scheme, Setup, has_secret};
use super::token::{Encoding, Exchange, Issuer};
use crate::model::error::Error;
use crate::model::wire::Protocol;

pub const CHOSEN_BY: &[&str] = &["OPENAI_API_KEY", IDENTITY_PROVIDER];
pub const CUSTOM_HEADERS: &str = "OPENAI_CUSTOM_HEADERS";
const IDENTITY_PROVIDER: &str = "OPENAI_IDENTITY_PROVIDER_ID";
const ADDRESS: &str = "https://api.openai.com/v1";
const TOKEN_ADDRESS: &str = "https://auth.openai.com/oauth/token";

pub fn route(setup: &Setup<'_>) -> Result<Route, Error> {
    let base = setup.base("OPENAI_BASE_URL")?.map_or_else(|| setup.address(ADDRESS), Ok)?;
    let root = api_root(&base, Protocol::Responses, "");
    let custom = setup.custom_headers(CUSTOM_HEADERS)?;
    let credential = match (setup.key(&[("OPENAI_API_KEY", Scheme::Bearer)])?, setup.var(IDENTITY_PROVIDER)) {
        (Some(key), _) => key,
        (None, Some(provider)) => setup.token("OpenAI", federation(setup, provider)?),
        (None, None) if has_secret(&custom) => Credential::None,
        (None, None) => {
            return Err(
                setup.missing("a key", format!("OPENAI_API_KEY, or {IDENTITY_PROVIDER} for keyless access"))
            );
        }
    };
    let mut route = Route::new(Protocol::Responses, &root, setup.id, credential);
    for (variable, header) in
        [("OPENAI_ORG_ID", "openai-organization"), ("OPENAI_PROJECT_ID", "openai-project")]
    {
        if let Some(id) = setup.var(variable) {
            let malformed = |_| Error::Variable { variable, expected: "an id on one line" };
            route.headers.insert(header, HeaderValue::try_from(id).map_err(malformed)?);
        }
    }
    route.headers.extend(custom);
    route.probes.push(Probe::Model(extend(&root, ["models", setup.id])));
    Ok(route)
}

fn federation(setup: &Setup<'_>, provider: &str) -> Result<Issuer, Error> {
    let audience = setup.var("NIGHTCREW_OPENAI_AUDIENCE").unwrap_or(ADDRESS);
    let identity = setup.oidc(Some("OPENAI_IDENTITY_TOKEN"), "OPENAI_IDENTITY_TOKEN_FILE", audience)?;
    let identity = identity.ok_or_else(|| setup.missing_oidc("OPENAI_IDENTITY_TOKEN"))?;
    let fields = [
        ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
        ("subject_token_type", "urn:ietf:params:oauth:token-type:jwt"),
        ("identity_provider_id", provider),
        ("service_account_id", setup.required("OPENAI_SERVICE_ACCOUNT_ID", "its service account")?),
    ];
    Ok(Issuer::Exchange(Exchange {
        url: setup.url("NIGHTCREW_OPENAI_TOKEN_URL")?.map_or_else(|| setup.address(TOKEN_ADDRESS), Ok)?,
        headers: HeaderMap::new(),
        encoding: Encoding::Json,
        fields: fields.map(|(name, value)| (name, value.to_owned())).into(),
        proof: ("subject_token", identity),
    }))
}
