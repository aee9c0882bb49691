//! The events of the journal. These types are a stored format: add to them, never change them.

use std::collections::BTreeMap;

use derive_more::Display;
use serde::{Deserialize, Serialize};

use super::Oid;
use super::commands::{CheckReport, ProposedCommands};
use super::graph::TaskId;
use super::measure::Evidence;
use super::money::{Usage, Usd};
use super::session::{Outcome, Plan, Session};
use super::shard::Shard;
use super::spec::{MissionSpec, RunOptions};
use super::test_report::TestReport;

/// The version of the journal and conversation formats that this release writes.
pub const FORMAT_VERSION: u32 = 1;

/// Milliseconds since the Unix epoch.
pub type Millis = u64;

/// One line of the journal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub at: Millis,
    #[serde(flatten)]
    pub event: Event,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Event {
    /// Always the first entry.
    Started {
        version: u32,
        #[serde(rename = "charter")]
        spec: Box<MissionSpec>,
    },
    /// A run opened the mission. Calls left unanswered before it are charged their reservation.
    Opened {
        #[serde(rename = "terms")]
        options: RunOptions,
    },
    Noticed(Notice),
    /// A step without an agent has started, for the progress display.
    Entered {
        stage: Stage,
    },

    Began {
        session: Session,
        from: Oid,
    },
    /// The worst-case cost of the call about to be sent. A session has one call in flight at most.
    Reserved {
        session: Session,
        amount: Usd,
    },
    Settled {
        session: Session,
        cost: Usd,
        usage: Usage,
        /// `None` in the journals of release 1, which did not record it.
        #[serde(default)]
        model: Option<String>,
    },
    Acted {
        session: Session,
        tool: String,
        subject: String,
    },
    /// `snapshot` holds the session's files as they were when its conversation had `entries` lines.
    Saved {
        session: Session,
        snapshot: Oid,
        entries: usize,
    },
    Concluded {
        session: Session,
        outcome: Outcome,
    },

    /// The session waits for a person's answer.
    Asked {
        session: Session,
        question: String,
    },
    /// The answer to every open question.
    Answered {
        text: String,
    },
    /// A person has edited the plan.
    Replanned {
        plan: Plan,
    },
    /// The commands that the mission uses from now on.
    Proposed(ProposedCommands),
    Merged {
        task: TaskId,
        commit: Oid,
    },
    Conflicted {
        task: TaskId,
        paths: Vec<String>,
    },
    Verified(Verification),
    Measured {
        commit: Oid,
        evidence: Evidence,
    },
    /// The runner added what arrives with the change, such as learned rules.
    #[serde(rename = "kept")]
    Learned {
        commit: Oid,
    },
    /// The result is on this branch of the user's repository. `commit` has the head's tree, and a history fit to merge.
    Delivered {
        branch: String,
        commit: Oid,
    },
    /// The working copy now holds `commit`. `tests` and `checks` are set when the user's own edits were merged in first.
    Applied {
        commit: Oid,
        tree: Oid,
        tests: Option<TestReport>,
        #[serde(default)]
        checks: Vec<CheckReport>,
        /// What the user's branch was moved to, if the result was also committed.
        #[serde(default)]
        committed: Option<Oid>,
    },
    Discarded,
    Stopped(Stop),

    /// A run was lost, and what it was still allowed to spend counts as spent.
    Forfeited {
        amount: Usd,
    },
    /// The base moved on, and `commit` is the mission's work merged with it.
    Rebased {
        base: Oid,
        base_tree: Oid,
        commit: Oid,
    },
    /// What follows is one shard's work.
    Sharded {
        shard: Shard,
    },
    /// Ends a shard's entries in the mission's own journal. The branch goes back to `head`, and the tasks in
    /// `ready` wait to be merged into it.
    Joined {
        shard: Shard,
        head: Oid,
        ready: BTreeMap<TaskId, Oid>,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Notice {
    pub level: Level,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Level {
    /// Shown while the mission runs.
    Info,
    /// Also appears in the report.
    Warning,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Stage {
    Verify,
    Measure,
    Deliver,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verification {
    pub commit: Oid,
    /// `path:line` of each conflict marker that the change adds.
    pub markers: Vec<String>,
    pub tests: TestReport,
    #[serde(default)]
    pub checks: Vec<CheckReport>,
}

/// Why the mission is not running.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    #[serde(flatten)]
    pub kind: StopKind,
    pub message: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<StopCause>,
}

/// A fault of the machine or its settings, for which the change is not to blame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StopCause {
    MissingTool,
    WrongToolchain,
    Sandbox,
    DiskFull,
    /// `setup` fails before anything has been changed, for none of the other causes.
    Setup,
    /// The model's name, address or credential is wrong.
    Model,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", content = "reason", rename_all = "kebab-case")]
pub enum StopKind {
    Paused(Pause),
    Finished,
    WithProblems(Problem),
    Cancelled,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[display(rename_all = "kebab-case")]
pub enum Pause {
    Budget,
    Deadline,
    Quota,
    Outage,
    Signal,
    Requested,
    Question,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[display(rename_all = "kebab-case")]
pub enum Problem {
    TaskFailed,
    Conflict,
    TestsFailed,
    ChecksFailed,
    ReviewRejected,
    HookBlocked,
}

impl Stop {
    pub fn new(kind: StopKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), cause: None }
    }

    pub fn paused(pause: Pause, message: impl Into<String>) -> Self {
        Self::new(StopKind::Paused(pause), message)
    }

    pub fn with_problem(problem: Problem, message: impl Into<String>) -> Self {
        Self::new(StopKind::WithProblems(problem), message)
    }

    pub fn cancelled() -> Self {
        Self::new(StopKind::Cancelled, "The mission was cancelled.")
    }

    /// Whether the mission is over for good.
    pub fn is_final(&self) -> bool {
        !matches!(self.kind, StopKind::Paused(_))
    }
}
