//! `nightcrew replay`.

use serde_json::json;

use crate::ci::scene::{Event, Scene, writer};
use crate::ci::stand_in::Service;
use crate::support::*;

/// Commands see the variable `WEATHER`, through which a test makes the replay differ.
fn world(model: &ModelServer) -> World {
    let world = World::new().file("list.txt", "start\n").commit().model(model);
    world.env("NIGHTCREW_PASS_ENV", "WEATHER").env("WEATHER", "dry")
}

fn keyless(world: World) -> World {
    world.env("NIGHTCREW_API_KEY", "").env("NIGHTCREW_MODEL", "")
}

#[test]
fn a_team_with_a_conflict_replays_in_its_recorded_order_and_leaves_no_trace() {
    // `a` has the fewest turns, yet finished last: it is held until the others have been merged.
    let gate = Gate::new();
    let steps =
        |id: &str| [bash("pwd; git log -1 --format=%h"), bash("sleep 0.3"), write(id, id), done("Done.")];
    let model = ModelServer::new()
        .agent("lead", [plan([task("a", &[]), task("b", &[]), task("c", &[]), task("d", &["b", "c"])])])
        .agent("task:a", [write("list.txt", "a\n").and(done("Done.")).held(&gate)])
        .agent("task:b", [write("list.txt", "b\n")].into_iter().chain(steps("b")))
        .agent("task:c", steps("c"))
        .agent("task:d", steps("d"))
        .agent("integrator", [write("list.txt", "a\nb\n"), done("Kept both.")]);
    let world = world(&model);
    let running = world.spawn(["run", "list", "--json", "--test", "test -f d"]);
    wait_until("d has its last reply", || model.calls_of("task:d").len() == 4);
    gate.open();
    let result = running.wait().ok().json();
    let (calls, branches) = (model.calls().len(), world.git(["branch"]));

    let world = keyless(world);
    let replay = world.run(["replay", result["id"].as_str().unwrap(), "--json"]).ok().json();
    assert_eq!((&replay["divergence"], &replay["replayed"]["tree"]), (&json!(null), &result["tree"]));
    assert_eq!((model.calls().len(), world.git(["branch"])), (calls, branches));
    assert_eq!(world.run(["status", "--json"]).ok().json()["id"], result["id"]);
    assert_eq!(world.git(["status", "--porcelain"]), "");
}

#[test]
fn the_first_result_that_differs_is_named() {
    let script =
        [bash("echo same"), bash("echo today; echo $WEATHER | tee log"), bash("cat log"), done("Logged.")];
    let model = ModelServer::new().agent("lead", script);
    let world = world(&model).file("uncommitted.txt", "");
    world.run(["run", "log the weather", "--unattended"]).ok();

    let world = keyless(world);
    world.run(["replay"]).ok().says("Every recorded step went the same way");
    let run = world.env("WEATHER", "wet").run(["replay"]).exits(1);
    run.says("lead, attempt 1, turn 2, the result of Bash echo today")
        .says("recorded: dry\n  replayed: wet")
        .says("with other files");
}

#[test]
fn a_difference_that_no_tool_shows_is_found_in_the_files_or_the_tests() {
    for (command, test, place) in [
        ("echo $WEATHER > log", "true", "its files"),
        ("echo > log", "test $WEATHER = dry", "the project's tests"),
    ] {
        let model = ModelServer::new().agent("lead", [bash(command), done("Logged.")]);
        let world = world(&model);
        world.run(["run", "log the weather", "--test", test]).ok();
        let replay = keyless(world).env("WEATHER", "wet").run(["replay", "--json"]).exits(1).json();
        assert_eq!(replay["divergence"]["at"], place);
    }
}

#[test]
fn a_test_outcome_is_spelled_as_in_the_result() {
    let model = ModelServer::new().agent("lead", [bash("echo > log"), done("Logged.")]);
    let world = world(&model);
    world.run(["run", "log the weather", "--test", "test $WEATHER = dry || echo '# suites 0\n1..0'"]).ok();
    let replay = keyless(world).env("WEATHER", "wet").run(["replay", "--json"]).json();
    assert_eq!([&replay["divergence"]["recorded"], &replay["divergence"]["replayed"]], ["passed", "not-run"]);
}

#[test]
fn restarts_of_a_conversation_happen_at_the_same_turns() {
    let model = ModelServer::new().respond(|call| match (call.text().contains("first notes"), call.turn) {
        _ if call.agent != "lead" => None,
        _ if call.text().contains("Write b.txt") => Some(done("Added.")),
        (false, 0) => Some(write("a.txt", "a").tokens(120_000, 100)),
        (false, _) => Some(say("first notes")),
        (true, 0) => Some(write("b.txt", "b")),
        (true, _) => Some(say("").after([Fault::Overflow; 2])),
    });
    let world = world(&model);
    world.run(["run", "add two files"]).ok();
    assert_eq!(model.calls_of("lead").len(), 5);
    assert_eq!(keyless(world).run(["replay", "--json"]).ok().json()["divergence"], json!(null));
}

#[test]
fn a_mission_from_another_machine_replays_from_its_out_folder() {
    let model = ModelServer::new().agent("lead", [bash("cat draft.txt | tee copy.txt"), done("Copied.")]);
    let world = world(&model).file("draft.txt", "uncommitted\n");
    let result = world.run(["run", "copy the draft", "--json", "--out", "../out"]).ok().json();

    let laptop = World::without_repository();
    laptop.git(["clone", "--quiet", "--depth=1", &format!("file://{}", world.repo().display()), "."]);
    let out = world.path("../out");
    let replay = laptop.run(["replay", "--json", "--from", out.to_str().unwrap()]).ok().json();
    assert_eq!((&replay["divergence"], &replay["replayed"]["tree"]), (&json!(null), &result["tree"]));
    let id = result["id"].as_str().unwrap();
    laptop.run(["replay", id]).exits(2).says(id);
}

#[test]
fn a_mission_that_ran_in_ci_replays_in_a_clone_and_pushes_nothing() {
    let scene = Scene::new(Service::GitHub);
    let run = scene.ci(&writer("hello.txt", "Hello\n"), Event::Schedule, &["greet", "--json"]).ok();
    let (result, refs) = (run.json(), scene.origin(&["for-each-ref"]));
    let replay = scene.machine().run(["replay", result["id"].as_str().unwrap(), "--json"]).ok().json();
    assert_eq!((&replay["divergence"], &replay["replayed"]["tree"]), (&json!(null), &result["tree"]));
    assert_eq!(scene.origin(&["for-each-ref"]), refs);
}
