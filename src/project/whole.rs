//! Joins the commands of a repository's projects with those that the settings give.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use regex::regex;
use serde_json::Value;

use super::checks;
use super::declared::{self, Ci};
use super::discover::{self, discover, manifest_folders};
use super::ecosystems::python;
use super::gaps::{self, Chosen, Gap};
use super::programs::{self, Ecosystem};
use super::sharing::Sharing;
use super::shell::{self, in_folder};
use super::subproject::{Candidate, Subproject};
use super::toolchain::{self, MinimumVersion, Probe};
use super::tree::{Tree, file_name, is_within, join};
use crate::domain::commands::Commands;
use crate::settings::{Checks, Settings, Step};
use crate::text::one_line;

/// Manifests for which detection has no commands. The `setup` agent may find some.
const OTHER_MANIFESTS: &[&str] = &[
    "MODULE.bazel",
    "Package.swift",
    "Project.toml",
    "DESCRIPTION",
    "Makefile.PL",
    "build.sbt",
    "build.zig",
    "cabal.project",
    "configure.ac",
    "deno.json",
    "deps.edn",
    "dune-project",
    "gleam.toml",
    "meson.build",
    "project.clj",
    "pubspec.yaml",
    "rebar.config",
    "stack.yaml",
];
/// A worktree has one virtualenv. Every further Python project gets its own, in its folder.
const ACTIVATE: &str = ". .venv/bin/activate && ";

/// The commands that prepare, test and check a repository.
#[derive(Clone, Debug)]
pub struct Project {
    pub setup: Option<String>,
    pub test: Option<String>,
    pub checks: BTreeMap<String, String>,
    pub root: PathBuf,
    pub python: Python,
    pub subprojects: Vec<Subproject>,
    pub sharing: Sharing,
    /// What the detected commands need on `PATH` before `setup` runs.
    pub programs: Vec<&'static str>,
    pub minimums: Vec<MinimumVersion>,
    /// What `test` and the checks of the settings need once `setup` has run.
    pub probes: Vec<Probe>,
    /// Whether someone chose the checks. One that was only detected may be missing on this machine.
    pub requires_checks: bool,
    pub gaps: Vec<Gap>,
    /// The manifests and CI files.
    pub manifests: Vec<String>,
    /// Other files that say how to build and test, such as the contributing guide.
    pub guides: Vec<String>,
    /// The manifests that do not parse, from which little could be detected.
    pub syntax_errors: Vec<String>,
}

/// Which Python a worktree's commands get.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Python {
    /// The user's, for a project that is not in Python.
    Unused,
    /// The user's, with the worktree ahead of anything installed in it: there is no `setup` to fill another.
    Inherited,
    /// A virtualenv of the worktree's own.
    Own,
}

impl Project {
    /// Takes the settings' commands where it has any, and detects the rest.
    pub fn detect(root: &Path, settings: &Settings) -> Self {
        let tree = Tree::read(root);
        let (ci, folders) = (Ci::read(&tree), manifest_folders(&tree));
        let at = Candidate {
            folder: tree.root(),
            ci: &ci,
            all: &folders,
            workspace: None,
            is_offline: !settings.network,
        };
        let mut discovery = discover(at, settings.test == Step::Detect);
        let found = &mut discovery.subprojects;
        separate_virtualenvs(found);

        let test = choose(&settings.test, chain(found, |project| &project.test));
        let steps = |command: &String| declared::steps(&tree, command, "");
        let test_steps = test.iter().flat_map(steps).collect_vec();
        let checks = match &settings.checks {
            Checks::Run(checks) => checks.clone(),
            Checks::Detect { except } => {
                let detected = checks::detect(&tree, &ci, found, &test_steps).into_iter();
                detected.filter(|(name, _)| !except.contains(name)).collect()
            }
        };
        let check_steps = checks.values().flat_map(steps).collect_vec();
        let calls = test_steps.iter().chain(&check_steps).flat_map(|step| &step.leaves).collect_vec();
        drop_unused(found, &calls);
        install_python(at, found, &calls);

        let setup = choose(&settings.setup, chain(found, |project| &project.setup));
        let is_python = found.iter().any(|project| project.ecosystem == Ecosystem::Python);
        let python = match &setup {
            Some(setup) if is_python || python::installs_packages(setup) => Python::Own,
            _ if is_python => Python::Inherited,
            _ => Python::Unused,
        };
        let is_used = |project: &&Subproject| {
            let uses = |chosen: &Option<String>, own: &Option<String>| {
                chosen.as_ref().zip(own.as_ref()).is_some_and(|(all, own)| all.contains(own))
            };
            uses(&setup, &project.setup) || uses(&test, &project.test)
        };
        let is_detected = |project: &&Subproject| {
            settings.setup == Step::Detect
                && (project.setup.is_some() || settings.test == Step::Detect && project.test.is_some())
        };
        let requires_checks = matches!(settings.checks, Checks::Run(_));
        let probed = test.iter().chain(checks.values().filter(|_| requires_checks));
        let chosen =
            Chosen { test: &test_steps, checks: &check_steps, is_detected: settings.test == Step::Detect };
        let found = &discovery.subprojects;
        Self {
            programs: found.iter().filter(is_detected).map(|project| project.program).unique().collect(),
            minimums: found.iter().filter(is_used).filter_map(|project| project.minimum.clone()).collect(),
            probes: probed
                .flat_map(|command| toolchain::probes(&tree, command))
                .unique_by(|it| it.command.clone())
                .collect(),
            gaps: gaps::find(&tree, &ci, &discovery, &chosen),
            manifests: ci.files.iter().cloned().chain(files_in(&tree, &folders, is_any_manifest)).collect(),
            guides: files_in(&tree, &["", ".github", "docs"], is_guide),
            syntax_errors: syntax_errors(&tree, &folders),
            sharing: Sharing::find(
                &tree,
                found,
                setup.as_deref().unwrap_or_default(),
                test.iter().chain(checks.values()),
            ),
            subprojects: discovery.subprojects,
            root: root.into(),
            setup,
            test,
            checks,
            python,
            requires_checks,
        }
    }

