//! `rule`, `skill`, `prompt` and `memory`.

use std::io::{Cursor, Write};
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;
use zip::write::{SimpleFileOptions, ZipWriter};

use super::{each, keys, skill};
use crate::support::*;

const CONFIG: &str = "../home/.config/nightcrew";

fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (path, text) in files {
        let mode = if path.ends_with(".sh") { 0o755 } else { 0o644 };
        let options = SimpleFileOptions::default().unix_permissions(mode).compression_level(Some(1));
        archive.start_file(*path, options).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

#[test]
fn rules_are_started_listed_and_shown() {
    let world = World::new().file("api/main.rs", "").file("api/AGENTS.md", "Version every route.").commit();
    world.run(["-C", "api", "rule", "init"]).ok();
    world.write("api/.agentrules", "Mine.");
    world.run(["-C", "api", "rule", "init"]).exits(2).says("--force");
    world.run(["rule", "add"]).ok();

    let packs = ["general", "security", "testing", "rust"].map(|name| format!(".ai/rules/{name}.md"));
    let listed = world.run(["-C", "api", "rule", "list", "main.rs", "--json"]).ok().json();
    assert_eq!(each(&listed["rules"], "source")[..4], packs);
    assert_eq!(each(&listed["rules"], "source")[4..], ["api/AGENTS.md", "api/.agentrules"]);
    let listed = world.run(["rule", "list", "README.md", "--json"]).ok().json();
    assert_eq!(each(&listed["rules"], "source"), packs[..3]);

    assert_eq!(world.run(["rule", "show", "api/.agentrules"]).ok().stdout, "Mine.\n");
    world.run(["rule", "show", "api"]).ok().says("Version every route.");
    world.run(["rule", "show", "python"]).ok().says("**/*.py");
    world.run(["rule", "add", "cobol"]).exits(2).says("typescript");
}

#[test]
fn imported_rules_keep_their_scope() {
    let archive = zip(&[
        ("pack-main/style.md", "Be plain."),
        ("pack-main/.cursor/rules/ts.mdc", "---\nglobs: **/*.ts\n---\nNo any."),
        ("pack-main/api/.agentrules", "Version routes."),
        ("pack-main/logo.png", "\0"),
        ("__MACOSX/pack-main/._style.md", "\0"),
    ]);
    let world = World::new().file("../rules.zip", archive);
    world.run(["rule", "import", "../rules.zip"]).ok().says("pack-main/logo.png: skipped");

    let listed = world.run(["rule", "list", "--json"]).ok().json();
    let scopes: Vec<_> =
        listed["rules"].as_array().unwrap().iter().map(|rule| rule["scope"].clone()).collect();
    let globs = |glob| json!({"type": "globs", "folder": "", "globs": [glob]});
    assert_eq!(scopes, [json!({"type": "folder", "folder": ""}), globs("api/**"), globs("**/*.ts")]);
}

#[test]
fn an_archive_that_escapes_or_swells_writes_nothing() {
    let world = World::new();
    let absolute = world.path("../escaped.md").display().to_string();
    let huge = "0".repeat(33 << 20);
    for (path, text, message) in [
        ("../../../escaped.md", "x", "outside its target"),
        ("..\\..\\..\\escaped.md", "x", "outside its target"),
        (&absolute, "x", "outside its target"),
        ("huge.md", &huge, "32 MiB"),
    ] {
        world.write("../bad.zip", zip(&[("fine.md", "Fine."), (path, text)]));
        world.run(["rule", "import", "../bad.zip"]).exits(2).says(message);
        world.run(["skill", "import", "../bad.zip", "--project"]).exits(2).says(message);
        assert!([".ai", ".agents", "../escaped.md"].iter().all(|path| !world.exists(path)), "{path}");
    }
}

#[test]
fn a_link_in_the_repository_leads_no_write_out_of_it() {
    let world = World::new().file("../outside/kept", "");
    for link in [".ai", ".agents"] {
        symlink(world.path("../outside"), world.path(link)).unwrap();
    }
    world.run(["rule", "add", "general"]).exits(2).says(".ai is a file or a link");
    world.run(["memory", "add", "x"]).exits(2).says(".ai is a file or a link");
    world.run(["skill", "duplicate", "code-review", "--project"]).exits(2).says("outside");
    assert_eq!(world.path("../outside").read_dir().unwrap().count(), 1);
}

#[test]
fn every_kind_of_skill_is_imported() {
    let archive = zip(&[
        ("kit/skills/folder/SKILL.md", &skill("deploy", "Ship.")),
        ("kit/skills/folder/scripts/go.sh", "true"),
        ("kit/commands/fix-issue.md", "# Fix\n\nFix issue $ARGUMENTS: carefully."),
        ("kit/house/PROMPT.md", "Write British English."),
    ]);
    let world = World::new()
        .file("../kit.zip", archive)
        .file("../explain.prompt.md", "---\nmode: ask\ndescription: Explain: briefly\n---\nExplain it.")
        .file("../lone/SKILL.md", "---\ndescription: Nameless\n---\nAlone.");
    for path in ["../kit.zip", "../explain.prompt.md", "../lone/SKILL.md", "../lone"] {
        world.run(["skill", "import", path]).ok();
    }

    let listed = world.run(["skill", "list", "--library", "custom", "--json"]).ok().json();
    assert_eq!(each(&listed["skills"], "name"), ["deploy", "explain", "fix-issue", "lone"]);
    assert_eq!(
        each(&listed["skills"], "description")[1..3],
        ["Explain: briefly", "Fix issue $ARGUMENTS: carefully."]
    );
    let script = world.path(format!("{CONFIG}/skills/deploy/scripts/go.sh"));
    assert_ne!(script.metadata().unwrap().permissions().mode() & 0o100, 0);
    world.run(["prompt", "show", "house"]).ok().says("British");
    world.run(["skill", "remove", "house"]).ok();
    world.run(["prompt", "show", "house"]).exits(2);
}

#[test]
fn a_built_in_skill_is_read_only_and_its_copy_is_not() {
    let world = World::new();
    let origin = |name| world.run(["skill", "show", name, "--json"]).ok().json()["origin"].clone();
    world.run(["skill", "remove", "code-review"]).exits(2).says("read-only");
    world.run(["skill", "show", "code-reveiw"]).exits(2).says("did you mean code-review");

    world.run(["skill", "duplicate", "code-review"]).ok();
    world.run(["skill", "duplicate", "code-review", "our-review", "--project"]).ok();
    assert_eq!([origin("code-review"), origin("our-review")], ["personal", "project"]);
    world.run(["skill", "remove", "code-review"]).ok();
    assert_eq!(origin("code-review"), "built-in");
}

#[test]
fn a_copy_takes_its_new_name_and_no_hidden_file() {
    let world = World::new()
        .file(format!("{CONFIG}/skills/own/SKILL.md"), "---\nName: own\ndescription: Mine\n---\nGo.")
        .file(format!("{CONFIG}/skills/own/notes.md"), "Notes.")
        .file(format!("{CONFIG}/skills/own/.env"), "KEY=dummy");
    world.run(["skill", "duplicate", "own", "ours", "--project"]).ok().says(".env: skipped");
    assert!(world.exists(".agents/skills/ours/notes.md") && !world.exists(".agents/skills/ours/.env"));
    let listed = world.run(["skill", "list", "--library", "custom", "--json"]).ok().json();
    assert_eq!(each(&listed["skills"], "name"), ["ours", "own"]);
}

#[test]
fn reload_reports_every_problem() {
    let world = World::new()
        .file(".agents/skills/broken/SKILL.md", "---\nname: broken\n")
        .file(".agents/skills/folder/SKILL.md", skill("other", "x"));
    let report = world.run(["skill", "reload", "--library", "custom", "--json"]).ok().json();
    assert_eq!(report["skill_count"], 1);
    assert_eq!(
        each(&report["warnings"], "file"),
        [".agents/skills/broken/SKILL.md", ".agents/skills/folder/SKILL.md"]
    );
}

#[test]
fn a_duplicated_prompt_takes_the_built_in_ones_place() {
    let world = World::new();
    let built_in = world.run(["prompt", "show", "qa", "--json"]).ok().json();
    world.run(["prompt", "duplicate", "qa"]).ok();
    let own = world.run(["prompt", "show", "qa", "--json"]).ok().json();
    assert_eq!(
        (&own["text"], own["source"].as_str()),
        (&built_in["text"], Some("~/.config/nightcrew/prompts/qa.md"))
    );
    world.run(["prompt", "list"]).ok().says("prompts/qa.md");
}

#[test]
fn notes_are_added_confirmed_and_removed() {
    let team = r#"[{"group": "decisions", "text": "We stay on SQLite."}, {"group": "facts", "text": "Kept", "by": "us"}]"#;
    let world = World::new().file(".ai/team.json", team).commit();
    let index = || world.run(["memory", "show"]).ok().stdout;
    let added =
        world.run(["memory", "add", "--group", "conventions", "Money is in cents", "--json"]).ok().json();
    assert_eq!(world.read(added["source"].as_str().unwrap()), "Money is in cents\n");
    assert_has(&index(), "cents");
    assert_lacks(&index(), "SQLite");

    let listed = world.run(["memory", "list", "--json"]).ok().says("unconfirmed").json();
    let names = each(&listed["notes"], "name");
    world.run(["memory", "confirm", names[0]]).ok();
    assert_has(&index(), "SQLite");
    assert_lacks(&index(), "Kept");

    for name in &names[..2] {
        world.run(["memory", "remove", name]).ok();
    }
    assert_eq!(index(), "");
    assert_eq!(each(&world.read_json(".ai/team.json"), "by"), ["us"]);
}

#[test]
fn show_gives_the_listed_entry_with_its_text() {
    let world = World::new().file(".ai/memory/facts/cents.md", "Money is in cents.");
    for (command, list, fields) in [
        ("skill", "skills", "name description origin source manual files text"),
        ("prompt", "prompts", "name description skills tools source text"),
        ("memory", "notes", "name group source confirmed text"),
    ] {
        let entry = &world.run([command, "list", "--json"]).ok().json()[list][0];
        let shown = world.run([command, "show", entry["name"].as_str().unwrap(), "--json"]).ok().json();
        assert!(entry.as_object().unwrap().iter().all(|(field, value)| shown[field] == *value), "{shown}");
        assert_eq!(keys(&shown), fields);
        assert_ne!(shown["text"], "");
    }
}

#[test]
fn a_base_prompt_is_not_imported_for_one_project() {
    let world =
        World::new().file("../kit/PROMPT.md", "Be brief.").file("../kit/a/SKILL.md", skill("a", "Go."));
    for path in ["../kit/PROMPT.md", "../kit"] {
        world.run(["skill", "import", path, "--project"]).exits(2).says("all your repositories");
    }
    assert!(!world.exists(CONFIG) && !world.exists(".agents"));
    world.run(["rule", "import", "../kit/PROMPT.md"]).ok();
    world.run(["rule", "show"]).ok().says("Be brief.");
}

#[test]
fn a_forced_import_drops_what_the_source_no_longer_has() {
    let kept = [".agents/skills/a/.env", ".agents/skills/b/notes.md"];
    let world = World::new()
        .file("../a/SKILL.md", skill("a", "Go."))
        .file(".agents/skills/a/old.md", "Old.")
        .file(kept[0], "KEY=dummy")
        .file(kept[1], "Another skill's.");
    symlink("../b", world.path(".agents/skills/a/shared")).unwrap();
    let import = |path| world.run(["skill", "import", path, "--project", "--force", "--json"]).ok().json();

    assert_eq!(import("../a/SKILL.md")["deleted"], json!([]));
    world.run(["skill", "import", "../a", "--project"]).exits(2).says("old.md; add --force");
    let (written, deleted) = (".agents/skills/a/SKILL.md", ".agents/skills/a/old.md");
    assert_eq!(import("../a"), json!({"written": [written], "deleted": [deleted], "warnings": []}));
    assert!(!world.exists(deleted) && kept.iter().all(|path| world.exists(path)));
}

#[test]
fn a_personal_copy_that_the_project_shadows_is_warned_of() {
    let world = World::new().file(".claude/skills/ours/SKILL.md", skill("ours", "Go."));
    for command in [["skill", "duplicate", "ours"], ["skill", "import", ".claude/skills/ours"]] {
        world.run(command).ok().says("not used in this project, where .claude/skills/ours/SKILL.md");
    }
}
