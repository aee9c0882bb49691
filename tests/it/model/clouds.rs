//! Bedrock, Vertex, Azure OpenAI and Foundry, each with the credentials that its GitHub Action leaves.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use ring::{digest, hmac};
use serde_json::{Value, json};

use super::RUN;
use super::gateways::online;
use super::keyless::{bearers, job, services, to};
use super::provider::*;
use crate::support::http::{Request, Response, Server};
use crate::support::*;

fn openssl(world: &World, arguments: &str) -> String {
    Run::of(world.program("openssl").args(arguments.split(' '))).ok().stdout
}

/// Signature Version 4 as AWS works it out from the request that arrives.
fn aws_authorization(request: &Request, secret: &str, service: &str) -> String {
    let hex = |bytes: &[u8]| String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")));
    let hash = |bytes: &[u8]| hex(digest::digest(&digest::SHA256, bytes).as_ref());
    let mac = |key: Vec<u8>, text: &str| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes()).as_ref().to_vec()
    };
    let names = Vec::from_iter(
        ["host", "x-amz-date", "x-amz-security-token"]
            .into_iter()
            .filter(|name| request.header(name).is_some()),
    );
    let headers = String::from_iter(names.iter().map(|name| format!("{name}:{}\n", request.headers[*name])));
    let (names, time) = (names.join(";"), &request.headers["x-amz-date"]);
    let canonical = format!("POST\n{}\n\n{headers}\n{names}\n{}", request.path, hash(&request.body));
    let scope = format!("{}/eu-west-1/{service}/aws4_request", &time[..8]);
    let key = scope.split('/').fold(format!("AWS4{secret}").into_bytes(), mac);
    let signature =
        hex(&mac(key, &format!("AWS4-HMAC-SHA256\n{time}\n{scope}\n{}", hash(canonical.as_bytes()))));
    format!("AWS4-HMAC-SHA256 Credential=DUMMYID/{scope}, SignedHeaders={names}, Signature={signature}")
}

#[test]
fn bedrock_requests_are_signed_for_their_service_and_priced_for_their_region() {
    let server = server_after([]);
    for (id, variable, session, path, service, cost) in [
        (
            "global.anthropic.claude-sonnet-5-6",
            "BEDROCK",
            "dummy-session",
            "/anthropic/v1/messages",
            "bedrock",
            0.003,
        ),
        (
            "anthropic.claude-sonnet-5-6",
            "BEDROCK_MANTLE",
            "",
            "/anthropic/v1/messages",
            "bedrock-mantle",
            0.0033,
        ),
        ("eu.openai.gpt-6.2-sol", "BEDROCK", "", "/openai/v1/responses", "bedrock", 0.0033),
        ("qwen.qwen3-32b", "BEDROCK", "", "/openai/v1/chat/completions", "bedrock", 0.00021),
    ] {
        let world = using(&format!("bedrock/{id}"))
            .env(&format!("ANTHROPIC_{variable}_BASE_URL"), server.url())
            .env("AWS_REGION", "eu-west-1")
            .env("AWS_ACCESS_KEY_ID", "DUMMYID")
            .env("AWS_SECRET_ACCESS_KEY", "dummy-secret")
            .env("AWS_SESSION_TOKEN", session);
        assert_eq!(world.run(RUN).ok().json()["cost_usd"], cost, "{id}");
        let request = server.requests().pop().unwrap();
        assert_eq!((&*request.path, &request.json()["model"]), (path, &json!(id)));
        assert_eq!(request.header("x-amz-security-token").unwrap_or_default(), session);
        assert_eq!(request.headers["authorization"], aws_authorization(&request, "dummy-secret", service));
    }
}

#[test]
fn each_cloud_takes_its_key_in_its_own_header() {
    let server = server_after([]);
    for (model, address, key, path, header) in [
        (
            "bedrock/us.anthropic.m",
            "ANTHROPIC_BEDROCK_BASE_URL",
            "AWS_BEARER_TOKEN_BEDROCK",
            "/anthropic/v1/messages",
            "x-api-key",
        ),
        (
            "bedrock/anthropic.m",
            "ANTHROPIC_BEDROCK_MANTLE_BASE_URL",
            "AWS_BEARER_TOKEN_BEDROCK",
            "/anthropic/v1/messages",
            "authorization",
        ),
        ("azure/m", "AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY", "/openai/v1/responses", "api-key"),
        (
            "azure/m",
            "AZURE_OPENAI_ENDPOINT",
            "AZURE_OPENAI_AD_TOKEN",
            "/openai/v1/responses",
            "authorization",
        ),
        (
            "foundry/m",
            "ANTHROPIC_FOUNDRY_BASE_URL",
            "ANTHROPIC_FOUNDRY_API_KEY",
            "/anthropic/v1/messages",
            "x-api-key",
        ),
    ] {
        using(model).env(address, server.url()).env(key, MODEL_KEY).run(RUN).ok();
        let request = server.requests().pop().unwrap();
        let scheme = if header == "authorization" { "Bearer " } else { "" };
        assert_eq!((&*request.path, &request.headers[header]), (path, &format!("{scheme}{MODEL_KEY}")));
    }
}

