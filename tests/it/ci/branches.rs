//! A mission keeps to the branch that it began on.

use super::scene::*;
use super::stand_in::Service;
use crate::support::*;

const EXP: &str = "refs/heads/exp";
const GREET: &[&str] = &["ci", "--mission", "greet.yml", "--budget", "1"];
const PAUSE: &[&str] = &["ci", "--mission", "greet.yml", "--budget", "0.0001"];

/// The branch `exp` is one commit ahead of `main`. The mission's first task needs no budget.
fn with_experiment(service: Service) -> (Scene, ModelServer) {
    let scene = Scene::new(service);
    let tasks = "[{id: hello, run: echo Hello >hello.txt}, {id: bye, brief: Say bye, needs: [hello]}]";
    scene.push("main", "greet.yml", &format!("goal: Greet\ntasks: {tasks}\n"));
    scene.push("exp", "exp.txt", "unreviewed\n");
    (scene, ModelServer::new().agent("task:bye", [write("bye.txt", "Bye\n"), done("Wrote it.")]))
}

#[test]
fn each_base_branch_has_its_own_mission_and_pull_request() {
    for service in BOTH {
        let (scene, model) = with_experiment(service);
        scene.job_on(EXP, scene.machine().model(&model), PAUSE).run().ok();
        scene.job(scene.machine().model(&model), Event::Schedule, GREET).run().ok();
        scene.job_on(EXP, scene.machine().model(&model), GREET).run().ok();

        let [on_exp, on_main] = scene.forge.pulls().try_into().unwrap();
        assert_eq!((&*on_main.branch, &*on_main.base, &*on_exp.base), ("nightcrew/greet", "main", "exp"));
        assert_has(&on_exp.branch, "nightcrew/exp-greet-");
        for pull in [on_exp, on_main] {
            assert!(!pull.draft);
            assert_eq!(
                scene.origin(&["diff", "--name-only", &pull.base, &pull.branch]),
                "bye.txt\nhello.txt"
            );
        }
    }
}

#[test]
fn a_paused_mission_goes_on_neither_on_another_branch_nor_on_a_rewritten_one() {
    let (scene, model) = with_experiment(Service::GitLab);
    scene.job(scene.machine().model(&model), Event::Schedule, PAUSE).run().ok();
    let elsewhere = scene.job_on(EXP, scene.machine().model(&model), GREET);
    elsewhere.env("NIGHTCREW_RESUME", "greet").run().exits(2).says("began on another branch");

    scene.origin(&["update-ref", "refs/heads/main", "main~"]);
    // The draft holds the dropped commit, which alone would stop the job.
    scene.origin(&["update-ref", "refs/heads/nightcrew/greet", "main"]);
    let rewritten = scene.job(scene.machine().model(&model), Event::Schedule, &["ci", "--budget", "1"]);
    rewritten.env("NIGHTCREW_RESUME", "greet").run().exits(2).says("has been rewritten");
    assert_eq!((model.calls().len(), &*scene.forge.pulls()[0].base), (0, "main"));
}

#[test]
fn commits_that_the_base_branch_lacks_are_never_proposed() {
    let (scene, model) = with_experiment(Service::GitHub);
    scene.origin(&["update-ref", "refs/tags/v1", EXP]);
    let tagged = scene.job_on("refs/tags/v1", scene.machine().model(&model), GREET).run();
    tagged.exits(2).says("is not on the branch");
    assert_eq!(model.calls().len(), 0);

    let arguments = [GREET, &["--no-publish", "--out", "../out"]].concat();
    let mut work = scene.job_on(EXP, scene.machine().model(&model), &arguments);
    work.run().ok();
    let folder = work.machine.root().join("out");
    let mut publish = scene.job(scene.machine(), Event::Schedule, &["publish", folder.to_str().unwrap()]);
    publish.run().exits(4).says("is not on the branch");
    assert_eq!(scene.forge.pulls().len(), 0);
}
