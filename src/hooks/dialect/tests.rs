use serde_json::json;

use super::*;
use crate::settings::{HookSetting, Settings};

fn context() -> Context<'static> {
    Context { root: Path::new("/w"), mission: "m", agent: "lead" }
}

fn hook(fields: &str) -> CommandHook {
    match Settings::from_yaml(&format!("hooks: {{a: {{run: x, {fields}}}}}")).hooks.remove("a") {
        Some(HookSetting::Command(hook)) => hook,
        other => panic!("not a command: {other:?}"),
    }
}

fn call<'a>(name: &'a str, input: &'a Value) -> Call<'a> {
    Call { id: "1", name, input }
}

#[test]
fn each_dialect_keeps_its_meaning_of_statuses_and_decisions() {
    let call = call("Bash", &Value::Null);
    let before = Trigger::BeforeTool(call);
    let after = Trigger::AfterTool { call, output: "", failed: false };
    let stop = Trigger::Proposal { summary: "", retried: false };
    let claude_asks =
        r#"{"hookSpecificOutput": {"permissionDecision": "ask", "permissionDecisionReason": "why"}}"#;
    let copilot_denies = "{\"type\": \"progress\"}\n{\n  \"permissionDecision\": \"deny\",\n  \"permissionDecisionReason\": \"why\"\n}";
    for (dialect, trigger, status, stdout, blocked_with) in [
        ("nightcrew", before, 0, "chatter", None),
        ("nightcrew", before, 1, "out", Some("out\nerr")),
        ("nightcrew", stop, 0, r#"{"decision": "block", "reason": "why"}"#, Some("why")),
        ("claude", before, 1, "", None),
        ("claude", before, 2, r#"{"hookSpecificOutput": {"permissionDecision": "allow"}}"#, Some("err")),
        ("claude", before, 1, claude_asks, Some("why")),
        ("claude", after, 0, r#"{"continue": false, "stopReason": "why"}"#, Some("why")),
        ("claude", before, 0, copilot_denies, None),
        ("copilot", before, 1, r#"{"permissionDecision": "allow"}"#, Some("err")),
        ("copilot", before, 0, copilot_denies, Some("why")),
        ("copilot", after, 2, "", None),
        ("copilot", stop, 1, "", None),
        ("copilot", stop, 0, r#"{"decision": "block", "reason": "why"}"#, Some("why")),
        ("cursor", before, 1, "", None),
        ("cursor", before, 2, "", Some("err")),
        ("cursor", before, 0, r#"{"permission": "deny", "agent_message": "why"}"#, Some("why")),
        ("cursor", after, 2, r#"{"permission": "deny"}"#, None),
        ("cursor", stop, 0, r#"{"followup_message": "why"}"#, Some("why")),
    ] {
        let hook = hook(&format!("dialect: {dialect}, event: {}", trigger.event()));
        let expected =
            blocked_with.map_or(Answer::Allow { context: None, input: None }, |it| Answer::Block(it.into()));
        assert_eq!(
            answer(&hook, trigger, &Reply::new(status, stdout, "err")),
            expected,
            "{dialect} {status} {stdout}"
        );
    }
}

#[test]
fn each_dialect_is_told_in_its_own_field_names() {
    let arguments = json!({"file_path": "a.txt", "content": "x"});
    let after = Trigger::AfterTool { call: call("Write", &arguments), output: "done", failed: false };
    for (fields, pointer, expected) in [
        ("match: Edit|Write", "/tool_input/file_path", "/w/a.txt"),
        ("dialect: claude", "/hook_event_name", "PostToolUse"),
        ("dialect: copilot, match: create", "/toolArgs", r#"{"path":"/w/a.txt","file_text":"x"}"#),
        ("dialect: copilot, event-name: PostToolUse", "/tool_result/text_result_for_llm", "done"),
        ("dialect: cursor, event-name: afterFileEdit", "/edits/0/new_string", "x"),
    ] {
        let input = input(&hook(&format!("event: after-tool, {fields}")), &context(), after).unwrap();
        assert_eq!(input.pointer(pointer).unwrap(), expected, "{fields}");
    }
}

#[test]
fn a_hook_is_asked_only_about_what_it_waits_for() {
    let arguments = json!({"command": "npm install"});
    let failed = Trigger::AfterTool { call: call("Bash", &arguments), output: "", failed: true };
    for (fields, asked) in [
        ("event: after-tool", true),
        ("event: before-tool", false),
        ("event: after-tool, match: Ba|Read", false),
        ("event: after-tool, match: 'B.s'", true),
        ("event: after-tool, dialect: claude", false),
        ("event: after-tool, dialect: claude, event-name: PostToolUseFailure", true),
        ("event: after-tool, dialect: cursor, event-name: afterShellExecution, match: '(npm)'", true),
        ("event: after-tool, dialect: cursor, event-name: afterShellExecution, match: '(pip)'", false),
        ("event: after-tool, dialect: cursor, event-name: afterFileEdit", false),
    ] {
        assert_eq!(input(&hook(fields), &context(), failed).is_some(), asked, "{fields}");
    }
}

#[test]
fn copilots_rewritten_arguments_get_our_names_back() {
    let trigger = Trigger::BeforeTool(call("Read", &Value::Null));
    let reply = Reply::new(0, r#"{"modifiedArgs": {"path": "b"}}"#, "");
    let expected = Answer::Allow { context: None, input: Some(json!({"file_path": "b"})) };
    assert_eq!(answer(&hook("event: before-tool, dialect: copilot"), trigger, &reply), expected);
}
