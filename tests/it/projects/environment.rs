//! A project is never blamed for this machine.

use serde_json::json;

use super::*;

#[test]
fn a_missing_tool_ends_the_command_before_any_model_is_paid() {
    for options in [
        ["--test", "no-such-tool --all"],
        ["--setup", "no-such-tool install"],
        ["--checks", "{a: no-such-tool}"],
    ] {
        let model = ModelServer::new();
        let world = World::new().file("a.txt", "").commit().model(&model);
        let result = mission(&world, &options).exits(4).says("`no-such-tool` is missing").json();
        assert_eq!(
            (&result["cause"], &result["tests"]["outcome"]),
            (&json!("missing-tool"), &json!("not-run"))
        );
        assert!(model.calls().is_empty());
    }
}

#[test]
fn a_toolchain_that_is_too_old_ends_the_command_before_any_model_is_paid() {
    let model = ModelServer::new();
    let manifest = r#"{"scripts": {"test": "node t.js"}, "engines": {"node": ">=22"}}"#;
    let world = World::new().file("package.json", manifest).commit().model(&model);
    let world =
        world.executable("../bin/npm", "#!/bin/sh\n").executable("../bin/node", "#!/bin/sh\necho v18.1.0\n");
    let path = format!("{}:{}", world.root().join("bin").display(), std::env::var("PATH").unwrap());
    let world = world.env("PATH", path);

    assert_eq!(
        mission(&world, &[]).exits(4).says("it is v18.1.0, and package.json asks for >=22").json()["cause"],
        "wrong-toolchain"
    );
    world.run(["doctor"]).exits(1).says("wrong version of `node`");
    assert!(model.calls().is_empty());
}

#[test]
fn a_tool_that_only_the_tests_reveal_is_no_red_test_and_the_work_is_kept() {
    let model = lead("echo a > a.txt");
    let world = World::new().file("check.sh", "no-such-tool\n").commit().model(&model);
    let result = mission(&world, &["--test", "sh check.sh"]).exits(4).says("no-such-tool").json();

    assert_eq!((&result["state"], &result["cause"]), (&json!("paused"), &json!("missing-tool")));
    assert_eq!(model.calls().len(), 2);
    world.run(["resume", "--test", "test -e a.txt"]).ok();
}

#[test]
fn a_tool_that_only_the_change_calls_is_the_change_s_fault() {
    let model = lead("echo no-such-tool > code.sh").agent("integrator", [blocked("No.")]);
    let world =
        World::new().file("code.sh", "true\n").file("check.sh", ". ./code.sh\n").commit().model(&model);
    let result = mission(&world, &["--test", "sh check.sh"]).exits(1).json();
    assert_eq!((&result["reason"], &result["cause"]), (&json!("tests-failed"), &json!(null)));
}

#[test]
#[cfg(target_os = "linux")]
fn tests_that_the_sandbox_stops_are_no_red_tests() {
    let model = lead("echo a > a.txt");
    let world = World::new().file("../home/data/set.csv", "1\n").file("a.txt", "").commit().model(&model);
    let data = world.home().join("data");
    let test = format!("cat {}/set.csv", data.display());
    let result = mission(&world, &["--test", &test, "--sandbox", "on"]).exits(4).says("allow-read").json();

    assert_eq!(result["cause"], "sandbox");
    assert!(model.calls_of("integrator").is_empty());
    world.run(["resume", "--allow-read", data.to_str().unwrap()]).ok();
}

#[test]
fn doctor_names_what_it_will_not_cover() {
    let workflow =
        "on: push\njobs: {ci: {services: {postgres: {}}, steps: [{run: make test}, {run: shellcheck a.sh}]}}";
    let world = World::new()
        .file("Makefile", "test:\n\ttrue\n")
        .file(".github/workflows/ci.yml", workflow)
        .file("web/package.json", "{}")
        .file(".gitmodules", "[submodule \"lib\"]\npath = lib\n")
        .commit();
    let run = world.run(["doctor"]).says("the CI starts postgres").says("no check runs shellcheck");
    run.says("no command tests web (npm)").says("these submodules are empty: lib");
}

#[test]
fn doctor_runs_the_commands_when_asked_and_spends_nothing() {
    let model = ModelServer::new();
    let settings = "setup: touch ready\ntest: test -e ready\nchecks: {lint: echo a.txt:1:bad; false}\n";
    let world = World::new().file("nightcrew.yml", settings).commit().model(&model);

    world.run(["doctor", "--run"]).ok().says("passed, with no per-test results").says("a.txt:1:bad");
    world.run(["doctor", "--run", "--setup", "off"]).exits(1).says("The test command exited with status 1");
    assert!(model.calls().is_empty() && !world.exists("ready"));
    world.run(["status"]).exits(2).says("no mission yet");
}

#[test]
fn init_writes_the_toolchains_and_knows_the_forge_in_a_linked_worktree() {
    let world = World::new().file("api/go.mod", "").file("api/a_test.go", "").file("web/bun.lock", "");
    let world = world.file("web/package.json", r#"{"scripts": {"test": "bun test"}}"#).commit();
    world.git(["remote", "add", "origin", "https://codeberg.org/acme/shop"]);
    world.git(["worktree", "add", "--quiet", "../linked"]);
    world.run(["init", "-C", "../linked"]).ok();

    let workflow = world.read("../linked/.gitea/workflows/nightcrew.yml");
    let workflow: serde_json::Value = serde_yaml::from_str(&workflow).unwrap();
    let steps = &workflow["jobs"]["nightcrew"]["steps"];
    assert_eq!(
        (&steps[1]["with"]["go-version-file"], &steps[2]["uses"]),
        (&json!("api/go.mod"), &json!("oven-sh/setup-bun@v2"))
    );
}
