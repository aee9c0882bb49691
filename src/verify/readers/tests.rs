//! The samples are what each runner really printed or wrote for a small project, with its folder
//! renamed to `/work` and the JVM's properties and own stack frames left out.

use proptest::prelude::*;

use super::*;

macro_rules! sample {
    ($name:literal) => {
        ($name, include_str!(concat!("samples/", $name)))
    };
}

const GO: &[&str] = &[
    "-example.test/m/broken",
    "+example.test/m/calc.TestAdds",
    "-example.test/m/calc.TestFails",
    "-example.test/m/calc.TestMany",
    "+example.test/m/calc.TestMany/one_case",
    "-example.test/m/calc.TestMany/two",
    "~example.test/m/calc.TestSkipped",
    "-example.test/m/crash.TestDies",
    "+example.test/m/crash.TestFirst",
];
const NODE: &[&str] = &[
    "+adds # one",
    "+calc > deep > adds",
    "-calc > fails",
    "~calc > skipped",
    "~later",
    "+parent > child",
    "-test/broken.test.js",
];
const JEST: &[&str] = &[
    "-broken.test.js",
    "+calc.test.js > adds",
    "-calc.test.js > calc > fails",
    "~calc.test.js > calc > later",
    "~calc.test.js > calc > skipped",
];
const JVM: &[&str] = &["+CalcTest.adds", "-CalcTest.fails", "~CalcTest.skipped"];
const CARGO: &[&str] = &[
    "+api::adds",
    "+calc::tests::adds",
    "-calc::tests::fails",
    "+calc::tests::panics",
    "~calc::tests::skipped",
    "+src/lib.rs - add",
];
const NEXTEST: &[&str] = &[
    "+calc::api::adds",
    "+calc::tests::adds",
    "-calc::tests::fails",
    "+calc::tests::panics",
    "~calc::tests::skipped",
];
const PYTEST: &[&str] = &[
    "-tests.test_broken",
    "+tests.test_calc.TestMany.test_each[2]",
    "+tests.test_calc.TestMany.test_each[a.b]",
    "+tests.test_calc.test_adds",
    "-tests.test_calc.test_fails",
    "~tests.test_calc.test_known",
    "~tests.test_calc.test_skipped",
];
const NODE_JUNIT: &[&str] = &[
    "+test.adds",
    "+test.adds # one",
    "+test.child",
    "-test.fails",
    "~test.later",
    "~test.skipped",
    "-test.test/broken.test.js",
];

/// A sample, its tests, and what the explanation of the test called `fails` must hold.
fn samples() -> [((&'static str, &'static str), &'static [&'static str], &'static str); 12] {
    [
        (sample!("cargo.txt"), CARGO, "left: 3"),
        (sample!("nextest.txt"), NEXTEST, "left: 3"),
        (sample!("go.txt"), GO, "got 3, want 4"),
        (sample!("go-json.txt"), &GO[..7], "got 3, want 4"),
        (sample!("node-tap.txt"), NODE, "3 == 4"),
        (sample!("node-spec.txt"), NODE, "3 == 4"),
        (sample!("node.xml"), NODE_JUNIT, "3 == 4"),
        (sample!("jest.json"), JEST, "Received: 3"),
        (sample!("vitest.json"), JEST, "expected 3 to be 4"),
        (sample!("pytest.xml"), PYTEST, "E   AssertionError: <script>]]>"),
        (sample!("maven.xml"), JVM, "CalcTest.java:4"),
        (sample!("gradle.xml"), JVM, "expected:<4> but was:<3>"),
    ]
}

pub fn read(name: &str, input: &[u8]) -> Option<Results> {
    let mut results = Results::under("/work", "");
    let read = match name.rsplit('.').next() {
        Some("xml") => junit::read(input, &mut results).map_err(|error| error.to_string()),
        Some("json") => jest::read(input, &mut results).map_err(|error| error.to_string()),
        _ => Ok(console(&crate::verify::plain_text(input), &mut results)),
    };
    match read {
        Ok(Recognised::No) => return None,
        Ok(Recognised::Yes) => {}
        Err(error) => results.cut_short(error),
    }
    Some(results)
}

#[test]
fn reads_what_each_runner_really_gives() {
    for ((name, text), expected, cause) in samples() {
        let results = read(name, text.as_bytes()).unwrap();
        assert_eq!(results.listing(), expected, "{name}");
        assert_eq!(results.why_cut_short().is_some(), name == "go.txt", "{name}");
        let failure = results.failures().find(|name| name.to_lowercase().ends_with("fails")).unwrap();
        assert!(results.explanation(failure).unwrap().contains(cause), "{name}: {results:?}");
    }
}

