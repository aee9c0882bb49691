//! Learned rules and evolved skills.

use serde_json::json;

use super::{each, keys, skill};
use crate::support::*;

const LEARNED: &str = ".ai/rules/learned.md";
const PLAYBOOK: &str = ".agents/skills/project-playbook/SKILL.md";

/// Two tasks that each grow a file, and a reviewer who finds one kind of mistake in these files.
fn team_faulted_in(paths: &[&str]) -> ModelServer {
    let findings = paths.iter().map(|path| finding(path, 1, "minor", "unchecked-input"));
    ModelServer::new()
        .agent("lead", [plan([task("a", &[]), task("b", &[])])])
        .agent("task:a", [bash("echo a >> a.txt"), done("Grew a.")])
        .agent("task:b", [bash("echo b >> b.txt"), done("Grew b.")])
        .agent("reviewer", [verdict(true, findings)])
}

fn mission(world: &World, model: &ModelServer) -> serde_json::Value {
    let arguments = ["run", "Grow", "--team", "always", "--test", "true", "--unattended", "--json"];
    Run::of(world.command(arguments).envs(model.variables())).ok().json()
}

#[test]
fn a_repeated_finding_becomes_a_rule_that_the_next_mission_is_sent() {
    let world = World::new().file("README.md", "").commit();
    let standing =
        || world.run(["rule", "candidates", "--json"]).ok().json()["candidates"][0]["standing"].clone();
    let (both, clean) = (team_faulted_in(&["a.txt", "b.txt"]), team_faulted_in(&[]));

    mission(&world, &both);
    assert_eq!((standing(), world.exists(LEARNED)), (json!("gathering"), false));
    let result = mission(&world, &both);
    assert_has(&both.last("reviewer").text(), "unchecked-input: A case of unchecked-input");
    assert_eq!((standing(), &result["tests"]["tree"]), (json!("learned"), &result["tree"]));
    mission(&world, &clean);
    assert_has(&clean.last("task:a").text(), "Avoid `unchecked-input` (found 4 times)");

    world.run(["rule", "reject", "no-such-kind"]).exits(2);
    let rejected = world.run(["rule", "reject", "unchecked-input", "--json"]).ok().json();
    assert_eq!(rejected, json!({"rejected": "unchecked-input", "finding_count": 4}));
    mission(&world, &both);
    assert_lacks(&both.last("task:a").text(), "unchecked-input");
    assert_eq!(standing(), "rejected");
    mission(&world, &both);
    assert_has(&world.read(LEARNED), "(found 8 times)");
}

#[test]
fn the_report_names_and_counts_the_rules_that_arrive() {
    let model = team_faulted_in(&["a.txt", "b.txt"]);
    let world = World::new().file("README.md", "").commit().model(&model);
    mission(&world, &model);
    let report = world.run(["run", "Grow", "--team", "always", "--test", "true"]).ok().stdout;
    assert_has(&report, "The change also adds rules to `.ai/rules/learned.md`");
    assert_has(&report, "3 files in 2 folders, +5 −0");
}

#[test]
fn one_task_or_one_change_reviewed_again_makes_no_rule() {
    let model = team_faulted_in(&["a.txt"; 3]);
    let world = World::new().file("README.md", "").commit().model(&model);
    mission(&world, &model);
    assert!(!world.exists(LEARNED));

    world.commit_all("Grow");
    for _ in 0..2 {
        world.run(["review", "--base", "HEAD~1"]).ok();
    }
    let candidate = world.run(["rule", "candidates", "--json"]).ok().json()["candidates"][0].clone();
    assert_eq!((each(&candidate["findings"], "path").len(), &candidate["task_count"]), (6, &json!(2)));
    assert_eq!(keys(&candidate), "kind standing finding_count needed_count task_count findings");
    assert_eq!(keys(&candidate["findings"][0]), "time task path title body");
    humantime::parse_rfc3339(each(&candidate["findings"], "time")[0]).unwrap();
}

