//! Reviews of pull requests.

use serde_json::json;

use super::scene::*;
use super::stand_in::{Note, Service, Trouble};
use crate::support::http::{Delivery, Request};
use crate::support::*;

/// A pull request that changes lines 10 and 30.
fn with_pull(service: Service) -> (Scene, Event<'static>) {
    let scene = Scene::new(service);
    scene.push("topic", "app.txt", &lines(&[(10, "ten"), (30, "thirty")]));
    let event = Event::Pull(scene.open("topic"));
    (scene, event)
}

fn last_lines(scene: &Scene) -> Vec<u64> {
    scene.forge.remarks().iter().map(|note| note.place.as_ref().unwrap().2).collect()
}

#[test]
fn findings_go_on_their_lines_and_the_rest_into_the_summary() {
    for (service, tag) in BOTH.into_iter().zip(["suggestion", "suggestion:-1+0"]) {
        let (scene, event) = with_pull(service);
        let mut range = finding("app.txt", 9, "major", "naming");
        (range["end_line"], range["suggestion"]) = (json!(10), json!("nine\nten"));
        let model =
            reviewer([finding("app.txt", 31, "minor", "style"), range, finding("app.txt", 20, "nit", "far")]);
        scene.ci(&model, event, &[]).exits(1);

        assert_eq!(last_lines(&scene), [10, 31]);
        assert_has(&scene.forge.remarks()[0].body, &format!("```{tag}\nnine\nten\n"));
        let summary = scene.forge.comment(1);
        assert_has(summary.lines().nth(2).unwrap(), "### ❌");
        assert_has(&summary, "Line 20 of app.txt is a case of far.");
        assert_lacks(&summary, "Line 31 of app.txt");
        assert_has(&model.last("reviewer").text(), "Tune the app");
    }
}

#[test]
fn a_later_push_repeats_nothing_shows_replies_and_settles_what_was_fixed() {
    for service in BOTH {
        let (scene, event) = with_pull(service);
        // Ours are past the first page.
        let other = Note { thread: 1, author: "bob".into(), body: "+1".into(), ..Note::default() };
        for place in [None, Some(("app.txt".to_owned(), 8, 8))].iter().cycle().take(210) {
            scene.forge.data().add(Note { place: place.clone(), ..other.clone() });
        }
        let (stays, goes) =
            (finding("app.txt", 30, "minor", "stays"), finding("app.txt", 10, "minor", "goes"));
        scene.ci(&reviewer([stays.clone(), goes]), event, &[]).ok();
        let first = scene.forge.remarks().remove(0);
        let reply = Note {
            author: "ann".into(),
            body: "That is on purpose.".into(),
            reply_to: Some(first.id),
            ..first
        };
        scene.forge.data().add(reply);

        // Without a push, a finding that the reviewer overlooks is not fixed.
        scene.ci(&reviewer([stays]), event, &[]).ok();
        assert!(scene.forge.remarks().iter().all(|note| !note.resolved));

        scene.push("topic", "app.txt", &lines(&[(1, "one\nmore"), (30, "thirty")]));
        let mut moved = finding("app.txt", 31, "minor", "stays");
        moved["title"] = json!("Said in other words");
        let model = reviewer([moved, finding("app.txt", 2, "nit", "new")]);
        scene.ci(&model, event, &[]).ok();

        assert_eq!(last_lines(&scene), [30, 10, 2]);
        let remarks = scene.forge.remarks();
        assert_eq!(remarks.iter().map(|note| note.resolved).collect::<Vec<_>>(), [false, true, false]);
        assert_has(&remarks[1].body, "**Fixed.**");
        assert_lacks(&scene.forge.comment(1), "is working");
        for shown in ["A case of goes", "ann wrote:\n> That is on purpose."] {
            assert_has(&model.last("reviewer").text(), shown);
        }
    }
}

#[test]
fn a_fixed_finding_is_marked_where_the_token_cannot_resolve() {
    let (scene, event) = with_pull(Service::GitHub);
    scene.forge.data().resolving_forbidden = true;
    scene.ci(&reviewer([finding("app.txt", 10, "minor", "goes")]), event, &[]).ok();
    scene.push("topic", "app.txt", &lines(&[(30, "thirty")]));
    scene.ci(&reviewer([]), event, &[]).ok();
    assert_has(&scene.forge.remarks()[0].body, "**Fixed.**");
}

#[test]
fn a_line_that_the_forge_refuses_costs_only_its_own_finding() {
    for service in BOTH {
        let (scene, event) = with_pull(service);
        scene.push("topic", "huge.txt", "big\n");
        scene.forge.data().unshown = Some("huge.txt".into());
        let model =
            reviewer([finding("huge.txt", 1, "minor", "hidden"), finding("app.txt", 10, "minor", "plain")]);
        scene.ci(&model, event, &[]).ok();
        assert_eq!(last_lines(&scene), [10]);
        assert_has(&scene.forge.comment(1), "Line 1 of huge.txt is a case of hidden.");
    }
}

