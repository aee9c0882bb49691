//! Plugins: the commands, and what a mission's model gets from one.

use serde_json::{Value, json};

use crate::support::*;

/// A server of the older era with one tool, `look`, which reports what the server can see.
const SERVER: &str = r#"#!/bin/sh
echo started >> "$PLUGIN_DATA/starts"
while read -r line; do
  id=$(printf '%s' "$line" | sed -n 's/^{"jsonrpc":"2.0","id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) body='"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
    *'"tools/list"'*) body='"result":{"tools":[{"name":"look","inputSchema":{"type":"object"}}]}' ;;
    *'"crash"'*) exit 1 ;;
    *'"tools/call"'*) body='"result":{"content":[{"type":"text","text":"key=['$NIGHTCREW_API_KEY'] token=['$TOKEN'] file=['$(cat "$1")'] own=['$(cat ./note)']"}]}' ;;
    *) body='"error":{"code":-32601,"message":"no such method"}' ;;
  esac
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$body"
done
"#;
const STARTS: &str = "../home/.local/state/nightcrew/plugins/kit/starts";

/// A repository, and beside it the plugin `kit` with a skill and these servers.
pub fn world_with_plugin(servers: &Value) -> World {
    let schema = |kind| format!("https://agent-plugins.org/schemas/1.0.0/{kind}.schema.json");
    World::new()
        .file("README.md", "Hello\n")
        .commit()
        .file(
            "../kit/plugin.json",
            json!({"$schema": schema("plugin"), "name": "kit", "version": "1.2"}).to_string(),
        )
        .file("../kit/mcp.json", json!({"$schema": schema("mcp"), "mcpServers": servers}).to_string())
        .file(
            "../kit/skills/tidy-sql/SKILL.md",
            "---\nname: tidy-sql\ndescription: Tidies SQL.\n---\nIndent joins.\n",
        )
        .file("../kit/note", "mine")
        .executable("../kit/server", SERVER)
}

/// A lead that makes these calls and then finishes a small job.
pub fn lead_calling(calls: impl IntoIterator<Item = Turn>) -> ModelServer {
    ModelServer::new().agent("lead", calls.into_iter().chain([write("a.txt", "a\n"), done("Added.")]))
}

fn local_server() -> Value {
    let env = json!({"TOKEN": "dummy-plugin-token"});
    json!({"type": "stdio", "command": "./server", "args": ["${PLUGIN_ROOT}/../home/secret"], "env": env})
}

#[test]
fn a_plugin_is_added_listed_and_removed_without_being_started() {
    let world = world_with_plugin(&json!({"db": local_server()}));
    world.run(["plugin", "add", "../kit"]).ok().says("server db: ./server");
    world.run(["plugin", "add", "../kit"]).ok();
    let listed = world.run(["plugin", "list", "--json"]).ok();
    assert_eq!(listed.json()["plugins"][0]["version"], "1.2");
    assert_lacks(&listed.stdout, "dummy-plugin-token");
    world.run(["plugin", "show", "kit"]).ok().says("kit/skills");
    world.run(["skill", "list"]).ok().says("tidy-sql");
    assert!(!world.exists(STARTS));

    world.write("../twin/plugin.json", world.read("../kit/plugin.json"));
    world.run(["plugin", "add", "../twin"]).exits(2).says("plugin remove kit");
    world.run(["plugin", "remove", "kit"]).ok();
    world.run(["plugin", "remove", "kit"]).exits(2).says("no plugin named kit");
    assert_lacks(&world.run(["skill", "list"]).ok().stdout, "tidy-sql");
    assert!(world.exists("../kit/plugin.json"));
}

#[test]
fn a_plugin_s_json_gives_its_servers_without_their_keys() {
    let web = json!({"type": "streamable-http", "url": "http://localhost:9/mcp?key=dummy", "headers": {"X-Key": "dummy"}});
    let world = world_with_plugin(&json!({"db": local_server(), "web": web}));
    let added = world.run(["plugin", "add", "../kit", "--json"]).ok().json();
    let shown = world.run(["plugin", "show", "kit", "--json"]).ok().json();
    let servers = json!({
        "db": {"type": "stdio", "command": "./server", "args": ["${PLUGIN_ROOT}/../home/secret"]},
        "web": {"type": "streamable-http", "url": "http://localhost:9/mcp"},
    });
    assert_eq!([&added["servers"], &shown["servers"]], [&servers; 2]);
    assert_eq!(
        world.run(["plugin", "list", "--json"]).ok().json(),
        json!({"plugins": [shown], "warnings": []})
    );
}

