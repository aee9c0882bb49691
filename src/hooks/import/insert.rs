//! Adds hooks to the text of `nightcrew.yml`, keeping its comments and layout.

use serde_json::{Map, Value, json};

use super::{Entry, Error};
use crate::settings::{Layer, PROJECT_FILE, yaml};

/// The new text, and the names of the hooks that it gained. Hooks that are already there are left out.
pub fn insert(text: &str, entries: &[Entry]) -> Result<(String, Vec<String>), Error> {
    Layer::from_project_file(PROJECT_FILE, text)?;
    let mut expected = yaml::document(text)?;
    let mut added = Map::new();
    for entry in entries {
        let (value, present) = (json!(entry), &expected["hooks"]);
        if present.as_object().is_some_and(|hooks| hooks.values().any(|hook| *hook == value)) {
            continue;
        }
        let mut names = [entry.name.clone()].into_iter().chain((2..).map(|n| format!("{}-{n}", entry.name)));
        let name = names.find(|name| present.get(name).is_none() && !added.contains_key(name));
        added.extend(name.map(|name| (name, value)));
    }
    if added.is_empty() {
        return Ok((text.to_owned(), Vec::new()));
    }

    let block = yaml::write(&added)?;
    let edited = with_block(text, &block);
    let mut hooks = expected["hooks"].as_object().cloned().unwrap_or_default();
    hooks.extend(added.clone());
    expected["hooks"] = Value::Object(hooks);
    // Editing YAML as text can go wrong in many ways, and reading it back catches them all.
    if yaml::document(&edited).ok() != Some(expected) {
        return Err(Error::Layout(block));
    }
    Layer::from_project_file(PROJECT_FILE, &edited)?;
    Ok((edited, added.keys().cloned().collect()))
}

/// Puts `block` first under `hooks:`, indented like what is there.
fn with_block(text: &str, block: &str) -> String {
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let heading = lines.iter().position(|line| line.starts_with("hooks:")).unwrap_or_else(|| {
        lines.push("hooks:".to_owned());
        lines.len() - 1
    });
    let is_content = |line: &&String| !line.trim().is_empty() && !line.trim_start().starts_with('#');
    let indent =
        lines[heading + 1..].iter().find(is_content).map(|line| line.len() - line.trim_start().len());
    let indent = " ".repeat(indent.filter(|width| *width > 0).unwrap_or(2));
    lines.splice(heading + 1..heading + 1, block.lines().map(|line| format!("{indent}{line}")));
    lines.join("\n") + "\n"
}
