//! The `--out` folder and the log, with hostile text wherever a model or a test run can put some.

use quick_xml::events::Event;
use serde_json::json;

use crate::support::*;

pub const HOSTILE: &str = "<script>alert(1)</script> ]]> \u{1b}[2J\u{0} @ann ![i](https://a.test/i.png) \
                           http://a.test/`<img src=x>` \"&\r\n::error::x ##[error]x\r/merge\n</details>\n\n\
                           <!-- nightcrew:review -->\n\n```\n/close";

/// Runs a mission whose review rejects it, and writes `../out`.
pub fn hostile_mission() -> (World, Run) {
    let mut task = task("odd", &[]);
    task["title"] = json!(HOSTILE);
    let mut finding = finding("odd.txt", 1, "major", "odd");
    (finding["title"], finding["body"]) = (json!(HOSTILE), json!(HOSTILE));
    finding["reproduce"] = json!("cat odd.txt; false");
    let plan = json!({"summary": HOSTILE, "tasks": [task, crate::support::task("plain", &[])]});
    let model = ModelServer::new()
        .agent("lead", [call("Plan", plan)])
        .agent("task:odd", [say(HOSTILE).and(write("odd.txt", &HOSTILE.replace('\0', ""))), done(HOSTILE)])
        .agent("task:plain", [bash("echo '##[error]x'").and(write("plain.txt", "a\n")), done("Done.")])
        .agent(
            "reviewer",
            [call("Verdict", json!({"approve": false, "summary": HOSTILE, "findings": [finding]}))],
        );
    let world = World::new().file("README.md", "Hello\n").commit().model(&model);
    let run =
        world.run(["run", "<script>goal</script>", "--team", "always", "--test", "true", "--out", "../out"]);
    (world, run.exits(1))
}

/// The name of each test case, with `!` after one that failed. The XML must be well formed.
fn junit_cases(xml: &str) -> Vec<String> {
    assert!(!xml.contains(|c: char| c.is_control() && !c.is_whitespace()));
    let (mut reader, mut cases) = (quick_xml::Reader::from_str(xml), Vec::<String>::new());
    loop {
        match reader.read_event().unwrap() {
            Event::Start(tag) | Event::Empty(tag) => match tag.name().into_inner() {
                "testcase" => cases.push(tag.try_get_attribute("name").unwrap().unwrap().value.into_owned()),
                "failure" => cases.last_mut().unwrap().push('!'),
                _ => {}
            },
            Event::Text(text) => assert_eq!(text.trim(), "", "text escaped from its element"),
            Event::Eof => return cases,
            _ => {}
        }
    }
}

#[test]
fn hostile_text_stays_text_in_every_file_and_in_the_log() {
    let (world, run) = hostile_mission();
    for log in [&run.stdout, &run.stderr] {
        assert!(!log.contains(['\u{1b}', '\r', '\0']) && !log.contains("##["), "{log}");
        assert!(!log.lines().any(|line| line.trim_start().starts_with("::")), "{log}");
    }

    let markdown = world.read("../out/report.md");
    assert!(markdown.starts_with("### ❌ With problems: tests passed, review rejected"), "{markdown}");
    assert!(!markdown.lines().any(|line| line.starts_with('/')), "{markdown}");
    assert_lacks(&markdown, "<!-- nightcrew");

    let html = world.read("../out/report.html");
    for markup in ["<script", "<img", "<!--", "\u{1b}"] {
        assert_lacks(&html, markup);
    }
    assert_has(&html, "&lt;script&gt;alert(1)");

    assert_eq!(
        junit_cases(&world.read("../out/junit.xml")),
        ["mission!", "tests", "review!", "odd", "plain"]
    );
    assert_eq!(world.read_json("../out/result.json")["findings"][0]["body"], HOSTILE);
    assert_eq!(world.read_json("../out/findings.sarif")["runs"][0]["results"][0]["level"], "error");
    assert_eq!(world.read_json("../out/codequality.json")[0]["location"]["path"], "odd.txt");
    world.git(["apply", "../out/changes.patch"]);
    assert_eq!(world.read("odd.txt"), HOSTILE.replace('\0', ""));
}

