//! The files in which plugins declare MCP servers. Claude Code's and Copilot's entries are translated into the
//! specification's form, and their `${NAME}` variables are filled in.

use std::collections::btree_map::{BTreeMap, Entry};
use std::fmt;
use std::path::{Path, PathBuf};

use regex::{Captures, regex};
use serde::{Serialize, Serializer};
use serde_json::{Map, Value};

use super::declaration::{self, DATA, Declaration, ROOT};
use super::manifest::{self, Declared, Manifest};
use crate::knowledge::{Folder, Warning};
use crate::model;
use crate::settings::Environment;
use crate::text::redact::{FORGE_TOKENS, Redactor};

const SPECIFIED_FILE: &str = "mcp.json";
const FILES: [&str; 3] = [SPECIFIED_FILE, ".mcp.json", ".github/mcp.json"];
const MAX_SERVERS: usize = 32;
const FIELDS: [&str; 7] = ["type", "command", "args", "env", "cwd", "url", "headers"];

/// A server of a plugin. It prints without the values of its variables.
#[derive(Debug)]
pub struct DeclaredServer {
    pub declaration: Declaration,
    /// The file that declares it.
    pub path: PathBuf,
    /// The only tools to offer, if its entry lists some.
    pub tools: Option<Vec<String>>,
    /// The operator's variables that it was given.
    pub variables: BTreeMap<String, String>,
}

/// The operator's variables, of which a server may have any but the runner's own keys and those in `withheld`.
#[derive(Clone, Copy)]
pub struct Variables<'a> {
    pub environment: &'a Environment,
    pub withheld: &'a [String],
}

/// The usable servers of the plugin in `folder`. Of two with one name, the first wins.
pub fn read(
    folder: &Folder,
    manifest: &Manifest,
    variables: Variables<'_>,
    warnings: &mut Vec<Warning>,
) -> BTreeMap<String, DeclaredServer> {
    let mut servers = BTreeMap::new();
    for Declared { file, text } in manifest.declared(folder, "mcpServers", &FILES, warnings) {
        let is_strict = manifest.is_strict && file == SPECIFIED_FILE;
        let (path, file) = (folder.root().join(&file), folder.source(&file));
        let entries =
            entries(&text, is_strict).map_err(|cause| warnings.push(Warning::skipped(&file, cause)));
        for (name, entry) in entries.unwrap_or_default() {
            if let Entry::Vacant(place) = servers.entry(name.clone()) {
                let mut warn =
                    |message| warnings.push(Warning::new(&file, format!("the server `{name}` {message}")));
                match DeclaredServer::new(entry, &path, is_strict, variables, &mut warn) {
                    Ok(server) => drop(place.insert(server)),
                    Err(cause) => warnings.push(declaration::skipped(&file, &name, cause)),
                }
            }
        }
    }
    servers
}

/// Claude Code also takes the servers at the top of the file, and VS Code under `servers`.
fn entries(text: &str, is_strict: bool) -> Result<Map<String, Value>, String> {
    let mut file: Map<String, Value> = manifest::parse(text, is_strict.then_some("mcp"))?;
    let servers = match file.shift_remove("mcpServers").or_else(|| file.shift_remove("servers")) {
        Some(Value::Object(servers)) => servers,
        None if !is_strict => file,
        _ => return Err("it needs `mcpServers`, with an entry for each server".to_owned()),
    };
    if servers.len() > MAX_SERVERS {
        Err(format!("it has more than {MAX_SERVERS} servers"))
    } else {
        Ok(servers)
    }
}

impl DeclaredServer {
    fn new(
        mut entry: Value,
        path: &Path,
        is_strict: bool,
        offered: Variables<'_>,
        warn: &mut impl FnMut(String),
    ) -> Result<Self, String> {
        let (mut tools, mut variables) = (None, BTreeMap::new());
        if let (false, Value::Object(fields)) = (is_strict, &mut entry) {
            tools = fields
                .shift_remove("tools")
                .and_then(|names| serde_json::from_value::<Vec<String>>(names).ok());
            tools.take_if(|names| names.iter().any(|name| name == "*"));
            fields.retain(|key, _| {
                let is_used = FIELDS.contains(&key.as_str());
                if !is_used && key != "description" {
                    warn(format!("is used without its `{key}`"));
                }
                is_used
            });
            fields.values_mut().try_for_each(|value| offered.fill_in(value, &mut variables))?;
            translate(fields);
        }
        Ok(Self {
            declaration: Declaration::parse(entry, is_strict)?,
            path: path.to_owned(),
            tools,
            variables,
        })
    }

    fn redactor(&self) -> Redactor {
        Redactor::new(self.variables.values()).unwrap_or_default()
    }
}

