//! Measurements of the merged result, which are shown to the reviewer.

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::graph::TaskId;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Evidence {
    pub size: Size,
    pub flags: Vec<Flag>,
    /// `None` when the change adds no test in a file of its own.
    pub new_tests: Option<NewTests>,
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

/// A sign that the tests were weakened. The reviewer must accept it with a reason.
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
}

/// The change's new tests, by what they did on the base's code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct NewTests {
    /// These show that the change does something.
    pub fail_on_base: Vec<String>,
    /// These could not be built or loaded without the change.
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

impl Flag {
    /// The name by which a verdict accepts it.
    pub fn id(&self) -> String {
        match &self.path {
            Some(path) => format!("{}:{path}", self.kind),
            None => self.kind.to_string(),
        }
    }
}
