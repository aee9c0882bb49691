//! Who worked when. Time during which the mission stood still is left out.

use serde::Serialize;

use crate::domain::event::{Entry, Event, Millis, Stage};
use crate::domain::schedule::fault;
use crate::domain::session::{Outcome, Session};
use crate::domain::test_report::TestOutcome;
use crate::report::outline::{Tone, duration};

#[derive(Debug, Serialize)]
pub struct Timeline {
    pub bars: Vec<Bar>,
    /// Where a later job resumed the mission, in per cent.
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
        match (spans.iter_mut().rfind(|span| span.name == name && span.end.is_none()), ending) {
            (Some(open), Some(tone)) => open.end = Some((clock, tone)),
            (None, None) => spans.push(Span { name, anchor, start: clock, end: None }),
            _ => {}
        }
    }

    let percent = |millis: Millis| (millis as f64 * 10_000.0 / clock.max(1) as f64).round() / 100.0;
    let bar = |Span { name, anchor, start, end }| {
        let (end, tone) = end.unwrap_or((clock, Tone::Caution));
        let length = end - start;
        Bar { name, anchor, tone, left: percent(start), width: percent(length), length: duration(length) }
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
