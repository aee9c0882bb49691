use serde_json::json;

use super::*;
use crate::knowledge::Status;
use crate::knowledge::fixture::Fixture;
use crate::settings::Library;

fn skill(name: &str, description: &str) -> String {
    format!("---\nname: {name}\ndescription: {description}\n---\nBody of {name}.\n")
}

#[test]
fn the_nearest_skill_wins_its_name() {
    let places = [
        ".agents/skills",
        ".deepcode/skills",
        ".claude/skills",
        ".github/skills",
        "~/.config/nightcrew/skills",
        "~/.agents/skills",
        "~/.deepcode/skills",
        "~/.claude/skills",
        "~/plugin/skills",
    ];
    let fixture = Fixture::with(&[]);
    for (shadowed, place) in places.iter().rev().enumerate() {
        let path = format!("{place}/code-review/SKILL.md");
        fixture.write(&path, &skill("code-review", &format!("From {place}")));
        let knowledge = fixture.load();
        assert_eq!(knowledge.skills.get("code-review").unwrap().source, path);
        assert_eq!(knowledge.warnings.len(), shadowed);
    }
}

#[test]
fn commands_load_in_place_and_those_of_one_name_are_told_apart() {
    let fixture = Fixture::with(&[
        (".claude/commands/fix.md", "# Fix\n\nFix the issue $ARGUMENTS."),
        (".claude/commands/README.md", "Not a command."),
        (".claude/commands/web/fix.md", "Fix the page."),
        (".claude/commands/ship.md", "Loses to the skill."),
        (".claude/skills/ship/SKILL.md", &skill("ship", "Ships")),
        (
            "~/plugin/commands/lint.md",
            "---\ntools: Read\nmodel: inherit\n---\nRun ${CLAUDE_PLUGIN_ROOT}/lint.",
        ),
        ("~/second/commands/lint.md", "Lint in another way."),
    ]);
    let knowledge = fixture.load();
    let own = knowledge.skills.all().filter(|skill| skill.origin != Origin::BuiltIn);
    assert_eq!(own.map(|skill| &skill.name).join(" "), "fix lint second-lint ship web-fix");
    assert_eq!(knowledge.skills.get("fix").unwrap().description, "Fix the issue $ARGUMENTS.");
    let script = fixture.path("~/plugin").canonicalize().unwrap().join("lint");
    assert!(
        knowledge
            .skills
            .get("lint")
            .unwrap()
            .body()
            .unwrap()
            .starts_with(&format!("Run {}.", script.display()))
    );
    assert!(
        knowledge.warned(".claude/commands/ship.md", "is also named ship") && knowledge.warnings.len() == 1
    );
    assert!(knowledge.skills.partly_used[0].message.contains("without its `tools`:"));
}

#[test]
fn a_built_in_skill_is_listed_only_where_it_can_apply() {
    let narrow = ["gradle-java-build", "database-explorer", "ui-ux-design"];
    for (file, expected) in [
        ("main.go", [false; 3]),
        ("app/build.gradle.kts", [true, false, false]),
        ("db/migrations/0001.py", [false, true, false]),
        ("src/Page.tsx", [false, false, true]),
    ] {
        let skills = Fixture::with(&[(file, "")]).load().skills;
        assert_eq!(narrow.map(|name| skills.listing(&[]).text.contains(name)), expected, "{file}");
        assert!(skills.listing(&["ui-ux-design".into()]).text.contains("ui-ux-design"));
    }
}

#[test]
fn library_picks_whose_skills_load() {
    let mut fixture = Fixture::with(&[(".agents/skills/own/SKILL.md", &skill("own", "Mine"))]);
    for (library, expected) in
        [(Library::Both, [true, true]), (Library::Builtin, [false, true]), (Library::Custom, [true, false])]
    {
        fixture.library = library;
        let skills = fixture.load().skills;
        assert_eq!(["own", "code-review"].map(|name| skills.get(name).is_some()), expected);
    }
}

