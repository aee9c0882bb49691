//! Checkpoints on the remote of a `ci` job. Every job has a new machine with a shallow clone.

use std::fs;

use super::*;
use crate::ci::scene::{Event, Job, Scene};
use crate::ci::stand_in::Service;

const MISSIONS: &str = "refs/nightcrew/missions";

fn job(scene: &Scene, model: &ModelServer, flags: &[&str]) -> Job {
    scene.job(scene.machine().model(model), Event::Schedule, &[&["ci", "do it", "--json"], flags].concat())
}

/// A lead half-way through its work, and the job that is waiting for its reply.
struct Halfway {
    running: Running,
    job: Job,
    model: ModelServer,
    gate: Gate,
    scene: Scene,
}

impl Halfway {
    fn reached(interval: &str) -> Self {
        let (scene, gate) = (Scene::new(Service::GitHub), Gate::new());
        let mend = [write("work", "mended\n"), done("Mended it.")];
        let model = ModelServer::new().agent("lead", worker("work", Some(&gate))).agent("integrator", mend);
        let mut job = job(&scene, &model, &["--budget", "10", "--out", "../out"]).env(QUICK.0, interval);
        let running = Running::start(&mut job.command);
        gate.wait();
        Self { running, job, model, gate, scene }
    }
}

fn id(scene: &Scene) -> String {
    scene
        .origin(&["for-each-ref", "--count=1", "--format=%(refname)", MISSIONS])
        .split('/')
        .nth(3)
        .unwrap()
        .into()
}

fn pushed(scene: &Scene, file: &str) -> String {
    scene.origin(&["show", &format!("{MISSIONS}/{}/{file}", id(scene))])
}

fn delivered(scene: &Scene, path: &str) -> String {
    scene.origin(&["show", &format!("refs/heads/{}:{path}", scene.forge.pulls()[0].branch)])
}

fn paused() -> (Scene, ModelServer) {
    let Halfway { running, job: _job, model, gate, scene } = Halfway::reached("30s");
    running.signal(Signal::INT);
    assert_eq!(running.wait().ok().json()["reason"], "signal");
    gate.open();
    (scene, model)
}

#[test]
fn the_next_run_goes_on_mid_task_and_merges_a_base_that_has_moved() {
    let (scene, model) = paused();
    let base = scene.push("main", "other.txt", "moved on\n");
    let result = job(&scene, &model, &[]).run().ok().json();

    assert_eq!((text(&result, "id"), text(&result, "base")), (&*id(&scene), &*base));
    assert_eq!(result["tests"]["tree"], result["tree"]);
    assert_eq!([delivered(&scene, "work"), delivered(&scene, "other.txt")], ["1\n2", "moved on"]);
    assert_eq!(turns(&model, "lead"), [0, 1, 1, 2]);

    let first = id(&scene);
    job(&scene, &model, &["--keep", "1ms"]).run().ok();
    assert_lacks(&scene.origin(&["for-each-ref", MISSIONS]), &first);
}

#[test]
fn a_laptop_resumes_by_id_and_the_integrator_meets_a_conflicting_base() {
    let (scene, model) = paused();
    scene.push("main", "work", "theirs\n");
    let laptop = scene.machine().model(&model);
    let result = laptop.run(["resume", &id(&scene), "--json"]).ok().json();
    assert_eq!(laptop.git(["show", &format!("{}:work", text(&result, "branch"))]), "mended");
    assert_has(&pushed(&scene, "status:status.json"), "\"ended\": true");
}

#[test]
fn a_conflict_with_the_base_that_leaves_no_marker_keeps_the_old_base() {
    let (scene, model) = paused();
    let moved = scene.push("main", "work", "\0binary\n");
    let result = job(&scene, &model, &[]).run().ok().says("stays on the old base").json();
    assert_ne!(text(&result, "base"), moved);
    assert_eq!(delivered(&scene, "work"), "1\n2");
}

/// A paused mission, its `--out` folder and a clone with a commit of its own, with the remote out of reach.
struct Offline {
    paused: Value,
    laptop: World,
    out: String,
    model: ModelServer,
    scene: Scene,
    _job: Job,
}

impl Offline {
    fn new() -> Self {
        let Halfway { running, job, model, gate, scene } = Halfway::reached("30s");
        running.signal(Signal::INT);
        let paused = running.wait().ok().json();
        gate.open();
        let laptop = scene.machine().model(&model).file("private.txt", "not pushed\n").commit();
        fs::rename(scene.developer.path("../origin.git"), scene.developer.path("../away.git")).unwrap();
        Self {
            paused,
            laptop,
            out: job.machine.path("../out").display().to_string(),
            model,
            scene,
            _job: job,
        }
    }
}

#[test]
fn an_offline_resume_does_not_follow_a_base_that_may_be_unpushed() {
    let Offline { paused, laptop, out, .. } = &Offline::new();
    let result = laptop.run(["resume", "--from", out, "--json"]).ok().says("remote cannot be read").json();
    assert_eq!(result["base"], paused["base"]);
}

#[test]
fn what_an_offline_resume_spent_counts_when_the_remote_has_overtaken_it() {
    let Offline { paused, laptop, out, model, scene, .. } = &Offline::new();
    let gate = Gate::new();
    let stalled = ModelServer::new().agent("lead", [say(""), bash("true"), done("Done.").held(&gate)]);
    let running = laptop.spawn(["resume", "--from", out, "--json", "--base-url", &stalled.url()]);
    gate.wait();
    running.signal(Signal::INT);
    let offline = running.wait().exits(3).json();
    gate.open();

    fs::rename(scene.developer.path("../away.git"), scene.developer.path("../origin.git")).unwrap();
    let online = job(scene, model, &[]).run().ok().json();
    let joined = laptop.run(["resume", &id(scene), "--json"]).ok().json();
    let [paused, offline, online, joined] =
        [paused, &offline, &online, &joined].map(|result| result["cost_usd"].as_f64().unwrap());
    assert!(offline > paused && (joined - online - (offline - paused)).abs() < 1e-6, "{joined}");
}

