//! The official SDKs' variables, and `doctor --online`.

use serde_json::{Value, json};

use super::RUN;
use super::provider::*;
use crate::support::http::{Response, Server};
use crate::support::*;

#[test]
fn anthropic_s_variables_reach_a_gateway() {
    let server = server_after([]);
    let world = using("")
        .env("ANTHROPIC_BASE_URL", format!("{}/gateway", server.url()))
        .env("ANTHROPIC_AUTH_TOKEN", "dummy-token\n")
        .env("ANTHROPIC_CUSTOM_HEADERS", "X-Team: a: b\r\n\r\n  X-Cost-Centre:7\n");
    world.run(RUN).ok();
    let request = &server.requests()[0];
    assert_eq!(
        (&*request.path, &request.json()["model"]),
        ("/gateway/v1/messages", &json!("claude-sonnet-5-6"))
    );
    assert_eq!(
        ["authorization", "x-api-key", "x-team", "x-cost-centre"].map(|name| request.header(name)),
        [Some("Bearer dummy-token"), None, Some("a: b"), Some("7")]
    );
}

#[test]
fn openai_s_variables_reach_a_gateway_and_a_header_s_secret_is_not_shown() {
    let server = server_after([refusal(401, json!({"message": "Bad key dummy-gateway-secret"}))]);
    let world = using("openai/m")
        .env("OPENAI_BASE_URL", format!("{}/v1", server.url()))
        .env("OPENAI_ORG_ID", "org-1")
        .env("OPENAI_PROJECT_ID", "proj-1")
        .env("OPENAI_CUSTOM_HEADERS", "Gateway-Key: dummy-gateway-secret");
    assert_lacks(&world.run(RUN).exits(4).says("Bad key").to_string(), "dummy-gateway-secret");
    let request = &server.requests()[0];
    assert_eq!(
        ["openai-organization", "openai-project", "gateway-key"].map(|name| request.header(name).unwrap()),
        ["org-1", "proj-1", "dummy-gateway-secret"]
    );
}

#[test]
fn a_repository_cannot_say_where_a_credential_goes() {
    let (operator_s, other) = (server_after([]), server_after([]));
    let world = using("openai/m").env("OPENAI_BASE_URL", operator_s.url()).env("OPENAI_API_KEY", MODEL_KEY);
    world.write(".env", format!("OPENAI_BASE_URL={}\n", other.url()));
    world.run(RUN).ok();
    world.write("nightcrew.yml", format!("base-url: {}\n", other.url()));
    world.run(RUN).exits(2).says("base-url");
    assert!(other.requests().is_empty());
}

/// The status and the detail of each check of a model that `doctor --online` makes.
pub fn online(world: &World) -> Vec<String> {
    let report = world.run(["doctor", "--online", "--json"]).json();
    let checks = report["checks"].as_array().unwrap().iter().filter(|check| check["name"] == "provider");
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    checks.map(|check| format!("{} {}", text(&check["status"]), text(&check["detail"]))).collect()
}

#[test]
fn doctor_asks_the_provider_only_when_told_to_and_never_generates() {
    let server = Server::start(|request| match &*request.path {
        _ if !request.headers.values().any(|value| value.ends_with(MODEL_KEY)) => Response::new(401, "Who?"),
        "/v1/models/good" | "/v1/key" => Response::json(200, &json!({})),
        "/v1/models" => Response::json(200, &json!({"data": [{"id": "good"}, {"id": "local:latest"}]})),
        "/v1/models/god" => refusal(404, json!({"type": "not_found_error", "message": "model: god"})),
        _ => Response::new(404, "No such route."),
    });
    served_by(&server, "anthropic/good").run(["doctor"]);
    assert!(server.requests().is_empty());

    for (model, expected) in [
        ("anthropic/good", "ok anthropic/good"),
        ("openai/good", "ok openai/good"),
        ("openrouter/good:nitro", "ok openrouter/good:nitro"),
        ("anthropic/god", "problem anthropic/god: the provider does not know this model"),
        ("groq/god", "problem groq/god: the provider does not know this model (it lists good, "),
        ("openai/behind-a-gateway", "warning openai/behind-a-gateway: the server did not answer"),
    ] {
        assert_has(&online(&served_by(&server, model))[0], expected);
    }
    let world = served_by(&server, "mistral/good").env("NIGHTCREW_FALLBACK", "mistral/local,mistral/good");
    assert_eq!(online(&world).len(), 2);
    let world = world.env("MISTRAL_API_KEY", "wrong");
    world.run(["doctor", "--online"]).exits(1).says("refused access");
    assert!(server.requests().iter().all(|request| request.method == "GET"));
}
