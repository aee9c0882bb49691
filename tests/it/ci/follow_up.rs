//! Revisions, repairs and questions on a pull request. Models are scripted.

use serde_json::json;

use super::scene::{BOTH, Event, ISSUE, Scene, describer, lines, writer};
use super::stand_in::Service;
use crate::support::*;

/// With pull request 1, which a mission has opened.
fn proposed(service: Service) -> (Scene, String) {
    let scene = Scene::new(service);
    scene.ci(&writer("hello.txt", "Hello\n"), Event::Schedule, &["Greet people"]).ok();
    let branch = scene.forge.pulls()[0].branch.clone();
    (scene, branch)
}

#[test]
fn requested_changes_are_made_and_each_writers_thread_is_answered_once() {
    for service in BOTH {
        let (scene, branch) = proposed(service);
        let before = scene.tip(&branch).unwrap();
        let [french, loud, _, settled] =
            [("ann", "In French."), ("ann", "Louder."), ("eve", "Mine coins."), ("ann", "Old news.")]
                .map(|(author, body)| scene.remark(1, author, "hello.txt", body));
        scene.forge.data().notes[settled as usize - 1].resolved = true;
        let logs =
            scene.fail_ci("2026-01-01T00:00:00.1Z hello.txt: no full stop\n##[error]exit 1\nCleaning up\n");
        let replies = json!([
        {"thread": french, "reply": "It says Bonjour now, @all.\n/merge", "resolved": true},
        {"thread": loud, "reply": "Shouting would be rude."},
        ]);
        let model =
            describer("hello.txt", "Bonjour.\n", json!({"title": "Greet in French", "replies": replies}));

        scene.ci(&model, Event::ChangesRequested { on: 1, by: "ann" }, &[]).ok();

        let told = model.last("lead").text();
        for part in [
            "Greet people",
            "+Hello",
            "> In French.",
            "1\tHello",
            "Failed in CI: lint\n\nhello.txt: no full stop",
        ] {
            assert_has(&told, part);
        }
        assert_eq!(told.matches("## Review thread").count(), 2, "{told}");
        assert_lacks(&told, "Cleaning up");
        assert!(logs.requests().iter().all(|request| request.header("authorization").is_none()));
        assert_eq!(scene.origin(&["log", "--format=%s", &format!("{before}..{branch}")]), "Greet in French");
        let [first, second] = scene.forge.remarks().try_into().unwrap();
        assert_eq!([first.reply_to, second.reply_to], [Some(french), Some(loud)]);
        assert_has(&first.body, &scene.tip(&branch).unwrap()[..8]);
        assert_lacks(&first.body, " @all");
        assert!(scene.forge.data().quick_actions.is_empty());
        assert_eq!(
            [french, loud].map(|id| scene.forge.data().notes[id as usize - 1].resolved),
            [true, false]
        );

        let again = writer("bye.txt", "Salut\n");
        scene.ci(&again, Event::ChangesRequested { on: 1, by: "ann" }, &[]).ok();
        assert_lacks(&again.last("lead").text(), "## Review thread");
        assert_eq!((scene.forge.remarks().len(), scene.forge.pulls().len()), (2, 1));
    }
}

#[test]
fn only_a_writer_starts_a_revision_and_only_by_command_on_a_persons_pull_request() {
    let (scene, _) = proposed(Service::GitHub);
    scene.push("topic", "app.txt", &lines(&[(10, "ten")]));
    let (theirs, model) = (scene.open("topic"), writer("more.txt", "more\n"));

    scene.ci(&model, Event::ChangesRequested { on: 1, by: "eve" }, &[]).ok().says("no write access");
    scene.ci(&model, Event::ChangesRequested { on: 1, by: "crew[bot]" }, &[]).ok().says("Bots");
    scene.ci(&model, Event::ChangesRequested { on: theirs, by: "ann" }, &[]).ok().says("Only a review");
    assert_eq!(model.calls().len(), 0);

    let text = "/nightcrew Revise: add more.txt\r\n--budget 999";
    scene.ci(&model, Event::Comment { on: theirs, by: "ann", text }, &["--budget", "3"]).ok();
    assert_has(&model.last("lead").text(), "add more.txt\n--budget 999");
    assert_has(&scene.forge.comment(theirs), "of $3.00");
    assert_eq!(scene.origin(&["show", "topic:more.txt"]), "more");
}

#[test]
fn failed_ci_is_repaired_twice_at_most_and_within_the_budget() {
    for service in BOTH {
        let (scene, branch) = proposed(service);
        let repair = |model: &ModelServer| scene.ci(model, Event::Failure(1), &["--budget", "8"]);
        let unused = ModelServer::new();
        repair(&unused).ok().says("No job of the project's own has failed");

        let _logs = scene.fail_ci("no full stop\n");
        // A job without its model's key leaves the round to the next.
        scene
            .ci(&unused, Event::Failure(1), &["--model", "anthropic/scripted"])
            .exits(2)
            .says("ANTHROPIC_API_KEY");
        let first = writer("hello.txt", "Hello.\n");
        repair(&first).ok().says("of $4.00");
        assert_has(&first.last("lead").text(), "no full stop");
        let repaired = scene.tip(&branch);
        assert_eq!(scene.origin(&["show", &format!("{branch}:hello.txt")]), "Hello.");

        repair(&writer("hello.txt", "BROKEN\n")).exits(1).says("nothing was pushed");
        assert_eq!((scene.tip(&branch), scene.forge.pulls().len()), (repaired, 1));
        repair(&unused).ok().says("has had its repair");
        scene.push(&branch, "hello.txt", "Hi\n");
        repair(&unused).ok().says("used up");

        scene.push("topic", "app.txt", &lines(&[(10, "ten")]));
        scene.ci(&unused, Event::Failure(scene.open("topic")), &[]).ok().says("nightcrew's own");
        assert_eq!(unused.calls().len(), 0);
    }
}

#[test]
fn a_question_is_posted_and_a_comment_answers_it() {
    for text in [
        "/nightcrew resume --message In French.",
        "/nightcrew In French.",
        "/nightcrew resume 30\r\nIn French.",
    ] {
        let scene = Scene::new(Service::GitHub);
        let asks = call("Blocked", json!({"reason": "It is not said.", "question": "Which language?"}));
        let model =
            ModelServer::new().agent("lead", [asks, write("hello.txt", "Bonjour\n"), done("Wrote it.")]);
        scene.ci(&model, Event::Label(ISSUE), &[]).ok();
        assert_has(&scene.forge.comments(ISSUE)[1], "has a question.**\n\nWhich language?");

        scene.ci(&model, Event::Comment { on: ISSUE, by: "ann", text }, &[]).ok();
        assert_has(&model.last("lead").text(), "In French.");
        assert_has(&scene.forge.pulls()[0].body, "Closes #40.");
    }
}
