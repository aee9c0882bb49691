//! Reviews and missions against a real Gitea, and against the real clock. Models are scripted.

use serde_json::{Value, json};

use super::gitea::Gitea;
use crate::ci::scene::{Event, Scene, describer, lines, project, reviewer, writer};
use crate::ci::stand_in::{Service, Trouble};
use crate::support::http::Delivery;
use crate::support::*;

fn ci(gitea: &Gitea, model: &ModelServer, event: &str, payload: &Value, arguments: &[&str]) -> Run {
    let machine = gitea.machine().model(model);
    Run::of(&mut gitea.job(&machine, event, payload, [&["ci"], arguments].concat()))
}

/// Commits a file and pushes HEAD to `branch`.
fn push(developer: &World, branch: &str, path: &str, content: &str) -> String {
    developer.write(path, content);
    let commit = developer.commit_all("Change a file");
    developer.git(["push", "--quiet", "origin", &format!("HEAD:refs/heads/{branch}")]);
    commit
}

fn items(list: Value) -> Vec<Value> {
    serde_json::from_value(list).unwrap()
}

fn body(item: &Value) -> &str {
    item["body"].as_str().unwrap()
}

#[test]
#[ignore = "needs gitea"]
fn a_scheduled_mission_keeps_one_pull_request() {
    let developer = project().file("greet.yml", "goal: Greet people\n").commit();
    let gitea = Gitea::serving(&developer);
    let greet =
        |text| ci(&gitea, &writer("hello.txt", text), "schedule", &json!({}), &["--mission", "greet.yml"]);
    let titles =
        || Vec::from_iter(items(gitea.get("pulls?state=all")).into_iter().map(|pull| pull["title"].clone()));

    greet("BROKEN\n").exits(1);
    assert_eq!(titles(), ["WIP: Greet people"]);
    let base = push(&developer, "main", "other.txt", "moved on\n");
    greet("Hello\n").ok();
    assert_eq!(titles(), ["Greet people"]);
    assert_has(body(&gitea.get("pulls/1")), "Finished");
    developer.git(["fetch", "--quiet", "origin", "nightcrew/greet"]);
    assert_eq!(developer.git(["show", "FETCH_HEAD:hello.txt"]), "Hello");
    assert_eq!(developer.git(["merge-base", "main", "FETCH_HEAD"]), base);

    gitea.send("PATCH", "pulls/1", &json!({"state": "closed"}));
    gitea.send("DELETE", "branches/nightcrew/greet", &Value::Null);
    greet("Hello\n").ok().says("stays closed");
    greet("Hello there\n").ok();
    assert_eq!(titles().len(), 2);

    developer.git(["fetch", "--quiet", "origin", "nightcrew/greet"]);
    developer.git(["checkout", "--quiet", "FETCH_HEAD"]);
    let theirs = push(&developer, "nightcrew/greet", "hello.txt", "Good day\n");
    greet("Hi\n").ok().says("leaves it alone");
    assert_has(&developer.git(["ls-remote", "origin", "nightcrew/greet"]), &theirs);
}

