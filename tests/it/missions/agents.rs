//! Models and commands that misbehave.

use serde_json::json;

use super::{ending, project, run};
use crate::support::*;

/// Runs a lead that gives the same reply for ever, and returns what it was told and how often it was asked.
fn stubborn(turn: Turn) -> (String, usize) {
    let model = ModelServer::new().respond(move |_| Some(turn.clone()));
    let result = run(&project().model(&model), &["--attempts", "1"], 1);
    assert_eq!(ending(&result), ("with-problems", Some("task-failed")));
    (model.last("lead").text(), model.calls().len())
}

#[test]
fn a_model_that_makes_no_progress_is_told_why_and_then_stopped() {
    for (turn, told, turns) in [
        (say("I will now do it."), "called no tool", 4),
        (bash("cat shared.txt"), "repeating the same calls", 8),
        (bash("echo 1 failed in 0.${RANDOM}s; false"), "repeating the same calls", 8),
        (bash("mktemp -u"), "repeating the same calls", 20),
        (call("Bash", json!("{\"command\": ")), "not a valid JSON object", 8),
        (call("Write", json!("{\"content\": \"abc")).capped(), "smaller pieces", 8),
        (call("Teleport", json!({})), "no tool `Teleport`", 8),
        (call("Done", json!({})), "missing field `summary`", 6),
    ] {
        let (text, asked) = stubborn(turn);
        assert_has(&text, told);
        assert_eq!(asked, turns, "{told}");
    }
}

#[test]
fn a_repeated_command_that_changes_the_files_is_progress() {
    let turns = vec![bash("echo hi >> f"); 20].into_iter().chain([done("Appended.")]);
    let model = ModelServer::new().agent("lead", turns);
    let world = project().model(&model);
    run(&world, &[], 0);
    assert_eq!(world.read("f").lines().count(), 20);
    assert_lacks(&model.last("lead").text(), "repeating the same calls");
}

#[test]
fn a_command_that_hangs_or_floods_is_ended_and_the_agent_goes_on() {
    let hang = call("Bash", json!({"command": "sleep 600 & sleep 600", "timeout": 200}));
    let model = ModelServer::new().agent("lead", [hang, bash("yes"), done("Survived.")]);
    run(&project().model(&model), &[], 0);
    let last = model.last("lead");
    assert_has(last.results()[0], "timed out");
    assert!(last.results()[1].len() < 100_000);
}

#[test]
fn optional_fields_may_be_null() {
    let tasks = json!([{"id": "a", "role": "qa", "title": "A", "brief": "B", "needs": null, "files": null}]);
    let model = ModelServer::new()
        .agent("lead", [call("Plan", json!({"summary": "S", "contracts": null, "tasks": tasks}))])
        .agent("task:a", [done("Done.")]);
    run(&project().model(&model), &["--team", "always"], 0);
}

#[test]
fn what_builds_leave_behind_is_named_and_not_committed() {
    let build = "mkdir -p __pycache__ && echo x > __pycache__/m.pyc && echo code > m.py";
    let model = ModelServer::new().agent("lead", [bash(build), done("Done.")]);
    let world = project().model(&model);
    world.run(["run", "do it", "--unattended"]).ok().says("Not committed").says("pycache");
    assert_eq!(world.git(["status", "--short"]), "?? m.py");
}

#[test]
fn a_secret_that_commands_may_see_is_neither_shown_to_the_model_nor_committed() {
    let secret = "dummy-Registry-Value-42";
    let turns =
        [bash("echo $REGISTRY_TOKEN | tee config"), done("Done."), bash("echo none > config"), done("Done.")];
    let model = ModelServer::new().agent("lead", turns);
    let world = project().model(&model).env("REGISTRY_TOKEN", secret);

    run(&world, &["--pass-env", "REGISTRY_TOKEN"], 0);

    let last = model.last("lead");
    assert_lacks(&last.text(), secret);
    assert_has(last.results()[1], "config holds the value of one of this job's secrets");
    assert_eq!(world.read("config"), "none\n");
}
