//! The test runners, linters, formatters and type checkers that detection knows by name.

use super::shell::Call;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ecosystem {
    Cargo,
    Node,
    Go,
    Maven,
    Gradle,
    Python,
    Ruby,
    Php,
    Dotnet,
    Elixir,
    CMake,
    /// Whatever nightcrew cannot install for, such as a Makefile.
    Other,
}

use Ecosystem::{CMake, Cargo, Dotnet, Elixir, Go, Gradle, Maven, Node, Other, Php, Python, Ruby};

#[derive(Debug, PartialEq, Eq)]
pub struct Linter {
    pub ecosystem: Ecosystem,
    /// The name of its check.
    pub name: &'static str,
    /// The words by which a command is seen to run it.
    pub sign: &'static str,
    /// How to run it when the project's own command cannot be used. Empty if there is no safe way.
    pub command: &'static str,
    /// Without one of these flags it rewrites files instead of checking them.
    pub check_flags: &'static [&'static str],
    /// Signs that a project uses it: the start of a file's name, or `FILE:TEXT` for a text in that file.
    pub configs: &'static [&'static str],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TestRunner {
    pub ecosystem: Ecosystem,
    pub name: &'static str,
}

macro_rules! linters {
    ($($ecosystem:ident $name:literal $sign:literal $command:literal $flags:tt $configs:tt;)*) => {
        &[$(Linter {
            ecosystem: $ecosystem, name: $name, sign: $sign, command: $command, check_flags: &$flags, configs: &$configs,
        }),*]
    };
}

/// Where two signs match, the first wins.
pub const LINTERS: &[Linter] = linters! {
    Cargo "clippy" "cargo clippy" "cargo clippy --workspace --all-targets -- -D warnings" []
        ["clippy.toml", ".clippy.toml", "Cargo.toml:lints.clippy]"];
    Cargo "rustfmt" "cargo fmt" "cargo fmt --all --check" ["--check"] ["rustfmt.toml", ".rustfmt.toml"];
    Node "eslint" "eslint" "eslint ." [] ["eslint.config.", ".eslintrc", "package.json:\"eslintConfig\""];
    Node "vue-tsc" "vue-tsc" "vue-tsc --noEmit" [] [];
    Node "tsc" "tsc" "tsc --noEmit" [] ["tsconfig.json"];
    Node "svelte-check" "svelte-check" "svelte-check" [] [];
    Node "prettier" "prettier" "prettier --check ." ["--check", "-c", "-l", "--list-different"] [];
    Node "biome" "biome" "biome ci" [] ["biome.json"];
    Node "oxlint" "oxlint" "oxlint" [] [".oxlintrc"];
    Node "xo" "xo" "xo" [] ["xo.config."];
    Node "standard" "standard" "standard" [] [];
    Node "stylelint" "stylelint" "" [] [];
    Go "go-vet" "go vet" "go vet ./..." [] [];
    // gofmt exits with 0 whatever it finds, so no command of the project's will do by itself.
    Go "gofmt" "gofmt" "! gofmt -l . | grep -v ^vendor/" ["| grep"] [];
    Go "golangci-lint" "golangci-lint" "golangci-lint run" ["run"] [".golangci."];
    Go "staticcheck" "staticcheck" "staticcheck ./..." [] ["staticcheck.conf"];
    Maven "spotless" "spotless:check" "spotless:check" [] ["pom.xml:spotless-maven-plugin"];
    Maven "checkstyle" "checkstyle:check" "checkstyle:check" [] [];
    Gradle "spotless" "spotlessCheck" "spotlessCheck" [] ["build.gradle:spotless", "build.gradle.kts:spotless"];
    Gradle "ktlint" "ktlintCheck" "ktlintCheck" [] [];
    Gradle "detekt" "detekt" "detekt" [] [];
    Python "ruff-format" "ruff format" "ruff format --check ." ["--check", "--diff"]
        ["pyproject.toml:[tool.ruff.format]", "ruff.toml:[format]"];
    Python "ruff" "ruff" "ruff check --no-fix ." [] ["ruff.toml", ".ruff.toml", "pyproject.toml:[tool.ruff"];
    Python "flake8" "flake8" "flake8" [] [".flake8", "setup.cfg:[flake8]", "tox.ini:[flake8]"];
    Python "black" "black" "black --check ." ["--check"] ["pyproject.toml:[tool.black]"];
    Python "isort" "isort" "isort --check ." ["--check", "--check-only", "-c"] [".isort.cfg", "pyproject.toml:[tool.isort]"];
    Python "mypy" "mypy" "mypy ." [] ["mypy.ini", ".mypy.ini", "pyproject.toml:[tool.mypy]", "setup.cfg:[mypy]"];
    Python "pyright" "pyright" "pyright" [] ["pyrightconfig.json"];
    Python "ty" "ty check" "ty check" [] [];
    Python "pylint" "pylint" "" [] [];
    Python "codespell" "codespell" "" [] [];
    Ruby "rubocop" "rubocop" "rubocop" [] [".rubocop.yml"];
    Ruby "standardrb" "standardrb" "standardrb" [] [".standard.yml"];
    Php "phpstan" "phpstan" "phpstan analyse --error-format=raw" [] ["phpstan.neon", "phpstan.dist.neon"];
    Php "psalm" "psalm" "psalm" [] ["psalm.xml"];
    Php "phpcs" "phpcs" "phpcs --report=emacs" [] ["phpcs.xml", ".phpcs.xml"];
    Php "php-cs-fixer" "php-cs-fixer" "php-cs-fixer fix --dry-run" ["--dry-run", "check"] [".php-cs-fixer."];
    Php "pint" "pint" "pint --test" ["--test"] ["pint.json"];
    Dotnet "dotnet-format" "dotnet format" "dotnet format --verify-no-changes" ["--verify-no-changes"] [];
    Elixir "mix-format" "mix format" "mix format --check-formatted" ["--check-formatted"] [".formatter.exs"];
    Elixir "credo" "mix credo" "mix credo" [] [".credo.exs"];
    Elixir "dialyzer" "mix dialyzer" "" [] [];
};

