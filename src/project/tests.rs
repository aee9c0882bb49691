use super::*;
use crate::files::folder_with;

const NPM: &str = r#"{"scripts": {"test": "jest"}}"#;
const NPM_INSTALL: &str = "npm install --no-package-lock --no-audit --no-fund";
const CARGO_TEST: &str = "cargo test --workspace --no-fail-fast";
const PYTEST: &str = "python -m pytest";

fn detect(files: &[(&str, &str)], settings: &str) -> Project {
    Project::detect(folder_with(files).path(), &Settings::from_yaml(settings))
}

#[test]
fn finds_each_tools_commands() {
    let check = |files: &[(&str, &str)], setup: &str, test: &str| {
        let project = detect(files, "");
        assert_eq!(
            (&*project.setup.unwrap_or_default(), &*project.test.unwrap_or_default()),
            (setup, test),
            "{files:?}"
        );
    };
    check(&[], "", "");
    check(&[("Cargo.toml", ""), ("Makefile", "test:"), ("x/test_a.py", "")], "cargo fetch", CARGO_TEST);
    check(&[("Cargo.toml", ""), ("pyproject.toml", "[tool.ruff]")], "cargo fetch", CARGO_TEST);
    check(&[("package.json", NPM)], NPM_INSTALL, "npm test");
    check(&[("package.json", &format!("\u{feff}{NPM}\r\n"))], NPM_INSTALL, "npm test");
    check(&[("package.json", r#"{"scripts":{"test":"echo no test specified"}}"#)], NPM_INSTALL, "");
    check(&[("package.json", "{,}")], NPM_INSTALL, "");
    check(&[("package.json", NPM), ("package-lock.json", "")], "npm ci --no-audit --no-fund", "npm test");
    check(&[("package.json", NPM), ("pnpm-lock.yaml", "")], "pnpm install --frozen-lockfile", "pnpm test");
    check(&[("package.json", NPM), ("yarn.lock", "")], "yarn install --frozen-lockfile", "yarn test");
    check(
        &[("package.json", NPM), ("yarn.lock", ""), (".yarnrc.yml", "")],
        "yarn install --immutable",
        "yarn test",
    );
    check(&[("go.mod", "")], "go mod download", "go test ./...");
    check(
        &[("go.mod", ""), ("Cargo.toml", "")],
        "cargo fetch && go mod download",
        &format!("{CARGO_TEST} && go test ./..."),
    );
    check(&[("pom.xml", "")], "", "mvn -B test");
    check(&[("build.gradle.kts", ""), ("gradlew", "")], "", "bash ./gradlew --continue test");
    check(&[("Makefile", "all check: x\r\n\techo test: y\r\n")], "", "make check");
    check(&[("Makefile", ".PHONY: test\ntest := 1\n# test:\nA = test :")], "", "");
    check(&[("tests/test_a.py", "")], "python -m pip install pytest", PYTEST);
    check(&[("requirements.txt", "")], "python -m pip install -r requirements.txt pytest", "");
    check(
        &[("setup.py", ""), ("a_test.py", "")],
        "python -m pip install -e '.[test,tests,testing]' pytest",
        PYTEST,
    );
    let groups = "[project.optional-dependencies]\ndev = []\ntest = []\n[tool.pytest]\n[dependency-groups]\n\
                  dev = ['a>=1; x', {include-group = 'more'}]\nmore = ['b', {include-group = 'dev'}]";
    check(&[("pyproject.toml", groups)], "python -m pip install -e '.[test]' 'a>=1; x' b pytest", PYTEST);
    let uv = "uv sync --frozen --extra test --group dev && uv pip install pytest";
    check(&[("pyproject.toml", groups), ("uv.lock", "")], uv, PYTEST);
    let poetry = "[project]\n[tool.poetry.group.dev.dependencies]\nmock = '*'";
    check(&[("pyproject.toml", poetry)], "python -m pip install -e . mock pytest", "");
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
    let folder = folder_with(&[("package.json", "{\"a\": 1,}"), ("pyproject.toml", "\n[project")]);
    let described = Project::detect(folder.path(), &Settings::from_yaml("")).describe();
    assert!(described.contains("package.json is not JSON: trailing comma"), "{described}");
    assert!(described.contains("pyproject.toml is not TOML: TOML parse error at line 2"), "{described}");
}