#[test]
fn an_entra_application_signs_in_with_the_job_s_token_or_its_secret() {
    for (secret, field, proof) in
        [("", "client_assertion", "dummy-jwt-1"), ("a&b=c", "client_secret", "a&b=c")]
    {
        let server = services(3600);
        let world = job(&server, "azure/m")
            .env("AZURE_OPENAI_ENDPOINT", server.url())
            .env("AZURE_AUTHORITY_HOST", server.url())
            .env("AZURE_TENANT_ID", "tenant")
            .env("AZURE_CLIENT_ID", "client")
            .env("AZURE_CLIENT_SECRET", secret);
        world.run(RUN).ok();
        let sent = form(&to(&server, "/tenant/oauth2/v2.0/token")[0]);
        assert_eq!([&sent["client_id"], &sent[field]], ["client", proof]);
        assert_eq!(sent["scope"], "https://cognitiveservices.azure.com/.default");
        assert!(to(&server, "/oidc").iter().all(|it| it.query["audience"] == "api://AzureADTokenExchange"));
        assert_eq!(bearers(&to(&server, "/responses")), ["dummy-token-1"; 2]);
    }
}

#[test]
fn the_login_that_azure_s_action_leaves_is_used() {
    let (server, world) = (services(3600), using("foundry/m"));
    let path = format!("{}:{}", world.path("../bin").display(), std::env::var("PATH").unwrap());
    let az = "#!/bin/sh\necho \"$@\" >> ~/asked\necho '{\"accessToken\": \"dummy-az\", \"expires_on\": 4000000000}'\n";
    let world =
        world.executable("../bin/az", az).env("PATH", path).env("ANTHROPIC_FOUNDRY_BASE_URL", server.url());
    world.run(RUN).ok();
    assert_eq!(bearers(&server.requests()), ["dummy-az"; 2]);
    let asked =
        "account get-access-token --scope https://cognitiveservices.azure.com/.default --output json\n";
    assert_eq!(world.read("../home/asked"), asked);

    let world = world.executable("../bin/az", "#!/bin/sh\necho Please run az login >&2; exit 1\n");
    world.run(RUN).exits(4).says("Please run az login");
}

/// With `account` in the checkout, where Google's action writes it.
fn vertex(server: &Server, model: &str, account: &Value) -> World {
    let world = using(model).file("gha-creds-0123.json", account.to_string());
    let file = world.path("gha-creds-0123.json");
    world
        .env("GOOGLE_APPLICATION_CREDENTIALS", file)
        .env("ANTHROPIC_VERTEX_BASE_URL", format!("{}/v1", server.url()))
}

fn service_account(server: &Server) -> Value {
    let key = openssl(&World::without_repository(), "genpkey -algorithm RSA");
    json!({
        "type": "service_account", "project_id": "own", "client_email": "robot@example.test",
        "private_key": key, "token_uri": format!("{}/token", server.url()),
    })
}

#[test]
fn a_service_account_s_signed_claim_opens_claude_on_vertex() {
    let server = services(3600);
    let account = service_account(&server);
    let world = vertex(&server, "vertex/claude-haiku-4-5@20251001", &account);
    world.run(RUN).ok();
    let calls = to(
        &server,
        "/v1/projects/own/locations/global/publishers/anthropic/models/claude-haiku-4-5@20251001:streamRawPredict",
    );
    let body = calls[0].json();
    assert_eq!((bearers(&calls), body.get("model")), (vec!["dummy-token-1"; 2], None));
    assert_eq!((&body["anthropic_version"], &body["stream"]), (&json!("2026-10-21"), &json!(true)));

    let sent = form(&to(&server, "/token")[0]);
    let (signed, signature) = sent["assertion"].as_str().unwrap().rsplit_once('.').unwrap();
    let decode = |part| BASE64_URL_SAFE_NO_PAD.decode(part).unwrap();
    let key = account["private_key"].as_str().unwrap();
    let world = world.file("key.pem", key).file("signed", signed).file("signature", decode(signature));
    assert_has(&openssl(&world, "dgst -sha256 -prverify key.pem -signature signature signed"), "Verified OK");
    let claims: Value = serde_json::from_slice(&decode(signed.split_once('.').unwrap().1)).unwrap();
    assert_eq!([&claims["iss"], &claims["aud"]], ["robot@example.test", &format!("{}/token", server.url())]);
    assert_eq!(claims["exp"].as_u64().unwrap() - claims["iat"].as_u64().unwrap(), 600);
}

