//! A mission's state: a fold over its journal, and the questions asked of it.

mod fold;

use std::collections::{BTreeMap, BTreeSet};

use derive_more::Display;
use serde::Serialize;

use super::Oid;
use super::commands::{CheckReport, ProposedCommands};
use super::description::ChangeDescription;
use super::event::{Millis, Notice, Stop, StopKind, Verification};
use super::finding::Verdict;
use super::graph::{Task, TaskId};
use super::measure::Evidence;
use super::money::{Usage, Usd};
use super::session::{Agent, FailedAttempt, Outcome, Plan, Session};
use super::shard::Shard;
use super::spec::{Assignment, MissionKind, MissionSpec, RunOptions};
use super::test_report::TestReport;

#[derive(Clone, Debug)]
pub struct State {
    pub spec: MissionSpec,
    /// Those of the latest run.
    pub options: RunOptions,
    pub started: Millis,
    pub updated: Millis,
    /// The time that runs have spent on it, without the pauses between them.
    pub worked: Millis,
    /// The tip of the mission's branch.
    pub head: Oid,
    pub proposed: Option<ProposedCommands>,
    pub plan: Option<Plan>,
    /// The lead's summary, when it did the work itself.
    pub solo: Option<String>,
    pub progress: BTreeMap<TaskId, Progress>,
    pub sessions: BTreeMap<Session, SessionRecord>,
    /// What each model that was called did, by its name.
    pub models: BTreeMap<String, ModelUse>,
    /// The latest, which may be of an earlier head.
    pub verification: Option<Verification>,
    pub evidence: Option<Evidence>,
    /// The commit that `evidence` describes.
    pub measured: Option<Oid>,
    pub verdict: Option<Verdict>,
    /// The commit that `verdict` covers. It follows the head only where the runner itself moves that.
    judged: Option<Oid>,
    /// Rounds of repair since the work ended, and then since the first verdict.
    pub repairs: u32,
    pub learned: bool,
    pub questions: Vec<Question>,
    /// The branch that the result was delivered on, and its commit.
    delivered: Option<(String, Oid)>,
    pub applied: Option<Applied>,
    pub discarded: bool,
    pub stop: Option<Stop>,
    /// Set when this is the journal of one shard.
    pub shard: Option<Shard>,
    /// Warnings, each once.
    pub warnings: Vec<Notice>,
    pub spent: Usd,
    /// The worst-case cost of the calls in flight.
    pub reserved: Usd,
}

/// Where a task stands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Waiting,
    Working,
    /// Done in its own worktree, and waiting to be merged.
    Ready(Oid),
    Conflicted {
        commit: Oid,
        paths: Vec<String>,
    },
    Merged,
    Failed,
    /// Done, but its conflict could not be resolved.
    Unmergeable {
        paths: Vec<String>,
    },
    Skipped,
}

#[derive(Clone, Debug)]
pub struct SessionRecord {
    pub from: Oid,
    pub began: Millis,
    pub ended: Option<Millis>,
    pub outcome: Option<Outcome>,
    pub cost: Usd,
    pub reserved: Usd,
    pub usage: Usage,
    pub calls: u32,
    /// The latest tool call, for the progress display.
    pub activity: String,
    /// The latest snapshot of its files, and the length of its conversation then.
    pub saved: Option<(Oid, usize)>,
}

#[derive(Clone, Debug)]
pub struct Question {
    pub session: Session,
    pub text: String,
    pub answer: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct ModelUse {
    /// Those that it replied to.
    pub agents: BTreeSet<Agent>,
    pub replies: u32,
    pub cost: Usd,
}

#[derive(Clone, Debug)]
pub struct Applied {
    pub commit: Oid,
    pub tests: Option<TestReport>,
    pub checks: Vec<CheckReport>,
    pub committed: Option<Oid>,
}

/// The `state` of `result.json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize)]
#[serde(rename_all = "kebab-case")]
#[display(rename_all = "kebab-case")]
pub enum Phase {
    Planned,
    Working,
    Integrating,
    CrossReview,
    Paused,
    Finished,
    WithProblems,
    Cancelled,
}

/// A task's `state` in `result.json`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display, Serialize)]
#[serde(rename_all = "kebab-case")]
#[display(rename_all = "kebab-case")]
pub enum TaskState {
    Waiting,
    Working,
    Done,
    Failed,
    Skipped,
}

impl State {
    pub fn phase(&self) -> Phase {
        match self.stop.as_ref().map(|stop| stop.kind) {
            Some(StopKind::Paused(_)) => Phase::Paused,
            Some(StopKind::Finished) => Phase::Finished,
            Some(StopKind::WithProblems(_)) => Phase::WithProblems,
            Some(StopKind::Cancelled) => Phase::Cancelled,
            None if self.sessions_of(&Agent::Reviewer).next().is_some() => Phase::CrossReview,
            None if self.plan.is_none() && !self.awaits_lead() => Phase::Integrating,
            None if self.progress.values().all(|progress| *progress == Progress::Waiting) => Phase::Planned,
            None if self.progress.values().any(|p| matches!(p, Progress::Waiting | Progress::Working)) => {
                Phase::Working
            }
            None => Phase::Integrating,
        }
    }

    /// Whether the commands have yet to be chosen. Once work has begun, they stay as they are.
    pub fn awaits_commands(&self) -> bool {
        let is_fresh = self.verification.is_none() && self.sessions.keys().all(|it| it.agent == Agent::Setup);
        self.options.shortfall.is_some() && self.proposed.is_none() && is_fresh
    }

