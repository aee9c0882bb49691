//! `init --for` and `context --for`.

use serde_json::json;

use super::{each, skill};
use crate::support::*;

#[test]
fn setting_up_keeps_what_the_user_has() {
    let world = World::new()
        .file("AGENTS.md", "Ours.\n")
        .file(".agentrules", "More.")
        .file(".mcp.json", r#"{"mcpServers": {"db": {"command": "db"}}}"#)
        .file(".codex/config.toml", "# Ours\nmodel = \"x\"")
        .file(".kiro/settings/mcp.json", "{ broken")
        .file(".kiro/skills/code-review/SKILL.md", skill("code-review", "Ours."))
        .commit();
    let init = || world.run(["init", "--for", "claude,codex,kiro,antigravity", "--json"]).ok();
    init().says(".kiro/settings/mcp.json: left as it is");

    let server = json!({"command": "nightcrew", "args": ["mcp"]});
    assert_eq!(
        world.read_json(".mcp.json"),
        json!({"mcpServers": {"db": {"command": "db"}, "nightcrew": server}})
    );
    assert!(world.read(".codex/config.toml").starts_with("# Ours\nmodel = \"x\"\n[mcp_servers.nightcrew]\n"));
    assert!(world.read("AGENTS.md").starts_with("Ours.\n"));
    assert_has(&world.read(".claude/rules/nightcrew.md"), "- .agentrules");
    assert_eq!(world.read(".kiro/settings/mcp.json"), "{ broken");
    assert_has(&world.read(".kiro/skills/code-review/SKILL.md"), "Ours.");
    assert_eq!(init().json()["written"], json!([]));

    // The advice to start a team is not for the team's own agents.
    let shown = world.run(["rule", "show", "--json"]).ok().json();
    assert_eq!(shown["sources"], json!(["AGENTS.md", ".agentrules"]));
    assert_lacks(shown["text"].as_str().unwrap(), "team_");
    assert_eq!(each(&world.run(["skill", "list", "--json"]).ok().json()["warnings"], "file"), [""; 0]);
}

#[test]
fn context_says_whether_another_agent_is_set_up() {
    let world = World::new().file("CLAUDE.md", "Read anyway.").file(".agentrules", "Not yet.").commit();
    let survey = || {
        let context = world.run(["context", "--for", "claude", "--json"]).ok().json();
        assert_eq!(context["setup"]["rules_file"], ".claude/rules/nightcrew.md");
        (context["setup"]["set_up"] == true, each(&context["items"], "status")[..4].join(" "))
    };
    assert_eq!(survey(), (false, "not-installed loaded not-installed not-installed".into()));
    world.run(["init", "--for", "claude"]).ok();
    assert_eq!(survey(), (true, "loaded loaded on-demand listed".into()));
    world.run(["context", "--for", "codex"]).ok().says("nightcrew init --for codex");
}

#[test]
fn another_agent_s_copy_of_a_skill_counts_only_once_it_is_edited() {
    let world = World::new().file(".claude/skills/ours/SKILL.md", skill("ours", "Go.")).commit();
    world.run(["init", "--for", "claude,codex"]).ok();
    let custom = || {
        let listed = world.run(["skill", "list", "--library", "custom", "--json"]).ok().json();
        assert_eq!(listed["warnings"], json!([]));
        each(&listed["skills"], "source").join(" ")
    };
    let copy = ".agents/skills/code-review/SKILL.md";
    world.write(copy, world.read(copy).replace('\n', "\r\n"));
    assert_eq!(custom(), ".claude/skills/ours/SKILL.md");

    world.run(["skill", "duplicate", "safe-refactor"]).ok();
    world.write(copy, world.read(copy) + "Check the changelog too.\n");
    let personal = "~/.config/nightcrew/skills/safe-refactor/SKILL.md";
    assert_eq!(custom(), format!("{copy} .claude/skills/ours/SKILL.md {personal}"));
}
