//! Worktrees lie in no hidden folder, and nothing of them stays in the user's home.

use std::fs;
use std::path::PathBuf;

use super::{project, resume};
use crate::support::*;

/// Fails as Express's `sendFile` does.
const IS_VISIBLE: &str = "pwd -P | grep -v '/[.]'";

fn folders_in_home(world: &World) -> Vec<PathBuf> {
    let entries = fs::read_dir(world.path("../home")).unwrap().map(Result::unwrap);
    entries
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("nightcrew"))
        .map(|it| it.path())
        .collect()
}

#[test]
fn tests_that_fail_in_a_hidden_folder_pass_for_agents_and_for_verify() {
    let model =
        ModelServer::new().agent("lead", [bash(&format!("{IS_VISIBLE} && echo yes > seen")), done("Done.")]);
    let world = project().model(&model);

    let result = world.run(["run", "do it", "--test", IS_VISIBLE, "--json"]).ok().json();
    assert_eq!(result["tests"]["outcome"], "passed");
    for command in [&["diff"][..], &["replay"], &["approve"], &["doctor", "--run", "--test", IS_VISIBLE]] {
        world.run(command).ok();
        assert!(folders_in_home(&world).is_empty(), "{command:?}");
    }
    assert_eq!(world.read("seen"), "yes\n");
}

#[test]
fn a_paused_mission_keeps_its_folder_and_goes_on_if_the_user_deletes_it() {
    for is_deleted in [true, false] {
        let gate = Gate::new();
        let model = ModelServer::new()
            .agent("lead", [write("half", "1\n"), write("rest", "2\n").held(&gate), done("Done.")]);
        let world = project().model(&model);
        let running = world.spawn(["run", "do it", "--unattended"]);
        gate.wait();
        running.signal(Signal::TERM);
        running.wait().exits(3);
        gate.open();

        let [folder] = folders_in_home(&world).try_into().unwrap();
        if is_deleted {
            fs::remove_dir_all(folder).unwrap();
            resume(&world, &[], 0);
            assert_eq!([world.read("half"), world.read("rest")], ["1\n", "2\n"]);
        } else {
            world.run(["discard"]).ok();
        }
        assert!(folders_in_home(&world).is_empty());
    }
}

#[test]
fn a_checkout_that_serves_as_the_home_gets_no_new_folder() {
    let gate = Gate::new();
    let model = ModelServer::new().agent("lead", [done("Done.").held(&gate)]);
    let world = project().file(".gitignore", ".local\n.cache\n").commit().model(&model);
    let home = world.repo();
    let world = world.env("HOME", home);
    let _running = world.spawn(["run", "do it"]);
    gate.wait();
    assert_eq!(world.git(["status", "--short"]), "");
    gate.open();
}
