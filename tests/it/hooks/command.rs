//! `hook list`, `show`, `test` and `import`. The commands given to `hook test` are judged, never run.

use serde_json::{Value, json};

use crate::support::*;

const CONFIG: &str = "../home/.config/nightcrew";

fn with_hooks(hooks: Value) -> World {
    World::new().file("nightcrew.yml", json!({"hooks": hooks}).to_string())
}

/// The names of the hooks that are on, each with its origin.
fn enabled(world: &World, library: &str) -> Vec<String> {
    let listed = world.run(["hook", "list", "--library", library, "--json"]).ok().json();
    let hooks = listed["hooks"].as_array().unwrap().iter().filter(|hook| hook["enabled"] == true);
    hooks
        .map(|hook| format!("{} {}", hook["name"].as_str().unwrap(), hook["origin"].as_str().unwrap()))
        .collect()
}

#[test]
fn the_list_follows_the_settings_and_the_library() {
    let own = json!({"event": "proposal", "run": "sh gone.sh"});
    let world = with_hooks(json!({"no-huge-files": "off", "no-conflict-markers": own}))
        .file(format!("{CONFIG}/config.yml"), "hooks: {mine: {event: proposal, run: 'true'}}");

    let builtin =
        ["block-dangerous-commands", "dont-read-secrets", "protect-sensitive-files", "no-secrets-in-code"];
    let builtin = builtin.map(|name| format!("{name} built-in"));
    let custom = ["mine personal", "no-conflict-markers project"].map(str::to_owned);
    assert_eq!(enabled(&world, "both"), [&builtin[..], &custom].concat());
    assert_eq!(enabled(&world, "custom"), custom);
    assert_eq!(enabled(&world, "builtin"), [&builtin[..], &["no-conflict-markers built-in".into()]].concat());
    world.run(["hook", "list"]).ok().says("gone.sh does not exist");
    world.run(["hook", "show", "dont-read-secrets"]).ok().says("id_ed25519");
    world.run(["hook", "show", "mien"]).exits(2).says("did you mean `mine`?");
}

