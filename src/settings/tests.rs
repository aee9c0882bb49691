use std::path::Path;
use std::time::Duration;

use proptest::prelude::*;
use serde_json::json;

use super::values::Price;
use super::*;
use crate::domain::money::Usd;

fn project(text: &str) -> Result<Layer, Error> {
    Layer::from_project_file(PROJECT_FILE, text)
}

fn from_flags(flags: &[(&str, &str)]) -> Settings {
    Settings::resolve(Layer::from_flags(flags.iter().copied()).unwrap(), Layer::default()).unwrap()
}

fn usd(dollars: f64) -> Usd {
    Usd::from_dollars(dollars).unwrap()
}

#[test]
fn an_empty_file_gives_the_defaults() {
    for text in ["", "# nothing yet\n", "---\n", "parallel:\ntest: ''\n"] {
        let it = Settings::from_yaml(text);
        assert_eq!((it.parallel, it.team_threshold, it.attempts), (4, 3, 2));
        assert_eq!(
            (it.task_budget, it.budget, it.keep),
            (usd(8.0), usd(60.0), Duration::from_secs(30 * 86_400))
        );
        assert_eq!((it.team, it.library, it.test), (Team::Auto, Library::Both, Step::Detect));
        assert!(it.review && it.checkpoints && it.sandbox && it.network && !it.trust);
    }
}

#[test]
fn the_first_layer_wins_and_maps_merge_by_key() {
    let flags = Layer::from_flags([("parallel", "1"), ("attempts", ""), ("measure", "a: flag")]).unwrap();
    let variables = Environment::from_iter([("NIGHTCREW_PARALLEL", "2"), ("NIGHTCREW_ATTEMPTS", "5")]);
    let file =
        project("parallel: 3\nattempts: 3\nbudget: 3\nmeasure: {a: file, b: file, c: off, d: }").unwrap();
    let personal = "budget: 4\nreview: off\nmeasure: {c: mine, d: mine}";
    let stronger = flags.over(Layer::from_environment(&variables).unwrap()).over(file);

    let it = Settings::resolve(stronger, Layer::from_personal_file("config.yml", personal).unwrap()).unwrap();

    assert_eq!((it.parallel, it.attempts, it.budget, it.review), (1, 5, usd(3.0), false));
    assert_eq!(json!(it.measure), json!({"a": "flag", "b": "file", "d": "mine"}));
}

#[test]
fn a_hook_remembers_whether_it_is_personal() {
    let hooks = |names: [&str; 2]| {
        project(&format!(
            "hooks:\n{}",
            names.map(|name| format!("  {name}: {{event: proposal, run: x}}\n")).concat()
        ))
    };
    let it = Settings::resolve(hooks(["both", "theirs"]).unwrap(), hooks(["both", "mine"]).unwrap()).unwrap();
    let personal = |name: &str| matches!(&it.hooks[name], HookSetting::Command(hook) if hook.personal);
    assert_eq!(["both", "theirs", "mine"].map(personal), [false, false, true]);
}