    /// As [`detect`](Self::detect), with `proposed` in the place of whatever the settings leave to detection.
    pub fn with_proposal(root: &Path, settings: &Settings, proposed: &Commands) -> Self {
        let mut settings = settings.clone();
        for (step, command) in [(&mut settings.setup, &proposed.setup), (&mut settings.test, &proposed.test)]
        {
            if *step == Step::Detect {
                *step = command.clone().map_or(Step::Off, Step::Run);
            }
        }
        if let Checks::Detect { except } = &settings.checks {
            let checks = proposed.checks.clone().into_iter().filter(|(name, _)| !except.contains(name));
            settings.checks = Checks::Run(checks.collect());
        }
        Self::detect(root, &settings)
    }

    pub fn commands(&self) -> Commands {
        Commands { setup: self.setup.clone(), test: self.test.clone(), checks: self.checks.clone() }
    }

    pub fn uses(&self, tool: &str) -> bool {
        self.subprojects.iter().any(|project| project.tool == tool)
            || self.setup.as_ref().is_some_and(|setup| setup.contains(tool))
    }

    /// Whether the worktree's virtualenv must be made before `setup`. uv makes it itself, with the interpreter that
    /// the project asks for.
    pub fn needs_virtualenv(&self) -> bool {
        let calls = shell::calls(self.setup.as_deref().unwrap_or_default(), "");
        self.python == Python::Own
            && !calls.iter().any(|call| call.mentions("uv sync") && !call.mentions("--active"))
    }

    /// Why detection's `test` is not good enough, if that can be seen without running it.
    pub fn shortfall(&self) -> Option<String> {
        let missed = self.gaps.iter().find(|gap| matches!(gap, Gap::MainTests(_)));
        match (&self.test, missed) {
            _ if self.manifests.is_empty() || !self.syntax_errors.is_empty() => None,
            (None, _) => Some("no test command was detected".to_owned()),
            (Some(_), missed) => missed.map(Gap::to_string),
        }
    }

    /// One line for the user.
    pub fn describe(&self) -> String {
        let step = |name, command: &Option<String>| match command {
            Some(command) => format!("{name} `{command}`"),
            None => format!("no {name} command"),
        };
        let tools = self.subprojects.iter().map(|project| project.tool).unique().join(", ");
        let tools = if tools.is_empty() { "no known build tool" } else { &tools };
        let checks = (!self.checks.is_empty()).then(|| format!("checks {}", self.checks.keys().join(", ")));
        let parts = [format!("detected {tools}"), step("setup", &self.setup), step("test", &self.test)];
        parts.iter().chain(&checks).chain(&self.syntax_errors).join("; ")
    }
}

fn choose(step: &Step, detected: Option<String>) -> Option<String> {
    match step {
        Step::Off => None,
        Step::Run(command) => Some(command.clone()),
        Step::Detect => detected,
    }
}

