//! What a repository has, or its CI does, that the chosen commands do not cover.

use std::fmt;

use itertools::Itertools;

use super::checks::is_check_name;
use super::declared::{Ci, Step, pre_commit, scripts};
use super::discover::{self, Discovery};
use super::programs::{self, Ecosystem};
use super::shell::Call;
use super::tree::{Tree, is_within};
use crate::text::{one_line, some_of};

const NAMED: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Gap {
    /// Projects, by folder and tool.
    Untested(Vec<String>),
    /// Commands of the CI that run a kind of tests of which `test` runs none.
    MainTests(Vec<String>),
    /// Commands of the CI that run further tests, as in a browser or with another runner.
    OtherTests(Vec<String>),
    Services(Vec<String>),
    Linters(Vec<String>),
    EmptySubmodules(Vec<String>),
}

/// The chosen commands, and what they run.
pub struct Chosen<'a> {
    pub test: &'a [Step],
    pub checks: &'a [Step],
    /// Whether `test` is detection's own.
    pub is_detected: bool,
}

pub fn find(tree: &Tree, ci: &Ci, discovery: &Discovery, chosen: &Chosen<'_>) -> Vec<Gap> {
    let tests: Vec<_> = chosen.test.iter().flat_map(|step| &step.leaves).collect();
    let all: Vec<_> =
        chosen.checks.iter().flat_map(|step| &step.leaves).chain(tests.iter().copied()).collect();
    let (main, other) = unrun_tests(ci, discovery, &tests);
    let empty =
        discover::submodules(tree).into_iter().filter(|path| tree.folder(path).files().next().is_none());
    let lists = [
        (Gap::Untested as fn(_) -> Gap, untested(discovery, &tests, chosen.is_detected)),
        (Gap::MainTests, main),
        (Gap::OtherTests, other),
        (Gap::Services, services(ci)),
        (Gap::Linters, unrun_linters(tree, ci, &all)),
        (Gap::EmptySubmodules, empty.collect()),
    ];
    let lists = lists.into_iter().filter(|(_, items)| !items.is_empty());
    lists.map(|(gap, items)| gap(items.into_iter().unique().collect())).collect()
}

fn untested(discovery: &Discovery, tests: &[&Call], is_detected: bool) -> Vec<String> {
    let is_reached = |folder: &str| {
        let names = |word: &String| is_within(word.trim_start_matches("./"), folder);
        tests.iter().any(|call| is_within(&call.folder, folder) || call.words.iter().any(names))
    };
    let kept = discovery.subprojects.iter().filter(|project| !is_detected || project.test.is_none());
    let nested = kept
        .chain(&discovery.left_out)
        .filter(|project| project.members.is_empty() || project.test.is_some());
    let nested = nested.filter(|project| !project.folder.is_empty() && !is_reached(&project.folder));
    nested.map(|project| format!("{} ({})", project.folder, project.tool)).collect()
}

