//! Each agent's conversation, shortened so that the page stays a size that a browser opens.

use serde::Serialize;
use serde_json::{Value, json};

use crate::agent::{Line, subject};
use crate::domain::session::Session;
use crate::domain::state::State;
use crate::journal::{self, Record, Tail};
use crate::model::{Message, ToolCall};
use crate::text::{clip, one_line};

/// Bytes of one message, and of all conversations together. Each has an equal share.
const MESSAGE: usize = 8 << 10;
const ALL: usize = 2 << 20;

#[derive(Debug, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
enum Turn {
    /// From the runner to the model.
    Told {
        title: &'static str,
        text: String,
    },
    Said {
        text: String,
    },
    Called {
        #[serde(skip)]
        id: String,
        tool: String,
        subject: String,
        arguments: String,
        result: Option<String>,
        failed: bool,
    },
    /// Why the rest is missing.
    Gap {
        text: &'static str,
    },
}

/// In the order they began. A codemod has none.
pub fn conversations(state: &State, record: &Record) -> Value {
    let mut sessions: Vec<_> = state.sessions.iter().filter(|(_, attempt)| attempt.calls > 0).collect();
    sessions.sort_by_key(|(_, attempt)| attempt.began);
    let share = ALL / sessions.len().max(1);
    let conversations = sessions.into_iter().map(|(session, attempt)| {
        let mut turns = Vec::new();
        if read(record, session, share, &mut turns).is_err() {
            turns.push(Turn::Gap { text: "The rest of this conversation's log is missing or damaged." });
        }
        json!({
            "anchor": session.slug(),
            "name": name(session),
            "calls": attempt.calls,
            "cost": attempt.cost.to_string(),
            "turns": turns,
        })
    });
    conversations.collect()
}

pub fn name(session: &Session) -> String {
    match session.attempt {
        1 => session.agent.to_string(),
        attempt => format!("{} #{attempt}", session.agent),
    }
}

fn read(
    record: &Record,
    session: &Session,
    mut room: usize,
    turns: &mut Vec<Turn>,
) -> Result<(), journal::Error> {
    let mut log = Tail::open(&record.conversation(session))?;
    while let Some(line) = log.next_line()? {
        if room == 0 {
            turns.push(Turn::Gap { text: "The rest is too long for this page; mission.bundle has it." });
            break;
        }
        let mut keep = |text: &str| {
            room = room.saturating_sub(text.len().min(MESSAGE));
            clip(text.trim_end(), MESSAGE).into_owned()
        };
        let mut told = |title, text: &str| Turn::Told { title, text: keep(text) };
        match line {
            Line::Opening(opening) => turns.push(told("Briefing", &opening.briefing)),
            Line::Restarted(recap) => turns.push(told("Started afresh from a recap", &recap)),
            Line::NotesAsked(text) | Line::ImagesRefused(text) | Line::Message(Message::User(text)) => {
                turns.push(told("From the runner", &text))
            }
            Line::Message(Message::Assistant(reply)) => {
                turns.extend((!reply.text.trim().is_empty()).then(|| Turn::Said { text: keep(&reply.text) }));
                for ToolCall { id, name, arguments } in reply.calls {
                    let parsed: Value = serde_json::from_str(&arguments).unwrap_or(Value::String(arguments));
                    let (tool, subject) = (one_line(&name, 80), one_line(&subject(&parsed), 160));
                    turns.push(Turn::Called {
                        id,
                        tool,
                        subject,
                        arguments: keep(&plain_arguments(&parsed)),
                        result: None,
                        failed: false,
                    });
                }
            }
            Line::Message(Message::ToolResult { id: answered, text, is_error, .. }) => {
                let call =
                    turns.iter_mut().rfind(|turn| matches!(turn, Turn::Called { id, .. } if *id == answered));
                if let Some(Turn::Called { result, failed, .. }) = call {
                    (*result, *failed) = (Some(keep(&text)), is_error);
                }
            }
            Line::Running => {}
        }
    }
    Ok(())
}

/// Arguments with their strings as they are, since JSON's escapes make code unreadable.
fn plain_arguments(arguments: &Value) -> String {
    let field = |(name, value): (&String, &Value)| {
        let value = plain_value(value);
        format!("{name}:{}{value}\n", if value.contains('\n') { '\n' } else { ' ' })
    };
    arguments.as_object().map_or_else(|| plain_value(arguments), |fields| fields.iter().map(field).collect())
}

fn plain_value(value: &Value) -> String {
    value.as_str().map_or_else(|| format!("{value:#}"), |text| text.trim_end().to_owned())
}
