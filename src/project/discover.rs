//! Finds the projects of a repository, at its root and beneath it.

use std::collections::BTreeSet;

use super::declared::{self, Ci};
use super::ecosystems::{self, python};
use super::programs::Ecosystem;
use super::subproject::{Candidate, Subproject};
use super::tree::{Tree, is_within};
use crate::text::glob;

const MAX_DEPTH: usize = 4;
const MAX_FOLDERS: usize = 200;
/// Folders whose manifests belong to samples, tools, documentation or other people's code.
const SKIPPED: &[&str] = &[
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "demo",
    "demos",
    "deps",
    "doc",
    "docs",
    "e2e",
    "example",
    "examples",
    "extern",
    "external",
    "fixture",
    "fixtures",
    "fuzz",
    "playground",
    "sample",
    "samples",
    "spec",
    "template",
    "templates",
    "test",
    "testdata",
    "tests",
    "third-party",
    "third_party",
    "vendor",
    "website",
];

pub struct Discovery {
    pub subprojects: Vec<Subproject>,
    /// Those beneath the root that have tests, but that the CI never touches.
    pub left_out: Vec<Subproject>,
}

/// The folders that have a manifest, each before those beneath it. The root is always the first.
pub fn manifest_folders(tree: &Tree) -> Vec<&str> {
    let submodules = submodules(tree);
    let is_searched = |folder: &str| {
        let is_skipped =
            |name: &str| name.starts_with(['.', '_']) || SKIPPED.contains(&name.to_lowercase().as_str());
        folder.split('/').count() <= MAX_DEPTH
            && !folder.split('/').any(is_skipped)
            && !submodules.iter().any(|submodule| is_within(folder, submodule))
    };
    let manifests =
        tree.root().files().filter(|path| is_manifest(path)).filter_map(|path| path.rsplit_once('/'));
    let folders: BTreeSet<_> =
        manifests.map(|(folder, _)| folder).filter(|folder| is_searched(folder)).collect();
    [""].into_iter().chain(folders).take(MAX_FOLDERS).collect()
}

pub fn is_manifest(path: &str) -> bool {
    ecosystems::ALL.iter().flat_map(|(_, endings, _)| *endings).any(|ending| path.ends_with(ending))
}

pub fn submodules(tree: &Tree) -> Vec<String> {
    let path =
        |line: &str| Some(line.split_once('=').filter(|(key, _)| key.trim() == "path")?.1.trim().to_owned());
    tree.root().text(".gitmodules").lines().filter_map(path).filter(|path| !path.is_empty()).collect()
}

/// With `tests_suffice`, Python's test files make a project of a repository that has no manifest.
pub fn discover(root: Candidate<'_>, tests_suffice: bool) -> Discovery {
    let (mut found, mut left_out) = (Vec::<Subproject>::new(), Vec::new());
    for path in root.all {
        for &(ecosystem, _, detect) in ecosystems::ALL {
            let mut known = found.iter().chain(&left_out).filter(|other| other.ecosystem == ecosystem);
            let workspace = known.find(|other| has_member(other, path));
            if workspace.is_some_and(|workspace| workspace.tests_members) {
                continue;
            }
            let candidate = Candidate { folder: root.folder.tree.folder(path), workspace, ..root };
            let Some(mut project) = detect(candidate).filter(|it| !is_secondary(it, &found)) else {
                continue;
            };
            if is_tested_by(&found, root.folder.tree, &project) {
                project.test = None;
            }
            let is_kept = path.is_empty()
                || project.is_member
                || ecosystem == Ecosystem::Go
                || is_in_use(root.ci, &found, path);
            match (is_kept, &project.test) {
                (true, _) => found.push(project),
                (false, Some(_)) => left_out.push(project),
                (false, None) => {}
            }
        }
    }
    if found.is_empty() && tests_suffice {
        found.extend(Some(python::without_manifest(root)).filter(|project| project.test.is_some()));
    }
    // A Makefile beside another tool's manifest usually just calls that tool.
    if found.iter().all(|project| project.test.is_none()) {
        found.extend(ecosystems::make(root));
    }
    Discovery { subprojects: found, left_out }
}

fn has_member(workspace: &Subproject, path: &str) -> bool {
    let patterns =
        workspace.members.iter().filter(|glob| !glob.starts_with('!')).map(|glob| glob.trim_end_matches('/'));
    let inside = path.get(workspace.folder.len()..).filter(|_| is_within(path, &workspace.folder));
    inside.is_some_and(|inside| {
        glob::set(patterns).is_ok_and(|set| set.is_match(inside.trim_start_matches('/')))
    })
}

/// Whether it is only a second way to build the same folder, or a part of another tool's build.
fn is_secondary(project: &Subproject, found: &[Subproject]) -> bool {
    let mut tested =
        found.iter().filter(|other| other.test.is_some() && is_within(&project.folder, &other.folder));
    match project.ecosystem {
        Ecosystem::Gradle => tested.any(|other| other.ecosystem == Ecosystem::Maven),
        Ecosystem::CMake => tested.next().is_some(),
        _ => false,
    }
}

/// Whether the test command of an earlier project already runs this one's tests.
fn is_tested_by(found: &[Subproject], tree: &Tree, project: &Subproject) -> bool {
    let tests =
        found.iter().filter_map(|other| Some(declared::steps(tree, other.test.as_ref()?, &other.folder)));
    tests.flatten().any(|step| step.tests(&project.folder, project.ecosystem))
}

/// Beside a tested project at the root, the CI says which of the other folders matter.
fn is_in_use(ci: &Ci, found: &[Subproject], path: &str) -> bool {
    let is_main = |project: &Subproject| project.folder.is_empty() && project.test.is_some();
    let mut calls = ci.leaves().chain(ci.steps().map(|step| &step.call));
    let names =
        |word: &String| is_within(word.rsplit('=').next().unwrap_or(word).trim_start_matches("./"), path);
    ci.jobs.is_empty()
        || !found.iter().any(is_main)
        || calls.any(|call| is_within(&call.folder, path) || call.words.iter().any(names))
}
