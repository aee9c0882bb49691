use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;

fn import(path: &str, hooks: Value) -> Result<Import, Error> {
    read(Path::new(path), &json!({"version": 1, "hooks": hooks}).to_string(), None)
}

#[test]
fn the_dialect_is_told_from_the_file_or_asked_for() {
    for (path, hooks, dialect) in [
        ("h.json", json!({"Stop": [{"hooks": [{"command": "x"}]}]}), Some(Dialect::Claude)),
        ("h.json", json!({"preToolUse": [{"bash": "x"}]}), Some(Dialect::Copilot)),
        ("h.json", json!({"afterFileEdit": [{"command": "x"}]}), Some(Dialect::Cursor)),
        (".cursor/hooks.json", json!({"preToolUse": [{"command": "x"}]}), Some(Dialect::Cursor)),
        (".github/hooks/h.json", json!({"preToolUse": [{"command": "x"}]}), Some(Dialect::Copilot)),
        ("h.json", json!({"preToolUse": [{"command": "x"}]}), None),
    ] {
        assert_eq!(
            import(path, hooks.clone()).ok().map(|it| it.entries[0].dialect),
            dialect,
            "{path} {hooks}"
        );
    }
}

#[test]
fn a_handlers_options_carry_over() {
    let handler = json!({"bash": "./a.sh", "cwd": "my dir", "env": {"A": "$B c"}, "matcher": "bash|edit", "timeoutSec": "5"});
    let entry = &import("h.json", json!({"preToolUse": [handler]})).unwrap().entries[0];
    let expected = json!({
        "event": "before-tool", "match": "^(?:bash|edit)$", "run": "export A=\"$B c\"\ncd \"my dir\" || exit\n./a.sh",
        "timeout": 5, "dialect": "copilot", "event-name": "preToolUse",
    });
    assert_eq!((entry.name.as_str(), json!(entry)), ("copilot-a", expected));
}

#[test]
fn what_cannot_carry_over_is_named() {
    let stop = json!([{"hooks": [{"command": "x"}]}]);
    let others = json!([{"hooks": [{"type": "prompt"}, {"command": "x", "if": "Bash(git *)"}]}]);
    let hooks = json!({"Stop": stop, "SubagentStop": stop, "SessionStart": stop, "PreToolUse": others});
    let import = import("h.json", hooks).unwrap();
    assert_eq!(import.entries.len(), 1);
    assert_eq!(import.skipped.len(), 3);
    for (skipped, cause) in import.skipped.iter().zip(["\"prompt\"", "Bash(git *)", "SessionStart"]) {
        assert!(skipped.contains(cause), "{skipped}");
    }
}

#[test]
fn inserting_keeps_the_file_and_is_idempotent() {
    let entries = import("h.json", json!({"stop": [{"command": "x"}]})).unwrap().entries;
    for (text, name) in [
        ("", "cursor-proposal"),
        ("# mine\nbudget: 5", "cursor-proposal"),
        ("hooks: # mine\n    cursor-proposal: off\nbudget: 5\n", "cursor-proposal-2"),
    ] {
        let (edited, names) = insert(text, &entries).unwrap();
        assert_eq!(names, [name]);
        assert!(text.lines().all(|line| edited.lines().any(|kept| kept == line)), "{edited}");
        assert_eq!(insert(&edited, &entries).unwrap(), (edited, Vec::new()));
    }
    assert!(matches!(insert("hooks: {a: off}", &entries), Err(Error::Layout(_))));
}

crate::text::testing::seeded_proptest! {
    #[test]
    fn a_quoted_word_stays_one_word_and_runs_nothing(word in r#"([a é;'"`\\()]|\$\()*"#) {
        let quoted = quoted(&word);
        prop_assert!(crate::hooks::shell::parse(&quoted)[0].substitutions.is_empty());
        prop_assert_eq!(shlex::split(&quoted), Some(vec![word]));
    }
}
