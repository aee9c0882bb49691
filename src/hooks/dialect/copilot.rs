//! GitHub Copilot's conventions. An event named in PascalCase gets Claude Code's input.

use std::time::{SystemTime, UNIX_EPOCH};

use serde_json::{Value, json};

use super::{Answer, Context, Reply, claude, joined, selects, wants_outcome};
use crate::hooks::{Call, Trigger};
use crate::settings::{CommandHook, HookEvent};

/// Copilot takes Claude Code's names as well.
pub const EVENTS: &[(&str, HookEvent)] = &[
    ("preToolUse", HookEvent::BeforeTool),
    ("postToolUse", HookEvent::AfterTool),
    ("postToolUseFailure", HookEvent::AfterTool),
    ("agentStop", HookEvent::Proposal),
    ("subagentStop", HookEvent::Proposal),
];

/// Ours, then Copilot's.
const TOOLS: [(&str, &str); 6] = [
    ("Bash", "bash"),
    ("Read", "view"),
    ("Write", "create"),
    ("Edit", "edit"),
    ("Grep", "grep"),
    ("Glob", "glob"),
];
const ARGUMENTS: [(&str, &str); 4] =
    [("file_path", "path"), ("content", "file_text"), ("old_string", "old_str"), ("new_string", "new_str")];

pub fn input(hook: &CommandHook, context: &Context, trigger: Trigger) -> Option<Value> {
    if let Trigger::BeforeTool(call) | Trigger::AfterTool { call, .. } = trigger
        && !selects(hook, &[tool_name(&call), call.name])
    {
        return None;
    }
    let now = SystemTime::now();
    if hook.event_name.as_ref().is_some_and(|name| name.starts_with(char::is_uppercase)) {
        let mut input = claude::input(&CommandHook { matcher: None, ..hook.clone() }, context, trigger)?;
        input["timestamp"] = humantime::format_rfc3339_seconds(now).to_string().into();
        if let Trigger::AfterTool { output, failed: false, .. } = trigger {
            input["tool_result"] = json!({"result_type": "success", "text_result_for_llm": output});
        }
        return Some(input);
    }
    // Copilot hands the arguments over as JSON within a string.
    let tool = |call: Call| {
        let arguments = renamed(&call, context.tool_input(&call), ARGUMENTS);
        json!({"toolName": tool_name(&call), "toolArgs": arguments.to_string()})
    };
    let details = match trigger {
        Trigger::BeforeTool(call) => tool(call),
        Trigger::AfterTool { failed, .. } if !wants_outcome(hook, failed) => return None,
        Trigger::AfterTool { call, output, failed: true } => joined(tool(call), json!({"error": output})),
        Trigger::AfterTool { call, output, failed: false } => {
            joined(tool(call), json!({"toolResult": {"resultType": "success", "textResultForLlm": output}}))
        }
        Trigger::Proposal { summary, retried } => {
            json!({"stopReason": "end_turn", "stop_hook_active": retried, "response": summary})
        }
        Trigger::BeforeAuthorize { files } | Trigger::AfterApply { files } => json!({"files": files}),
    };
    let timestamp = now.duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as u64;
    Some(joined(json!({"sessionId": context.mission, "timestamp": timestamp, "cwd": context.cwd()}), details))
}

/// A non-zero status denies a tool call, and is ignored at every other event.
pub fn answer(reply: &Reply, trigger: Trigger) -> Answer {
    let context = reply.text(&["/additionalContext", "/hookSpecificOutput/additionalContext"]);
    match trigger {
        Trigger::BeforeTool(call) => {
            if reply.status != 0
                || reply.denies(&["/permissionDecision", "/hookSpecificOutput/permissionDecision"])
            {
                return reply
                    .block(&["/permissionDecisionReason", "/hookSpecificOutput/permissionDecisionReason"]);
            }
            let ours =
                |input: &Value| renamed(&call, input.clone(), ARGUMENTS.map(|(ours, theirs)| (theirs, ours)));
            Answer::Allow { context, input: reply.json.get("modifiedArgs").map(ours) }
        }
        Trigger::AfterTool { .. } => Answer::Allow { context, input: None },
        _ if reply.denies(&["/decision"]) => reply.block(&["/reason"]),
        _ => Answer::Allow { context, input: None },
    }
}

fn tool_name<'a>(call: &Call<'a>) -> &'a str {
    TOOLS.iter().find(|(ours, _)| *ours == call.name).map_or(call.name, |(_, theirs)| theirs)
}

/// Only the file tools name their arguments differently.
fn renamed(call: &Call, mut input: Value, names: [(&str, &str); 4]) -> Value {
    if let ("Read" | "Write" | "Edit", Value::Object(arguments)) = (call.name, &mut input) {
        for (from, to) in names {
            if let Some(value) = arguments.shift_remove(from) {
                arguments.insert(to.to_owned(), value);
            }
        }
    }
    input
}
