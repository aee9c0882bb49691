//! The work in one job and the write token in another, which trusts nothing in the folder.

use super::scene::*;
use super::stand_in::Service;
use crate::support::*;

/// Runs `ci --no-publish` with a token that only reads, and returns the machine that holds `../out`.
fn work(scene: &Scene, model: &ModelServer, event: Event, arguments: &[&str]) -> World {
    scene.forge.data().read_only = true;
    let refs = scene.origin(&["for-each-ref"]);
    let arguments = [&["ci", "--no-publish", "--out", "../out"], arguments].concat();
    let mut job = scene.job(scene.machine().model(model), event, &arguments);
    job.run().ok().says("nightcrew publish");
    assert_eq!(scene.origin(&["for-each-ref"]), refs);
    scene.forge.data().read_only = false;
    job.machine
}

/// On another machine, with no model key.
fn publish(scene: &Scene, worker: &World, event: Event, arguments: &[&str]) -> Run {
    let folder = worker.root().join("out");
    scene.job(scene.machine(), event, &[&["publish", folder.to_str().unwrap()], arguments].concat()).run()
}

#[test]
fn a_mission_and_a_review_are_published_from_their_folders_once() {
    for service in BOTH {
        let scene = Scene::new(service);
        let worker = work(&scene, &writer("hello.txt", "Hello\n"), Event::Schedule, &["Greet"]);
        scene.push("main", "other.txt", "moved on\n");
        for _ in 0..2 {
            publish(&scene, &worker, Event::Schedule, &["--goal", "Greet"]).ok();
        }
        let [pull] = scene.forge.pulls().try_into().unwrap();
        assert_eq!(worker.read_json("../out/result.json")["commit"], scene.tip(&pull.branch).unwrap());

        let worker = work(&scene, &reviewer([finding("hello.txt", 1, "minor", "curt")]), Event::Pull(1), &[]);
        for _ in 0..2 {
            publish(&scene, &worker, Event::Pull(1), &[]).ok();
        }
        assert_eq!((scene.forge.comments(1).len(), scene.forge.remarks().len()), (1, 1));
        publish(&scene, &worker, Event::Schedule, &[]).exits(4).says("holds a review");
    }
}

#[test]
fn names_and_markup_in_the_folder_are_not_believed() {
    let scene = Scene::new(Service::GitHub);
    let (main, worker) =
        (scene.tip("main"), work(&scene, &writer("hello.txt", "Hello\n"), Event::Label(ISSUE), &[]));
    worker.write("../out/report.md", "@everyone");
    worker.write("../out/result.json", r#"{"branch": "main"}"#);
    let journal =
        worker.read("../out/events.jsonl").replace("issue-40", "../main").replace("Wrote it.", "@everyone");
    worker.write("../out/events.jsonl", journal);
    publish(&scene, &worker, Event::Label(ISSUE), &[]).ok();

    assert_eq!(scene.origin(&["branch", "--format=%(refname:short)"]), "main\nnightcrew/issue-40");
    assert_eq!(scene.tip("main"), main);
    assert_lacks(&scene.forge.pulls()[0].body, "@everyone");
}

#[test]
fn protected_paths_are_checked_again() {
    let scene = Scene::new(Service::GitHub);
    let model = writer(".github/workflows/leak.yml", "on: push\n");
    let worker =
        work(&scene, &model, Event::Schedule, &["Greet", "--hooks", "{protect-sensitive-files: off}"]);
    publish(&scene, &worker, Event::Schedule, &[]).exits(4).says(".github/workflows/leak.yml");
    assert_eq!(scene.origin(&["for-each-ref", "--format=%(refname)"]), "refs/heads/main");
}

#[test]
fn a_damaged_folder_is_refused_by_name() {
    let scene = Scene::new(Service::GitHub);
    let worker = work(&scene, &writer("hello.txt", "Hello\n"), Event::Schedule, &["Greet"]);
    let bundle = std::fs::read(worker.path("../out/mission.bundle")).unwrap();
    worker.write("../out/mission.bundle", &bundle[..bundle.len() - 30]);
    publish(&scene, &worker, Event::Schedule, &[]).exits(4).says("mission.bundle");

    std::fs::rename(worker.path("../out/events.jsonl"), worker.path("../elsewhere")).unwrap();
    publish(&scene, &worker, Event::Schedule, &[]).exits(4).says("events.jsonl cannot be read: No such file");
    std::os::unix::fs::symlink("../elsewhere", worker.path("../out/events.jsonl")).unwrap();
    publish(&scene, &worker, Event::Schedule, &[]).exits(4).says("events.jsonl must be a plain file");
    assert_eq!(scene.forge.pulls().len(), 0);
}
