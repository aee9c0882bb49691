//! Checks a credential and a model's name with requests that generate nothing.

use serde_json::Value;

use super::access::{Probe, Route};
use super::failure::{Failure, FailureKind, SetupFault};
use super::transport;
use crate::text;

const NAMES_SHOWN: usize = 8;

/// How far a check got without finding a fault.
pub enum Checked {
    /// The provider accepted the credential and knows the model.
    Fully,
    /// With what could not be checked, and why.
    Partly(String),
}

pub async fn check(route: &Route, id: &str) -> Result<Checked, Failure> {
    // Preparing any request gets the token, where one is needed.
    route.request(&route.url, None).await?;
    let mut checked = Checked::Partly("its provider has no check that generates nothing".to_owned());
    for probe in &route.probes {
        let (url, body) = match probe {
            Probe::Credential(url) | Probe::Model(url) | Probe::List { url, .. } => (url, None),
            Probe::CountTokens { url, body } => (url, Some(body.to_string().into())),
        };
        let answer = match transport::fetch(route.request(url, body).await?).await {
            Ok(answer) => serde_json::from_str(&answer).unwrap_or_default(),
            // Many gateways pass on nothing but the route that generates.
            Err(Failure {
                kind: FailureKind::Setup(SetupFault::Address) | FailureKind::Rejected,
                message,
                ..
            }) => {
                return Ok(Checked::Partly(format!("the server did not answer the check ({message})")));
            }
            Err(failure) => return Err(failure),
        };
        checked = match probe {
            _ if !Value::is_object(&answer) => Checked::Partly("the server's answer is not JSON".to_owned()),
            Probe::Credential(_) => Checked::Partly(
                "the credential works, but only generating would show that the name does".to_owned(),
            ),
            Probe::Model(_) | Probe::CountTokens { .. } => Checked::Fully,
            Probe::List { is_complete, .. } => match find(id, &answer) {
                Ok(()) => Checked::Fully,
                Err(others) if *is_complete => {
                    return Err(Failure::new(FailureKind::Setup(SetupFault::ModelName), others));
                }
                Err(others) => Checked::Partly(format!("the server does not list this name ({others})")),
            },
        };
    }
    Ok(checked)
}

/// Looks for `id` in a list of models, and otherwise says which names are most like it.
fn find(id: &str, list: &Value) -> Result<(), String> {
    let models = list["data"].as_array().into_iter().flatten();
    let mut names: Vec<_> = models.filter_map(|model| model["id"].as_str()).collect();
    // Ollama lists `NAME:latest` and Gemini `models/NAME`. OpenRouter takes `NAME:nitro` for `NAME`.
    let is_it = |name: &&str| {
        let mut shortened =
            [name.strip_suffix(":latest"), name.strip_prefix("models/"), Some(*name)].into_iter().flatten();
        shortened.any(|name| name == id) || id.split_once(':').is_some_and(|(plain, _)| plain == *name)
    };
    if names.iter().any(is_it) {
        return Ok(());
    }
    names.sort_by_cached_key(|name| strsim::levenshtein(name, id));
    let listed = if names.is_empty() { "no model".to_owned() } else { text::some_of(&names, NAMES_SHOWN) };
    Err(text::one_line(&format!("it lists {listed}"), 1000))
}
