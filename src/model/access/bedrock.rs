//! Amazon Bedrock, through its routes that speak Anthropic's and OpenAI's protocols.

use aws_credential_types::Credentials;

use super::anthropic::gateway_headers;
use super::credential::Credential;
use super::route::{Route, api_root};
use super::setup::{Scheme, Setup};
use super::sigv4::Signer;
use crate::model::error::Error;
use crate::model::wire::{Dialect, Protocol};

const REGIONS: [&str; 2] = ["AWS_REGION", "AWS_DEFAULT_REGION"];

pub fn route(setup: &Setup<'_>) -> Result<Route, Error> {
    let (id, region) = (setup.id, setup.label(&REGIONS)?);
    let required_region = || region.ok_or_else(|| setup.missing("a region", REGIONS[0]));

    // Mantle is Bedrock's second host. Its ids start at the maker's name, with no region in front.
    let has_mantle_id = id.starts_with("anthropic.") || id.starts_with("openai.") && !id.contains(':');
    let runtime = setup.base("ANTHROPIC_BEDROCK_BASE_URL")?;
    let mantle = setup.url("ANTHROPIC_BEDROCK_MANTLE_BASE_URL")?.filter(|_| setup.base_url.is_none());
    let (gateway, is_mantle) = match (runtime, mantle) {
        (runtime, Some(mantle)) if has_mantle_id || runtime.is_none() => (Some(mantle), true),
        (Some(url), _) => {
            let is_mantle = url.host_str().is_some_and(|host| host.contains("bedrock-mantle"));
            (Some(url), is_mantle)
        }
        (None, _) => (None, has_mantle_id),
    };
    let mut base = match &gateway {
        Some(url) => url.clone(),
        None if is_mantle => {
            setup.address(&format!("https://bedrock-mantle.{}.api.aws", required_region()?))?
        }
        None => setup.address(&format!("https://bedrock-runtime.{}.amazonaws.com", required_region()?))?,
    };

    let protocol = protocol(id);
    let is_messages = protocol == Protocol::Messages;
    if !is_messages {
        let path = base.path().trim_end_matches('/').trim_end_matches("/anthropic").to_owned();
        base.set_path(&path);
    }
    let root = api_root(&base, protocol, if is_messages { "/anthropic/v1" } else { "/openai/v1" });

    let scheme = if is_messages && !is_mantle { Scheme::Header("x-api-key") } else { Scheme::Bearer };
    let credential =
        match (setup.key(&[("AWS_BEARER_TOKEN_BEDROCK", scheme)])?, setup.var("AWS_ACCESS_KEY_ID")) {
            (Some(key), _) => key,
            (None, Some(key_id)) => {
                let secret = setup.required("AWS_SECRET_ACCESS_KEY", "the secret of its access key")?;
                let session = setup.var("AWS_SESSION_TOKEN").map(str::to_owned);
                Credential::Aws(Signer {
                    credentials: Credentials::new(key_id, secret, session, None, "environment"),
                    region: required_region()?.to_owned(),
                    service: if is_mantle { "bedrock-mantle" } else { "bedrock" },
                })
            }
            (None, None) => {
                let remedy = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_BEARER_TOKEN_BEDROCK";
                return Err(setup.missing("AWS credentials", remedy));
            }
        };
    let mut route = Route::new(protocol, &root, id, credential);
    route.headers.extend(gateway_headers(setup, gateway.as_ref())?);
    route.surcharge = match region {
        _ if id.contains("global.") => 1.0,
        Some(region) if region.starts_with("us-gov") => 1.2,
        _ => 1.1,
    };
    Ok(route)
}

/// The ARN of an application's inference profile does not name its model, and is taken to stand for Claude.
fn protocol(id: &str) -> Protocol {
    if id.contains("anthropic.") || id.contains(":application-inference-profile/") {
        Protocol::Messages
    } else if id.contains("openai.") && !id.contains("gpt-oss") {
        Protocol::Responses
    } else {
        Protocol::Chat(Dialect::PLAIN)
    }
}
