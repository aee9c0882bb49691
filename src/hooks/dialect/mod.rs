//! What a hook is told, and what its reply means, in each tool's conventions. Nothing here runs a hook.

mod claude;
mod copilot;
mod cursor;
#[cfg(test)]
mod tests;

use std::path::Path;

use serde_json::Value;

use super::{Call, Trigger};
use crate::settings::{CommandHook, Dialect, HookEvent};

/// What every event's input says about the mission.
pub struct Context<'a> {
    pub root: &'a Path,
    pub mission: &'a str,
    pub agent: &'a str,
}

/// The exit status and output of a hook that finished.
pub struct Reply<'a> {
    status: i32,
    stdout: &'a str,
    stderr: &'a str,
    /// The last JSON object on stdout, or null.
    json: Value,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Answer {
    Allow { context: Option<String>, input: Option<Value> },
    Block(String),
}

/// Our event for one that `dialect` calls `name`.
pub fn event_named(dialect: Dialect, name: &str) -> Option<HookEvent> {
    let events = match dialect {
        Dialect::Nightcrew | Dialect::Claude => claude::EVENTS,
        Dialect::Copilot => &[copilot::EVENTS, claude::EVENTS].concat(),
        Dialect::Cursor => cursor::EVENTS,
    };
    events.iter().find(|(known, _)| *known == name).map(|(_, event)| *event)
}

/// The hook's input, or `None` if the hook does not match the event.
pub(super) fn input(hook: &CommandHook, context: &Context, trigger: Trigger) -> Option<Value> {
    if hook.event != trigger.event() {
        return None;
    }
    match hook.dialect {
        Dialect::Nightcrew | Dialect::Claude => claude::input(hook, context, trigger),
        Dialect::Copilot => copilot::input(hook, context, trigger),
        Dialect::Cursor => cursor::input(hook, context, trigger),
    }
}

pub(super) fn answer(hook: &CommandHook, trigger: Trigger, reply: &Reply) -> Answer {
    let mut answer = match hook.dialect {
        Dialect::Nightcrew => claude::answer(reply, reply.status != 0),
        Dialect::Claude => claude::answer(reply, reply.status == 2),
        Dialect::Copilot => copilot::answer(reply, trigger),
        Dialect::Cursor => cursor::answer(reply, trigger),
    };
    if let Answer::Allow { input, .. } = &mut answer {
        input.take_if(|input| !input.is_object() || hook.event != HookEvent::BeforeTool);
    }
    answer
}

impl<'a> Reply<'a> {
    /// The decision is the object that stdout ends with, so that log and progress lines may come before it.
    pub fn new(status: i32, stdout: &'a str, stderr: &'a str) -> Self {
        let text = stdout.trim();
        let starts = [0].into_iter().chain(text.rfind("\n{"));
        let json = starts.flat_map(|start| serde_json::from_str(&text[start..])).find(Value::is_object);
        Self { status, stdout, stderr, json: json.unwrap_or_default() }
    }

    /// The first text that one of these JSON pointers leads to.
    fn text(&self, pointers: &[&str]) -> Option<String> {
        let texts = pointers.iter().filter_map(|pointer| self.json.pointer(pointer)?.as_str());
        texts.map(str::to_owned).find(|text| !text.trim().is_empty())
    }

    /// Whether a permission is anything but granted. "Ask" is a refusal, since nobody is there to ask.
    fn denies(&self, pointers: &[&str]) -> bool {
        self.text(pointers).is_some_and(|word| ["deny", "block", "ask", "defer"].contains(&word.as_str()))
    }

    /// Blocks with the reason at one of these pointers, or else with what the hook printed.
    fn block(&self, pointers: &[&str]) -> Answer {
        let stdout = if self.json.is_null() || self.stderr.trim().is_empty() { self.stdout } else { "" };
        let printed = [stdout, self.stderr].map(str::trim).join("\n");
        Answer::Block(match (self.text(pointers), printed.trim()) {
            (Some(reason), _) => reason,
            (None, "") => format!("it gave no reason (exit status {})", self.status),
            (None, printed) => printed.to_owned(),
        })
    }
}

impl Context<'_> {
    /// The call's input with its path made absolute, as hooks expect it.
    fn tool_input(&self, call: &Call) -> Value {
        let mut input = call.input.clone();
        if let Some(path) = call.text("file_path") {
            input["file_path"] = self.root.join(path).to_string_lossy().into();
        }
        input
    }

    fn cwd(&self) -> String {
        self.root.to_string_lossy().into_owned()
    }
}

/// Whether the hook's `match` accepts any of these names for what is happening.
fn selects(hook: &CommandHook, names: &[&str]) -> bool {
    hook.matcher.as_ref().is_none_or(|matcher| names.iter().any(|name| matcher.matches(name)))
}

/// Other tools tell failed calls to hooks of a separate event, whose name ends in `Failure`.
fn wants_outcome(hook: &CommandHook, failed: bool) -> bool {
    hook.dialect == Dialect::Nightcrew
        || failed == hook.event_name.as_ref().is_some_and(|name| name.ends_with("Failure"))
}

fn joined(mut first: Value, second: Value) -> Value {
    if let (Value::Object(first), Value::Object(second)) = (&mut first, second) {
        first.extend(second);
    }
    first
}
