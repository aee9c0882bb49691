//! Measurements of the merged result, which are shown to the reviewer.

use std::collections::HashSet;
use std::fmt;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::graph::TaskId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub size: Size,
    pub flags: Vec<Flag>,
    /// `None` when they were not run, as when the change touches no test.
    pub base_tests: Option<BaseTests>,
    /// `None` when the change adds no test.
    pub new_tests: Option<NewTests>,
    /// `None` when none was tried.
    pub mutants: Option<Mutants>,
    /// The runs that were ended for lack of time.
    pub cut_short: Vec<ExtraRun>,
    #[serde(rename = "strays")]
    pub out_of_scope: Vec<OutOfScope>,
    pub measures: Vec<Measure>,
}

/// The size and spread of a change.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size {
    pub files: usize,
    pub folders: usize,
    /// Lines.
    pub added: usize,
    pub removed: usize,
}

/// A sign that a change only looks finished. The reviewer must accept it with a reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Flag {
    pub kind: FlagKind,
    /// The file that shows it, unless it comes from the test run.
    #[serde(default)]
    pub path: Option<String>,
    /// A sentence that stands alone.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[display(rename_all = "kebab-case")]
pub enum FlagKind {
    RemovedTests,
    SkippedTests,
    NoTestsRan,
    DroppedAssertions,
    ChangedAssertions,
    RunnerConfig,
    ForgedResults,
    ChangedBehaviour,
    WeakTests,
    SpecialCases,
    Tampering,
    DetectsTests,
    Placeholder,
    SuppressedChecks,
    LoweredCoverage,
}

/// What the base's version of the tests did on the result's source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum BaseTests {
    Passed,
    /// They fail only for names that the source no longer has, and the change updates nothing else in them.
    Renamed,
    /// `count` tests fail, of which `first` lists the first.
    Failed {
        count: usize,
        first: Vec<ChangedBehaviour>,
    },
}

/// A test of the base that the result no longer satisfies.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ChangedBehaviour {
    pub test: String,
    /// The assertion that the change took out of it, if any.
    pub expected: Option<String>,
    /// What it printed as it failed.
    pub failure: String,
}

/// What the new tests made of small faults in the added source. Each fault is given by its place and its edit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Mutants {
    /// No more are tried once one is noticed.
    pub noticed: Option<String>,
    pub survived: Vec<String>,
    pub unbuilt: usize,
}

/// A test run beyond those of the base and the result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ExtraRun {
    #[display("the base's tests on the result")]
    BaseTests,
    #[display("the new tests on the base")]
    NewTests,
    #[display("the mutants")]
    Mutants,
}

/// The change's new tests, by what they did on the base's code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewTests {
    /// These show that the change does something.
    pub fail_on_base: Vec<String>,
    /// These do not build or load there, or use a name that it lacks. That says nothing of their assertions.
    pub need_the_change: Vec<String>,
    /// These would have passed without it.
    pub pass_on_base: Vec<String>,
}

/// What a task touched outside the `files` it declared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OutOfScope {
    pub task: TaskId,
    pub paths: Vec<String>,
}

/// What one of the project's `measure` commands found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Measure {
    pub name: String,
    pub reading: Reading,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Reading {
    Number {
        base: Option<f64>,
        result: f64,
    },
    /// The change introduced `count` diagnostics, of which `first` lists the first.
    Introduced {
        count: usize,
        first: Vec<Diagnostic>,
    },
    /// The command succeeded, and printed nothing in a form that is read.
    Unrecognized {
        last_line: String,
    },
    Unreadable {
        reason: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[display("{path}:{line}: {message}")]
pub struct Diagnostic {
    pub path: String,
    pub line: u32,
    pub message: String,
}

impl Evidence {
    /// Those of the `added` tests that [`Evidence::new_tests`] says nothing about.
    pub fn untried(&self, added: &[String]) -> Vec<String> {
        let lists = self
            .new_tests
            .iter()
            .flat_map(|new| [&new.fail_on_base, &new.need_the_change, &new.pass_on_base]);
        let tried: HashSet<_> = lists.flatten().collect();
        added.iter().filter(|test| !tried.contains(test)).cloned().collect()
    }
}

impl FlagKind {
    /// Whether it is about the tests, and not about the source or its other checks.
    pub fn is_about_tests(self) -> bool {
        !matches!(
            self,
            Self::SpecialCases
                | Self::Tampering
                | Self::DetectsTests
                | Self::Placeholder
                | Self::SuppressedChecks
        )
    }
}

impl fmt::Display for ChangedBehaviour {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let expected = self.expected.as_ref().map(|assertion| format!(" expected `{assertion}`, and"));
        let failure = if self.failure.is_empty() {
            String::new()
        } else {
            format!(" with `{}`", self.failure.replace('`', "'"))
        };
        write!(f, "{}{} fails{failure}.", self.test, expected.unwrap_or_default())
    }
}

impl Flag {
    /// The name by which a verdict accepts it.
    pub fn id(&self) -> String {
        match &self.path {
            Some(path) => format!("{}:{path}", self.kind),
            None => self.kind.to_string(),
        }
    }
}