#[test]
#[ignore = "needs gitea"]
fn three_reviews_leave_one_summary_and_each_finding_once_on_its_line() {
    let (developer, branch) = (project(), "topic/a&b=%2F+é");
    let gitea = Gitea::serving(&developer);
    let head = push(&developer, branch, "app.txt", &lines(&[(1, "one\nmore"), (10, "ten"), (30, "thirty")]));
    gitea.send("POST", "pulls", &json!({"title": "Tune", "head": branch, "base": "main"}));
    let review = |head: &str, model: &ModelServer| {
        wait_until("Gitea has taken the push in", || gitea.get("pulls/1")["head"]["sha"] == head);
        let payload = json!({"action": "synchronized", "pull_request": gitea.get("pulls/1"), "sender": {"login": "ann"}});
        ci(&gitea, model, "pull_request", &payload, &[]).ok();
    };
    let (stays, goes) = (finding("app.txt", 31, "minor", "stays"), finding("app.txt", 11, "nit", "goes"));
    let first = reviewer([stays.clone(), goes, finding("app.txt", 20, "nit", "far")]);
    review(&head, &first);
    review(&head, &first);
    let reply = json!({"path": "app.txt", "new_position": 31, "body": "That is on purpose."});
    gitea.send("POST", "pulls/1/reviews", &json!({"event": "COMMENT", "comments": [reply]}));
    let last = reviewer([stays]);
    review(&push(&developer, branch, "app.txt", &lines(&[(1, "one\nmore"), (30, "thirty")])), &last);

    let [summary] = items(gitea.get("issues/1/comments")).try_into().unwrap();
    assert_has(body(&summary), "A case of stays");
    assert_has(body(&summary), "A case of far");
    assert_lacks(body(&summary), "A case of goes");
    let [ours, _theirs] = items(gitea.get("pulls/1/reviews")).try_into().unwrap();
    assert_eq!(ours["state"], "COMMENT");
    let mut remarks = items(gitea.get(&format!("pulls/1/reviews/{}/comments", ours["id"])));
    remarks.sort_by_key(|remark| remark["position"].as_u64());
    let [fixed, standing] = remarks.try_into().unwrap();
    assert_eq!([&fixed["position"], &standing["position"]], [11, 31]);
    assert!(standing["diff_hunk"].as_str().unwrap().ends_with("+thirty"), "{standing}");
    assert_has(body(&fixed), "**Fixed.**");
    assert_lacks(body(&standing), "**Fixed.**");
    assert_has(&last.last("reviewer").text(), "ann wrote:\n> That is on purpose.");
}

#[test]
#[ignore = "needs gitea"]
fn comments_command_missions_on_an_issue_and_on_its_pull_request() {
    let developer = project();
    let gitea = Gitea::serving(&developer);
    gitea.send("POST", "issues", &json!({"title": "Greet people", "body": "In French."}));
    let command = |number: u64, text: &str, model: &ModelServer| {
        let comment = gitea.send("POST", &format!("issues/{number}/comments"), &json!({"body": text}));
        let payload =
            json!({"action": "created", "comment": comment, "issue": gitea.get(&format!("issues/{number}"))});
        ci(&gitea, model, "issue_comment", &payload, &[]).ok();
    };
    let model = writer("hello.txt", "Bonjour\n");
    command(1, "/nightcrew say hello", &model);
    assert_has(&model.last("lead").text(), "In French.");
    assert_has(body(&gitea.get("issues/1/comments")[1]), "/acme/shop/pulls/2");

    command(2, "/nightcrew say goodbye too", &writer("bye.txt", "Salut\n"));
    developer.git(["fetch", "--quiet", "origin", "nightcrew/issue-1"]);
    assert_eq!(developer.git(["diff", "--name-only", "main", "FETCH_HEAD"]), "bye.txt\nhello.txt");
    assert_eq!(items(gitea.get("pulls?state=all")).len(), 1);
}

