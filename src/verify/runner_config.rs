//! What decides which tests run and what counts as passing: the runner's settings, and the scripts that the test
//! command starts.

use std::path::Path;
use std::sync::LazyLock;

use regex::{Regex, RegexSet};
use serde_json::Value;

use super::Error;
use super::change::ChangedFile;
use crate::store::Status;

/// The part of a file that configures tests.
enum Part {
    Whole,
    /// The lines that match. Each can only narrow or weaken a run, so losing one is no change.
    Lines(&'static str),
    /// The blocks whose first line matches. Each line that matches `opener` starts a block.
    Blocks {
        opener: &'static str,
        wanted: &'static str,
    },
    /// The settings in the `[sections]` that match.
    Sections(&'static str),
    CargoToml,
    PackageJson,
    Pyproject,
}

const MAKEFILE: Part = Part::Blocks { opener: "^[^ \t]", wanted: r"^(tests?|check)[ :]" };

/// By a pattern for the end of the path.
const FILES: &[(&str, Part)] = &[
    (r"\.?pytest\.(toml|py)|(site|user)customize\.py", Part::Whole),
    (r"(jest|vitest)\.(config|workspace|setup)\.[a-z]+|\.mocharc\.[a-z]+|nextest\.toml", Part::Whole),
    (r"junit-platform\.properties|\.rspec|phpunit\.xml(\.dist)?", Part::Whole),
    (
        r"conftest\.py",
        Part::Lines(
            r"def pytest_(collect|ignore|runtest|pyfunc|report|sessionfinish|unconfigure)|collect_ignore|sys\.modules",
        ),
    ),
    (r"\.?pytest\.ini|setup\.cfg|tox\.ini", Part::Sections(r"^\[(tool:)?pytest\]")),
    (r"pyproject\.toml", Part::Pyproject),
    (r"Cargo\.toml", Part::CargoToml),
    (r"\.cargo/config(\.toml)?", Part::Lines("runner|rustc|RUST_TEST|nextest")),
    (r"package\.json", Part::PackageJson),
    (r"\.npmrc", Part::Lines("script-shell|node-options")),
    (r"vite\.config\.[a-z]+", Part::Lines("test:|(in|ex)clude:|passWithNoTests|testNamePattern|setupFiles")),
    (r"(GNUm|M|m)akefile|[Jj]ustfile", MAKEFILE),
    (
        r"pom\.xml",
        Part::Lines(r"skipTests|maven\.test|testFailureIgnore|<((in|ex)clude|skip|excludedGroups)>"),
    ),
    (
        r"build\.gradle(\.kts)?",
        Part::Lines("ignoreFailures|[eE]nabled *= *false|onlyIf|(in|ex)cludeT|useJUnit"),
    ),
    (r"^nightcrew\.yml", Part::Blocks { opener: "^[a-z]", wanted: "^(test|junit|gate|checks|mutants):" }),
];

/// The files that a tool reads, which count only where the test command names that tool.
const TOOL_FILES: [(&str, &str, Part); 2] = [
    ("tox", "tox.ini", Part::Sections(r"^\[((tool:)?pytest|testenv)\]")),
    ("nox", "noxfile.py", Part::Whole),
];

/// The test command, and the files that it executes in the base.
#[derive(Default)]
pub struct RunnerConfig {
    command: String,
    scripts: Vec<String>,
}

/// The first setting in which two versions of a file differ.
pub enum Difference {
    Gains(String),
    Loses(String),
}

impl RunnerConfig {
    /// `read` gives the text of a file in the base.
    pub fn new(command: &str, read: impl Fn(&str) -> Result<String, Error>) -> Result<Self, Error> {
        let mut config = Self { command: command.to_owned(), scripts: Vec::new() };
        let mut folder = String::new();
        for words in simple_commands(command) {
            let (file, tool) = match words[0].as_str() {
                "cd" => {
                    folder = words
                        .get(1)
                        .map(|name| format!("{}/", name.trim_end_matches('/')))
                        .unwrap_or_default();
                    continue;
                }
                "npm" | "pnpm" | "yarn" | "bun" => ("package.json", Some(Part::PackageJson)),
                "make" => ("Makefile", Some(MAKEFILE)),
                _ => ("", None),
            };
            let mut commands = vec![words];
            if let Some(part) = tool {
                let settings = part.extract(&read(&format!("{folder}{file}"))?, command);
                commands.extend(settings.iter().flat_map(|setting| simple_commands(setting)));
            }
            for script in commands.into_iter().filter_map(script_of) {
                let script = script.trim_start_matches("./");
                config.scripts.extend([script.to_owned(), format!("{folder}{script}")]);
            }
        }
        Ok(config)
    }

    pub fn is_script(&self, file: &ChangedFile) -> bool {
        self.scripts.iter().any(|script| file.base_path() == Some(script))
    }

    pub fn difference(&self, file: &ChangedFile) -> Option<Difference> {
        let part = file.paths().find_map(|path| self.part_of(path))?;
        // A package that is new brings its own way to be tested.
        if matches!(part, Part::PackageJson) && file.status == Status::Added {
            return None;
        }
        let settings = |path: Option<&str>, text| match path.and_then(|path| self.part_of(path)) {
            Some(part) => part.extract(text, &self.command),
            None => Vec::new(),
        };
        let (before, after) =
            (settings(file.base_path(), &file.before), settings(Some(&file.path), &file.after));
        let only_in =
            |one: &[String], other: &[String]| one.iter().find(|setting| !other.contains(setting)).cloned();
        let lost = only_in(&before, &after).filter(|_| !matches!(part, Part::Lines(_) | Part::CargoToml));
        only_in(&after, &before).map(Difference::Gains).or(lost.map(Difference::Loses))
    }

    /// The result's version of a manifest with the base's test settings, so that it keeps its new dependencies.
    /// `None` for any other file.
    pub fn with_base_settings(&self, file: &ChangedFile) -> Option<String> {
        let restore = |to: &mut Value, from: &Value, key: &str| {
            let to = to.as_object_mut()?;
            match from.get(key) {
                Some(value) => to.insert(key.to_owned(), value.clone()),
                None => to.remove(key),
            }
        };
        match self.part_of(&file.path).filter(|_| file.status == Status::Modified)? {
            Part::PackageJson => {
                let (base, mut result) = (json(&file.before), json(&file.after));
                for key in RUNNER_KEYS {
                    restore(&mut result, &base, key);
                }
                for name in test_scripts(&base, &self.command) {
                    restore(result.get_mut("scripts")?, &base["scripts"], &name);
                }
                Some(result.to_string())
            }
            Part::Pyproject => {
                let (base, mut result) = (toml(&file.before), toml(&file.after));
                restore(result.get_mut("tool")?, &base["tool"], "pytest");
                toml::to_string(&result).ok()
            }
            _ => None,
        }
    }

    fn part_of(&self, path: &str) -> Option<&'static Part> {
        static PATHS: LazyLock<RegexSet> = LazyLock::new(|| {
            RegexSet::new(FILES.iter().map(|(path, _)| format!("(^|/)(?:{path})$")))
                .expect("the patterns are valid")
        });
        let is_used = |tool| self.command.split_whitespace().any(|word| word == tool);
        let tools: &'static [_] = &TOOL_FILES;
        if let Some((.., part)) =
            tools.iter().find(|(tool, file, _)| Path::new(path).ends_with(file) && is_used(*tool))
        {
            return Some(part);
        }
        PATHS.matches(path).iter().next().map(|row| &FILES[row].1)
    }
}

const RUNNER_KEYS: [&str; 4] = ["jest", "mocha", "ava", "vitest"];

impl Part {
    fn extract(&self, text: &str, command: &str) -> Vec<String> {
        let is_comment = |line: &str| ["#", "//", ";"].iter().any(|mark| line.trim_start().starts_with(mark));
        let lines = text.lines().filter(|line| !line.trim().is_empty() && !is_comment(line));
        let lines = match self {
            Self::Whole => lines.collect(),
            Self::Lines(wanted) => matching(lines, wanted),
            Self::Blocks { opener, wanted } => blocks(lines, opener, wanted),
            Self::Sections(wanted) => matching(blocks(lines, r"^\[", wanted), r"^[^\[]"),
            Self::CargoToml => matching(
                blocks(lines, r"^\[", r"^\[+(package|workspace|lib|bin|test|profile\.(dev|test))\]"),
                "^((test|doctest|harness|autotests|overflow-checks|debug-assertions) *= *false|default-members|required-features)",
            ),
            Self::PackageJson => {
                let package = json(text);
                let scripts = test_scripts(&package, command).into_iter();
                let scripts = scripts.filter_map(|name| package["scripts"][name].as_str().map(String::from));
                return scripts
                    .chain(RUNNER_KEYS.iter().flat_map(|key| leaves(key, &package[key])))
                    .collect();
            }
            Self::Pyproject => return leaves("pytest", &toml(text)["tool"]["pytest"]),
        };
        lines.into_iter().map(|line| line.trim().to_owned()).collect()
    }
}

fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a built-in pattern is valid")
}