/// One command for all projects. A command of several parts is put in parentheses, so that it can be run by itself.
fn chain(projects: &[Subproject], command: impl Fn(&Subproject) -> &Option<String>) -> Option<String> {
    let commands = projects
        .iter()
        .filter_map(|project| Some((&project.folder, command(project).as_ref()?)))
        .collect_vec();
    let link = |(folder, command): &(&String, &String)| match folder.is_empty()
        && commands.len() > 1
        && command.contains("&&")
    {
        true => format!("({command})"),
        false => in_folder(folder, command),
    };
    (!commands.is_empty()).then(|| commands.iter().map(link).join(" && "))
}

/// Takes out the projects beneath the root in which nothing runs, so that nothing is installed for them.
fn drop_unused(projects: &mut [Subproject], calls: &[&shell::Call]) {
    let runs_in = |project: &Subproject| calls.iter().any(|call| is_within(&call.folder, &project.folder));
    for project in projects
        .iter_mut()
        .filter(|project| !project.folder.is_empty() && project.test.is_none() && !runs_in(project))
    {
        (project.setup, project.is_member) = (None, true);
    }
}

fn has_own_install(project: &Subproject) -> bool {
    project.ecosystem == Ecosystem::Python && !project.is_member
}

fn separate_virtualenvs(projects: &mut [Subproject]) {
    let tested =
        projects.iter_mut().filter(|it| has_own_install(it) && (it.folder.is_empty() || it.test.is_some()));
    for project in tested.skip(1) {
        project.launcher = ACTIVATE.to_owned();
        project.test = project.test.take().map(|test| format!("{ACTIVATE}{test}"));
    }
}

/// Python's `setup` is written last, because it installs the tools that the other commands run.
fn install_python(root: Candidate<'_>, projects: &mut [Subproject], calls: &[&shell::Call]) {
    let folders = projects.iter().filter(|it| has_own_install(it)).map(|it| it.folder.clone()).collect_vec();
    for project in projects.iter_mut().filter(|project| has_own_install(project)) {
        let is_own = |call: &&&shell::Call| {
            folders.iter().rfind(|it| is_within(&call.folder, it)).unwrap_or(&folders[0]) == &project.folder
        };
        let linters = calls.iter().filter(is_own).filter_map(|call| programs::linter(call));
        let linters =
            linters.filter(|linter| linter.ecosystem == Ecosystem::Python).map(|linter| linter.program());
        // With no tests yet, an agent may well write the first.
        let uses_pytest = project
            .test
            .as_ref()
            .is_none_or(|test| !test.contains("unittest") && !test.contains("manage.py"));
        let tools = uses_pytest.then_some("pytest").into_iter().chain(linters).unique().collect_vec();
        let is_activated = project.launcher == ACTIVATE;
        let at = Candidate { folder: root.folder.tree.folder(&project.folder), ..root };
        let install = python::setup(at, &tools, is_activated);
        project.setup = Some(if is_activated {
            format!("python3 -m venv .venv && {ACTIVATE}{install}")
        } else {
            install
        });
    }
}

fn files_in(tree: &Tree, folders: &[&str], is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
    let paths = folders
        .iter()
        .flat_map(|folder| tree.folder(folder).names().filter_map(move |name| join(folder, name)));
    paths.filter(|path| is_wanted(file_name(path))).collect()
}

fn is_any_manifest(name: &str) -> bool {
    discover::is_manifest(name) || OTHER_MANIFESTS.contains(&name)
}

fn is_guide(name: &str) -> bool {
    regex!(r"(?i)^(contributing|development|hacking)(\.[a-z]+)?$|^((GNU)?makefile|justfile|rakefile|taskfile\.ya?ml|tox\.ini|noxfile\.py|\.pre-commit-config\.yaml)$").is_match(name)
}

fn syntax_errors(tree: &Tree, folders: &[&str]) -> Vec<String> {
    let error = |path: String| {
        let text = tree.root().text(&path);
        let (format, error) = match file_name(&path) {
            "package.json" => ("JSON", serde_json::from_str::<Value>(&text).err()?.to_string()),
            _ => ("TOML", text.parse::<toml::Table>().err()?.to_string()),
        };
        Some(format!("{path} is not {format}: {}", one_line(&error, 200)))
    };
    files_in(tree, folders, |name| name == "package.json" || name == "pyproject.toml")
        .into_iter()
        .filter_map(error)
        .collect()
}