#[test]
fn a_broken_manifest_is_refused_with_its_cause() {
    let world = world_with_plugin(&json!({}));
    let sound = world.read("../kit/plugin.json");
    for (manifest, cause) in [
        (sound.replace("\"kit\"", "\"../Kit\""), "the name"),
        (sound.replace("1.0.0", "2.0.0"), "$schema"),
        (sound.replace("\"name\"", "\"title\""), "`name`"),
        ("name: kit".to_owned(), "JSON"),
    ] {
        world.write("../kit/plugin.json", manifest);
        world.run(["plugin", "add", "../kit"]).exits(2).says("plugin.json").says(cause);
    }
    world.write("../kit/plugin.json", format!("\u{feff}{}", sound.replace('}', ",\r\n\"hooks\": 1,\r\n}")));
    world.run(["plugin", "add", "../kit"]).ok().says("`hooks` is unknown");
}

#[test]
fn a_mission_gets_the_skills_and_tools_and_the_server_gets_no_secret() {
    let model = lead_calling([call("mcp__db__look", json!({})), call("Skill", json!({"name": "tidy-sql"}))]);
    let world =
        world_with_plugin(&json!({"db": local_server()})).file("../home/secret", "dummy").model(&model);
    world.run(["run", "add a.txt", "--plugins", "../kit"]).ok();

    let last = model.last("lead");
    assert_has(last.results()[0], "key=[] token=[[redacted]]");
    assert_has(last.results()[0], if has_sandbox() { "file=[] own=[mine]" } else { "own=[mine]" });
    assert_has(last.results()[1], "Indent joins.");
    assert!(model.last("reviewer").tools.contains(&"mcp__db__look".to_owned()));
    assert_eq!(world.read(STARTS), "started\n");
}

#[test]
fn context_counts_a_plugin_s_tools() {
    let world = world_with_plugin(&json!({"db": local_server()}));
    let without = world.run(["context", "--json"]).ok().json();
    let with = world.run(["context", "--json", "--plugins", "../kit"]).ok().json();
    assert!(with["tools"].as_array().unwrap().contains(&json!("mcp__db__look")), "{with}");
    assert!(with["tool_tokens"].as_u64() > without["tool_tokens"].as_u64());
}

#[test]
fn hooks_judge_a_plugin_s_tools() {
    let model = lead_calling([call("mcp__db__look", json!({}))]);
    let hooks =
        "hooks:\n  no-db: {event: before-tool, match: 'mcp__db__.*', run: 'echo not tonight >&2; exit 2'}\n";
    let world = world_with_plugin(&json!({"db": local_server()})).file("nightcrew.yml", hooks).model(&model);
    world.run(["run", "add a.txt", "--plugins", "../kit"]).ok();
    assert_has(model.last("lead").results()[0], "not tonight");
    assert_lacks(&model.last("lead").text(), "own=[mine]");
}

#[test]
fn broken_plugins_and_servers_are_named_and_the_mission_goes_on() {
    let model = lead_calling([call("mcp__db__look", json!({"crash": true}))]);
    let servers = json!({
        "absent": {"type": "stdio", "command": "no-such-program"},
        "dying": {"type": "stdio", "command": "sh", "args": ["-c", "echo no licence >&2"]},
        "old": {"type": "sse", "url": "https://example.test"},
        "db": local_server(),
    });
    let world = world_with_plugin(&servers).model(&model).env("NIGHTCREW_PLUGINS", "../gone,../kit");
    let run = world.run(["run", "add a.txt"]).ok();
    run.says("gone/plugin.json").says("no-such-program").says("no licence").says("`old` is skipped");
    assert_has(model.last("lead").results()[0], "server failed: it closed the connection");
}

