//! `init`, and whether the Action and the examples fit the commands.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn init_writes_the_detected_commands_and_overwrites_nothing() {
    let world = World::new().file("Cargo.toml", "[package]\n");
    let workflow = ".github/workflows/nightcrew.yml";
    assert_eq!(world.run(["init", "--json"]).ok().json()["written"], json!(["nightcrew.yml", workflow]));
    assert_has(&world.read("nightcrew.yml"), "\ntest: cargo test");
    assert_eq!(world.read(workflow), include_str!("../../../examples/github/nightcrew.yml"));

    world.write("nightcrew.yml", "budget: 3\n");
    world.write(workflow, "mine");
    assert_eq!(world.run(["init", "--json"]).ok().json()["written"], json!([]));
    world.run(["init", "--example", "fork"]).ok().says("Wrote .github/workflows/nightcrew-fork.yml");
    assert_eq!([world.read("nightcrew.yml"), world.read(workflow)], ["budget: 3\n", "mine"]);
}

#[test]
fn init_picks_the_example_for_the_repositorys_forge() {
    for (origin, present, expected) in [
        ("git@gitlab.example.test:acme/shop.git", "README", ".gitlab-ci.yml"),
        ("https://code.example.test/acme/shop", ".gitlab-ci.yml", ".gitlab/nightcrew.yml"),
        ("https://codeberg.org/acme/shop", "README", ".gitea/workflows/nightcrew.yml"),
        ("https://code.example.test/acme/shop", ".forgejo/x", ".forgejo/workflows/nightcrew.yml"),
        ("https://github.com/acme/gitlab-tools", "README", ".github/workflows/nightcrew.yml"),
    ] {
        let world = World::new().file(present, "");
        world.git(["remote", "add", "origin", origin]);
        assert_eq!(world.run(["init", "--json"]).ok().json()["written"][1], expected);
        assert_eq!(world.run(["init", "--json"]).ok().json()["written"], json!([]));
    }
}

#[test]
fn init_names_the_workflows_whose_failures_are_repaired() {
    let world = World::new()
        .file(".github/workflows/a.yml", "name: 'Tests: all'\non: [push]\n")
        .file(".github/workflows/b.yml", "on:\n  pull_request:\n")
        .file(".github/workflows/c.yml", "name: Release\non: release\n");
    world.run(["init"]).ok();
    let watched = &yaml(world.path(".github/workflows/nightcrew.yml"))["on"]["workflow_run"]["workflows"];
    assert_eq!(*watched, json!([".github/workflows/b.yml", "Tests: all"]));
}

#[test]
fn the_actions_arguments_may_hold_apostrophes() {
    let world = World::new().executable("../show", "#!/bin/sh\nprintf '%s|' \"$@\"\n");
    let mut action = world.program("bash");
    action.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join(".github/action/run.sh"));
    action
        .env("ACTION_BINARY", world.path("../show"))
        .env("ACTION_COMMAND", "publish")
        .env("ACTION_JOB_TOKEN", "dummy");
    action.env("ACTION_ARGS", "don't users' \"it's $x\"\n--test='a b' 'can't go' a\\ b \"\"");
    assert_eq!(Run::of(&mut action).ok().stdout, "publish|don't|users'|it's $x|--test=a b|can't go|a b||");
}

fn yaml(path: impl AsRef<Path>) -> Value {
    serde_yaml::from_str(&fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(path)).unwrap())
        .unwrap()
}

fn examples(folder: &str) -> impl Iterator<Item = std::path::PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(folder);
    fs::read_dir(folder).unwrap().map(|file| file.unwrap().path())
}

#[test]
fn the_action_hands_on_every_setting_and_has_every_input_that_an_example_uses() {
    let (action, help) = (yaml("action.yml"), World::new().run(["doctor", "--help"]).ok().stdout);
    let flags =
        help.split("Settings (").nth(1).unwrap().lines().filter_map(|line| line.strip_prefix("      --"));
    let settings: BTreeSet<_> = flags.filter_map(|flag| flag.split([' ', '[']).next()).collect();
    assert!(settings.is_superset(&["model", "network"].into()), "{help}");
    let handed = &action["runs"]["steps"].as_array().unwrap().last().unwrap()["env"];
    for name in settings.into_iter().filter(|name| !["json", "help"].contains(name)) {
        assert_eq!(
            handed[format!("GIVEN_{}", name.to_uppercase().replace('-', "_"))],
            format!("${{{{ inputs.{name} }}}}")
        );
        assert!(action["inputs"][name].is_object() && action["inputs"][name]["default"].is_null(), "{name}");
    }
    for workflow in examples("github").map(yaml) {
        let steps =
            workflow["jobs"].as_object().unwrap().values().flat_map(|job| job["steps"].as_array().unwrap());
        for step in steps.filter(|step| step["uses"] == "OWNER/nightcrew@v0") {
            step["with"]
                .as_object()
                .unwrap()
                .keys()
                .for_each(|name| assert!(action["inputs"][name].is_object(), "{name}"));
        }
    }
}

#[test]
fn the_example_missions_are_valid() {
    let world = World::new().file("README.md", "").commit();
    for mission in examples("missions") {
        // A model is looked for only once the file has been accepted.
        world.run(["run", "--mission", mission.to_str().unwrap()]).exits(2).says("ANTHROPIC_API_KEY");
    }
}
