//! Claude Code's conventions. nightcrew's own differ only in that every non-zero exit status blocks.

use serde_json::{Value, json};

use super::{Answer, Context, Reply, joined, selects, wants_outcome};
use crate::hooks::{Call, Trigger};
use crate::settings::{CommandHook, HookEvent};

pub const EVENTS: &[(&str, HookEvent)] = &[
    ("PreToolUse", HookEvent::BeforeTool),
    ("PostToolUse", HookEvent::AfterTool),
    ("PostToolUseFailure", HookEvent::AfterTool),
    ("Stop", HookEvent::Proposal),
    ("SubagentStop", HookEvent::Proposal),
];

pub fn input(hook: &CommandHook, context: &Context, trigger: Trigger) -> Option<Value> {
    let tool = |call: Call| {
        selects(hook, &[call.name])
            .then(|| json!({"tool_name": call.name, "tool_input": context.tool_input(&call), "tool_use_id": call.id}))
    };
    let (name, details) = match trigger {
        Trigger::BeforeTool(call) => ("PreToolUse", tool(call)?),
        Trigger::AfterTool { failed, .. } if !wants_outcome(hook, failed) => return None,
        Trigger::AfterTool { call, output, failed } => {
            let response = json!({"output": output, "stdout": output, "stderr": "", "success": !failed});
            let outcome = json!({"tool_response": response, "error": failed.then_some(output)});
            ("PostToolUse", joined(tool(call)?, outcome))
        }
        Trigger::Proposal { summary, retried } => {
            ("Stop", json!({"last_assistant_message": summary, "stop_hook_active": retried}))
        }
        Trigger::BeforeAuthorize { files } => ("BeforeAuthorize", json!({"files": files})),
        Trigger::AfterApply { files } => ("AfterApply", json!({"files": files})),
    };
    let common = json!({
        "event": hook.event,
        "hook_event_name": hook.event_name.as_deref().unwrap_or(name),
        "session_id": context.mission,
        "agent_id": context.agent,
        "cwd": context.cwd(),
        // Scripts expect this file to exist, and the sandbox hides the real conversation.
        "transcript_path": "/dev/null",
        "permission_mode": "bypassPermissions",
    });
    Some(joined(common, details))
}

pub fn answer(reply: &Reply, status_blocks: bool) -> Answer {
    if status_blocks
        || reply.json["continue"] == false
        || reply.denies(&["/hookSpecificOutput/permissionDecision"])
        || reply.denies(&["/decision"])
    {
        return reply.block(&["/hookSpecificOutput/permissionDecisionReason", "/reason", "/stopReason"]);
    }
    Answer::Allow {
        context: reply.text(&["/hookSpecificOutput/additionalContext"]),
        input: reply.json.pointer("/hookSpecificOutput/updatedInput").cloned(),
    }
}
