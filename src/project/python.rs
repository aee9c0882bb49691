//! Python has many ways to declare what its tests need; this gathers them into one install command.

use std::path::Path;

use toml::{Table, Value};

use super::BuildTool;
use super::walk;
use crate::files::read_text;

const TEST_GROUPS: [&str; 3] = ["test", "tests", "testing"];
const REQUIREMENTS: &[&str] = &[
    "requirements.txt",
    "requirements-dev.txt",
    "requirements_dev.txt",
    "requirements-test.txt",
    "requirements_test.txt",
    "dev-requirements.txt",
    "test-requirements.txt",
    "requirements/test.txt",
    "requirements/tests.txt",
    "tests/requirements.txt",
];

/// With `tests_suffice`, test files make a Python project even with no manifest.
pub fn detect(root: &Path, tests_suffice: bool) -> Option<BuildTool> {
    let text = read_text(&root.join("pyproject.toml")).unwrap_or_default();
    let manifest = text.parse::<Table>();
    // One that does not parse goes to the installer, which says where it is wrong.
    let is_broken = manifest.is_err();
    let manifest = Value::Table(manifest.unwrap_or_default());
    let declares = |path: &[&str]| at(&manifest, path).is_some();
    let is_package = is_broken
        || root.join("setup.py").exists()
        || [&["project"][..], &["build-system"], &["tool", "poetry"]].into_iter().any(declares);
    let files: Vec<_> = REQUIREMENTS.iter().filter(|name| root.join(name).exists()).collect();
    let has_manifest = is_package || !files.is_empty();
    let has_tests = (has_manifest || tests_suffice)
        && (declares(&["tool", "pytest"]) || root.join("pytest.ini").exists() || has_test_files(root));
    if !has_manifest && !has_tests {
        return None;
    }
    let extras = for_tests(&manifest, &["project", "optional-dependencies"]);
    let groups = for_tests(&manifest, &["dependency-groups"]);
    let (tool, program, setup) = if root.join("uv.lock").exists() {
        let flags = extras.iter().map(|name| format!(" --extra {name}"));
        let flags: String = flags.chain(groups.iter().map(|name| format!(" --group {name}"))).collect();
        ("uv", "uv", format!("uv sync --frozen{flags} && uv pip install pytest"))
    } else {
        let mut words = Vec::new();
        if is_package {
            // A setup.py cannot be read, but pip only warns of an extra that does not exist.
            let extras = if declares(&["project"]) { &extras[..] } else { &TEST_GROUPS };
            words.extend([
                "-e".into(),
                if extras.is_empty() { ".".into() } else { format!(".[{}]", extras.join(",")) },
            ]);
        }
        words.extend(files.iter().flat_map(|&&file| ["-r".into(), file.into()]));
        words.extend(group_members(&manifest, groups));
        words.extend(poetry_members(&manifest));
        words.push("pytest".into());
        let words: Vec<_> = words.iter().flat_map(|word| shlex::try_quote(word)).collect();
        ("pip", "python3", format!("python -m pip install {}", words.join(" ")))
    };
    Some(BuildTool { tool, program, setup: Some(setup), test: has_tests.then(|| "python -m pytest".into()) })
}

pub fn installs_packages(command: &str) -> bool {
    command
        .split(|c: char| !c.is_alphanumeric())
        .any(|word| ["pip", "pip3", "uv", "poetry", "pdm"].contains(&word))
}

fn at<'a>(value: &'a Value, path: &[&str]) -> Option<&'a Value> {
    path.iter().try_fold(value, |value, key| value.get(key))
}

/// The keys of the table at `path` that are meant for tests, or else the one for development.
fn for_tests(manifest: &Value, path: &[&str]) -> Vec<&'static str> {
    let has = |name: &&str| at(manifest, path).is_some_and(|table| table.get(name).is_some());
    let names: Vec<_> = TEST_GROUPS.into_iter().filter(has).collect();
    if names.is_empty() { ["dev"].into_iter().filter(has).collect() } else { names }
}

/// The requirements in dependency groups and the groups they include, which an older pip cannot read.
fn group_members<'a>(manifest: &'a Value, mut groups: Vec<&'a str>) -> Vec<String> {
    let mut members = Vec::new();
    let mut next = 0;
    while let Some(&group) = groups.get(next) {
        for item in
            at(manifest, &["dependency-groups", group]).and_then(Value::as_array).into_iter().flatten()
        {
            members.extend(item.as_str().map(String::from));
            let included = item.get("include-group").and_then(Value::as_str);
            groups.extend(included.filter(|name| !groups.contains(name)));
        }
        next += 1;
    }
    members
}

fn poetry_members(manifest: &Value) -> impl Iterator<Item = String> {
    let groups = for_tests(manifest, &["tool", "poetry", "group"]).into_iter();
    let tables = groups.map(|group| at(manifest, &["tool", "poetry", "group", group, "dependencies"]));
    let tables = tables.chain([at(manifest, &["tool", "poetry", "dev-dependencies"])]);
    tables.flatten().filter_map(Value::as_table).flat_map(Table::keys).cloned()
}

fn has_test_files(root: &Path) -> bool {
    walk(root).max_depth(Some(4)).build().flatten().any(|entry| {
        let stem = entry.file_name().to_str().and_then(|name| name.strip_suffix(".py"));
        stem.is_some_and(|stem| stem.starts_with("test_") || stem.ends_with("_test"))
    })
}
