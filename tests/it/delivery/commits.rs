//! The commits of a result, and the commands that look at it, answer it or build on it. Models are scripted.

use serde_json::json;

use super::{lead, project, shell};
use crate::support::*;

fn team() -> ModelServer {
    ModelServer::new()
        .agent("lead", [plan([task("one", &[]), task("two", &["one"])])])
        .agent("task:one", [write("one", "1\n"), done("Wrote one.")])
        .agent("task:two", [write("two", "2\n"), done("Wrote two.")])
}

#[test]
fn a_result_is_one_commit_or_one_for_each_task_and_ends_in_the_tested_tree() {
    for (style, count) in [("squash", "1"), ("keep", "2")] {
        let model = team();
        let world = project().model(&model);
        let result =
            world.run(["run", "Count to two", "--team", "always", "--commits", style, "--json"]).ok().json();
        let branch = result["branch"].as_str().unwrap();
        assert_eq!(world.git(["rev-list", "--count", &format!("main..{branch}")]), count);
        assert_eq!(world.git(["rev-parse", &format!("{branch}^{{tree}}")]), result["tests"]["tree"]);
    }
}

#[test]
fn approve_commits_the_signed_result_without_the_users_own_edits() {
    let model = lead("echo new > new; env");
    let world = project().model(&model);
    shell(&world, "ssh-keygen -q -t ed25519 -N '' -f ../key; echo \"* $(cat ../key.pub)\" > ../signers");
    let key = world.read("../key");
    Run::of(world.command(["run", "Add a file"]).env("NIGHTCREW_SIGNING_KEY", "rubbish"))
        .exits(4)
        .says("NIGHTCREW_SIGNING_KEY");
    assert!(model.calls().is_empty());

    let world = world.env("NIGHTCREW_SIGNING_KEY", &key);
    world.run(["run", "Add a file"]).ok();
    assert_lacks(&model.last("lead").text(), "PRIVATE KEY");
    world.write("docs/b", "mine\n");
    world.run(["approve", "--commit"]).ok();
    assert_eq!(
        world.git(["-c", "gpg.ssh.allowedSignersFile=../signers", "log", "-1", "--format=%G? %s"]),
        "G Add a file"
    );
    assert_eq!(world.git(["status", "--short"]).trim(), "M docs/b");
}

#[test]
fn a_revision_builds_on_the_result_and_both_can_be_looked_at() {
    let (first, second) = (lead("echo Hello > new"), lead("echo again >> new"));
    let world = project().model(&first);
    world.run(["run", "Greet people"]).ok();
    let world = world.model(&second);
    world.run(["revise", "Say it twice"]).ok();
    ["Greet people", "Say it twice"].iter().for_each(|part| assert_has(&second.last("lead").text(), part));

    assert_eq!(world.run(["list", "--json"]).ok().json()["missions"].as_array().unwrap().len(), 2);
    assert_has(&world.run(["log"]).ok().stdout, "echo again");
    assert_has(&world.run(["diff"]).ok().stdout, "+Hello\n+again\n");
    world.run(["approve"]).ok();
    assert_eq!(world.read("new"), "Hello\nagain\n");
}

#[test]
fn a_question_pauses_the_mission_until_it_is_answered() {
    let asks = call("Blocked", json!({"reason": "It is not said.", "question": "Which language?"}));
    let model = ModelServer::new().agent("lead", [asks, write("new", "Bonjour\n"), done("Did it.")]);
    let world = project().model(&model);
    let paused = world.run(["run", "Greet people", "--json"]).exits(3).json();
    assert_eq!([&paused["reason"], &paused["question"]], ["question", "Which language?"]);

    world.run(["resume"]).exits(3).says("Which language?");
    world.run(["resume", "--message", "In French."]).ok();
    assert_has(&model.last("lead").text(), "In French.");
}

#[test]
fn an_edited_plan_is_validated_and_then_followed() {
    let model = team();
    let world = project().model(&model);
    world
        .run(["run", "Count", "--team", "always", "--stop-after", "plan", "--out", "../out"])
        .says("plan.yml");
    assert_has(&world.read("../out/plan.yml"), "id: two");

    world.write("../plan.yml", "summary: Less\ntasks:\n  - {id: one, brief: Write one, needs: [gone]}\n");
    world.run(["resume", "--plan", "../plan.yml"]).exits(2).says("gone");
    world.write("../plan.yml", "\u{feff}summary: Less\r\ntasks:\r\n  - {id: one, brief: Write only one}\r\n");
    world.run(["resume", "--plan", "../plan.yml"]).ok();
    assert_has(&model.last("task:one").text(), "Write only one");
    assert!(model.calls_of("task:two").is_empty());
}
