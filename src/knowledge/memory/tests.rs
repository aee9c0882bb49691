use serde_json::json;

use super::*;
use crate::knowledge::fixture::Fixture;

const FILES: [(&str, &str); 4] = [
    (".ai/memory/MEMORY.md", "NOTE by hand"),
    (".ai/memory/decisions/db.md", "---\ndescription: NOTE on the database\n---\nThe long story."),
    (".ai/team.json", r#"[{"group": "Project facts", "text": "NOTE of the team"}]"#),
    (".deepcode/memory/old.md", "NOTE from DeepCode"),
];

#[test]
fn nothing_unconfirmed_reaches_a_model() {
    let knowledge = Fixture::with(&FILES).load();
    let memory = &knowledge.memory;
    assert_eq!(memory.index().text, "");
    assert_eq!(memory.call(&json!({"action": "list"}), None).unwrap(), "There are no notes.");
    assert!(matches!(memory.call(&json!({"action": "read", "name": "db"}), None), Err(Error::Unknown(_))));
    assert!(knowledge.warned(".ai/memory/decisions/db.md", "3 other notes"));
}

#[test]
fn the_index_has_a_line_for_each_note_and_the_tool_has_the_rest() {
    let mut fixture = Fixture::with(&FILES);
    fixture.trust = true;
    let memory = fixture.load().memory;
    let index = memory.index().text;
    assert_eq!(index.matches("NOTE").count(), 4);
    assert!(index.contains("may be stale") && !index.contains("long story"));
    for name in ["decisions/db", "db.md", ".ai/memory/decisions/db.md"] {
        assert!(memory.call(&json!({"action": "read", "name": name}), None).unwrap().contains("long story"));
    }
}

#[test]
fn an_edit_needs_confirming_again() {
    let fixture = Fixture::with(&FILES);
    let memory = fixture.load().memory;
    memory.all().iter().for_each(|note| memory.confirm(note).unwrap());
    fixture.write(".deepcode/memory/old.md", "NOTE from DeepCode, edited");
    fixture.write(".ai/memory/MEMORY.md", "\u{feff}NOTE by hand\r\n");

    let memory = fixture.load().memory;
    let unconfirmed: Vec<_> =
        memory.all().iter().filter(|note| !note.confirmed).map(|note| &note.name).collect();
    assert_eq!(unconfirmed, ["deepcode/old"]);
}

#[test]
fn saved_notes_are_confirmed_and_each_has_its_own_file() {
    let fixture = Fixture::with(&[]);
    let memory = fixture.load().memory;
    let save = |text: &str, root: Option<&Path>| {
        memory.call(&json!({"action": "save", "group": "conventions", "text": text}), root)
    };
    for ending in ["tabs.", "spaces.", "tabs."] {
        save(&format!("In every file of this project we indent with {ending}"), Some(&fixture.path("")))
            .unwrap();
    }
    assert!(matches!(save("x", None), Err(Error::ReadOnly)));
    assert!(matches!(save(" ", Some(&fixture.path(""))), Err(Error::Empty)));

    let notes = fixture.load().memory.notes;
    assert_eq!(
        notes.iter().map(|note| (note.group, note.confirmed)).collect::<Vec<_>>(),
        [(Group::Conventions, true); 2]
    );
}

#[test]
fn a_broken_team_entry_is_skipped_alone() {
    let team =
        r#"[{"group": "moods", "text": "x"}, "words", {"group": "decision", "text": "Kept", "by": "me"}]"#;
    let knowledge = Fixture::with(&[(".ai/team.json", team)]).load();
    assert_eq!(knowledge.memory.all().len(), 1);
    assert!(knowledge.warned(".ai/team.json", "entry 1 skipped: \"moods\" is not a group"));
    assert!(knowledge.warned(".ai/team.json", "entry 2 skipped"));
}

#[test]
fn too_many_team_entries_make_one_warning() {
    let knowledge = Fixture::with(&[(".ai/team.json", &json!(vec![1; MAX_NOTES + 1]).to_string())]).load();
    assert!(knowledge.warned(".ai/team.json", "more than 5000 entries"));
    assert_eq!(knowledge.warnings.len(), 1);
}

#[test]
fn team_memory_may_have_comments_and_trailing_commas() {
    let team = "// Ours\n[{\"group\": \"facts\", \"text\": \"See https://example.test/a,]\",},]";
    let memory = Fixture::with(&[(".ai/team.json", team)]).load().memory;
    assert_eq!(memory.all()[0].text, "See https://example.test/a,]");
}

#[test]
fn the_index_keeps_its_budget() {
    let entries: Vec<_> =
        (0..500).map(|n| json!({"group": "facts", "text": format!("{n} {}", "word ".repeat(99))})).collect();
    let mut fixture = Fixture::with(&[
        (".ai/team.json", &json!(entries).to_string()),
        (".ai/memory/MEMORY.md", &"x".repeat(50_000)),
    ]);
    fixture.trust = true;
    let index = fixture.load().memory.index();
    assert!(index.text.len() < 8_600 && index.text.contains("more notes not shown"));
    assert_eq!(index.cuts().count(), 1);
}
