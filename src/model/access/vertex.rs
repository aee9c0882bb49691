//! Google's Vertex AI: Claude through the Messages protocol, and other models through Chat Completions.

use reqwest::header::HeaderMap;
use serde_json::json;

use super::anthropic::gateway_headers;
use super::google::CredentialsFile;
use super::route::{Probe, Route, api_root, extend, short_prompt};
use super::setup::{Scheme, Setup};
use crate::model::error::Error;
use crate::model::wire::{Dialect, Protocol};

const PROJECTS: [&str; 2] = ["ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT"];
const ANTHROPIC_VERSION: &str = "2026-10-21";
const REGIONAL_SURCHARGE: f64 = 1.1;

pub fn route(setup: &Setup<'_>) -> Result<Route, Error> {
    let (credential, own_project) = match setup.key(&[("CLOUDSDK_AUTH_ACCESS_TOKEN", Scheme::Bearer)])? {
        Some(token) => (token, None),
        None => {
            let missing = || setup.missing("Google credentials", "GOOGLE_APPLICATION_CREDENTIALS");
            let file = CredentialsFile::find(setup.environment)?.ok_or_else(missing)?;
            (setup.token("Google", file.issuer()?), file.project())
        }
    };
    let project = PROJECTS.iter().find_map(|variable| setup.var(variable)).or(own_project.as_deref());
    let project = project.ok_or_else(|| setup.missing("a project", PROJECTS.join(" or ")))?;
    let region = setup.label(&["CLOUD_ML_REGION", "GOOGLE_CLOUD_LOCATION"])?.unwrap_or("global");
    let gateway = setup.base("ANTHROPIC_VERTEX_BASE_URL")?;
    let base = gateway.clone().map_or_else(|| setup.address(&format!("https://{}", host(region))), Ok)?;
    let location =
        extend(&api_root(&base, Protocol::Messages, "/v1"), ["projects", project, "locations", region]);

    let id = setup.id;
    let mut route = if id.starts_with("claude") {
        let models = extend(&location, ["publishers", "anthropic", "models"]);
        let mut body = short_prompt(id);
        body["anthropic_version"] = ANTHROPIC_VERSION.into();
        // The address names the model, and the body the version.
        Route {
            url: extend(&models, [&*format!("{id}:streamRawPredict")]),
            envelope: json!({"anthropic_version": ANTHROPIC_VERSION}),
            headers: HeaderMap::new(),
            probes: vec![Probe::CountTokens { url: extend(&models, ["count-tokens:rawPredict"]), body }],
            ..Route::new(Protocol::Messages, &models, id, credential)
        }
    } else {
        let id = if id.contains('/') { id.to_owned() } else { format!("google/{id}") };
        let dialect = if id.starts_with("google/") { Dialect::GEMINI } else { Dialect::PLAIN };
        Route::new(Protocol::Chat(dialect), &extend(&location, ["endpoints", "openapi"]), &id, credential)
    };
    route.headers.extend(gateway_headers(setup, gateway.as_ref())?);
    route.surcharge = if region == "global" { 1.0 } else { REGIONAL_SURCHARGE };
    Ok(route)
}

fn host(region: &str) -> String {
    match region {
        "global" => "aiplatform.googleapis.com".to_owned(),
        "us" | "eu" => format!("aiplatform.{region}.rep.googleapis.com"),
        _ => format!("{region}-aiplatform.googleapis.com"),
    }
}