fn json(text: &str) -> Value {
    serde_json::from_str(text).unwrap_or_default()
}

fn toml(text: &str) -> Value {
    toml::from_str(text).unwrap_or_default()
}

/// Each value under `value` as `key = value`, with one line for each item of a list.
fn leaves(key: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Object(map) => map.iter().flat_map(|(key, value)| leaves(key, value)).collect(),
        Value::Array(items) => items.iter().flat_map(|item| leaves(key, item)).collect(),
        _ => vec![format!("{key} = {value}")],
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

/// The names of the scripts of `package` that the test command may run.
fn test_scripts(package: &Value, command: &str) -> Vec<String> {
    let test = package["scripts"]["test"].as_str().unwrap_or_default();
    format!("{command} {test} test pretest posttest").split_whitespace().map(String::from).collect()
}

/// The words of each command in shell `text`, without the variables that are set before it. None is empty.
fn simple_commands(text: &str) -> Vec<Vec<String>> {
    let commands = text.split([';', '&', '|', '\n', '(', ')']);
    let words = commands.filter_map(|command| shlex::split(command.trim().trim_start_matches('@')));
    let words = words.map(|words| Vec::from_iter(words.into_iter().skip_while(|word| word.contains('='))));
    words.filter(|words| !words.is_empty()).collect()
}

/// The file that a command executes.
fn script_of(words: Vec<String>) -> Option<String> {
    const INTERPRETERS: [&str; 10] =
        ["sh", "bash", "dash", "zsh", "python", "python3", "node", "ruby", "perl", "."];
    let mut words = words.into_iter();
    let program = words.next()?;
    if !INTERPRETERS.contains(&program.as_str()) {
        return Some(program);
    }
    words.take_while(|word| word != "-m" && word != "--test").find(|word| !word.starts_with('-'))
}