#[test]
fn a_run_that_ends_early_is_cut_short() {
    let cargo = "     Running tests/api.rs (target/debug/deps/api-1)\n\nrunning 2 tests\ntest a ... ok\n";
    let next = "   Doc-tests calc\n\nrunning 0 tests\n\ntest result: ok. 0 passed; 0 failed; 0 ignored; 0 measured\n";
    let failed = "test b ... FAILED\ntest result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured\n";
    let red = |target| format!("error: test failed, to rerun pass `--test {target}`\n");
    for (output, reason) in [
        (format!("{cargo}{next}"), "the tests of `api` ended before their summary"),
        (format!("{cargo}{failed}{}", red("api")), "--no-fail-fast"),
        (
            "    Starting 2 tests across 1 binary\n     Summary [ 0.1s] 1/2 tests run\n".to_owned(),
            "--no-fail-fast",
        ),
        ("TAP version 13\n# Subtest: a\nok 1 - a\n".to_owned(), "before its summary"),
        (
            format!("{cargo}{failed}{}{}error: 2 targets failed:\n", red("api"), red("own")),
            "`--test own` failed",
        ),
        (format!("{next}!!!!!!! stopping after 1 failures !!!!!!!\n"), "--maxfail"),
        (format!("{next}!!!!!!! _pytest.outcomes.Exit: enough !!!!!!!\n"), "interrupted"),
        (format!("{next}[INFO] web ........................ SKIPPED\n"), "Maven skipped"),
    ] {
        let results = read("output", output.as_bytes()).unwrap();
        assert!(results.why_cut_short().unwrap().contains(reason), "{output}");
    }
}

#[test]
fn output_that_does_not_name_every_test_gives_no_results() {
    let dots = "running 2 tests\n..\ntest result: ok. 2 passed; 0 failed; 0 ignored; 0 measured\n";
    for output in ["", "all good\nok 1 - fine\n✔ built (3ms)\n", dots, "ok  \texample.test/m\t0.1s\n"] {
        assert_eq!(read("output", output.as_bytes()), None, "{output}");
    }
}

#[test]
fn a_remark_in_tap_is_no_directive() {
    let output = "# Subtest: a\nnot ok 1 - a # time=3ms\nok 2 - b # skip slow\n1..2\n";
    assert_eq!(read("output", output.as_bytes()).unwrap().listing(), ["-a", "~b"]);
}

#[test]
fn odd_junit_files_give_the_right_tests() {
    let plain =
        "<?xml version='1.0'?>\r\n<testsuite failures='0'><testcase name='é'><error/></testcase></testsuite>";
    let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let noisy =
        b"<testsuite><testcase name='a\x1b&#0;'><system-out>\0\xff & ]]></system-out></testcase></testsuite>";
    let twins =
        "<testsuite><testcase name='a'><failure/><skipped/></testcase><testcase name='a'/></testsuite>";
    for (input, expected) in [
        (plain.as_bytes(), "-é"),
        (&utf16, "-é"),
        (noisy, "+a &#0;"),
        (twins.as_bytes(), "+-a"),
        (b"<testsuites><testcase name='a' status='notrun'/></testsuites>", "~a"),
        (b"<testsuite><error message='no database'/></testsuite>", "-(outside any test)"),
    ] {
        let results = read("a.xml", input).unwrap();
        assert_eq!((results.listing(), results.why_cut_short()), (vec![expected.to_owned()], None));
    }
}

crate::text::testing::seeded_proptest! {
    #[test]
    fn a_truncated_report_is_never_taken_for_a_whole_one(sample in 6..12usize, cut: prop::sample::Index) {
        let ((name, text), ..) = samples()[sample];
        let results = read(name, &text.as_bytes()[..cut.index(text.trim_end().len())]).unwrap();
        prop_assert!(results.why_cut_short().is_some());
    }

    #[test]
    fn damaged_input_gives_names_of_one_line(
        sample in 0..12usize,
        damage in prop::collection::vec((any::<prop::sample::Index>(), 0..40usize, any::<Vec<u8>>()), 1..6),
    ) {
        let ((name, text), ..) = samples()[sample];
        let mut input = text.as_bytes().to_vec();
        for (at, length, junk) in damage {
            let at = at.index(input.len());
            input.splice(at..input.len().min(at + length), junk);
        }
        for test in read(name, &input).map(|results| results.listing()).unwrap_or_default() {
            prop_assert!(!test.contains(char::is_control));
        }
    }
}

#[test]
fn a_failure_that_no_summary_names_still_spoils_the_run() {
    let killed_go = "=== RUN   TestA\n--- PASS: TestA (0.00s)\nok  \tm/a\t0.1s\n=== RUN   TestB\n--- FAIL: TestB (0.00s)\n";
    let quiet_cargo = "running 2 tests\n.F\ntest result: FAILED. 1 passed; 1 failed; 0 ignored; 0 measured; 0 filtered out\n";
    for output in [killed_go, quiet_cargo] {
        let mut results = Results::default();
        assert!(matches!(console(output, &mut results), Recognised::Yes), "{output}");
        assert!(results.why_cut_short().is_some(), "{output}");
    }
}