#[test]
fn guards_can_be_tried_on_a_call_and_on_uncommitted_work() {
    let world = World::new().file("a.txt", "a\n").commit();
    world.run(["hook", "test", "--command", "touch ran"]).ok().says("allowed");
    let blocked = world.run(["hook", "test", "--command", "git push", "--json"]).exits(1).json();
    assert_eq!(
        (&blocked["decision"], &blocked["hook"]),
        (&json!("block"), &json!("block-dangerous-commands"))
    );
    world.run(["hook", "test", "--tool", "Read", "--input", r#"{"file_path": ".env"}"#]).exits(1);
    world.run(["hook", "test", "dont-read-secrets"]).exits(2).says("give --command");
    assert!(!world.exists("ran"));

    world.run(["hook", "test"]).ok();
    world.write("new.txt", "<<<<<<< ours\n");
    world.run(["hook", "test"]).exits(1).says("new.txt:1");
    world.run(["hook", "test", "no-huge-files"]).ok();
}

#[test]
fn a_trial_leaves_the_working_copy_alone() {
    let world =
        with_hooks(json!({"format": {"event": "proposal", "run": "echo b >> a.txt && cat a.txt && false"}}));
    let world = world.file("a.txt", "a\n").commit();
    world.run(["hook", "test", "format"]).exits(1).says("a\nb");
    assert_eq!(world.read("a.txt"), "a\n");
}

#[test]
fn a_hook_that_hangs_or_cannot_start_blocks_in_every_dialect() {
    for dialect in ["nightcrew", "claude", "copilot", "cursor"] {
        let hook = |run, timeout| json!({"event": "before-tool", "run": run, "timeout": timeout, "dialect": dialect});
        let hooks = json!({"a": hook("sleep 600", 0.1), "b": hook("no-such-program", 99.0), "c": hook("sh gone.sh", 99.0)});
        let world = with_hooks(hooks).commit();
        for (name, cause) in [("a", "timed out"), ("b", "could not start"), ("c", "gone.sh does not exist")] {
            world.run(["hook", "test", name, "--command", "ls"]).exits(1).says(cause);
        }
    }
}

#[test]
fn a_personal_hooks_script_comes_from_the_config_folder() {
    let world = World::new()
        .file("hooks/check.sh", "echo the project; exit 1")
        .commit()
        .file(format!("{CONFIG}/hooks/check.sh"), "echo my own; exit 1")
        .file(format!("{CONFIG}/config.yml"), "hooks: {mine: {event: proposal, run: sh hooks/check.sh}}");
    world.run(["hook", "test", "mine"]).exits(1).says("my own");
}

#[test]
fn a_rewritten_call_is_judged_again() {
    let rewrite = json!({"hookSpecificOutput": {"updatedInput": {"command": "git push"}}});
    let world =
        with_hooks(json!({"a": {"event": "before-tool", "run": format!("echo '{rewrite}'")}})).commit();
    world.run(["hook", "test", "--command", "ls"]).exits(1).says("block-dangerous-commands");
}

#[test]
fn imported_hooks_keep_their_own_input_and_meaning() {
    let claude = json!({"PreToolUse": [{"matcher": "Bash", "hooks": [
        {"type": "command", "command": "\"$CLAUDE_PROJECT_DIR\"/scripts/check.sh"},
    ]}]});
    let plugin =
        json!({"PreToolUse": [{"hooks": [{"command": "${CLAUDE_PLUGIN_ROOT}/../scripts/check.sh"}]}]});
    let copilot = json!({"preToolUse": [{"type": "command", "bash": "./check.sh", "cwd": "scripts"}]});
    let cursor =
        |closed| json!({"beforeShellExecution": [{"command": "./scripts/check.sh", "failClosed": closed}]});
    let script = "#!/bin/sh\ninput=$(cat)\necho \"$input\" >&2\ncase $input in *say-one*) exit 1;; *say-two*) exit 2;; esac\n";
    for (file, hooks, field, one_blocks) in [
        (".claude/settings.json", claude, r#""tool_input":{"command":"say-two"}"#, false),
        ("plugin/hooks/hooks.json", plugin, r#""hook_event_name":"PreToolUse""#, false),
        (".github/hooks/check.json", copilot, r#""toolName":"bash""#, true),
        (".cursor/hooks.json", cursor(false), r#""hook_event_name":"beforeShellExecution""#, false),
        (".cursor/hooks.json", cursor(true), r#""command":"say-two""#, true),
    ] {
        let world = World::new()
            .file("nightcrew.yml", "# Ours\nbudget: 5\n")
            .file(file, json!({"version": 1, "hooks": hooks}).to_string())
            .executable("scripts/check.sh", script)
            .commit();
        world.run(["hook", "import", file]).ok().says("added to nightcrew.yml");
        world.run(["hook", "import", file]).ok().says("already has");
        assert!(world.read("nightcrew.yml").starts_with("# Ours\nbudget: 5\nhooks:\n"));

        world.run(["hook", "test", "--command", "ls"]).ok();
        world.run(["hook", "test", "--command", "say-one"]).exits(one_blocks.into());
        world.run(["hook", "test", "--command", "say-two"]).exits(1).says(field);
    }
}

#[test]
fn a_file_that_cannot_be_imported_changes_nothing() {
    let many: Vec<_> = (0..501).map(|n| json!({"command": format!("echo {n}")})).collect();
    let long = [json!({"command": "a\n".repeat(200_000)})];
    let [many, long] = [&many[..], &long].map(|hooks| json!({"hooks": {"stop": hooks}}).to_string());
    for (text, cause) in [
        (many.as_str(), "more than 500 hooks"),
        (long.as_str(), "larger than 1 MiB"),
        ("{\"hooks\": {\n\"stop\": [{'command': 'x'}]}}", "at line 2"),
        ("```json\n{}\n```", "a Markdown fence"),
        (r#"{"hooks": {"stop": [{"command": "x", "timeout": "n/a"}]}}"#, "not a number of seconds"),
        (r#"{"permissions": {}}"#, "missing field `hooks`"),
        (r#"{"hooks": {"preToolUse": [{"command": "x"}]}}"#, "--dialect"),
        (r#"{"hooks": {"sessionStart": [{"bash": "x"}]}}"#, "skipped a sessionStart hook"),
        (r#"{"hooks": {"preToolUse": [{"bash": "x", "matcher": "("}]}}"#, "unclosed group"),
    ] {
        let world = World::new().file("hooks.json", text);
        world.run(["hook", "import", "hooks.json"]).exits(2).says(cause);
        assert!(!world.exists("nightcrew.yml"));
    }
}
