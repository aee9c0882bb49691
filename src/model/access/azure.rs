//! Microsoft's two services, Azure OpenAI and Foundry, with a key or with an Entra identity.

use reqwest::header::HeaderMap;

use super::anthropic::gateway_headers;
use super::credential::Credential;
use super::identity::Identity;
use super::openai::CUSTOM_HEADERS;
use super::route::{Probe, Route, api_root, extend, short_prompt};
use super::setup::{Scheme, Setup};
use super::token::{Encoding, Exchange, Issuer};
use crate::model::error::Error;
use crate::model::wire::Protocol;

const AUTHORITY: &str = "https://login.microsoftonline.com";
const SCOPE: &str = "https://cognitiveservices.azure.com/.default";
/// `azure/login` sets no variables. It leaves Azure's program signed in.
const GET_TOKEN: &[&str] = &["az", "account", "get-access-token", "--scope", SCOPE, "--output", "json"];

pub fn openai_route(setup: &Setup<'_>) -> Result<Route, Error> {
    let base = setup.base("AZURE_OPENAI_ENDPOINT")?;
    let base = base.ok_or_else(|| setup.missing("its resource's address", "AZURE_OPENAI_ENDPOINT"))?;
    let root = api_root(&base, Protocol::Responses, "/openai/v1");
    let keys =
        [("AZURE_OPENAI_API_KEY", Scheme::Header("api-key")), ("AZURE_OPENAI_AD_TOKEN", Scheme::Bearer)];
    let mut route = Route::new(Protocol::Responses, &root, setup.id, credential(setup, &keys)?);
    route.headers.extend(setup.custom_headers(CUSTOM_HEADERS)?);
    // This lists models, and not the deployments by whose names they are called.
    route.probes.push(Probe::Credential(extend(&root, ["models"])));
    Ok(route)
}

pub fn foundry_route(setup: &Setup<'_>) -> Result<Route, Error> {
    let gateway = setup.base("ANTHROPIC_FOUNDRY_BASE_URL")?;
    let base = match (&gateway, setup.label(&["ANTHROPIC_FOUNDRY_RESOURCE"])?) {
        (Some(url), _) => url.clone(),
        (None, Some(resource)) => setup.address(&format!("https://{resource}.services.ai.azure.com"))?,
        (None, None) => return Err(setup.missing("its resource's name", "ANTHROPIC_FOUNDRY_RESOURCE")),
    };
    let root = api_root(&base, Protocol::Messages, "/anthropic/v1");
    let keys = [
        ("ANTHROPIC_FOUNDRY_API_KEY", Scheme::Header("x-api-key")),
        ("ANTHROPIC_FOUNDRY_AUTH_TOKEN", Scheme::Bearer),
    ];
    let mut route = Route::new(Protocol::Messages, &root, setup.id, credential(setup, &keys)?);
    route.headers.extend(gateway_headers(setup, gateway.as_ref())?);
    let url = extend(&root, ["messages", "count_tokens"]);
    route.probes.push(Probe::CountTokens { url, body: short_prompt(setup.id) });
    Ok(route)
}

/// One of the service's own `keys`, or else an Entra token for an application or for whoever `az` is signed in as.
fn credential(setup: &Setup<'_>, keys: &[(&'static str, Scheme); 2]) -> Result<Credential, Error> {
    if let Some(key) = setup.key(keys)? {
        return Ok(key);
    }
    if let Some(exchange) = application(setup)? {
        return Ok(setup.token("Microsoft Entra", Issuer::Exchange(exchange)));
    }
    let mut folders = std::env::split_paths(setup.var("PATH").unwrap_or_default());
    if !folders.any(|folder| folder.join(GET_TOKEN[0]).is_file()) {
        let remedy =
            "or AZURE_TENANT_ID and AZURE_CLIENT_ID with a secret or an OIDC token, or sign in with `az`";
        return Err(setup.missing("a credential", format!("{}, {remedy}", keys[0].0)));
    }
    let environment = setup.environment.clone();
    Ok(setup.token("Azure's program", Issuer::Program { command: GET_TOKEN, environment }))
}

/// The exchange for the application that the variables of Microsoft's SDKs name, if it has a proof.
fn application(setup: &Setup<'_>) -> Result<Option<Exchange>, Error> {
    let (Some(tenant), Some(client)) = (setup.var("AZURE_TENANT_ID"), setup.var("AZURE_CLIENT_ID")) else {
        return Ok(None);
    };
    let mut fields = vec![("grant_type", "client_credentials"), ("client_id", client), ("scope", SCOPE)];
    let oidc = setup.oidc(None, "AZURE_FEDERATED_TOKEN_FILE", "api://AzureADTokenExchange")?;
    let proof = match (setup.var("AZURE_CLIENT_SECRET"), oidc) {
        (Some(secret), _) => ("client_secret", Identity::Given(secret.to_owned())),
        (None, Some(identity)) => {
            fields.push(("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"));
            ("client_assertion", identity)
        }
        (None, None) => return Ok(None),
    };
    let authority = setup.url("AZURE_AUTHORITY_HOST")?.map_or_else(|| setup.address(AUTHORITY), Ok)?;
    Ok(Some(Exchange {
        url: extend(&authority, [tenant, "oauth2", "v2.0", "token"]),
        headers: HeaderMap::new(),
        encoding: Encoding::Form,
        fields: fields.into_iter().map(|(name, value)| (name, value.to_owned())).collect(),
        proof,
    }))
}
