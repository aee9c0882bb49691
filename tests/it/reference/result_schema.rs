//! `schemas/result.schema.json` is written by hand, and checked here against a real result.

use serde_json::{Value, json};

use super::project_file;
use crate::support::*;

/// A world whose `../out/result.json` has a task, a flag and findings with every optional field.
pub fn full_result() -> World {
    let mut reproduced = finding("a.txt", 1, "major", "wrong");
    reproduced["end_line"] = json!(2);
    reproduced["suggestion"] = json!("good");
    reproduced["reproduce"] = json!("grep good a.txt");
    let mut withdrawn = finding("a.txt", 2, "minor", "overlaps");
    withdrawn["suggestion"] = json!("three");
    let verdict = json!({"approve": false, "summary": "No.", "findings": [reproduced, withdrawn]});
    let model = ModelServer::new()
        .agent("task:a", [write("a.txt", "one\ntwo\nthree\n"), bash("rm test_a.sh"), done("Done.")])
        .agent("reviewer", [call("Verdict", verdict)]);
    let world = World::new()
        .file("test_a.sh", "true\n")
        .file("m.yml", "test: 'true'\ntasks: [{id: a, brief: Write a.txt}]")
        .commit()
        .model(&model);
    world.run(["run", "--mission", "m.yml", "--out", "../out"]).exits(1);
    world
}

#[test]
fn the_schema_of_the_result_has_every_field() {
    let world = full_result();
    let result = world.read_json("../out/result.json");
    assert_described(&result, &world.read_json(project_file("schemas/result.schema.json")), "");
    for field in ["/tasks/0", "/flags/0", "/findings/0/reproduce_output", "/findings/1/trial/reason"] {
        assert!(result.pointer(field).is_some(), "the sample lacks {field}: {result:#}");
    }
}

fn assert_described(value: &Value, schema: &Value, path: &str) {
    assert!(schema.is_object(), "add {path} to schemas/result.schema.json");
    for (key, field) in value.as_object().into_iter().flatten() {
        assert_described(field, &schema["properties"][key], &format!("{path}/{key}"));
    }
    for item in value.as_array().into_iter().flatten() {
        assert_described(item, &schema["items"], &format!("{path}/*"));
    }
}
