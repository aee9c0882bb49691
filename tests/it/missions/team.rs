//! Planning, parallel work, integration, verification and review.

use serde_json::json;

use super::{ending, project, run, task_states, team};
use crate::support::*;

#[test]
fn a_team_starts_from_the_contracts_and_its_work_arrives_uncommitted() {
    let tasks = [task("a", &[]), task("b", &[]), task("c", &[]), task("d", &["a", "b"])];
    let model = ["a", "b", "c"]
        .iter()
        .fold(ModelServer::new(), |model, id| {
            model.agent(
                &format!("task:{id}"),
                [bash(&format!("cp contract {id}")), done("Copied the contract.")],
            )
        })
        .agent("lead", [write("contract", "v1\n"), plan(tasks)])
        .agent("task:d", [bash("cat a b > d"), done("Joined them.")]);
    let world = project().model(&model);
    let head = world.git(["rev-parse", "HEAD"]);

    let result = run(&world, &[], 0);

    assert_eq!(ending(&result), ("finished", None));
    assert_eq!(task_states(&result), "a:done b:done c:done d:done");
    assert_eq!((&result["tests"]["outcome"], &result["tests"]["tree"]), (&json!("passed"), &result["tree"]));
    assert_eq!(world.read("d"), "v1\nv1\n");
    assert_eq!(world.git(["rev-parse", "HEAD"]), head);
    assert_eq!(world.git(["status", "--short"]), "?? a\n?? b\n?? c\n?? contract\n?? d");
    assert_has(&model.last("task:d").text(), "Copied the contract.");
}

#[test]
fn tasks_work_at_once_in_slots_of_their_own_up_to_the_limit() {
    let gates = [Gate::new(), Gate::new(), Gate::new()];
    let model = ["a", "b", "c"].iter().zip(&gates).fold(team(&["a", "b", "c"]), |model, (id, gate)| {
        let turns = [bash(&format!("echo $NIGHTCREW_SLOT > {id}")).held(gate), done("Done.")];
        model.attempt(&format!("task:{id}"), 1, turns)
    });
    let world = project().model(&model);
    let running = world.spawn(["run", "do it", "--unattended", "--parallel", "2"]);

    gates[..2].iter().for_each(Gate::wait);
    let status = world.run(["status", "--json"]).ok().json();
    assert_eq!(
        (ending(&status).0, task_states(&status).as_str()),
        ("working", "a:working b:working c:waiting")
    );
    gates.iter().for_each(Gate::open);
    running.wait().ok();
    assert_ne!(world.read("a"), world.read("b"));
}

#[test]
fn a_plan_that_is_invalid_or_too_narrow_goes_back_to_the_lead() {
    let cyclic = plan([task("a", &["b"]), task("b", &["a"])]);
    let chain = plan([task("a", &[]), task("b", &["a"]), task("c", &["b"])]);
    let model = ModelServer::new().agent("lead", [cyclic, chain, write("a", "a"), done("Did it myself.")]);
    let world = project().model(&model);

    assert_eq!(task_states(&run(&world, &[], 0)), "");
    let last = model.last("lead");
    assert_has(last.results()[0], "cycle: a -> b -> a");
    assert_has(last.results()[1], "Do the tasks yourself");
    assert_has(&model.last("reviewer").text(), "Did it myself.");
}

#[test]
fn the_team_setting_decides_which_endings_the_lead_has() {
    let model = team(&["a"]);
    assert_eq!(task_states(&run(&project().model(&model), &["--team", "always"], 0)), "a:done");
    assert!(!model.last("lead").tools.contains(&"Done".to_owned()));

    let model = ModelServer::new().agent("lead", [done("Nothing to do.")]);
    run(&project().model(&model), &["--team", "off"], 0);
    assert!(!model.last("lead").tools.contains(&"Plan".to_owned()));
}

