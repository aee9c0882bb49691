use super::{CI, Files, NPM, ci, detect};

const NPM_INSTALL: &str = "npm install --no-package-lock --no-audit --no-fund";
const CARGO_TEST: &str = "cargo test --workspace --no-fail-fast";
const PYTEST: &str = "python -m pytest";
const PIP: &str = "python -m pip install -e . pytest";
const PROJECT: (&str, &str) = ("pyproject.toml", "[project]");
const TEST_PY: (&str, &str) = ("tests/test_a.py", "");

#[track_caller]
fn check(files: Files<'_>, setup: &str, test: &str) {
    let project = detect(files, "");
    assert_eq!((&*project.setup.unwrap_or_default(), &*project.test.unwrap_or_default()), (setup, test));
}

#[test]
fn compiled_languages() {
    check(&[], "", "");
    check(&[("Cargo.toml", ""), ("Makefile", "test:"), ("x/test_a.py", "")], "cargo fetch", CARGO_TEST);
    check(&[("Cargo.toml", ""), ("pyproject.toml", "[tool.ruff]")], "cargo fetch", CARGO_TEST);
    check(&[("go.mod", "")], "go mod download", "go test ./...");
    check(
        &[("go.mod", ""), ("Cargo.toml", "")],
        "cargo fetch && go mod download",
        &format!("{CARGO_TEST} && go test ./..."),
    );
    check(&[("pom.xml", ""), ("a/pom.xml", "")], "", "mvn -B test");
    check(&[("build.gradle.kts", ""), ("gradlew", "")], "", "bash ./gradlew --continue test");
    check(&[("Makefile", "all check: x\r\n\techo test: y\r\n")], "", "make check");
    check(&[("Makefile", ".PHONY: test\ntest := 1\n# test:\nA = test :")], "", "");
    check(
        &[("A b.sln", ""), ("src/A.csproj", "")],
        "dotnet restore 'A b.sln'",
        "dotnet test 'A b.sln' --no-restore",
    );
    check(
        &[
            ("CMakeLists.txt", "project(a)\noption(A_BUILD_TESTS \"Tests\" OFF)"),
            ("t/CMakeLists.txt", "enable_testing()"),
        ],
        "cmake -S . -B build -DA_BUILD_TESTS=ON",
        "cmake --build build --parallel 4 && ctest --test-dir build",
    );
}

#[test]
fn ruby_php_and_elixir() {
    check(&[("Gemfile", ""), ("spec/a_spec.rb", "")], "bundle install", "bundle exec rspec");
    check(&[("Gemfile", ""), ("Rakefile", "Rake::TestTask.new")], "bundle install", "bundle exec rake test");
    let composer = "composer install --no-interaction --no-progress";
    check(&[("composer.json", "{}"), ("phpunit.xml.dist", "")], composer, "vendor/bin/phpunit");
    check(&[("composer.json", NPM)], composer, "composer test");
    assert_eq!(detect(&[("mix.exs", "")], "").test.unwrap(), "mix test");
}

