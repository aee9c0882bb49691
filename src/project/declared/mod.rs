//! The commands that a repository itself declares, in its CI and in the scripts that those call.

mod make;
pub mod pre_commit;
pub mod scripts;
mod tox;
mod workflows;

pub use self::make::Makefile;
use super::programs::{self, Ecosystem};
use super::shell::{self, Call};
use super::tree::{Folder, Tree};

/// What the CI does for a push or a pull request.
#[derive(Default)]
pub struct Ci {
    pub jobs: Vec<Job>,
    pub files: Vec<String>,
}

pub struct Job {
    pub steps: Vec<Step>,
    /// The images that it starts beside its steps.
    pub services: Vec<String>,
}

/// A command, with what it runs in the end.
pub struct Step {
    pub call: Call,
    /// The calls that remain once scripts, Make targets and their like are replaced by their content.
    pub leaves: Vec<Call>,
}

impl Step {
    pub fn new(tree: &Tree, call: Call) -> Self {
        Self { leaves: scripts::leaves(tree, &call), call }
    }

    /// Whether it runs the tests of that ecosystem in exactly this folder.
    pub fn tests(&self, folder: &str, ecosystem: Ecosystem) -> bool {
        self.test_calls(folder, ecosystem).next().is_some()
    }

    pub fn test_calls(&self, folder: &str, ecosystem: Ecosystem) -> impl Iterator<Item = &Call> {
        self.leaves.iter().filter(move |call| {
            call.folder == folder
                && programs::test_runner(call).is_some_and(|runner| runner.ecosystem == ecosystem)
        })
    }

    /// Whether it needs nothing that a worktree lacks: it installs nothing and starts no container.
    pub fn is_self_contained(&self) -> bool {
        let outside =
            ["docker", "docker-compose", "podman", "sudo", "curl", "wget", "nox", "pre-commit", "tox"];
        let needs_more =
            |call: &Call| programs::installs(call) || outside.iter().any(|sign| call.mentions(sign));
        self.call.is_literal() && !self.leaves.iter().chain([&self.call]).any(needs_more)
    }
}

/// The steps of a command that starts in `folder`.
pub fn steps(tree: &Tree, command: &str, folder: &str) -> Vec<Step> {
    shell::calls(command, folder).into_iter().map(|call| Step::new(tree, call)).collect()
}

impl Job {
    /// Whether it runs the `build` script of `folder` before the first step that is `wanted`.
    pub fn builds_before(&self, folder: Folder<'_>, wanted: impl Fn(&Step) -> bool) -> bool {
        let build = Some((folder.path.to_owned(), "build".to_owned()));
        let earlier = &self.steps[..self.steps.iter().position(wanted).unwrap_or(0)];
        earlier.iter().any(|step| scripts::package_script(folder.tree, &step.call) == build)
    }
}

impl Ci {
    pub fn read(tree: &Tree) -> Self {
        let mut ci = Self::default();
        for file in tree.root().files().filter(|file| workflows::is_ci_file(file)) {
            let Some(jobs) = workflows::jobs(tree, file) else { continue };
            ci.files.push(file.to_owned());
            ci.jobs.extend(jobs.into_iter().map(|job| Job {
                steps: job.calls.into_iter().map(|call| Step::new(tree, call)).collect(),
                services: job.services,
            }));
        }
        ci
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.jobs.iter().flat_map(|job| &job.steps)
    }

    pub fn leaves(&self) -> impl Iterator<Item = &Call> {
        self.steps().flat_map(|step| &step.leaves)
    }

    pub fn test_calls<'a>(&'a self, folder: &'a str, ecosystem: Ecosystem) -> impl Iterator<Item = &'a Call> {
        self.steps().flat_map(move |step| step.test_calls(folder, ecosystem))
    }
}