#[test]
fn a_second_job_spends_nothing_while_the_first_holds_the_claim() {
    let first = Halfway::reached("30s");
    job(&first.scene, &first.model, &[]).run().exits(4).says("another job is running");
    assert_eq!(turns(&first.model, "lead"), [0, 1]);
    first.gate.open();
    first.running.wait().ok();
}

#[test]
fn of_jobs_that_race_for_a_paused_mission_one_does_the_work() {
    let (scene, model) = paused();
    let machines = [(); 3].map(|()| scene.machine().model(&model));
    let racing = machines.each_ref().map(|machine| machine.spawn(["resume", &id(&scene)]));
    let runs = racing.map(Running::wait);
    assert!(runs.iter().any(|run| run.status.success()));
    runs.into_iter()
        .filter(|run| !run.status.success())
        .for_each(|run| drop(run.exits(4).says("another job")));
    assert_eq!(turns(&model, "lead"), [0, 1, 1, 2]);
}

#[test]
fn a_dead_jobs_claim_runs_out_and_its_allowance_counts_as_spent() {
    let Halfway { running, job: _dead, model, gate, scene } = Halfway::reached(QUICK.1);
    wait_until("the files are saved", || pushed(&scene, "journal:events/000000").contains("\"saved\""));
    drop(running);
    gate.open();

    let mut run = None;
    wait_until("the claim runs out", || {
        !run.insert(job(&scene, &model, &[]).run()).stderr.contains("another job")
    });
    let cost = run.unwrap().ok().says("count as spent").json()["cost_usd"].as_f64().unwrap();
    assert!((1.0..1.2).contains(&cost), "a tenth of the budget, not {cost}");
    assert_eq!((delivered(&scene, "work").as_str(), turns(&model, "lead")), ("1\n2", vec![0, 1, 1, 2]));
}

#[test]
fn a_cancel_from_elsewhere_stops_the_job_at_its_next_checkpoint() {
    let first = Halfway::reached("2s");
    first.scene.machine().run(["cancel", &id(&first.scene)]).ok();
    assert_eq!(first.running.wait().exits(5).json()["state"], "cancelled");
    first.gate.open();
}

#[test]
fn without_its_remote_a_job_spends_its_allowance_and_pauses_into_its_bundle() {
    let (scene, gate) = (Scene::new(Service::GitHub), Gate::new());
    let step = |number| bash(&format!("echo {number} >> work")).tokens(30_000, 0);
    let script = [step(0).held(&gate)].into_iter().chain((1..12).map(step)).chain([done("Wrote it.")]);
    let model = ModelServer::new().agent("lead", script);
    let mut first = job(&scene, &model, &["--budget", "2", "--out", "../out"]).env(QUICK.0, QUICK.1);
    let running = Running::start(&mut first.command);
    gate.wait();
    let (origin, away) = (scene.developer.path("../origin.git"), scene.developer.path("../away.git"));
    fs::rename(&origin, &away).unwrap();
    gate.open();
    running.wait();
    let result = first.machine.read_json("../out/result.json");
    assert_eq!(result["reason"], "outage");
    assert!((0.1..0.3).contains(&result["cost_usd"].as_f64().unwrap()), "{result}");

    fs::rename(away, origin).unwrap();
    let out = first.machine.path("../out");
    scene.machine().model(&model).run(["resume", "--from", out.to_str().unwrap()]).ok();
    assert_eq!(turns(&model, "lead"), Vec::from_iter(0..=12));
}

#[test]
fn files_that_hold_a_secret_reach_neither_the_remote_nor_the_bundle() {
    let (scene, gate) = (Scene::new(Service::GitHub), Gate::new());
    let (start, end) = MODEL_KEY.split_at(4);
    let leak = bash(&format!("printf %s%s {start} {end} > leak"));
    let model = ModelServer::new().agent("lead", [leak, done("Wrote it.").held(&gate)]);
    let mut job = job(&scene, &model, &["--out", "../out"]);
    let running = Running::start(&mut job.command);
    gate.wait();
    running.signal(Signal::TERM);
    running.wait().says("withheld, because leak holds");
    gate.open();

    let everything = ["cat-file", "--batch-all-objects", "--batch"];
    assert_lacks(&scene.origin(&everything), MODEL_KEY);
    job.machine.git(["bundle", "unbundle", "../out/mission.bundle"]);
    assert_lacks(&job.machine.git(everything), MODEL_KEY);
}

#[test]
fn a_job_that_may_not_push_says_so_and_publish_pushes_its_bundle() {
    let Halfway { running, job: first, model, gate, scene } = Halfway::reached("30s");
    running.signal(Signal::TERM);
    running.wait().ok();
    gate.open();
    for name in scene.origin(&["for-each-ref", "--format=%(refname)", MISSIONS]).lines() {
        scene.origin(&["update-ref", "-d", name]);
    }
    let out = first.machine.path("../out");
    scene
        .job(scene.machine(), Event::Schedule, &["publish", out.to_str().unwrap(), "--goal", "do it"])
        .run()
        .ok();

    let hook = "#!/bin/sh\ncase $1 in refs/nightcrew/*) echo not here; exit 1;; esac\n";
    let Scene { developer, forge } = scene;
    let scene = Scene { developer: developer.executable("../origin.git/hooks/update", hook), forge };
    job(&scene, &model, &[]).run().ok().says("No checkpoints are pushed");
    assert_eq!(turns(&model, "lead"), [0, 1, 1, 2]);
}
