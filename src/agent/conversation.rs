//! An agent's conversation: an append-only log, and the messages that it folds into.
//!
//! The system prompt and the tools are fixed by the first line, and secrets are taken out once, as
//! text enters. So every request extends the one before, on whichever machine it is sent. Only the latest calls
//! are also held as they were written, in memory, since redaction must never change what a tool does.

use std::collections::VecDeque;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::toolbox;
use crate::context::Opening;
use crate::journal::{self, Appender, Tail};
use crate::model::{Image, Message, Reply, Request, Stop, ToolCall};
use crate::text::redact::Redactor;
use crate::text::{clip, escape};

/// How many of the latest calls are recalled after a restart, or to the next attempt.
const RECALLED_CALLS: usize = 12;
/// Providers limit a request's size, and set a lower limit on each image once it has more than 20.
const MAX_IMAGES: usize = 20;
const MAX_IMAGE_BYTES: usize = 16 << 20;

/// One line of the log. This is a stored format: add to it, never change it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Line {
    /// Always the first line.
    Opening(Opening),
    Message(Message),
    /// The first unanswered call has started, and is not safe to run twice.
    Running,
    /// A message to the model, whose reply is notes and not work.
    NotesAsked(String),
    /// The conversation starts afresh from its briefing and this recap.
    Restarted(String),
    /// The provider refused the images so far. They leave the conversation, and the model is told this.
    ImagesRefused(String),
}

pub struct Conversation {
    log: Appender,
    redactor: Redactor,
    entries: usize,
    turns: usize,
    opening: Opening,
    messages: Vec<Message>,
    /// The calls of the latest reply before redaction. Empty if that reply was read from the log.
    as_written: Vec<ToolCall>,
    running: bool,
    notes_asked: bool,
    /// The latest calls, each with the start of its result.
    recent: VecDeque<(String, String)>,
    /// The skills that were loaded, which outlive a restart.
    skills: Vec<String>,
}

/// What the conversation is waiting for.
pub(super) enum Next {
    Ask,
    AskForNotes,
    Act(Reply),
    Restart(String),
}

impl Conversation {
    /// Opens the log at `path`, cut to `lines` if given, or starts it with `opening`.
    pub fn open(
        path: &Path,
        lines: Option<usize>,
        opening: Opening,
        redactor: Redactor,
    ) -> Result<Self, journal::Error> {
        let mut conversation = Self {
            log: Appender::open(path, lines)?,
            redactor,
            entries: 0,
            turns: 0,
            opening: Opening::default(),
            messages: Vec::new(),
            as_written: Vec::new(),
            running: false,
            notes_asked: false,
            recent: VecDeque::new(),
            skills: Vec::new(),
        };
        let mut tail = Tail::open(path)?;
        while let Some(line) = tail.next_line()? {
            conversation.apply(line);
        }
        if conversation.entries == 0 {
            conversation.append(Line::Opening(opening))?;
        }
        Ok(conversation)
    }

    pub(super) fn append(&mut self, line: Line) -> Result<(), journal::Error> {
        if let Line::Message(Message::Assistant(reply)) = &line {
            self.as_written.clone_from(&reply.calls);
        }
        let line = self.log.append_redacted(line, &self.redactor)?;
        self.apply(line);
        Ok(())
    }

    pub(super) fn next(&self) -> Next {
        let ends_with_reply = matches!(self.messages.last(), Some(Message::Assistant(_)));
        match self.last_reply() {
            Some(reply) if self.notes_asked && ends_with_reply => {
                Next::Restart(if reply.stop == Stop::Refused { String::new() } else { reply.text.clone() })
            }
            _ if self.notes_asked => Next::AskForNotes,
            Some(reply) if ends_with_reply || self.unanswered().is_some() => Next::Act(reply.clone()),
            _ => Next::Ask,
        }
    }

    pub(super) fn request<'a>(&'a self, agent: &'a str, attempt: u32) -> Request<'a> {
        let Opening { system, tools, cache_key, .. } = &self.opening;
        Request { system, tools, messages: &self.messages, agent, attempt, cache_key }
    }

    pub(super) fn entries(&self) -> usize {
        self.entries
    }

    /// Replies so far, those before a restart included.
    pub(super) fn turns(&self) -> usize {
        self.turns
    }

