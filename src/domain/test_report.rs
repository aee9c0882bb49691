//! What the runner saw when it ran the project's tests.

use serde::{Deserialize, Serialize};

use super::Oid;

/// What a test run must show for the mission to go on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Gate {
    #[default]
    Green,
    NoNewFailures,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TestOutcome {
    Passed,
    Failed,
    NotRun,
}

/// It enters the journal, so it counts the tests that simply passed and does not name them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestReport {
    /// Judged by the gate. `NotRun` also when the command ran and executed no test.
    pub outcome: TestOutcome,
    pub tree: Oid,
    /// The part of the output that explains a failure.
    #[serde(default)]
    pub excerpt: String,
    /// `None` when the run gave no per-test results.
    #[serde(default)]
    pub counts: Option<Counts>,
    #[serde(default)]
    pub base_counts: Option<Counts>,
    /// `None` when there were no per-test results to compare.
    #[serde(default)]
    pub comparison: Option<Comparison>,
    /// Tests that failed and then passed on a rerun. They count as passed.
    #[serde(default)]
    pub flaky: Vec<String>,
    /// Sentences on what limits this report, such as having only the exit status to go by.
    #[serde(default)]
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
}

/// Test names, by how they changed from the base to the result.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Comparison {
    pub new_failures: Vec<String>,
    pub fixed: Vec<String>,
    pub already_failing: Vec<String>,
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub newly_skipped: Vec<String>,
}

impl TestReport {
    /// A report that says nothing but `outcome`.
    pub fn new(outcome: TestOutcome, tree: Oid) -> Self {
        Self {
            outcome,
            tree,
            excerpt: String::new(),
            counts: None,
            base_counts: None,
            comparison: None,
            flaky: Vec::new(),
            notes: Vec::new(),
        }
    }
}

impl Counts {
    pub fn executed(self) -> usize {
        self.passed + self.failed
    }

    pub fn total(self) -> usize {
        self.executed() + self.skipped
    }
}
