//! How each provider is reached: the address, the headers and the credential.
//!
//! All of it comes from the operator's environment and from `base-url`. A repository can choose the model, whose
//! name goes into an address only as one escaped path segment. No credential is ever sought from a cloud's
//! metadata service.

pub mod anthropic;
pub mod azure;
pub mod bedrock;
mod chat_api;
mod credential;
mod google;
mod identity;
pub mod openai;
mod route;
mod setup;
mod sigv4;
mod token;
pub mod vertex;

pub use self::chat_api::ChatApi;
pub use self::route::{Probe, Route, extend};
pub use self::setup::Setup;
pub use self::token::Tokens;
use crate::settings::Environment;

/// The credentials of the providers that have a file here.
pub const SECRET_VARIABLES: &[&str] = &[
    "ACTIONS_ID_TOKEN_REQUEST_TOKEN",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "ANTHROPIC_FOUNDRY_AUTH_TOKEN",
    "ANTHROPIC_IDENTITY_TOKEN",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AZURE_CLIENT_SECRET",
    "AZURE_OPENAI_AD_TOKEN",
    "AZURE_OPENAI_API_KEY",
    "CLOUDSDK_AUTH_ACCESS_TOKEN",
    "OPENAI_API_KEY",
    "OPENAI_IDENTITY_TOKEN",
];

/// The secrets that are not a variable's whole value: those in custom headers and in Google's credentials file.
pub fn embedded_secrets(environment: &Environment) -> impl Iterator<Item = String> {
    let headers = [anthropic::CUSTOM_HEADERS, openai::CUSTOM_HEADERS].into_iter();
    let headers =
        headers.filter_map(|variable| environment.var(variable)).flat_map(setup::secret_header_values);
    headers.chain(google::secrets(environment))
}

#[cfg(test)]
mod tests;