/// Linters that no project's `setup` installs. `doctor` names them when the CI runs them.
const OTHER_LINTERS: &[&str] = &[
    "actionlint",
    "cargo deny",
    "clang-format",
    "clang-tidy",
    "cppcheck",
    "editorconfig-checker",
    "hadolint",
    "markdownlint",
    "shellcheck",
    "typos",
    "yamllint",
    "zizmor",
];

/// Each runner with its signs. The first sign is its name, and the others run the same tests.
const TEST_RUNNERS: &[(Ecosystem, &[&str])] = &[
    (Cargo, &["cargo test", "cargo nextest", "cargo llvm-cov", "cargo tarpaulin", "cross test"]),
    (Go, &["go test", "gotestsum"]),
    (Maven, &["mvn", "mvnw"]),
    (Gradle, &["gradle", "gradlew"]),
    (Python, &["pytest", "py.test", "nox", "hatch test"]),
    (Python, &["unittest"]),
    (Python, &["manage.py test"]),
    (Other, &["playwright test"]),
    (Other, &["cypress run"]),
    (Node, &["jest", "react-scripts test"]),
    (Node, &["vitest"]),
    (Node, &["mocha", "_mocha"]),
    (Node, &["ava"]),
    (Node, &["bun test"]),
    (Node, &["node --test"]),
    (Node, &["tap", "tape", "uvu", "jasmine"]),
    (Node, &["karma", "ng test"]),
    (Ruby, &["rake", "rspec", "rails test"]),
    (Php, &["phpunit", "pest"]),
    (Dotnet, &["dotnet test"]),
    (Elixir, &["mix test", "mix coveralls"]),
    (CMake, &["ctest"]),
    (Other, &["bazel test"]),
    (Other, &["deno test"]),
    (Other, &["meson test"]),
];

impl Linter {
    pub fn program(&self) -> &'static str {
        self.sign.split(' ').next().unwrap_or_default()
    }
}

pub fn linter(call: &Call) -> Option<&'static Linter> {
    LINTERS.iter().find(|linter| call.mentions(linter.sign)).filter(|_| runs_something(call))
}

pub fn other_linter(call: &Call) -> Option<&'static str> {
    OTHER_LINTERS.iter().copied().find(|sign| call.mentions(sign)).filter(|_| runs_something(call))
}

pub fn test_runner(call: &Call) -> Option<TestRunner> {
    let (ecosystem, signs) =
        TEST_RUNNERS.iter().find(|(_, signs)| signs.iter().any(|sign| call.mentions(sign)))?;
    (runs_something(call) && linter(call).is_none())
        .then(|| TestRunner { ecosystem: *ecosystem, name: signs[0] })
}

/// Whether the call installs packages or tools. `mvn install` does not: it builds and tests.
pub fn installs(call: &Call) -> bool {
    let verbs = ["install", "add", "sync", "get", "require", "npm ci", "npm i", "pnpm i"];
    verbs.iter().any(|verb| call.mentions(verb)) && !call.program().contains("mvn")
}

/// A command that only installs or talks about a program does not run it.
fn runs_something(call: &Call) -> bool {
    let talks =
        ["echo", "printf", "which", "command", "export", "rm", "mkdir", "cp", "mv", "cat", "curl", "chmod"];
    !installs(call) && !talks.contains(&call.program()) && !call.mentions("--version")
}
