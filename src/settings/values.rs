//! The types of individual settings, each with its reader.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use url::Url;

use super::problem::Problem;
use super::read::{self, Read, expected};
use crate::domain::graph::Role;
use crate::domain::identity::Identity;
use crate::domain::money::Usd;

/// How hard a model should reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    None,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

/// When the lead hands work to a team.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Team {
    Auto,
    Always,
    Off,
}

/// Whose skills, prompts and hooks are used.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Library {
    Builtin,
    Custom,
    Both,
}

/// Where the `setup` or `test` command comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Detect,
    Off,
    Run(String),
}

/// How a result's history is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Commits {
    Squash,
    Keep,
}

/// Where the checks come from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Checks {
    Detect {
        /// The names that were set to `off`.
        except: Vec<String>,
    },
    /// Empty when checks are off.
    Run(BTreeMap<String, String>),
}

/// What a million tokens cost.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Price {
    pub input: Usd,
    pub output: Usd,
}

/// The user's prices, which win over the built-in table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Prices {
    every_model: Option<Price>,
    by_model: BTreeMap<String, Price>,
}

impl Library {
    pub fn has_builtin(self) -> bool {
        self != Self::Custom
    }

    pub fn has_custom(self) -> bool {
        self != Self::Builtin
    }
}

impl Prices {
    /// The price of `PROVIDER/NAME`, listed with its provider or without.
    pub fn of(&self, model: &str) -> Option<Price> {
        let bare = || self.by_model.get(model.split_once('/')?.1);
        self.by_model.get(model).or_else(bare).copied().or(self.every_model)
    }
}

pub(super) fn model(value: &Value) -> Read<String> {
    read::word(value)
        .filter(|model| {
            model.split_once('/').is_some_and(|(provider, name)| !provider.is_empty() && !name.is_empty())
        })
        .ok_or_else(|| expected("PROVIDER/NAME, such as ollama/qwen3", value))
}

pub(super) fn models(value: &Value) -> Read<BTreeMap<String, String>> {
    let roles = Role::ALL.map(Role::name);
    read::map(value, |role, value| {
        if roles.contains(&role) { model(value) } else { Err(Problem::unknown("role", role, &roles)) }
    })
}

pub(super) fn prices(value: &Value) -> Read<Prices> {
    Ok(match value {
        Value::Null | Value::Object(_) => {
            Prices { every_model: None, by_model: read::map(value, |_, value| price(value))? }
        }
        _ => Prices { every_model: Some(price(value)?), by_model: BTreeMap::new() },
    })
}

fn price(value: &Value) -> Read<Price> {
    match read::list(read::dollars)(value).as_deref() {
        Ok(&[input, output]) => Ok(Price { input, output }),
        _ => Err(expected("\"IN,OUT\" in US dollars per million tokens, such as \"3,15\"", value)),
    }
}

pub(super) fn identity(value: &Value) -> Read<Identity> {
    value.as_str().and_then(Identity::parse).ok_or_else(|| expected("Name <address>", value))
}

pub(super) fn branch_prefix(value: &Value) -> Read<String> {
    let is_valid = |prefix: &String| {
        regex::regex!(r"^([A-Za-z0-9_][A-Za-z0-9_-]*[/.]?)+$").is_match(prefix) && !prefix.contains(".lock/")
    };
    read::word(value)
        .filter(is_valid)
        .ok_or_else(|| expected("the start of a branch's name, such as bots/", value))
}

pub(super) fn team(value: &Value) -> Read<Team> {
    if value == false { Ok(Team::Off) } else { read::choice(value) }
}

pub(super) fn deadline(value: &Value) -> Read<Option<Duration>> {
    if value == "none" || read::is_off(value) { Ok(None) } else { read::optional(read::duration)(value) }
}

pub(super) fn step(value: &Value) -> Read<Step> {
    match value {
        Value::Null => Ok(Step::Detect),
        _ if read::is_off(value) => Ok(Step::Off),
        _ => read::command(value).map(Step::Run),
    }
}

pub(super) fn checks(value: &Value) -> Read<Checks> {
    if read::is_off(value) {
        return Ok(Checks::Run(BTreeMap::new()));
    }
    let (named, commands) = (read::map(value, |_, _| Ok(()))?, commands(value)?);
    Ok(if commands.is_empty() {
        Checks::Detect { except: named.into_keys().collect() }
    } else {
        Checks::Run(commands)
    })
}

/// A command set to `off` withdraws the one that a lower layer gave that name.
pub(super) fn commands(value: &Value) -> Read<BTreeMap<String, String>> {
    let mut commands = read::map(value, |_, value| read::command(value))?;
    commands.retain(|_, command| !command.eq_ignore_ascii_case("off"));
    Ok(commands)
}

/// The value is not echoed, since a URL may hold a password.
pub(super) fn url(value: &Value) -> Read<Url> {
    read::word(value)
        .and_then(|word| Url::parse(&word).ok())
        .filter(|url| matches!(url.scheme(), "http" | "https"))
        .ok_or_else(|| Problem::new("expected a URL that starts with http:// or https://"))
}

pub(super) fn path(value: &Value) -> Read<PathBuf> {
    read::text(value).map(PathBuf::from)
}

/// The value is not echoed, since the usual mistake is `NAME=secret`.
pub(super) fn variable_name(value: &Value) -> Read<String> {
    read::word(value)
        .filter(|name| !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
        .ok_or_else(|| {
            Problem::new("expected names of variables, such as DATABASE_URL, without their values")
        })
}
