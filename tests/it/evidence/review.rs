//! `nightcrew review`: findings that were reproduced, and suggestions that were tested.

use serde_json::json;

use super::*;

/// Breaks `double`, on line 10, which no test covers.
const BUG: &str = "sed 's/\\* 2/* 3/' calc.sh > new; mv new calc.sh";
const SHOWS_THE_BUG: &str = r#". ./calc.sh; double 2; [ "$(double 2)" = 4 ]"#;
const GOOD_DOUBLE: &str = "double() { echo $(($1 * 2)); }";

fn with(mut finding: Value, field: &str, text: &str) -> Value {
    finding[field] = text.into();
    finding
}

fn about_double() -> Value {
    finding("calc.sh", 10, "major", "wrong-factor")
}

fn comment_on(line: u32) -> Value {
    with(finding("calc.sh", line, "nit", "unclear"), "suggestion", &format!("# Line {line}.\n"))
}

fn first_line(world: &World) -> String {
    world.read("../out/report.md").lines().next().unwrap().to_owned()
}

fn reviewed_by(turns: impl IntoIterator<Item = Turn>) -> (ModelServer, World) {
    let model = ModelServer::new().agent("reviewer", turns);
    let world = project().model(&model);
    review(&world, BUG, &[]).exits(1);
    (model, world)
}

#[test]
fn a_failing_command_earns_the_label_and_a_working_fix_is_offered() {
    let finding = with(with(about_double(), "reproduce", SHOWS_THE_BUG), "suggestion", GOOD_DOUBLE);
    let (_, world) = reviewed_by([verdict(false, [finding])]);

    let finding = &verdict_of(&world)["findings"][0];
    assert_eq!(finding["reproduced"], "6\n(the command exited with status 1)");
    assert_eq!(
        (&finding["suggestion"], &finding["trial"]),
        (&json!(GOOD_DOUBLE), &json!({"result": "passed"}))
    );
    assert_has(&world.read("../out/report.md"), "*reproduced* · *passes with the suggestion*");
    let for_scripts = &world.read_json("../out/result.json")["findings"][0];
    assert_eq!(
        (&for_scripts["reproduced"], &for_scripts["reproduce_output"]),
        (&json!(true), &finding["reproduced"])
    );
}

#[test]
fn a_passing_command_sends_the_finding_back_and_drops_it_if_it_returns() {
    let false_alarm = with(finding("calc.sh", 1, "blocker", "false-alarm"), "reproduce", "sh tests/adds.sh");
    let findings = || [false_alarm.clone(), about_double()];
    let (model, world) = reviewed_by([verdict(false, findings()), verdict(false, findings())]);

    assert_has(&model.last("reviewer").news(), "It passes, so it shows no fault.");
    assert_eq!(verdict_of(&world)["findings"], json!([about_double()]));
    assert_has(&world.read("../out/report.md"), "A finding was dropped");
}

#[test]
fn a_command_that_fails_for_its_own_reasons_earns_nothing() {
    let commands = ["no-such-program", "if then (", "sh ./my-check.sh"];
    let mut findings = commands.map(|command| with(about_double(), "reproduce", command));
    findings[0]["reproduced"] = "Trust me.".into();
    let send = || verdict(false, findings.clone());
    let (model, world) = reviewed_by([write("my-check.sh", "exit 1"), send(), send()]);

    assert_eq!(model.last("reviewer").news().matches("It cannot run there.").count(), 3);
    assert_eq!(verdict_of(&world)["findings"], json!([about_double(), about_double(), about_double()]));
}

#[test]
fn suggestions_that_all_work_cost_one_run() {
    let (_, world) = reviewed_by([verdict(false, (2..8).map(comment_on))]);
    let findings = verdict_of(&world)["findings"].take();
    assert_eq!(
        findings.as_array().unwrap().iter().filter(|finding| finding["trial"]["result"] == "passed").count(),
        6
    );
    assert_eq!(runs(&world), "verify base verify");
    assert_has(&world.read("../out/report.md"), "`calc.sh:2` · *no test newly fails with the suggestion*");
}

#[test]
fn a_reviewers_edit_that_bends_a_test_is_not_offered() {
    let test = "def test_add():\n    assert add(1, 2) == 3\n";
    let turns = [
        write("test_a.py", "def test_add():\n    pass\n"),
        verdict(false, [finding("test_a.py", 2, "minor", "strict")]),
    ];
    let model = ModelServer::new().agent("reviewer", turns);
    let world = project().file("test_a.py", test).model(&model);
    let finding = &review(&world, BUG, &[]).exits(1).json()["findings"][0];
    assert_eq!(finding["suggestion"], Value::Null);
    assert_has(finding["trial"]["reason"].as_str().unwrap(), "it raises the flag `dropped-assertions`");
}