#[test]
#[ignore = "needs gitea"]
fn an_issue_becomes_a_signed_pull_request_that_is_revised_repaired_and_merged() {
    let developer = project();
    let gitea = Gitea::serving(&developer);
    let key = gitea.signing_key(&developer);
    let protection = json!({"rule_name": "main", "enable_status_check": true, "status_check_contexts": ["nightcrew/review", "lint"]});
    gitea.as_owner("POST", &format!("repos/{REPOSITORY}/branch_protections"), &protection);
    gitea.send("POST", "labels", &json!({"name": "bot", "color": "#00aabb"}));
    let job = |model: &ModelServer, event: &str, payload: Value| {
        let machine = gitea.machine().model(model).env("NIGHTCREW_SIGNING_KEY", &key);
        let arguments =
            ["ci", "--author", "Crew <crew@example.test>", "--labels", "bot", "--reviewers", "ann"];
        let run = Run::of(&mut gitea.job(&machine, event, &payload, arguments)).ok();
        assert_lacks(&run.stderr, "warning");
    };
    let head = || gitea.get("pulls/2")["head"]["sha"].as_str().unwrap().to_owned();
    let lint = |state: &str| {
        gitea.send(
            "POST",
            &format!("statuses/{}", head()),
            &json!({"context": "lint", "state": state, "description": "hello.txt lacks a full stop"}),
        )
    };

    let issue = gitea.send("POST", "issues", &json!({"title": "Greet people", "body": "Nobody is greeted."}));
    let comment = gitea.send("POST", "issues/1/comments", &json!({"body": "/nightcrew"}));
    let ending = json!({"title": "Greet people on arrival", "description": "Adds `hello.txt`, which holds the greeting."});
    job(
        &describer("hello.txt", "Hello\nBye\n", ending),
        "issue_comment",
        json!({"action": "created", "comment": comment, "issue": issue}),
    );
    let pull = gitea.get("pulls/2");
    assert_eq!(
        [&pull["title"], &pull["labels"][0]["name"], &pull["requested_reviewers"][0]["login"]],
        ["Greet people on arrival", "bot", "ann"]
    );

    let comments = [(1, "In French, please."), (2, "Is this needed?")]
        .map(|(line, body)| json!({"path": "hello.txt", "new_position": line, "body": body}));
    let review = gitea.send(
        "POST",
        "pulls/2/reviews",
        &json!({"event": "REQUEST_CHANGES", "body": "Nearly.", "comments": comments}),
    );
    let threads = items(gitea.get(&format!("pulls/2/reviews/{}/comments", review["id"])));
    let reply = |thread: &Value| json!({"thread": thread["id"], "reply": format!("Done on line {}.", thread["position"]), "resolved": true});
    let model = describer(
        "hello.txt",
        "Bonjour\n",
        json!({"title": "Greet in French", "replies": Vec::from_iter(threads.iter().map(reply))}),
    );
    let rejected = json!({"type": "pull_request_review_rejected", "content": "Nearly."});
    job(
        &model,
        "pull_request_review",
        json!({"action": "reviewed", "review": rejected, "pull_request": pull, "sender": review["user"]}),
    );
    assert_has(&model.last("lead").text(), "ann wrote:\n> In French, please.");
    let ours =
        items(gitea.get("pulls/2/reviews")).into_iter().filter(|review| review["user"]["login"] == "crew");
    let replies: Vec<_> = ours
        .flat_map(|review| items(gitea.get(&format!("pulls/2/reviews/{}/comments", review["id"]))))
        .collect();
    assert_eq!(replies.len(), 2);
    replies.iter().for_each(|reply| assert_has(body(reply), &format!("Done on line {}.", reply["position"])));

    lint("failure");
    let model = describer("hello.txt", "Bonjour.\n", json!({"title": "End the greeting with a full stop"}));
    job(&model, "status", json!({"sha": head(), "state": "failure", "context": "lint"}));
    assert_has(&model.last("lead").text(), "hello.txt lacks a full stop");
    lint("success");
    job(
        &reviewer([]),
        "pull_request",
        json!({"action": "synchronized", "pull_request": gitea.get("pulls/2"), "sender": {"login": "crew"}}),
    );

    wait_until("Gitea lists every commit", || items(gitea.get("pulls/2/commits")).len() == 3);
    let commits = items(gitea.get("pulls/2/commits"));
    commits.iter().for_each(|it| assert_eq!(it["commit"]["verification"]["verified"], true, "{it}"));
    assert_has(commits[2]["commit"]["message"].as_str().unwrap(), "Co-authored-by: ann <ann@");
    println!("{}", body(&gitea.get("pulls/2")));
    items(gitea.get("issues/2/comments")).iter().for_each(|comment| println!("{}", body(comment)));
    wait_until("Gitea has checked the merge", || gitea.get("pulls/2")["mergeable"] == true);
    gitea.send("POST", "pulls/2/merge", &json!({"Do": "merge"}));
    developer.git(["fetch", "--quiet", "origin", "main"]);
    assert_eq!(developer.git(["show", "FETCH_HEAD:hello.txt"]), "Bonjour.");
    wait_until("the issue is closed", || gitea.get("issues/1")["state"] == "closed");
}

