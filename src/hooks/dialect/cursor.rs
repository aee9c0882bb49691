//! Cursor's conventions, in which several events concern one kind of tool each.

use std::io::Read;

use serde_json::{Value, json};

use super::{Answer, Context, Reply, joined, selects, wants_outcome};
use crate::files::no_follow;
use crate::hooks::{Call, Trigger};
use crate::settings::{CommandHook, HookEvent};
use crate::text;

pub const EVENTS: &[(&str, HookEvent)] = &[
    ("preToolUse", HookEvent::BeforeTool),
    ("beforeShellExecution", HookEvent::BeforeTool),
    ("beforeReadFile", HookEvent::BeforeTool),
    ("beforeMCPExecution", HookEvent::BeforeTool),
    ("postToolUse", HookEvent::AfterTool),
    ("postToolUseFailure", HookEvent::AfterTool),
    ("afterShellExecution", HookEvent::AfterTool),
    ("afterFileEdit", HookEvent::AfterTool),
    ("afterMCPExecution", HookEvent::AfterTool),
    ("stop", HookEvent::Proposal),
    ("subagentStop", HookEvent::Proposal),
];

const MAX_CONTENT_BYTES: u64 = 1 << 20;

pub fn input(hook: &CommandHook, context: &Context, trigger: Trigger) -> Option<Value> {
    let named = |default| hook.event_name.as_deref().unwrap_or(default);
    let (name, details) = match trigger {
        Trigger::BeforeTool(call) => (named("preToolUse"), tool(hook, context, &call)?),
        Trigger::AfterTool { call, output, failed } => {
            let name = named("postToolUse");
            if name != "afterShellExecution" && !wants_outcome(hook, failed) {
                return None;
            }
            (name, joined(tool(hook, context, &call)?, json!({"output": output, "tool_output": output})))
        }
        Trigger::Proposal { retried, .. } => {
            (named("stop"), json!({"status": "completed", "loop_count": u8::from(retried)}))
        }
        Trigger::BeforeAuthorize { files } | Trigger::AfterApply { files } => {
            ("stop", json!({"files": files}))
        }
    };
    let common = json!({
        "hook_event_name": name,
        "conversation_id": context.mission,
        "generation_id": context.agent,
        "workspace_roots": [context.cwd()],
        "cwd": context.cwd(),
    });
    Some(joined(common, details))
}

/// Status 2 denies a tool call. A hook that runs after a call cannot object to it.
pub fn answer(reply: &Reply, trigger: Trigger) -> Answer {
    match trigger {
        Trigger::BeforeTool(_) if reply.status == 2 || reply.denies(&["/permission", "/decision"]) => {
            reply.block(&["/agent_message", "/agentMessage", "/user_message", "/userMessage", "/reason"])
        }
        Trigger::BeforeTool(_) | Trigger::AfterTool { .. } => Answer::Allow {
            context: reply.text(&["/additional_context", "/agent_message"]),
            input: reply.json.get("updated_input").cloned(),
        },
        _ => reply
            .text(&["/followup_message"])
            .map_or(Answer::Allow { context: None, input: None }, Answer::Block),
    }
}

/// For a shell event, `match` is tried on the command and not on the tool's name.
fn tool(hook: &CommandHook, context: &Context, call: &Call) -> Option<Value> {
    let input = context.tool_input(call);
    let name = match call.name {
        "Bash" => "Shell",
        "Edit" => "Write",
        other => other,
    };
    let details = match (hook.event_name.as_deref().unwrap_or_default(), name) {
        ("beforeShellExecution" | "afterShellExecution", "Shell") => {
            let command = call.text("command")?;
            return selects(hook, &[command]).then(|| json!({"command": command}));
        }
        ("beforeReadFile", "Read") => {
            json!({"file_path": input["file_path"], "content": content(context, call).unwrap_or_default()})
        }
        ("afterFileEdit", "Write") => {
            let edit = json!({
                "old_string": call.text("old_string").unwrap_or_default(),
                "new_string": call.text("new_string").or(call.text("content")),
            });
            json!({"file_path": input["file_path"], "edits": [edit]})
        }
        ("beforeMCPExecution" | "afterMCPExecution", _) if name.starts_with("mcp__") => {
            json!({"tool_name": name.rsplit("__").next(), "tool_input": input.to_string()})
        }
        ("" | "preToolUse" | "postToolUse" | "postToolUseFailure", _) => {
            json!({"tool_name": name, "tool_input": input, "tool_use_id": call.id})
        }
        _ => return None,
    };
    selects(hook, &[name, call.name]).then_some(details)
}

/// This read is outside the sandbox, so it stays within the worktree.
fn content(context: &Context, call: &Call) -> Option<String> {
    let path = context.root.join(call.text("file_path")?).canonicalize().ok()?;
    let mut file = no_follow::open(&path).ok().filter(|_| path.starts_with(context.root))?;
    file.metadata().ok().filter(|found| found.is_file() && found.len() <= MAX_CONTENT_BYTES)?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes).ok().map(|_| text::decode(&bytes))
}
