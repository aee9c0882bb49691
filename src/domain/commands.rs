//! The commands that prepare, test and check a repository, and what its checks showed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::measure::Diagnostic;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Commands {
    pub setup: Option<String>,
    pub test: Option<String>,
    pub checks: BTreeMap<String, String>,
}

/// What came of asking the `setup` agent.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ProposedCommands {
    /// The runner saw these work. `None` if the agent found none.
    pub commands: Option<Commands>,
    /// The files that they came from.
    pub sources: Vec<String>,
    /// Whether an earlier mission paid for them.
    pub is_cached: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CheckReport {
    pub name: String,
    pub command: String,
    pub outcome: CheckOutcome,
    /// The first of the problems that it names and did not name on the base.
    #[serde(default)]
    pub diagnostics: Vec<Diagnostic>,
    /// The part of the output that explains a failure.
    #[serde(default)]
    pub excerpt: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CheckOutcome {
    Passed,
    /// It passes on the base.
    Failed,
    /// It fails on the base too, so it does not block.
    AlreadyFailing,
    /// It was only detected, and this machine cannot run it.
    NotRun,
}

impl CheckReport {
    pub fn blocks(&self) -> bool {
        self.outcome == CheckOutcome::Failed
    }

    /// The diagnostics, or the output where none could be read.
    pub fn problems(&self) -> String {
        match &self.diagnostics[..] {
            [] => self.excerpt.clone(),
            diagnostics => diagnostics.iter().map(|diagnostic| format!("{diagnostic}\n")).collect(),
        }
    }
}

/// The names of the checks that block.
pub fn failed(checks: &[CheckReport]) -> Vec<&str> {
    checks.iter().filter(|check| check.blocks()).map(|check| check.name.as_str()).collect()
}