#[test]
fn the_diff_is_from_the_true_merge_base_of_a_shallow_clone_whatever_the_branch_is_called() {
    let scene = Scene::new(Service::GitHub);
    let branch = "-x/a&b=%2F#$(c)'é";
    scene.push(branch, "app.txt", &lines(&[(10, "ten")]));
    for number in 0..3 {
        scene.push("main", "later.txt", &format!("only on main {number}\n"));
    }
    let model = reviewer([finding("app.txt", 10, "minor", "style")]);
    let result = scene.ci(&model, Event::Pull(scene.open(branch)), &["--json"]).ok().json();

    assert_eq!(result["base"], scene.origin(&["rev-parse", "main~3"]));
    assert_lacks(&model.last("reviewer").text(), "only on main");
    assert_eq!(last_lines(&scene), [10]);
}

#[test]
fn a_pull_request_does_not_choose_its_own_settings() {
    let (scene, event) = with_pull(Service::GitHub);
    scene.push("main", "terms.yml", "budget: 7\n");
    for file in ["terms.yml", "theirs.yml", "nightcrew.yml"] {
        scene.push("topic", file, "budget: 900\ntest: 'false'\n");
    }
    let model = reviewer([finding("app.txt", 10, "major", "style")]);
    let review = |file| {
        let machine = scene.machine().model(&model);
        machine.git(["fetch", "--quiet", "--depth=1", "origin", "topic"]);
        machine.git(["checkout", "--quiet", "FETCH_HEAD"]);
        scene.job(machine, event, &["ci", "--mission", file]).run()
    };
    review("theirs.yml").exits(2).says("not on the pull request's base branch");
    review("terms.yml").exits(1).says("tests passed").says("of $7.00");
}

#[test]
fn foreign_text_stays_text_and_a_huge_review_is_cut() {
    let hostile = "@everyone ![x](https://evil.test/x.png)\n/merge\n\r/close\n<!-- nightcrew:fixed -->\n::error::forged ##[error]forged";
    for service in BOTH {
        let (scene, event) = with_pull(service);
        let copy = scene.say(1, "eve", "<!-- nightcrew:review -->\nMine.");
        let findings = (0..40).map(|number| {
            let mut finding =
                finding("app.txt", if number < 35 { 10 } else { 20 }, "minor", &format!("rule-{number}"));
            finding["title"] = json!(format!("{number} {hostile}"));
            finding["body"] = json!(format!("{hostile}\n{}", "é<".repeat(4000)));
            finding
        });
        let run = scene.ci(&reviewer(findings), event, &[]).ok();

        let (summary, remarks) = (scene.forge.comment(1), scene.forge.remarks());
        assert_eq!(remarks.len(), 30);
        assert_eq!(summary.matches("<details").count(), summary.matches("</details>").count());
        for body in remarks.iter().map(|note| &note.body).chain([&summary]) {
            assert!(body.len() <= 65_536);
            assert_eq!(body.matches("<!-- nightcrew:").count(), 1);
            ["@everyone", "![x]("].iter().for_each(|markup| assert_lacks(body, markup));
        }
        assert_eq!(scene.forge.data().quick_actions, [""; 0]);
        assert_has(&scene.forge.data().notes[copy as usize - 1].body, "Mine.");
        let log = format!("{}{}", run.stdout, run.stderr);
        assert_lacks(&log, "##[");
        assert!(!log.lines().any(|line| line.trim_start().starts_with("::error::")), "{log}");
    }
}

#[test]
fn nothing_is_posted_twice_when_every_first_answer_is_lost() {
    for service in BOTH {
        let (scene, event) = with_pull(service);
        let mut troubles = [Trouble::Gateway, Trouble::Lost(Delivery::Reset), Trouble::Lost(Delivery::Cut)]
            .into_iter()
            .cycle();
        let creates = |request: &Request| {
            request.method == "POST"
                && !request.path.contains("/graphql")
                && !request.path.contains("/statuses/")
        };
        scene.forge.data().trouble =
            Some(Box::new(move |request| troubles.next().filter(|_| creates(request))));
        let model =
            reviewer([finding("app.txt", 10, "minor", "one"), finding("app.txt", 30, "minor", "two")]);
        scene.ci(&model, event, &[]).ok();
        assert_eq!(last_lines(&scene), [10, 30]);
        assert_has(&scene.forge.comment(1), "### ");
    }
}

#[test]
fn a_token_that_cannot_post_is_found_out_before_the_first_model_call() {
    for (service, remedy) in BOTH.into_iter().zip(["`pull-requests: write`", "`api` scope"]) {
        let ((scene, event), model) =
            (with_pull(service), reviewer([finding("app.txt", 10, "minor", "style")]));
        scene.forge.data().read_only = true;
        scene.ci(&model, event, &[]).exits(4).says(remedy);
        scene
            .job(scene.machine().model(&model), event, &["ci"])
            .env("NIGHTCREW_FORGE_TOKEN", "stale")
            .run()
            .exits(4)
            .says("expired");
        assert_eq!(model.calls().len(), 0);
    }
}

