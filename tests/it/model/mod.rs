//! Models and providers, through whole missions against scripted servers. The tests here cover the three protocols.

mod clouds;
mod faults;
mod gateways;
mod keyless;
mod money;
mod provider;

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::*;

const RUN: [&str; 6] = ["run", "add a.txt", "--unattended", "--json", "--review", "off"];

fn world(model: &ModelServer) -> World {
    World::new().file("README.md", "Hello\n").commit().model(model)
}

fn work() -> Turn {
    write("a.txt", "a\n")
}

/// What the provider hashes for its cache, in order.
fn prompt(body: &Value) -> Vec<Value> {
    let history = body.get("messages").unwrap_or(&body["input"]).as_array().unwrap().iter().cloned();
    ["tools", "system", "instructions"].map(|key| body[key].clone()).into_iter().chain(history).collect()
}

#[test]
fn each_protocol_carries_parallel_calls_and_only_ever_extends_its_request() {
    for protocol in Protocol::ALL {
        let first = say("Looking.").and(bash("echo one")).and(bash("echo twø; false"));
        let model =
            ModelServer::speaking(protocol).agent("lead", [first, work().cached(9000), done("Added.")]);
        let world = world(&model);
        let result = world.run(RUN).ok().json();
        assert_eq!(world.read("a.txt"), "a\n");
        assert_eq!(result["cost_usd"], 0.0123, "{protocol:?}");

        let calls = model.calls();
        assert_has(calls[1].results()[0], "one");
        assert_has(calls[1].results()[1], "twø");
        let bodies: Vec<_> = calls.iter().map(|call| call.request.json()).collect();
        for (turn, pair) in bodies.windows(2).enumerate() {
            assert!(prompt(&pair[1]).starts_with(&prompt(&pair[0])), "{protocol:?}");
            assert_has(&pair[1].to_string(), &format!("signed-{turn}"));
        }

        let (request, body) = (&calls[0].request, &bodies[0]);
        if protocol == Protocol::Messages {
            assert_eq!(
                (request.header("x-api-key"), request.header("authorization")),
                (Some(MODEL_KEY), None)
            );
            assert!(request.header("anthropic-version").is_some());
            assert_eq!(
                [&body["cache_control"], &body["system"][0]["cache_control"]],
                [&json!({"type": "ephemeral"}); 2]
            );
        } else {
            assert_eq!(request.header("authorization"), Some(&*format!("Bearer {MODEL_KEY}")));
        }
        if protocol == Protocol::Responses {
            assert_eq!(body["store"], false);
            assert_eq!(body["prompt_cache_key"].as_str().unwrap(), bodies[2]["prompt_cache_key"]);
        }
    }
}

#[test]
fn every_passing_fault_is_tried_again_with_the_same_request() {
    for protocol in Protocol::ALL {
        let model =
            ModelServer::speaking(protocol).agent("lead", [work().after(Fault::PASSING), done("Added.")]);
        let world = world(&model).env("NIGHTCREW_MODEL_TIMEOUT", "1s");
        world.run(RUN).ok();
        assert_eq!(world.read("a.txt"), "a\n");
        let tries: Vec<_> = model.calls().into_iter().filter(|call| call.turn == 0).collect();
        assert!(tries.len() > Fault::PASSING.len());
        assert!(tries.iter().all(|call| call.request.body == tries[0].request.body));
    }
}

#[test]
fn retry_after_is_obeyed_and_a_refused_try_is_free() {
    let (arrivals, arrived) = std::sync::mpsc::channel();
    let model = ModelServer::new()
        .agent("lead", [work().after([Fault::RateLimit { seconds: 1 }]), done("Added.")])
        .respond(move |_| arrivals.send(Instant::now()).ok().and(None));
    assert_eq!(world(&model).run(RUN).ok().json()["cost_usd"], 0.0022);
    let (first, second) = (arrived.recv().unwrap(), arrived.recv().unwrap());
    assert!(second - first >= Duration::from_secs(1));
}

