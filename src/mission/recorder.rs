//! The one owner of a mission's state. Each event is redacted, written, folded in and then shown.

use std::cell::{Ref, RefCell};

use tokio::sync::Notify;

use super::allowance::{Allowance, Grant};
use super::{Error, Result};
use crate::domain::Oid;
use crate::domain::budget::{self, Answer, CostRange};
use crate::domain::event::{Entry, Event, FORMAT_VERSION, Level, Notice, Stop};
use crate::domain::money::Usd;
use crate::domain::session::{Agent, Session};
use crate::domain::spec::{MissionSpec, RunOptions};
use crate::domain::state::State;
use crate::journal::{self, Appender, Record};
use crate::text::redact::Redactor;

/// Is told each new entry, with the state after it. It must not record.
pub type Observer = Box<dyn FnMut(&Entry, &State)>;

pub struct Recorder {
    pub redactor: Redactor,
    journal: RefCell<Appender>,
    state: RefCell<State>,
    observers: RefCell<Vec<Observer>>,
    /// Wakes the calls that wait for money.
    settled: Notify,
    pub(super) allowance: Allowance,
}

impl Recorder {
    /// Starts a journal.
    pub(super) fn create(
        record: &Record,
        spec: MissionSpec,
        options: RunOptions,
        redactor: Redactor,
    ) -> Result<Self> {
        let mut journal = Appender::open(&record.events(), Some(0))?;
        for event in
            [Event::Started { version: FORMAT_VERSION, spec: Box::new(spec) }, Event::Opened { options }]
        {
            journal.append_redacted(Entry { at: journal::now(), event }, &redactor)?;
        }
        Self::open(record, redactor)
    }

    /// Opens an existing journal. The caller holds the mission's lock.
    pub fn open(record: &Record, redactor: Redactor) -> Result<Self> {
        let (_, state) = record.load()?;
        Ok(Self {
            redactor,
            journal: Appender::open(&record.events(), None)?.into(),
            state: state.into(),
            observers: RefCell::default(),
            settled: Notify::new(),
            allowance: Allowance::default(),
        })
    }

    /// Must not be held across an `await`.
    pub fn state(&self) -> Ref<'_, State> {
        self.state.borrow()
    }

    /// The commits before and after the mission's work so far.
    pub(super) fn base_and_head(&self) -> (Oid, Oid) {
        let state = self.state();
        (state.spec.base.clone(), state.head.clone())
    }

    pub fn observe(&self, observer: Observer) {
        self.observers.borrow_mut().push(observer);
    }

    pub fn clear_observers(&self) {
        self.observers.take();
    }

    pub fn record(&self, event: Event) -> Result<()> {
        let entry =
            self.journal.borrow_mut().append_redacted(Entry { at: journal::now(), event }, &self.redactor)?;
        self.apply(&entry);
        Ok(())
    }

    pub fn inform(&self, text: impl ToString) -> Result<()> {
        self.record(Event::Noticed(Notice { level: Level::Info, text: text.to_string() }))
    }

    /// Says it once, however often it comes up.
    pub fn warn(&self, text: impl ToString) -> Result<()> {
        let notice = Notice { level: Level::Warning, text: text.to_string() };
        if self.state().warnings.contains(&notice) { Ok(()) } else { self.record(Event::Noticed(notice)) }
    }

    /// The stop is reported even where it cannot be written. Such a journal resumes like a crashed one.
    pub(super) fn stop(&self, mut stop: Stop) -> Result<()> {
        stop.message = self.redactor.apply(&stop.message).into_owned();
        let event = Event::Stopped(stop);
        self.record(event.clone()).inspect_err(|_| self.apply(&Entry { at: journal::now(), event }))
    }

    /// Sets aside the worst-case cost of a call, waiting while other calls hold the money.
    pub(super) async fn reserve(&self, session: &Session, ask: CostRange) -> Result<Usd> {
        loop {
            let answer = budget::answer(&self.state(), &session.agent, ask);
            let committed = self.state().spent + self.state().reserved;
            match answer {
                Answer::Granted(amount) if !self.allowance.admits(committed + amount) => {
                    self.settled.notified().await
                }
                Answer::Granted(amount) => {
                    return self
                        .record(Event::Reserved { session: session.clone(), amount })
                        .map(|()| amount);
                }
                Answer::Wait => self.settled.notified().await,
                Answer::TaskSpent | Answer::MissionSpent => {
                    return Err(self.refusal(answer, &session.agent, ask.least));
                }
            }
        }
    }

    pub(super) fn grant(&self, grant: Grant) {
        self.allowance.set(grant);
        self.settled.notify_waiters();
    }

    fn refusal(&self, answer: Answer, agent: &Agent, needed: Usd) -> Error {
        let state = self.state();
        match (answer, agent) {
            (Answer::TaskSpent, Agent::Task(task)) => {
                let cap = state.options.task_budget.unwrap_or_default();
                Error::TaskBudget { task: task.clone(), spent: state.cost_of(agent), cap, needed }
            }
            _ => Error::Budget { spent: state.spent, cap: state.options.budget.unwrap_or_default(), needed },
        }
    }

    fn apply(&self, entry: &Entry) {
        self.state.borrow_mut().apply(entry);
        self.allowance.observe(&entry.event);
        if matches!(entry.event, Event::Settled { .. }) {
            self.settled.notify_waiters();
        }
        self.observers.borrow_mut().iter_mut().for_each(|observer| observer(entry, &self.state()));
    }
}
