//! `nightcrew demo`.

use serde_json::json;

use crate::support::*;

#[test]
fn the_demo_gets_through_a_conflict_a_red_test_and_a_reviewers_fix() {
    // Neither a model that is set up nor the user's own settings may reach a scripted demo.
    let model = ModelServer::new();
    let world = World::without_repository()
        .model(&model)
        .env("NIGHTCREW_PARALLEL", "1")
        .file("../home/.config/nightcrew/config.yml", "review: off\n");

    let run = world.run(["demo", "new", "--json"]).ok().says("replies are scripted");
    let run = run.says("conflicts in tally.sh").says("1 test failed: top_puts_the_largest_first");
    let result = run.json();
    assert_eq!([&result["state"], &result["tests"]["outcome"]], ["finished", "passed"]);
    assert_eq!(result["tasks"].as_array().unwrap().len(), 4);
    assert_has(result["findings"][0]["reproduce_output"].as_str().unwrap(), "1,50.00");
    assert_eq!(result["findings"][0]["trial"], json!({"result": "fixed"}));
    assert!(model.calls().is_empty());

    let tally =
        |script| Run::of(world.program("sh").args(["-c", script]).current_dir(world.path("new/tally")));
    assert_eq!(
        tally("sh tally.sh top <ledger.txt").ok().stdout,
        "rent 1,450.00\ntravel 189.00\nfood 122.95\n"
    );
    assert_eq!(tally("echo d rent 100005 | sh tally.sh total").ok().stdout, "1,000.05\n");
    tally("sh tally.sh").exits(2).says("  top ").says("  months ");
    assert_eq!(world.git(["-C", "new/tally", "rev-list", "--count", "HEAD"]), "1");

    assert_has(&world.read("new/out/report.html"), "it has to sort cents");
    assert_has(&world.read("new/out/report.md"), "with scripted replies");
    assert_eq!(world.read_json("new/out/codequality.json"), json!([]), "a fixed finding is no alert");
}

#[test]
fn with_the_model_flag_the_goal_goes_to_that_model() {
    let model = ModelServer::new().agent("lead", [write("commands/top.sh", "sort\n"), done("Added top.")]);
    let (_, name) =
        model.variables().into_iter().find(|(variable, _)| *variable == "NIGHTCREW_MODEL").unwrap();
    let world = World::without_repository().model(&model);

    let run = world.run(["demo", "new", "--model", &name, "--out", "reports"]).ok();
    assert_lacks(&run.stderr, "replies are scripted");
    assert_has(&model.last("lead").text(), "Add a `top` command");
    assert_has(&world.read("reports/changes.patch"), "+sort");
}

#[test]
fn a_folder_in_use_is_left_alone() {
    let world = World::without_repository().file("tally/README.md", "mine\n");
    world.run(["demo", "."]).exits(2).says("is not empty");
    assert_eq!(world.read("tally/README.md"), "mine\n");
}