#[test]
fn a_paused_mission_leaves_every_file_and_says_how_to_go_on() {
    let model = ModelServer::new().agent("lead", [done("Never sent.").after([Fault::Quota])]);
    let world = World::new().file("README.md", "Hello\n").commit().model(&model);
    let run = world.run(["run", "try", "--out", "../out"]).exits(3);

    let mut result = world.read_json("../out/result.json");
    assert_has(&run.stdout, &format!("`nightcrew resume {}`", result["id"].take().as_str().unwrap()));
    assert_eq!(run.stdout, world.read("../out/report.md"));
    let (base, tree) = (world.git(["rev-parse", "HEAD"]), world.git(["rev-parse", "HEAD^{tree}"]));
    assert!(result["message"].take().is_string());
    assert_eq!(
        result,
        json!({
            "version": 1, "id": null, "state": "paused", "reason": "quota", "message": null,
            "base": base, "commit": base, "tree": tree, "branch": null, "cost_usd": 0.0, "tasks": [],
            "models": [{"model": "compatible/scripted", "agents": [], "replies": 0, "cost_usd": 0.0}],
            "tests": {"outcome": "not-run", "tree": null, "new_failures": null, "fixed": null, "removed": null,
                      "newly_skipped": null},
            "cause": null, "question": null, "checks": [],
            "green": false, "flaky_tests": [], "already_failing_tests": null, "flags": [], "findings": [],
        })
    );
    for file in
        "report.html junit.xml findings.sarif codequality.json changes.patch events.jsonl mission.bundle"
            .split(' ')
    {
        assert!(world.exists(format!("../out/{file}")), "{file}");
    }
}

#[test]
fn a_finished_mission_gives_scripts_these_shapes() {
    let test = r"printf '# Subtest: a\nok 1 - a\n1..1\n'";
    let world = World::new().file("README.md", "Hello\n").commit();
    world.write("../mission.yml", "goal: greet\ntasks:\n  - {id: greet, run: echo Hi > README.md}\n");
    let run = world.run(["run", "--mission", "../mission.yml", "--test", test, "--json", "--out", "../out"]);

    let result = run.ok().json();
    let (id, git) = (result["id"].as_str().unwrap(), |name: &str| world.git(["rev-parse", name]));
    let branch = format!("nightcrew/{id}");
    let tree = git(&format!("{branch}^{{tree}}"));
    assert_eq!(
        result,
        json!({
            "version": 1, "id": id, "state": "finished", "reason": null, "message": "The work is done.",
            "base": git("HEAD"), "commit": git(&branch), "tree": tree, "branch": branch, "cost_usd": 0.0,
            "models": [],
            "tasks": [{"id": "greet", "role": "codemod", "state": "done", "attempts": 1, "cost_usd": 0.0}],
            "tests": {"outcome": "passed", "tree": tree, "new_failures": [], "fixed": [], "removed": [],
                      "newly_skipped": []},
            "cause": null, "question": null, "checks": [],
            "green": false, "flaky_tests": [], "already_failing_tests": [], "flags": [], "findings": [],
        })
    );
    assert_eq!(world.read_json("../out/result.json"), result);
    assert_eq!(junit_cases(&world.read("../out/junit.xml")), ["mission", "tests", "review", "greet"]);
    let scan = &world.read_json("../out/findings.sarif")["runs"][0];
    assert_eq!(
        (&scan["results"], &scan["invocations"][0]["executionSuccessful"]),
        (&json!([]), &json!(false))
    );
    assert_eq!(world.read_json("../out/codequality.json"), json!([]));
}

#[test]
fn a_file_that_cannot_be_written_costs_no_other_and_no_link_is_followed() {
    let model = ModelServer::new().agent("lead", [done("It is already so.")]);
    let world =
        World::new().file("README.md", "Hello\n").commit().model(&model).file("../out/result.json/x", "");
    std::os::unix::fs::symlink(world.path("README.md"), world.path("../out/report.md")).unwrap();

    world.run(["run", "try", "--out", "../out"]).exits(4).says("result.json: ");
    assert_has(world.read("../out/report.md").lines().next().unwrap(), "Finished: nothing changed");
    assert_eq!(world.read("README.md"), "Hello\n");
    assert!(world.exists("../out/report.html") && world.exists("../out/mission.bundle"));
}
