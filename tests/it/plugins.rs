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
