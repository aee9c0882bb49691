//! How each event changes the state. A journal may come from elsewhere, so an event about an
//! unknown task or session changes nothing.

use std::collections::BTreeMap;
use std::mem;

use super::{Applied, Progress, Question, SessionRecord, State};
use crate::domain::Oid;
use crate::domain::commands::{Commands, ProposedCommands};
use crate::domain::event::{Entry, Event, Level, Millis};
use crate::domain::finding::Verdict;
use crate::domain::graph::TaskId;
use crate::domain::measure::Evidence;
use crate::domain::money::{Usage, Usd};
use crate::domain::session::{Agent, Outcome, Plan, Session};
use crate::domain::spec::{Assignment, MissionKind, RunOptions, Scope};

impl State {
    /// `None` unless the entries begin as every journal does: `started`, then `opened`.
    pub fn fold(entries: &[Entry]) -> Option<Self> {
        let [
            Entry { at, event: Event::Started { spec, .. } },
            Entry { event: Event::Opened { options }, .. },
            ..,
        ] = entries
        else {
            return None;
        };
        let mut state = Self {
            spec: (**spec).clone(),
            options: options.clone(),
            started: *at,
            updated: *at,
            worked: 0,
            head: spec.origin.revises.as_ref().unwrap_or(&spec.base).clone(),
            proposed: None,
            plan: None,
            solo: None,
            progress: BTreeMap::new(),
            sessions: BTreeMap::new(),
            models: BTreeMap::new(),
            verification: None,
            evidence: None,
            measured: None,
            verdict: None,
            judged: None,
            repairs: 0,
            learned: false,
            questions: Vec::new(),
            delivered: None,
            applied: None,
            discarded: false,
            stop: None,
            shard: None,
            warnings: Vec::new(),
            spent: Usd::ZERO,
            reserved: Usd::ZERO,
        };
        match &spec.assignment {
            Assignment::Goal => {}
            Assignment::Tasks { tasks } => {
                state.set_plan(Plan {
                    summary: String::new(),
                    contracts: String::new(),
                    tasks: tasks.clone(),
                });
            }
            Assignment::Review { head } => state.head = head.clone(),
        }
        entries.iter().for_each(|entry| state.apply(entry));
        Some(state)
    }

    pub fn apply(&mut self, entry: &Entry) {
        if self.stop.is_none() && !matches!(entry.event, Event::Opened { .. }) {
            self.worked = self.worked.saturating_add(entry.at.saturating_sub(self.updated));
        }
        self.updated = entry.at;
        match &entry.event {
            Event::Started { .. } | Event::Entered { .. } => {}
            Event::Opened { options } => self.open(options),
            Event::Noticed(notice) => {
                if notice.level == Level::Warning && !self.warnings.contains(notice) {
                    self.warnings.push(notice.clone());
                }
            }
            Event::Began { session, from } => self.begin(session, from, entry.at),
            Event::Reserved { session, amount } => {
                if let Some(record) = self.sessions.get_mut(session) {
                    record.reserved += *amount;
                    self.reserved += *amount;
                }
            }
            Event::Settled { session, cost, usage, model } => {
                if let Some(record) = self.sessions.get_mut(session) {
                    self.reserved = self.reserved.saturating_sub(mem::take(&mut record.reserved));
                    self.spent += *cost;
                    record.cost += *cost;
                    record.usage += *usage;
                    record.calls = record.calls.saturating_add(1);
                    if let Some(model) = model {
                        self.models.entry(model.clone()).or_default().add(&session.agent, *cost, usage);
                    }
                }
            }
            Event::Acted { session, tool, subject } => {
                if let Some(record) = self.sessions.get_mut(session) {
                    record.activity = format!("{tool} {subject}");
                }
            }
            Event::Saved { session, snapshot, entries } => {
                if let Some(record) = self.sessions.get_mut(session) {
                    record.saved = Some((snapshot.clone(), *entries));
                }
            }
            Event::Concluded { session, outcome } => self.conclude(session, outcome, entry.at),
            Event::Proposed(proposed) => self.set_commands(proposed),
            Event::Merged { task, commit } => self.merge(task, commit),
            Event::Conflicted { task, paths } => self.conflict(task, paths),
            Event::Verified(verification) => self.verification = Some(verification.clone()),
            Event::Measured { commit, evidence } => self.measure(commit, evidence),
            Event::Learned { commit } => {
                self.move_head_keeping_verdict(commit);
                self.learned = true;
            }
            Event::Asked { session, question } => {
                self.questions.push(Question {
                    session: session.clone(),
                    text: question.clone(),
                    answer: None,
                });
            }
            Event::Answered { text } => {
                for question in &mut self.questions {
                    question.answer.get_or_insert_with(|| text.clone());
                }
            }
            Event::Replanned { plan } => self.set_plan(plan.clone()),
            Event::Delivered { branch, commit } => self.delivered = Some((branch.clone(), commit.clone())),
            Event::Applied { commit, tests, checks, committed, .. } => {
                self.applied = Some(Applied {
                    commit: commit.clone(),
                    tests: tests.clone(),
                    checks: checks.clone(),
                    committed: committed.clone(),
                });
            }
            Event::Discarded => self.discarded = true,
            Event::Stopped(stop) => {
                self.charge_unanswered_calls();
                self.stop = Some(stop.clone());
            }
            Event::Forfeited { amount } => self.spent += *amount,
            Event::Rebased { base, base_tree, commit } => {
                (self.spec.base, self.spec.base_tree) = (base.clone(), base_tree.clone());
                (self.learned, self.repairs) = (false, 0);
                self.move_head_keeping_verdict(commit);
            }
            Event::Sharded { shard } => self.shard = Some(*shard),
            Event::Joined { head, ready, .. } => self.join(head, ready),
        }
    }