fn translate(fields: &mut Map<String, Value>) {
    let kind = match fields.get("type").and_then(Value::as_str) {
        None if fields.contains_key("url") => "streamable-http",
        None | Some("local") => "stdio",
        Some("http") => "streamable-http",
        Some(other) => other,
    };
    fields.insert("type".to_owned(), kind.to_owned().into());
    if let Some(Value::String(command)) = fields.get_mut("command") {
        *command = command.replacen("${PLUGIN_ROOT}/", "./", 1);
    }
}

impl Variables<'_> {
    /// Replaces each `${NAME}` and `${NAME:-default}` in `value`, and notes in `used` what it took.
    fn fill_in(self, value: &mut Value, used: &mut BTreeMap<String, String>) -> Result<(), String> {
        match value {
            Value::Array(items) => items.iter_mut().try_for_each(|item| self.fill_in(item, used)),
            Value::Object(fields) => fields.values_mut().try_for_each(|field| self.fill_in(field, used)),
            Value::String(text) => {
                let mut failure = None;
                let replacement = |found: &Captures<'_>| {
                    let default = found.get(2).map(|default| default.as_str());
                    self.value(&found[1], default, used)
                        .map_err(|cause| failure = Some(cause))
                        .unwrap_or_default()
                };
                *text = regex!(r"\$\{(?:env:)?([^}:]+)(?::-([^}]*))?\}")
                    .replace_all(text, replacement)
                    .into_owned();
                failure.map_or(Ok(()), Err)
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => Ok(()),
        }
    }

    fn value(
        self,
        name: &str,
        default: Option<&str>,
        used: &mut BTreeMap<String, String>,
    ) -> Result<String, String> {
        // The plugin's two folders are filled in when the server starts.
        if let own @ (ROOT | DATA) = name.trim_start_matches("CLAUDE_").trim_start_matches("COPILOT_") {
            return Ok(format!("${{{own}}}"));
        }
        let is_the_runners = model::key_variables().chain(FORGE_TOKENS).any(|own| own == name)
            || ["NIGHTCREW_", "ACTIONS_", "INPUT_"].iter().any(|prefix| name.starts_with(prefix))
            || self.withheld.iter().any(|own| own == name);
        match (self.environment.var(name).filter(|_| !is_the_runners), default) {
            (Some(value), _) => Ok(used.entry(name.to_owned()).or_insert(value.to_owned()).clone()),
            (None, Some(default)) => Ok(default.to_owned()),
            (None, None) if is_the_runners => {
                Err(format!("it asks for {name}, which no plugin is given; have it read another variable"))
            }
            (None, None) => Err(format!("it needs the variable {name}, which is not set")),
        }
    }
}

impl fmt::Display for DeclaredServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.redactor().apply(&self.declaration.to_string()))?;
        self.variables.keys().try_for_each(|name| write!(f, " (given ${name})"))
    }
}

impl Serialize for DeclaredServer {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut entry = serde_json::json!(self.declaration);
        self.redactor().apply_to_json(&mut entry);
        entry.serialize(serializer)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn other_programs_entries_are_translated_and_get_no_key_of_the_runners() {
        let names = ["DB_TOKEN", "GITHUB_TOKEN", "ANTHROPIC_API_KEY", "NPM_TOKEN"];
        let environment = Environment::from_iter(names.map(|name| (name, "dummy-value")));
        let variables = Variables { environment: &environment, withheld: &["NPM_TOKEN".to_owned()] };
        let asking = |argument: &str| json!({"command": "db", "args": [argument]});
        for (entry, expected) in [
            (
                json!({"command": "${CLAUDE_PLUGIN_ROOT}/db", "args": ["${CLAUDE_PLUGIN_DATA}"]}),
                "./db ${PLUGIN_DATA}",
            ),
            (json!({"type": "local", "command": "/usr/bin/db", "tools": ["*"]}), "/usr/bin/db"),
            (json!({"type": "http", "url": "${BASE:-https://a.test}/mcp"}), "https://a.test/mcp"),
            (json!({"url": "https://a.test/", "oauth": {}}), "is used without its `oauth`; https://a.test/"),
            (asking("--token=${DB_TOKEN}"), "db --token=[redacted] (given $DB_TOKEN)"),
            (asking("${UNSET}"), "it needs the variable UNSET, which is not set"),
            (asking("${GITHUB_TOKEN:-none}"), "db none"),
            (asking("${ANTHROPIC_API_KEY}"), "it asks for ANTHROPIC_API_KEY, which no plugin is given"),
            (asking("${NPM_TOKEN}"), "it asks for NPM_TOKEN, which no plugin is given"),
        ] {
            let mut said = Vec::new();
            let server =
                DeclaredServer::new(entry, "".as_ref(), false, variables, &mut |message| said.push(message));
            said.push(server.map_or_else(|cause| cause, |server| server.to_string()));
            assert!(said.join("; ").starts_with(expected), "{said:?}");
        }
    }
}
