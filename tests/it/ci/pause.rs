//! Missions that pause in one job, say so on the forge, and go on in another.

use super::scene::*;
use super::stand_in::{Service, Trouble};
use crate::support::*;

/// A lead whose first reply costs five cents, which is more than [`TIGHT`] leaves.
fn spender() -> ModelServer {
    ModelServer::new().agent("lead", [write("hello.txt", "Hello\n").tokens(50_000, 0), done("Wrote it.")])
}

const TIGHT: &[&str] = &["--budget", "0.04"];

fn on_issue(text: &str) -> Event<'_> {
    Event::Comment { on: ISSUE, by: "ann", text }
}

#[test]
fn an_issue_is_told_why_its_mission_paused_and_a_comment_resumes_it() {
    let (scene, model) = (Scene::new(Service::GitHub), spender());
    scene.ci(&model, on_issue("/nightcrew greet"), TIGHT).ok().says("::warning");
    let paused = "Paused (budget) with $0.05 spent. To continue, comment `/nightcrew resume 1`";
    assert_has(&scene.forge.comment(ISSUE), paused);
    assert_eq!(scene.forge.pulls().len(), 0);

    scene.ci(&model, on_issue("/nightcrew something else"), TIGHT).exits(2).says("already paused or running");
    scene.push("main", "other.txt", "moved on\n");
    scene.ci(&model, on_issue("/nightcrew resume 1"), TIGHT).ok();
    assert_eq!(model.calls_of("lead").len(), 2, "the first reply is not paid for again");
    assert_eq!(scene.origin(&["diff", "--name-only", "main", "nightcrew/issue-40"]), "hello.txt");
    assert_has(&scene.forge.comments(ISSUE)[0], "https://forge.test/pull/1");
    scene.ci(&model, on_issue("/nightcrew resume"), &[]).exits(2).says("No mission is paused");
}

#[test]
fn a_resume_that_cannot_post_gives_its_claim_back() {
    let (scene, model) = (Scene::new(Service::GitHub), spender());
    scene.ci(&model, on_issue("/nightcrew greet"), TIGHT).ok();
    scene.forge.data().trouble =
        Some(Box::new(|request| (request.method == "PATCH").then_some(Trouble::Refused(403))));
    scene.ci(&model, on_issue("/nightcrew resume 10"), &[]).exits(4).says("nothing was spent");

    scene.forge.data().trouble = None;
    let result = scene.ci(&model, on_issue("/nightcrew resume"), &["--json"]).ok().json();
    assert!(result["cost_usd"].as_f64().unwrap() < 0.06, "{result}");
}

#[test]
fn the_next_scheduled_run_goes_on_also_where_another_job_publishes() {
    let (scene, model) = (Scene::new(Service::GitHub), spender());
    for (budget, state) in [("0.04", "paused"), ("1", "finished")] {
        let arguments = ["ci", "Greet", "--no-publish", "--out", "../out", "--budget", budget, "--json"];
        let mut work = scene.job(scene.machine().model(&model), Event::Schedule, &arguments);
        assert_eq!(work.run().ok().json()["state"], state);
        let folder = work.machine.root().join("out");
        scene
            .job(scene.machine(), Event::Schedule, &["publish", folder.to_str().unwrap(), "--goal", "Greet"])
            .run()
            .ok();
    }
    assert_eq!((model.calls_of("lead").len(), scene.forge.pulls().len()), (2, 1));
}

