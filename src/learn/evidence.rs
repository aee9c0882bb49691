//! Reviewers' recent findings, which are the evidence for learned rules.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Error;
use crate::domain::event::Millis;
use crate::domain::finding::{Finding, REVIEWER_EDIT};
use crate::domain::session::{Agent, Outcome};
use crate::domain::spec::{Assignment, MissionSpec, Source};
use crate::domain::state::State;
use crate::knowledge::slug;
use crate::store::Store;
use crate::text::{self, escape};

pub const DAY: Millis = 24 * 60 * 60 * 1000;
const WINDOW: Millis = 30 * DAY;
const MAX_FINDINGS: usize = 5_000;
const MAX_KIND: usize = 48;
const KINDS_SHOWN: usize = 40;

/// The findings of the last 30 days, oldest first, each once.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Evidence(Vec<RecordedFinding>);

/// One finding. A stored format: add to it, never change it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct RecordedFinding {
    pub at: Millis,
    pub kind: String,
    /// The piece of work that made the mistake: a mission's task, or a reviewed change.
    pub task: String,
    pub path: String,
    /// Tells findings of one kind in one file apart. Lines would not do: they move between reviews.
    pub nth: usize,
    pub title: String,
    pub body: String,
}

impl Evidence {
    /// What a mission's reviewer found. A fork's change is never evidence.
    pub async fn of(state: &State, store: &Store) -> Result<Self, Error> {
        let verdicts = state.sessions_of(&Agent::Reviewer).filter_map(|(_, record)| match &record.outcome {
            Some(Outcome::Judged { verdict, .. }) if !verdict.findings.is_empty() => {
                Some((record.ended?, verdict))
            }
            _ => None,
        });
        let verdicts: Vec<_> = verdicts.collect();
        if verdicts.is_empty() || state.spec.source == Source::Fork {
            return Ok(Self::default());
        }
        let authors = authors(state, store).await?;
        let (id, change) = (&state.spec.id, reviewed_change(&state.spec, store).await?);
        let task_of = |path: &str| match (&change, authors.get(path).or(authors.values().next())) {
            (Some(change), _) => change.clone(),
            (None, Some(task)) => format!("{id}/{task}"),
            (None, None) => id.to_string(),
        };
        let recorded_findings =
            verdicts.iter().flat_map(|(at, verdict)| recorded_findings(*at, &verdict.findings, task_of));
        Ok(Self::default().joined(recorded_findings, state.updated))
    }

    /// Reads JSON lines. One that is damaged, or of a later format, is skipped.
    pub fn parse(bytes: &[u8], now: Millis) -> Self {
        let lines = bytes.split(|byte| *byte == b'\n');
        Self::default().joined(lines.filter_map(|line| serde_json::from_slice(line).ok()), now)
    }

    pub fn to_lines(&self) -> String {
        self.0.iter().map(|recorded| format!("{}\n", serde_json::json!(recorded))).collect()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn with(self, other: &Self, now: Millis) -> Self {
        self.joined(other.0.iter().cloned(), now)
    }

    /// Each kind with its findings, oldest first. The most frequent kind comes first.
    pub(super) fn by_kind(&self) -> Vec<(&str, Vec<&RecordedFinding>)> {
        let by_kind = self.0.iter().into_group_map_by(|recorded| recorded.kind.as_str());
        by_kind.into_iter().sorted_by_key(|(kind, findings)| (Reverse(findings.len()), *kind)).collect()
    }

    /// Tells a reviewer the names in use, so that the same mistake gets the same name. Empty if there are none.
    pub fn known_kinds(&self) -> String {
        let line =
            |(kind, found): (_, Vec<&RecordedFinding>)| Some(format!("{kind}: {}\n", found.last()?.title));
        match self.by_kind().into_iter().take(KINDS_SHOWN).filter_map(line).collect::<String>().as_str() {
            "" => String::new(),
            kinds => format!(
                "Earlier reviews named these kinds of mistake. Where one fits a finding, use it as the `rule`.\n{}",
                escape::frame("known-kinds", "", kinds)
            ),
        }
    }

    pub(super) fn joined(mut self, more: impl IntoIterator<Item = RecordedFinding>, now: Millis) -> Self {
        self.0.extend(more.into_iter().map(RecordedFinding::bounded));
        // Clocks differ a little between machines.
        self.0.retain(|it| {
            !it.kind.is_empty() && (now.saturating_sub(WINDOW)..=now.saturating_add(DAY)).contains(&it.at)
        });
        self.0.sort();
        let mut seen = BTreeSet::new();
        self.0.retain(|it| seen.insert((it.kind.clone(), it.task.clone(), it.path.clone(), it.nth)));
        self.0.drain(..self.0.len().saturating_sub(MAX_FINDINGS));
        self
    }
}

impl RecordedFinding {
    fn bounded(self) -> Self {
        Self {
            kind: kind(&self.kind),
            task: text::one_line(&self.task, 200),
            path: text::one_line(&self.path, 200),
            title: text::one_line(&self.title, 120),
            body: text::one_line(&self.body, 240),
            ..self
        }
    }
}

/// One spelling for a kind of finding, however the reviewer or the user typed it.
pub fn kind(rule: &str) -> String {
    slug(rule, MAX_KIND)
}

fn recorded_findings(
    at: Millis,
    findings: &[Finding],
    task_of: impl Fn(&str) -> String,
) -> Vec<RecordedFinding> {
    let mut counts = BTreeMap::<_, usize>::new();
    let recorded = |finding: &Finding| {
        let Finding { path, title, body, .. } = finding.clone();
        let (kind, task) = (kind(&finding.rule), task_of(&path));
        let nth = counts.entry((kind.clone(), path.clone())).and_modify(|count| *count += 1).or_default();
        RecordedFinding { at, kind, task, path, nth: *nth, title, body }
    };
    findings.iter().filter(|finding| finding.rule != REVIEWER_EDIT).map(recorded).collect()
}

/// A name that every version of a reviewed change shares, since reviewing it again does not make its mistakes new.
///
/// A pull request has its own. Otherwise the first commit's date and subject outlast more commits, amends and rebases.
async fn reviewed_change(spec: &MissionSpec, store: &Store) -> Result<Option<String>, Error> {
    let Assignment::Review { head } = &spec.assignment else { return Ok(None) };
    Ok(Some(match &spec.name {
        Some(name) => name.clone(),
        None => store.first_authored(&spec.base, head).await?.unwrap_or_else(|| head.short().to_owned()),
    }))
}

/// For each file that a task changed, the first task to do so. A bundle may lack a task that never merged.
async fn authors(state: &State, store: &Store) -> Result<BTreeMap<String, String>, Error> {
    let mut authors = BTreeMap::new();
    for (session, record) in &state.sessions {
        if let (Agent::Task(task), Some(Outcome::Done { commit, .. })) = (&session.agent, &record.outcome)
            && store.has(commit)
        {
            for change in store.changes(&record.from, commit).await? {
                authors.entry(change.path).or_insert_with(|| task.to_string());
            }
        }
    }
    Ok(authors)
}
