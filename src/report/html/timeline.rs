//! Who worked when. Time during which the mission stood still is left out.

use std::collections::HashMap;

use serde::Serialize;

use crate::domain::event::{Entry, Event, Millis, Stage};
use crate::domain::schedule::fault;
use crate::domain::session::{Outcome, Session};
use crate::domain::test_report::TestOutcome;
use crate::report::outline::{Tone, duration};

#[derive(Debug, Serialize)]
pub struct Timeline {
    pub bars: Vec<Bar>,
    /// Where a later job took the mission up, in per cent.
    pub resumes: Vec<f64>,
    pub length: String,
}

#[derive(Debug, Serialize)]
pub struct Bar {
    pub name: String,
    /// The anchor of its conversation, if it is an agent's.
    anchor: Option<String>,
    pub tone: Tone,
    /// In per cent of the whole.
    pub left: f64,
    pub width: f64,
    length: String,
}

struct Span {
    name: String,
    anchor: Option<String>,
    start: Millis,
    end: Option<(Millis, Tone)>,
}

pub fn timeline(entries: &[Entry]) -> Timeline {
    let (mut spans, mut resumes) = (Vec::<Span>::new(), Vec::new());
    let mut open = HashMap::<String, usize>::new();
    let agent = |session: &Session| (super::conversation::name(session), Some(session.slug()));
    let runner = |name: &str| (name.to_owned(), None);
    let (mut clock, mut stopped): (Millis, _) = (0, false);
    for (previous, entry) in entries.iter().zip(entries.iter().skip(1)) {
        if !stopped && !matches!(entry.event, Event::Opened { .. }) {
            clock = clock.saturating_add(entry.at.saturating_sub(previous.at));
        }
        let ((name, anchor), ending) = match &entry.event {
            Event::Opened { .. } | Event::Stopped(_) => {
                stopped = matches!(entry.event, Event::Stopped(_));
                resumes.extend((!stopped && clock > 0).then_some(clock));
                continue;
            }
            Event::Began { session, .. } => (agent(session), None),
            Event::Entered { stage: Stage::Verify } => (runner("verify"), None),
            Event::Entered { stage: Stage::Measure } => (runner("measure"), None),
            Event::Concluded { session, outcome } => (agent(session), Some(tone_of(outcome))),
            Event::Measured { .. } => (runner("measure"), Some(Tone::Plain)),
            Event::Verified(verification) => {
                let tone = match (fault(verification), verification.tests.outcome) {
                    (Some(_), _) => Tone::Bad,
                    (None, TestOutcome::Passed) => Tone::Good,
                    (None, _) => Tone::Caution,
                };
                (runner("verify"), Some(tone))
            }
            _ => continue,
        };
        if let Some(tone) = ending {
            if let Some(at) = open.remove(&name) {
                spans[at].end = Some((clock, tone));
            }
        } else if !open.contains_key(&name) {
            open.insert(name.clone(), spans.len());
            spans.push(Span { name, anchor, start: clock, end: None });
        }
    }

    let percent = |millis: Millis| (millis as f64 * 10_000.0 / clock.max(1) as f64).round() / 100.0;
    let bar = |Span { name, anchor, start, end }| {
        let (end, tone) = end.unwrap_or((clock, Tone::Caution));
        Bar {
            name,
            anchor,
            tone,
            left: percent(start),
            width: percent(end - start),
            length: duration(end - start),
        }
    };
    Timeline {
        bars: spans.into_iter().map(bar).collect(),
        resumes: resumes.into_iter().map(percent).collect(),
        length: duration(clock),
    }
}

fn tone_of(outcome: &Outcome) -> Tone {
    match outcome {
        Outcome::Failed(_) => Tone::Bad,
        Outcome::Judged { verdict, .. } if !verdict.approve => Tone::Bad,
        _ => Tone::Plain,
    }
}
