//! Several reviews of one pull request, and the status that each leaves. Models are scripted.

use serde_json::json;

use super::scene::{BOTH, Event, Scene, lines, reviewer};
use super::stand_in::{Service, TOKEN};
use crate::support::*;

#[test]
fn a_later_push_is_reviewed_alone_and_open_findings_stay() {
    let scene = Scene::new(Service::GitHub);
    let first = scene.push("topic", "app.txt", &lines(&[(10, "ten")]));
    let event = Event::Pull(scene.open("topic"));
    scene.ci(&reviewer([finding("app.txt", 10, "major", "wrong")]), event, &[]).exits(1);

    let (second, model) = (scene.push("topic", "other.txt", "unrelated\n"), reviewer([]));
    scene.ci(&model, event, &[]).exits(1);
    assert_has(&model.last("reviewer").text(), "+unrelated");
    assert_lacks(&model.last("reviewer").text(), "+ten");
    assert_lacks(&scene.forge.remarks()[0].body, "Fixed");

    let third = scene.push("topic", "app.txt", &lines(&[(10, "TEN")]));
    scene.ci(&reviewer([]), event, &[]).ok();
    assert!(scene.forge.remarks()[0].resolved);
    let status = |(sha, state)| json!({"sha": sha, "context": "nightcrew/review", "state": state});
    assert_eq!(
        scene.forge.data().statuses,
        [(first, "failure"), (second, "failure"), (third, "success")].map(status)
    );
}

#[test]
fn a_slow_review_leaves_the_summary_of_a_newer_head() {
    for service in BOTH {
        let scene = Scene::new(service);
        scene.push("topic", "app.txt", &lines(&[(10, "ten")]));
        let (event, gate) = (Event::Pull(scene.open("topic")), Gate::new());
        let slow = ModelServer::new()
            .agent("reviewer", [verdict(false, [finding("app.txt", 10, "major", "old")]).held(&gate)]);
        let mut job = scene.job(scene.machine().model(&slow), event, &["ci"]);
        let running = Running::start(&mut job.command);
        wait_until("the first review has begun", || !slow.calls().is_empty());

        scene.push("topic", "app.txt", &lines(&[(10, "TEN")]));
        scene.ci(&reviewer([]), event, &[]).ok();
        let newer = scene.forge.comment(1);
        gate.open();
        running.wait().exits(1);
        assert_eq!((scene.forge.comment(1), scene.forge.remarks().len()), (newer, 0));
    }
}

#[test]
fn a_review_on_a_shallow_checkout_fetches_no_old_history() {
    let scene = Scene::new(Service::GitHub);
    let old = scene.push("main", "old.txt", "0\n");
    (1..12).for_each(|number| _ = scene.push("main", "old.txt", &format!("{number}\n")));
    scene.push("topic", "app.txt", &lines(&[(10, "ten")]));
    scene.push("main", "other.txt", "moved on\n");
    let model = ModelServer::new()
        .agent("reviewer", [bash(&format!("git cat-file -e {old} || echo absent")), approve()]);
    scene.ci(&model, Event::Pull(scene.open("topic")), &[]).ok();
    assert_has(model.last("reviewer").results()[0], "absent");
}

#[test]
fn a_merge_group_gets_the_status_that_the_queue_waits_for() {
    let scene = Scene::new(Service::GitHub);
    let (machine, api) = (scene.machine(), format!("{}/api/v3", scene.forge.url()));
    Run::of(&mut machine.as_job(machine.command(["ci"]), &api, TOKEN, "merge_group", &json!({}))).ok();
    assert_eq!(
        scene.forge.data().statuses,
        [json!({"sha": scene.tip("main"), "context": "nightcrew/review", "state": "success"})]
    );
}