#[test]
fn a_wrong_file_is_told_its_line_and_remedy() {
    for (text, message) in [
        ("review: on\nbugdet: 5", ":2: bugdet: unknown setting \"bugdet\"; did you mean `budget`?"),
        ("task_budget: 5", "did you mean `task-budget`?"),
        ("\n\nparallel: 9", ":3: parallel: expected a whole number from 1 to 8, found 9"),
        ("budget: 1,5", "expected an amount of US dollars such as 2.50, found \"1,5\""),
        ("budget: -1", "expected an amount"),
        ("budget: .inf", "expected an amount"),
        ("budget: 1e-12", "expected an amount"),
        ("deadline: 50", "expected a duration"),
        ("keep: 1M", "lower-case unit"),
        ("review: yes", "expected `on` or `off`"),
        ("gate: no-new-failure", "did you mean `no-new-failures`?"),
        ("team: sometimes", "use one of: auto, always, off"),
        ("test: true", "put it in quotes"),
        ("test: cargo\u{a0}test", ":1: test: the command holds a no-break space"),
        ("hooks: {a: {event: proposal, run: “make lint”}}", "curly quotes"),
        ("model: gpt", "expected PROVIDER/NAME"),
        ("models:\n  lead: a/b\n  reveiwer: a/b", ":3: models.reveiwer: unknown role"),
        ("price: 3", "IN,OUT"),
        ("junit:\n  - a.xml\n  - '[b'", ":3: junit.1: error parsing glob"),
        ("hooks:\n  no-huge-file: off", ":2: hooks.no-huge-file: unknown built-in hook"),
        ("hooks:\n  a:\n    run: x\n    event: before_tool", ":4: hooks.a.event: unknown value"),
        ("hooks:\n  a:\n    event: proposal", ":2: hooks.a: `run` is missing"),
        ("hooks:\n  a: {event: proposal, run: x, match: Bash}", "concerns no tool"),
        ("hooks:\n  a: {event: before-tool, run: x, match: '('}", "unclosed group"),
        ("hooks:\n  no-huge-files: {deny: x}", "use one of: allow, max-kb"),
        ("measure:\n\ta: b", ":2: a tab is used to indent"),
        ("budget:\u{a0}1\nreview: on", ":1: a no-break space"),
        ("```yaml\nbudget: 1\n```", ":1: a Markdown fence"),
        ("hooks:\n  a: {event: before-tool, run: x, match: bash}", "did you mean `Bash`?"),
        ("hooks:\n  a: {event: before-tool, run: x, match: Write|Eidt}", "did you mean `Edit`?"),
        ("budget: 1\nbudget: 2", "duplicate entry with key \"budget\""),
        ("- budget", ":1: expected lines of the form"),
    ] {
        let error = project(text).unwrap_err().to_string();
        assert!(error.starts_with(PROJECT_FILE) && error.contains(message), "{text:?}: {error}");
    }
}

#[test]
fn operator_only_settings_are_refused_in_whatever_a_repository_supplies() {
    let names: Vec<_> = DECLARATIONS.iter().filter(|it| it.operator_only).map(|it| it.name).collect();
    let expected =
        "base-url plugins trust pass-env setup-env allow-read allow-write sandbox network allow-hosts";
    assert_eq!(names.join(" "), expected);
    for name in names {
        let text = format!("{name}: off");
        for error in [
            project(&text).unwrap_err(),
            project(&format!("<<: {{{text}}}")).unwrap_err(),
            MissionFile::parse("m.yml", &text).unwrap_err(),
            Layer::from_checkpoint(json!({name: "off"})).unwrap_err(),
        ] {
            assert!(error.to_string().contains("only the operator may set this"), "{error}");
        }
    }
}

#[test]
fn a_split_layer_survives_being_recorded() {
    let (shareable, own) = Layer::from_flags([("sandbox", "off"), ("budget", "5")]).unwrap().split();
    assert_eq!((json!(shareable), json!(own)), (json!({"budget": "5"}), json!({"sandbox": "off"})));
    assert_eq!(Layer::from_checkpoint(json!(shareable)).unwrap(), shareable);
    assert_eq!(serde_json::from_value::<Layer>(json!(own)).unwrap(), own);
}

#[test]
fn flags_spell_lists_and_prices_in_several_ways() {
    let it =
        from_flags(&[("junit", "a/*.{xml,junit}, b.xml\nc.xml"), ("junit", "['d,e.xml']"), ("test", "true")]);
    assert_eq!(it.junit, ["a/*.{xml,junit}", "b.xml", "c.xml", "d,e.xml"]);
    assert_eq!(it.test, Step::Run("true".into()));
    for text in ["3,15", "$3, $15", "[3, 15]", "a/b: 3,15", "{b: '3,15'}"] {
        let price = from_flags(&[("price", text)]).price.of("a/b");
        assert_eq!(price, Some(Price { input: usd(3.0), output: usd(15.0) }), "{text}");
    }
}

