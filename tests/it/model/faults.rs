//! Wrong names, refusals, output caps, windows, efforts and fallbacks.

use serde_json::{Value, json};

use super::provider::*;
use super::{RUN, work, world};
use crate::support::http::{Response, Server};
use crate::support::*;

#[test]
fn a_wrong_model_name_stops_at_once_and_the_mission_resumes_with_the_right_one() {
    let unknown = refusal(400, json!({"code": "model_not_found", "message": "No such thing."}));
    let server = server_after([unknown]);
    let world = served_by(&server, "openai/gpt-typo").env("NIGHTCREW_FALLBACK", "openai/other");
    world.run(RUN).exits(4).says("does not know this model (openai/gpt-typo: HTTP 400");
    assert_eq!(server.requests().len(), 1);
    world.run(["resume", "--model", "openai/gpt-6-luna"]).ok();
}

#[test]
fn a_refusal_ends_the_attempt_and_is_never_sent_again_as_it_was() {
    let declined = json!({"choices": [{"delta": {"refusal": "I cannot."}, "finish_reason": "stop"}]});
    for (response, reason) in [
        (
            stream([json!({"type": "error", "error": {"code": "cyber_policy", "message": "No."}})]),
            "policy blocked",
        ),
        (refusal(403, json!({"message": "This model requires moderation."})), "policy blocked"),
        (stream([declined]), "refused to go on. I cannot."),
    ] {
        let server = Server::start(move |_| response.clone());
        served_by(&server, "compatible/m").run(RUN).exits(1).says(reason);
        let [first, second] = &server.requests()[..] else { panic!("not one request for each attempt") };
        assert_ne!(first.body, second.body);
    }
}

#[test]
fn a_refusal_to_write_notes_is_not_taken_for_the_notes() {
    let full = json!({"usage": {"prompt_tokens": 120_000, "completion_tokens": 100}});
    let declined = json!({"choices": [{"delta": {"refusal": "I cannot."}, "finish_reason": "stop"}]});
    let server = server_after([
        stream([chat_call("c", "Bash", &json!({"command": "true"})), full]),
        stream([declined]),
    ]);
    served_by(&server, "compatible/m").run(RUN).ok();
    assert_lacks(&server.requests()[2].json().to_string(), "I cannot.");
}

#[test]
fn the_cap_doubles_after_each_cut_reply_within_the_model_s_maximum_and_the_budget() {
    let counts = json!({"prompt_tokens": 1000, "completion_tokens": 100});
    let cut = stream([
        json!({"choices": [{"delta": {"content": "I"}, "finish_reason": "length"}], "usage": counts}),
    ]);
    for (budget, highest) in [("0", 128_000..=128_000), ("1", 90_000..=100_000)] {
        let server = server_after(vec![cut.clone(); 3]);
        served_by(&server, "compatible/claude-sonnet-5-6").env("NIGHTCREW_BUDGET", budget).run(RUN).ok();
        let caps = caps(&server);
        assert!(
            caps[..2] == [32_000, 64_000] && caps[2..].iter().all(|cap| highest.contains(cap)),
            "{caps:?}"
        );
    }
}

