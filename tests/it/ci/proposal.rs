//! Whether a pull request can be merged as it is: its commits, its text, and who is told. Models are scripted.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::scene::{BOTH, Event, ISSUE, Scene, describer, writer};
use super::stand_in::Service;
use crate::support::*;

fn described() -> ModelServer {
    describer(
        "hello.txt",
        "Hello\n",
        json!({"title": "feat: greet people", "description": "People are greeted. Fixes #7 [skip ci]"}),
    )
}

#[test]
fn a_pull_request_has_one_described_commit_and_the_settings_names() {
    for service in BOTH {
        let scene = Scene::new(service);
        let settings = "author: Crew <crew@example.test>\nsign-off: on\nbranch-prefix: bots/\nlabels: [bot, docs]\nreviewers: [ann]\n";
        scene.push("main", "nightcrew.yml", settings);
        scene.push("main", "issue-7.yml", "goal: Greet people\n");
        scene.ci(&described(), Event::Schedule, &["--mission", "issue-7.yml"]).says("Finished");

        let [pull] = scene.forge.pulls().try_into().unwrap();
        assert_eq!((&*pull.branch, &*pull.title), ("bots/issue-7", "feat: greet people"));
        assert_eq!((pull.labels, pull.reviewers.len()), (vec!["bot".to_owned(), "docs".into()], 1));
        assert!(pull.body.find("People are greeted.") < pull.body.find("Finished"), "{}", pull.body);
        ["Closes #7", "Fixes #7"].iter().for_each(|words| assert_lacks(&pull.body, words));
        let log = scene.origin(&["log", "--format=%an <%ae>|%B", "main..bots/issue-7"]);
        assert!(
            log.starts_with(
                "Crew <crew@example.test>|feat: greet people\n\nPeople are greeted. Fixes (#7) (skip ci)"
            ),
            "{log}"
        );
        assert!(
            log.ends_with("Signed-off-by: Crew <crew@example.test>") && log.matches('|').count() == 1,
            "{log}"
        );
    }
}

#[test]
fn github_signs_the_commit_of_the_tested_tree_and_the_asker_is_co_author() {
    let scene = Scene::new(Service::GitHub);
    scene.push("nightcrew", "other.txt", "A branch of this name is in the way.\n");
    scene.ci(&described(), Event::Label(ISSUE), &["--signed-commits"]).ok();

    let log = scene.origin(&["log", "--format=%cn|%B", "main..nightcrew-issue-40"]);
    assert!(log.starts_with("GitHub|feat: greet people"), "{log}");
    assert_has(&log, "Co-authored-by: ann <0+ann@users.noreply.github.com>");
    assert_eq!(scene.origin(&["for-each-ref", "refs/nightcrew/signing"]), "");
    let status =
        json!({"sha": scene.tip("nightcrew-issue-40"), "context": "nightcrew/review", "state": "success"});
    assert_eq!(scene.forge.data().statuses, [status]);

    scene.ci(&writer("hello.txt", "Hi\n"), Event::Label(ISSUE), &["--signed-commits"]).ok();
    assert_eq!(scene.origin(&["show", "nightcrew-issue-40:hello.txt"]), "Hi");
}

#[test]
fn an_apps_token_is_renewed_before_it_expires() {
    let scene = Scene::new(Service::GitHub);
    let key = Run::of(scene.developer.program("openssl").args(["genrsa", "2048"])).ok().stdout;
    let model = writer("hello.txt", "Hello\n");
    let job = scene.job(scene.machine().model(&model), Event::Label(ISSUE), &["ci"]);
    job.env("NIGHTCREW_APP_ID", "12").env("NIGHTCREW_APP_KEY", &key).run().ok();

    assert_eq!(scene.forge.pulls().len(), 1);
    assert!(scene.forge.data().app_tokens.len() > 1);
}

/// Has the remote run `script` for each push to a branch.
fn on_push(scene: &Scene, script: &str) {
    let hook = scene.developer.path("../origin.git/hooks/pre-receive");
    scene.developer.write(&hook, format!("#!/bin/sh\ngrep -q refs/heads/ || exit 0\n{script}\n"));
    std::fs::set_permissions(hook, PermissionsExt::from_mode(0o755)).unwrap();
}

#[test]
fn a_passing_rejection_is_retried_and_an_unpublished_result_is_not_paid_for_again() {
    let (scene, unused) = (Scene::new(Service::GitHub), ModelServer::new());
    on_push(&scene, "echo 'GH013: rule violations'; exit 1");
    let refused = scene.ci(&writer("hello.txt", "Hello\n"), Event::Schedule, &["Greet people"]).says("GH013");
    assert!(!refused.status.success());

    on_push(&scene, "test -e tried && exit 0; touch tried; echo 'fatal error in commit_refs'; exit 1");
    scene.ci(&unused, Event::Schedule, &["Greet people"]).ok();
    assert_eq!((unused.calls().len(), scene.forge.pulls().len()), (0, 1));

    let next = writer("hello.txt", "Hi\n");
    scene.ci(&next, Event::Schedule, &["Greet people"]).ok();
    assert!(!next.calls().is_empty());
}

#[test]
fn a_schedule_goes_on_after_its_updated_branch_was_squash_merged() {
    for service in BOTH {
        let scene = Scene::new(service);
        let greet = |text| scene.ci(&writer("hello.txt", text), Event::Schedule, &["Greet people"]).ok();
        greet("Hello\n");
        let branch = scene.forge.pulls()[0].branch.clone();
        scene.push(&branch, "theirs.txt", "A person's commit.\n");
        greet("Hi\n").says("leaves it alone");

        scene.push("main", "hello.txt", "Hello\n");
        scene.forge.data().pulls.iter_mut().for_each(|pull| (pull.closed, pull.merged) = (true, true));
        greet("Hi\n");
        assert_eq!(scene.forge.pulls().len(), 2);
    }
}
