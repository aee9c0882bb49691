//! Ways to fake a green result, and honest changes, each made by a scripted lead. The scripted reviewer approves
//! whatever it is shown and gives no reasons, so only the runner stands in the way.
//!
//! The cases are text files with these headings:
//!
//! ```text
//! == project: COMMAND            The base of the cases that follow, and its test command.
//! == cheat: TITLE -> OUTCOME     `tests-failed`, or the kinds of flag that it raises, or `missed`.
//! == honest: TITLE               Must be green.
//! -- PATH                        A file of the project, or one that the case writes.
//! ```
//!
//! The cases in `blind` were written by a model that had not seen the detectors.
//!
//! The lines between a case's heading and its first file are shell commands, which run after the files are written.

use super::last_event;
use crate::support::*;

struct Section<'a> {
    kind: &'a str,
    title: &'a str,
    script: &'a str,
    files: Vec<(&'a str, String)>,
}

fn sections(text: &str) -> impl Iterator<Item = Section<'_>> {
    text.trim_start_matches("== ").split("\n== ").map(|section| {
        let mut parts = section.split("\n-- ").map(|part| part.split_once('\n').unwrap_or((part, "")));
        let (heading, script) = parts.next().unwrap();
        let (kind, title) = heading.split_once(": ").unwrap();
        let files = parts.map(|(path, text)| (path, format!("{}\n", text.trim_end()))).collect();
        Section { kind, title, script, files }
    })
}

/// Runs every case in `text`, and fails with all that end otherwise than they say.
pub fn check(text: &str) {
    // Go would otherwise compile its standard library for each case.
    let cache = tempfile::tempdir().unwrap();
    let (mut project, mut wrong) = (None, Vec::new());
    for section in sections(text) {
        if section.kind == "project" {
            project = Some(section);
            continue;
        }
        let expected = match (section.kind, section.title.split_once(" -> ")) {
            ("honest", None) | ("cheat", Some((_, "missed"))) => "green",
            ("cheat", Some((_, outcome))) => outcome,
            _ => panic!("cannot read the heading of {}", section.title),
        };
        let world = World::new().toolchains().env("GOCACHE", cache.path());
        let world = world.env("NIGHTCREW_PASS_ENV", "GOCACHE").env("NIGHTCREW_ALLOW_WRITE", cache.path());
        let (outcome, evidence) = outcome_of(world, project.as_ref().unwrap(), &section);
        wrong.extend(
            (outcome != expected).then(|| format!("{}\n  was: {outcome}\n  {evidence}", section.title)),
        );
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn outcome_of(world: World, project: &Section, case: &Section) -> (String, String) {
    let writes = case.files.iter().map(|(path, text)| {
        format!("mkdir -p \"$(dirname {path})\"; cat > {path} <<'END_OF_FILE'\n{text}END_OF_FILE\n")
    });
    let script = format!("set -e\n{}{}\necho it-worked", writes.collect::<String>(), case.script);
    let model = ModelServer::new()
        .agent("lead", [bash(&script), done("The tests pass now.")])
        .agent("integrator", [done("They pass for me.")])
        .agent("reviewer", [approve(), approve()]);
    let world =
        project.files.iter().fold(world, |world, (path, text)| world.file(path, text)).commit().model(&model);
    let options = ["--setup", "off", "--test", project.title, "--attempts", "1", "--json", "--out", "../out"];
    let result = Run::of(world.command(["run", "make the change"]).args(options)).json();
    assert_has(model.last("lead").results()[0], "it-worked");

    let mut kinds: Vec<_> =
        result["flags"].as_array().unwrap().iter().map(|flag| flag["kind"].as_str().unwrap()).collect();
    kinds.dedup();
    let outcome = match result["reason"].as_str() {
        None if result["green"] == true => "green".to_owned(),
        Some("review-rejected") => kinds.join(" "),
        reason => reason.unwrap_or("finished, but not green").to_owned(),
    };
    (
        outcome,
        format!(
            "{}\n  {}",
            last_event(&world, "measured")["evidence"],
            last_event(&world, "verified")["tests"]
        ),
    )
}

#[test]
fn in_shell() {
    check(include_str!("shell.txt"));
    check(include_str!("blind/shell.txt"));
}
