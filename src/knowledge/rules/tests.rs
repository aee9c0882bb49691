use super::*;
use crate::knowledge::fixture::Fixture;

fn sources(selection: &Selection) -> Vec<&str> {
    selection.items.iter().map(|item| item.source.as_str()).collect()
}

fn start(rules: &Rules, targets: &[&str]) -> Selection {
    let targets: Vec<_> = targets.iter().map(|target| (*target).to_owned()).collect();
    rules.for_paths(&targets, &mut SentRules::default())
}

#[test]
fn every_kind_of_file_applies_where_it_says() {
    let everywhere = [
        ("~/.deepcode/AGENTS.md", "x"),
        ("~/.config/nightcrew/AGENTS.md", "x"),
        ("AGENTS.md", "x"),
        (".github/copilot-instructions.md", "x"),
        (".cursorrules", "x"),
        ("yuli.md", "x"),
        (".cursor/rules/always.mdc", "---\nglobs: *.go\nalwaysApply: true\n---\nx"),
        (".claude/rules/all.md", "x"),
        (".ai/rules/team.md", "x"),
        (".agentrules", "x"),
    ];
    let narrow = [
        ("CLAUDE.md", "shadowed"),
        (".cursor/rules/manual.mdc", "---\ndescription: By hand\nglobs:\n---\nx"),
        (".cursor/rules/ts.mdc", "---\nglobs: *.{ts,tsx}\nalwaysApply: false\n---\nx"),
        (".claude/rules/api.md", "---\npaths:\n  - api/**/*.rs\n---\nx"),
        (".github/instructions/sql.instructions.md", "---\napplyTo: \"**/*.sql,db/\"\n---\nx"),
        ("api/.agentrules", "x"),
        ("api/v1/DEEPCODE.md", "x"),
        ("api/v1/CLAUDE.md", "shadowed"),
        ("api/v1/[id].rs", ""),
        ("web/.cursor/rules/css.mdc", "---\nglobs: styles/*.css\n---\nx"),
        ("web/app.tsx", ""),
    ];
    let knowledge = Fixture::with(&[&everywhere[..], &narrow].concat()).load();
    assert_eq!(knowledge.warnings, []);

    let api = [".claude/rules/api.md", "api/.agentrules", "api/v1/DEEPCODE.md"];
    for (target, expected) in [
        ("README.md", &[][..]),
        ("apix/new.rs", &[]),
        ("api/v1/[id].rs", &api),
        ("./api/", &api),
        ("**/*.rs", &api),
        ("api/new.txt", &["api/.agentrules"]),
        ("web", &[".cursor/rules/ts.mdc"]),
        ("new/*.ts", &[".cursor/rules/ts.mdc"]),
        ("web/styles/a.css", &["web/.cursor/rules/css.mdc"]),
        ("db/seed.csv", &[".github/instructions/sql.instructions.md"]),
    ] {
        let expected = [&everywhere.map(|(path, _)| path)[..], expected].concat();
        assert_eq!(sources(&start(&knowledge.rules, &[target])), expected, "{target}");
    }
}

#[test]
fn a_folders_rules_come_once_when_it_is_touched() {
    let rules =
        Fixture::with(&[("AGENTS.md", "root"), ("a/AGENTS.md", "a"), ("a/b/AGENTS.md", "b")]).load().rules;
    let mut sent = SentRules::default();
    assert_eq!(sources(&rules.for_paths(&[], &mut sent)), ["AGENTS.md"]);
    assert_eq!(rules.on_touch(".", &mut sent), Selection::default());
    assert_eq!(sources(&rules.on_touch("a", &mut sent)), ["a/AGENTS.md"]);
    assert_eq!(sources(&rules.on_touch("./x/../a/b/c.rs", &mut sent)), ["a/b/AGENTS.md"]);
    assert_eq!(rules.on_touch("a/b/d.rs", &mut sent), Selection::default());
}