#[test]
#[ignore = "needs gitea"]
fn a_token_with_write_access_tells_writers_from_readers() {
    let developer = project();
    let gitea = Gitea::serving(&developer);
    let issue = gitea.send("POST", "issues", &json!({"title": "Greet people"}));
    let comment = gitea.send("POST", "issues/1/comments", &json!({"body": "/nightcrew"}));
    gitea.as_owner("PUT", &format!("repos/{REPOSITORY}/collaborators/ann"), &json!({"permission": "read"}));
    let payload = json!({"action": "created", "comment": comment, "issue": issue});
    ci(&gitea, &ModelServer::new(), "issue_comment", &payload, &[]).ok().says("ann has no write access");
}

#[test]
#[ignore = "needs gitea"]
fn in_an_organisation_a_team_that_may_only_read_gives_no_commands() {
    let gitea = Gitea::serving(&project());
    let issue = gitea.send("POST", "issues", &json!({"title": "Greet people"}));
    let comment = gitea.send("POST", "issues/1/comments", &json!({"body": "/nightcrew status"}));
    let payload = json!({"action": "created", "comment": comment, "issue": issue});
    let machine = gitea.machine();
    gitea.as_owner("POST", "orgs", &json!({"username": "guild"}));
    gitea.as_owner("POST", &format!("repos/{REPOSITORY}/transfer"), &json!({"new_owner": "guild"}));
    machine.git([
        "remote",
        "set-url",
        "origin",
        &machine.git(["remote", "get-url", "origin"]).replace("acme", "guild"),
    ]);
    let add = |team: &Value, user: &str| {
        gitea.as_owner("PUT", &format!("teams/{team}/members/{user}"), &Value::Null)
    };
    let join = |user: &str, access: &str| {
        let units = json!({"repo.code": access, "repo.issues": "write", "repo.pulls": "write"});
        let team = json!({"name": format!("{user}-{access}"), "includes_all_repositories": true, "permission": "read", "units_map": units});
        let id = gitea.as_owner("POST", "orgs/guild/teams", &team)["id"].take();
        add(&id, user);
        gitea.as_owner("DELETE", &format!("repos/guild/shop/collaborators/{user}"), &Value::Null);
        id
    };
    let ask = || {
        let mut job = gitea.job(&machine, "issue_comment", &payload, ["ci"]);
        Run::of(job.env("GITHUB_REPOSITORY", "guild/shop"))
    };

    // Only a writer gets as far as being told that the command lacks a goal.
    let help = "and then a goal";
    let writers = join("crew", "write");
    ask().exits(2).says(help);
    let readers = join("ann", "read");
    ask().exits(4).says("add the token's account to the team");
    add(&readers, "crew");
    ask().ok().says("ann has no write access");
    add(&writers, "ann");
    ask().exits(2).says(help);
}

#[test]
#[ignore = "needs the 30 seconds of a request's deadline"]
fn a_stalled_answer_is_given_up_and_its_comment_is_not_posted_again() {
    let scene = Scene::new(Service::GitHub);
    scene.push("topic", "app.txt", &lines(&[(10, "ten")]));
    let stall = Trouble::Lost(Delivery::Stall);
    scene.forge.data().trouble = Some(Box::new(move |request| {
        (request.method == "POST" && request.path.ends_with("/comments")).then_some(stall)
    }));
    scene.ci(&reviewer([]), Event::Pull(scene.open("topic")), &[]).ok();
    assert_has(&scene.forge.comment(1), "review approved");
}
