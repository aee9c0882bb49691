//! How to reach one MCP server, in the form of the Agent Plugins specification.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::path::{Component, Path};

use itertools::Itertools;
use reqwest::header::{HeaderName, HeaderValue};
use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Value, json};
use url::Url;

use crate::http;
use crate::knowledge::Warning;

pub const ROOT: &str = "PLUGIN_ROOT";
pub const DATA: &str = "PLUGIN_DATA";

/// A server whose declaration has been checked. It prints without its variables, headers and query, which hold keys.
#[derive(Debug, derive_more::Display)]
pub enum Declaration {
    #[display("{}", [&_0.command].into_iter().chain(&_0.args).join(" "))]
    Stdio(Program),
    #[display("{}", without_keys(url))]
    Http { url: Url, headers: HashMap<HeaderName, HeaderValue> },
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// A name to look up on `PATH`, or `./` and a path in the plugin.
    pub command: String,
    #[serde(default)]
    pub args: Vec<String>,
    #[serde(default)]
    pub env: BTreeMap<String, String>,
    pub cwd: Option<String>,
}

pub fn skipped(file: impl Into<String>, server: &str, cause: impl fmt::Display) -> Warning {
    Warning::new(file, format_args!("the server `{server}` is skipped: {cause}"))
}

/// Replaces the two placeholders, and none that the replacements hold.
pub fn expand(text: &str, root: &Path, data: &Path) -> String {
    let (root, data) = (root.to_string_lossy(), data.to_string_lossy());
    text.split("${PLUGIN_ROOT}").map(|part| part.replace("${PLUGIN_DATA}", &data)).join(&root)
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case", deny_unknown_fields)]
enum Entry {
    Stdio(Program),
    StreamableHttp {
        url: String,
        #[serde(default)]
        headers: HashMap<String, String>,
    },
}

impl Declaration {
    /// Its variables, or its headers without a leading scheme such as `Bearer`.
    pub fn credentials(&self) -> Vec<(&str, &str)> {
        match self {
            Self::Stdio(program) => program.env.iter().map(|(name, value)| (&**name, &**value)).collect(),
            Self::Http { headers, .. } => headers
                .iter()
                .filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?.rsplit(' ').next()?)))
                .collect(),
        }
    }

    /// Only with `is_strict` must a program be on `PATH` or in the plugin.
    pub fn parse(entry: Value, is_strict: bool) -> Result<Self, String> {
        if entry["type"] == "sse" {
            return Err("the older `sse` transport is not supported; use `streamable-http`".to_owned());
        }
        match serde_json::from_value(entry).map_err(|cause| cause.to_string())? {
            Entry::Stdio(program) => {
                program.check(is_strict).map(|()| Self::Stdio(program)).map_err(str::to_owned)
            }
            Entry::StreamableHttp { url, headers } => {
                let url = Url::parse(&url).map_err(|cause| format!("`url`: {cause}"))?;
                if url.scheme() != "https" && !(url.scheme() == "http" && http::is_loopback(&url)) {
                    return Err("`url` must be https, unless it is on this machine".to_owned());
                }
                let header = |(name, value): (String, String)| {
                    let pair = name.parse().ok().zip(value.parse().ok());
                    pair.ok_or_else(|| {
                        format!("the header {name:?} holds characters that HTTP does not allow")
                    })
                };
                Ok(Self::Http { url, headers: headers.into_iter().map(header).collect::<Result<_, _>>()? })
            }
        }
    }
}

impl Program {
    fn check(&self, is_strict: bool) -> Result<(), &'static str> {
        let stays = |path: &str| Path::new(path).components().all(|part| part != Component::ParentDir);
        let is_bare = !self.command.is_empty() && !self.command.contains(['/', ' ', '$']);
        let is_absolute = !is_strict && self.command.starts_with('/');
        if !(is_bare || is_absolute || self.command.starts_with("./") && stays(&self.command)) {
            return Err(
                "`command` must be a program's name or ./ and a path in the plugin; arguments go in `args`",
            );
        }
        if self.env.contains_key(ROOT) || self.env.contains_key(DATA) {
            return Err("`env` may not set PLUGIN_ROOT or PLUGIN_DATA");
        }
        let is_own =
            |cwd: &str| matches!(cwd.split('/').next(), Some("." | "${PLUGIN_ROOT}" | "${PLUGIN_DATA}"));
        if self.cwd.as_deref().is_some_and(|cwd| !is_own(cwd) || !stays(cwd)) {
            return Err("`cwd` must start with ./, ${PLUGIN_ROOT} or ${PLUGIN_DATA}, and stay there");
        }
        Ok(())
    }
}

impl Serialize for Declaration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let entry = match self {
            Self::Stdio(Program { command, args, .. }) => {
                json!({"type": "stdio", "command": command, "args": args})
            }
            Self::Http { url, .. } => json!({"type": "streamable-http", "url": without_keys(url)}),
        };
        entry.serialize(serializer)
    }
}

fn without_keys(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn valid_entries_load_and_print_without_keys() {
        for (entry, printed) in [
            (json!({"type": "stdio", "command": "npx", "args": ["db"], "env": {"KEY": "k"}}), "npx db"),
            (json!({"type": "stdio", "command": "./bin/db", "cwd": "${PLUGIN_DATA}/x"}), "./bin/db"),
            (json!({"type": "streamable-http", "url": "https://u:k@a.test/mcp?key=k"}), "https://a.test/mcp"),
            (json!({"type": "streamable-http", "url": "http://localhost:9/"}), "http://localhost:9/"),
        ] {
            assert_eq!(Declaration::parse(entry, true).unwrap().to_string(), printed);
        }
    }

    #[test]
    fn invalid_entries_name_the_cause() {
        for (entry, cause) in [
            (json!({"command": "npx"}), "`type`"),
            (json!({"type": "stdio", "command": "npx db"}), "`args`"),
            (json!({"type": "stdio", "command": "/bin/db"}), "`command`"),
            (json!({"type": "stdio", "command": "./../db"}), "`command`"),
            (json!({"type": "stdio", "command": "db", "arg": []}), "`arg`"),
            (json!({"type": "stdio", "command": "db", "env": {"PLUGIN_DATA": "/"}}), "`env`"),
            (json!({"type": "stdio", "command": "db", "cwd": "/etc"}), "`cwd`"),
            (json!({"type": "stdio", "command": "db", "cwd": "${PLUGIN_ROOT}/.."}), "`cwd`"),
            (json!({"type": "sse", "url": "https://a.test"}), "streamable-http"),
            (json!({"type": "streamable-http", "url": "http://a.test"}), "https"),
            (json!({"type": "streamable-http", "url": "https://a.test", "headers": {"a": "\n"}}), "header"),
        ] {
            let message = Declaration::parse(entry, true).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }

    #[test]
    fn placeholders_expand_once_and_nothing_else_does() {
        let (root, data) = (Path::new("/r/${PLUGIN_DATA}"), Path::new("/d/${PLUGIN_ROOT}"));
        let expanded = expand("${PLUGIN_ROOT} ${PLUGIN_DATA} ${HOME}", root, data);
        assert_eq!(expanded, "/r/${PLUGIN_DATA} /d/${PLUGIN_ROOT} ${HOME}");
    }
}
