//! Whole missions through the real binary, against a scripted model.

mod agents;
mod budgets;
mod crashes;
mod first_contact;
mod machine;
mod pauses;
mod team;
mod tools;
mod version_1;
mod worktree_folder;
mod worktrees;

use serde_json::Value;

use crate::support::*;

/// A project whose tests pass unless a file named `broken` exists.
fn project() -> World {
    World::new().file("nightcrew.yml", "test: test ! -e broken\n").file("shared.txt", "start\n").commit()
}

/// A lead that plans these independent tasks, each of which writes a file named after it.
fn team(ids: &[&str]) -> ModelServer {
    let lead = ModelServer::new().agent("lead", [plan(ids.iter().map(|id| task(id, &[])))]);
    ids.iter().fold(lead, |model, id| model.agent(&format!("task:{id}"), [write(id, id), done("Wrote it.")]))
}

/// Runs a mission to its end, applying a finished result, and gives `result.json`.
fn run(world: &World, flags: &[&str], status: i32) -> Value {
    world.run(["run", "do it", "--unattended", "--json"].iter().chain(flags)).exits(status).json()
}

fn resume(world: &World, flags: &[&str], status: i32) -> Value {
    world.run(["resume", "--json"].iter().chain(flags)).exits(status).json()
}

/// `a:done b:failed`
fn task_states(result: &Value) -> String {
    let state =
        |task: &Value| format!("{}:{}", task["id"].as_str().unwrap(), task["state"].as_str().unwrap());
    result["tasks"].as_array().unwrap().iter().map(state).collect::<Vec<_>>().join(" ")
}

fn ending(result: &Value) -> (&str, Option<&str>) {
    (result["state"].as_str().unwrap(), result["reason"].as_str())
}
