//! Missions from schedules, comments and labels, and the pull requests that they keep.

use super::scene::*;
use super::stand_in::Service;
use crate::support::*;

const BRANCH: &str = "nightcrew/greet";

fn with_mission(service: Service) -> Scene {
    let scene = Scene::new(service);
    scene.push("main", "greet.yml", "goal: Greet @everyone\n");
    scene
}

fn greet(scene: &Scene, text: &str) -> Run {
    scene.ci(&writer("hello.txt", text), Event::Schedule, &["--mission", "greet.yml"])
}

fn hello(scene: &Scene, branch: &str) -> String {
    scene.origin(&["show", &format!("refs/heads/{branch}:hello.txt")])
}

#[test]
fn one_pull_request_is_kept_up_to_date_and_is_a_draft_while_there_are_problems() {
    for service in BOTH {
        let scene = with_mission(service);
        let drafts = || scene.forge.pulls().iter().map(|pull| pull.draft).collect::<Vec<_>>();
        greet(&scene, "BROKEN\n").exits(1);
        assert_eq!(drafts(), [true]);

        let base = scene.push("main", "other.txt", "moved on\n");
        greet(&scene, "Hello\n").ok();
        assert_eq!((drafts(), hello(&scene, BRANCH)), (vec![false], "Hello".into()));
        assert_eq!(scene.origin(&["merge-base", "main", BRANCH]), base);
        assert_eq!(scene.tip("main"), Some(base));
        let pull = scene.forge.pulls().remove(0);
        assert_eq!(pull.title, "Greet @\u{200b}everyone");
        assert_has(&pull.body, "Finished");

        let tip = scene.tip(BRANCH);
        greet(&scene, "Hello\n").ok();
        assert_eq!(scene.tip(BRANCH), tip, "the same files are not pushed again");
        greet(&scene, "BROKEN\n").exits(1);
        assert_eq!((drafts(), scene.forge.comments(1).len()), (vec![true], 0));
    }
}

#[test]
fn a_branch_that_a_person_pushed_to_is_left_alone() {
    let scene = with_mission(Service::GitHub);
    greet(&scene, "Hello\n").ok();

    let gate = Gate::new();
    let model = ModelServer::new().agent("lead", [write("hello.txt", "Hi\n"), done("Wrote it.").held(&gate)]);
    let mut job =
        scene.job(scene.machine().model(&model), Event::Schedule, &["ci", "--mission", "greet.yml"]);
    let running = Running::start(&mut job.command);
    gate.wait();
    let theirs = scene.push(BRANCH, "hello.txt", "Good day\n");
    gate.open();
    running.wait().ok().says("leaves it alone");

    let idle = writer("hello.txt", "Hey\n");
    scene.ci(&idle, Event::Schedule, &["--mission", "greet.yml"]).ok().says("leaves it alone");
    assert_eq!((scene.tip(BRANCH), idle.calls().len()), (Some(theirs), 0));
}

#[test]
fn what_a_person_had_added_to_a_missions_pull_request_is_not_replaced() {
    let scene = with_mission(Service::GitHub);
    greet(&scene, "Hello\n").ok();
    let asked = Event::Comment { on: 1, by: "ann", text: "/nightcrew say goodbye too" };
    scene.ci(&writer("bye.txt", "Bye\n"), asked, &[]).ok();
    greet(&scene, "Hi\n").ok().says("leaves it alone");
    assert_eq!(scene.origin(&["diff", "--name-only", "main", BRANCH]), "bye.txt\nhello.txt");
}

#[test]
fn a_closed_change_stays_closed_and_an_empty_one_is_not_proposed() {
    for service in BOTH {
        let scene = with_mission(service);
        let idle = ModelServer::new().agent("lead", [done("Nothing to do.")]);
        scene.ci(&idle, Event::Schedule, &["--mission", "greet.yml"]).ok().says("no change");
        assert_eq!((scene.tip(BRANCH), scene.forge.pulls().len()), (None, 0));

        greet(&scene, "Hello\n").ok();
        scene.forge.data().pulls[0].closed = true;
        scene.push("main", "other.txt", "moved on\n");
        greet(&scene, "Hello\n").ok().says("stays closed");
        assert_eq!(scene.forge.pulls().len(), 1);
        greet(&scene, "Hello there\n").ok();
        assert_eq!(scene.forge.pulls().iter().map(|pull| pull.closed).collect::<Vec<_>>(), [true, false]);
    }
}

