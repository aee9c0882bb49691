//! The lists of packages that a Python project keeps, and which of them its tests and checks need.

use itertools::Itertools;
use regex::regex;
use serde_json::Value;

use crate::project::declared::{self, Job};
use crate::project::programs::{self, Ecosystem};
use crate::project::shell::{Call, is_literal};
use crate::project::subproject::Candidate;
use crate::project::tree::{Folder, keys, texts};

pub const TEST_NAMES: [&str; 3] = ["test", "tests", "testing"];
const USUAL_FILES: &[&str] = &[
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
/// What a CI installs for its own purposes.
const CI_TOOLS: &[&str] = &[
    "pip",
    "setuptools",
    "wheel",
    "build",
    "twine",
    "tox",
    "nox",
    "poetry",
    "pdm",
    "uv",
    "hatch",
    "pipenv",
    "pipx",
    "flit",
    "codecov",
    "coveralls",
    "pre-commit",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Extra,
    Group,
    PoetryGroup,
    File,
}

/// An extra, a dependency group or a requirements file.
pub struct List {
    pub kind: Kind,
    pub name: String,
    pub requirements: Vec<String>,
}

pub struct Selection {
    pub lists: Vec<List>,
    /// What the CI installs by name.
    pub named: Vec<String>,
    /// The extras that the CI asks for, which a `setup.py` may have.
    pub extras: Vec<String>,
}

impl Selection {
    pub fn provides(&self, package: &str) -> bool {
        self.lists.iter().any(|list| provides(&list.requirements, package))
    }
}

pub fn requirement_files(folder: Folder<'_>) -> impl Iterator<Item = &str> {
    USUAL_FILES.iter().copied().filter(move |name| folder.has(name))
}

/// The lists that are meant for tests, those that the CI installs to test, and one for each of the `tools`.
pub fn select(at: Candidate<'_>, manifest: &Value, tools: &[&str]) -> Selection {
    let calls = install_calls(at);
    let values =
        |names| calls.iter().flat_map(move |call| call.values_of(names)).flat_map(|it| it.split([',', ' ']));
    let in_brackets =
        calls.iter().flat_map(|call| regex!(r"\.\[([A-Za-z0-9_, -]+)\]").captures_iter(&call.text));
    let mut extras: Vec<String> = in_brackets
        .flat_map(|found| found[1].split(',').map(|it| it.trim().to_owned()).collect_vec())
        .collect();
    extras.extend(values(&["--extra", "--extras", "-E"]).map(Into::into));
    let groups: Vec<_> = values(&["--group", "--with", "-G"]).collect();
    let files: Vec<_> = values(&["-r", "--requirement"]).map(|name| name.trim_start_matches("./")).collect();
    let has_flag = |flag| calls.iter().any(|call| call.mentions(flag));

    let all = lists(at.folder, manifest, &files);
    let has_own = |kind| all.iter().any(|list| list.kind == kind && TEST_NAMES.contains(&list.name.as_str()));
    let mut chosen: Vec<bool> = (all.iter())
        .map(|List { kind, name, .. }| match kind {
            Kind::File => USUAL_FILES.contains(&name.as_str()) || files.contains(&name.as_str()),
            _ if TEST_NAMES.contains(&name.as_str()) || name == "dev" && !has_own(*kind) => true,
            Kind::Extra => has_flag("--all-extras") || extras.contains(name),
            Kind::Group | Kind::PoetryGroup => has_flag("--all-groups") || groups.contains(&name.as_str()),
        })
        .collect();
    for tool in tools {
        let providers: Vec<_> = all.iter().positions(|list| provides(&list.requirements, tool)).collect();
        if !providers.iter().any(|&at| chosen[at])
            && let Some(&smallest) = providers.iter().min_by_key(|&&at| all[at].requirements.len())
        {
            chosen[smallest] = true;
        }
    }
    let lists =
        all.into_iter().zip(chosen).filter_map(|(list, is_chosen)| is_chosen.then_some(list)).collect();
    let named = calls.iter().flat_map(named_packages).unique_by(|it| package_name(it)).collect();
    Selection { lists, named, extras }
}

pub fn provides(requirements: &[String], package: &str) -> bool {
    requirements.iter().any(|requirement| package_name(requirement) == package)
}

fn package_name(requirement: &str) -> String {
    let name = requirement.split(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).next();
    name.unwrap_or_default().to_lowercase().replace('_', "-")
}

/// The commands that install for the first job that tests here, or else for tox. Later jobs often try old versions.
fn install_calls(at: Candidate<'_>) -> Vec<Call> {
    let Candidate { folder, ci, .. } = at;
    let tox = Job { steps: declared::steps(folder.tree, "tox", folder.path), services: Vec::new() };
    let tests_here = |job: &&Job| job.steps.iter().any(|step| step.tests(folder.path, Ecosystem::Python));
    let steps = ci.jobs.iter().chain([&tox]).find(tests_here).into_iter().flat_map(|job| &job.steps);
    let installs =
        |call: &&Call| call.folder == folder.path && (programs::installs(call) || call.mentions("uv run"));
    steps.flat_map(|step| &step.leaves).filter(installs).cloned().collect()
}

fn named_packages(call: &Call) -> Vec<String> {
    let is_pip =
        ["pip install", "pip3 install"].iter().any(|sign| call.mentions(sign)) && !call.is_conditional;
    let arguments = call.words.iter().skip_while(|word| *word != "install").filter(|_| is_pip);
    let is_switch = |word: &str| ["-U", "--upgrade", "-q", "--quiet", "--user", "--system"].contains(&word);
    let is_package = |(before, word): &(&String, &String)| {
        let name = package_name(word);
        (!before.starts_with('-') || is_switch(before))
            && word.starts_with(|c: char| c.is_ascii_alphabetic())
            && !word.contains(['/', '$', '*'])
            && !CI_TOOLS.iter().any(|tool| name == *tool || name.starts_with(&format!("{tool}-")))
    };
    arguments.tuple_windows().filter(is_package).map(|(_, word)| word.clone()).collect()
}

fn lists(folder: Folder<'_>, manifest: &Value, named_files: &[&str]) -> Vec<List> {
    let list = |kind, name: &str, requirements| List { kind, name: name.to_owned(), requirements };
    let (extras, poetry) = (&manifest["project"]["optional-dependencies"], &manifest["tool"]["poetry"]);
    let extras = [extras, &poetry["extras"]].into_iter().flat_map(|table| {
        keys(table).map(move |name| list(Kind::Extra, name, texts(&table[name]).map(Into::into).collect()))
    });
    let other_files = folder
        .files()
        .filter(|path| regex!(r"^([^/]*requirements[^/]*|requirements/[^/]*)\.txt$").is_match(path));
    let named_files = named_files.iter().copied().filter(|name| is_literal(name) && folder.tracks(name));
    let files = requirement_files(folder).chain(named_files).chain(other_files).unique();
    let files = files.map(|name| list(Kind::File, name, folder.text(name).lines().map(Into::into).collect()));
    let groups = &manifest["dependency-groups"];
    let groups = keys(groups).map(|name| list(Kind::Group, name, group_members(groups, name)));
    let poetry_groups = keys(&poetry["group"]).map(|name| {
        list(Kind::PoetryGroup, name, keys(&poetry["group"][name]["dependencies"]).map(Into::into).collect())
    });
    extras.chain(files).chain(groups).chain(poetry_groups).collect()
}

/// The requirements of a dependency group and of the groups that it includes.
fn group_members(groups: &Value, name: &str) -> Vec<String> {
    let (mut members, mut names, mut next) = (Vec::new(), vec![name], 0);
    while let Some(&name) = names.get(next) {
        for item in groups[name].as_array().into_iter().flatten() {
            members.extend(item.as_str().map(String::from));
            names.extend(item["include-group"].as_str().filter(|name| !names.contains(name)));
        }
        next += 1;
    }
    members
}
