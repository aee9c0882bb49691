//! Finds where a replay first diverges from its recording.

use std::collections::BTreeMap;
use std::fmt;

use serde::Serialize;

use super::Recording;
use crate::agent::{Line, subject};
use crate::domain::Oid;
use crate::domain::event::{Event, StopKind};
use crate::domain::money::Usage;
use crate::domain::session::{Outcome, Session};
use crate::domain::state::{Phase, State};
use crate::domain::test_report::TestOutcome;
use crate::model::{Message, ToolCall};
use crate::store::{self, Store};
use crate::text::{clip, one_line, some_of, without_noise};

const MAX_LINE: usize = 300;

#[derive(Debug, Serialize)]
pub struct Comparison {
    /// Whether the replay stopped in the same way, with the same files.
    pub same_result: bool,
    recorded: Ending,
    replayed: Ending,
    divergence: Option<Divergence>,
}

#[derive(Debug, PartialEq, Serialize)]
struct Ending {
    state: Phase,
    #[serde(skip)]
    kind: Option<StopKind>,
    /// Without the rules that were learned, which depend on other missions.
    tree: Oid,
}

#[derive(Debug, Serialize)]
struct Divergence {
    /// What differs, in words.
    at: String,
    session: Option<Session>,
    /// The reply whose call had another result, counted from 1.
    turn: Option<usize>,
    recorded: String,
    replayed: String,
}

/// `store` holds the commits of both.
pub async fn compare(
    recorded: &Recording,
    replayed: &Recording,
    store: &Store,
) -> Result<Comparison, store::Error> {
    let mut divergence = None;
    let mut results: Pending = recorded
        .conversations
        .keys()
        .filter_map(|session| Some((session, first_other_result(session, recorded, replayed)?)))
        .collect();
    let mut verifications = replayed.entries.iter().filter_map(|entry| match &entry.event {
        Event::Verified(verification) => Some(verification),
        _ => None,
    });
    // The recorded journal says which of the agents' differences came first.
    for entry in &recorded.entries {
        divergence = match &entry.event {
            Event::Settled { session, usage, .. } if *usage != Usage::default() => {
                count_down(&mut results, session)
            }
            Event::Concluded { session, outcome } => match results.remove(session) {
                Some((_, found)) => Some(found),
                None => other_outcome(session, outcome, &replayed.state, store).await?,
            },
            Event::Verified(before) => {
                let now = verifications.next();
                now.filter(|now| now.tests.outcome != before.tests.outcome).map(|now| Divergence {
                    at: "the project's tests".to_owned(),
                    session: None,
                    turn: None,
                    recorded: json_name(before.tests.outcome),
                    replayed: json_name(now.tests.outcome),
                })
            }
            _ => None,
        };
        if divergence.is_some() {
            break;
        }
    }
    let (recorded, replayed) = (Ending::of(recorded, store)?, Ending::of(replayed, store)?);
    Ok(Comparison { same_result: recorded == replayed, recorded, replayed, divergence })
}

/// Each session's first divergence, and how many of its replies must still pass before it.
type Pending<'a> = BTreeMap<&'a Session, (usize, Divergence)>;

/// Counts one reply of `session`, and gives the divergence that lies in that reply's calls.
fn count_down(pending: &mut Pending, session: &Session) -> Option<Divergence> {
    let (left, _) = pending.get_mut(session)?;
    *left -= 1;
    if *left == 0 { pending.remove(session).map(|(_, found)| found) } else { None }
}

/// As in `result.json`.
fn json_name(outcome: TestOutcome) -> String {
    serde_json::json!(outcome).as_str().unwrap_or_default().to_owned()
}

fn first_other_result(
    session: &Session,
    recorded: &Recording,
    replayed: &Recording,
) -> Option<(usize, Divergence)> {
    let mut again = results(replayed.lines(session)).into_iter();
    results(recorded.lines(session)).into_iter().find_map(|(turn, call, before)| {
        let (recorded, replayed) = first_other_line(before, again.next()?.2)?;
        let input = serde_json::from_str(&call.arguments).unwrap_or_default();
        let at = format!("the result of {} {}", call.name, subject(&input)).trim_end().to_owned();
        Some((turn, Divergence { at, session: Some(session.clone()), turn: Some(turn), recorded, replayed }))
    })
}