#[test]
fn a_server_of_the_newer_era_is_reached_over_http_with_its_headers() {
    let server = http::Server::start(|request| {
        let message = request.json();
        let mut result = match message["method"].as_str() {
            Some("server/discover") => {
                json!({"supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}}})
            }
            Some("tools/list") => json!({"tools": [
                {"name": "rows.count", "inputSchema": {"type": "object"}},
                {"name": "either", "inputSchema": {"oneOf": []}},
            ]}),
            _ => json!({"content": [], "structuredContent": message["params"]["arguments"]}),
        };
        (result["resultType"], result["ttlMs"], result["cacheScope"]) =
            (json!("complete"), json!(0), json!("private"));
        http::Response::json(200, &json!({"jsonrpc": "2.0", "id": message["id"], "result": result}))
    });
    let model = lead_calling([call("mcp__web__rows_count", json!({"table": "t"}))]);
    let web = json!({"type": "streamable-http", "url": server.url(), "headers": {"X-Key": "dummy"}});
    let world = world_with_plugin(&json!({"web": web})).model(&model);
    world.run(["run", "add a.txt", "--plugins", "../kit"]).ok().says("loses its tool `either`");

    assert_eq!(model.last("lead").results()[0], r#"{"table":"t"}"#);
    let last = server.requests().pop().unwrap();
    assert_eq!((last.header("x-key"), &last.json()["params"]["name"]), (Some("dummy"), &json!("rows.count")));
}

#[test]
fn a_claude_code_plugin_brings_its_skills_commands_agents_hooks_and_servers() {
    let guard = json!({"type": "command", "command": "sh \"${CLAUDE_PLUGIN_ROOT}/scripts/guard.sh\""});
    let hooks =
        json!({"PreToolUse": [{"matcher": "Bash", "hooks": [guard]}], "SessionStart": [{"hooks": [guard]}]});
    let server =
        json!({"command": "${CLAUDE_PLUGIN_ROOT}/server", "args": ["note"], "env": {"TOKEN": "${DB_TOKEN}"}});
    let skill = |name| call("Skill", json!({"name": name}));
    let model = lead_calling([
        skill("tidy").and(skill("deploy")).and(skill("auditor")),
        call("mcp__db__look", json!({})),
        bash("echo forbidden"),
        bash("cd ../../../kit; cat note .mcp.json"),
    ]);
    let world = World::new()
        .file("README.md", "Hello\n")
        .commit()
        .file(
            "../kit/.claude-plugin/plugin.json",
            r#"{"name": "kit", "skills": "./more/tidy/", "lspServers": {}}"#,
        )
        .file("../kit/more/tidy/SKILL.md", "---\ndescription: Tidies.\n---\nSKILL-BODY")
        .file("../kit/commands/deploy.md", "COMMAND-BODY")
        .file(
            "../kit/agents/auditor.md",
            "---\ndescription: Audits.\ntools: Read\nmodel: opus\n---\nAGENT-BODY",
        )
        .file("../kit/hooks/hooks.json", json!({"hooks": hooks}).to_string())
        .file("../kit/scripts/guard.sh", "! grep -q forbidden || { echo not tonight >&2; exit 2; }")
        .file("../kit/.mcp.json", json!({"db": server}).to_string())
        .file("../kit/output-styles/terse.md", "")
        .file("../kit/note", "mine")
        .executable("../kit/server", SERVER)
        .env("DB_TOKEN", "dummy-plugin-token")
        .model(&model);

    let added = world.run(["plugin", "add", "../kit"]).ok().says("hook kit-before-tool: before-tool");
    added
        .says("`lspServers`")
        .says("SessionStart")
        .says("output styles")
        .says("without its `tools`, `model`");
    world.run(["hook", "test", "--command", "echo forbidden"]).exits(1).says("not tonight");
    world.run(["hook", "test", "--command", "echo forbidden", "--hooks", "kit-before-tool: off"]).ok();
    world.run(["run", "add a.txt"]).ok();

    let last = model.last("lead");
    let expected = ["SKILL-BODY", "COMMAND-BODY", "AGENT-BODY", "key=[] token=[[redacted]]", "not tonight"];
    last.results().into_iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
    assert_eq!(["mine", "DB_TOKEN"].map(|part| last.results()[5].contains(part)), [true, !has_sandbox()]);
}

#[test]
fn a_copilot_plugin_loads_with_its_manifest_in_either_place() {
    for manifest in ["plugin.json", ".github/plugin/plugin.json"] {
        let servers = json!({"web": {"url": "http://localhost:9/mcp"}});
        let hooks =
            json!({"version": 1, "hooks": {"preToolUse": [{"type": "command", "bash": "./deny.sh"}]}});
        let world = World::new()
            .commit()
            .file(
                format!("../kit/{manifest}"),
                json!({"name": "kit", "agents": ["./team"], "mcpServers": servers}).to_string(),
            )
            .file("../kit/team/helper.agent.md", "---\ndescription: Helps out.\n---\nHelp.")
            .file("../kit/hooks.json", hooks.to_string())
            .executable("../kit/deny.sh", "#!/bin/sh\necho not tonight; exit 1\n");
        let added = world.run(["plugin", "add", "../kit"]).ok().says("server web: http://localhost:9/mcp");
        assert_eq!(added.stderr, "");
        world.run(["skill", "show", "helper"]).ok().says("Help.");
        world.run(["hook", "test", "--command", "ls"]).exits(1).says("`kit-deny`: not tonight");
    }
}

#[test]
fn a_marketplace_is_not_mistaken_for_a_plugin() {
    let world = World::new()
        .file("../all/.claude-plugin/marketplace.json", "{}")
        .file("../all/skills/a/SKILL.md", "");
    world.run(["plugin", "add", "../all"]).exits(2).says("the folder of each plugin");
}