#[test]
fn a_reply_that_broke_off_is_charged_its_reservation() {
    let model = ModelServer::new().agent("lead", [work().after([Fault::Cut]), done("Added.")]);
    let cost = world(&model).run(RUN).ok().json()["cost_usd"].as_f64().unwrap();
    let cap = model.calls()[0].request.json()["max_tokens"].as_f64().unwrap();
    assert!(cost > 0.0022 + cap / 1e6, "{cost}");
}

#[test]
fn an_exhausted_quota_pauses_at_once_and_resume_repeats_no_call() {
    for protocol in Protocol::ALL {
        let model =
            ModelServer::speaking(protocol).agent("lead", [work(), done("Added.").after([Fault::Quota])]);
        let world = world(&model);
        assert_eq!(world.run(RUN).exits(3).says("no credit left").json()["reason"], "quota");
        assert_eq!(model.calls().len(), 2);

        world.run(["resume"]).ok();
        let calls = model.calls();
        assert_eq!((calls.len(), world.read("a.txt").as_str()), (3, "a\n"));
        assert_eq!(calls[2].request.json(), calls[1].request.json());
    }
}

#[test]
fn a_mission_resumes_under_another_provider() {
    for protocol in [Protocol::Responses, Protocol::Chat] {
        let first =
            ModelServer::speaking(Protocol::Messages).agent("lead", [work(), say("").after([Fault::Quota])]);
        let second = ModelServer::speaking(protocol).agent("lead", [work(), done("Added.")]);
        let world = world(&first);
        world.run(RUN).exits(3);
        world.model(&second).run(["resume"]).ok();
        assert_eq!(second.calls()[0].turn, 1);
        assert_lacks(&second.calls()[0].request.json().to_string(), "signed-0");
    }
}

#[test]
fn a_lasting_outage_pauses() {
    let model = ModelServer::new().agent("lead", [work().after([Fault::Status(503); 14]), done("Added.")]);
    let world = world(&model);
    let result = world.run(RUN).exits(3).says("lead asks the model again").says("HTTP 503").json();
    assert_eq!((&result["reason"], &result["cost_usd"]), (&json!("outage"), &json!(0.0)));
    world.run(["resume"]).ok();
}