#[test]
fn the_versions_of_a_change_count_once_and_other_changes_count_apart() {
    let model = team_faulted_in(&["a.txt"]);
    let world = World::new().file("README.md", "").commit().model(&model);
    let trunk = world.git(["branch", "--show-current"]).trim().to_owned();
    let review = || {
        world.run(["review", "--base", &trunk]).ok();
        let listed = world.run(["rule", "candidates", "--json"]).ok().json();
        json!(["standing", "finding_count", "task_count"].map(|field| &listed["candidates"][0][field]))
    };
    let commit = |path: &str, subject: &str| {
        world.write(path, subject);
        world.commit_all(subject);
    };
    let branch = |name| {
        world.git(["switch", "--create", name, &trunk]);
        commit("a.txt", name);
    };
    let once = json!(["gathering", 1, 1]);

    branch("one");
    assert_eq!(review(), once);
    world.write("a.txt", "Amended");
    world.git(["commit", "--all", "--amend", "--no-edit"]);
    commit("b.txt", "Go on");
    assert_eq!(review(), once);
    world.git(["switch", &trunk]);
    commit("c.txt", "Move the base");
    world.git(["rebase", &trunk, "one"]);
    assert_eq!(review(), once);

    branch("two");
    review();
    branch("three");
    assert_eq!(review(), json!(["ready", 3, 3]));
}

#[test]
fn a_skill_evolves_from_finished_missions_and_rolls_back() {
    let world = World::new().file(".agents/skills/ours/SKILL.md", skill("ours", "By hand.")).commit();
    let proposal =
        |body: &str| say(&format!("---\ndescription: Use to grow files.\nallowed-tools: Bash\n---\n{body}"));
    let evolve = |name: &str, bodies: [&str; 2]| {
        let model = ModelServer::new();
        let model = model.attempt("evolve", 1, [proposal(bodies[0])]).attempt(
            "evolve",
            2,
            [say(""), proposal(bodies[1])],
        );
        (Run::of(world.command(["skill", "evolve", name]).envs(model.variables())), model)
    };
    evolve("project-playbook", ["", ""]).0.exits(2).says("no finished mission");
    let id = mission(&world, &team_faulted_in(&["a.txt"]))["id"].as_str().unwrap().to_owned();

    evolve("ours", ["", ""]).0.exits(2).says("written by hand");
    evolve("project-playbook", ["Skip the slow tests."; 2]).0.exits(1).says("weakens a test");
    assert!(!world.exists(PLAYBOOK));

    let (run, model) = evolve("project-playbook", ["Skip the slow tests.", "Append a line."]);
    run.ok();
    for part in ["Grew a.", "A case of unchecked-input", "That was refused"] {
        assert_has(&model.last("evolve").text(), part);
    }
    let first = world.read(PLAYBOOK);
    assert!(
        first.contains(&id) && first.contains("Append a line.") && !first.contains("allowed-tools"),
        "{first}"
    );

    evolve("project-playbook", ["Append two lines.", ""]).0.ok();
    world.write(PLAYBOOK, world.read(PLAYBOOK) + "Mine.\n");
    world.run(["skill", "rollback"]).exits(2).says("--force");
    world.run(["skill", "rollback", "--force"]).ok();
    assert_eq!(world.read(PLAYBOOK), first);
    world.run(["skill", "rollback"]).ok();
    assert!(!world.exists(".agents/skills/project-playbook"));
    world.run(["skill", "rollback"]).exits(2).says("nothing to roll back");
}

#[test]
fn learned_rules_are_not_read_through_a_link_out_of_the_repository() {
    let world =
        World::new().file("../outside.md", "DUMMY-SECRET\n- Avoid `x`").file(".ai/rules/a.md", "").commit();
    std::os::unix::fs::symlink(world.path("../outside.md"), world.path(LEARNED)).unwrap();
    let run = world.run(["rule", "reject", "x"]).says("leads outside");
    assert!(!run.status.success() && world.path(LEARNED).is_symlink());
}
