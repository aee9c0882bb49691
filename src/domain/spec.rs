//! What a mission was asked to do, and the options of each run that works on it.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::SystemTime;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::Oid;
use super::finding::EarlierReview;
use super::graph::{Graph, TaskId};
use super::identity::Identity;
use super::money::Usd;
use super::test_report::Gate;

/// A mission's name. It is safe in a file name and a ref name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct MissionId(String);

#[derive(Debug, thiserror::Error)]
#[error(
    "{0:?} is not a mission id; ids are lower-case letters, digits and `-`, as `nightcrew status` shows them"
)]
pub struct NotAMissionId(String);

/// Fixed when the mission starts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MissionSpec {
    pub id: MissionId,
    pub name: Option<String>,
    pub goal: String,
    /// Other people's text that bears on the goal: an issue's thread, earlier findings and replies.
    pub context: Option<String>,
    pub assignment: Assignment,
    /// The commit that the change is measured against.
    pub base: Oid,
    pub base_tree: Oid,
    /// The commit that settings, rules, skills and hooks are read from.
    pub trusted: Oid,
    pub source: Source,
    pub delivery: Delivery,
    /// The folder that the mission was started in, relative to the repository's root.
    pub folder: String,
    /// Skills that every agent starts with.
    pub skills: Vec<String>,
    #[serde(default)]
    pub origin: Origin,
    /// The settings given by flag, variable, mission file or project file, without the operator's.
    pub settings: serde_json::Value,
}

/// Who asked for a mission, and what it follows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub requester: Option<Identity>,
    /// The issue on which it was asked for.
    pub issue: Option<u64>,
    /// An earlier result on top of the base, which the mission revises.
    pub revises: Option<Oid>,
    /// The review threads that it is to answer, by the id of their first comment.
    pub threads: Vec<u64>,
    /// Whether a failed CI job started it, and no person.
    pub is_repair: bool,
    pub earlier_review: Option<EarlierReview>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Assignment {
    /// A lead plans the goal.
    Goal,
    /// A mission file fixed the tasks.
    Tasks { tasks: Graph },
    /// An existing change is judged and left as it is.
    Review { head: Oid },
}

/// Where the code came from, which decides how far it is trusted and where it may go.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Source {
    /// A user's checkout. It may include uncommitted work, so it is never pushed.
    WorkingCopy,
    /// A commit of the repository, in CI.
    Ci,
    /// A fork's pull request, in CI.
    Fork,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Delivery {
    /// The result stays a branch until someone approves or publishes it.
    Branch,
    /// A finished result is applied to the working copy.
    Unattended,
    /// As `Branch`, and the report shows the diff.
    DryRun,
}

/// Set anew by each run: the first one, a resume, a shard.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RunOptions {
    /// `None` for a mission of codemods that has no model.
    pub model: Option<String>,
    /// `None` is no limit.
    pub budget: Option<Usd>,
    pub task_budget: Option<Usd>,
    pub parallel: usize,
    pub attempts: u32,
    pub setup: Option<String>,
    /// `None` when tests are off or none were found.
    pub test: Option<String>,
    /// The commands of the checks, by name.
    #[serde(default)]
    pub checks: BTreeMap<String, String>,
    #[serde(default)]
    pub checks_off: bool,
    /// Why the `setup` agent is to be asked for the commands, if it is.
    #[serde(default)]
    pub shortfall: Option<String>,
    pub gate: Gate,
    pub review: bool,
    /// The sandbox mechanisms in use, or `None` when the sandbox is off.
    pub sandbox: Option<String>,
    /// The built-in hooks that do not run, by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hooks_off: Vec<String>,
    pub scope: Scope,
    /// As [`MissionSpec::settings`], with what this run was given on top.
    #[serde(default)]
    pub settings: serde_json::Value,
}

/// How much of the mission a run is to do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    #[default]
    Whole,
    /// Only the `setup` agent runs.
    Commands,
    Plan,
    Tasks(Vec<TaskId>),
}

/// What a mission produces. The kind chooses the mission's steps and the layout of its report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MissionKind {
    /// The team makes a change, which is delivered.
    Change,
    /// Someone else's change gets a verdict, and nothing is delivered.
    Review,
}

impl Assignment {
    pub fn kind(&self) -> MissionKind {
        match self {
            Self::Goal | Self::Tasks { .. } => MissionKind::Change,
            Self::Review { .. } => MissionKind::Review,
        }
    }
}

impl MissionSpec {
    pub fn kind(&self) -> MissionKind {
        self.assignment.kind()
    }
}

impl MissionId {
    /// The id of a mission that starts now.
    pub fn generate() -> Self {
        Self::new(SystemTime::now(), fastrand::u16(..))
    }

    /// Such as `20260131-021500-9f3c`. The `salt` tells apart missions that start in the same second.
    fn new(at: SystemTime, salt: u16) -> Self {
        let digits: String =
            humantime::format_rfc3339_seconds(at).to_string().matches(char::is_numeric).collect();
        Self(format!("{}-{}-{salt:04x}", &digits[..8], &digits[8..]))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The branch of a result whose journal names none.
    pub fn branch(&self) -> String {
        format!("nightcrew/{self}")
    }
}

impl TryFrom<String> for MissionId {
    type Error = NotAMissionId;

    fn try_from(id: String) -> Result<Self, NotAMissionId> {
        let valid = (1..=100).contains(&id.len())
            && !id.starts_with('-')
            && id.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        if valid { Ok(Self(id)) } else { Err(NotAMissionId(id)) }
    }
}

impl FromStr for MissionId {
    type Err = NotAMissionId;

    fn from_str(id: &str) -> Result<Self, NotAMissionId> {
        id.to_owned().try_into()
    }
}
