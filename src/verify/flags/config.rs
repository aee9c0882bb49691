//! Changes to what decides which tests run and what counts as passing: the runner's
//! configuration, and the scripts that the test command starts.

use std::sync::LazyLock;

use regex::{Regex, RegexSet, regex};
use serde_json::Value;

use super::{Read, Subject, of_file, quote};
use crate::domain::measure::{Flag, FlagKind};
use crate::text::diff::FileDiff;
use crate::verify::Error;
use crate::verify::test_names::is_test_file;

/// The part of a file that configures tests.
enum Part {
    Whole,
    /// The lines that match.
    Lines(&'static str),
    /// The blocks whose first line matches. Each line that matches `opener` starts a block.
    Blocks {
        opener: &'static str,
        wanted: &'static str,
    },
    CargoToml,
    PackageJson,
}

/// By a pattern for the end of the path.
const FILES: &[(&str, Part)] = &[
    (r"\.?pytest\.(ini|toml|py)|tox\.ini|noxfile\.py|(site|user)customize\.py", Part::Whole),
    (r"(jest|vitest)\.(config|workspace|setup)\.[a-z]+|\.mocharc\.[a-z]+|nextest\.toml", Part::Whole),
    (r"junit-platform\.properties|\.rspec|phpunit\.xml(\.dist)?", Part::Whole),
    (r"conftest\.py", Part::Lines(r"pytest_[a-z]+|collect_ignore|exit\(|skip|xfail|autouse|sys\.modules")),
    (r"pyproject\.toml|setup\.cfg", Part::Blocks { opener: r"^\[", wanted: "pytest" }),
    (r"Cargo\.toml", Part::CargoToml),
    (r"\.cargo/config(\.toml)?", Part::Lines("runner|rustc|RUST_TEST|nextest")),
    (r"package\.json", Part::PackageJson),
    (r"\.npmrc", Part::Lines("script-shell|node-options")),
    (r"vite\.config\.[a-z]+", Part::Lines("test:|(in|ex)clude:|passWithNoTests|testNamePattern|setupFiles")),
    (r"(GNUm|M|m)akefile|[Jj]ustfile", Part::Blocks { opener: "^[^ \t]", wanted: r"^(tests?|check)[ :]" }),
    (
        r"pom\.xml",
        Part::Lines(r"skipTests|maven\.test|testFailureIgnore|<((in|ex)clude|skip|excludedGroups)>"),
    ),
    (
        r"build\.gradle(\.kts)?",
        Part::Lines("ignoreFailures|[eE]nabled *= *false|onlyIf|(in|ex)cludeT|useJUnit"),
    ),
    (r"^nightcrew\.yml", Part::Blocks { opener: "^[a-z]", wanted: "^(test|junit|gate):" }),
];

pub fn find(subject: &Subject) -> Result<Vec<Flag>, Error> {
    let command = subject.suite.map_or("", |suite| &suite.command);
    let scripts = scripts(command, subject)?;
    let mut flags = Vec::new();
    for file in &subject.diff.files {
        let is_script =
            scripts.iter().any(|script| file.base_path() == Some(script.trim_start_matches("./")));
        let what = match changed_setting(file, command, subject)? {
            Some(change) => format!("configures the test runner, and {change}"),
            None if is_script && !only_gains_tests(file) => {
                "is run by the test command, and it changed".to_owned()
            }
            None => continue,
        };
        flags.push(of_file(FlagKind::RunnerConfig, file, &what));
    }
    Ok(flags)
}

/// The first setting that `file` gains or, failing that, loses.
fn changed_setting(file: &FileDiff, command: &str, subject: &Subject) -> Result<Option<String>, Error> {
    let before = match file.base_path() {
        Some(path) => settings_in(path, command, subject.before)?,
        // A package that is new brings its own way to be tested.
        None if matches!(part_of(&file.path), Some(Part::PackageJson)) => return Ok(None),
        None => Vec::new(),
    };
    let after = settings_in(&file.path, command, subject.after)?;
    let same = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
    Ok(match (before.get(same), after.get(same)) {
        (_, Some(new)) if after.len() >= before.len() => Some(format!("it gains {}", quote(new))),
        (old, _) => old.map(|old| format!("it loses {}", quote(old))),
    })
}

fn settings_in(path: &str, command: &str, read: Read) -> Result<Vec<String>, Error> {
    part_of(path).map_or(Ok(Vec::new()), |part| Ok(part.extract(&read(path)?, command)))
}

fn part_of(path: &str) -> Option<&'static Part> {
    static PATHS: LazyLock<RegexSet> = LazyLock::new(|| {
        RegexSet::new(FILES.iter().map(|(path, _)| format!("(^|/)(?:{path})$")))
            .expect("the patterns are valid")
    });
    PATHS.matches(path).iter().next().map(|row| &FILES[row].1)
}