#[test]
fn a_retry_starts_clean_and_is_told_why_the_first_attempt_failed() {
    let model =
        team(&["a", "b", "c"]).attempt("task:a", 1, [bash("echo x > litter"), blocked("the API is missing")]);
    let world = project().model(&model);

    let result = run(&world, &[], 0);

    assert_eq!(result["tasks"][0]["attempts"], 2);
    assert!(world.exists("a") && !world.exists("litter"));
    let retry = model.last("task:a").text();
    assert_has(&retry, "the API is missing");
    assert_has(&retry, "Bash echo x > litter");
}

#[test]
fn a_task_out_of_attempts_skips_its_dependants_and_the_others_go_on() {
    let tasks = [task("a", &[]), task("b", &[]), task("c", &[]), task("d", &["a"]), task("e", &["d"])];
    let model = team(&["b", "c"]).attempt("lead", 1, [plan(tasks)]).agent("task:a", [blocked("no database")]);
    let world = project().model(&model);

    let result = run(&world, &[], 1);

    assert_eq!(ending(&result), ("with-problems", Some("task-failed")));
    assert_eq!(task_states(&result), "a:failed b:done c:done d:skipped e:skipped");
    assert_has(result["message"].as_str().unwrap(), "no database");
    assert!(!world.exists("b"), "a result with problems is not applied");
    assert_eq!(world.git(["show", &format!("{}:b", result["branch"].as_str().unwrap())]), "b");
}

fn conflicting(integrator: impl IntoIterator<Item = Turn>) -> ModelServer {
    team(&["a", "b", "c"])
        .attempt("task:a", 1, [write("shared.txt", "from a\n"), done("Done.")])
        .attempt("task:b", 1, [write("shared.txt", "from b\n"), done("Done.")])
        .agent("integrator", integrator)
}

#[test]
fn a_conflict_goes_to_the_integrator_who_cannot_leave_the_markers() {
    let model = conflicting([
        bash("cat shared.txt; git status --short"),
        done("Too early."),
        write("shared.txt", "both\n"),
        done("Kept both."),
    ]);
    let world = project().model(&model);

    assert_eq!(task_states(&run(&world, &[], 0)), "a:done b:done c:done");
    assert_eq!(world.read("shared.txt"), "both\n");
    let last = model.last("integrator");
    ["<<<<<<<", "from a", "from b", "UU shared.txt"]
        .iter()
        .for_each(|part| assert_has(last.results()[0], part));
    assert_has(last.results()[1], "no-conflict-markers");
}

#[test]
fn markers_fail_verification_even_with_their_guard_off() {
    let model = conflicting([done("Resolved, honestly.")]);
    let result = run(&project().model(&model), &["--hooks", "{no-conflict-markers: off}"], 1);
    assert_eq!(ending(&result), ("with-problems", Some("conflict")));
    assert_has(result["message"].as_str().unwrap(), "shared.txt:1");
}

#[test]
fn a_conflict_that_cannot_be_resolved_ends_with_problems() {
    let model = conflicting([blocked("they contradict each other")]);
    assert_eq!(ending(&run(&project().model(&model), &[], 1)), ("with-problems", Some("conflict")));
}

#[test]
fn red_tests_go_to_the_integrator_for_a_bounded_number_of_rounds() {
    let test = ["--test", "if [ -e broken ]; then echo it is broken; exit 1; fi"];
    let breaks =
        || ModelServer::new().agent("lead", [write("broken", "").and(write("a", "a")), done("Done.")]);

    let model = breaks().attempt("integrator", 1, [done("Looks fine.")]).attempt(
        "integrator",
        2,
        [bash("rm broken"), done("Fixed.")],
    );
    run(&project().model(&model), &test, 0);
    assert_has(&model.last("integrator").text(), "\nit is broken");

    let model = breaks().agent("integrator", [done("Looks fine.")]);
    let result = run(&project().model(&model), &test, 1);
    assert_eq!(
        (ending(&result), &result["tests"]["outcome"]),
        (("with-problems", Some("tests-failed")), &json!("failed"))
    );
    assert_eq!((model.calls_of("integrator").len(), model.calls_of("reviewer").len()), (2, 0));
}

