//! An agent proposes the commands, and the runner proves them.

use serde_json::json;

use super::*;

const WORKFLOW: &str = ".github/workflows/ci.yml";

fn propose(test: &str) -> Turn {
    call("Propose", json!({"setup": "touch ready", "test": test, "checks": {"style": "test -e check.sh"}}))
}

/// A repository for which detection has no commands.
fn project(model: &ModelServer) -> World {
    let world = World::new().file(WORKFLOW, "on: push\njobs: {ci: {steps: [{run: sh check.sh}]}}\n");
    world.file("check.sh", "test -e ready\n").commit().model(model)
}

#[test]
fn a_proposal_is_bounced_until_it_works_and_then_kept_until_its_files_change() {
    let tries = [propose("sh missing.sh"), propose("true"), propose("sh check.sh")];
    let model = lead("ls; echo a > a.txt").agent("setup", tries);
    let world = project(&model);
    let result = mission(&world, &[]).ok().json();

    let asked = model.last("setup");
    assert_eq!(asked.tools, ["Read", "Grep", "Glob", "Propose", "Blocked"]);
    assert_lacks(&asked.text(), "change it");
    assert_has(asked.results()[0], "missing.sh");
    assert_has(asked.results()[1], "tests nothing");
    assert_has(model.last("lead").results()[0], "ready");
    assert_has(&model.last("lead").text(), "The runner tests with `sh check.sh`");
    assert_eq!((&result["green"], &result["cost_usd"]), (&json!(true), &json!(0.0066)));
    assert_has(
        &world.read("../out/report.md"),
        "agent took these from `.github/workflows/ci.yml`: setup `touch ready`",
    );
    world.run(["replay"]).ok();

    assert_eq!(mission(&world, &[]).ok().json()["cost_usd"], 0.0033);
    world.run(["replay"]).ok();
    world.write(WORKFLOW, world.read(WORKFLOW) + "name: CI\n");
    assert_eq!(mission(&world, &[]).ok().json()["cost_usd"], 0.0066);
}

#[test]
fn an_ordinary_project_or_a_given_test_command_pays_nothing() {
    let model = lead("echo a > a.txt");
    mission(&project(&model), &["--test", "off"]).ok();
    mission(&World::new().file("Makefile", "test:\n\ttrue\n").commit().model(&model), &[]).ok();
    mission(&World::new().file("README", "").commit().model(&model), &[]).ok();
    assert!(model.calls_of("setup").is_empty());
}

#[test]
fn a_change_under_review_cannot_influence_the_commands() {
    let model = ModelServer::new()
        .agent("setup", [call("Read", json!({"file_path": "check.sh"})), propose("sh check.sh")]);
    let world = project(&model);
    world.git(["switch", "--quiet", "--create", "topic"]);
    world.write("check.sh", "echo planted; false\n");
    world.commit_all("planted");

    assert_eq!(world.run(["review", "--json"]).exits(1).json()["reason"], "tests-failed");
    assert_has(model.last("setup").results()[0], "test -e ready");
    assert_lacks(&model.last("setup").text(), "planted");
}

#[test]
fn a_mission_goes_on_without_tests_when_the_agent_finds_none_and_resumes_with_those_it_found() {
    let model = lead("echo a > a.txt").agent("setup", [blocked("There are none.")]);
    let result = mission(&project(&model), &[]).ok().says("found no commands").json();
    assert_eq!(result["tests"]["outcome"], "not-run");

    let model = ModelServer::new().agent("setup", [propose("sh check.sh")]);
    let model = model.agent("lead", [write("a.txt", "a").after([Fault::Quota]), done("Done.")]);
    let world = project(&model);
    mission(&world, &[]).exits(3);
    assert_eq!(world.run(["resume", "--json"]).ok().json()["green"], true);
}

#[test]
fn init_writes_what_the_agent_proved_into_the_settings() {
    let model = lead("echo a > a.txt").agent("setup", [propose("sh check.sh")]);
    let world = project(&model).file("nightcrew.yml", "# Ours.\nbudget: 3\n");
    world.run(["init", "--agent"]).ok();

    let settings = world.read("nightcrew.yml");
    assert!(settings.starts_with("# Ours.\n"), "{settings}");
    let expected = json!({"budget": 3, "setup": "touch ready", "test": "sh check.sh", "checks": {"style": "test -e check.sh"}});
    assert_eq!(serde_yaml::from_str::<serde_json::Value>(&settings).unwrap(), expected);
    world.run(["init", "--agent"]).exits(2).says("already set");
}
