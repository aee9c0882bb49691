//! Generated results, written as each runner writes them, read back the same.

use std::collections::BTreeMap;

use proptest::prelude::*;
use quick_xml::escape::escape;
use serde_json::{Value, json};

use super::tests::read;
use crate::verify::results::Status::{self, Failed, Passed, Skipped};

type Tests = BTreeMap<String, Status>;

const RUST_NAME: &str = "(tests::)?(test|ok|[a-z][a-z_é]{0,5})";
const GO_NAME: &str = "Test[A-Z](/(---|FAIL:|[!-~]){1,3})?";
const ANY_NAME: &str = r"[a-zé]( ?(#|\\|-|SKIP|&amp;|]]>|[!-~])){0,6}";

fn tests(name: &'static str) -> impl Strategy<Value = Tests> {
    prop::collection::btree_map(name, prop::sample::select(&[Passed, Failed, Skipped][..]), 1..8)
}

/// Of three things, the one for a test that passed, failed or was skipped.
fn pick<T>(status: Status, [passed, failed, skipped]: [T; 3]) -> T {
    match status {
        Passed => passed,
        Skipped => skipped,
        _ => failed,
    }
}

fn each(tests: &Tests, write: impl Fn(&str, Status) -> String) -> String {
    tests.iter().map(|(name, status)| write(name, *status)).collect()
}

fn each_failure(tests: &Tests, write: impl Fn(&str) -> String) -> String {
    each(tests, |name, status| if status == Failed { write(name) } else { String::new() })
}

/// Each failure in `text` must give `because` as its cause.
#[track_caller]
fn assert_reads(file: &str, text: &str, prefix: &str, tests: &Tests) {
    let results = read(file, text.as_bytes()).unwrap();
    let signed =
        tests.iter().map(|(name, status)| format!("{}{prefix}{name}", pick(*status, ['+', '-', '~'])));
    assert_eq!((results.listing(), results.why_cut_short()), (signed.collect(), None), "{text}");
    for name in results.failures() {
        assert!(results.explanation(name).is_some_and(|cause| cause.contains("because")), "{name}: {text}");
    }
}

crate::text::testing::seeded_proptest! {
    #[test]
    fn cargo_test(tests in tests(RUST_NAME), printed in "(ok\n|chatter|chatter\n)?") {
        let lines = each(&tests, |name, status| {
            let word = pick(status, [format!("{printed}ok"), format!("{printed}FAILED"), "ignored, slow".into()]);
            format!("test {name} ... {word}\n")
        });
        let details = each_failure(&tests, |name| format!("---- {name} stdout ----\ntest x ... ok\nbecause\n"));
        let list = each_failure(&tests, |name| format!("    {name}\n"));
        let failures = if list.is_empty() { list } else { format!("failures:\n\n{details}\nfailures:\n{list}") };
        let [passed, failed, ignored] = [Passed, Failed, Skipped].map(|wanted| tests.values().filter(|it| **it == wanted).count());
        let output = format!(
            "     Running tests/api.rs (target/debug/deps/api-1f)\n\nrunning {} tests\n{lines}\n{failures}\n\
             test result: {}. {passed} passed; {failed} failed; {ignored} ignored; 0 measured; 0 filtered out\n",
            tests.len(),
            if failed > 0 { "FAILED" } else { "ok" },
        );
        assert_reads("output", &output, "api::", &tests);
    }

    #[test]
    fn nextest(tests in tests(RUST_NAME), retried: bool) {
        let lines = each(&tests, |name, status| {
            let line = |word: &str| format!("{word:>12} [   0.019s] (1/4) calc {name}\n");
            let passed = if retried { line("TRY 1 FAIL") + &line("TRY 2 PASS") } else { line("PASS") };
            pick(status, [passed, line("FAIL") + "    because\n", line("SKIP")])
        });
        let recap = each_failure(&tests, |name| format!("        FAIL [   0.019s] (1/4) calc {name}\n"));
        let output = format!("    Starting 4 tests across 1 binary\n{lines}     Summary [   0.031s] 4 tests run\n{recap}");
        assert_reads("output", &output, "calc::", &tests);
    }

    #[test]
    fn go_test(tests in tests(GO_NAME), printed in "(chatter|chatter\n)?") {
        let lines = each(&tests, |name, status| {
            let word = pick(status, ["PASS", "FAIL", "SKIP"]);
            format!("=== RUN   {name}\n    a_test.go:4: because\n{printed}--- {word}: {name} (0.00s)\n")
        });
        let word = if tests.values().any(|status| *status == Failed) { "FAIL" } else { "ok  " };
        let plain = format!("{lines}{word}\tm/calc\t0.004s\n");
        let event = |line| format!("{}\n", json!({"Time": "", "Action": "output", "Package": "m/calc", "Output": line}));
        assert_reads("output", &plain, "m/calc.", &tests);
        assert_reads("output", &plain.split_inclusive('\n').map(event).collect::<String>(), "m/calc.", &tests);
    }

    #[test]
    fn node(tests in tests(ANY_NAME)) {
        let suite = if tests.values().any(|status| *status == Failed) { Failed } else { Passed };
        let lines = each(&tests, |name, status| {
            let name = name.replace('\\', "\\\\").replace('#', "\\#");
            let [word, end] = pick(status, [["ok", ""], ["not ok", "\n      error: because"], ["ok", " # SKIP"]]);
            format!("    # Subtest: {name}\n    {word} 1 - {name}{end}\n")
        });
        let tap = format!("# Subtest: calc\n{lines}{} 1 - calc\n1..1\n# suites 1\n", pick(suite, ["ok", "not ok", ""]));
        assert_reads("output", &tap, "calc > ", &tests);

        let lines = each(&tests, |name, status| {
            let [sign, end] = pick(status, [["✔", ""], ["✖", ""], ["﹣", " # SKIP"]]);
            format!("  {sign} {name} (0.5ms){end}\n")
        });
        let recap = each_failure(&tests, |name| format!("\ntest at a.test.js:5:3\n✖ {name} (0.5ms)\n  because\n"));
        let spec = format!("▶ calc\n{lines}{} calc (2ms)\nℹ suites 1\n{recap}", pick(suite, ["✔", "✖", ""]));
        assert_reads("output", &spec, "calc > ", &tests);
    }

    #[test]
    fn jest(tests in tests(ANY_NAME)) {
        let cases = tests.iter().map(|(name, status)| {
            let (word, messages) = (pick(*status, ["passed", "failed", "pending"]), (*status == Failed).then_some(["because"]));
            json!({"ancestorTitles": ["calc"], "title": name, "status": word, "failureMessages": messages})
        });
        let status = if tests.values().any(|status| *status == Failed) { "failed" } else { "passed" };
        let file = json!({"name": "/work/a.test.js", "status": status, "assertionResults": cases.collect::<Value>()});
        assert_reads("a.json", &json!({"testResults": [file]}).to_string(), "a.test.js > calc > ", &tests);
    }

    #[test]
    fn junit(tests in tests(ANY_NAME), failure in "<failure message='because'/>|<error>because</error>") {
        let cases = each(&tests, |name, status| {
            let inner = pick(status, ["<system-out>&lt;failure/></system-out>", &failure, "<skipped/>"]);
            format!("<testcase classname=\"Calc\" name=\"{}\">{inner}</testcase>\n", escape(name))
        });
        assert_reads("a.xml", &format!("<testsuites><testsuite>{cases}</testsuite></testsuites>"), "Calc.", &tests);
    }
}