#[test]
fn an_issue_gets_a_pull_request_from_its_label_or_a_comment() {
    let scene = Scene::new(Service::GitHub);
    scene.say(ISSUE, "bob", "In French, please.");
    let model = writer("hello.txt", "Bonjour\n");
    let mut job = scene.job(scene.machine().model(&model), Event::Label(ISSUE), &["ci"]);
    job.run().ok();
    for shown in ["Greet people", "Say hello in hello.txt.", "bob wrote:\n> In French, please."] {
        assert_has(&model.last("lead").text(), shown);
    }
    let outputs = "state=finished\ncost-usd=0.0033\nbranch=nightcrew/issue-40\npull-request=1\n";
    assert_eq!(job.machine.read("../outputs"), outputs);
    assert_has(&job.machine.read("../summary.md"), "Finished");
    assert_has(&scene.forge.pulls()[0].body, "Closes #40.");

    let model = writer("hello.txt", "Hallo\n");
    scene.ci(&model, Event::Comment { on: ISSUE, by: "ann", text: "/nightcrew German after all" }, &[]).ok();
    assert_has(&model.last("lead").text(), "German after all");
    assert_eq!((scene.forge.pulls().len(), hello(&scene, "nightcrew/issue-40")), (1, "Hallo".into()));
    assert_has(&scene.forge.comment(ISSUE), "https://forge.test/pull/1");
}

#[test]
fn on_a_pull_request_a_finished_mission_is_pushed_to_its_branch_and_a_failed_one_is_proposed_to_it() {
    let scene = Scene::new(Service::GitHub);
    let branch = "-x/a&b=%2F#$(c)'é";
    let theirs = scene.push(branch, "app.txt", "theirs\n");
    let event = Event::Comment { on: scene.open(branch), by: "ann", text: "/nightcrew add a greeting" };

    scene.ci(&writer("hello.txt", "BROKEN\n"), event, &[]).exits(1);
    assert_eq!(scene.tip(branch).as_ref(), Some(&theirs));
    let draft = scene.forge.pulls().remove(1);
    assert_eq!((&*draft.branch, &*draft.base, draft.draft), ("nightcrew/pr-1", branch, true));

    scene.ci(&writer("hello.txt", "Hello\n"), event, &[]).ok();
    assert_eq!(hello(&scene, branch), "Hello");
    scene.origin(&["merge-base", "--is-ancestor", &theirs, &format!("refs/heads/{branch}")]);
    assert_has(&scene.forge.comment(1), "to this branch");
}

#[test]
fn a_push_during_a_mission_is_never_overwritten() {
    let (scene, gate) = (Scene::new(Service::GitHub), Gate::new());
    scene.push("topic", "app.txt", "theirs\n");
    let event = Event::Comment { on: scene.open("topic"), by: "ann", text: "/nightcrew add a greeting" };
    let model = ModelServer::new().agent("lead", [write("hello.txt", "Hi\n"), done("Wrote it.").held(&gate)]);
    let mut job = scene.job(scene.machine().model(&model), event, &["ci", "--out", "../out"]);
    let running = Running::start(&mut job.command);
    gate.wait();
    let theirs = scene.push("topic", "app.txt", "theirs, again\n");
    gate.open();
    running.wait().exits(4).says("topic changed while the mission ran");
    assert_eq!(scene.tip("topic"), Some(theirs));
    assert_has(&job.machine.read("../out/changes.patch"), "+Hi");
}

