//! Every event in a whole mission, with a scripted model.

use serde_json::{Value, json};

use crate::support::*;

const RUN: [&str; 4] = ["run", "change the project", "--unattended", "--json"];

fn project(settings: &Value, model: &ModelServer) -> World {
    World::new().file("README.md", "Hello\n").file("nightcrew.yml", settings.to_string()).model(model)
}

#[test]
fn guards_refuse_calls_and_let_ordinary_work_through() {
    let calls = bash("touch ran; git push nowhere")
        .and(call("Read", json!({"file_path": ".env"})))
        .and(write(".github/workflows/ci.yml", "on: push\n"))
        .and(bash("mkdir target && rm -rf target"))
        .and(write(".env.example", "KEY=\n"))
        .and(write("NOTES.md", "Heading\n=======\n"));
    let model = ModelServer::new().agent("lead", [calls, done("Done.")]);
    let world = project(&json!({}), &model).file(".env", "KEY=dummy-in-env\n").commit();

    world.run(RUN).ok();

    let told = model.last("lead");
    let guards = ["block-dangerous-commands", "dont-read-secrets", "protect-sensitive-files"];
    guards.iter().zip(told.results()).for_each(|(guard, result)| assert_has(result, guard));
    assert_lacks(&told.text(), "dummy-in-env");
    assert_eq!(
        ["ran", ".github", ".env.example", "NOTES.md"].map(|it| world.exists(it)),
        [false, false, true, true]
    );
}

#[test]
fn a_write_through_the_shell_is_caught_in_the_proposal() {
    for (guard, file, content) in [
        ("no-secrets-in-code", "a.txt", "printf 'key = AKIA%s\\n' DUMMYDUMMYDUMMY0"),
        ("no-conflict-markers", "a.txt", "echo '<<<<<<< ours'"),
        ("no-huge-files", "a.dat", "head -c 2000000 /dev/zero"),
        ("protect-sensitive-files", ".gitlab-ci.yml", "echo 'job:'"),
    ] {
        let mended = bash(&format!("rm {file}; echo b > b.txt"));
        let turns = [bash(&format!("{content} > {file}")), done("Done."), mended, done("Mended.")];
        let model = ModelServer::new().agent("lead", turns);
        let world = project(&json!({}), &model).commit();

        world.run(RUN).ok();

        assert_has(&model.calls_of("lead")[2].news(), guard);
        assert!(world.exists("b.txt") && !world.exists(file), "{guard}");
    }
}

#[test]
fn a_guard_that_is_off_lets_the_change_through() {
    let model = ModelServer::new().agent("lead", [write(".gitlab-ci.yml", "job:\n"), done("Done.")]);
    let world = project(&json!({"hooks": {"protect-sensitive-files": "off"}}), &model).commit();
    let report = world.run(["run", "do it", "--unattended"]).ok().stdout;
    assert_has(report.lines().next().unwrap(), "1 built-in hook off");
    assert_has(&report, "hooks off: protect-sensitive-files");
    assert_eq!(world.read(".gitlab-ci.yml"), "job:\n");
}

#[test]
fn tool_hooks_get_the_event_and_their_answers_reach_the_model() {
    let rewrite = json!({"hookSpecificOutput": {"updatedInput": {"command": "echo rewritten"}, "additionalContext": "advice"}});
    let hooks = json!({
        "refuse": {"event": "before-tool", "match": "Glob", "run": "cat; exit 1"},
        "hang": {"event": "before-tool", "match": "Grep", "run": "sleep 600", "timeout": 0.1},
        "missing": {"event": "before-tool", "match": "Read", "run": "sh gone.sh"},
        "rewrite": {"event": "before-tool", "match": "Bash", "run": format!("echo '{rewrite}'")},
        "object": {"event": "after-tool", "match": "Write", "run": "echo \"it says $(cat a.txt)\"; exit 1"},
    });
    let calls = call("Glob", json!({"pattern": "*.md"}))
        .and(call("Grep", json!({"pattern": "Hello"})))
        .and(call("Read", json!({"file_path": "README.md"})))
        .and(bash("echo original"))
        .and(write("a.txt", "written\n"));
    let model = ModelServer::new().agent("lead", [calls, done("Done.")]);
    let world = project(&json!({"hooks": hooks}), &model).commit();

    world.run(RUN).ok();

    let told = model.last("lead");
    let expected = [
        r#""tool_name":"Glob","tool_input":{"pattern":"*.md"}"#,
        "timed out",
        "gone.sh does not exist",
        "rewritten",
        "it says written",
    ];
    assert_eq!(told.results().len(), expected.len());
    told.results().iter().zip(expected).for_each(|(result, part)| assert_has(result, part));
    assert_has(told.results()[3], "advice");
    assert_eq!(world.read("a.txt"), "written\n");
}

