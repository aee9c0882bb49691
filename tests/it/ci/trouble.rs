//! Jobs whose model, forge and git remote fail, or hang.

use super::scene::*;
use super::stand_in::{Service, Trouble};
use crate::support::http::Delivery;
use crate::support::*;

/// Stands in for ssh, and runs git's command right here. Of ten connections the first is refused, the fourth breaks
/// off, and the seventh does its work and then reports a failure.
const SSH: &str = r#"#!/bin/sh
for command; do :; done
echo >>"$0.log"
case $(($(wc -l <"$0.log") % 10)) in
  1) echo "Connection reset by peer" >&2 ;;
  4) printf 00ffhalf ;;
  7) sh -c "$command" ;;
  *) exec sh -c "$command" ;;
esac
exit 255
"#;

fn machine(scene: &Scene, model: &ModelServer) -> World {
    let machine = scene.machine().model(model).executable("../ssh", SSH);
    let origin = scene.developer.root().join("origin.git");
    machine.git(["remote", "set-url", "origin", &format!("ssh://localhost{}", origin.display())]);
    let ssh = machine.root().join("ssh");
    machine.env("GIT_SSH", ssh).env("GIT_SSH_VARIANT", "ssh").env("NIGHTCREW_MODEL_TIMEOUT", "1s")
}

#[test]
fn a_mission_is_resumed_proposed_and_reviewed_while_three_requests_in_ten_fail() {
    let parts = ["a", "b", "c"];
    for (seed, service) in (1..).zip(BOTH) {
        let scene = Scene::new(service);
        scene.forge.make_unreliable(seed);
        let lead = ModelServer::new().chaos(seed, 0.3).agent("lead", [plan(parts.map(|id| task(id, &[])))]);
        let model = parts.iter().fold(lead, |model, id| {
            let steps = (1..=3).map(|step| bash(&format!("echo {step} >> {id}.txt")));
            model.agent(&format!("task:{id}"), steps.chain([done("Counted.")]))
        });
        let ci = |model: &ModelServer, event, arguments: &[&str]| {
            let mut job = scene.job(machine(&scene, model), event, &[&["ci", "--json"], arguments].concat());
            let run = job.run().ok();
            ["are left out", "without checkpoints"].iter().for_each(|loss| assert_lacks(&run.stderr, loss));
            run.json()
        };

        let planned = ci(&model, Event::Schedule, &["Count", "--stop-after", "plan"]);
        let result = ci(&model, Event::Schedule, &["Count"]);
        assert_eq!((&result["id"], result["state"].as_str()), (&planned["id"], Some("finished")));
        assert!(model.calls().len() > 14, "no request to the model failed");
        let [pull] = scene.forge.pulls().try_into().unwrap();
        assert_eq!(result["commit"], scene.tip(&pull.branch).unwrap());
        let file = |id| scene.origin(&["show", &format!("{}:{id}.txt", pull.branch)]);
        assert_eq!(parts.map(file), ["1\n2\n3"; 3]);
        let status = format!("refs/nightcrew/missions/{}/status:status.json", result["id"].as_str().unwrap());
        assert_has(&scene.origin(&["show", &status]), "\"ended\": true");

        let findings = [finding("a.txt", 1, "minor", "curt"), finding("a.txt", 2, "nit", "vague")];
        ci(&reviewer(findings).chaos(seed, 0.3), Event::Pull(1), &[]);
        assert_eq!((scene.forge.comments(1).len(), scene.forge.remarks().len()), (1, 2));

        ci(&writer("a.txt", "Again\n").chaos(seed, 0.3), Event::Schedule, &["Count"]);
        assert_eq!((scene.forge.pulls().len(), file("a")), (1, "Again".into()));
    }
}

/// Apart from the others, since a forge that stalls is waited for half a minute.
#[test]
fn a_comment_whose_answer_stalls_is_posted_once() {
    let scene = Scene::new(Service::GitHub);
    let mut stall = Some(Trouble::Lost(Delivery::Stall));
    scene.forge.data().trouble = Some(Box::new(move |request| {
        stall.take_if(|_| request.method == "POST" && request.path.ends_with("/comments"))
    }));
    scene.ci(&writer("hello.txt", "Hello\n"), Event::Label(ISSUE), &[]).ok();
    assert_has(&scene.forge.comment(ISSUE), "https://forge.test/pull/1");
}

#[test]
fn a_forge_that_is_down_for_an_hour_is_asked_once() {
    let scene = Scene::new(Service::GitHub);
    scene.forge.data().trouble = Some(Box::new(|_| Some(Trouble::Down { seconds: 3600 })));
    scene.ci(&ModelServer::new(), Event::Label(ISSUE), &[]).exits(4).says("a wait of 60 minutes");
    assert_eq!(scene.forge.requests().len(), 1);
}

#[test]
fn a_mission_is_cancelled_from_another_clone() {
    let (scene, model) = (Scene::new(Service::GitHub), writer("hello.txt", "Hello\n"));
    let paused = scene.ci(&model, Event::Label(ISSUE), &["--budget", "0.0001", "--json"]).ok().json();
    let id = paused["id"].as_str().unwrap();
    machine(&scene, &model).run(["cancel", id]).ok();
    let status = scene.origin(&["show", &format!("refs/nightcrew/missions/{id}/status:status.json")]);
    assert_has(&status, "\"cancel\": true");
}

#[test]
fn after_a_signal_a_forge_that_hangs_is_not_waited_for() {
    let (scene, gate) = (Scene::new(Service::GitHub), Gate::new());
    let model = ModelServer::new().agent("lead", [write("hello.txt", "Hello\n").held(&gate)]);
    let mut job = scene.job(scene.machine().model(&model), Event::Label(ISSUE), &["ci", "--out", "../out"]);
    let running = Running::start(&mut job.command);
    gate.wait();
    scene.forge.data().trouble = Some(Box::new(|_| Some(Trouble::Lost(Delivery::Stall))));
    running.signal(Signal::TERM);
    running.wait().exits(4).says("ran out of time while publishing");
    gate.open();
    assert_has(&job.machine.read("../outputs"), "state=paused\nreason=signal\n");
    assert!(job.machine.exists("../out/mission.bundle"));
}
