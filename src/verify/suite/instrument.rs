//! Gets a test command to name each of its tests, and to go on after a failure, with no
//! configuration. Variables do most of it, because they reach a runner behind `make` or a script.

use std::path::Path;
use std::{fs, io};

use regex::{Captures, regex};
use serde_json::Value;

use crate::files::read_text;
use crate::project;
use crate::verify::long_regex;

/// The variables to set. pytest, Jest, Vitest and Mocha will leave their reports in `folder`.
pub fn variables<'a>(
    folder: &Path,
    current: impl Fn(&str) -> Option<&'a str>,
) -> io::Result<Vec<(&'static str, String)>> {
    let preload = folder.join("preload.cjs");
    fs::write(&preload, include_str!("preload.cjs"))?;
    let quoted =
        |path: &Path| format!("\"{}\"", path.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\""));
    let extend =
        |name, more: &str| (name, format!("{} {more}", current(name).unwrap_or_default()).trim().to_owned());
    let junit = quoted(&folder.join("pytest.xml"));
    Ok(vec![
        extend("PYTEST_ADDOPTS", &format!("--junitxml={junit} --continue-on-collection-errors --maxfail=0")),
        extend("NODE_OPTIONS", &format!("--require {}", quoted(&preload))),
        // The `test.` forms leave go's other commands alone, and `count` turns its cache of results off.
        extend("GOFLAGS", "-test.v=true -test.count=1"),
        ("CTEST_OUTPUT_ON_FAILURE", "1".to_owned()),
        ("NEXTEST_STATUS_LEVEL", "skip".to_owned()),
        ("NIGHTCREW_REPORTS", folder.to_string_lossy().into_owned()),
    ])
}

/// The commands to run for `command`. In a chain of nothing but test runners and subshells, as is detected for
/// several projects, `&&` would let a failure in one hide all the tests of the next.
pub fn calls(command: &str) -> Vec<&str> {
    let runner = long_regex!(
        r"^(cargo (test|nextest run)|(go|npm|pnpm|yarn|bun|composer|dotnet|mix|make)( run)? test|(python3? -m )?(pytest|unittest)",
        r"|bundle exec|vendor/bin/[a-z]+|((ba)?sh )?(\./)?(mvnw?|gradlew?)( -[-A-Za-z]+)* test)( [-A-Za-z0-9_ ./=,:']*)?$",
    );
    let calls = project::split(command, &["&&"]);
    let stands_alone = |call: &&str| runner.is_match(call) || project::folder_and_command(call).is_some();
    if calls.len() > 1 && calls.iter().all(stands_alone) { calls } else { vec![command] }
}

/// Adds to `command` the options that no variable can pass on, for the worktree at `root`.
pub fn command(command: &str, root: &Path) -> String {
    let report = r#"--json --outputFile="$NIGHTCREW_REPORTS/jest.json""#;
    match command.trim() {
        call @ ("npm test" | "npm run test") if jest_ignores_preload(root) => format!("{call} -- {report}"),
        call @ ("pnpm test" | "yarn test") if jest_ignores_preload(root) => format!("{call} {report}"),
        _ => with_cargo_flags(&with_verbose_unittest(command)),
    }
}

/// Whether the `test` script ends in Jest under `NODE_OPTIONS` of its own, as ES modules need.
fn jest_ignores_preload(root: &Path) -> bool {
    let own_options = regex!(r"NODE_OPTIONS=[^;&|$]* jest( [^;&|]*)?$");
    let package: Value =
        serde_json::from_str(&read_text(&root.join("package.json")).unwrap_or_default()).unwrap_or_default();
    package["scripts"]["test"].as_str().is_some_and(|script| own_options.is_match(script))
}

/// unittest names the tests that pass only with `-v`, which it takes anywhere after `discover`.
fn with_verbose_unittest(command: &str) -> String {
    regex!(r"(?m)(-m unittest(?: discover)?|manage\.py test)($|[ )])")
        .replace_all(command, |call: &Captures| {
            let (_, [start, end]) = call.extract();
            format!("{start} {}{end}", if start.starts_with('-') { "-v" } else { "-v 2" })
        })
        .into_owned()
}

fn with_cargo_flags(command: &str) -> String {
    let cargo = regex!(
        r"(?m)((?:^|&&|;) *(?:[A-Z_]+=[^ ]* +)*cargo (?:\+[^ ]+ )?(?:test|nextest run))($| [^;&|\n]*)"
    );
    let rewrite = |call: &Captures| {
        let (_, [start, rest]) = call.extract();
        let chosen = rest.contains("fail-fast") || rest.contains("--max-fail");
        let words: Vec<_> = rest.split(' ').filter(|word| !matches!(*word, "-q" | "--quiet")).collect();
        format!("{start}{}{}", if chosen { "" } else { " --no-fail-fast" }, words.join(" "))
    };
    cargo.replace_all(command, rewrite).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_calls_of_cargo_are_rewritten() {
        for (given, run) in [
            ("cargo test", "cargo test --no-fail-fast"),
            ("cargo +beta test -q --lib -- --quiet x", "cargo +beta test --no-fail-fast --lib -- x"),
            (
                "cd a && cargo nextest run && grep -q x y",
                "cd a && cargo nextest run --no-fail-fast && grep -q x y",
            ),
            ("cargo nextest run --fail-fast", "cargo nextest run --fail-fast"),
            ("RUST_BACKTRACE=1 cargo test", "RUST_BACKTRACE=1 cargo test --no-fail-fast"),
            ("cargo test-all", "cargo test-all"),
            ("grep -q 'cargo test' README.md", "grep -q 'cargo test' README.md"),
        ] {
            assert_eq!(with_cargo_flags(given), run);
        }
    }

    #[test]
    fn only_a_chain_of_runners_is_taken_apart() {
        for (command, parts) in [
            ("cargo test --workspace && yarn test && go test ./... && python -m pytest", 4),
            ("sh ./mvnw -B test && bash ./gradlew --continue test", 2),
            ("cd test && pytest", 1),
            ("npm test && npm run lint", 1),
            ("pytest -k 'a && pytest'", 1),
        ] {
            assert_eq!(calls(command).len(), parts, "{command}");
        }
    }

    #[test]
    fn the_projects_own_options_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let set = variables(folder.path(), |name| (name == "GOFLAGS").then_some("-race")).unwrap();
        assert!(set.contains(&("GOFLAGS", "-race -test.v=true -test.count=1".to_owned())));
    }
}