#[test]
fn a_proposal_hook_sends_the_agent_back_and_what_it_formats_is_tested_and_delivered() {
    let hooks = json!({
        "changelog": {"event": "proposal", "run": "test -f CHANGES || { echo Add CHANGES.; exit 1; }"},
        "format": {"event": "proposal", "run": "tr a-z A-Z < a.txt > upper && mv upper a.txt"},
    });
    let turns = [write("a.txt", "quiet\n"), done("Done."), write("CHANGES", "a\n"), done("Done now.")];
    let model = ModelServer::new().agent("lead", turns);
    let world = project(&json!({"hooks": hooks, "test": "grep -q QUIET a.txt"}), &model).commit();

    let result = world.run(RUN).ok().json();

    assert_has(&model.calls_of("lead")[2].news(), "Add CHANGES.");
    assert_eq!(world.read("a.txt"), "QUIET\n");
    assert_eq!((&result["tests"]["outcome"], &result["tests"]["tree"]), (&json!("passed"), &result["tree"]));
}

#[test]
fn before_authorize_can_stop_a_result() {
    let hooks = json!({"freeze": {"event": "before-authorize", "run": "grep -o '\"files\":.*'; exit 1"}});
    let model = ModelServer::new().agent("lead", [write("a.txt", "a\n"), done("Done.")]);
    let world = project(&json!({"hooks": hooks}), &model).commit();

    let result = world.run(RUN).exits(1).json();

    assert_eq!((&result["state"], &result["reason"]), (&json!("with-problems"), &json!("hook-blocked")));
    assert_has(result["message"].as_str().unwrap(), r#""files":["a.txt"]"#);
    assert!(!world.exists("a.txt"));
}

#[test]
fn the_last_two_events_cannot_change_the_result_and_after_apply_waits_for_approval() {
    let hooks = json!({
        "meddle": {"event": "before-authorize", "run": "echo changed > a.txt; true"},
        "tell": {"event": "after-apply", "run": "echo \"applied $(cat a.txt)\"; echo changed > a.txt; exit 1"},
    });
    let model = ModelServer::new().agent("lead", [write("a.txt", "tested\n"), done("Done.")]);
    let world = project(&json!({"hooks": hooks}), &model).commit();

    assert_lacks(&world.run(["run", "change the project"]).ok().to_string(), "applied tested");
    world.run(["approve"]).says("applied tested");

    assert_eq!(world.read("a.txt"), "tested\n");
}

#[test]
fn an_agent_that_edits_a_hook_or_the_settings_changes_nothing_about_its_run() {
    let settings =
        json!({"hooks": {"check": {"event": "before-tool", "match": "Write", "run": "sh check.sh"}}});
    let turns = [
        bash("echo 'exit 0' > check.sh; echo 'library: custom' > nightcrew.yml"),
        write("a.txt", "a\n"),
        done("Done."),
        bash("for it in check.sh nightcrew.yml; do git show HEAD:$it > $it; done; echo b > b.txt"),
        done("Put back."),
    ];
    let model = ModelServer::new().agent("lead", turns);
    let world = project(&settings, &model).file("check.sh", "echo the trusted script; exit 1\n").commit();

    world.run(RUN).ok();

    let calls = model.calls_of("lead");
    assert_has(&calls[2].news(), "the trusted script");
    assert_has(&calls[3].news(), "protected files: check.sh, nightcrew.yml");
    assert_eq!(world.git(["status", "--short"]), "?? b.txt");
}

#[test]
fn a_codemod_is_judged_like_an_agent() {
    let world = World::new().file("m.yml", "tasks: [{id: a, run: 'echo job: > .gitlab-ci.yml'}]").commit();
    world.run(["run", "--mission", "m.yml", "--unattended"]).exits(1).says("protect-sensitive-files");
    assert!(!world.exists(".gitlab-ci.yml"));
}