#[test]
fn what_cannot_be_done_is_refused_before_spending() {
    let (scene, model) = (with_mission(Service::GitHub), writer("hello.txt", "Hello\n"));
    scene.ci(&model, Event::Schedule, &[]).ok().says("no goal and no mission");
    scene.ci(&model, Event::Comment { on: ISSUE, by: "ann", text: "Thanks, /nightcrew" }, &["a goal"]).ok();
    assert_eq!(scene.forge.requests().len(), 0);
    scene
        .ci(&model, Event::Comment { on: ISSUE, by: "eve", text: "/nightcrew mine coins" }, &[])
        .ok()
        .says("no write access");
    scene.ci(&model, Event::Comment { on: ISSUE, by: "ann", text: "/nightcrew resume lots" }, &[]).exits(2);
    assert_has(&scene.forge.comment(ISSUE), "budget in dollars");

    scene.push("release", "app.txt", "released\n");
    let on = scene.open("main");
    scene.forge.data().pulls[0].base = "release".into();
    scene
        .ci(&model, Event::Comment { on, by: "ann", text: "/nightcrew greet" }, &[])
        .exits(2)
        .says("default branch");

    let scheduled = || scene.job(scene.machine().model(&model), Event::Schedule, &["ci", "greet"]);
    scheduled().env("GITHUB_TOKEN", "").run().exits(4).says("NIGHTCREW_FORGE_TOKEN or GITHUB_TOKEN");
    scheduled()
        .env("NIGHTCREW_FAIL_ON", "always")
        .run()
        .exits(2)
        .says("problems, unfinished, not-green or never");
    scene.forge.data().pulls_forbidden = true;
    scheduled().run().exits(4).says("Allow GitHub Actions to create and approve pull requests");
    assert_eq!(model.calls().len(), 0);
    scene.machine().run(["ci"]).exits(2).says("nightcrew run");
}

#[test]
fn fail_on_decides_which_results_fail_the_job() {
    let scene = with_mission(Service::GitHub);
    let run = |text, more: &[&str]| {
        scene.ci(&writer("hello.txt", text), Event::Schedule, &[&["greet", "--no-publish"], more].concat())
    };
    run("BROKEN\n", &["--fail-on", "never"]).ok().says("::warning title=nightcrew::With problems");
    run("Hello\n", &["--budget", "0.0001"]).ok().says("::warning title=nightcrew::Paused");
    run("Hello\n", &["--budget", "0.0001", "--fail-on", "unfinished"]).exits(3);
}

#[test]
fn a_skill_is_given_by_its_flag_and_a_misspelt_one_is_refused() {
    let (scene, model) = (Scene::new(Service::GitHub), writer("hello.txt", "Hello\n"));
    let skill = "---\nname: manners\ndescription: For greetings.\n---\nAlways bow first.\n";
    scene.push("main", ".agents/skills/manners/SKILL.md", skill);
    scene.ci(&model, Event::Label(ISSUE), &["--skill", "maners"]).exits(2).says("maners");
    assert_eq!((model.calls().len(), scene.forge.comments(ISSUE).len()), (0, 0));
    scene.ci(&model, Event::Label(ISSUE), &["--skill", "manners"]).ok();
    assert_has(&model.last("lead").text(), "Always bow first.");
}

#[test]
fn settings_that_the_commit_would_hide_are_refused() {
    let (scene, model) = (Scene::new(Service::GitHub), writer("hello.txt", "Hello\n"));
    let publish = || {
        scene.developer.commit_all("Move the settings");
        scene.developer.git(["push", "--quiet", "origin", "main"]);
    };
    scene.developer.git(["mv", "nightcrew.yml", "nightcrew.yaml"]);
    publish();
    scene.ci(&model, Event::Schedule, &["Greet"]).exits(2).says("nightcrew.yaml is not read; rename it");
    std::os::unix::fs::symlink("nightcrew.yaml", scene.developer.path("nightcrew.yml")).unwrap();
    publish();
    scene.ci(&model, Event::Schedule, &["Greet"]).exits(2).says("nightcrew.yml is a link");
    assert_eq!(model.calls().len(), 0);
}