#[test]
fn only_a_near_miss_among_variables_is_an_error() {
    let read =
        |name| Layer::from_environment(&Environment::from_iter([(name, "1")])).map_err(|e| e.to_string());
    assert_eq!(
        read("NIGHTCREW_BUGDET").unwrap_err(),
        "NIGHTCREW_BUGDET: unknown variable; did you mean NIGHTCREW_BUDGET?"
    );
    assert!(read("NIGHTCREW_MODLE").unwrap_err().contains("NIGHTCREW_MODEL?"));
    assert!(read("NIGHTCREW_TESTS").unwrap_err().contains("NIGHTCREW_TEST?"));
    for other in ["NIGHTCREW_API_KEY", "NIGHTCREW_SLOT", "NIGHTCREW_GOAL", "NIGHTCREW_MISSION"] {
        assert_eq!(read(other), Ok(Layer::default()));
    }
}

#[test]
fn names_that_are_no_slip_are_the_users_own() {
    project("hooks:\n  no-secrets-in-logs: off\n  a: {event: before-tool, run: x, match: Edit|MultiEdit}")
        .unwrap();
}

#[test]
fn paths_are_anchored_where_they_were_written() {
    let layer = Layer::from_flags([("allow-read", "~/a,b,/c")])
        .unwrap()
        .anchored(Path::new("/base"), Some(Path::new("/home")));
    assert_eq!(json!(layer), json!({"allow-read": ["/home/a", "/base/b", "/c"]}));
}

#[test]
fn a_mission_file_holds_tasks_beside_settings() {
    let text = "name: n\ngoal: g\nbudget: 2\ntasks:\n- {id: 1, run: make}\n- {id: b, role: Docs, brief: x, needs: 1}";
    let file = MissionFile::parse("m.yml", text).unwrap();
    assert_eq!((file.name.as_deref(), file.goal.as_deref()), (Some("n"), Some("g")));
    assert_eq!(json!(file.layer), json!({"budget": 2}));
    assert_eq!(file.tasks.unwrap().tasks()[1].needs[0].as_str(), "1");

    for (text, message) in [
        ("name: n\ngoal: Fix issue #12 first", "m.yml:2: YAML drops all from ` #` on"),
        ("tasks:\n- id: a\n  brief: See #3", "m.yml:3: YAML drops"),
        ("gaol: x", "did you mean `goal`?"),
        (
            "tasks:\n- id: a\n  breif: x",
            "m.yml:3: tasks.0.breif: unknown key \"breif\"; did you mean `brief`?",
        ),
        ("tasks:\n- {id: a, run: x}\n- {id: b, run: x, needs: [c]}", "m.yml:3: tasks.1: task `b` needs `c`"),
        ("goal: g\ntasks:\n- {id: a, run: x, needs: a}", "m.yml:2: tasks: the tasks form a cycle"),
    ] {
        let error = MissionFile::parse("m.yml", text).unwrap_err().to_string();
        assert!(error.contains(message), "{text:?}: {error}");
    }
}

#[test]
fn quoted_text_and_real_comments_are_taken_as_written() {
    for (text, goal) in [
        ("goal: 'Fix #12'", "Fix #12"),
        ("goal: |-\n  Note: fix #12", "Note: fix #12"),
        ("goal: Fix it # 12 times\nbudget: 5 #1\ntest: grep 'a\u{a0}“b”' c", "Fix it"),
    ] {
        assert_eq!(MissionFile::parse("m.yml", text).unwrap().goal.unwrap(), goal);
    }
}

#[test]
fn the_manuals_examples_are_valid() {
    for page in [
        include_str!("../../docs/reference/settings.md"),
        include_str!("../../docs/concepts/hooks.md"),
        include_str!("../../docs/concepts/missions.md"),
    ] {
        let examples: Vec<_> = page.split("```").filter_map(|block| block.strip_prefix("yaml\n")).collect();
        assert!(!examples.is_empty());
        for example in examples {
            MissionFile::parse("example", example).unwrap();
        }
    }
}

crate::text::testing::seeded_proptest! {
    #[test]
    fn an_accepted_flag_resolves_and_a_refused_one_is_named(
        at in 0..DECLARATIONS.len(),
        text in r"(on|off|a/b|[0-9]{1,22}|[-,.:{}\[\] \n$mé'])*",
    ) {
        let name = DECLARATIONS[at].name;
        match Layer::from_flags([(name, text.as_str())]) {
            Ok(layer) => prop_assert!(Settings::resolve(layer, Layer::default()).is_ok()),
            Err(error) => prop_assert!(error.to_string().contains(name)),
        }
    }
}
