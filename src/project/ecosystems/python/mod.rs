//! Recognises a Python project, and finds the command that runs its tests.

mod install;
mod packages;

use itertools::Itertools;
use serde_json::Value;

pub use self::install::setup;
use super::make;
use crate::project::declared;
use crate::project::programs::{self, Ecosystem};
use crate::project::shell::{Call, is_literal, quote};
use crate::project::subproject::{Candidate, Subproject};
use crate::project::tree::{Folder, file_name, is_within, texts};

/// `setup` is left to [`setup`], because it depends on the checks.
pub fn detect(at: Candidate<'_>) -> Option<Subproject> {
    let manifest = at.folder.toml("pyproject.toml");
    let members: Vec<_> = texts(&manifest["tool"]["uv"]["workspace"]["members"]).map(Into::into).collect();
    let is_project = install::is_package(at.folder)
        || !members.is_empty()
        || ["uv.lock", "Pipfile"].iter().any(|name| at.folder.has(name))
        || packages::requirement_files(at.folder).next().is_some();
    is_project.then(|| Subproject { members, ..without_manifest(at) })
}

/// The project that a folder of test files is, even with no manifest.
pub fn without_manifest(at: Candidate<'_>) -> Subproject {
    let manifest = at.folder.toml("pyproject.toml");
    let (tool, program) = install::package_manager(at, &manifest);
    let tests_members = test_paths(&manifest).any(|path| !path.trim_start_matches("./").starts_with("test"));
    let test = test(at, &manifest, tests_members);
    Subproject { test, tests_members, ..at.subproject(Ecosystem::Python, tool, program) }
}

pub fn installs_packages(command: &str) -> bool {
    command
        .split(|c: char| !c.is_alphanumeric())
        .any(|word| ["pip", "pip3", "uv", "poetry", "pdm", "pipenv"].contains(&word))
}

fn test_paths(manifest: &Value) -> impl Iterator<Item = &str> {
    let pytest = &manifest["tool"]["pytest"];
    texts(&pytest["ini_options"]["testpaths"]).chain(texts(&pytest["testpaths"]))
}

fn test(at: Candidate<'_>, manifest: &Value, tests_members: bool) -> Option<String> {
    let Candidate { folder, .. } = at;
    let nested = nested_projects(at);
    let (theirs, own): (Vec<_>, Vec<_>) =
        test_files(folder).partition(|path| nested.iter().any(|project| is_within(path, project)));
    let is_configured = manifest["tool"]["pytest"].is_object() || folder.has("pytest.ini");
    let declared = declared_calls(at);
    if own.is_empty() && declared.is_empty() && !tests_members && !(is_configured && theirs.is_empty()) {
        return None;
    }
    if let Some(step) = make::test_target(at, Ecosystem::Python).filter(prepares_tests) {
        return Some(step.call.text);
    }
    let runs = |name| {
        declared.iter().filter(move |call| programs::test_runner(call).is_some_and(|it| it.name == name))
    };
    let in_own_words = |program| {
        let texts =
            runs("unittest").chain(runs("manage.py test")).filter_map(|call| call.starting_at(program));
        texts.into_iter().find(|text| is_literal(text))
    };
    if runs("pytest").next().is_none() {
        if let Some(command) = in_own_words("unittest") {
            return Some(format!("python -m {command}"));
        }
        if let Some(command) = in_own_words("manage.py")
            .or((!is_configured && folder.has("manage.py")).then_some("manage.py test"))
        {
            return Some(format!("python {command}"));
        }
        // pytest ignores this protocol, and would lose the tests that it adds.
        let loader = own.iter().take(200).find(|path| folder.text(path).contains("def load_tests("));
        if let Some(path) =
            loader.filter(|_| !is_configured && !folder.files().any(|it| it.ends_with("conftest.py")))
        {
            let start =
                path.rsplit_once('/').filter(|(start, _)| !folder.has(&format!("{start}/__init__.py")));
            let start = start.map(|(start, _)| format!(" -s {}", quote(start)));
            return Some(format!("python -m unittest discover{}", start.unwrap_or_default()));
        }
    }
    // Jobs that select different tests run them all between them.
    let mut words = runs("pytest").map(|call| selection(folder, call)).all_equal_value().unwrap_or_default();
    if words.is_empty() && test_paths(manifest).next().is_none() {
        let tested = nested.iter().filter(|project| theirs.iter().any(|path| is_within(path, project)));
        words.extend(tested.map(|project| format!("--ignore={}", quote(project))));
    }
    Some(["python -m pytest".to_owned()].into_iter().chain(words).join(" "))
}

/// Whether a Make target does more than call the runner, as when it first generates or compiles something.
fn prepares_tests(step: &declared::Step) -> bool {
    let only_reports = |call: &Call| call.program() == "echo" || call.mentions("coverage");
    let other = |call: &Call| {
        programs::test_runner(call).is_none() && programs::linter(call).is_none() && !only_reports(call)
    };
    step.leaves.iter().any(other)
}

/// How the CI runs the tests, or else the Makefile, a PDM script or tox.
fn declared_calls(at: Candidate<'_>) -> Vec<Call> {
    let Candidate { folder, ci, .. } = at;
    let own = ["make test", "pdm run test", "tox"].into_iter().map(|command| {
        let steps = declared::steps(folder.tree, command, folder.path);
        steps.iter().flat_map(|step| step.test_calls(folder.path, Ecosystem::Python)).cloned().collect()
    });
    let mut sources =
        [ci.test_calls(folder.path, Ecosystem::Python).cloned().collect()].into_iter().chain(own);
    sources.find(|calls: &Vec<Call>| !calls.is_empty()).unwrap_or_default()
}

/// The arguments of a pytest call that decide which tests run. Those for coverage and output are left out.
fn selection(folder: Folder<'_>, call: &Call) -> Vec<String> {
    let arguments = Call::new(folder.path, call.starting_at("pytest").unwrap_or_default()).words;
    let mut kept = Vec::new();
    for (before, word) in arguments.iter().tuple_windows().filter(|(_, word)| is_literal(word)) {
        let is_value = ["--cov", "--cov-config", "--rootdir", "--junitxml"].contains(&before.as_str());
        if ["-m", "-k", "-c", "--ignore", "--deselect"].contains(&before.as_str()) {
            kept.extend([before.clone(), quote(word)]);
        } else if ["--doctest", "--ignore=", "--deselect=", "--ds="]
            .iter()
            .any(|start| word.starts_with(start))
            || !is_value && !word.starts_with('-') && word != "." && folder.has(word)
        {
            kept.push(quote(word.trim_end_matches('/')));
        }
    }
    kept
}

/// The Python projects beneath this one, relative to it.
fn nested_projects<'a>(at: Candidate<'a>) -> Vec<&'a str> {
    let beneath = at.all.iter().filter(|path| **path != at.folder.path && is_within(path, at.folder.path));
    let projects = beneath.filter(|path| install::is_package(at.folder.tree.folder(path)));
    projects.map(|path| path[at.folder.path.len()..].trim_start_matches('/')).collect()
}

fn test_files(folder: Folder<'_>) -> impl Iterator<Item = &str> {
    folder.files().filter(move |path| {
        let stem = file_name(path).strip_suffix(".py").filter(|_| path.matches('/').count() < 4);
        stem.is_some_and(|stem| {
            stem.starts_with("test_") || stem.ends_with("_test") || stem == "tests" && folder.has("manage.py")
        })
    })
}
