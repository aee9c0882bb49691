//! What the first release stored on a user's machine still opens.
//!
//! The archive holds a home and a repository as commit `7d8f34b` left them: three notes, one of them confirmed; a
//! finished mission, from whose review a rule was learned; and a mission that was paused with one task merged and the
//! other half done. It is never made anew.

use serde_json::{Value, json};

use crate::checkpoints::worker;
use crate::support::*;

/// Makes it look as if all had been stored in this folder, today. Two folders are named after a path, and findings
/// expire after 30 days.
const UNPACK: &str = r#"
cd .. && tar -xzf "$0" --no-same-owner
grep -rl @ROOT@ home | xargs sed -i "s|@ROOT@|$PWD|g"
root=$PWD && cd home/.local/state/nightcrew
sed -i -E "s/\"at\":[0-9]+/\"at\":$(date +%s)000/" checkouts/*/evidence.jsonl
mv checkouts/* "checkouts/$(printf %s "$root/repo" | sha256sum | cut -c 1-16)"
cd missions/*-8882
mv repo.git/worktrees/* "repo.git/worktrees/$(printf %s "$PWD/worktrees/1" | git hash-object --stdin | cut -c 1-12)"
"#;

fn unpacked() -> World {
    let world = World::without_repository();
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/it/missions/version_1.tar.gz");
    Run::of(world.program("sh").args(["-ec", UNPACK, archive])).ok();
    world
}

#[test]
fn a_paused_mission_goes_on_in_the_middle_of_its_task() {
    let model = ModelServer::new().agent("task:second", worker("second", None));
    let world = unpacked().model(&model);
    assert_eq!(world.run(["status", "20261230-015120-73c7", "--json"]).json()["state"], "finished");

    world.run(["resume"]).ok();

    let files = ["first", "second", "README"].map(|name| world.read(name));
    assert_eq!(files, ["first\n", "1\n2\n", "Hello\nNot committed yet\n"]);
    assert_eq!(Vec::from_iter(model.calls_of("task:second").iter().map(|call| call.turn)), [1, 2]);
    for remembered in ["Money is stored in cents", "Avoid `unchecked-input`"] {
        assert_has(&model.last("reviewer").text(), remembered);
    }
}

#[test]
fn notes_keep_their_confirmations_and_learned_rules_their_findings() {
    let world = unpacked();
    let listed = |command: [&str; 2], key: &str, fields: [&str; 2]| -> Value {
        let list = world.run(command.into_iter().chain(["--json"])).ok().json();
        list[key].as_array().unwrap().iter().map(|item| json!(fields.map(|field| &item[field]))).collect()
    };
    assert_eq!(
        listed(["memory", "list"], "notes", ["group", "confirmed"]),
        json!([["decisions", false], ["conventions", true], ["facts", false]])
    );
    assert_eq!(
        listed(["rule", "candidates"], "candidates", ["kind", "standing"]),
        json!([["unchecked-input", "learned"]])
    );
}