    fn open(&mut self, options: &RunOptions) {
        self.charge_unanswered_calls();
        // A result that passed under other test settings must be tested again.
        if (&options.test, &options.setup, &options.checks, options.gate)
            != (&self.options.test, &self.options.setup, &self.options.checks, self.options.gate)
        {
            (self.verification, self.measured, self.learned) = (None, None, false);
        }
        // A new budget holds for later runs too. A shard's settings are its own.
        if options.settings.is_object() && !matches!(options.scope, Scope::Tasks(_)) {
            self.spec.settings = options.settings.clone();
        }
        self.options = options.clone();
        self.stop = None;
    }

    fn charge_unanswered_calls(&mut self) {
        for record in self.sessions.values_mut() {
            record.cost += mem::take(&mut record.reserved);
        }
        self.spent += mem::take(&mut self.reserved);
    }

    fn join(&mut self, head: &Oid, ready: &BTreeMap<TaskId, Oid>) {
        self.charge_unanswered_calls();
        (self.head, self.shard) = (head.clone(), None);
        // A conflict half resolved on the shard's branch is resolved again on the mission's.
        self.sessions.retain(|session, record| {
            record.outcome.is_some() || !matches!(session.agent, Agent::Resolver(_))
        });
        ready.iter().for_each(|(task, commit)| self.advance(task, Progress::Ready(commit.clone())));
    }

    fn set_commands(&mut self, proposed: &ProposedCommands) {
        if let Some(Commands { setup, test, checks }) = proposed.commands.clone() {
            (self.options.setup, self.options.test, self.options.checks) = (setup, test, checks);
        }
        self.proposed = Some(proposed.clone());
    }

    fn set_plan(&mut self, plan: Plan) {
        self.progress = plan.tasks.tasks().iter().map(|task| (task.id.clone(), Progress::Waiting)).collect();
        self.plan = Some(plan);
    }

    fn begin(&mut self, session: &Session, from: &Oid, at: Millis) {
        self.sessions.entry(session.clone()).or_insert_with(|| SessionRecord {
            from: from.clone(),
            began: at,
            ended: None,
            outcome: None,
            cost: Usd::ZERO,
            reserved: Usd::ZERO,
            usage: Usage::default(),
            calls: 0,
            activity: String::new(),
            saved: None,
        });
        if let Agent::Task(task) = &session.agent {
            self.advance(task, Progress::Working);
        }
    }

