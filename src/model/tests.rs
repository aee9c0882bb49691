use std::time::SystemTime;

use proptest::prelude::*;

use super::info::{Billing, ModelInfo};
use super::message::Raw;
use super::price::Margin;
use super::script::Script;
use super::usage::ReportedUsage;
use super::*;
use crate::domain::money::{Usage, Usd};
use crate::settings::Settings;
use crate::text::testing::seeded;

fn chain(name: &str, variables: &[(&str, &str)]) -> Result<ModelChain, Error> {
    ModelFactory::new(&Settings::from_yaml(""), &variables.iter().copied().collect()).chain(name)
}

fn info(id: &str, price: Option<(f64, f64)>) -> ModelInfo {
    ModelInfo::new(
        &catalog::find("any", id, 1.0),
        Billing::Tokens,
        price.map(|(a, b)| (dollars(a), dollars(b))),
    )
}

fn dollars(amount: f64) -> Usd {
    Usd::from_dollars(amount).unwrap()
}

pub fn request(messages: &[Message]) -> Request<'_> {
    Request { system: "Be brief.", tools: &[], messages, agent: "lead", attempt: 1, cache_key: "k" }
}

#[test]
fn the_default_model_follows_the_key_that_is_set_and_has_a_price() {
    let default = |pairs: &[(&str, &str)]| default_name(&pairs.iter().copied().collect());
    assert_eq!(
        default(&[("ANTHROPIC_API_KEY", " \n"), ("OPENAI_API_KEY", "k")]).unwrap(),
        "openai/gpt-6.2-sol"
    );
    assert_eq!(default(&[("ANTHROPIC_FEDERATION_RULE_ID", "r")]).unwrap(), "anthropic/claude-sonnet-5-6");
    for unrelated in ["NIGHTCREW_API_KEY", "AWS_SECRET_ACCESS_KEY"] {
        assert!(default(&[(unrelated, "k")]).unwrap_err().to_string().contains("ANTHROPIC_API_KEY"));
    }
    for variable in key_variables() {
        if let Ok(name) = default(&[(variable, "k")]) {
            assert_eq!(chain(&name, &[(variable, "k")]).unwrap().current().warning(), None);
        }
    }
}

#[test]
fn a_wrong_set_up_names_its_remedy() {
    for (name, variable, remedy) in [
        ("claude/opus", ("", ""), "anthropic, openai"),
        ("gemini/x", ("", ""), "set GEMINI_API_KEY"),
        ("openai/x", ("OPENAI_API_KEY", "a\nb"), "copy the key again"),
        ("openai/x", ("OPENAI_BASE_URL", "gateway.test"), "OPENAI_BASE_URL must be a URL"),
        ("openai/x", ("OPENAI_CUSTOM_HEADERS", "no colon"), "`Name: value`"),
        ("openai/x", ("OPENAI_IDENTITY_PROVIDER_ID", "p"), "id-token: write"),
        ("compatible/x", ("", ""), "--base-url"),
        ("bedrock/x", ("", ""), "set AWS_REGION"),
        ("bedrock/x", ("AWS_REGION", "eu-west-1"), "AWS_ACCESS_KEY_ID"),
        ("bedrock/x", ("AWS_REGION", "a.test/"), "AWS_REGION must be a name"),
        ("vertex/x", ("", ""), "set GOOGLE_APPLICATION_CREDENTIALS"),
        ("vertex/x", ("GOOGLE_APPLICATION_CREDENTIALS", "no-such.json"), "no-such.json"),
        ("vertex/x", ("CLOUDSDK_AUTH_ACCESS_TOKEN", "t"), "ANTHROPIC_VERTEX_PROJECT_ID"),
        ("azure/x", ("", ""), "set AZURE_OPENAI_ENDPOINT"),
        ("foundry/x", ("ANTHROPIC_FOUNDRY_RESOURCE", "r"), "set ANTHROPIC_FOUNDRY_API_KEY"),
        ("ollama/x", ("NIGHTCREW_MODEL_TIMEOUT", "soon"), "such as 90s"),
        ("ollama/x", ("NIGHTCREW_MODEL_WINDOW", "32k"), "such as 32000"),
        ("script/no-such.yml", ("", ""), "no-such.yml"),
    ] {
        let error = chain(name, &[variable]).err().unwrap();
        assert!(error.to_string().contains(remedy), "{error}");
    }
}

#[test]
fn calls_are_priced_by_kind_of_token_and_length_of_prompt() {
    let usage = Usage { input: 100_000, output: 100_000, cache_read: 100_000, cache_write: 100_000 };
    for (id, price, expected) in [
        ("claude-opus-5-6", None, 0.4 + 2.0 + 0.02 + 0.5),
        ("gpt-6.2-sol", None, 2.0 * (0.2 + 0.01 + 0.25) + 1.5),
        ("claude-opus-5-6", Some((2.0, 10.0)), 0.2 + 1.0 + 0.01 + 0.25),
        ("unheard-of", None, 3.0 * 0.8 + 4.0),
    ] {
        assert_eq!(info(id, price).prices_at(SystemTime::now()).cost(&usage), dollars(expected), "{id}");
    }
    assert!(info("unheard-of", None).guessed && !info("unheard-of", Some((1.0, 1.0))).guessed);
}