#[test]
fn a_suggestion_that_fails_is_taken_off_its_finding() {
    let suggest = |finding, text| with(finding, "suggestion", text);
    let findings = [
        comment_on(2),
        suggest(finding("calc.sh", 1, "minor", "style"), "add() { echo 0; }"),
        suggest(with(about_double(), "reproduce", SHOWS_THE_BUG), "double() { echo 5; }"),
        comment_on(3),
        suggest(finding("calc.sh", 2, "nit", "twice"), "# Again."),
        comment_on(99),
        suggest(finding("../outside", 1, "nit", "lost"), "text"),
    ];
    let (_, world) = reviewed_by([verdict(false, findings)]);

    let findings = verdict_of(&world)["findings"].take();
    let fates: Vec<_> = findings
        .as_array()
        .unwrap()
        .iter()
        .map(|finding| {
            assert_ne!(finding["suggestion"].is_string(), finding["trial"]["reason"].is_string());
            finding["trial"]["reason"].as_str().unwrap_or("offered")
        })
        .collect();
    let still_fails = format!("with it `{SHOWS_THE_BUG}` still fails");
    let expected = [
        "offered",
        "it breaks adds",
        &still_fails,
        "offered",
        "it overlaps another suggestion",
        "its lines are not in the file",
        "its path is no UTF-8 text file of the change",
    ];
    assert_eq!(fates, expected);
}

#[test]
fn the_reviewers_edits_become_suggestions_and_the_head_is_judged_without_them() {
    let mended = format!("# Sums.\n{CALC}");
    let edits = write("calc.sh", &mended).and(write("notes.txt", "A new file.\n"));
    let model = ModelServer::new().agent("reviewer", [edits, verdict(true, [about_double()])]);
    let world = project().file("tests/doubles.sh", expects("double 2", "4")).model(&model);
    let result = review(&world, BUG, &[]).exits(1).json();

    assert_eq!(
        (&result["reason"], &result["tests"]["new_failures"]),
        (&json!("tests-failed"), &json!(["doubles"]))
    );
    assert_eq!(result["commit"], world.git(["rev-parse", "HEAD"]));
    assert_eq!(world.git(["status", "--porcelain"]), "");
    assert_has(&model.last("reviewer").text(), "double 2 is not 4");
    let findings = &verdict_of(&world)["findings"];
    assert_eq!(
        (&findings[0]["suggestion"], &findings[0]["trial"]["result"]),
        (&json!(GOOD_DOUBLE), &json!("passed"))
    );
    assert_eq!((&findings[1]["rule"], &findings[1]["line"]), (&json!("reviewer-edit"), &json!(1)));
    assert_has(&world.read("../out/report.md"), "No suggestion can express");
}

#[test]
fn a_change_cannot_choose_its_own_test_command() {
    let model = ModelServer::new().agent("reviewer", [verdict(false, [])]);
    let world = project().model(&model);
    let result = review(&world, "echo > calc.sh; echo 'test: \"true\"' > nightcrew.yml", &[]).exits(1).json();
    assert_eq!(result["tests"]["new_failures"], json!(["adds"]));
    assert_has(&model.last("reviewer").text(), "`runner-config:nightcrew.yml`");
}

#[test]
fn in_a_mission_a_finding_is_reproduced_on_the_code_before_the_reviewers_fix() {
    let fixed = with(with(about_double(), "reproduce", SHOWS_THE_BUG), "suggestion", GOOD_DOUBLE);
    let model = lead(&format!("{BUG}; echo a > a.txt"))
        .agent("reviewer", [write("calc.sh", CALC), verdict(true, [fixed])]);
    let world = project().commit().model(&model);
    assert_eq!(mission(&world, &[]).ok().json()["green"], true);
    let finding = &verdict_of(&world)["findings"][0];
    assert_eq!((finding["reproduced"].is_string(), &finding["suggestion"]), (true, &Value::Null));
    assert_eq!(first_line(&world), "### ✅ Finished: 1 test passed, review approved");
}

#[test]
fn an_approval_stands_but_is_not_green_while_a_grave_finding_is_open() {
    let findings = [
        with(about_double(), "reproduce", SHOWS_THE_BUG),
        finding("calc.sh", 1, "blocker", "overflow"),
        finding("calc.sh", 2, "minor", "unclear"),
    ];
    let model = ModelServer::new().agent("reviewer", [write("calc.sh", CALC), verdict(true, findings)]);
    let world = project().model(&model);
    assert_eq!(review(&world, BUG, &[]).ok().json()["state"], "finished");
    assert_eq!(
        first_line(&world),
        "### ⚠️ Finished: 1 test passed, review approved, 1 blocker and 1 major finding open"
    );
    assert_has(&world.read("../out/report.md"), "⚠️ **Review:** approved");
}

#[test]
fn files_that_the_reviewer_was_not_shown_are_named() {
    let model = ModelServer::new();
    let world = project().model(&model);
    let change = r"seq 100000 > a.lock; printf '\0' > image.png; echo '# Small.' >> calc.sh";
    review(&world, change, &[]).ok();

    let told = model.last("reviewer").text();
    assert_has(&told, "+# Small.");
    assert_has(&told, "<files>\na.lock\n");
    let report = world.read("../out/report.md");
    assert_has(&report, "unless it opened them: a.lock");
    assert_has(&report, "being binary: image.png");
}
