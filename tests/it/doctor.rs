//! `nightcrew doctor`

use serde_json::Value;

use crate::support::*;

fn check(run: &Run, name: &str) -> String {
    let answer = run.json();
    let check: &Value =
        answer["checks"].as_array().unwrap().iter().find(|check| check["name"] == name).unwrap();
    format!("{}: {}", check["status"].as_str().unwrap(), check["detail"].as_str().unwrap())
}

#[test]
fn a_sound_set_up_passes_without_a_call_or_a_command() {
    let model = ModelServer::new();
    let settings = "setup: touch ran\ntest: touch ran\nhooks:\n  lint: {event: proposal, run: touch ran}\n  no-huge-files: off\n";
    let world = World::new().file("nightcrew.yml", settings).commit().model(&model);
    let run = world.run(["doctor", "--json"]).ok();
    assert_eq!(run.json()["ready"], true);
    assert_eq!(check(&run, "model"), "ok: compatible/scripted (not called)");
    assert_eq!(check(&run, "hooks"), "ok: 5 of 6 built-in guards, lint");
    assert_has(&check(&run, "sandbox"), if has_sandbox() { "Landlock" } else { "off" });
    assert_lacks(&world.run(["doctor"]).ok().says("test `touch ran`").stdout, MODEL_KEY);
    assert!(model.calls().is_empty() && !world.exists("ran"));
}

#[test]
fn every_problem_is_named_at_once() {
    let world = World::without_repository().file("go.mod", "").env("PATH", "/no/programs");
    let run = world.run(["doctor", "--json", "--sandbox", "off"]).exits(1);
    assert_has(&check(&run, "repository"), "problem: ");
    assert_has(&check(&run, "model"), "problem: no model key is set");
    assert_has(&check(&run, "project"), "go test ./...");
    assert_has(&check(&run, "sandbox"), "warning: off");
    assert_has(&check(&run, "commands"), "problem: `go` is missing");
}

#[test]
fn wrong_settings_are_a_problem() {
    let world = World::new().file("nightcrew.yml", "budgit: 1\n").commit();
    assert_has(&check(&world.run(["doctor", "--json"]).exits(1), "settings"), "budget");
    world.write("nightcrew.yml", "");
    let run = world.run(["doctor", "--json", "--allow-read", "/no/such/folder"]).exits(1);
    assert_has(&check(&run, "commands"), "`allow-read` names /no/such/folder");
}
