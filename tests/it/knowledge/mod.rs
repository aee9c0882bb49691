//! Rules, skills, prompts, memory and learning: the commands, and the requests that a model receives.

mod ci;
mod commands;
mod foreign;
mod learning;
mod peers;
mod requests;

use serde_json::Value;

fn skill(name: &str, body: &str) -> String {
    format!("---\nname: {name}\ndescription: Use for {name} work.\n---\n{body}\n")
}

/// One field of each object in a list.
fn each<'a>(list: &'a Value, field: &str) -> Vec<&'a str> {
    list.as_array().unwrap().iter().map(|entry| entry[field].as_str().unwrap()).collect()
}

fn keys(object: &Value) -> String {
    object.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
}
