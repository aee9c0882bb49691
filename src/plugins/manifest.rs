//! `plugin.json`, wherever a layout keeps it, and the parts that it points to.

use itertools::Itertools;
use regex::regex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::knowledge::{Folder, Warning, slug};
use crate::text::from_typed_json;

const FILE: &str = "plugin.json";
/// The first that exists is the manifest.
const FILES: [&str; 3] = [FILE, ".claude-plugin/plugin.json", ".github/plugin/plugin.json"];
const MARKETPLACES: [&str; 2] = [".claude-plugin/marketplace.json", ".github/plugin/marketplace.json"];
const SCHEMAS: &str = "https://agent-plugins.org/schemas/1.0.0";
/// Valid, and of no use to nightcrew.
const OTHER_KEYS: [&str; 9] =
    ["$schema", "author", "homepage", "repository", "license", "keywords", "category", "tags", "displayName"];
/// Outside the Agent Plugins layout, these point to a plugin's parts.
const PART_KEYS: [&str; 5] = ["skills", "commands", "agents", "hooks", "mcpServers"];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// Safe as a file name.
    pub name: String,
    pub version: Option<String>,
    pub description: Option<String>,
    /// Whether it follows the Agent Plugins specification, which is stricter than Claude Code and Copilot are.
    #[serde(skip)]
    pub(super) is_strict: bool,
    #[serde(skip)]
    file: &'static str,
    #[serde(flatten, skip_serializing)]
    rest: Map<String, Value>,
}

/// The JSON that declares some hooks or servers.
pub struct Declared {
    /// Relative to the plugin's folder.
    pub file: String,
    pub text: String,
}

impl Manifest {
    pub(super) fn read(folder: &Folder, warnings: &mut Vec<Warning>) -> Result<Self, Warning> {
        let is_there = |path: &&str| folder.root().join(path).symlink_metadata().is_ok();
        let Some(file) = FILES.into_iter().find(is_there) else { return Self::implied(folder, is_there) };
        let problem = |message: String| Warning::new(folder.source(file), message);
        let text = folder.text(file).map_err(|cause| problem(cause.to_string()))?;
        let is_strict = file == FILE && text.contains("agent-plugins.org");
        let mut manifest =
            Self { is_strict, file, ..parse(&text, is_strict.then_some("plugin")).map_err(problem)? };
        if !is_strict && !is_name(&manifest.name) {
            manifest.name = slug(&manifest.name, 64);
        }
        if !is_name(&manifest.name) {
            return Err(problem(format!(
                "the name {:?} must be 1 to 64 of a-z, 0-9, `.` and `-`, with no `.` or `-` doubled or at an end",
                manifest.name
            )));
        }
        warnings.extend(manifest.unused_keys().map(problem));
        Ok(manifest)
    }

    /// The paths of one kind of part: each of `defaults` that exists, and those that the manifest's `key` adds.
    pub(super) fn paths(
        &self,
        folder: &Folder,
        key: &str,
        defaults: &[&str],
        warnings: &mut Vec<Warning>,
    ) -> Vec<String> {
        let mut paths: Vec<String> = defaults
            .iter()
            .filter(|path| folder.resolve(path).is_ok())
            .map(|path| (*path).to_owned())
            .collect();
        for path in self.entries(key).filter_map(Value::as_str) {
            let path = path
                .trim_start_matches("${CLAUDE_PLUGIN_ROOT}/")
                .trim_start_matches("./")
                .trim_end_matches('/');
            match folder.resolve(path) {
                Err(cause) => warnings.push(Warning::skipped(folder.source(path), cause)),
                Ok(_) if paths.iter().any(|known| std::path::Path::new(path).starts_with(known)) => {}
                Ok(_) => paths.push(if path == "." { "" } else { path }.to_owned()),
            }
        }
        paths
    }

    /// As [`Manifest::paths`] for a part that is JSON, which the manifest may also hold itself.
    pub(super) fn declared(
        &self,
        folder: &Folder,
        key: &str,
        defaults: &[&str],
        warnings: &mut Vec<Warning>,
    ) -> Vec<Declared> {
        let files = self.paths(folder, key, defaults, warnings).into_iter();
        let files = files.filter_map(|file| Some(Declared { text: folder.optional(&file, warnings)?, file }));
        let inline = self.entries(key).filter(|entry| entry.is_object()).map(|entry| {
            let whole =
                if entry.get(key).is_some() { entry.clone() } else { serde_json::json!({key: entry}) };
            Declared { file: self.file.to_owned(), text: whole.to_string() }
        });
        files.chain(inline).collect()
    }

    fn entries(&self, key: &str) -> impl Iterator<Item = &Value> {
        let value = self.rest.get(key).filter(|_| !self.is_strict);
        value
            .into_iter()
            .flat_map(|value| value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice))
    }

    fn unused_keys(&self) -> impl Iterator<Item = String> {
        let is_known = |key: &str| OTHER_KEYS.contains(&key) || (!self.is_strict && PART_KEYS.contains(&key));
        self.rest.iter().filter(move |(key, _)| !is_known(key)).filter_map(|(key, value)| {
            match value.as_object() {
                Some(clients) if key == "extensions" => (!clients.is_empty()).then(|| {
                    format!(
                        "its `extensions` for {} are for other programs, and ignored",
                        clients.keys().join(", ")
                    )
                }),
                _ => Some(format!("the key `{key}` is unknown, and ignored")),
            }
        })
    }

    /// Claude Code needs no manifest in a folder that has a plugin's parts, and names the plugin after the folder.
    fn implied(folder: &Folder, is_there: impl Fn(&&str) -> bool) -> Result<Self, Warning> {
        if let Some(file) = MARKETPLACES.into_iter().find(&is_there) {
            let message = "this is a marketplace and not a plugin; name the folder of each plugin that you want from it";
            return Err(Warning::new(folder.source(file), message));
        }
        let name = slug(&folder.root().file_name().unwrap_or_default().to_string_lossy(), 64);
        if is_name(&name)
            && ["skills", "commands", "agents", "hooks/hooks.json", ".mcp.json"].iter().any(is_there)
        {
            return Ok(Self { name, file: FILE, ..Self::default() });
        }
        let message = format!("there is no such file; a plugin is a folder with one of {}", FILES.join(", "));
        Err(Warning::new(folder.source(FILE), message))
    }
}

pub fn is_name(name: &str) -> bool {
    let is_plain = regex!("^[a-z0-9]([a-z0-9.-]*[a-z0-9])?$").is_match(name);
    is_plain && name.len() <= 64 && !name.contains("..") && !name.contains("--")
}

/// Reads one of a plugin's JSON files. With a `schema`, the file must say that it follows the specification's of that name.
pub fn parse<T: DeserializeOwned>(text: &str, schema: Option<&str>) -> Result<T, String> {
    let head: Value = from_typed_json(text).map_err(|cause| format!("it cannot be read as JSON: {cause}"))?;
    match schema.map(|kind| format!("{SCHEMAS}/{kind}.schema.json")) {
        Some(schema) if head["$schema"] != schema => Err(format!("`$schema` must be \"{schema}\"")),
        _ => from_typed_json(text).map_err(|cause| cause.to_string()),
    }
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