#[test]
fn a_federated_identity_is_traded_for_a_service_account_s_token_and_opens_gemini_on_vertex() {
    let server = services(3600);
    let impersonation = Server::start(|_| {
        Response::json(200, &json!({"accessToken": "dummy-robot", "expireTime": "2099-01-01T00:00:00Z"}))
    });
    let account = json!({
        "type": "external_account", "audience": "//pool", "subject_token_type": "urn:ietf:params:oauth:token-type:jwt",
        "token_url": format!("{}/v1/token", server.url()), "service_account_impersonation_url": impersonation.url(),
        "credential_source": {
            "url": format!("{}/oidc", server.url()), "headers": {"Authorization": "Bearer dummy-job-secret"},
            "format": {"type": "json", "subject_token_field_name": "value"},
        },
    });
    let world = vertex(&server, "vertex/gemini-4-neon", &account);
    world.env("GOOGLE_CLOUD_PROJECT", "p").env("CLOUD_ML_REGION", "eu").run(RUN).ok();
    let sent = form(&to(&server, "/v1/token")[0]);
    assert_eq!([&sent["subject_token"], &sent["audience"]], ["dummy-jwt-1", "//pool"]);
    assert_eq!(bearers(&impersonation.requests()), ["dummy-token-1"]);
    let calls = to(&server, "/v1/projects/p/locations/eu/endpoints/openapi/chat/completions");
    assert_eq!(
        (bearers(&calls), &calls[0].json()["model"]),
        (vec!["dummy-robot"; 2], &json!("google/gemini-4-neon"))
    );
}

#[test]
fn a_user_s_own_google_login_is_found_in_its_usual_place() {
    let server = services(3600);
    let login = json!({
        "type": "authorized_user", "client_id": "c", "client_secret": "s", "refresh_token": "dummy-refresh",
        "quota_project_id": "p", "token_uri": format!("{}/token", server.url()),
    });
    let world = using("vertex/claude-x")
        .file("../home/.config/gcloud/application_default_credentials.json", login.to_string());
    world.env("ANTHROPIC_VERTEX_BASE_URL", server.url()).run(RUN).ok();
    assert_eq!(form(&to(&server, "/token")[0])["refresh_token"], "dummy-refresh");
}

#[test]
fn google_s_credentials_file_enters_no_snapshot_worktree_or_commit() {
    for is_staged in [false, true] {
        let model = ModelServer::new().agent("lead", [bash("ls -R; echo a > a.txt"), done("Added.")]);
        let world =
            World::new().file(".worktreeinclude", "*.json\n").commit().model(&model).file("notes.json", "{}");
        let files = ["gha-creds-0123.json", "keys/named.json"];
        files.iter().for_each(|file| world.write(file, format!("dummy credentials in {file}")));
        if is_staged {
            world.git(["add", "--all"]);
        }
        let named = world.path("keys/../keys/named.json");
        let world = world.env("GOOGLE_APPLICATION_CREDENTIALS", named);
        let result = world.run(RUN.into_iter().chain(["--out", "../out"])).ok().json();

        let call = model.last("lead");
        assert_has(call.results()[0], "notes.json");
        let bundle = world.path("../out/mission.bundle");
        world.git(["fetch", "--quiet", bundle.to_str().unwrap(), "refs/*:refs/bundled/*"]);
        let objects = world.git(["rev-list", "--objects", "--all", result["commit"].as_str().unwrap()]);
        assert_has(&objects, "a.txt");
        for file in files {
            let name = file.rsplit('/').next().unwrap();
            assert_lacks(call.results()[0], name);
            assert_lacks(&objects, name);
            assert!(world.exists(file));
        }
    }
}

#[test]
fn doctor_checks_of_a_cloud_what_it_can_without_generating() {
    let server = Server::start(|_| Response::json(200, &json!({"access_token": "dummy-token"})));
    let keyed = |model, key| served_by(&server, model).env(key, MODEL_KEY);
    for (world, expected, path) in [
        (vertex(&server, "vertex/claude-x", &service_account(&server)), "ok ", "/count-tokens:rawPredict"),
        (keyed("foundry/m", "ANTHROPIC_FOUNDRY_API_KEY"), "ok ", "/anthropic/v1/messages/count_tokens"),
        (
            keyed("azure/m", "AZURE_OPENAI_API_KEY"),
            "warning azure/m: the credential works",
            "/openai/v1/models",
        ),
        // Nothing is sent, so the latest request is still Azure's.
        (
            keyed("bedrock/m", "AWS_BEARER_TOKEN_BEDROCK"),
            "warning bedrock/m: its provider has no",
            "/openai/v1/models",
        ),
    ] {
        assert_has(&online(&world)[0], expected);
        assert!(server.requests().pop().unwrap().path.ends_with(path), "{expected}");
    }
}
