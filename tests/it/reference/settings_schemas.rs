//! The schemas of `nightcrew.yml` and of mission files. The settings come from `--help`. Valid choices, keys and
//! ranges come from the error that nightcrew gives for a wrong value.

use serde_json::{Map, Value, json};

use super::assert_current;
use super::help::{Help, SETTINGS, Setting};
use crate::support::*;

#[test]
fn the_schemas_of_settings_are_current() {
    let settings = Help::of(&["run"]).settings(SETTINGS);
    let project: Map<_, _> = settings.iter().map(|it| (it.name.clone(), property(it))).collect();
    let mut mission = Map::from_iter([
        ("name".into(), json!({"description": "The mission's name in reports and in CI.", "type": "string"})),
        ("goal".into(), json!({"description": "What the team should do.", "type": "string"})),
        (
            "tasks".into(),
            json!({"description": "Fixed tasks, instead of a plan.", "type": "array", "items": task()}),
        ),
    ]);
    mission.extend(project.clone());

    for (name, title, properties) in
        [("nightcrew", "nightcrew.yml", project), ("mission", "A nightcrew mission file", mission)]
    {
        let schema = json!({
            "$schema": "http://json-schema.org/draft-07/schema#",
            "title": title,
            "type": ["object", "null"],
            "additionalProperties": false,
            "properties": properties,
        });
        assert_current(&format!("schemas/{name}.schema.json"), &format!("{schema:#}\n"));
    }
}

fn property(setting: &Setting) -> Value {
    let mut schema = value_of(setting);
    schema["description"] = json!(setting.description);
    if let Some(default) = &setting.default {
        schema["default"] = default.parse().unwrap_or_else(|_| json!(default));
    }
    schema
}

fn value_of(Setting { name, placeholder, .. }: &Setting) -> Value {
    let wrong = format!("{name}: '?'");
    match (name.as_str(), placeholder.as_str()) {
        ("hooks", _) => hooks(),
        ("models", _) => {
            let roles = choices("models: {'?': a/b}").into_iter().map(|role| (role, text()));
            json!({"type": "object", "additionalProperties": false, "properties": Map::from_iter(roles)})
        }
        ("price", _) => json!({"type": ["string", "array", "object"]}),
        (_, "MAP") => json!({"type": "object", "additionalProperties": text()}),
        (_, "MAP|off") => {
            json!({"anyOf": [{"type": "object", "additionalProperties": text()}, {"enum": ["off", false]}]})
        }
        (_, "on|off") => switch(),
        (_, "USD") => json!({"type": "number", "minimum": 0}),
        (_, "GLOBS" | "HOSTS" | "NAMES" | "PATHS" | "COMMANDS") => list(),
        (_, "N") => {
            let error = error_for(&wrong);
            let range: Vec<u32> =
                after(&error, "number from ").split([' ', ',']).flat_map(str::parse).collect();
            json!({"type": "integer", "minimum": range[0], "maximum": range[1]})
        }
        _ if error_for(&wrong).contains("use one of: ") => json!({"enum": choices(&wrong)}),
        _ => text(),
    }
}

fn hooks() -> Value {
    let hook = |field: &str| format!("hooks: {{a: {{run: x, {field}}}}}");
    let command = object(
        &hook("'?': x"),
        &["event", "run"],
        json!({
            "event": {"enum": choices(&hook("event: '?'"))},
            "match": list(),
            "run": text(),
            "timeout": {"type": ["number", "string"]},
            "dialect": {"enum": choices(&hook("event: proposal, dialect: '?'"))},
            "event-name": text(),
        }),
    );
    let guard = json!({
        "type": "object",
        "additionalProperties": false,
        "properties": {"allow": list(), "deny": list(), "max-kb": {"type": "integer", "minimum": 1}},
    });
    json!({"type": "object", "additionalProperties": {"anyOf": [switch(), command, guard]}})
}

fn task() -> Value {
    let id = json!({"type": ["string", "integer"]});
    let mut roles = choices("tasks: [{id: a, role: '?'}]");
    roles.retain(|role| role != "lead");
    let properties = json!({
        "id": id,
        "role": {"enum": roles},
        "title": text(),
        "brief": text(),
        "run": text(),
        "needs": {"type": ["array", "string", "integer"], "items": id},
        "files": list(),
    });
    object("tasks: [{'?': x}]", &["id"], properties)
}

/// An object whose `properties` must be the keys that nightcrew offers when it refuses `wrong_key`.
fn object(wrong_key: &str, required: &[&str], properties: Value) -> Value {
    assert_eq!(Vec::from_iter(properties.as_object().unwrap().keys().cloned()), choices(wrong_key));
    json!({"type": "object", "additionalProperties": false, "required": required, "properties": properties})
}

fn text() -> Value {
    json!({"type": "string"})
}

fn list() -> Value {
    json!({"type": ["array", "string"], "items": text()})
}

fn switch() -> Value {
    json!({"enum": ["on", "off", true, false]})
}

fn choices(wrong: &str) -> Vec<String> {
    after(&error_for(wrong), "use one of: ").split(", ").map(String::from).collect()
}

/// No mission starts even if the file is valid, because it has no goal.
fn error_for(mission_file: &str) -> String {
    let world = World::new().file("m.yml", mission_file);
    world.run(["run", "--mission", "m.yml", "--json"]).exits(2).json()["error"].as_str().unwrap().to_owned()
}

fn after<'a>(error: &'a str, words: &str) -> &'a str {
    error.split_once(words).expect(error).1
}
