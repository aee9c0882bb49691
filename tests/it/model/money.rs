//! What calls are booked at, and that the budget holds.

use std::sync::{Arc, Mutex};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::provider::*;
use super::{RUN, work, world};
use crate::support::http::{Delivery, Request, Response, Server};
use crate::support::*;

#[test]
fn an_overload_inside_a_stream_is_free_before_any_output() {
    let overload = stream([json!({"type": "error", "error": {"type": "overloaded_error"}})]);
    for model in ["anthropic/m", "openai/m", "compatible/m"] {
        let server = server_after(vec![overload.clone(); 10]);
        let world = served_by(&server, model).env("NIGHTCREW_PRICE", "1,1").env("NIGHTCREW_BUDGET", "0.05");
        assert_eq!(world.run(RUN).ok().json()["cost_usd"], 0.0011, "{model}");
    }
}

#[test]
fn a_listed_model_is_booked_at_its_price_and_any_other_with_a_warning() {
    let server = server_after([]);
    let listed = served_by(&server, "compatible/moonshotai/Kimi-K2.5").run(RUN).ok();
    assert_eq!(listed.json()["cost_usd"], 0.0009);
    assert_lacks(&listed.stderr, "--price");
    assert_eq!(served_by(&server, "compatible/new").run(RUN).ok().says("--price").json()["cost_usd"], 0.012);
}

#[test]
fn the_cost_that_a_provider_reports_is_booked() {
    let usage = json!({"usage": {"prompt_tokens": 1000, "completion_tokens": 100, "cost": 0.0042}});
    let server = server_after([stream([chat_call("c", "Done", &json!({"summary": "Done."})), usage])]);
    assert_eq!(served_by(&server, "openrouter/maker/new").run(RUN).ok().json()["cost_usd"], 0.0042);
}

#[test]
fn a_provider_that_charges_more_than_its_listed_price_gets_larger_reservations() {
    let server = Server::start(|request| {
        let call =
            chat_call(&format!("c{}", request.body.len()), "Bash", &json!({"command": "echo a >> a.txt"}));
        stream([call, json!({"usage": {"prompt_tokens": 3000, "completion_tokens": 1000, "cost": 0.3}})])
    });
    let world = served_by(&server, "openrouter/m").env("NIGHTCREW_PRICE", "1,1").env("NIGHTCREW_BUDGET", "1");
    let cost = world.run(RUN).exits(3).says("later calls reserve more").json()["cost_usd"].as_f64().unwrap();
    assert!((0.6..=1.0).contains(&cost), "{cost}");
}

#[test]
fn the_result_says_what_each_model_did() {
    let model = ModelServer::new().agent("lead", [work(), done("Added.")]);
    let world = world(&model).env("NIGHTCREW_MODELS", "{reviewer: compatible/second}");
    let expected = json!([
        {"model": "compatible/scripted", "agents": ["lead"], "replies": 2, "cost_usd": 0.0022},
        {"model": "compatible/second", "agents": ["reviewer"], "replies": 1, "cost_usd": 0.0011},
    ]);
    assert_eq!(world.run(&RUN[..4]).ok().json()["models"], expected);
}

/// A provider that keeps to each request's limits and adds up its own bill, but fails and counts as it pleases.
struct Unreliable {
    random: fastrand::Rng,
    /// The share of requests to the first model that find it overloaded.
    overload: f64,
    bill: f64,
    replies: u32,
}

impl Unreliable {
    fn answer(&mut self, request: &Request) -> Response {
        let body = request.json();
        let (input_price, output_price) = if body["model"] == "first" { (1e-6, 5e-6) } else { (3e-6, 15e-6) };
        let overloaded = json!({"error": {"type": "overloaded_error"}});
        match self.random.u8(0..12) {
            _ if body["model"] == "first" && self.random.f64() < self.overload => {
                return Response::new(529, "");
            }
            0 => return stream([overloaded]),
            1 => return refusal(402, json!({"message": "You can only afford 2000 tokens."})),
            _ => {}
        }

        let (prompt, cap) = (request.body.len() as u64 / 4, body["max_tokens"].as_u64().unwrap());
        let output = if self.random.bool() { cap } else { self.random.u64(200..=cap) };
        let cost = prompt as f64 * input_price + output as f64 * output_price;
        // Nothing can account for hidden reasoning that is not counted, so a reply without a count has none.
        let (usage, cost) = match self.random.u8(0..7) {
            0 => (json!({"prompt_tokens": prompt, "completion_tokens": output}), cost),
            1 => (json!({"total_tokens": prompt + output}), cost),
            2 => (
                json!({"prompt_tokens": prompt, "completion_tokens": 1, "total_tokens": prompt + output}),
                cost,
            ),
            3 => (json!({"completion_tokens": output}), cost),
            4 => (json!({"cost": cost}), cost),
            5 => (json!({"prompt_tokens": u64::MAX, "total_tokens": -1}), prompt as f64 * input_price),
            _ => (Value::Null, prompt as f64 * input_price),
        };
        self.bill += cost;
        self.replies += 1;
        let mut call = chat_call(
            &format!("c{}", self.replies),
            "Bash",
            &json!({"command": format!("echo {} >> a", self.replies)}),
        );
        let begun = json!({"choices": [{"delta": {"content": "I"}}]});
        match self.random.u8(0..10) {
            0 => stream([begun, overloaded]),
            1 => stream([call, json!({"usage": usage})]).delivery(Delivery::Cut),
            2 => Response::new(504, ""),
            3 => {
                call["choices"][0]["finish_reason"] = "length".into();
                stream([call, json!({"usage": usage})])
            }
            _ => stream([call, json!({"usage": usage})]),
        }
    }
}

proptest! {
    #![proptest_config(Config {
        cases: 24,
        max_shrink_iters: 0,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn neither_the_books_nor_the_provider_s_bill_pass_the_budget(
        seed in any::<u64>(),
        cents in 10..80_u32,
        overload in prop::sample::select(&[0.0, 0.7, 1.0]),
    ) {
        let budget = f64::from(cents) / 100.0;
        let provider = Unreliable { random: fastrand::Rng::with_seed(seed), overload, bill: 0.0, replies: 0 };
        let provider = Arc::new(Mutex::new(provider));
        let shared = provider.clone();
        let server = Server::start(move |request| shared.lock().unwrap().answer(request));
        let mission = "goal: Count\ntasks: [{id: a, brief: A}, {id: b, brief: B}, {id: c, brief: C}]\n";
        let world = served_by(&server, "compatible/first")
            .file("../mission.yml", mission)
            .env("NIGHTCREW_FALLBACK", "compatible/second")
            .env("NIGHTCREW_PRICE", "{first: '1,5', second: '3,15'}")
            .env("NIGHTCREW_BUDGET", budget.to_string());

        let result = world.run(["run", "--mission", "../mission.yml", "--json"]).exits(3).json();
        let (booked, bill) = (result["cost_usd"].as_f64().unwrap(), provider.lock().unwrap().bill);
        prop_assert!(0.0 < bill && bill <= booked + 1e-6 && booked <= budget, "billed {bill}, booked {booked}");
    }
}
