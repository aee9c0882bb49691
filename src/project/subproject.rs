//! One manifest of a repository, and the commands that it calls for.

use super::declared::Ci;
use super::programs::Ecosystem;
use super::toolchain::MinimumVersion;
use super::tree::Folder;

#[derive(Clone, Debug)]
pub struct Subproject {
    pub folder: String,
    pub ecosystem: Ecosystem,
    /// The name of its build tool or package manager.
    pub tool: &'static str,
    /// What its commands need on `PATH`.
    pub program: &'static str,
    /// The commands start in `folder`.
    pub setup: Option<String>,
    pub test: Option<String>,
    /// What goes before the name of a program that `setup` installed, such as `bundle exec `.
    pub launcher: String,
    /// Globs for the folders beneath it that its `setup` installs too.
    pub members: Vec<String>,
    /// Whether its `test` runs the tests of those members.
    pub tests_members: bool,
    /// Whether the `setup` of a folder above installs it.
    pub is_member: bool,
    pub minimum: Option<MinimumVersion>,
}

/// A folder that may hold a project, with what is known of the repository around it.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub folder: Folder<'a>,
    pub ci: &'a Ci,
    /// Every folder that has a manifest.
    pub all: &'a [&'a str],
    /// The project of the same ecosystem that lists this folder among its members.
    pub workspace: Option<&'a Subproject>,
    /// Whether only `setup` has the network.
    pub is_offline: bool,
}

impl Candidate<'_> {
    /// A project here that has no commands yet.
    pub fn subproject(self, ecosystem: Ecosystem, tool: &'static str, program: &'static str) -> Subproject {
        Subproject {
            folder: self.folder.path.to_owned(),
            ecosystem,
            tool,
            program,
            setup: None,
            test: None,
            launcher: String::new(),
            members: Vec::new(),
            tests_members: false,
            is_member: self.workspace.is_some(),
            minimum: None,
        }
    }

    /// Whether there is reason to run tests here. At the root there always is.
    pub fn may_have_tests(self, is_test: impl Fn(&str) -> bool) -> bool {
        self.folder.path.is_empty() || self.folder.files().any(is_test)
    }
}

impl Subproject {
    /// Makes it answer for every project of its ecosystem beneath it.
    pub fn covering_all(self) -> Self {
        Self { members: vec!["**".to_owned()], tests_members: true, ..self }
    }
}
