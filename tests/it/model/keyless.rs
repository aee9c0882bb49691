//! Access through the CI job's OIDC token.

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use super::RUN;
use super::provider::*;
use crate::support::http::{Request, Response, Server};
use crate::support::*;

/// GitHub's token service, a token exchange whose tokens last `seconds`, and a model that takes two turns.
/// JWTs and access tokens are numbered.
pub fn services(seconds: u32) -> Server {
    let (jwts, tokens) = (AtomicU32::new(1), AtomicU32::new(1));
    let next =
        |kind: &str, counter: &AtomicU32| format!("dummy-{kind}-{}", counter.fetch_add(1, Ordering::SeqCst));
    Server::start(move |request| match &*request.path {
        "/oidc" if request.header("authorization") == Some("Bearer dummy-job-secret") => {
            Response::json(200, &json!({"value": next("jwt", &jwts)}))
        }
        path if path.ends_with("/token") => {
            Response::json(200, &json!({"access_token": next("token", &tokens), "expires_in": seconds}))
        }
        _ if request.json().to_string().contains("second-turn") => finish(request),
        _ => calling(request, "Bash", &json!({"command": "env # second-turn"})),
    })
}

/// A GitHub job with `id-token: write`.
pub fn job(server: &Server, model: &str) -> World {
    using(model)
        .env("ACTIONS_ID_TOKEN_REQUEST_URL", format!("{}/oidc?api-version=2.0", server.url()))
        .env("ACTIONS_ID_TOKEN_REQUEST_TOKEN", "dummy-job-secret")
}

pub fn to(server: &Server, ending: &str) -> Vec<Request> {
    server.requests().into_iter().filter(|request| request.path.ends_with(ending)).collect()
}

pub fn bearers(requests: &[Request]) -> Vec<&str> {
    requests
        .iter()
        .map(|request| request.header("authorization").unwrap().strip_prefix("Bearer ").unwrap())
        .collect()
}

fn anthropic(server: &Server) -> World {
    job(server, "")
        .env("ANTHROPIC_BASE_URL", server.url())
        .env("ANTHROPIC_FEDERATION_RULE_ID", "rule")
        .env("ANTHROPIC_ORGANIZATION_ID", "org")
        .env("ANTHROPIC_SERVICE_ACCOUNT_ID", "account")
}

#[test]
fn anthropic_s_token_is_fetched_once_and_agents_see_nothing_of_it() {
    let server = services(3600);
    anthropic(&server).run(RUN).ok();
    assert_eq!(
        Value::from_iter(to(&server, "/oidc").remove(0).query),
        json!({"api-version": "2.0", "audience": "https://api.anthropic.com"})
    );
    let [exchange] = &to(&server, "/v1/oauth/token")[..] else { panic!("not one exchange") };
    assert_eq!(exchange.header("anthropic-beta"), Some("oauth-2025-04-20,oidc-federation-2026-04-01"));
    let expected = json!({
        "grant_type": "urn:ietf:params:oauth:grant-type:jwt-bearer", "assertion": "dummy-jwt-1",
        "federation_rule_id": "rule", "organization_id": "org", "service_account_id": "account",
    });
    assert_eq!(exchange.json(), expected);
    let calls = to(&server, "/v1/messages");
    assert_eq!(
        (bearers(&calls), calls[0].header("anthropic-beta")),
        (vec!["dummy-token-1"; 2], Some("oauth-2025-04-20"))
    );
    assert_lacks(&calls[1].json().to_string(), "ACTIONS_ID_TOKEN");
}

#[test]
fn openai_s_token_is_renewed_with_a_new_jwt_when_it_ends() {
    let server = services(0);
    let world = job(&server, "")
        .env("OPENAI_BASE_URL", server.url())
        .env("NIGHTCREW_OPENAI_TOKEN_URL", format!("{}/oauth/token", server.url()))
        .env("OPENAI_IDENTITY_PROVIDER_ID", "provider")
        .env("OPENAI_SERVICE_ACCOUNT_ID", "account");
    world.run(RUN).ok();
    assert_eq!(to(&server, "/oidc")[0].query["audience"], "https://api.openai.com/v1");
    let expected = json!({
        "grant_type": "urn:ietf:params:oauth:grant-type:token-exchange", "subject_token": "dummy-jwt-2",
        "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "identity_provider_id": "provider", "service_account_id": "account",
    });
    assert_eq!(to(&server, "/oauth/token")[1].json(), expected);
    assert_eq!(bearers(&to(&server, "/responses")), ["dummy-token-1", "dummy-token-2"]);
}

#[test]
fn a_given_jwt_is_exchanged_once_for_all_agents_and_models() {
    let server = services(3600);
    let world = anthropic(&server)
        .file("../jwt", "dummy-given-jwt\r\n")
        .file("../mission.yml", "goal: Look\ntasks: [{id: a, brief: A}, {id: b, brief: B, role: frontend}]\n")
        .env("ANTHROPIC_IDENTITY_TOKEN_FILE", "../jwt")
        .env("NIGHTCREW_MODELS", "{frontend: anthropic/claude-haiku-5-5}");
    world.run(["run", "--mission", "../mission.yml", "--review", "off"]).ok();
    let assertions: Vec<_> = to(&server, "/token").iter().map(|it| it.json()["assertion"].clone()).collect();
    assert_eq!((assertions, to(&server, "/messages").len()), (vec![json!("dummy-given-jwt")], 4));
}

#[test]
fn a_key_wins_over_federation() {
    let server = services(3600);
    anthropic(&server).env("ANTHROPIC_API_KEY", MODEL_KEY).run(RUN).ok();
    assert!(server.requests().iter().all(|request| request.header("x-api-key") == Some(MODEL_KEY)));
}

#[test]
fn an_exchange_that_is_down_is_tried_again_and_a_refused_token_is_replaced() {
    let token = |name| Response::json(200, &json!({"access_token": name, "expires_in": 3600}));
    let server =
        server_after([Response::new(504, ""), token("old"), Response::new(401, "Expired"), token("new")]);
    let world = anthropic(&server).env("ANTHROPIC_IDENTITY_TOKEN", "dummy-jwt").env("NIGHTCREW_PRICE", "1,1");
    assert_eq!(world.run(RUN).ok().json()["cost_usd"], 0.0011);
    assert_eq!(bearers(&to(&server, "/messages")), ["old", "new"]);
}

#[test]
fn a_refused_identity_stops_the_mission_and_is_not_shown() {
    let said = json!({"error": "invalid_grant", "error_description": "No rule matches dummy-given-jwt"});
    let server = server_after([Response::json(400, &said)]);
    let world =
        anthropic(&server).file("../jwt", "dummy-given-jwt").env("ANTHROPIC_IDENTITY_TOKEN_FILE", "../jwt");
    let run =
        world.run(RUN).exits(4).says("cannot get an access token from Anthropic: HTTP 400: No rule matches");
    assert_lacks(&run.to_string(), "dummy-given-jwt");
    assert_eq!(server.requests().len(), 1);
}