#[test]
fn odd_skills_load_and_broken_ones_are_named() {
    let fixture = Fixture::with(&[
        (
            ".agents/skills/folder/SKILL.md",
            "\u{feff}---\r\nname: PDF Tools\r\nversion: 2\r\ndescription: Use when: PDFs\r\n---\r\nGo.",
        ),
        (".agents/skills/folder/examples/SKILL.md", "A template."),
        (".agents/skills/group/nameless/SKILL.md", "---\ndescription: Deep\n---\n"),
        (".agents/skills/bare/SKILL.md", "No frontmatter."),
        (".agents/skills/lower/skill.md", &skill("lower", "x")),
    ]);
    let knowledge = fixture.load();
    let pdf = knowledge.skills.get("folder").unwrap();
    assert_eq!([&pdf.name, &pdf.description, &pdf.body().unwrap()], ["pdf-tools", "Use when: PDFs", "Go."]);
    assert!(knowledge.skills.get("nameless").is_some());
    assert!(knowledge.warned(".agents/skills/bare/SKILL.md", "no `description`"));
    assert!(knowledge.warned(".agents/skills/lower/skill.md", "SKILL.md"));
    assert_eq!(knowledge.warnings.len(), 2);
}

#[test]
fn the_built_in_skills_are_all_described_in_a_small_listing() {
    let knowledge = Fixture::with(&[("build.gradle", ""), ("a.sql", ""), ("a.html", "")]).load();
    let listing = knowledge.skills.listing(&[]);
    assert_eq!((listing.items.len(), &knowledge.skills.remarks), (20, &Vec::new()));
    assert!(listing.text.len() < 3_800 && !listing.text.contains("Also:"), "{}", listing.text.len());
    for name in knowledge.prompts.all().flat_map(|prompt| &prompt.skills) {
        knowledge.skills.require(name).unwrap();
    }
}

#[test]
fn a_thousand_skills_fit_the_budget_and_can_all_be_found() {
    let fixture = Fixture::with(&[]);
    for n in 0..1000 {
        let description = format!("Handles topic{n}x. {}", "More words. ".repeat(40));
        fixture.write(
            &format!(".agents/skills/skill-{n}/SKILL.md"),
            &skill(&format!("skill-{n}"), &description),
        );
    }
    let skills = fixture.load().skills;
    let listing = skills.listing(&["code-review".into()]);
    assert!(listing.text.len() < 8_500);
    assert!(listing.text.contains("<skills>\ncode-review: "));
    assert!(listing.items.iter().any(|item| item.name == "skill-999" && item.status == Status::OnDemand));
    assert!(skills.call(&json!({"name": "topic999x"})).unwrap().contains("skill-999: Handles"));
}

#[test]
fn a_dollar_loads_a_skill_only_at_the_start_of_a_word() {
    let found: Vec<_> =
        prompt::mentions("Use $a-b, ($c) and $d. 用$e做; not x$f, \\$g $HOME or $$h").collect();
    assert_eq!(found, ["a-b", "c", "d", "e"]);

    let manual = "---\ndescription: Ships\ndisable-model-invocation: true\n---\nShip it.";
    let fixture = Fixture::with(&[(".claude/skills/ship/SKILL.md", manual)]);
    let skills = fixture.load().skills;
    assert_eq!(skills.preloaded(&["costs $5 in $HOME"], &[]).text, "");
    assert_eq!(skills.preloaded(&["$ship"], &["ship".into()]).text.matches("Ship it.").count(), 1);
    assert!(!skills.listing(&[]).text.contains("ship:"));
    assert!(matches!(skills.call(&json!({"name": "ship"})), Err(Error::Manual(_))));
}

#[test]
fn the_tool_reads_only_the_skills_own_files() {
    let fixture = Fixture::with(&[
        ("~/.agents/skills/own/SKILL.md", &skill("own", "Mine")),
        ("~/.agents/skills/own/references/a.md", "Reference."),
        ("~/.agents/skills/own/.env", "SECRET"),
        ("~/secret", "SECRET"),
    ]);
    fixture.link("~/.agents/skills/own/link", fixture.path("~/secret"));
    let skills = fixture.load().skills;
    let read = |file: &str| skills.call(&json!({"name": "own", "file": file}));

    assert!(
        read("")
            .unwrap()
            .ends_with("Body of own.\n\nFiles, for the Skill tool's `file`: references/a.md\n</skill>")
    );
    assert!(read("references/a.md").unwrap().contains("Reference."));
    assert!(matches!(read("references/../.env"), Err(Error::File { cause: Unreadable::Hidden, .. })));
    for file in ["../../../secret", "link", "/"] {
        assert!(matches!(read(file), Err(Error::File { cause: Unreadable::Outside, .. })), "{file}");
    }
}
