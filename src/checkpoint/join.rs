//! Brings the shards' work back into the mission's own record.
//!
//! A shard's journal is the mission's up to the plan, then `sharded`, then its own entries. Those are keyed by
//! task, and no two shards have the same task, so they can simply be appended.

use std::collections::BTreeMap;

use super::read::replace_events;
use super::{Checkpoint, Error, Result};
use crate::domain::Oid;
use crate::domain::event::{Entry, Event, Level, Notice};
use crate::domain::graph::TaskId;
use crate::domain::money::Usd;
use crate::domain::session::{Agent, Outcome, Session};
use crate::domain::shard::Shard;
use crate::domain::spec::Scope;
use crate::domain::state::{Progress, State};
use crate::journal::{self, Record};

/// Appends the shards that the record lacks. Each comes with what it may have spent beyond its journal.
///
/// `may_leave_nothing` says that a shard could have worked and left nothing: then a missing shard's whole share counts as spent.
pub fn join(record: &Record, shards: &[(Checkpoint, Usd)], may_leave_nothing: bool) -> Result<()> {
    let (entries, state) = record.load()?;
    let Some((first, _)) = shards.first().filter(|_| !state.has_ended()) else { return Ok(()) };
    let mut journal = Joining { entries, state };
    for (checkpoint, unaccounted) in shards {
        journal.add(record, checkpoint, *unaccounted)?;
    }
    let at_the_plan = State::fold(&first.entries[..first.shared_lines()]);
    for shard in first.state.shard.into_iter().flat_map(Shard::all) {
        if let Some((planned, plan)) =
            at_the_plan.as_ref().and_then(|state| Some((state, state.plan.as_ref()?)))
            && !first.sibling_is_joined_in(shard, &journal.entries)
            && !shard.tasks(&plan.tasks).is_empty()
        {
            let left =
                planned.options.budget.filter(|_| may_leave_nothing && planned.options.model.is_some());
            let share = shard.budget(&plan.tasks, left.unwrap_or_default().saturating_sub(planned.spent));
            journal.warn(format!("Shard {shard} left no checkpoint, so this job does its tasks."));
            journal.close(shard, journal.state.head.clone(), BTreeMap::new(), share);
        }
    }
    replace_events(record, &journal.entries)
}

impl Checkpoint {
    pub fn is_joined_in(&self, entries: &[Entry]) -> bool {
        self.state.shard.is_some_and(|shard| self.sibling_is_joined_in(shard, entries))
    }

    /// How many entries it has in common with the mission's own journal.
    pub fn shared_lines(&self) -> usize {
        let own = self.entries.iter().rposition(|entry| matches!(entry.event, Event::Sharded { .. }));
        own.filter(|_| self.state.shard.is_some()).unwrap_or(self.entries.len())
    }

    /// A mission that paused may be sharded again, so only what follows this shard's start counts.
    fn sibling_is_joined_in(&self, sibling: Shard, entries: &[Entry]) -> bool {
        let mut later = entries.iter().skip(self.shared_lines());
        later.any(|entry| matches!(entry.event, Event::Joined { shard, .. } if shard == sibling))
    }
}

struct Joining {
    entries: Vec<Entry>,
    state: State,
}

impl Joining {
    fn add(&mut self, record: &Record, checkpoint: &Checkpoint, unaccounted: Usd) -> Result<()> {
        let Some(shard) = checkpoint.state.shard.filter(|_| !checkpoint.is_joined_in(&self.entries)) else {
            return Ok(());
        };
        let (shared, own) = checkpoint.entries.split_at(checkpoint.shared_lines());
        if !self.entries.starts_with(shared) {
            return Err(Error::Diverged(checkpoint.name.clone(), "the mission's own journal".to_owned()));
        }
        let head = self.state.head.clone();
        let belongs_to_shard = |session: &Session| match (&session.agent, &checkpoint.state.options.scope) {
            (Agent::Task(task) | Agent::Resolver(task), Scope::Tasks(tasks)) => tasks.contains(task),
            _ => false,
        };
        let intrudes = |entry: &Entry| matches!(&entry.event, Event::Began { session, .. } | Event::Reserved { session, .. } if belongs_to_shard(session));
        if self.entries[shared.len()..].iter().any(intrudes) {
            let before = State::fold(shared).map_or(Usd::ZERO, |state| state.spent);
            let spent = (checkpoint.state.spent + checkpoint.state.reserved).saturating_sub(before);
            self.warn(format!(
                "The work of shard {shard} is not used, because another job has taken up its tasks."
            ));
            self.close(shard, head, BTreeMap::new(), spent + unaccounted);
            return Ok(());
        }
        checkpoint.copy_conversations(record, belongs_to_shard)?;
        own.iter()
            .filter(|entry| !matches!(entry.event, Event::Stopped(_)))
            .for_each(|entry| self.push(entry.clone()));
        if checkpoint.state.stop.is_none() {
            self.warn(format!("Shard {shard} was cut short, so this job goes on from its last checkpoint."));
        }
        self.close(shard, head, ready(own, &checkpoint.state), unaccounted);
        Ok(())
    }

    fn close(&mut self, shard: Shard, head: Oid, ready: BTreeMap<TaskId, Oid>, forfeit: Usd) {
        self.record(Event::Joined { shard, head, ready });
        if forfeit > Usd::ZERO {
            self.warn(format!(
                "Shard {shard} may have spent {forfeit} that no journal shows; that counts as spent."
            ));
            self.record(Event::Forfeited { amount: forfeit });
        }
    }

    fn warn(&mut self, text: String) {
        self.record(Event::Noticed(Notice { level: Level::Warning, text }));
    }

    fn record(&mut self, event: Event) {
        self.push(Entry { at: journal::now(), event });
    }

    fn push(&mut self, entry: Entry) {
        self.state.apply(&entry);
        self.entries.push(entry);
    }
}

/// The commit to merge for each task that a shard has done: where it merged the task, that merge, so that a
/// conflict resolved there stays resolved.
fn ready(own: &[Entry], state: &State) -> BTreeMap<TaskId, Oid> {
    let merged = own.iter().filter_map(|entry| match &entry.event {
        Event::Merged { task, commit } => Some((task, commit)),
        Event::Concluded { session, outcome: Outcome::Done { commit, .. } } => match &session.agent {
            Agent::Resolver(task) => Some((task, commit)),
            _ => None,
        },
        _ => None,
    });
    let conflicted = state.progress.iter().filter_map(|(task, progress)| match progress {
        Progress::Conflicted { commit, .. } => Some((task, commit)),
        _ => None,
    });
    merged.chain(conflicted).map(|(task, commit)| (task.clone(), commit.clone())).collect()
}