/// Each call that was answered, with its turn and its result.
fn results(lines: &[Line]) -> Vec<(usize, &ToolCall, &str)> {
    let (mut turn, mut calls, mut results) = (0, [].iter(), Vec::new());
    for line in lines {
        match line {
            Line::Message(Message::Assistant(reply)) => (turn, calls) = (turn + 1, reply.calls.iter()),
            Line::Message(Message::ToolResult { text, .. }) => {
                results.extend(calls.next().map(|call| (turn, call, text.as_str())));
            }
            _ => {}
        }
    }
    results
}

fn first_other_line(before: &str, now: &str) -> Option<(String, String)> {
    let (mut before, mut now) = (before.lines(), now.lines());
    let shown = |line: Option<&str>| clip(line.unwrap_or("(no further line)"), MAX_LINE).into_owned();
    loop {
        match (before.next(), now.next()) {
            (None, None) => return None,
            (old, new) if old == new || old.map(without_noise) == new.map(without_noise) => {}
            (old, new) => return Some((shown(old), shown(new))),
        }
    }
}

async fn other_outcome(
    session: &Session,
    before: &Outcome,
    replayed: &State,
    store: &Store,
) -> Result<Option<Divergence>, store::Error> {
    let now = replayed.sessions.get(session).and_then(|record| record.outcome.as_ref());
    let describe = |outcome: Option<&Outcome>| match outcome {
        None => "it did not get so far".to_owned(),
        Some(Outcome::Failed(failed_attempt)) => {
            format!("it failed: {}", one_line(&failed_attempt.reason, MAX_LINE))
        }
        Some(_) => "it handed its work in".to_owned(),
    };
    let (at, replayed) = match (before.commit(), now.map(Outcome::commit)) {
        (None, Some(None)) => return Ok(None),
        (Some(old), Some(Some(new))) => {
            let paths: Vec<_> =
                store.changes(old, new).await?.into_iter().map(|change| change.path).collect();
            if paths.is_empty() {
                return Ok(None);
            }
            ("its files", format!("it handed in another {}", some_of(&paths, 10)))
        }
        _ => ("its end", describe(now)),
    };
    let (session, recorded) = (Some(session.clone()), describe(Some(before)));
    Ok(Some(Divergence { at: at.to_owned(), session, turn: None, recorded, replayed }))
}

impl Ending {
    fn of(recording: &Recording, store: &Store) -> Result<Self, store::Error> {
        let before_learning =
            recording.entries.split(|entry| matches!(entry.event, Event::Learned { .. })).next();
        let head = before_learning
            .and_then(State::fold)
            .map_or_else(|| recording.state.head.clone(), |state| state.head);
        let kind = recording.state.stop.as_ref().map(|stop| stop.kind);
        Ok(Self { state: recording.state.phase(), kind, tree: store.tree_of(&head)? })
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.divergence {
            None => writeln!(f, "Every recorded step went the same way.")?,
            Some(Divergence { at, session, turn, recorded, replayed }) => {
                let who = session.as_ref().map(|it| format!("{}, attempt {}, ", it.agent, it.attempt));
                let when = turn.map(|turn| format!("turn {turn}, "));
                writeln!(
                    f,
                    "The replay first diverges at {}{}{at}:",
                    who.unwrap_or_default(),
                    when.unwrap_or_default()
                )?;
                writeln!(f, "  recorded: {recorded}\n  replayed: {replayed}")?;
            }
        }
        let (recorded, replayed) = (&self.recorded, &self.replayed);
        let files = if recorded.tree == replayed.tree { "the same" } else { "other" };
        write!(
            f,
            "The recording is {}; the replay is {}, with {files} files.",
            recorded.state, replayed.state
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_differs_between_any_two_runs_is_overlooked() {
        for (before, now, differs) in [
            ("ok in 0.12s at 10:15:00", "ok in 3s at 11:00:07", false),
            (
                "at /a/missions/20261225-101500-9f3c/worktrees/1/x.rs",
                "at /b/missions/m/worktrees/3/x.rs",
                false,
            ),
            ("at /a/missions/m/worktrees/1/x.rs", "at /b/nightcrew-worktrees-a1B2c3/3/x.rs", false),
            ("HEAD is 1a2b3c4", "HEAD is 99ffee0", false),
            ("/a/missions/m/worktrees/1/x.rs", "/a/missions/m/worktrees/1/y.rs", true),
            ("3 passed, 1 skipped", "3 passed, 2 skipped", true),
            ("one", "one\ntwo", true),
        ] {
            assert_eq!(first_other_line(before, now).is_some(), differs, "{before}");
        }
    }
}
