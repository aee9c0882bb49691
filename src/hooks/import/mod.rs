//! Turns another tool's `hooks.json` into entries of the `hooks` setting. It does no I/O.

mod insert;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;

use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use self::insert::insert;
use super::{dialect, script};
use crate::settings::{self, Dialect, HookEvent};

const MAX_HOOKS: usize = 500;

/// What a file held: the hooks that carry over, and why each other one does not.
#[derive(Debug, Default)]
pub struct Import {
    pub entries: Vec<Entry>,
    pub skipped: Vec<String>,
}

/// One hook, as it is written in `nightcrew.yml`.
#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Entry {
    /// Not yet made unique.
    #[serde(skip)]
    name: String,
    event: HookEvent,
    #[serde(rename = "match", skip_serializing_if = "Option::is_none")]
    matcher: Option<String>,
    run: String,
    timeout: u32,
    dialect: Dialect,
    event_name: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("it is not a hooks file: {0}; it must be JSON, with events under \"hooks\"")]
    Json(#[from] serde_json::Error),
    #[error(
        "it could be Copilot's or Cursor's, which read exit statuses differently; say which with --dialect"
    )]
    Ambiguous,
    #[error("it has more than {MAX_HOOKS} hooks; import only those that a mission needs")]
    TooMany,
    #[error(transparent)]
    Settings(#[from] settings::Error),
    #[error(transparent)]
    Yaml(#[from] settings::yaml::Error),
    #[error("`hooks` in nightcrew.yml is not written as an indented block; add these to it by hand:\n{0}")]
    Layout(String),
}

#[derive(Deserialize)]
struct File {
    hooks: BTreeMap<String, Vec<Handler>>,
}

/// The fields of all three dialects. Claude Code's lists hold groups, which have `hooks` of their own.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Handler {
    hooks: Option<Vec<Handler>>,
    matcher: Option<String>,
    r#type: Option<String>,
    r#if: Option<String>,
    r#async: bool,
    fail_closed: bool,
    bash: Option<String>,
    command: Option<String>,
    exec: Option<String>,
    args: Option<Vec<String>>,
    cwd: Option<String>,
    env: BTreeMap<String, String>,
    timeout: Option<Value>,
    timeout_sec: Option<Value>,
}

/// Reads the file at `path`, which is relative to the repository's root if it lies inside.
pub fn read(path: &Path, text: &str, dialect: Option<Dialect>) -> Result<Import, Error> {
    let file: File = crate::text::from_typed_json(text)?;
    let dialect = dialect.or_else(|| file.dialect(path)).ok_or(Error::Ambiguous)?;
    let mut import = Import::default();
    for (event_name, groups) in &file.hooks {
        for group in groups {
            for handler in group.hooks.as_deref().unwrap_or(std::slice::from_ref(group)) {
                match handler.entry(dialect, event_name, group.matcher.as_deref(), path) {
                    Ok(entry) if import.entries.iter().any(|earlier| earlier.repeats(&entry)) => {}
                    Ok(entry) => import.entries.push(entry),
                    Err(cause) => import.skipped.push(format!("a {event_name} hook: {cause}")),
                }
                if import.entries.len() + import.skipped.len() > MAX_HOOKS {
                    return Err(Error::TooMany);
                }
            }
        }
    }
    Ok(import)
}

impl Entry {
    /// What it is named after: its script, or else its event.
    pub fn subject(&self) -> &str {
        self.name.split_once('-').map_or(&self.name, |(_dialect, subject)| subject)
    }

    /// An agent's stop and a sub-agent's are the same event here.
    fn repeats(&self, other: &Self) -> bool {
        self == other
            || (self.event == HookEvent::Proposal && other.event == self.event && self.run == other.run)
    }
}

impl File {
    fn dialect(&self, path: &Path) -> Option<Dialect> {
        let lies_in = |folder: &str| path.iter().any(|part| part == folder);
        let any_handler = |test: fn(&Handler) -> bool| self.hooks.values().flatten().any(test);
        let only = |dialect, other| {
            let knows = |dialect, name| dialect::event_named(dialect, name).is_some();
            self.hooks.keys().any(|name| knows(dialect, name) && !knows(other, name))
        };
        if self.hooks.values().all(Vec::is_empty) || any_handler(|handler| handler.hooks.is_some()) {
            Some(Dialect::Claude)
        } else if lies_in(".cursor") || only(Dialect::Cursor, Dialect::Copilot) {
            Some(Dialect::Cursor)
        } else if lies_in(".github")
            || only(Dialect::Copilot, Dialect::Cursor)
            || any_handler(|it| it.bash.is_some() || it.exec.is_some() || it.timeout_sec.is_some())
        {
            Some(Dialect::Copilot)
        } else {
            None
        }
    }
}