#[test]
fn a_scheduled_pause_is_told_in_a_draft_and_resumed_from_there() {
    for service in BOTH {
        let scene = Scene::new(service);
        scene.push("main", "greet.yml", "goal: Greet\ntasks: [{id: hello, run: echo Hello >hello.txt}, {id: bye, brief: Say bye, needs: [hello]}]\n");
        let model = ModelServer::new()
            .agent("task:bye", [write("bye.txt", "Bye\n").tokens(50_000, 0), done("Wrote it.")]);
        scene.ci(&model, Event::Schedule, &[&["--mission", "greet.yml"], TIGHT].concat()).ok();
        assert!(scene.forge.pulls()[0].draft);

        if service == Service::GitLab {
            assert_has(
                &scene.forge.comment(1),
                "run a pipeline with `NIGHTCREW_RESUME=greet`, `NIGHTCREW_BUDGET=1` and `NIGHTCREW_TASK_BUDGET=16`",
            );
            let job = scene.job(scene.machine().model(&model), Event::Schedule, &["ci"]);
            job.env("NIGHTCREW_RESUME", "greet").env("NIGHTCREW_BUDGET", "1").run().ok();
        } else {
            let advice = "If a workflow runs nightcrew on `issue_comment`, you can instead comment `/nightcrew resume 1`";
            assert_has(&scene.forge.comment(1), advice);
            scene.ci(&model, Event::Comment { on: 1, by: "ann", text: "/nightcrew resume 1" }, &[]).ok();
        }
        let [pull] = scene.forge.pulls().try_into().unwrap();
        assert!(!pull.draft);
        assert_eq!(scene.origin(&["diff", "--name-only", "main", "nightcrew/greet"]), "bye.txt\nhello.txt");
        assert_lacks(&scene.forge.comment(1), "Paused");
    }
}

#[test]
fn a_workflows_budget_does_not_take_back_a_raised_one() {
    let (scene, model) = (Scene::new(Service::GitHub), spender());
    scene.ci(&model, on_issue("/nightcrew greet"), TIGHT).ok();
    scene.ci(&model, on_issue("/nightcrew resume 3"), &["--stop-after", "plan"]).ok();
    let result = scene.ci(&model, Event::Label(ISSUE), &[TIGHT, &["--json"]].concat()).ok().json();
    assert_eq!(result["state"], "finished");
    assert_has(&scene.forge.pulls()[0].body, "of $3.00");
}

#[test]
fn a_workflow_whose_budget_was_lowered_holds_a_paused_mission_to_it() {
    let (scene, model) = (Scene::new(Service::GitHub), spender());
    scene.ci(&model, on_issue("/nightcrew greet"), &["--budget", "0", "--stop-after", "plan"]).ok();
    let result = scene.ci(&model, Event::Label(ISSUE), &["--budget", "0.01", "--json"]).ok().json();
    assert_eq!(result["reason"], "budget");
}

#[test]
fn a_comment_cancels_a_running_mission() {
    let (scene, gate) = (Scene::new(Service::GitHub), Gate::new());
    let model = ModelServer::new()
        .agent("lead", [plan([task("a", &[]), task("b", &["a"])])])
        .agent("task:a", [write("a.txt", "a\n"), done("Wrote it.").held(&gate)])
        .agent("task:b", [bash("sleep 170")]);
    let mut job =
        scene.job(scene.machine().model(&model), on_issue("/nightcrew greet"), &["ci", "--team", "always"]);
    let running = Running::start(&mut job.command);
    gate.wait();
    assert_has(&scene.forge.comment(ISSUE), "is working on this");
    wait_until("a checkpoint is out", || {
        scene.origin(&["for-each-ref", "refs/nightcrew"]).contains("journal")
    });

    scene.ci(&model, on_issue("/nightcrew cancel"), &[]).ok().says("cancelled");
    gate.open();
    running.wait().exits(5);
    assert_has(&scene.forge.comment(ISSUE), "Cancelled");
    assert_eq!(scene.forge.pulls().len(), 0);
}

#[test]
fn a_mission_pauses_inside_the_limit_that_gitlab_tells() {
    let (scene, model) = (Scene::new(Service::GitLab), ModelServer::new().agent("lead", [bash("sleep 170")]));
    let job = scene.job(scene.machine().model(&model), Event::Schedule, &["ci", "Greet", "--json"]);
    let run = job.env("CI_JOB_TIMEOUT", "31").run().ok().says("NIGHTCREW_RESUME=greet-");
    assert_eq!(run.json()["reason"], "deadline");
}
