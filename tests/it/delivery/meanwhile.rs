//! Whatever the user does during a mission or its delivery, nothing of theirs is lost. Models are scripted.

use std::time::Duration;

use rustix::process::Signal;

use super::{lead, shell};
use crate::support::*;

/// With a user who can commit.
fn project() -> World {
    let world = super::project();
    shell(&world, "git config user.name Ann; git config user.email ann@example.test");
    world
}

/// Runs a mission whose lead runs `command`, and returns its id.
fn finished(world: &World, command: &str) -> String {
    let model = lead(command);
    let run = Run::of(world.command(["run", "do it", "--json"]).envs(model.variables())).ok();
    run.json()["id"].as_str().unwrap().to_owned()
}

#[test]
fn two_deliveries_at_once_take_turns_and_both_succeed() {
    let world = project();
    let ids = ["one", "two"].map(|name| {
        finished(&world, &format!("mkdir {name}; for n in $(seq 300); do echo $n > {name}/$n; done"))
    });
    ids.map(|id| world.spawn(["approve", &id])).into_iter().for_each(|approval| drop(approval.wait().ok()));
    assert_eq!(shell(&world, "ls one/* two/* src/a docs/b | wc -l").trim(), "602");
}

#[test]
fn the_users_commits_on_the_results_branch_are_applied_and_never_discarded() {
    let world = project();
    let branch = format!("nightcrew/{}", finished(&world, "echo new > new"));
    shell(
        &world,
        &format!("git switch -q {branch}; echo mine >> new; git commit -qam 'My touch'; git switch -q main"),
    );

    world.run(["discard"]).exits(1).says("My touch");
    world.run(["approve"]).ok();
    assert_eq!(world.read("new"), "new\nmine\n");
}

#[test]
fn an_unattended_result_stays_a_branch_after_a_switch_or_during_a_rebase() {
    for (action, reason) in
        [("git switch -qc other", "you have switched"), ("git rebase --root --exec false || true", "rebase")]
    {
        let gate = Gate::new();
        let model = ModelServer::new().agent("lead", [write("new", "new\n"), done("Did it.").held(&gate)]);
        let world = project().model(&model);
        let running = world.spawn(["run", "do it", "--unattended"]);
        wait_until("the lead is at work", || model.calls().len() == 2);
        shell(&world, action);
        gate.open();

        running.wait().exits(1).says(reason).says("kept as the branch");
        assert!(!world.exists("new"));
    }
}

#[test]
fn a_file_saved_during_the_last_test_run_is_tested_too() {
    let world = project();
    let signals = world.root().join("signals");
    world.write("../signals/.keep", "");
    let test = format!(
        "if [ -e mine ]; then touch {0}/begun; until [ -e {0}/go ]; do sleep 0.05; done; fi; ! grep -r BROKEN src",
        signals.display()
    );
    let world = world.env("NIGHTCREW_TEST", test).env("NIGHTCREW_ALLOW_WRITE", &signals);
    finished(&world, "echo new > new");
    world.write("mine", "an edit that calls for another test run\n");

    let approval = world.spawn(["approve"]);
    wait_until("the tests run", || world.exists("../signals/begun"));
    world.write("src/late", "BROKEN\n");
    world.write("../signals/go", "");
    approval.wait().exits(1).says("tests fail");
    assert!(!world.exists("new"));
}

#[test]
fn a_hangup_pauses_and_the_mission_is_found_after_its_folder_is_renamed() {
    let model = ModelServer::new().agent("lead", [bash("echo new > new; sleep 600"), done("Did it.")]);
    let world = project().model(&model);
    let running = world.spawn(["run", "do it", "--json"]);
    wait_until("the command runs", || shell(&world, "find ../home -name new").contains("new"));
    running.signal(Signal::HUP);
    assert_eq!(running.wait().exits(3).json()["reason"], "signal");

    std::fs::rename(world.repo(), world.root().join("moved")).unwrap();
    let resumed = Run::of(world.command(["resume", "--json"]).current_dir(world.root().join("moved")));
    assert_eq!(resumed.ok().json()["state"], "finished");
}

#[test]
fn a_mission_with_a_damaged_journal_can_be_discarded() {
    let world = project();
    let id = finished(&world, "echo new > new");
    let journal = world.mission(&id).join("record/events.jsonl");
    world.write(&journal, world.read(&journal).replacen("\n", "\nrubbish\n", 3));
    world.run(["discard"]).ok();
    assert!(!world.exists(journal));
}

#[test]
fn a_huge_file_is_refused_before_it_is_stored() {
    let turns = [
        bash("truncate -s 101M dump.sql"),
        done("Did it."),
        bash("rm dump.sql; echo new > new"),
        done("Did it."),
    ];
    let model = ModelServer::new().agent("lead", turns);
    let world = project().model(&model);
    let id = world.run(["run", "do it", "--json"]).ok().json()["id"].clone();
    assert_has(model.last("lead").results()[1], "dump.sql is 101 MiB");
    let stored =
        format!("find {} -path '*/objects/*' -size +50k", world.mission(id.as_str().unwrap()).display());
    assert_eq!(shell(&world, &stored), "");
}

#[test]
fn no_byte_of_the_users_is_lost_whatever_they_do_during_a_delivery() {
    const FILES: usize = 40;
    for seed in 0..std::env::var("NIGHTCREW_TEST_SEEDS").map_or(4, |seeds| seeds.parse().unwrap()) {
        let mut random = fastrand::Rng::with_seed(seed);
        let world = (0..FILES)
            .fold(project(), |world, n| world.file(format!("src/{n}.txt"), "1\n2\n3\n4\n5\n"))
            .commit();
        let ids = ["sed -i 1s/1/one/ src/*.txt; rm src/0.txt", "sed -i 3s/3/three/ src/*.txt"]
            .map(|edit| finished(&world, edit));
        let (mut saved, mut deliveries) = (Vec::new(), vec![world.spawn(["approve", &ids[0]])]);
        for step in 0..25 {
            std::thread::sleep(Duration::from_millis(random.u64(..40)));
            let git = |script: &str| drop(shell(&world, &format!("({script}) || true")));
            match random.u8(..12) {
                0 => git("git commit -qam Mine"),
                1 => git(&format!("git switch -qc branch-{step}")),
                2 => git("git rebase --exec false HEAD~1; sleep 0.05; git rebase --quit"),
                3 | 4 => deliveries.push(world.spawn(["approve", &ids[random.usize(..2)]])),
                5 => deliveries
                    .iter_mut()
                    .filter_map(|it| (!it.has_ended()).then_some(it))
                    .take(1)
                    .for_each(|it| it.signal(Signal::KILL)),
                _ => {
                    // As an editor saves.
                    let (path, line) =
                        (world.path(format!("src/{}.txt", random.usize(..FILES))), format!("mine-{step}.\n"));
                    world.write("../draft", std::fs::read_to_string(&path).unwrap_or_default() + &line);
                    std::fs::rename(world.path("../draft"), path).unwrap();
                    saved.push(line);
                }
            }
        }
        deliveries.into_iter().for_each(|delivery| drop(delivery.wait()));
        ids.iter().for_each(|id| drop(world.run(["approve", id])));
        let all = shell(&world, "cat src/*.txt");
        assert!(saved.iter().all(|line| all.contains(line)), "seed {seed}: {saved:?} in {all}");
    }
}
