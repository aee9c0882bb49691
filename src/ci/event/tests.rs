use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::ci::job::tests::{GITHUB, GITLAB, job};

const SHA: &str = "1111111111111111111111111111111111111111";
const HEAD: &str = "2222222222222222222222222222222222222222";

/// The reading in a few words: what is asked, where, and whose access is still to be checked.
fn summary(reading: Interpretation) -> String {
    let Interpretation::Request(request) = reading else { return "nothing".into() };
    let ask = format!("{:?}", request.ask).split([' ', '(']).next().unwrap().to_lowercase();
    let place = match request.place {
        Place::Commit { branch, .. } => branch.unwrap_or("a tag".into()),
        Place::Issue { number, .. } => format!("issue {number}"),
        Place::Pull(pull) => format!("{} {}", if pull.fork { "fork" } else { "pull" }, pull.head.short()),
        Place::PullNumber(number) => format!("pull {number}"),
    };
    format!("{ask} on {place}{}", request.sender.map(|login| format!(" by {login}")).unwrap_or_default())
}

fn github(event: &str, payload: &Value, more: &[(&str, &str)], has_work: bool) -> String {
    let base =
        [GITHUB, &[("GITHUB_EVENT_NAME", event), ("GITHUB_SHA", SHA), ("GITHUB_REF", "refs/heads/main")]];
    summary(read(&job(&base.concat(), more), &payload.to_string(), has_work).unwrap())
}

fn pull(from: Option<&str>, labels: &[&str]) -> Value {
    let repo = |name: Option<&str>| name.map(|name| json!({"full_name": name}));
    json!({
        "number": 5, "title": "T", "body": null, "state": "open",
        "labels": labels.iter().map(|name| json!({"name": name})).collect::<Vec<_>>(),
        "base": {"ref": "main", "sha": SHA, "repo": repo(Some("acme/shop"))},
        "head": {"ref": "topic", "sha": HEAD, "repo": repo(from)},
    })
}

#[test]
fn pull_requests_are_reviewed_and_forks_only_on_a_maintainers_word() {
    let (own, fork) = (Some("acme/shop"), Some("other/shop"));
    let target = "pull_request_target";
    let cases: [(_, _, _, &[&str], _, _); 13] = [
        ("pull_request", "opened", own, &[], "ann", "review on pull 22222222"),
        ("pull_request", "synchronized", own, &[], "renovate[bot]", "review on pull 22222222"),
        ("pull_request", "edited", own, &[], "ann", "nothing"),
        ("pull_request", "closed", own, &[], "ann", "nothing"),
        ("pull_request", "opened", own, &[], "dependabot[bot]", "nothing"),
        ("pull_request", "opened", fork, &[], "ann", "nothing"),
        ("pull_request", "opened", None, &[], "ann", "nothing"),
        ("pull_request", "labeled", fork, &["nightcrew"], "ann", "nothing"),
        (target, "opened", fork, &["bug"], "ann", "nothing"),
        (target, "labeled", fork, &["nightcrew"], "ann", "review on fork 22222222 by ann"),
        (target, "labeled", fork, &["nightcrew"], "labeler[bot]", "nothing"),
        (target, "labeled", fork, &["nightcrew", "bug"], "ann", "nothing"),
        (target, "synchronize", fork, &["nightcrew"], "ann", "review on fork 22222222"),
    ];
    for (event, action, from, labels, sender, expected) in cases {
        let payload = json!({
            "action": action, "pull_request": pull(from, labels), "sender": {"login": sender},
            "label": labels.last().map(|name| json!({"name": name})),
        });
        assert_eq!(github(event, &payload, &[], true), expected, "{event} {action} {from:?} {sender}");
    }
}

#[test]
fn only_a_persons_new_comment_commands() {
    let person = json!({"login": "ann", "id": 3, "type": "User"});
    let cases = [
        ("created", "/nightcrew fix it", person.clone(), json!(null), "mission on issue 4 by ann"),
        ("created", "/nightcrew review", person.clone(), json!({}), "review on pull 4 by ann"),
        ("created", "thanks", person.clone(), json!({}), "nothing"),
        ("edited", "/nightcrew fix it", person, json!(null), "nothing"),
        ("created", "/nightcrew fix it", json!({"login": "app", "type": "Bot"}), json!(null), "nothing"),
        ("created", "/nightcrew fix it", json!({"login": "gitea-actions", "id": -2}), json!(null), "nothing"),
        ("created", "/nightcrew fix it", json!({"login": "ghost", "id": 10137}), json!(null), "nothing"),
        ("created", "/nightcrew fix it", json!(null), json!(null), "nothing"),
    ];
    for (action, body, user, pull_request, expected) in cases {
        let payload = json!({
            "action": action, "comment": {"id": 9, "body": body, "user": user},
            "issue": {"number": 4, "title": "T", "body": null, "pull_request": pull_request},
        });
        assert_eq!(github("issue_comment", &payload, &[], true), expected, "{action} {body} {user}");
    }
}