    fn conclude(&mut self, session: &Session, outcome: &Outcome, at: Millis) {
        let Some(record) = self.sessions.get_mut(session) else { return };
        record.ended = Some(at);
        record.outcome = Some(outcome.clone());

        match (&session.agent, outcome) {
            (Agent::Lead, Outcome::Planned { plan, commit }) => {
                self.head = commit.clone();
                self.set_plan(plan.clone());
            }
            (Agent::Lead, Outcome::Done { summary, commit, .. }) => {
                self.head = commit.clone();
                self.solo = Some(summary.clone());
            }
            (Agent::Task(task), Outcome::Done { commit, .. }) => {
                self.advance(task, Progress::Ready(commit.clone()))
            }
            (Agent::Task(task), _) if self.is_out_of_attempts(&session.agent) => {
                self.give_up(task, Progress::Failed)
            }
            (Agent::Task(task), _) => self.advance(task, Progress::Waiting),
            (Agent::Resolver(task), Outcome::Done { commit, .. }) => self.merge(task, commit),
            (Agent::Resolver(task), _) if self.is_out_of_attempts(&session.agent) => {
                if let Some(Progress::Conflicted { paths, .. }) = self.progress.get(task) {
                    self.give_up(task, Progress::Unmergeable { paths: paths.clone() });
                }
            }
            (Agent::Integrator, _) => {
                self.repairs += 1;
                if let Some(commit) = outcome.commit() {
                    self.head = commit.clone();
                }
            }
            (Agent::Reviewer, Outcome::Judged { verdict, commit }) => self.set_verdict(verdict, commit),
            _ => {}
        }
    }

    fn set_verdict(&mut self, verdict: &Verdict, commit: &Oid) {
        let verdicts =
            self.sessions_of(&Agent::Reviewer).count() - self.failed_attempts(&Agent::Reviewer).count();
        // Only the first verdict allows new rounds of repair, so the two cannot alternate for ever.
        if verdicts == 1 {
            self.repairs = 0;
        }
        self.verdict = Some(verdict.clone());
        if self.spec.kind() == MissionKind::Change {
            self.head = commit.clone();
        }
        self.judged = Some(self.head.clone());
    }

    /// For a commit to which no agent has added anything.
    fn move_head_keeping_verdict(&mut self, commit: &Oid) {
        self.judged = self.judged.take().filter(|judged| *judged == self.head).map(|_| commit.clone());
        self.head = commit.clone();
    }

    fn measure(&mut self, commit: &Oid, evidence: &Evidence) {
        // A new base can bring new flags, which the reviewer must see too.
        let judged = |(_, record): (_, &SessionRecord)| {
            record.outcome.as_ref().and_then(Outcome::commit) == Some(commit)
        };
        let seen = |flag| self.evidence.as_ref().is_some_and(|earlier| earlier.flags.contains(flag));
        if !self.sessions_of(&Agent::Reviewer).any(judged) && !evidence.flags.iter().all(seen) {
            self.judged = None;
        }
        self.evidence = Some(evidence.clone());
        self.measured = Some(commit.clone());
    }

    fn merge(&mut self, task: &TaskId, commit: &Oid) {
        self.head = commit.clone();
        self.advance(task, Progress::Merged);
    }

    fn conflict(&mut self, task: &TaskId, paths: &[String]) {
        let Some(Progress::Ready(commit)) = self.progress.get(task) else { return };
        if self.options.model.is_some() {
            self.advance(task, Progress::Conflicted { commit: commit.clone(), paths: paths.to_vec() });
        } else {
            self.give_up(task, Progress::Unmergeable { paths: paths.to_vec() });
        }
    }

    fn give_up(&mut self, task: &TaskId, progress: Progress) {
        self.advance(task, progress);
        for dependant in self.plan.iter().flat_map(|plan| plan.tasks.dependants(task)) {
            self.progress.insert(dependant.id.clone(), Progress::Skipped);
        }
    }

    fn advance(&mut self, task: &TaskId, progress: Progress) {
        if let Some(current) = self.progress.get_mut(task) {
            *current = progress;
        }
    }
}
