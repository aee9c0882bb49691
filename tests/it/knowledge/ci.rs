//! Memory and learning in CI, where each job starts on a fresh machine.

use crate::ci::scene::*;
use crate::ci::stand_in::Service;
use crate::support::*;

const EVIDENCE: &str = "refs/nightcrew/evidence";

fn faulting(lines: &[u32]) -> ModelServer {
    reviewer(lines.iter().map(|line| finding("app.txt", *line, "minor", "magic-number")))
}

fn propose(scene: &Scene, branch: &str, text: &str) {
    scene.push(branch, "app.txt", &lines(&[(10, text), (11, text)]));
}

#[test]
fn evidence_adds_up_across_jobs_and_the_rule_comes_with_the_next_change() {
    let scene = Scene::new(Service::GitHub);
    let sightings = || scene.origin(&["show", &format!("{EVIDENCE}:evidence.jsonl")]).lines().count();
    propose(&scene, "one", "first");
    let first = Event::Pull(scene.open("one"));
    scene.ci(&faulting(&[10, 11]), first, &[]).ok();
    propose(&scene, "one", "pushed again");
    scene.ci(&faulting(&[10, 11]), first, &[]).ok();
    assert_eq!(sightings(), 2);

    propose(&scene, "two", "second");
    let (second, model) = (Event::Pull(scene.open("two")), faulting(&[10]));
    let mut work =
        scene.job(scene.machine().model(&model), second, &["ci", "--no-publish", "--out", "../out"]);
    work.run().ok();
    assert_has(&model.last("reviewer").text(), "magic-number: A case of magic-number");
    assert_eq!(sightings(), 2);
    scene
        .job(scene.machine(), second, &["publish", work.machine.path("../out").to_str().unwrap()])
        .run()
        .ok();
    assert_eq!(sightings(), 3);
    scene.machine().run(["rule", "candidates"]).ok().says("magic-number  ready  3 of 3 findings, in 2 tasks");

    let result = scene.ci(&writer("hello.txt", "Hello\n"), Event::Schedule, &["Greet", "--json"]).ok().json();
    let learned = format!("{}:.ai/rules/learned.md", result["commit"].as_str().unwrap());
    assert_has(&scene.origin(&["show", &learned]), "Avoid `magic-number`");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "a fork's code needs the sandbox")]
fn a_fork_adds_no_evidence_whatever_its_journal_says() {
    let scene = Scene::new(Service::GitHub);
    propose(&scene, "topic", "forked");
    let (event, model) = (Event::Label(scene.open_from_fork("topic")), faulting(&[10]));
    let mut work =
        scene.job(scene.machine().model(&model), event, &["ci", "--no-publish", "--out", "../out"]);
    work.run().ok();
    work.machine.run(["rule", "candidates"]).ok().says("No review has found anything");

    let journal = work.machine.read("../out/events.jsonl");
    assert_has(&journal, r#""source":"fork""#);
    work.machine.write("../out/events.jsonl", journal.replace(r#""source":"fork""#, r#""source":"ci""#));
    scene.job(scene.machine(), event, &["publish", work.machine.path("../out").to_str().unwrap()]).run().ok();
    assert_eq!((scene.forge.remarks().len(), scene.origin(&["for-each-ref", EVIDENCE])), (1, String::new()));
}

#[test]
fn the_bases_memory_counts_as_confirmed_and_a_pull_requests_does_not() {
    let scene = Scene::new(Service::GitHub);
    scene.push("main", ".ai/memory/base.md", "From the base.");
    scene.push("topic", ".ai/memory/added.md", "From the pull request.");
    let model = reviewer([]);
    scene.ci(&model, Event::Pull(scene.open("topic")), &[]).ok();
    assert_has(
        &model.last("reviewer").text(),
        "<memory source=\"MEMORY.md\">\n- base: From the base.\n</memory>",
    );
}

#[test]
fn a_comment_arms_a_skill_for_its_review() {
    let scene = Scene::new(Service::GitHub);
    scene.push("main", ".agents/skills/audit/SKILL.md", &super::skill("audit", "AUDIT-BODY"));
    propose(&scene, "topic", "changed");
    let (on, model) = (scene.open("topic"), reviewer([]));
    scene
        .ci(&model, Event::Comment { on, by: "ann", text: "/nightcrew review with $audit, for $5" }, &[])
        .ok();
    assert_has(&model.last("reviewer").text(), "AUDIT-BODY");
    scene.ci(&model, Event::Comment { on, by: "ann", text: "/nightcrew review" }, &[]).ok();
    assert_lacks(&model.last("reviewer").text(), "AUDIT-BODY");
}
