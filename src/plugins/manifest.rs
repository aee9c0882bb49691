//! `plugin.json`.

use std::collections::BTreeMap;

use regex::regex;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::knowledge::{Folder, Warning};
use crate::text::from_typed_json;

const FILE: &str = "plugin.json";
const SCHEMAS: &str = "https://agent-plugins.org/schemas/1.0.0";
/// Valid, and of no use to nightcrew.
const OTHER_KEYS: [&str; 7] =
    ["$schema", "author", "homepage", "repository", "license", "keywords", "extensions"];

#[derive(Debug, Serialize, Deserialize)]
pub struct Manifest {
    /// Safe as a file name.
    pub name: String,
    pub version: Option<String>,
    pub description: Option<String>,
    #[serde(flatten, skip_serializing)]
    rest: BTreeMap<String, IgnoredAny>,
}

impl Manifest {
    pub(super) fn read(folder: &Folder, warnings: &mut Vec<Warning>) -> Result<Self, Warning> {
        let problem = |message: String| Warning::new(folder.source(FILE), message);
        let text = folder
            .text(FILE)
            .map_err(|cause| problem(format!("{cause}; a plugin is a folder with {FILE}")))?;
        let manifest: Self = parse(&text, "plugin").map_err(problem)?;
        if !is_name(&manifest.name) {
            return Err(problem(format!(
                "the name {:?} must be 1 to 64 of a-z, 0-9, `.` and `-`, with no `.` or `-` doubled or at an end",
                manifest.name
            )));
        }
        let unknown = manifest.rest.keys().filter(|key| !OTHER_KEYS.contains(&key.as_str()));
        warnings.extend(unknown.map(|key| problem(format!("the key `{key}` is unknown, and ignored"))));
        Ok(manifest)
    }
}

pub fn is_name(name: &str) -> bool {
    let is_plain = regex!("^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$").is_match(name);
    is_plain && name.len() <= 64 && !name.contains("..") && !name.contains("--")
}

/// Reads one of a plugin's JSON files, which must say that it follows the schema of its `kind`.
pub fn parse<T: DeserializeOwned>(text: &str, kind: &str) -> Result<T, String> {
    let head: serde_json::Value =
        from_typed_json(text).map_err(|cause| format!("it cannot be read as JSON: {cause}"))?;
    let schema = format!("{SCHEMAS}/{kind}.schema.json");
    if head["$schema"] != schema {
        return Err(format!("`$schema` must be \"{schema}\""));
    }
    from_typed_json(text).map_err(|cause| cause.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_follow_the_specification() {
        for name in ["a", "acme.tools-2", &"a".repeat(64)] {
            assert!(is_name(name), "{name}");
        }
        for name in ["", "Acme", "-a", "a.", "a--b", "a..b", "a/b", "..", "é", &"a".repeat(65)] {
            assert!(!is_name(name), "{name}");
        }
    }
}
