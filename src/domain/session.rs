//! Who works: a session is one attempt of one agent, or of a codemod.

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::Oid;
use super::commands::ProposedCommands;
use super::description::ChangeDescription;
use super::finding::Verdict;
use super::graph::{Graph, TaskId};

/// The key of everything an attempt records. It holds no global counter, so journals from
/// several machines join.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Session {
    pub agent: Agent,
    /// From 1.
    pub attempt: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
#[display(rename_all = "kebab-case")]
pub enum Agent {
    /// Proposes the project's commands.
    Setup,
    Lead,
    #[display("task:{_0}")]
    Task(TaskId),
    /// The integrator, resolving the conflict of this task's merge.
    #[display("integrator:{_0}")]
    Resolver(TaskId),
    /// The integrator, repairing red tests.
    Integrator,
    Reviewer,
}

/// What becomes of the files that an agent changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edits {
    /// They join the mission's result, once the hooks have passed them.
    Delivered,
    /// They are only offered to the author of the change under review.
    Suggested,
}

/// How a session ended. A `commit` holds the session's work on top of the commit it began from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "kebab-case")]
pub enum Outcome {
    Planned {
        plan: Plan,
        commit: Oid,
    },
    Done {
        summary: String,
        commit: Oid,
        #[serde(flatten)]
        text: ChangeDescription,
    },
    Judged {
        verdict: Verdict,
        commit: Oid,
    },
    Proposed(ProposedCommands),
    Failed(FailedAttempt),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Plan {
    #[serde(default)]
    pub summary: String,
    /// What the tasks agree on: shared types, names and formats.
    #[serde(default)]
    pub contracts: String,
    pub tasks: Graph,
}

/// Why an attempt failed. The next attempt is told.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FailedAttempt {
    pub cause: Cause,
    pub reason: String,
    /// The last things that it did.
    #[serde(default)]
    pub tried: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// The agent said that it cannot go on.
    Blocked,
    /// The model stopped making progress, or its provider refused the conversation.
    Stuck,
    /// A hook refused the work repeatedly.
    Hook,
    /// A codemod's command failed.
    Command,
}

impl Agent {
    /// The value of the `x-nightcrew-agent` header.
    pub fn header(&self) -> String {
        match self {
            Self::Resolver(_) => Self::Integrator.to_string(),
            other => other.to_string(),
        }
    }
}

impl Session {
    /// A name that is safe for a file or a ref.
    pub fn slug(&self) -> String {
        format!("{}.{}", self.agent.to_string().replace(':', "-"), self.attempt)
    }
}

impl Outcome {
    pub fn commit(&self) -> Option<&Oid> {
        match self {
            Self::Planned { commit, .. } | Self::Done { commit, .. } | Self::Judged { commit, .. } => {
                Some(commit)
            }
            Self::Proposed(_) | Self::Failed(_) => None,
        }
    }
}

impl From<Agent> for String {
    fn from(agent: Agent) -> Self {
        agent.to_string()
    }
}

impl TryFrom<String> for Agent {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        let task = |id: &str| TaskId::try_from(id.to_owned()).map_err(|error| error.to_string());
        match (name.as_str(), name.split_once(':')) {
            ("setup", _) => Ok(Self::Setup),
            ("lead", _) => Ok(Self::Lead),
            ("integrator", _) => Ok(Self::Integrator),
            ("reviewer", _) => Ok(Self::Reviewer),
            (_, Some(("task", id))) => task(id).map(Self::Task),
            (_, Some(("integrator", id))) => task(id).map(Self::Resolver),
            _ => Err(format!("{name:?} is not an agent")),
        }
    }
}
