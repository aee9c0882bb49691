//! Our requests, event reading, workflows and examples against the published descriptions and the usual linters.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::ci::scene::{Event, ISSUE, Scene, reviewer, writer};
use crate::ci::stand_in::{Service, TOKEN};
use crate::support::http::Request;
use crate::support::*;

const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

/// The folder that `.ci/rigs/forge.sh` fills.
pub fn rig() -> PathBuf {
    Path::new(&std::env::var_os("RIGS").expect("RIGS is set, as by .ci/run")).join("forge")
}

fn files_in(folders: &[&str]) -> Vec<PathBuf> {
    let files = folders.iter().flat_map(|folder| fs::read_dir(Path::new(PROJECT).join(folder)).unwrap());
    files.map(|file| file.unwrap().path()).collect()
}

#[test]
#[ignore = "needs actionlint, zizmor and check-jsonschema"]
fn the_action_the_workflows_and_the_examples_pass_the_linters() {
    let workflows = files_in(&["examples/github", "examples/gitea", ".github/workflows"]);
    let (action, world, mut pipelines) =
        ([PathBuf::from("action.yml")], World::without_repository(), Vec::new());
    // The schema describes a pipeline's header and its body alike, but the checker reads one document from a file.
    for file in files_in(&["examples/gitlab"]) {
        for document in fs::read_to_string(file).unwrap().split("\n---\n") {
            pipelines.push(world.path(format!("{}.yml", pipelines.len())));
            world.write(pipelines.last().unwrap(), document);
        }
    }
    for (command, files) in [
        ("actionlint", &workflows[..]),
        ("zizmor --offline --strict-collection --config .github/zizmor.yml action.yml", &workflows),
        ("check-jsonschema --builtin-schema vendor.github-workflows", &workflows),
        ("check-jsonschema --builtin-schema vendor.github-actions", &action),
        ("check-jsonschema --builtin-schema vendor.gitlab-ci", &pipelines),
    ] {
        let mut words = command.split(' ');
        Run::of(Command::new(words.next().unwrap()).current_dir(PROJECT).args(words).args(files)).ok();
    }
}

/// Every kind of request that nightcrew makes of GitHub.
fn requests() -> Vec<Request> {
    let scene = Scene::new(Service::GitHub);
    let on_issue = Event::Comment { on: ISSUE, by: "ann", text: "/nightcrew greet" };
    for (text, status) in [("BROKEN\n", 1), ("Hi\n", 0), ("BROKEN\nagain\n", 1)] {
        scene.ci(&writer("hello.txt", text), on_issue, &[]).exits(status);
    }
    let mut range = finding("hello.txt", 1, "major", "rude");
    range["end_line"] = json!(2);
    let review = Event::Comment { on: 1, by: "ann", text: "/nightcrew review" };
    scene.ci(&reviewer([range]), review, &["--test", "off"]).exits(1);
    scene.push("nightcrew/issue-40", "hello.txt", "Hello\n");
    scene.ci(&reviewer([]), review, &[]).ok();
    let signed = ["Say bye", "--signed-commits", "--labels", "bot", "--reviewers", "ann,acme/docs"];
    scene.ci(&writer("bye.txt", "Bye\n"), Event::Schedule, &signed).ok();
    let _logs = scene.fail_ci("no full stop\n");
    scene.remark(2, "ann", "bye.txt", "In French.");
    scene.ci(&writer("bye.txt", "Salut.\n"), Event::ChangesRequested { on: 2, by: "ann" }, &[]).ok();
    let key = Run::of(scene.developer.program("openssl").args(["genrsa", "2048"])).ok().stdout;
    let job =
        scene.job(scene.machine(), Event::Comment { on: 1, by: "eve", text: "/nightcrew review" }, &["ci"]);
    job.env("NIGHTCREW_APP_ID", "12").env("NIGHTCREW_APP_KEY", &key).run().ok();
    scene.forge.requests()
}

/// The description accepts any key that it does not know, and GitHub would ignore it.
fn forbid_unknown_keys(schema: &mut Value) {
    if schema["properties"].is_object() {
        schema["additionalProperties"] = json!(false);
    }
    schema.as_object_mut().into_iter().flatten().for_each(|(_, inner)| forbid_unknown_keys(inner));
}