#[test]
fn a_refused_key_stops_after_one_request_and_is_not_shown() {
    let refusal = json!({"error": {"message": format!("Incorrect API key: {MODEL_KEY}")}});
    let server = http::Server::start(move |_| http::Response::json(401, &refusal));
    let run = world(&ModelServer::new()).env("NIGHTCREW_BASE_URL", server.url()).run(RUN).exits(4);
    assert_lacks(&run.says("check the key").to_string(), MODEL_KEY);
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_key_follows_no_redirect_to_another_server() {
    let other = http::Server::start(|_| http::Response::new(500, ""));
    let target = other.url();
    let server = http::Server::start(move |_| http::Response::new(307, "").header("location", &target));
    let world = world(&ModelServer::speaking(Protocol::Messages)).env("NIGHTCREW_BASE_URL", server.url());
    world.run(RUN).exits(4).says("HTTP 307");
    assert!(other.requests().is_empty());
}

#[test]
fn a_nearly_full_window_is_replaced_by_the_model_s_notes() {
    for protocol in Protocol::ALL {
        let script = [bash("echo a > a.txt; seq 2000").tokens(120_000, 100), say("Only Done is left.")];
        let model = ModelServer::speaking(protocol)
            .agent("lead", script)
            .respond(|call| call.text().contains("Only Done is left.").then(|| done("Added.")));
        let world = world(&model);
        world.run(RUN).ok();
        let (calls, last) = (model.calls(), model.last("lead"));
        assert_eq!((calls.len(), last.turn, &last.system), (3, 0, &calls[0].system));
        assert_lacks(&last.text(), "1500");
        assert_eq!(world.read("a.txt"), "a\n");
    }
}

#[test]
fn an_overflow_starts_the_conversation_afresh_with_its_files() {
    for protocol in Protocol::ALL {
        let model = ModelServer::speaking(protocol)
            .agent("lead", [work(), say("").after([Fault::Overflow])])
            .respond(|call| call.text().contains("Write a.txt").then(|| done("Added.")));
        let world = world(&model);
        world.run(RUN).ok();
        assert_eq!((model.last("lead").turn, world.read("a.txt").as_str()), (0, "a\n"));
    }
}

#[test]
fn a_call_cut_by_the_output_cap_is_not_run() {
    for protocol in Protocol::ALL {
        let cut = call("Write", json!(r#"{"file_path": "b.txt", "content": "ha"#)).capped();
        let model = ModelServer::speaking(protocol).agent("lead", [cut, work(), done("Added.")]);
        let world = world(&model);
        world.run(RUN).ok();
        assert_has(model.last("lead").results()[0], "output limit");
        assert!(!world.exists("b.txt"));
    }
}

#[test]
fn a_team_finishes_while_three_requests_in_ten_fail() {
    let parts = ["a", "b", "c", "d"];
    for (seed, protocol) in (1..).zip(Protocol::ALL) {
        let mut model = ModelServer::speaking(protocol)
            .chaos(seed, 0.3)
            .agent("lead", [plan(parts.map(|id| task(id, &[])))]);
        for id in parts {
            let steps = (1..=4).map(|step| bash(&format!("echo {step} >> {id}.txt")));
            model = model.agent(&format!("task:{id}"), steps.chain([done("Counted.")]));
        }
        let world = world(&model).env("NIGHTCREW_MODEL_TIMEOUT", "1s");
        let result =
            world.run(["run", "count", "--unattended", "--json", "--test", "test -f d.txt"]).ok().json();
        assert_eq!(result["tests"]["outcome"], "passed");
        assert_eq!(parts.map(|id| world.read(format!("{id}.txt"))), ["1\n2\n3\n4\n"; 4]);
        assert!(model.calls().len() > 22, "no request failed");
    }
}

#[test]
fn a_script_plays_with_no_key_and_costs_nothing() {
    let script = "\u{feff}lead:\r\n- Write: {file_path: a.txt, content: a}\r\n- Done: {summary: Added.}\r\n";
    let world = World::new().file("README.md", "").commit().file("../replies.yml", script);
    let result = world.run(RUN.into_iter().chain(["--model", "script/../replies.yml"])).ok().json();
    assert_eq!((&result["cost_usd"], world.read("a.txt").as_str()), (&json!(0.0), "a"));
}

#[test]
fn connections_are_kept_unless_the_server_is_llama_cpp() {
    for (name, later) in [("uvicorn", None), ("llama.cpp", Some("close"))] {
        let delta = json!({"choices": [{"delta": {"content": "Prose."}, "finish_reason": "stop"}]});
        let server = http::Server::start(move |_| {
            http::Response::new(200, format!("data: {delta}\n\n")).header("server", name)
        });
        let world = world(&ModelServer::new()).env("NIGHTCREW_BASE_URL", server.url());
        world.run(RUN).exits(1);
        let requests = server.requests();
        assert_eq!([0, 1].map(|number| requests[number].header("connection")), [Some("close"), later]);
    }
}

#[test]
fn a_window_that_the_brief_fills_ends_the_attempt_without_starting_afresh() {
    let full = json!({"type": "message_delta", "delta": {"stop_reason": "model_context_window_exceeded"}});
    let stream = format!("data: {full}\n\ndata: {}\n\n", json!({"type": "message_stop"}));
    let server = http::Server::start(move |_| http::Response::new(200, stream.clone()));
    let world = world(&ModelServer::speaking(Protocol::Messages)).env("NIGHTCREW_BASE_URL", server.url());
    world.run(RUN).exits(1).says("leaves no room for a reply");
    assert_eq!(server.requests().len(), 2, "one for each attempt");
}

#[test]
fn connections_are_not_kept_once_a_request_was_lost() {
    let model =
        ModelServer::new().agent("lead", [work(), bash("true").after([Fault::Reset]), done("Added.")]);
    world(&model).run(RUN).ok();
    let closing = model.calls().into_iter().map(|call| call.request.header("connection").is_some());
    assert_eq!(Vec::from_iter(closing), [true, false, true, true]);
}
