use proptest::prelude::*;

use super::message::Raw;
use super::*;
use crate::text::testing::seeded;

fn model(name: &str, settings: &str) -> Model {
    let keys = Environment::from_iter(key_variables().map(|variable| (variable, "dummy")));
    Model::new(name, &Settings::from_yaml(settings), &keys).unwrap()
}

pub fn request(messages: &[Message]) -> Request<'_> {
    Request {
        system: "Be brief.",
        tools: &[],
        messages,
        max_output: 32_000,
        agent: "lead",
        attempt: 1,
        cache_key: "k",
    }
}

fn counted(model: &str, input: u64) -> Message {
    let raw = Some(Raw { model: model.to_owned(), items: Vec::new() });
    Message::Assistant(Reply { usage: Usage { input, ..Usage::default() }, raw, ..Reply::default() })
}

#[test]
fn the_default_model_follows_the_key_that_is_set() {
    let default = |pairs: &[(&str, &str)]| default_name(&pairs.iter().copied().collect());
    assert_eq!(
        default(&[("ANTHROPIC_API_KEY", " \n"), ("OPENAI_API_KEY", "k")]).unwrap(),
        "openai/gpt-6.2-sol"
    );
    assert!(default(&[("NIGHTCREW_API_KEY", "k")]).unwrap_err().to_string().contains("ANTHROPIC_API_KEY"));
    for name in key_variables().filter_map(|variable| default(&[(variable, "k")]).ok()) {
        assert_eq!(model(&name, "").warning(), None);
    }
}

#[test]
fn a_wrong_set_up_names_its_remedy() {
    for (name, variable, remedy) in [
        ("claude/opus", ("", ""), "anthropic, openai"),
        ("gemini/x", ("", ""), "set GEMINI_API_KEY"),
        ("openai/x", ("OPENAI_API_KEY", "a\nb"), "copy the key again"),
        ("compatible/x", ("", ""), "--base-url"),
        ("ollama/x", ("NIGHTCREW_MODEL_TIMEOUT", "soon"), "such as 90s"),
        ("ollama/x", ("NIGHTCREW_MODEL_WINDOW", "32k"), "such as 32000"),
        ("script/no-such.yml", ("", ""), "no-such.yml"),
    ] {
        let error =
            Model::new(name, &Settings::from_yaml(""), &Environment::from_iter([variable])).err().unwrap();
        assert!(error.to_string().contains(remedy), "{error}");
    }
}

#[test]
fn a_base_url_may_be_given_in_any_usual_form() {
    for (prefix, base, expected) in [
        ("anthropic", "https://a.test", "https://a.test/v1/messages"),
        ("anthropic", "https://a.test/gate/", "https://a.test/gate/v1/messages"),
        ("openai", "https://a.test/v1/", "https://a.test/v1/responses"),
        ("compatible", "https://a.test/v4?version=1", "https://a.test/v4/chat/completions?version=1"),
        ("compatible", "https://a.test/v1/chat/completions", "https://a.test/v1/chat/completions"),
    ] {
        assert_eq!(
            Provider::named(prefix).unwrap().url(Some(&base.parse().unwrap())).unwrap().as_str(),
            expected
        );
    }
}

#[test]
fn calls_are_priced_by_kind_of_token_and_length_of_prompt() {
    let usage = Usage { input: 100_000, output: 100_000, cache_read: 100_000, cache_write: 100_000 };
    for (name, settings, dollars) in [
        ("anthropic/claude-opus-5-6", "", 0.4 + 2.0 + 0.02 + 0.5),
        ("openai/gpt-6.2-sol", "", 2.0 * (0.2 + 0.01 + 0.25) + 1.5),
        ("anthropic/claude-opus-5-6", "price: 2,10", 0.2 + 1.0 + 0.01 + 0.25),
        ("deepseek/unheard-of", "", 3.0 * 0.8 + 4.0),
        ("ollama/glm-5.3", "", 0.0),
    ] {
        assert_eq!(
            model(name, settings).cost(&usage),
            Usd::from_dollars(dollars).unwrap(),
            "{name} {settings}"
        );
    }
    assert!(model("deepseek/unheard-of", "").warning().unwrap().contains("--price"));
    assert_eq!(model("deepseek/unheard-of", "price: 1,1").warning(), None);
}

#[test]
fn only_the_same_model_s_count_stands_for_the_history() {
    let messages =
        [Message::User("x".repeat(30_000)), counted("ollama/a", 500), Message::User("y".repeat(300))];
    assert!((600..700).contains(&model("ollama/a", "").prompt_tokens(&request(&messages))));
    assert!(model("ollama/b", "").prompt_tokens(&request(&messages)) > 10_000);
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
    fn no_call_within_its_cap_costs_more_than_was_reserved(
        name in prop::sample::select(&["anthropic/claude-haiku-5-5", "openai/gpt-6.2-astra", "gemini/unlisted"]),
        (history, added) in (1..400_000_u64, 0..20_000_usize),
        (read, written) in (0..=50_u64, 0..=50_u64),
        nanos in 0..10_000_000_000_u64,
    ) {
        let (model, amount) = (model(name, ""), Usd::from_nanos(nanos));
        let messages = [counted(name, history), Message::User("x".repeat(added))];
        let Some(max_output) = model.largest_output(&request(&messages), amount) else {
            let least = Request { max_output: MIN_OUTPUT, ..request(&messages) };
            prop_assert!(model.worst_case(&least) > amount);
            return Ok(());
        };
        let reserved = model.worst_case(&Request { max_output, ..request(&messages) });
        let prompt = history + added as u64;
        let (cache_read, cache_write) = (prompt * read / 100, prompt * written / 100);
        let usage = Usage { input: prompt - cache_read - cache_write, output: max_output.into(), cache_read, cache_write };
        prop_assert!(model.cost(&usage) <= reserved && reserved <= amount);
    }
}