    /// How many calls of the last reply have their result.
    pub(super) fn answered(&self) -> usize {
        let since_reply =
            self.messages.iter().rev().take_while(|message| !matches!(message, Message::Assistant(_)));
        since_reply.filter(|message| matches!(message, Message::ToolResult { .. })).count()
    }

    pub(super) fn unanswered_as_written(&self) -> Option<&ToolCall> {
        self.as_written.get(self.answered())
    }

    pub(super) fn would_redact(&self, text: &str) -> bool {
        self.redactor.finds_secret(text.as_bytes())
    }

    pub(super) fn images(&self) -> impl Iterator<Item = &Image> {
        self.messages.iter().filter_map(|message| match message {
            Message::ToolResult { image, .. } => image.as_ref(),
            _ => None,
        })
    }

    pub(super) fn has_room_for_an_image(&self) -> bool {
        self.images().count() < MAX_IMAGES
            && self.images().map(|image| image.data.len()).sum::<usize>() < MAX_IMAGE_BYTES
    }

    pub(super) fn was_interrupted(&self) -> bool {
        self.running
    }

    pub(super) fn has_replies(&self) -> bool {
        self.last_reply().is_some()
    }

    pub(super) fn has_results(&self) -> bool {
        self.messages.iter().any(|message| matches!(message, Message::ToolResult { .. }))
    }

    pub(super) fn last_calls(&self) -> Vec<String> {
        self.recent.iter().map(|(call, _)| call.clone()).collect()
    }

    /// What the model is told when it starts afresh. It needs no `notes`, since a conversation that
    /// has overflowed cannot be sent to be summarised.
    pub(super) fn recap(&self, notes: &str) -> String {
        let calls: Vec<_> = self.recent.iter().map(|(call, result)| format!("{call}\n=> {result}")).collect();
        let mut parts = vec![
            "You have already worked on this, and the conversation was shortened. Your files are as you left them; \
             `git status` and `git diff` show your changes."
                .to_owned(),
        ];
        parts.extend((!notes.trim().is_empty()).then(|| escape::frame("your-notes", "", notes)));
        parts.push(escape::frame("your-last-calls", "", &calls.join("\n")));
        parts.extend(self.skills.iter().cloned());
        parts.join("\n\n")
    }

    fn apply(&mut self, line: Line) {
        self.entries += 1;
        match line {
            Line::Opening(opening) => {
                self.messages = vec![Message::User(opening.briefing.clone())];
                self.opening = opening;
            }
            Line::Message(message) => {
                match &message {
                    Message::Assistant(_) => self.turns += 1,
                    Message::ToolResult { text, is_error, .. } => self.recall(text, *is_error),
                    Message::User(_) => {}
                }
                self.running = false;
                self.messages.push(message);
            }
            Line::Running => self.running = true,
            Line::ImagesRefused(text) => {
                for message in &mut self.messages {
                    if let Message::ToolResult { image, .. } = message {
                        *image = None;
                    }
                }
                self.messages.push(Message::User(text));
            }
            Line::NotesAsked(text) => {
                self.notes_asked = true;
                self.messages.push(Message::User(text));
            }
            Line::Restarted(recap) => {
                self.notes_asked = false;
                self.messages = vec![Message::User(format!("{}\n\n{recap}", self.opening.briefing))];
            }
        }
    }

    fn recall(&mut self, result: &str, is_error: bool) {
        let Some(call) = self.unanswered() else { return };
        let input = serde_json::from_str(&call.arguments).unwrap_or_default();
        let is_skill = call.name == toolbox::SKILL && !is_error;
        self.recent.push_back((
            format!("{} {}", call.name, toolbox::subject(&input)),
            clip(result, 300).into_owned(),
        ));
        if self.recent.len() > RECALLED_CALLS {
            self.recent.pop_front();
        }
        if is_skill && input.get("file").is_none() && !self.skills.iter().any(|skill| skill == result) {
            self.skills.push(result.to_owned());
        }
    }

    fn last_reply(&self) -> Option<&Reply> {
        self.messages.iter().rev().find_map(|message| match message {
            Message::Assistant(reply) => Some(reply),
            _ => None,
        })
    }

    fn unanswered(&self) -> Option<&ToolCall> {
        self.last_reply()?.calls.get(self.answered())
    }
}