#[test]
fn the_prompt_and_the_cap_fit_a_small_window() {
    let server = Server::start(|request| {
        match request.body.len() as u64 / 4 + request.json()["max_tokens"].as_u64().unwrap() {
            ..=8192 => finish(request),
            _ => refusal(400, json!({"code": "context_length_exceeded"})),
        }
    });
    served_by(&server, "compatible/m").env("NIGHTCREW_MODEL_WINDOW", "8192").run(RUN).ok();
    assert_eq!(server.requests().len(), 1);

    let tiny = served_by(&server, "compatible/m").env("NIGHTCREW_MODEL_WINDOW", "1000");
    tiny.run(RUN).exits(1).says("NIGHTCREW_MODEL_WINDOW");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_cap_that_the_provider_refuses_is_lowered() {
    let groq = json!({"code": "rate_limit_exceeded", "message": "TPM: Limit 8000, Requested 11192"});
    for (model, response, lowered) in [
        ("openrouter/m", refusal(402, json!({"message": "You can only afford 3000."})), 3000),
        ("groq/m", refusal(413, groq), 5000),
        ("compatible/m", refusal(400, json!({"message": "max_tokens is too large"})), 4096),
    ] {
        let server = server_after([response]);
        served_by(&server, model).run(RUN).ok();
        assert_eq!(caps(&server), [8192, lowered]);
    }
    let server = server_after([refusal(402, json!({"message": "You can only afford 12."}))]);
    assert_eq!(served_by(&server, "openrouter/m").run(RUN).exits(3).json()["reason"], "quota");
}

#[test]
fn openrouter_s_credit_that_other_calls_hold_is_waited_for() {
    let held = refusal(402, json!({"metadata": {"limit_source": "openrouter_in_flight_budget"}}));
    served_by(&server_after([held]), "openrouter/m").run(RUN).ok();
}

#[test]
fn a_call_that_the_provider_cannot_read_is_asked_for_again_a_few_times() {
    let gemini = json!({"choices": [{"finish_reason": "function_call_filter: MALFORMED_FUNCTION_CALL"}]});
    let groq = json!({"error": {"type": "invalid_request_error", "code": "tool_use_failed"}});
    for (model, event) in [("gemini/m", gemini), ("groq/m", groq)] {
        let run = |failures| {
            let server = server_after(vec![stream([event.clone()]); failures]);
            served_by(&server, model).env("NIGHTCREW_ATTEMPTS", "1").run(RUN)
        };
        run(2).ok();
        run(3).exits(1).says("could not read the model's tool call");
    }
}

#[test]
fn a_model_is_sent_the_nearest_effort_that_it_takes_or_none() {
    let server = server_after([]);
    for (model, effort) in [("claude-opus-4-6", json!("max")), ("claude-haiku-4-5", Value::Null)] {
        served_by(&server, &format!("anthropic/{model}")).env("NIGHTCREW_EFFORT", "xhigh").run(RUN).ok();
        let body = server.requests().pop().unwrap().json();
        assert_eq!(
            (&body["output_config"]["effort"], body["thinking"].is_null()),
            (&effort, effort.is_null())
        );
    }
}

/// Ollama with a context of `length` tokens, which it says or keeps to itself.
fn ollama(length: usize, says_so: bool) -> Server {
    Server::start(move |request| match request.path.as_str() {
        "/api/ps" if says_so => {
            Response::json(200, &json!({"models": [{"name": "m:latest", "context_length": length}]}))
        }
        "/api/ps" => Response::new(404, ""),
        _ => {
            let tokens =
                Some(request.body.len() / 4).filter(|&tokens| tokens <= length).unwrap_or(length / 2);
            let call = match request.json()["messages"].as_array().unwrap().len() {
                2 => chat_call("c", "Bash", &json!({"command": "true"})),
                _ => chat_call("d", "Done", &json!({"summary": "Done."})),
            };
            stream([call, json!({"usage": {"prompt_tokens": tokens, "completion_tokens": 10}})])
        }
    })
}

#[test]
fn a_prompt_that_ollama_cut_is_noticed() {
    let run = |server| served_by(&server, "ollama/m").run(RUN);
    run(ollama(1024, true)).exits(4).says("the context length is 1024").says("OLLAMA_CONTEXT_LENGTH");
    run(ollama(1024, false)).ok().says("OLLAMA_CONTEXT_LENGTH");
}

#[test]
fn ollama_s_own_context_length_becomes_the_window() {
    let server = ollama(8192, true);
    assert_lacks(&served_by(&server, "ollama/m").run(RUN).ok().stderr, "OLLAMA_CONTEXT_LENGTH");
    assert!(matches!(caps(&server)[..], [8192, ..7000]), "{:?}", caps(&server));
}

#[test]
fn another_provider_s_model_takes_over_from_one_that_stays_overloaded() {
    let first = ModelServer::new().agent("lead", [work(), say("").after([Fault::Status(529); 99])]);
    let second =
        ModelServer::speaking(Protocol::Messages).agent("lead", [work(), bash("true"), done("Added.")]);
    let world = world(&first)
        .env("NIGHTCREW_FALLBACK", "anthropic/second")
        .env("ANTHROPIC_BASE_URL", second.url())
        .env("ANTHROPIC_API_KEY", "second-key");
    let result = world.run(RUN.into_iter().chain(["--out", "../out"])).ok().json();
    assert_eq!((first.calls().len(), second.calls().len()), (6, 2), "the first is not tried again");
    assert_eq!(second.calls()[0].request.header("x-api-key"), Some("second-key"));
    assert_eq!([0, 1].map(|model| &result["models"][model]["replies"]), [2, 1]);
    let report = world.read("../out/report.md");
    assert_has(&report, "`anthropic/second` (lead) and `compatible/scripted` (lead)");
    assert_has(&report, "stayed unavailable");
}

#[test]
fn models_take_turns_while_all_are_down_and_then_the_mission_pauses() {
    let models = |server: &Server| {
        String::from_iter(server.requests().iter().map(|it| it.json()["model"].as_str().unwrap().to_owned()))
    };
    let run = |server: &Server| {
        served_by(server, "compatible/a").env("NIGHTCREW_FALLBACK", "compatible/b").run(RUN)
    };

    let server = server_after(vec![Response::new(503, ""); 99]);
    assert_eq!(run(&server).exits(3).json()["reason"], "outage");
    assert_eq!(models(&server), "aaaaabbbbbaaaaabbbb");

    let server = server_after([Response::new(429, "").header("retry-after", 3600)]);
    run(&server).ok();
    assert_eq!(models(&server), "ab", "an hour's wait is not sat out");
}