    /// The local branch that holds the result, once it is delivered.
    pub fn branch(&self) -> String {
        self.delivered.as_ref().map_or_else(|| self.spec.id.branch(), |(branch, _)| branch.clone())
    }

    /// The commit that was delivered, or else the head. Both have the same files.
    pub fn result(&self) -> &Oid {
        self.delivered.as_ref().map_or(&self.head, |(_, commit)| commit)
    }

    /// The reviewer has the last word on the change, and the lead the first.
    pub fn description(&self) -> ChangeDescription {
        let lead = self.sessions_of(&Agent::Lead).find_map(|(_, record)| match &record.outcome {
            Some(Outcome::Done { text, .. }) => Some(text.clone()),
            _ => None,
        });
        self.verdict
            .as_ref()
            .map(|verdict| verdict.text.clone())
            .unwrap_or_default()
            .over(lead.unwrap_or_default())
    }

    pub fn open_questions(&self) -> impl Iterator<Item = &Question> {
        self.questions.iter().filter(|question| question.answer.is_none() && !self.has_ended())
    }

    /// Whether the lead has yet to plan the goal, or to do it.
    pub fn awaits_lead(&self) -> bool {
        self.spec.assignment == Assignment::Goal && self.plan.is_none() && self.solo.is_none()
    }

    pub fn has_ended(&self) -> bool {
        self.stop.as_ref().is_some_and(Stop::is_final)
    }

    /// Every task with where it stands, in the plan's order.
    pub fn tasks(&self) -> impl Iterator<Item = (&Task, &Progress)> {
        let tasks = self.plan.iter().flat_map(|plan| plan.tasks.tasks());
        tasks.filter_map(|task| Some((task, self.progress.get(&task.id)?)))
    }

    pub fn task(&self, id: &TaskId) -> Option<&Task> {
        self.plan.as_ref()?.tasks.task(id)
    }

    /// An agent's attempts, oldest first.
    pub fn sessions_of(
        &self,
        agent: &Agent,
    ) -> impl DoubleEndedIterator<Item = (&Session, &SessionRecord)> + use<'_> {
        let key = |attempt| Session { agent: agent.clone(), attempt };
        self.sessions.range(key(0)..=key(u32::MAX))
    }

    /// Sessions that have begun and not concluded.
    pub fn open_sessions(&self) -> impl Iterator<Item = (&Session, &SessionRecord)> {
        self.sessions.iter().filter(|(_, record)| record.outcome.is_none())
    }

    /// The session in which `agent` goes on: its open one, or else its next attempt.
    pub fn next_session(&self, agent: Agent) -> Session {
        if let Some((open, _)) = self.sessions_of(&agent).find(|(_, record)| record.outcome.is_none()) {
            return open.clone();
        }
        // The integrator's attempts count on from one conflict or repair to the next.
        let header = agent.header();
        let earlier = self.sessions.keys().filter(|session| session.agent.header() == header);
        Session {
            attempt: earlier.map(|session| session.attempt).max().unwrap_or(0).saturating_add(1),
            agent,
        }
    }

    /// Why each of an agent's failed attempts failed, oldest first.
    pub fn failed_attempts(&self, agent: &Agent) -> impl Iterator<Item = &FailedAttempt> + use<'_> {
        self.sessions_of(agent).filter_map(|(_, record)| match &record.outcome {
            Some(Outcome::Failed(attempt)) => Some(attempt),
            _ => None,
        })
    }

    pub fn is_out_of_attempts(&self, agent: &Agent) -> bool {
        self.failed_attempts(agent).count() >= self.options.attempts as usize
    }

    /// What an agent said when it was last done.
    pub fn summary_of(&self, agent: &Agent) -> Option<&str> {
        self.sessions_of(agent).rev().find_map(|(_, record)| match &record.outcome {
            Some(Outcome::Done { summary, .. }) => Some(summary.as_str()),
            _ => None,
        })
    }

    /// Over all attempts and resumes.
    pub fn cost_of(&self, agent: &Agent) -> Usd {
        self.sessions_of(agent).map(|(_, record)| record.cost).sum()
    }

    /// The verification of the current head, if there is one.
    pub fn verified(&self) -> Option<&Verification> {
        self.verification.as_ref().filter(|verification| verification.commit == self.head)
    }

    /// Whether the result has changed since the reviewer approved it.
    pub fn has_stale_approval(&self) -> bool {
        self.verdict.as_ref().is_some_and(|verdict| verdict.approve)
            && self.judged.as_ref() != Some(&self.head)
    }

    /// Whether the mission made a change of its own, which it can deliver.
    pub fn has_result(&self) -> bool {
        self.spec.kind() == MissionKind::Change && !self.changed_nothing()
    }

    /// Whether the result is known to hold the same files as the base.
    pub fn changed_nothing(&self) -> bool {
        self.head == self.spec.base || self.verified().is_some_and(|v| v.tests.tree == self.spec.base_tree)
    }
}

impl ModelUse {
    /// A try that failed has no usage, though it may have a cost.
    fn add(&mut self, agent: &Agent, cost: Usd, usage: &Usage) {
        self.cost += cost;
        if *usage != Usage::default() {
            self.agents.insert(agent.clone());
            self.replies = self.replies.saturating_add(1);
        }
    }
}

impl Progress {
    pub fn task_state(&self) -> TaskState {
        match self {
            Self::Waiting => TaskState::Waiting,
            Self::Working | Self::Ready(_) | Self::Conflicted { .. } => TaskState::Working,
            Self::Merged => TaskState::Done,
            Self::Failed | Self::Unmergeable { .. } => TaskState::Failed,
            Self::Skipped => TaskState::Skipped,
        }
    }
}