#[test]
fn node_uses_its_own_manager() {
    let package = ("package.json", NPM);
    check(&[package], NPM_INSTALL, "npm test");
    check(&[("package.json", &format!("\u{feff}{NPM}\r\n"))], NPM_INSTALL, "npm test");
    check(&[("package.json", r#"{"scripts":{"test":"echo no test specified"}}"#)], NPM_INSTALL, "");
    check(&[("package.json", "{,}")], NPM_INSTALL, "");
    check(&[package, ("package-lock.json", "")], "npm ci --no-audit --no-fund", "npm test");
    check(&[package, ("package-lock.json", ""), (".gitignore", "*-lock.json")], NPM_INSTALL, "npm test");
    check(&[package, ("pnpm-lock.yaml", "")], "pnpm install --frozen-lockfile", "pnpm test");
    check(&[package, ("yarn.lock", "")], "yarn install --frozen-lockfile", "yarn test");
    check(&[package, ("yarn.lock", ""), (".yarnrc.yml", "")], "yarn install --immutable", "yarn test");
    check(&[package, ("bun.lock", "")], "bun install --frozen-lockfile", "bun run test");
    check(
        &[("package.json", "{}"), ("bun.lock", ""), ("a.test.ts", "")],
        "bun install --frozen-lockfile",
        "bun test",
    );
}

#[test]
fn tests_that_need_a_build_get_one() {
    let package = ("package.json", r#"{"scripts": {"build": "tsc", "test": "mocha"}}"#);
    check(&[package, ("test/a.js", "require('../src/a')")], NPM_INSTALL, "npm test");
    check(&[package, ("test/a.js", "require('../dist/a')")], NPM_INSTALL, "npm run build && npm test");
    check(&[package, (CI, &ci(&["npm run build", "npm test"]))], NPM_INSTALL, "npm run build && npm test");
}

#[test]
fn python_uses_its_own_manager() {
    check(&[TEST_PY], "python -m pip install pytest", PYTEST);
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
    let poetry = "[tool.poetry.group.test.dependencies]\npytest = '*'";
    check(
        &[("pyproject.toml", poetry), ("poetry.lock", ""), TEST_PY],
        "poetry install --no-interaction --with test",
        PYTEST,
    );
    let pdm = "[project]\n[dependency-groups]\ntest = ['pytest']";
    check(&[("pyproject.toml", pdm), ("pdm.lock", ""), TEST_PY], "pdm install --frozen-lockfile", PYTEST);
}

#[test]
fn a_declared_command_wins_over_a_guess() {
    let unittest = "python -m pip install -e .";
    check(
        &[PROJECT, ("tests/test_a.py", "def load_tests(): pass")],
        unittest,
        "python -m unittest discover -s tests",
    );
    check(
        &[PROJECT, TEST_PY, ("Makefile", "test:\n\tpython3 -m unittest tests.all")],
        unittest,
        "python -m unittest tests.all",
    );
    check(&[PROJECT, TEST_PY, ("Makefile", "test:\n\t./generate\n\tpytest")], PIP, "make test");
    let workflow =
        ci(&["pip install -U tox mock -r ci.txt", "coverage run -m pytest --cov src -x -m 'not slow' tests"]);
    check(
        &[PROJECT, TEST_PY, ("src/a.py", ""), ("ci.txt", "pytest==8"), (CI, &workflow)],
        "python -m pip install -e . -r ci.txt mock",
        "python -m pytest -m 'not slow' tests",
    );
    let tox = "[testenv]\ndeps =\n  six\n  py27: mock\ncommands = pytest {posargs:tests}";
    check(
        &[PROJECT, TEST_PY, ("tox.ini", tox)],
        "python -m pip install -e . six pytest",
        "python -m pytest tests",
    );
    check(
        &[("go.mod", ""), ("Makefile", "test:\n\tgo test -tags x ./...")],
        "go mod download",
        "go test -tags x ./...",
    );
    check(
        &[("go.mod", ""), ("Makefile", "test:\n\tdocker compose up\n\tgo test ./...")],
        "go mod download",
        "go test ./...",
    );
}

#[test]
fn each_project_runs_in_its_own_folder() {
    check(
        &[
            ("backend/pyproject.toml", "[project]"),
            ("backend/test_a.py", ""),
            ("web/package.json", NPM),
            ("docs/package.json", NPM),
        ],
        &format!("(cd backend && {PIP}) && (cd web && {NPM_INSTALL})"),
        "(cd backend && python -m pytest) && (cd web && npm test)",
    );
    check(
        &[("go.mod", ""), ("a/go.mod", ""), ("a/a_test.go", ""), ("tools/go.mod", "")],
        "go mod download && (cd a && go mod download)",
        "go test ./... && (cd a && go test ./...)",
    );
    check(&[("Cargo.toml", "[workspace]"), ("a/Cargo.toml", "")], "cargo fetch", CARGO_TEST);
    check(
        &[("Cargo.toml", ""), ("editor/package.json", NPM), (CI, &ci(&["cargo test"]))],
        "cargo fetch",
        CARGO_TEST,
    );
}

#[test]
fn the_members_of_a_workspace_share_one_install() {
    check(
        &[
            ("package.json", "{}"),
            ("pnpm-lock.yaml", ""),
            ("pnpm-workspace.yaml", "packages: ['p/*']"),
            ("p/a/package.json", NPM),
        ],
        "pnpm install --frozen-lockfile",
        "(cd p/a && pnpm test)",
    );
    check(
        &[
            ("pyproject.toml", "[tool.uv.workspace]\nmembers = ['a']"),
            ("uv.lock", ""),
            ("a/pyproject.toml", "[project]"),
            ("a/test_a.py", ""),
        ],
        "uv sync --frozen --all-packages && uv pip install pytest",
        "(cd a && python -m pytest)",
    );
}

#[test]
fn a_second_python_project_has_its_own_virtualenv() {
    check(
        &[PROJECT, TEST_PY, ("b/pyproject.toml", "[project]"), ("b/test_a.py", "")],
        &format!("{PIP} && (cd b && python3 -m venv .venv && . .venv/bin/activate && {PIP})"),
        "python -m pytest --ignore=b && (cd b && . .venv/bin/activate && python -m pytest)",
    );
}

#[test]
fn a_root_script_that_only_starts_a_member_s_browser_tests_is_left_out() {
    let root = r#"{"workspaces": ["web"], "scripts": {"test": "npm run --workspace web test"}}"#;
    let web = r#"{"scripts": {"test": "playwright test"}}"#;
    check(&[("package.json", root), ("web/package.json", web)], NPM_INSTALL, "");
}
