//! Checks are part of green.

use serde_json::json;

use super::*;

const SETTINGS: &str = "test: 'true'\nchecks: {lint: (cd src && ! grep -Hn TODO *.txt)}\n";

fn project(source: &str, model: &ModelServer) -> World {
    World::new().file("nightcrew.yml", SETTINGS).file("src/a.txt", source).commit().model(model)
}

#[test]
fn a_check_that_the_change_breaks_goes_to_the_integrator() {
    let model = lead("echo 'TODO more' >> src/a.txt")
        .agent("integrator", [write("src/a.txt", "a\nmore\n"), done("Fixed.")]);
    let world = project("a\n", &model);
    let result = mission(&world, &[]).ok().json();

    assert_has(&model.last("lead").text(), "These checks must pass too, unless they already fail: `(cd src");
    assert_has(&model.last("integrator").text(), "src/a.txt:2: TODO more");
    assert_eq!((&result["green"], &result["checks"][0]["outcome"]), (&json!(true), &json!("passed")));
    assert_has(&world.read("../out/report.md"), "1 check passed");
}

#[test]
fn a_check_that_still_fails_is_the_reason_why_the_mission_is_not_green() {
    let model = lead("echo TODO >> src/a.txt").agent("integrator", [done("It is fine.")]);
    let world = project("a\n", &model);
    let result = mission(&world, &["--unattended"]).exits(1).json();

    assert_eq!(result["reason"], "checks-failed");
    assert_eq!(
        result["checks"][0]["diagnostics"],
        json!([{"path": "src/a.txt", "line": 2, "message": "TODO"}])
    );
    assert_has(&world.read("../out/report.md"), "Failing checks");
    assert_has(&world.read("../out/junit.xml"), "check lint");
    assert_eq!(world.read("src/a.txt"), "a\n");
    assert_has(&mission(&world, &["--checks", "off"]).ok().stderr, "verifying");
    assert_has(&world.read("../out/report.md"), "checks off");
}

#[test]
fn a_check_that_already_fails_does_not_block_and_only_new_problems_cost_the_green() {
    for (change, is_green) in [("sed -i '1i b' src/a.txt", true), ("echo 'TODO new' >> src/a.txt", false)] {
        let model = lead(change);
        let world = project("TODO old\n", &model);
        let result = mission(&world, &[]).ok().json();
        assert_eq!(
            (&result["green"], &result["checks"][0]["outcome"]),
            (&json!(is_green), &json!("already-failing"))
        );
        assert_has(&world.read("../out/report.md"), "already fails on the base");
    }
}

#[test]
fn a_detected_check_whose_tool_is_missing_is_named_and_a_chosen_one_stops_the_mission() {
    let model = lead("echo a > a.txt");
    let world = World::new()
        .file("Makefile", "test:\n\ttest -e Makefile\nlint:\n\tno-such-linter\n")
        .commit()
        .model(&model);
    let result = mission(&world, &[]).ok().json();
    assert_eq!((&result["green"], &result["checks"][0]["outcome"]), (&json!(false), &json!("not-run")));

    let result = mission(&world, &["--checks", "{lint: make lint}"]).exits(4).says("no-such-linter").json();
    assert_eq!(result["cause"], "missing-tool");
}

#[test]
fn the_tests_of_each_project_run_in_its_folder_and_carry_its_name() {
    let runner = "printf '# Subtest: adds\\n%s 1 - adds\\n1..1\\n' \"$(cat verdict)\"; grep -qx ok verdict";
    let model = lead("echo not ok | tee api/verdict web/verdict").agent("integrator", [blocked("No.")]);
    let world = World::new()
        .file("run.sh", runner)
        .file("api/verdict", "ok")
        .file("web/verdict", "ok")
        .commit()
        .model(&model);
    let result =
        mission(&world, &["--test", "(cd api && sh ../run.sh) && (cd web && sh ../run.sh)"]).exits(1).json();
    assert_eq!(result["tests"]["new_failures"], json!(["api › adds", "web › adds"]));
}