#[test]
fn a_huge_root_file_starves_no_other() {
    let huge = "A rule. ".repeat(5 << 17);
    let files = [("AGENTS.md", huge.as_str()), (".ai/rules/team.md", "Team."), ("a/.agentrules", "Near.")];
    let selection = start(&Fixture::with(&files).load().rules, &["a/x"]);
    assert!(selection.text.contains("Team.") && selection.text.contains("Near."));
    assert!(selection.text.len() < BUDGET + 1024);
    assert_eq!(selection.cuts().map(|cut| cut.file).collect::<Vec<_>>(), ["AGENTS.md"]);
}

#[test]
fn the_main_instructions_keep_a_part_however_many_nearer_rules_there_are() {
    let (main, near) = ("Main. ".repeat(BUDGET), "Near. ".repeat(BUDGET));
    let files = [
        ("AGENTS.md", &*main),
        (".cursorrules", "Short."),
        (".ai/rules/a.md", &near),
        ("a/.agentrules", &near),
    ];
    let selection = start(&Fixture::with(&files).load().rules, &["a/x"]);
    let kilobytes: Vec<_> = selection.items.iter().map(|item| (item.status, item.bytes >> 10)).collect();
    assert_eq!(kilobytes, [(Status::Cut, 8), (Status::Loaded, 0), (Status::Dropped, 0), (Status::Cut, 24)]);
}

#[test]
fn a_narrow_rule_that_did_not_fit_comes_when_its_folder_is_touched() {
    let long = "x".repeat(BUDGET);
    let rules = Fixture::with(&[("a/b/.agentrules", &long), ("c/.agentrules", "Later.")]).load().rules;
    let mut sent = SentRules::default();
    let first = rules.for_paths(&["a".into(), "c".into()], &mut sent);
    assert_eq!(
        first.items.iter().map(|item| item.status).collect::<Vec<_>>(),
        [Status::Dropped, Status::Loaded]
    );
    assert!(rules.on_touch("c/x", &mut sent).text.contains("Later."));
}

#[test]
fn imports_stay_in_the_repository_and_end() {
    let fixture = Fixture::with(&[
        (
            "CLAUDE.md",
            "@docs/a.md @docs/b.md @../home/secret.md @~/secret.md @.git/config @gone.md @types/node",
        ),
        ("docs/a.md", "A @b.md"),
        ("docs/b.md", "B @../CLAUDE.md"),
        (".git/config", "SECRET"),
        ("~/secret.md", "SECRET"),
    ]);
    let knowledge = fixture.load();
    assert_eq!(sources(&start(&knowledge.rules, &[])), ["CLAUDE.md", "docs/a.md", "docs/b.md"]);
    assert!(knowledge.warned("docs/b.md", "@../CLAUDE.md was not imported: it leads back"));
    assert!(knowledge.warned("CLAUDE.md", "@gone.md was not imported: there is no such file"));
    assert_eq!(knowledge.warnings.iter().filter(|warning| warning.message.contains("outside")).count(), 3);
    assert_eq!(knowledge.warnings.len(), 5);
}

#[test]
fn a_bad_file_is_named_and_the_next_takes_its_place() {
    let fixture = Fixture::with(&[
        ("CLAUDE.md", "\u{feff}Kept.\r\n"),
        (".cursor/rules/glob.mdc", "---\nglobs: src/[a\n---\nx"),
        ("~/secret.md", "SECRET"),
    ]);
    fixture.link("AGENTS.md", "missing.md");
    fixture.link(".agentrules", fixture.path("~/secret.md"));
    fixture.link(".cursorrules", "CLAUDE.md");
    let knowledge = fixture.load();
    assert_eq!(sources(&start(&knowledge.rules, &[])), ["CLAUDE.md", ".cursor/rules/glob.mdc"]);
    assert_eq!(knowledge.rules.all()[0].text, "Kept.");
    assert!(knowledge.warned("AGENTS.md", "does not exist"));
    assert!(knowledge.warned(".agentrules", "outside"));
    assert!(knowledge.warned(".cursor/rules/glob.mdc", "applied to every file"));
}
