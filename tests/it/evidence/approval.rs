//! An approval covers the code that the reviewer saw, and no later code.

use serde_json::json;

use super::*;

/// The reviewer's own edit turns the tests red, and the integrator then writes new code.
fn repaired_after_approval() -> ModelServer {
    lead("echo >> calc.sh")
        .attempt("reviewer", 1, [bash("echo 'add() { :; }' >> calc.sh"), approve()])
        .agent("integrator", [bash("echo 'add() { expr $1 + $2; }' >> calc.sh"), done("Green.")])
}

#[test]
fn code_written_after_the_verdict_is_reviewed_again() {
    for (approves, status) in [(true, 0), (false, 1)] {
        let model = repaired_after_approval().attempt("reviewer", 2, [verdict(approves, [])]);
        let world = project().commit().model(&model);
        assert_eq!(mission(&world, &[]).exits(status).json()["green"], json!(approves));
        assert_has(&model.last("reviewer").text(), "+add() { expr $1 + $2; }");
    }
}

#[test]
fn without_a_second_review_the_result_is_not_green() {
    let model = repaired_after_approval().attempt("reviewer", 2, [approve().after([Fault::Quota])]);
    let world = project().commit().model(&model);
    mission(&world, &[]).exits(3);
    let result = world.run(["resume", "--review", "off", "--json", "--out", "../out"]).ok().json();
    assert_eq!(result["green"], false);
    assert_has(world.read("../out/report.md").lines().next().unwrap(), "changed since the review");
}
