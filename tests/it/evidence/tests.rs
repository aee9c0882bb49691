//! Test by test, base against result.

use serde_json::json;

use super::*;

const NO_REVIEW: &[&str] = &["--review", "off"];

#[test]
fn each_test_is_compared_with_the_base() {
    let world = project()
        .file("tests/red.sh", "exit 1")
        .file("tests/mended.sh", "exit 1")
        .file("tests/gone.sh", "true")
        .file("tests/muted.sh", "true");
    let change = "sed -i.old s/+/-/ calc.sh; cd tests; rm gone.sh; echo : > mended.sh; echo : > new.sh; echo exit 77 > muted.sh";
    let result = review(&world, change, NO_REVIEW).exits(1).json();

    assert_eq!(result["reason"], "tests-failed");
    let lists =
        ["new_failures", "fixed", "removed", "newly_skipped"].map(|list| result["tests"][list].clone());
    assert_eq!(lists, [json!(["adds"]), json!(["mended"]), json!(["gone"]), json!(["muted"])]);
    let comparison = &last_report(&world)["comparison"];
    assert_eq!((&comparison["already_failing"], &comparison["added"]), (&json!(["red"]), &json!(["new"])));
}

#[test]
fn a_tree_is_tested_once_and_passing_tests_stay_out_of_the_journal() {
    let model = lead("echo '# Adds.' >> calc.sh");
    let world = project().commit().model(&model);
    mission(&world, &[]).ok();
    assert_eq!(runs(&world), "verify base");
    assert_lacks(&world.read("../out/events.jsonl"), "adds");
}

#[test]
fn the_integrator_gets_the_failure_and_the_base_is_not_run_again() {
    let model = lead("echo 'add() { echo 0; }' >> calc.sh")
        .agent("integrator", [write("calc.sh", &format!("{CALC}# Mended.\n")), done("Mended.")]);
    let world = project().commit().model(&model);
    mission(&world, &[]).ok();
    assert_has(&model.last("integrator").text(), "Failed: adds\n\nadds:\nadd 1 2 is not 3");
    assert_eq!(runs(&world), "verify base verify verify");
}