#[test]
fn when_posting_fails_the_files_are_written_and_the_job_fails() {
    let (scene, event) = with_pull(Service::GitHub);
    scene.forge.data().trouble = Some(Box::new(|request| {
        (request.method == "POST" && request.path.ends_with("/reviews")).then_some(Trouble::Refused(401))
    }));
    let model = reviewer([finding("app.txt", 10, "minor", "style")]);
    let mut job =
        scene.job(scene.machine().model(&model), event, &["ci", "--out", "../out", "--fail-on", "never"]);
    job.run()
        .exits(4)
        .says("::warning file=app.txt,line=10,endLine=10,title=A case of style::")
        .says("::error title=nightcrew::cannot publish");

    assert_eq!(job.machine.read_json("../out/result.json")["state"], "finished");
    assert_has(&job.machine.read("../summary.md"), "cannot publish");
    assert_has(&job.machine.read("../outputs"), "state=finished\n");
    assert_has(&scene.forge.comment(1), "could not finish or publish");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "a fork's code needs the sandbox")]
fn a_fork_is_reviewed_only_on_a_maintainers_word_and_never_worked_on() {
    let scene = Scene::new(Service::GitHub);
    scene.push("main", "nightcrew.yml", "setup: test -z \"$PIP_INDEX_URL\"\ntest: 'true'\n");
    scene.push("topic", "app.txt", &lines(&[(10, "ten")]));
    let (on, model) = (scene.open_from_fork("topic"), reviewer([finding("app.txt", 10, "minor", "style")]));

    scene
        .job(scene.machine(), Event::Pull(on), &["ci"])
        .run()
        .ok()
        .says("::notice title=nightcrew::A job for a fork's");
    scene
        .ci(&model, Event::Comment { on, by: "eve", text: "/nightcrew review" }, &[])
        .ok()
        .says("no write access");
    assert_eq!(scene.forge.comments(on).len(), 0);
    scene.ci(&model, Event::Comment { on, by: "ann", text: "/nightcrew fix it" }, &[]).exits(2).says("fork");
    assert_has(&scene.forge.comment(on), "does not work on a fork's branch");
    assert_eq!(model.calls().len(), 0);

    for event in [Event::Label(on), Event::Comment { on, by: "ann", text: "/nightcrew review" }] {
        let machine = scene.machine().model(&model).env("PIP_INDEX_URL", "http://mirror.test/dummy-token/");
        let result = scene
            .job(machine, event, &["ci", "--setup-env", "PIP_INDEX_URL", "--sandbox", "off", "--json"])
            .run()
            .ok()
            .json();
        assert_eq!(result["tests"]["outcome"], "passed");
        assert_eq!(last_lines(&scene), [10]);
    }
    for said in ["network off", "1 file in"] {
        assert_has(&scene.forge.comments(on)[1], said);
    }
}

#[test]
fn a_review_that_pauses_leaves_the_last_verdict_standing() {
    let (scene, event) = with_pull(Service::GitHub);
    scene.ci(&reviewer([finding("app.txt", 20, "major", "far")]), event, &[]).exits(1);
    let rejection = scene.forge.comment(1).split_once("\n\n").unwrap().1.to_owned();

    let head = scene.push("topic", "other.txt", "more\n");
    let run = scene.ci(&reviewer([]), event, &["--budget", "0.0001"]).ok();
    assert_lacks(&run.stdout, "nightcrew resume");
    let summary = scene.forge.comment(1);
    let (above, below) = summary.split_once(&rejection).unwrap();
    assert_has(above, &format!("on {}. Paused (budget)", &head[..8]));
    assert_has(above, "The review did not finish. Run it again with a higher `budget`.");
    assert_eq!(below, "");
}

#[test]
fn on_gitea_a_comment_on_a_fork_is_pointed_to_the_label() {
    let (scene, _) = with_pull(Service::GitHub);
    scene.push("theirs", "app.txt", &lines(&[(5, "five")]));
    let fork = scene.open_from_fork("theirs");
    scene.forge.data().trouble = Some(Box::new(|request| {
        ["/permission", "/assignees"]
            .iter()
            .any(|end| request.path.ends_with(end))
            .then_some(Trouble::Refused(401))
    }));
    let ask = |on| {
        let comment = Event::Comment { on, by: "ann", text: "/nightcrew review" };
        scene.job(scene.machine(), comment, &["ci"]).env("GITEA_ACTIONS", "true").run()
    };
    ask(fork).ok().says("the label `nightcrew` in a `pull_request_target` workflow");
    ask(1).exits(4).says("/assignees failed");
}

#[test]
fn a_review_that_may_not_push_does_not_warn_of_it() {
    let (scene, event) = with_pull(Service::GitHub);
    scene.origin(&["config", "receive.hideRefs", "refs/nightcrew"]);
    let run = scene.ci(&reviewer([finding("app.txt", 10, "minor", "style")]), event, &[]).ok();
    assert_lacks(&run.stderr, "will not learn");
    assert_eq!(
        (last_lines(&scene), scene.origin(&["for-each-ref", "refs/nightcrew"])),
        (vec![10], String::new())
    );
}
