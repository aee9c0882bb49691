//! Steps on their own, with a real journal and a real repository but no agent.

use serde_json::{Value, json};

use super::{integrate, outcome};
use crate::domain::Oid;
use crate::domain::event::{Event, Problem, StopKind};
use crate::domain::state::Progress;
use crate::journal::Record;
use crate::mission::Recorder;
use crate::settings::Environment;
use crate::store::Store;
use crate::text::redact::Redactor;

/// A mission whose tasks `a` and `b` are done and not yet merged. Each has written its id to its file.
fn two_tasks_done(files: [&str; 2]) -> (Recorder, Store, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let repository = git2::Repository::init_bare(folder.path().join("repo.git")).unwrap();
    let environment = Environment::from_iter([("PATH", std::env::var("PATH").unwrap())]);
    let store = Store::open(repository.path(), &environment).unwrap();
    let commit = |file: &str, text: &str, parents: &[&Oid]| {
        store.commit_tree(&store.tree_with(None, &[(file, text)]).unwrap(), parents, text).unwrap()
    };
    let base = commit("old", "base", &[]);
    let spec = json!({
        "id": "m", "goal": "", "base": base, "base_tree": base, "trusted": base, "source": "ci",
        "assignment": {"kind": "tasks", "tasks": [{"id": "a", "brief": "x"}, {"id": "b", "brief": "x"}]},
        "delivery": "branch", "folder": "", "skills": [], "settings": {},
    });
    let options = json!({"parallel": 2, "attempts": 1, "gate": "green", "review": true, "scope": "whole"});
    let recorder =
        Recorder::create(&Record::at(folder.path()), parse(spec), parse(options), Redactor::default())
            .unwrap();
    for (id, file) in ["a", "b"].into_iter().zip(files) {
        let session = json!({"agent": format!("task:{id}"), "attempt": 1});
        let outcome = json!({"result": "done", "summary": "", "commit": commit(file, id, &[&base])});
        recorder.record(Event::Began { session: parse(session.clone()), from: base.clone() }).unwrap();
        recorder.record(Event::Concluded { session: parse(session), outcome: parse(outcome) }).unwrap();
    }
    (recorder, store, folder)
}

fn parse<T: serde::de::DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

#[tokio::test]
async fn merged_tasks_do_not_finish_a_mission_until_it_is_verified() {
    let (recorder, store, _folder) = two_tasks_done(["one", "two"]);
    for id in ["a", "b"] {
        integrate::merge(&recorder, &store, &parse(json!(id))).await.unwrap();
    }
    assert_eq!(super::changed_paths(&recorder, &store).await.unwrap(), ["old", "one", "two"]);
    assert_eq!(outcome::of(&recorder.state()).kind, StopKind::WithProblems(Problem::TestsFailed));
}

#[tokio::test]
async fn a_conflict_with_no_model_to_resolve_it_ends_the_mission_and_names_the_file() {
    let (recorder, store, _folder) = two_tasks_done(["same", "same"]);
    for id in ["a", "b"] {
        integrate::merge(&recorder, &store, &parse(json!(id))).await.unwrap();
    }
    let state = recorder.state();
    assert_eq!(state.progress.values().next(), Some(&Progress::Merged));
    assert_eq!(outcome::of(&state).message, "Task `b` conflicts with the others in same.");
}