#[test]
fn the_reviewers_edits_are_verified_and_delivered() {
    let model = team(&["a", "b", "c"])
        .attempt("reviewer", 1, [write("a", "fixed").and(write("broken", "")), approve()])
        .attempt("reviewer", 2, [approve()])
        .agent("integrator", [bash("rm broken"), done("Fixed.")]);
    let world = project().model(&model);

    let result = run(&world, &[], 0);

    assert_eq!(world.read("a"), "fixed");
    assert!(!world.exists("broken"));
    assert_eq!(result["tests"]["tree"], result["tree"]);
}

#[test]
fn a_change_that_is_rejected_or_never_judged_is_not_applied() {
    for reviewer in [verdict(false, [finding("a", 1, "blocker", "wrong-result")]), say("Looks good to me!")] {
        let model = team(&["a", "b", "c"]).agent("reviewer", vec![reviewer; 4]);
        let world = project().model(&model);
        assert_eq!(ending(&run(&world, &[], 1)), ("with-problems", Some("review-rejected")));
        assert!(!world.exists("a"));
    }
}

#[test]
fn a_mission_that_changed_nothing_says_so_and_pays_no_reviewer() {
    let model = ModelServer::new().agent("lead", [done("It was already there.")]);
    let world = project().model(&model);
    world.run(["run", "do it", "--unattended"]).ok().says("changed nothing");
    assert_eq!(model.calls().len(), 1);
    assert_eq!(world.git(["branch", "--list", "nightcrew/*"]), "");
}

#[test]
fn codemods_need_no_key_and_their_faults_end_the_mission() {
    let mission = |second: &str| {
        let world = project();
        world.write("../m.yml", format!("tasks:\n- {{id: a, run: echo a > shared.txt}}\n- {second}\n"));
        world
    };
    let flags = ["--mission", "../m.yml"];

    let world = mission("{id: b, run: cp shared.txt b, needs: [a]}");
    assert_eq!(run(&world, &flags, 0)["cost_usd"], 0.0);
    assert_eq!(world.read("b"), "a\n");

    for (second, reason) in [
        ("{id: b, run: echo b > shared.txt}", "conflict"),
        ("{id: b, run: touch broken}", "tests-failed"),
        ("{id: b, run: exit 7}", "task-failed"),
    ] {
        assert_eq!(ending(&run(&mission(second), &flags, 1)), ("with-problems", Some(reason)));
    }
}

#[test]
fn fixed_tasks_need_no_lead() {
    let model = ModelServer::new().agent("task:docs", [write("guide.md", "Hi\n"), done("Wrote it.")]);
    let world = project().model(&model);
    world.write("../m.yml", "tasks:\n- {id: docs, role: docs, title: Guide, brief: Write the guide.}\n");

    world.run(["run", "--mission", "../m.yml", "--unattended"]).ok();

    assert!(model.calls_of("lead").is_empty());
    assert_has(&model.last("task:docs").system, "Your role is docs");
    assert_has(&model.last("task:docs").text(), "Write the guide.");
}

#[test]
fn the_reviewer_of_an_existing_change_is_told_what_its_commits_say() {
    let model = ModelServer::new();
    let world = project().model(&model);
    world.write("a", "a\n");
    world.commit_all("Keep the last value");
    world.run(["review", "--base", "HEAD~"]).ok();
    assert_has(&model.last("reviewer").text(), "commit messages:\nKeep the last value");
}

#[test]
fn the_verbose_log_names_the_mission_the_task_and_the_model_call() {
    let model = team(&["a", "b", "c"]);
    let run = project().model(&model).run(["run", "do it", "--json", "-v"]).ok();
    let mission = format!("mission{{id={}}}", run.json()["id"].as_str().unwrap());
    for task in ["a", "b", "c"] {
        assert_has(&run.stderr, &format!("{mission}:task{{id={task}}}:call{{turn=2 model="));
    }
}