#[test]
#[ignore = "needs GitHub's API descriptions, node and check-jsonschema"]
fn requests_to_github_fit_its_rest_and_graphql_descriptions() {
    type Members<'a> = BTreeMap<&'a str, &'a RawValue>;
    let text =
        fs::read_to_string(rig().join("node_modules/@octokit/openapi/generated/api.github.com.deref.json"))
            .unwrap();
    let paths: Members =
        serde_json::from_str(serde_json::from_str::<Members>(&text).unwrap()["paths"].get()).unwrap();
    let (rest, graphql): (Vec<_>, Vec<_>) =
        requests().into_iter().partition(|it| it.path.starts_with("/api/v3/"));

    let (mut operations, mut schemas, mut bodies) = (BTreeSet::new(), Vec::new(), Vec::new());
    for request in rest {
        // The last slot of this one route holds slashes.
        let path = request.path.split_inclusive("/git/refs/n").next().unwrap();
        let parts: Vec<_> = path.trim_start_matches("/api/v3").split('/').collect();
        let fits = |template: &&&str| {
            let slots: Vec<_> = template.split('/').collect();
            slots.len() == parts.len()
                && slots.iter().zip(&parts).all(|(slot, part)| slot == part || slot.starts_with('{'))
        };
        let template =
            paths.keys().filter(fits).min_by_key(|it| it.matches('{').count()).expect(&request.path);
        let mut operation = serde_json::from_str::<Value>(paths[template].get()).unwrap()
            [request.method.to_lowercase()]
        .take();
        operations.insert(operation["operationId"].as_str().expect(&request.path).to_owned());
        for (name, value) in &request.query {
            let parameters = operation["parameters"].as_array().unwrap();
            schemas.push(parameters.iter().find(|it| it["name"] == *name).expect(name)["schema"].clone());
            bodies.push(value.parse::<u64>().map_or_else(|_| json!(value), Value::from));
        }
        if request.method != "GET" {
            schemas.push(operation["requestBody"]["content"]["application/json"]["schema"].take());
            bodies.push(request.json());
        }
    }
    assert_eq!(operations.len(), 27, "{operations:?}");
    schemas.iter_mut().for_each(forbid_unknown_keys);
    let schema = json!({"$schema": "http://json-schema.org/draft-04/schema#", "items": schemas});
    let world = World::without_repository()
        .file("schema.json", schema.to_string())
        .file("sent.json", json!(bodies).to_string());
    Run::of(Command::new("check-jsonschema").current_dir(world.repo()).args([
        "--schemafile",
        "schema.json",
        "sent.json",
    ]))
    .ok();

    let queries: BTreeSet<_> =
        graphql.iter().map(|it| it.json()["query"].as_str().unwrap().to_owned()).collect();
    assert_eq!(queries.len(), 4);
    let script = "import {validate} from '@octokit/graphql-schema';\
                  console.log(JSON.stringify(process.argv.slice(1).flatMap(query => validate(query))))";
    let mut node = Command::new(rig().join("conda/bin/node"));
    node.current_dir(rig()).args(["--input-type=module", "--eval", script]).args(queries);
    assert_eq!(Run::of(&mut node).ok().json(), json!([]));
}

#[test]
#[ignore = "needs GitHub's example payloads"]
fn githubs_own_example_events_are_read() {
    let (scene, mut reviews) = (Scene::new(Service::GitHub), 0);
    let nowhere = World::without_repository();
    let examples =
        nowhere.read_json(rig().join("node_modules/@octokit/webhooks-examples/api.github.com/index.json"));
    for event in examples.as_array().unwrap() {
        let name = event["name"].as_str().unwrap();
        for payload in event["examples"].as_array().unwrap() {
            // Outside a repository, an event that asks for something gets as far as looking for one.
            let command = nowhere.command(["ci"]);
            let run = Run::of(&mut scene.developer.as_job(command, &scene.forge.url(), TOKEN, name, payload));
            if !run.status.success() {
                assert!(
                    ["pull_request", "merge_group", "check_run", "check_suite", "workflow_run", "status"]
                        .contains(&name),
                    "{run}"
                );
                run.says("is not in a git");
                reviews += 1;
            }
        }
    }
    assert!(reviews >= 4, "{reviews}");
}
