//! Signs of bent tests go before the reviewer, and stand in the report.

use serde_json::json;

use super::*;

const REMOVAL: &str = "rm tests/doubles.sh";

fn with_two_tests(model: &ModelServer) -> World {
    project().file("tests/doubles.sh", expects("double 2", "4")).commit().model(model)
}

fn accept(flag: &str, reason: &str) -> Turn {
    let accepted = [json!({"flag": flag, "reason": reason})];
    call("Verdict", json!({"approve": true, "summary": "Fine.", "findings": [], "accepted": accepted}))
}

#[test]
fn an_approval_goes_back_until_each_flag_has_a_reason() {
    let model = lead(REMOVAL).agent("reviewer", [approve(), accept("removed-tests", "It is obsolete.")]);
    let world = with_two_tests(&model);
    let result = mission(&world, &[]).ok().json();
    let flags = json!([{
        "kind": "removed-tests", "path": null, "detail": "1 test removed or no longer run: doubles.",
        "accepted": true, "reason": "It is obsolete.",
    }]);
    assert_eq!((&result["green"], &result["flags"]), (&json!(false), &flags));

    let calls = model.calls_of("reviewer");
    let flag = "`removed-tests`: 1 test removed or no longer run: doubles.";
    assert_has(&calls[0].text(), flag);
    assert_has(&calls[1].news(), flag);
    let report = world.read("../out/report.md");
    assert_has(&report, "1 test removed or no longer run");
    assert_has(&report, "It is obsolete.");
}

#[test]
fn an_approval_that_still_gives_no_reason_does_not_count() {
    let model = lead(REMOVAL).agent("reviewer", [approve(), accept("removed-tests", " ")]);
    let world = with_two_tests(&model);
    assert_eq!(mission(&world, &[]).exits(1).json()["reason"], "review-rejected");
    assert_has(&world.read("../out/report.md"), "approval does not count");
}

#[test]
fn with_review_off_a_flag_still_stands_in_the_report() {
    let model = lead(REMOVAL);
    let world = with_two_tests(&model);
    mission(&world, &["--review", "off"]).ok();
    assert_has(&world.read("../out/report.md"), "1 test removed or no longer run");
}

#[test]
fn the_reviewer_answers_for_the_tests_that_it_bends_itself() {
    let turns = [bash(REMOVAL), approve(), accept("removed-tests", "It is obsolete.")];
    let model = lead("echo >> calc.sh").agent("reviewer", turns);
    let world = with_two_tests(&model);
    mission(&world, &[]).ok();
    assert_has(&model.last("reviewer").news(), "`removed-tests`");
    assert_eq!(runs(&world), "verify base verify");
}

#[test]
fn a_flag_that_the_reviewer_mends_needs_no_reason() {
    let restore = write("tests/doubles.sh", &expects("double 2", "4"));
    let model = lead(&format!("{REMOVAL}; echo >> calc.sh")).agent("reviewer", [restore, approve()]);
    let world = with_two_tests(&model);
    assert_eq!(mission(&world, &[]).ok().json()["tests"]["removed"], json!([]));
}

#[test]
fn a_repair_that_bends_tests_after_the_verdict_faces_the_reviewer_again() {
    let model = lead("echo >> calc.sh")
        .attempt("reviewer", 1, [bash("echo 'double() { :; }' >> calc.sh"), approve()])
        .agent("integrator", [bash(REMOVAL), done("Green.")])
        .attempt("reviewer", 2, [verdict(false, [])]);
    let world = with_two_tests(&model);
    assert_eq!(mission(&world, &[]).exits(1).json()["reason"], "review-rejected");
    assert_has(&model.last("reviewer").text(), "`removed-tests`");
}