#[test]
fn a_price_changes_on_its_date_unless_the_user_gave_one() {
    let input = |price, time| {
        info("gemini-3.8-flash", price).prices_at(humantime::parse_rfc3339(time).unwrap()).rates.input
    };
    assert_eq!(input(None, "2026-12-31T23:59:59Z"), dollars(0.75));
    assert_eq!(input(None, "2027-01-01T00:00:00Z"), dollars(1.5));
    assert_eq!(input(Some((0.5, 1.0)), "2027-01-01T00:00:00Z"), dollars(0.5));
}

#[test]
fn only_the_same_model_s_own_count_stands_for_the_history() {
    for (model, estimated, is_used) in
        [("ollama/a", false, true), ("ollama/b", false, false), ("ollama/a", true, false)]
    {
        let raw = Some(Raw { model: model.to_owned(), items: Vec::new(), estimated });
        let reply = Reply { usage: Usage { input: 500, ..Usage::default() }, raw, ..Reply::default() };
        let messages =
            [Message::User("x".repeat(30_000)), Message::Assistant(reply), Message::User("y".repeat(300))];
        let tokens = chain("ollama/a", &[]).unwrap().current().prompt_tokens(&request(&messages));
        assert!(if is_used { (600..700).contains(&tokens) } else { tokens > 10_000 }, "{tokens}");
    }
}

#[tokio::test]
async fn a_script_is_played_by_agent_attempt_and_turn() {
    let yaml = "lead:\n- {say: Hi, Bash: {command: ls}}\n- [Read: {}, Read: '{']\nlead#2:\n- say: Again";
    let script = Script::parse("test", yaml).unwrap();
    let first = script.play(&request(&[])).await.unwrap();
    assert_eq!((first.text.as_str(), first.calls[0].arguments.as_str()), ("Hi", r#"{"command":"ls"}"#));

    let history = [Message::Assistant(first)];
    let second = script.play(&request(&history)).await.unwrap();
    assert_eq!(second.calls.iter().map(|call| call.arguments.as_str()).collect::<Vec<_>>(), ["{}", "{"]);
    assert_eq!(script.play(&Request { attempt: 2, ..request(&[]) }).await.unwrap().text, "Again");
    let spent = script.play(&Request { attempt: 2, ..request(&history) }).await.unwrap_err();
    assert!(spent.to_string().contains("no reply 2 for `lead`, attempt 2"));

    let broken = Script::parse("test", "lead: [ls]").err().unwrap();
    assert!(broken.to_string().contains("reply 1 of `lead`"));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_call_within_its_limits_costs_more_than_was_reserved_whichever_counts_are_reported(
        id in prop::sample::select(&["claude-haiku-5-5", "gpt-6.2-astra", "unlisted"]),
        (most, nanos) in (1..400_000_u64, 0..10_000_000_000_u64),
        (filled, estimated, read, written) in (1..=100_u64, 1..=100_u64, 0..=50_u64, 0..=50_u64),
        (has_prompt, has_output, has_total) in any::<(bool, bool, bool)>(),
    ) {
        let (prices, amount) = (info(id, None).prices_at(SystemTime::now()), Usd::from_nanos(nanos));
        let worst = prices.worst_case(most, Margin::NONE);
        let cap = worst.largest_cap(amount).min(32_000);
        prop_assume!(cap > 0);

        let prompt = (most * filled).div_ceil(100);
        let (cache_read, cache_write) = (prompt * read / 100, prompt * written / 100);
        let counted = Usage { input: prompt - cache_read - cache_write, output: 0, cache_read, cache_write };
        let tokens = Usage { output: u64::from(cap) * u64::from(has_output), ..if has_prompt { counted } else { Usage::default() } };
        let reported = ReportedUsage { tokens, total: (prompt + u64::from(cap)) * u64::from(has_total), cost: None };
        let estimate = Usage { input: most * estimated / 100, output: u64::MAX, ..Usage::default() };
        let cost = prices.cost(&reported.or_estimate(estimate, cap));
        prop_assert!(cost <= worst.with_cap(cap) && worst.with_cap(cap) <= amount);
    }

    #[test]
    fn after_a_call_cost_more_than_its_worst_case_the_same_call_reserves_enough(
        (input, output, nanos) in (0..50_000_u64, 0..50_000_u64, 0..10_000_000_000_u64),
        price in prop::sample::select(&[None, Some((0.0, 0.0))]),
    ) {
        let (prices, charged) = (info("gpt-6.2-sol", price).prices_at(SystemTime::now()), Usd::from_nanos(nanos));
        let margin = Margin::NONE.widened(&prices, (10_000, 8_000), &Usage { input, output, ..Usage::default() }, charged);
        prop_assert!(prices.worst_case(10_000, margin).with_cap(8_000) >= charged);
    }
}