#[test]
fn an_issue_starts_a_mission_when_it_gets_the_label() {
    let ours = json!([{"name": "nightcrew"}]);
    let cases = [
        (json!({"action": "labeled", "label": {"name": "NightCrew"}}), true),
        (json!({"action": "labeled", "label": {"name": "bug"}}), false),
        (json!({"action": "unlabeled", "label": {"name": "nightcrew"}}), false),
        (json!({"action": "opened"}), false),
        (json!({"action": "label_updated"}), true),
        (json!({"action": "label_updated", "changes": {"added_labels": ours}}), true),
        (json!({"action": "label_updated", "changes": {"added_labels": [{"name": "bug"}]}}), false),
        (json!({"action": "label_updated", "changes": {"removed_labels": [{"name": "bug"}]}}), false),
    ];
    for (mut payload, starts) in cases {
        payload["issue"] = json!({"number": 4, "title": "T", "labels": ours});
        payload["sender"] = json!({"login": "ann"});
        let expected = if starts { "mission on issue 4 by ann" } else { "nothing" };
        assert_eq!(github("issues", &payload, &[], true), expected, "{payload}");
    }
}

#[test]
fn any_other_event_runs_what_the_job_was_given() {
    let run = |more: &[_], has_work| github("schedule", &json!({}), more, has_work);
    assert_eq!(run(&[], true), "mission on main");
    assert_eq!(run(&[], false), "nothing");
    assert_eq!(run(&[("GITHUB_REF", "refs/tags/v1")], true), "mission on a tag");

    assert_eq!(run(&[("NIGHTCREW_RESUME", "tidy")], false), "resume on main");
    assert_eq!(run(&[("NIGHTCREW_RESUME", "pr-8")], false), "resume on pull 8");
}

#[test]
fn a_gitlab_pipeline_is_read_from_its_variables() {
    let request = [
        ("CI_COMMIT_SHA", SHA),
        ("CI_MERGE_REQUEST_IID", "5"),
        ("CI_MERGE_REQUEST_PROJECT_ID", "7"),
        ("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", "7"),
        ("CI_MERGE_REQUEST_SOURCE_BRANCH_NAME", "topic"),
        ("CI_MERGE_REQUEST_TARGET_BRANCH_NAME", "main"),
        ("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", ""),
    ];
    let run =
        |more: &[_], has_work| summary(read(&job(&[GITLAB, &request].concat(), more), "", has_work).unwrap());
    let fork = ("CI_MERGE_REQUEST_SOURCE_PROJECT_ID", "8");
    assert_eq!(run(&[], true), "review on pull 11111111");
    assert_eq!(run(&[("CI_MERGE_REQUEST_SOURCE_BRANCH_SHA", HEAD)], false), "review on pull 22222222");
    assert_eq!(run(&[("CI_JOB_MANUAL", "true")], true), "mission on pull 11111111");
    assert_eq!(run(&[fork], false), "review on fork 11111111");
    assert_eq!(run(&[fork, ("CI_PROJECT_ID", "8")], false), "nothing");

    let idle = read(&job(GITLAB, &[("CI_COMMIT_SHA", SHA)]), "", false).unwrap();
    assert!(matches!(idle, Interpretation::Nothing(why) if why.contains("NIGHTCREW_GOAL")));
}

#[test]
fn commands_are_read_as_people_type_them() {
    let goal = |text: &str| Some(Ask::Mission { goal: Some(text.into()) });
    let resume = |dollars: Option<f64>| {
        Some(Ask::Resume { name: None, budget: dollars.and_then(Usd::from_dollars), message: None })
    };
    let cases = [
        ("\u{feff}\r\n /NightCrew\u{a0}Review. \r\nthanks", Some(Ask::Review)),
        ("/nightcrew review the locking, please", Some(Ask::Review)),
        ("/nightcrew\r\nadd a flag\r\n- with tests", goal("add a flag\n- with tests")),
        ("/nightcrew cancel", Some(Ask::Cancel)),
        ("/nightcrew cancel the timer on unmount", goal("cancel the timer on unmount")),
        ("/nightcrew help users log in", goal("help users log in")),
        ("/nightcrew fix", goal("fix")),
        ("/nightcrew resume", resume(None)),
        ("/nightcrew resume $12.50", resume(Some(12.5))),
        ("/nightcrew resume 100 USD", resume(Some(100.0))),
        ("/nightcrews review", None),
        ("> /nightcrew review", None),
        ("try `/nightcrew review`", None),
        ("", None),
    ];
    for (comment, expected) in cases {
        assert_eq!(command::parse(comment, true), expected, "{comment:?}");
    }
    for slip in [
        "",
        "resume 1,000",
        "resume -5",
        "resume nan",
        "cancel please",
        "Help!",
        "--help",
        "status",
        "reveiw",
        "resmue 100",
    ] {
        assert!(
            matches!(command::parse(&format!("/nightcrew {slip}"), true), Some(Ask::Unclear(_))),
            "{slip}"
        );
    }
    assert_eq!(command::parse("/nightcrew review the docs", false), goal("review the docs"));
}

crate::text::testing::seeded_proptest! {
    #[test]
    fn a_command_counts_only_at_the_start(before in "[!-.0-~]", text in "(/nightcrew|resume|cancel| |\n|.){0,12}") {
        prop_assert_eq!(command::parse(&format!("{before}{text}"), true), None);
        let ask = command::parse(&format!("/nightcrew {text}"), false);
        prop_assert!(ask.is_some());
        if let Some(Ask::Mission { goal: Some(goal) }) = ask {
            prop_assert_eq!(goal, text.trim().replace("\r\n", "\n"));
        }
    }
}
