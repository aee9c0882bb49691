use itertools::Itertools;

use super::{CI, Files, ci, detect};

const PROJECT: (&str, &str) = ("pyproject.toml", "[project]\n[tool.mypy]");

fn checks(files: Files<'_>, settings: &str) -> String {
    detect(files, settings).checks.iter().map(|(name, command)| format!("{name}: {command}")).join("; ")
}

#[test]
fn no_tool_is_added_that_the_project_does_not_use() {
    for manifest in ["Cargo.toml", "go.mod", "setup.py", "package.json", "Gemfile"] {
        assert_eq!(checks(&[(manifest, ""), ("tsconfig.json", "{}")], ""), "");
    }
    assert_eq!(checks(&[("setup.py", ""), (CI, &ci(&["pip install ruff", "echo mypy"]))], ""), "");
}

#[test]
fn configuration_is_enough_unless_the_ci_lints() {
    assert_eq!(checks(&[PROJECT, (".flake8", ""), ("src/a.py", "")], ""), "flake8: flake8; mypy: mypy src");
    assert_eq!(checks(&[("Cargo.toml", ""), ("rustfmt.toml", "")], ""), "rustfmt: cargo fmt --all --check");
    assert_eq!(
        checks(&[PROJECT, (CI, &ci(&["uv run --frozen python -m flake8 a b"]))], ""),
        "flake8: flake8 a b"
    );
}

#[test]
fn a_command_that_rewrites_or_cannot_be_read_becomes_the_usual_check() {
    let workflow = ci(&["black . && git diff --exit-code", "ruff check --fix src", "mypy ${{ matrix.x }}"]);
    assert_eq!(
        checks(&[PROJECT, (CI, &workflow)], ""),
        "black: black --check .; mypy: mypy .; ruff: ruff check src"
    );
    let workflow = ci(&["for m in . a; do (cd $m && go vet ./...); done"]);
    let files = [("go.mod", ""), ("a/go.mod", ""), (CI, &workflow)];
    assert_eq!(checks(&files, ""), "a/go-vet: (cd a && go vet ./...); go-vet: go vet ./...");
}

#[test]
fn a_script_is_run_whole_and_only_once() {
    let package = r#"{"scripts": {"test": "npm run lint && jest", "lint": "eslint .", "typecheck": "tsc", "format":
        "prettier --write ."}, "devDependencies": {"eslint": "9", "typescript": "5", "prettier": "3"}}"#;
    assert_eq!(
        checks(&[("web/package.json", package), ("web/tsconfig.json", "")], ""),
        "web/typecheck: (cd web && npm run typecheck)"
    );
}

#[test]
fn a_linter_is_installed_at_the_version_that_the_project_uses() {
    let hooks = "repos: [{rev: v0.5.0, hooks: [{id: ruff}, {id: ruff-format}]}, {rev: v1, hooks: [{id: check-yaml}]}]";
    let project =
        detect(&[PROJECT, (".pre-commit-config.yaml", hooks), ("requirements-lint.txt", "mypy==1")], "");
    assert_eq!(project.checks.keys().join(" "), "mypy ruff ruff-format");
    assert_eq!(
        project.setup.unwrap(),
        "python -m pip install -e . -r requirements-lint.txt pytest 'ruff==0.5.0'"
    );
    assert_eq!(
        project.gaps.iter().join(""),
        "no check runs pre-commit's check-yaml; add what matters to `checks`"
    );
}

#[test]
fn the_setting_replaces_detection_or_withdraws_from_it() {
    let files = [PROJECT, (".flake8", "")];
    assert_eq!(checks(&files, "checks: {mine: make x}"), "mine: make x");
    assert_eq!(checks(&files, "checks: {mypy: off}"), "flake8: flake8");
    assert_eq!(checks(&files, "checks: off"), "");
}

#[test]
fn a_linter_is_not_added_beside_the_script_that_runs_it() {
    let package =
        r#"{"scripts": {"fix": "eslint --fix .", "lint": "eslint ."}, "devDependencies": {"eslint": "9"}}"#;
    let workflow = ci(&["npm run fix", "npm run lint"]);
    assert_eq!(checks(&[("package.json", package), (CI, &workflow)], ""), "lint: npm run lint");
}