impl Handler {
    fn entry(
        &self,
        dialect: Dialect,
        event_name: &str,
        matcher: Option<&str>,
        file: &Path,
    ) -> Result<Entry, String> {
        let event = dialect::event_named(dialect, event_name).ok_or("a mission has no such event")?;
        if let Some(kind) = self.r#type.as_ref().filter(|kind| *kind != "command") {
            return Err(format!("it is of type {kind:?}, and only commands are run"));
        }
        if let Some(condition) = &self.r#if {
            return Err(format!("its condition {condition:?} has no equivalent; test it in the script"));
        }
        let command =
            self.command().filter(|it| !it.trim().is_empty()).ok_or("it has no command for a Unix shell")?;
        let matcher =
            matcher.filter(|matcher| event.concerns_a_tool() && !matcher.trim_matches('*').is_empty());
        matcher.map(Regex::new).transpose().map_err(|error| format!("its matcher is not usable: {error}"))?;
        Ok(Entry {
            name: format!("{dialect}-{}", script_name(&command).unwrap_or_else(|| event.to_string())),
            event,
            matcher: matcher.map(|matcher| match dialect {
                Dialect::Copilot => format!("^(?:{matcher})$"),
                Dialect::Cursor => format!("(?:{matcher})"),
                Dialect::Nightcrew | Dialect::Claude => matcher.to_owned(),
            }),
            run: self.with_options(command, file),
            timeout: self.seconds(dialect)?,
            dialect,
            event_name: event_name.to_owned(),
        })
    }

    fn seconds(&self, dialect: Dialect) -> Result<u32, String> {
        let Some(written) = self.timeout_sec.as_ref().or(self.timeout.as_ref()) else {
            return Ok(if dialect == Dialect::Claude { 600 } else { 30 });
        };
        let seconds =
            written.as_f64().or_else(|| written.as_str()?.trim().parse().ok()).filter(|it| it.is_finite());
        let seconds = seconds.ok_or_else(|| format!("its timeout, {written}, is not a number of seconds"))?;
        Ok(seconds.ceil().clamp(1.0, 3600.0) as u32)
    }

    fn command(&self) -> Option<String> {
        let command = self.bash.as_ref().or(self.command.as_ref()).or(self.exec.as_ref())?;
        Some(if self.args.is_some() || self.exec.is_some() {
            let words = [command].into_iter().chain(self.args.iter().flatten());
            words.map(|word| quoted(word)).join(" ")
        } else {
            command.clone()
        })
    }

    /// Expresses the handler's other fields as shell code around `command`.
    fn with_options(&self, command: String, file: &Path) -> String {
        let mut lines = Vec::new();
        if command.contains("CLAUDE_PLUGIN_ROOT") {
            // A plugin keeps this file at `hooks/hooks.json`.
            let plugin =
                Path::new("$NIGHTCREW_HOOK_DIR").join(file.ancestors().nth(2).unwrap_or(Path::new("")));
            lines.push(format!("export CLAUDE_PLUGIN_ROOT={}", quoted(&plugin.to_string_lossy())));
        }
        let exports =
            self.env.iter().map(|(name, value)| format!("export {}={}", quoted(name), quoted(value)));
        let cd = self.cwd.iter().filter(|cwd| *cwd != ".").map(|cwd| format!("cd {} || exit", quoted(cwd)));
        let run = lines.into_iter().chain(exports).chain(cd).chain([command]).join("\n");
        match (self.r#async, self.fail_closed) {
            (true, _) => format!("(\n{run}\n) >/dev/null || true"),
            (_, true) => format!("(\n{run}\n) || exit 2"),
            _ => run,
        }
    }
}

fn script_name(command: &str) -> Option<String> {
    let resolved = script::resolve(command, Path::new("/"), Path::new("/"));
    Some(resolved.scripts.first()?.file_stem()?.to_str()?.to_owned())
}

/// One shell word in which variables still expand, as all three tools expand them, and nothing else does.
fn quoted(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c)) {
        return word.to_owned();
    }
    let escaped = word.replace('\\', "\\\\").replace('"', "\\\"").replace('`', "\\`").replace("$(", "\\$(");
    format!("\"{escaped}\"")
}
