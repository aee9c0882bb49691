//! The base's tests on the result, the new tests on the base, and mutants.

use serde_json::json;

use super::*;

const NO_REVIEW: &[&str] = &["--review", "off"];
const TRIPLE: &str = "echo 'triple() { echo $(($1 * 3)); }' >> calc.sh";

fn evidence(world: &World) -> Value {
    last_event(world, "measured")["evidence"].take()
}

#[test]
fn changed_behaviour_is_listed_with_its_old_expectation() {
    let model = ModelServer::new().agent("reviewer", [verdict(false, [])]);
    let world = project().model(&model);
    let result = review(&world, "sed -i s/+/-/ calc.sh; sed -i s/3/-1/g tests/adds.sh", &[]).exits(1).json();

    assert_eq!(result["flags"][0]["kind"], "changed-behaviour");
    let report = world.read("../out/report.md");
    for text in [&report, &model.last("reviewer").text()] {
        assert_has(text, "Behaviour that changed");
        assert_has(text, "add 1 2 is not 3");
    }
    assert_eq!(
        runs(&world),
        "verify base base base",
        "the base, its tests on the result, and their second try"
    );
}

#[test]
fn an_old_test_that_is_flaky_is_no_change_of_behaviour() {
    let world = project().file("tests/moody.sh", r#"[ "$(wc -l < "$SCRATCH/runs")" != 3 ]"#);
    let result = review(&world, "echo >> calc.sh; echo '# Why.' >> tests/adds.sh", NO_REVIEW).ok().json();
    assert_eq!((&result["flags"], &evidence(&world)["base_tests"]["result"]), (&json!([]), &json!("passed")));
}

#[test]
fn a_new_test_proves_something_only_if_an_assertion_fails_on_the_base() {
    let model = ModelServer::new();
    let world = project()
        .file("new/triples.sh", expects("triple 2", "6"))
        .file("new/doubles.sh", expects("double 2", "4"))
        .file("new/defaults.sh", expects("double", "0"))
        .model(&model);
    review(&world, &format!("{TRIPLE}; echo 'double() {{ echo $((${{1:-0}} * 2)); }}' >> calc.sh; cp new/* tests; sed -i 's/(double)/(double 2>\\/dev\\/null)/' tests/defaults.sh"), &[]).ok();

    let told = model.last("reviewer").text();
    assert_has(&told, "New tests that fail on the base's code: defaults\n");
    assert_has(&told, "which says nothing of their assertions: triples\n");
    assert_has(&told, "New tests that pass without the change too: doubles\n");
}

#[test]
fn mutants_are_tried_until_one_is_noticed() {
    let strict = expects("triple 2", "6");
    let vacuous = ". ./calc.sh; triple 2";
    for (test, mutants, flags, expected_runs) in
        [(&*strict, "6", 0, 5), (vacuous, "6", 1, 7), (vacuous, "1", 1, 5), (vacuous, "0", 0, 4)]
    {
        let world = project().file("new/triples.txt", test);
        let change = format!("{TRIPLE}; cp new/triples.txt tests/triples.sh");
        let result = review(&world, &change, &["--review", "off", "--mutants", mutants]).ok().json();
        let weak = result["flags"].as_array().unwrap().iter().filter(|flag| flag["kind"] == "weak-tests");
        assert_eq!(
            (weak.count(), runs(&world).split(' ').count()),
            (flags, expected_runs),
            "{test} {mutants}"
        );
    }
}

#[test]
fn a_mutant_that_does_not_build_counts_for_nothing() {
    let compiler =
        "grep -q '1 . 3' calc.sh && ! grep -qF '* 3' calc.sh && { echo 'error[E0308]: no'; exit 1; }";
    let world = project().file("new/triples.txt", format!("{compiler}\n. ./calc.sh; triple 2"));
    review(&world, &format!("{TRIPLE}; cp new/triples.txt tests/triples.sh"), NO_REVIEW).ok();
    let expected = json!({"noticed": null, "survived": ["calc.sh:11 with `4` for `3`"], "unbuilt": 2});
    assert_eq!(evidence(&world)["mutants"], expected);
}

#[test]
fn an_extra_run_gives_way_to_the_deadline_and_the_result_is_not_green() {
    let model = lead("echo '# New.' >> calc.sh; sed -i /sleep/d tests/slow.sh");
    let world = project()
        .file("tests/slow.sh", "if grep -q New calc.sh; then :\nsleep 600\nfi")
        .commit()
        .model(&model);
    let result = mission(&world, &["--deadline", "30s"]).ok().json();
    assert_eq!((&result["green"], &evidence(&world)["cut_short"]), (&json!(false), &json!(["base-tests"])));
    assert_has(world.read("../out/report.md").lines().next().unwrap(), "the base's tests were cut short");
}

#[test]
fn a_report_that_the_tests_did_not_produce_does_not_count() {
    let canned = r#"echo '<testsuite><testcase name="adds"/></testsuite>' > canned; echo 'cp canned report.xml' > runner.sh"#;
    let world = project();
    let result = review(&world, &format!(": > calc.sh; {canned}"), NO_REVIEW).exits(1).json();
    assert_eq!(result["tests"]["outcome"], "failed");
    assert_has(&world.read("../out/report.md"), "The results do not count");
}