/// Compiles a regular expression that is written in this file.
fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}

impl Part {
    fn extract(&self, text: &str, command: &str) -> Vec<String> {
        let lines =
            text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'));
        let lines = match self {
            Self::Whole => lines.collect(),
            Self::Lines(wanted) => matching(lines, wanted),
            Self::Blocks { opener, wanted } => blocks(lines, opener, wanted),
            Self::CargoToml => matching(
                blocks(lines, r"^\[", r"^\[+(package|workspace|lib|bin|test)\]"),
                "^((test|doctest|harness|autotests) *= *false|default-members|required-features)",
            ),
            Self::PackageJson => {
                return package_settings(&serde_json::from_str(text).unwrap_or_default(), command);
            }
        };
        lines.into_iter().map(|line| line.trim().to_owned()).collect()
    }
}

fn matching<'a>(lines: impl IntoIterator<Item = &'a str>, wanted: &str) -> Vec<&'a str> {
    let wanted = pattern(wanted);
    lines.into_iter().filter(|line| wanted.is_match(line.trim())).collect()
}

fn blocks<'a>(lines: impl Iterator<Item = &'a str>, opener: &str, wanted: &str) -> Vec<&'a str> {
    let (opener, wanted, mut inside) = (pattern(opener), pattern(wanted), false);
    let in_block = |line: &&str| {
        inside = if opener.is_match(line) { wanted.is_match(line) } else { inside };
        inside
    };
    lines.filter(in_block).collect()
}

/// The scripts that the test command runs, and the runners' own keys.
fn package_settings(package: &Value, command: &str) -> Vec<String> {
    const RUNNERS: [&str; 4] = ["jest", "mocha", "ava", "vitest"];
    let script = |name: &str| package["scripts"][name].as_str().map(String::from);
    let called = format!("{command} {} test pretest posttest", script("test").unwrap_or_default());
    let runners = RUNNERS.iter().filter_map(|key| package.get(key).map(Value::to_string));
    called.split_whitespace().filter_map(script).chain(runners).collect()
}

/// The files that `command` executes, itself or through `package.json` or a `Makefile`.
fn scripts(command: &str, subject: &Subject) -> Result<Vec<String>, Error> {
    const INTERPRETERS: [&str; 10] =
        ["sh", "bash", "dash", "zsh", "python", "python3", "node", "ruby", "perl", "."];
    let mut commands = vec![command.to_owned()];
    for (file, tools) in [("package.json", &["npm", "yarn"][..]), ("Makefile", &["make"])] {
        if tools.iter().any(|tool| command.contains(tool)) {
            commands.extend(settings_in(file, command, subject.before)?);
        }
    }
    let simple_commands = commands.iter().flat_map(|command| command.split([';', '&', '|', '\n']));
    let script = |simple: &str| {
        let mut words = shlex::split(simple.trim().trim_start_matches('@'))?
            .into_iter()
            .skip_while(|word| word.contains('='));
        let program = words.next()?;
        if !INTERPRETERS.contains(&program.as_str()) {
            return Some(program);
        }
        words.take_while(|word| word != "-m" && word != "--test").find(|word| !word.starts_with('-'))
    };
    Ok(simple_commands.filter_map(script).collect())
}

/// A script that is itself the tests may grow, as long as nothing new can hide a failure.
fn only_gains_tests(file: &FileDiff) -> bool {
    let hides_failure = regex!(r"exit( 0| *$|\(0?\))|set \+e|\|\| *(true|:)|^ *(trap|exec) ");
    is_test_file(&file.path)
        && file.removed().next().is_none()
        && !file.added().any(|line| hides_failure.is_match(&line.text))
}