fn unrun_tests(ci: &Ci, discovery: &Discovery, ours: &[&Call]) -> (Vec<String>, Vec<String>) {
    let is_ours = |call: &Call| ours.iter().any(|own| own.folder == call.folder && own.text == call.text);
    let runners = ours
        .iter()
        .filter_map(|call| Some((programs::test_runner(call)?, call.folder.as_str())))
        .collect_vec();
    // A test script that names no known runner, such as `turbo test`, is taken at its word.
    let has_script = |ecosystem| {
        let mut projects = discovery.subprojects.iter();
        !ours.is_empty() && projects.any(|project| project.ecosystem == ecosystem && project.test.is_some())
    };
    let (mut main, mut other, mut is_known) = (Vec::new(), Vec::new(), false);
    for step in ci.steps() {
        for (call, runner) in step.leaves.iter().filter_map(|call| Some((call, programs::test_runner(call)?)))
        {
            is_known = true;
            let is_near = |folder: &str| is_within(&call.folder, folder) || is_within(folder, &call.folder);
            if is_ours(call) || runners.iter().any(|(own, folder)| *own == runner && is_near(folder)) {
                continue;
            }
            let is_kind_run = runners.iter().any(|(own, _)| own.ecosystem == runner.ecosystem)
                || has_script(runner.ecosystem);
            let is_further = is_kind_run || runner.ecosystem == Ecosystem::Other && !runners.is_empty();
            (if is_further { &mut other } else { &mut main }).push(describe(&step.call));
        }
    }
    if !is_known {
        let says_test =
            |word: &String| word.split(|c: char| !c.is_alphabetic()).any(|it| it == "test" || it == "tests");
        let is_test = |step: &&Step| {
            let is_plain =
                !step.call.is_conditional && step.call.program() != "test" && step.call.program() != "echo";
            is_plain && !programs::installs(&step.call) && step.call.words.iter().take(3).any(says_test)
        };
        let steps = ci
            .steps()
            .filter(is_test)
            .filter(|step| step.leaves.iter().all(|call| programs::linter(call).is_none()))
            .collect_vec();
        if !steps.iter().any(|step| step.leaves.iter().any(is_ours)) {
            main.extend(steps.iter().map(|step| describe(&step.call)));
        }
    }
    (main, other)
}

fn describe(call: &Call) -> String {
    let place = if call.folder.is_empty() { String::new() } else { format!(" in {}", call.folder) };
    format!("`{}`{place}", one_line(&call.text.replace("$EXPRESSION", "…"), 60))
}

fn services(ci: &Ci) -> Vec<String> {
    let composed = ci.leaves().any(|call| {
        ["docker compose", "docker-compose"].iter().any(|sign| call.mentions(sign)) && call.mentions("up")
    });
    ci.jobs
        .iter()
        .flat_map(|job| job.services.clone())
        .chain(composed.then(|| "`docker compose up`".to_owned()))
        .collect()
}

fn unrun_linters(tree: &Tree, ci: &Ci, ours: &[&Call]) -> Vec<String> {
    let name = |call: &Call| {
        programs::linter(call).map(|linter| linter.name).or_else(|| programs::other_linter(call))
    };
    let run: Vec<_> = ours.iter().filter_map(|call| name(call)).collect();
    let is_ours = |call: &Call| ours.iter().any(|own| own.text == call.text);
    let mut unrun: Vec<String> =
        ci.leaves().filter_map(name).filter(|name| !run.contains(name)).map(Into::into).collect();
    // Steps that are named as checks, though no known linter was seen in them.
    let is_check = |step: &&Step| {
        let is_named = scripts::name(tree, &step.call).is_some_and(|name| is_check_name(&name))
            || step.call.words.iter().take(4).any(|word| word.ends_with("lint") || word.ends_with("linter"));
        is_named
            && !programs::installs(&step.call)
            && step.leaves.iter().all(|call| name(call).is_none() && !is_ours(call))
    };
    unrun.extend(ci.steps().filter(is_check).map(|step| describe(&step.call)));
    if !ours.iter().any(|call| call.mentions("pre-commit run")) {
        let hooks = pre_commit::hooks(tree)
            .into_iter()
            .filter(|hook| name(&hook.call).is_none_or(|name| !run.contains(&name)));
        let ids = hooks.map(|hook| hook.id).collect_vec();
        unrun.extend((!ids.is_empty()).then(|| format!("pre-commit's {}", some_of(&ids, 3))));
    }
    unrun
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (start, items, remedy) = match self {
            Self::Untested(items) => ("no command tests", items, "add a command to `test`"),
            Self::MainTests(items) | Self::OtherTests(items) => {
                ("the CI also tests with", items, "`test` does not")
            }
            Self::Services(items) => {
                ("the CI starts", items, "start the same before nightcrew if the tests need it")
            }
            Self::Linters(items) => ("no check runs", items, "add what matters to `checks`"),
            Self::EmptySubmodules(items) => {
                ("these submodules are empty:", items, "run `git submodule update --init --recursive`")
            }
        };
        write!(f, "{start} {}; {remedy}", some_of(items, NAMED))
    }
}