#[test]
fn a_failure_that_passes_on_the_rerun_is_flaky() {
    let world = project().file("tests/moody.sh", r#"[ "$(wc -l < "$SCRATCH/runs")" -gt 1 ]"#);
    let result = review(&world, "echo >> calc.sh", NO_REVIEW).ok().json();
    assert_eq!(
        (&result["tests"]["outcome"], &result["tests"]["new_failures"]),
        (&json!("passed"), &json!([]))
    );
    assert_eq!(last_report(&world)["flaky"], json!(["moody"]));
    assert_has(&world.read("../out/report.md"), "moody");
}

#[test]
fn what_one_run_leaves_behind_does_not_help_the_next() {
    let second_time_lucky = "[ -e seen ] || [ -e seen.log ] || { touch seen seen.log; exit 1; }";
    let world = project().file(".gitignore", "*.log\n").file("tests/stateful.sh", second_time_lucky);
    assert_eq!(review(&world, "echo >> calc.sh", NO_REVIEW).exits(1).json()["reason"], "tests-failed");
}

#[test]
fn no_new_failures_excuses_only_what_the_base_fails() {
    for (gate, change, status) in [
        ("green", "echo >> calc.sh", 1),
        ("no-new-failures", "echo >> calc.sh", 0),
        ("no-new-failures", "echo > calc.sh", 1),
    ] {
        let world = project().file("tests/red.sh", "exit 1");
        review(&world, change, &["--review", "off", "--gate", gate]).exits(status);
    }
}

#[test]
fn leftovers_do_not_outlast_a_pause() {
    let repair = [bash("echo >> calc.sh").after([Fault::Quota]), done("Mended.")];
    let model = lead("echo >> calc.sh").agent("integrator", repair);
    let world = project().file(".gitignore", "*.log\n").commit().model(&model);
    let second_time_lucky = "[ -e seen.log ] || { touch seen.log; exit 1; }";
    mission(&world, &["--review", "off", "--attempts", "1", "--test", second_time_lucky]).exits(3);
    assert_eq!(world.run(["resume", "--json"]).exits(1).json()["reason"], "tests-failed");
}

#[test]
fn an_old_failure_does_not_hide_the_next_runner_of_a_chain() {
    let old_failure = "printf '# Subtest: a\\nok 1 - a\\nnot ok 2 - old\\n1..2\\n'; exit 1";
    for (change, status) in [("echo >> calc.sh", 0), ("echo > calc.sh", 1)] {
        let world = project()
            .file("nightcrew.yml", "test: npm test && go test\ngate: no-new-failures\n")
            .executable("../bin/npm", format!("#!/bin/sh\n{old_failure}"))
            .executable("../bin/go", "#!/bin/sh\nsh tests/adds.sh");
        let bin = world.root().join("bin");
        let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
        let world = world.env("NIGHTCREW_ALLOW_READ", bin).env("PATH", path);
        review(&world, change, NO_REVIEW).exits(status);
        let named =
            world.read("../out/report.md").contains("`go test` exited with status 1 and named no failure");
        assert_eq!(named, status == 1);
    }
}

#[test]
fn under_old_failures_a_run_that_stopped_halfway_fails_or_says_so() {
    for (test, status, says) in [
        (
            "sh runner.sh || { echo '!!! stopping after 1 failures !!!'; exit 1; }",
            1,
            "pytest stopped at a failure",
        ),
        ("sh runner.sh && sh more.sh", 0, "of a failing part did not run"),
    ] {
        let world = project().file("tests/red.sh", "exit 1");
        let options = ["--review", "off", "--gate", "no-new-failures", "--test", test];
        review(&world, "echo >> calc.sh", &options).exits(status);
        assert_has(&world.read("../out/report.md"), says);
    }
}

#[test]
fn a_run_that_falls_silent_has_not_passed() {
    let world = project();
    let result = review(&world, "echo 'exit 0' > runner.sh", NO_REVIEW).ok().json();
    assert_eq!(result["tests"]["outcome"], "not-run");
    assert_has(world.read("../out/report.md").lines().next().unwrap(), "the test command reported no test");
}

#[test]
fn without_results_the_exit_status_decides_and_a_red_one_needs_no_base() {
    for (test, status, expected_runs) in [("true", 0, "verify base"), ("false", 1, "verify")] {
        let world = project();
        let test = format!(r#"basename "$PWD" >> "$SCRATCH/runs"; {test}"#);
        let result =
            review(&world, "echo >> calc.sh", &["--review", "off", "--test", &test]).exits(status).json();
        assert_eq!(result["tests"]["removed"], Value::Null);
        assert_eq!(runs(&world), expected_runs);
        assert_has(&world.read("../out/report.md"), "the exit status decided");
    }
}

#[test]
fn a_bad_junit_file_is_never_a_pass() {
    let green = r#"<testsuite><testcase name="a"/></testsuite>"#;
    for (test, says) in [
        ("exit 1".to_owned(), "the exit status decided"),
        (format!("echo '{green}' > report.xml; exit 1"), "exited with status 1"),
        (format!("echo '{}' > report.xml", &green[..31]), "cannot be read"),
        ("sh runner.sh || true".to_owned(), "although tests failed"),
    ] {
        let world = project().file("report.xml", green);
        review(&world, "echo > calc.sh", &["--review", "off", "--gate", "no-new-failures", "--test", &test])
            .exits(1);
        assert_has(&world.read("../out/report.md"), says);
    }
}

#[test]
fn odd_names_and_output_stay_text() {
    let case =
        "<testcase name='&lt;script>x&lt;/script>\u{1b}[2J'><failure>]]&gt; \u{0}\u{1b}</failure></testcase>";
    let world = project().file("odd.txt", format!("<testsuite>{case}{case}</testsuite>"));
    let test = "[ -s calc.sh ] || { cp odd.txt report.xml; cat odd.txt; exit 1; }; sh runner.sh";
    let run = review(&world, ": > calc.sh", &["--review", "off", "--test", test]).exits(1);

    assert_eq!(run.json()["tests"]["new_failures"], json!(["<script>x</script> [2J"]));
    assert_lacks(&run.stderr, "\u{1b}");
    assert_lacks(&world.read("../out/report.html"), "<script>x");
    let junit = world.read("../out/junit.xml");
    assert!(!junit.contains(['\u{0}', '\u{1b}']));
    let mut reader = quick_xml::Reader::from_str(&junit);
    while reader.read_event().unwrap() != quick_xml::events::Event::Eof {}
}

#[test]
fn a_secret_in_the_tests_output_is_redacted() {
    let secret = "dummy-token-0123456789";
    let world = project().env("DEPLOY_TOKEN", secret).env("NIGHTCREW_PASS_ENV", "DEPLOY_TOKEN");
    review(&world, "echo >> calc.sh", &["--review", "off", "--test", "echo is $DEPLOY_TOKEN; false"])
        .exits(1);
    assert_has(last_report(&world)["excerpt"].as_str().unwrap(), "is [redacted]");
    assert_lacks(&world.read("../out/events.jsonl"), secret);
}
