//! What the user is told of other coding agents' files.

use serde_json::json;

use crate::support::*;

#[test]
fn doctor_names_each_agent_file_that_is_not_used_with_the_reason() {
    let hooks = json!({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]}});
    let world = World::new()
        .file("AGENTS.md", "Be brief. @.clinerules")
        .file(".clinerules", "Imported, and so used.")
        .file("CLAUDE.md", "Be long.")
        .file(".claude/agents/auditor.md", "Audit.")
        .file(".claude/commands/fix.md", "Used.")
        .file(".claude/settings.json", hooks.to_string())
        .file(".github/skills/broken/SKILL.md", "No frontmatter.")
        .file(".mcp.json", r#"{"mcpServers": {"nightcrew": {}}}"#)
        .commit();
    let named = || {
        let checks = world.run(["doctor", "--json"]).json()["checks"].as_array().unwrap().clone();
        let files = checks.iter().filter(|check| check["name"] == "agent-files");
        files.map(|check| check["detail"].as_str().unwrap().to_owned()).collect::<Vec<_>>()
    };
    let expected = [
        ".claude/agents: a mission has roles of its own",
        ".claude/settings.json: its hooks do not run until",
        "CLAUDE.md: not used: AGENTS.md comes first",
        ".github/skills/broken/SKILL.md: skipped: it has no `description`",
    ];
    let before = named();
    assert_eq!(before.len(), expected.len(), "{before:?}");
    before.iter().zip(expected).for_each(|(detail, part)| assert_has(detail, part));

    world.run(["hook", "import", ".claude/settings.json"]).ok();
    assert_lacks(&named().concat(), "settings.json");
}

#[test]
fn importing_a_sub_agent_names_the_fields_that_have_no_effect() {
    let world = World::new()
        .file("auditor.md", "---\ndescription: Audits.\ntools: Read, Grep\nmodel: opus\n---\nAudit.");
    world.run(["skill", "import", "auditor.md"]).ok().says("without its `tools`, `model`");
    world.run(["skill", "show", "auditor"]).ok().says("Audit.");
}

#[test]
fn a_hook_whose_script_is_missing_is_said_to_block_only_if_it_does() {
    for (event, matcher, command, is_async, blocks) in [
        ("PreToolUse", "Bash", "./gone.sh", false, true),
        ("PreToolUse", "Bash", "./gone.sh", true, false),
        ("PreToolUse", "Bash", "test ! -e gone.sh || ./gone.sh", false, false),
        ("PreToolUse", "WebFetch", "./gone.sh", false, false),
        ("PostToolUse", "Bash", "./gone.sh", false, false),
    ] {
        let handler = json!({"type": "command", "command": command, "async": is_async});
        let hooks = json!({"hooks": {event: [{"matcher": matcher, "hooks": [handler]}]}});
        let world = World::new().file("hooks.json", hooks.to_string()).commit();
        world.run(["hook", "import", "hooks.json"]).ok();
        world.run(["hook", "list"]).ok().says(if blocks { "will block" } else { "cannot run its script" });
        world.run(["hook", "test", "--command", "ls"]).exits(blocks.into());
    }
}
