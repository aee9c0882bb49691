//! Finds the line of an entry in a document, since `serde_yaml` gives positions only for its own errors.

use granit_parser::{Event, Parser};

/// The line of the entry that `path` leads to through keys and list positions, or of the nearest entry around it.
pub fn line_of(text: &str, path: &[String]) -> Option<usize> {
    let mut events =
        Parser::new_from_str(text).map_while(Result::ok).map(|(event, span)| (event, span.start.line()));
    events.find(|(event, _)| matches!(event, Event::DocumentStart { .. }))?;
    let (mut node, mut line) = events.next()?;
    for step in path {
        let Some(found) = child(&node, step, &mut events) else { break };
        (node, line) = found;
    }
    Some(line)
}

type Located<'a> = (Event<'a>, usize);

/// Advances to the value of `parent` that `step` names. In a map, the line is that of the key.
fn child<'a>(
    parent: &Event,
    step: &str,
    events: &mut impl Iterator<Item = Located<'a>>,
) -> Option<Located<'a>> {
    match parent {
        Event::SequenceStart { .. } => {
            (0..step.parse().ok()?).try_for_each(|_: usize| skip_node(events).map(drop))?;
            events.next()
        }
        Event::MappingStart { .. } => loop {
            match skip_node(events)? {
                (Event::Scalar { value, .. }, line) if value == step => {
                    return Some((events.next()?.0, line));
                }
                _ => skip_node(events)?,
            };
        },
        _ => None,
    }
}

/// Consumes one whole node and returns its last event, or `None` at the end of the enclosing map or list.
fn skip_node<'a>(events: &mut impl Iterator<Item = Located<'a>>) -> Option<Located<'a>> {
    let mut depth = 0_usize;
    loop {
        let event = events.next()?;
        match event.0 {
            Event::MappingStart { .. } | Event::SequenceStart { .. } => depth += 1,
            Event::MappingEnd { .. } | Event::SequenceEnd { .. } => depth = depth.checked_sub(1)?,
            _ => {}
        }
        if depth == 0 {
            return Some(event);
        }
    }
}
