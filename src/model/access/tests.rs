//! The addresses of the real services, which the tests against loopback servers cannot see. Nothing is sent.

use serde_json::json;

use super::*;
use crate::model::error::Error;
use crate::model::provider::Provider;

const KEYS: [&str; 8] = [
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_FOUNDRY_API_KEY",
    "AWS_BEARER_TOKEN_BEDROCK",
    "AZURE_OPENAI_API_KEY",
    "CLOUDSDK_AUTH_ACCESS_TOKEN",
    "GEMINI_API_KEY",
    "GROQ_API_KEY",
    "OPENAI_API_KEY",
];

/// `variables` holds `NAME=value` words, and `base-url=URL` for that setting.
fn route(name: &str, variables: &str) -> Result<Route, Error> {
    let given = variables.split_whitespace().filter_map(|word| word.split_once('='));
    let environment: Environment = KEYS.map(|key| (key, "dummy")).into_iter().chain(given).collect();
    let base_url = environment.var("base-url").map(|url| url.parse().unwrap());
    let (provider, id) = Provider::of(name)?;
    provider.route(&Setup {
        name,
        id,
        base_url: base_url.as_ref(),
        environment: &environment,
        tokens: &Tokens::default(),
    })
}

#[test]
fn a_base_address_may_be_given_in_any_usual_form() {
    for (name, variables, expected) in [
        ("anthropic/m", "ANTHROPIC_BASE_URL=https://a.test", "/v1/messages"),
        (
            "anthropic/m",
            "ANTHROPIC_BASE_URL=https://b.test base-url=https://a.test/gate/",
            "/gate/v1/messages",
        ),
        ("anthropic/m", "base-url=https://a.test/v1/messages", "/v1/messages"),
        ("openai/m", "OPENAI_BASE_URL=https://a.test/v1/", "/v1/responses"),
        ("openai/m", "OPENAI_BASE_URL=https://a.test/gate/openai", "/gate/openai/responses"),
        ("compatible/m", "base-url=https://a.test", "/v1/chat/completions"),
        ("compatible/m", "base-url=https://a.test/v4?version=1", "/v4/chat/completions?version=1"),
        ("compatible/m", "base-url=https://a.test/v1/chat/completions", "/v1/chat/completions"),
        ("groq/m", "GROQ_BASE_URL=https://a.test", "/openai/v1/chat/completions"),
        ("gemini/m", "GOOGLE_GEMINI_BASE_URL=https://a.test/v1beta", "/v1beta/openai/chat/completions"),
        ("azure/m", "AZURE_OPENAI_ENDPOINT=https://a.test/", "/openai/v1/responses"),
        ("azure/m", "AZURE_OPENAI_ENDPOINT=https://a.test/openai/v1/", "/openai/v1/responses"),
        ("foundry/m", "ANTHROPIC_FOUNDRY_BASE_URL=https://a.test/anthropic/", "/anthropic/v1/messages"),
        (
            "bedrock/openai.gpt-6-luna",
            "ANTHROPIC_BEDROCK_MANTLE_BASE_URL=https://a.test/anthropic",
            "/openai/v1/responses",
        ),
    ] {
        assert_eq!(
            route(name, variables).unwrap().url.as_str(),
            format!("https://a.test{expected}"),
            "{variables}"
        );
    }
}

#[test]
fn each_cloud_s_address_and_surcharge_follow_from_the_model_and_the_region() {
    let runtime = "bedrock-runtime.eu-west-1.amazonaws.com";
    let claude = "publishers/anthropic/models/claude-x:streamRawPredict";
    for (name, region, expected, surcharge) in [
        ("bedrock/global.anthropic.claude-x", "", format!("{runtime}/anthropic/v1/messages"), 1.0),
        ("bedrock/eu.openai.gpt-6-luna", "", format!("{runtime}/openai/v1/responses"), 1.1),
        ("bedrock/openai.gpt-oss-120b-1:0", "", format!("{runtime}/openai/v1/chat/completions"), 1.1),
        ("bedrock/anthropic.claude-x", "", "bedrock-mantle.eu-west-1.api.aws/anthropic/v1/messages".into(), 1.1),
        ("vertex/claude-x", "", format!("aiplatform.googleapis.com/v1/projects/p/locations/global/{claude}"), 1.0),
        ("vertex/claude-x", "eu", format!("aiplatform.eu.rep.googleapis.com/v1/projects/p/locations/eu/{claude}"), 1.1),
        (
            "vertex/gemini-x",
            "us-east5",
            "us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/endpoints/openapi/chat/completions".into(),
            1.1,
        ),
        ("foundry/claude-x", "", "r.services.ai.azure.com/anthropic/v1/messages".into(), 1.0),
    ] {
        let fixed = "AWS_DEFAULT_REGION=eu-west-1 GOOGLE_CLOUD_PROJECT=p ANTHROPIC_FOUNDRY_RESOURCE=r";
        let route = route(name, &format!("{fixed} CLOUD_ML_REGION={region}")).unwrap();
        assert_eq!((route.url.to_string(), route.surcharge), (format!("https://{expected}"), surcharge));
    }
}

#[test]
fn a_model_s_name_cannot_change_where_a_request_goes() {
    let url = route("vertex/claude/../../x?y#z", "GOOGLE_CLOUD_PROJECT=p").unwrap().url;
    assert!(
        url.as_str().ends_with("/anthropic/models/claude%2F..%2F..%2Fx%3Fy%23z:streamRawPredict"),
        "{url}"
    );
}

#[test]
fn a_gateway_s_headers_are_not_sent_to_a_cloud_itself() {
    let has_header = |more| {
        let variables = format!("ANTHROPIC_FOUNDRY_RESOURCE=r ANTHROPIC_CUSTOM_HEADERS=x-key:secret {more}");
        route("foundry/m", &variables).unwrap().headers.contains_key("x-key")
    };
    assert_eq!(["", "ANTHROPIC_FOUNDRY_BASE_URL=https://a.test"].map(has_header), [false, true]);
}

#[test]
fn google_s_identity_comes_only_from_a_file_or_over_https() {
    for (source, refusal) in [
        (json!({"url": "https://ci.test/token"}), None),
        (json!({"file": "token"}), None),
        (json!({"url": "http://plain.test/token"}), Some("must start with https://")),
        (json!({"executable": {"command": "true"}}), Some("must have a `file` or a `url`")),
    ] {
        let account = json!({
            "type": "external_account", "audience": "a", "subject_token_type": "t",
            "token_url": "https://sts.test/token", "credential_source": source,
        });
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, format!("\u{feff}{account:#}")).unwrap();
        let path = file.path().to_str().unwrap();
        let environment = Environment::from_iter([("GOOGLE_APPLICATION_CREDENTIALS", path)]);
        let issuer = google::CredentialsFile::find(&environment).unwrap().unwrap().issuer();
        match (issuer.err().map(|error| error.to_string()), refusal) {
            (Some(error), Some(refusal)) => assert!(error.contains(refusal), "{error}"),
            (error, _) => assert_eq!(error.as_deref(), refusal),
        }
    }
}
