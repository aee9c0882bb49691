//! Detection, from files to commands.

mod checks;
mod commands;
mod sharing;

use super::*;
use crate::files::folder_with;
use crate::settings::Settings;

type Files<'a> = &'a [(&'a str, &'a str)];

const NPM: &str = r#"{"scripts": {"test": "jest"}}"#;
const CI: &str = ".github/workflows/ci.yml";

fn detect(files: Files<'_>, settings: &str) -> Project {
    Project::detect(folder_with(files).path(), &Settings::from_yaml(settings))
}

/// A workflow with one job that runs these lines.
fn ci(lines: &[&str]) -> String {
    let steps: Vec<_> = lines.iter().map(|line| serde_json::json!({"run": line})).collect();
    serde_json::json!({"on": ["pull_request"], "jobs": {"ci": {"steps": steps}}}).to_string()
}

#[test]
fn settings_win_and_decide_whose_python_runs() {
    let python = [("setup.py", "")];
    assert_eq!(detect(&python, "").python, Python::Own);
    assert_eq!(detect(&python, "setup: off").python, Python::Inherited);
    assert_eq!(detect(&[], "setup: pip install x").python, Python::Own);
    assert_eq!(detect(&[("test_a.py", "")], "test: sh check").python, Python::Unused);
    let described = detect(&python, "setup: off\ntest: tox").describe();
    assert_eq!(described, "detected pip; no setup command; test `tox`");
}

#[test]
fn a_manifest_that_does_not_parse_is_named() {
    let described =
        detect(&[("package.json", "{\"a\": 1,}"), ("pyproject.toml", "\n[project")], "").describe();
    assert!(described.contains("package.json is not JSON: trailing comma"), "{described}");
    assert!(described.contains("pyproject.toml is not TOML: TOML parse error at line 2"), "{described}");
}

#[test]
fn detection_falls_short_only_where_the_main_tests_would_not_run() {
    for (files, lines, falls_short) in [
        (&[("package.json", NPM)][..], &["npm test", "npx playwright test"][..], false),
        (&[("setup.py", ""), ("test_a.py", "")], &["nox -s tests"], false),
        (&[("setup.py", ""), ("test_a.py", "")], &["python tools/run_tests.py"], true),
        (&[("package.json", NPM)], &["npm test", "cd x && mix test"], true),
        (&[("package.json", "{}")], &[], true),
        (&[("build.zig", "")], &[], true),
        (&[("README", "")], &[], false),
    ] {
        let workflow = ci(lines);
        let project = detect(&[files, &[(CI, &workflow)]].concat(), "");
        assert_eq!(project.shortfall().is_some(), falls_short, "{files:?} {lines:?}");
    }
}

#[test]
fn a_ci_file_reads_the_same_however_it_was_saved_and_scripts_may_call_each_other() {
    let gitlab = "\u{feff}lint:\r\n  script:\r\n    - !reference [.a, b]\r\n    - make a\r\n";
    let project = detect(
        &[("go.mod", ""), (".gitlab-ci.yml", gitlab), ("Makefile", "a: b\r\nb: a\r\n\tgo vet ./x\r\n")],
        "",
    );
    assert_eq!(Vec::from_iter(project.checks.values()), ["make a"]);
}
