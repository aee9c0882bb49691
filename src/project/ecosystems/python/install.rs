//! The command that installs a Python project, its test runner and its linters.

use itertools::Itertools;
use serde_json::Value;

use super::packages::{self, Kind, Selection, TEST_NAMES};
use crate::project::declared::pre_commit;
use crate::project::programs;
use crate::project::shell::quote;
use crate::project::subproject::Candidate;
use crate::project::tree::Folder;

/// A `pyproject.toml` that does not parse counts, so that the installer says where it is wrong.
pub fn is_package(folder: Folder<'_>) -> bool {
    let manifest = folder.toml("pyproject.toml");
    let tables = [&manifest["project"], &manifest["build-system"], &manifest["tool"]["poetry"]];
    folder.has("setup.py")
        || folder.has("pyproject.toml") && manifest.is_null()
        || tables.iter().any(|it| it.is_object())
}

/// The manager's name, and the program that it needs.
pub fn package_manager(at: Candidate<'_>, manifest: &Value) -> (&'static str, &'static str) {
    let (tool, has) = (&manifest["tool"], |name| at.folder.tracks(name));
    let declares = |tables: [&Value; 2]| tables.iter().any(|table| table.is_object());
    if has("uv.lock") || at.workspace.is_some() {
        ("uv", "uv")
    } else if has("poetry.lock") {
        ("Poetry", "poetry")
    } else if has("pdm.lock") {
        ("PDM", "pdm")
    } else if has("Pipfile.lock") || has("Pipfile") {
        ("Pipenv", "pipenv")
    } else if declares([&tool["uv"]["workspace"], &tool["uv"]["sources"]]) {
        ("uv", "uv")
    } else if declares([&tool["poetry"]["group"], &tool["poetry"]["dev-dependencies"]]) {
        ("Poetry", "poetry")
    } else if tool["pdm"]["dev-dependencies"].is_object() {
        ("PDM", "pdm")
    } else {
        ("pip", "python3")
    }
}

/// `tools` are the packages that the project's commands run. With `is_activated`, the command installs into a
/// virtualenv that was made for this project alone.
pub fn setup(at: Candidate<'_>, tools: &[&str], is_activated: bool) -> String {
    let (folder, manifest) = (at.folder, at.folder.toml("pyproject.toml"));
    let selection = packages::select(at, &manifest, tools);
    let flags = |flag: &str, kinds: &[Kind]| -> String {
        let lists = selection.lists.iter().filter(|list| kinds.contains(&list.kind));
        lists.map(|list| format!(" {flag} {}", quote(&list.name))).unique().collect()
    };
    let option = |wanted: bool, option: &'static str| if wanted { option } else { "" };
    let (install, lock, pip) = match package_manager(at, &manifest).0 {
        "uv" => {
            let options = [
                option(folder.tracks("uv.lock"), " --frozen"),
                option(manifest["tool"]["uv"]["workspace"].is_object(), " --all-packages"),
                option(is_activated, " --active"),
            ];
            let lists = flags("--extra", &[Kind::Extra]) + &flags("--group", &[Kind::Group]);
            (format!("uv sync{}{lists}", options.concat()), "uv.lock", "uv pip")
        }
        "Poetry" => {
            let lists =
                flags("--extras", &[Kind::Extra]) + &flags("--with", &[Kind::PoetryGroup, Kind::Group]);
            (format!("poetry install --no-interaction{lists}"), "poetry.lock", "python -m pip")
        }
        // PDM installs every development group that its lock file has.
        "PDM" => {
            let frozen = option(folder.tracks("pdm.lock"), " --frozen-lockfile");
            (format!("pdm install{frozen}{}", flags("--group", &[Kind::Extra])), "pdm.lock", "python -m pip")
        }
        "Pipenv" => {
            let verb = if folder.tracks("Pipfile.lock") { "sync" } else { "install" };
            (format!("pipenv {verb} --dev"), "Pipfile.lock", "python -m pip")
        }
        _ => return pip_install(folder, &manifest, &selection, tools),
    };
    // A tool that the project lists somewhere keeps its locked version: pip leaves one that is installed alone.
    let known = folder.text(lock) + &folder.text("pyproject.toml");
    let is_locked = |tool: &&str| known.contains(&format!("name = \"{tool}\""));
    let missing =
        tools.iter().filter(|tool| !selection.provides(tool)).flat_map(|tool| match is_locked(tool) {
            true => vec![tool.to_string()],
            false => pinned(folder, tool),
        });
    match missing.map(|requirement| quote(&requirement)).unique().join(" ") {
        missing if missing.is_empty() => install,
        missing => format!("{install} && {pip} install {missing}"),
    }
}

fn pip_install(folder: Folder<'_>, manifest: &Value, selection: &Selection, tools: &[&str]) -> String {
    let of = |kind| selection.lists.iter().filter(move |list| list.kind == kind);
    let mut words = Vec::new();
    if is_package(folder) {
        // A setup.py cannot be read, but pip only warns of an extra that does not exist.
        let extras = match manifest["project"].is_object() {
            true => of(Kind::Extra).map(|list| list.name.as_str()).join(","),
            false => {
                TEST_NAMES.into_iter().chain(selection.extras.iter().map(String::as_str)).unique().join(",")
            }
        };
        words.extend(["-e".to_owned(), if extras.is_empty() { ".".into() } else { format!(".[{extras}]") }]);
    }
    words.extend(of(Kind::File).flat_map(|list| ["-r".to_owned(), list.name.clone()]));
    // An older pip cannot read dependency groups.
    let mut requirements: Vec<_> =
        of(Kind::Group).flat_map(|list| list.requirements.clone()).unique().collect();
    requirements.extend(selection.named.iter().cloned());
    for tool in tools {
        if !selection.provides(tool) && !packages::provides(&requirements, tool) {
            requirements.extend(pinned(folder, tool));
        }
    }
    words.extend(requirements.into_iter().unique());
    if words.is_empty() {
        // The command must exist, because it is what gives a worktree a virtualenv.
        words.push("pip".to_owned());
    }
    format!("python -m pip install {}", words.iter().map(|word| quote(word)).join(" "))
}

/// The version and plugins with which pre-commit runs `tool`. Another version may find other faults.
fn pinned(folder: Folder<'_>, tool: &str) -> Vec<String> {
    let runs_tool =
        |hook: &pre_commit::Hook| programs::linter(&hook.call).is_some_and(|it| it.program() == tool);
    match pre_commit::hooks(folder.tree).into_iter().find(runs_tool) {
        Some(pre_commit::Hook { version: Some(version), dependencies, .. }) => {
            [format!("{tool}=={version}")].into_iter().chain(dependencies).collect()
        }
        _ => vec![tool.to_owned()],
    }
}
