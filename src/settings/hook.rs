//! The entries of the `hooks` setting. The `hooks` module runs them.

use std::collections::BTreeMap;
use std::time::Duration;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::problem::{Problem, near_miss};
use super::read::{self, Fields, Read};

/// The names of the built-in hooks.
pub const GUARDS: [&str; 6] = [
    "block-dangerous-commands",
    "dont-read-secrets",
    "protect-sensitive-files",
    "no-secrets-in-code",
    "no-conflict-markers",
    "no-huge-files",
];

/// The tools that every mission has. A plugin's are named `mcp__SERVER__TOOL`.
pub const TOOLS: [&str; 10] =
    ["Bash", "BashOutput", "KillShell", "Read", "Write", "Edit", "Grep", "Glob", "Skill", "Memory"];

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_TIMEOUT: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug)]
pub enum HookSetting {
    Off,
    /// A built-in guard, switched on and perhaps adjusted.
    Guard(Tuning),
    Command(CommandHook),
}

/// Adjustments to a built-in guard. Patterns are regular expressions for commands, and globs otherwise.
#[derive(Clone, Debug, Default, Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Tuning {
    /// What the guard lets through in any case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub allow: Vec<String>,
    /// What it refuses as well.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub deny: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_kb: Option<u32>,
}

#[derive(Clone, Debug)]
pub struct CommandHook {
    pub event: HookEvent,
    pub matcher: Option<Matcher>,
    pub run: String,
    pub timeout: Duration,
    pub dialect: Dialect,
    /// What the dialect calls the event, where it has several names for it.
    pub event_name: Option<String>,
    /// It comes from the operator's own file, so its scripts lie in the config folder, not the trusted tree.
    pub personal: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
#[display(rename_all = "kebab-case")]
pub enum HookEvent {
    BeforeTool,
    AfterTool,
    Proposal,
    BeforeAuthorize,
    AfterApply,
}

/// Whose conventions a hook's input, output and exit status follow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, derive_more::Display)]
#[serde(rename_all = "lowercase")]
#[display(rename_all = "kebab-case")]
pub enum Dialect {
    #[default]
    Nightcrew,
    Claude,
    Copilot,
    Cursor,
}

/// Selects tools as Claude Code does: a list of exact names, or else a regular expression.
#[derive(Clone, Debug)]
pub struct Matcher {
    text: String,
    pattern: Option<Regex>,
}

impl HookEvent {
    pub fn concerns_a_tool(self) -> bool {
        matches!(self, Self::BeforeTool | Self::AfterTool)
    }
}

impl CommandHook {
    /// Reads an entry as it is written under `hooks`.
    pub fn read(entry: &Value) -> Result<Self, String> {
        command(entry).map_err(|problem| problem.to_string())
    }
}

impl Matcher {
    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn matches(&self, subject: &str) -> bool {
        match &self.pattern {
            Some(pattern) => pattern.is_match(subject),
            None => self.names().any(|name| name == subject || name == "*"),
        }
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.text.split(['|', ',']).map(str::trim)
    }
}

pub(super) fn hooks(value: &Value) -> Read<BTreeMap<String, HookSetting>> {
    if read::is_off(value) || value == false {
        return Err(Problem::new("switch hooks off one by one, by name, such as {no-huge-files: off}"));
    }
    read::map(value, hook)
}

fn hook(name: &str, value: &Value) -> Read<HookSetting> {
    let is_guard = GUARDS.contains(&name);
    let is_command = ["event", "run"].iter().any(|key| value.get(key).is_some());
    if !is_guard && !is_command && near_miss(name, GUARDS).is_some() {
        return Err(Problem::unknown("built-in hook", name, &GUARDS));
    }
    match read::switch(value) {
        Ok(false) => Ok(HookSetting::Off),
        Ok(true) if is_guard => Ok(HookSetting::Guard(Tuning::default())),
        _ if is_guard && !is_command => tuning(name, value).map(HookSetting::Guard),
        _ => command(value).map(HookSetting::Command),
    }
}

fn tuning(guard: &str, value: &Value) -> Read<Tuning> {
    let keys: &[&str] = match guard {
        "block-dangerous-commands" | "dont-read-secrets" | "protect-sensitive-files" => &["allow", "deny"],
        "no-huge-files" => &["allow", "max-kb"],
        _ => &["allow"],
    };
    let pattern = |value: &Value| match guard {
        "block-dangerous-commands" => Ok(regex(value)?.as_str().to_owned()),
        _ => read::glob(value),
    };
    let fields = Fields::of(value, keys)?;
    Ok(Tuning {
        allow: fields.or_default("allow", read::list(pattern))?,
        deny: fields.or_default("deny", read::list(pattern))?,
        max_kb: fields.optional("max-kb", read::whole(1..=u32::MAX))?,
    })
}

fn command(value: &Value) -> Read<CommandHook> {
    let fields = Fields::of(value, &["event", "match", "run", "timeout", "dialect", "event-name"])?;
    let hook = CommandHook {
        event: fields.required("event", read::choice)?,
        matcher: fields.optional("match", matcher)?,
        run: fields.required("run", read::shell)?,
        timeout: fields.optional("timeout", timeout)?.unwrap_or(DEFAULT_TIMEOUT),
        dialect: fields.or_default("dialect", read::choice)?,
        event_name: fields.optional("event-name", read::text)?,
        personal: false,
    };
    check_matcher(&hook).map_err(|problem| problem.under("match"))?;
    Ok(hook)
}

/// Refuses a matcher that matches no tool, since its hook would seem to guard something and never run.
fn check_matcher(hook: &CommandHook) -> Read<()> {
    let Some(matcher) = &hook.matcher else { return Ok(()) };
    if !hook.event.concerns_a_tool() {
        return Err(Problem::new(format!(
            "it selects tools, and `{}` concerns no tool; remove it",
            hook.event
        )));
    }
    if hook.dialect != Dialect::Nightcrew {
        return Ok(());
    }
    let is_typo = |name: &&str| !TOOLS.contains(name) && near_miss(name, TOOLS).is_some();
    if let Some(name) = matcher.names().find(is_typo).filter(|_| matcher.pattern.is_none()) {
        return Err(Problem::unknown("tool", name, &TOOLS));
    }
    let may_match = ["mcp", "__"].iter().any(|part| matcher.text.contains(part))
        || TOOLS.iter().any(|tool| matcher.matches(tool));
    if may_match { Ok(()) } else { Err(Problem::unknown("tool", &matcher.text, &TOOLS)) }
}

fn matcher(value: &Value) -> Read<Matcher> {
    let text = if value.is_array() { read::list(read::text)(value)?.join("|") } else { read::text(value)? };
    let names_only = text == "*" || text.chars().all(|c| c.is_ascii_alphanumeric() || "_- ,|".contains(c));
    let pattern = if names_only { None } else { Some(regex(&text.as_str().into())?) };
    Ok(Matcher { text, pattern })
}

fn regex(value: &Value) -> Read<Regex> {
    Regex::new(&read::text(value)?).map_err(Problem::new)
}

/// A bare number counts seconds, as in every other tool's hooks.
fn timeout(value: &Value) -> Read<Duration> {
    read::word(value)
        .and_then(|word| Duration::try_from_secs_f64(word.parse().ok()?).ok())
        .or_else(|| read::duration(value).ok())
        .filter(|timeout| !timeout.is_zero() && *timeout <= MAX_TIMEOUT)
        .ok_or_else(|| read::expected("seconds or a duration such as 2m, up to 1h", value))
}
