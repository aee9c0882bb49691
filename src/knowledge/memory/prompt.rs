//! How memory reaches a model: an index in every prompt, and the `Memory` tool.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Error, Group, INDEX, Memory, Note};
use crate::knowledge::{Kind, Selection, Status};
use crate::model::ToolSpec;
use crate::text::{self, escape};

/// The bytes of the index in a prompt. Hand-written indexes may have half.
const INDEX_BUDGET: usize = 8 << 10;
/// The bytes of the index that the tool lists.
const LIST_BUDGET: usize = 64 << 10;
const MAX_SUMMARY: usize = 200;
const PREAMBLE: &str = "Notes from earlier work. They may be stale: check the code before you rely on one. \
                        The Memory tool reads a note in full.";

#[derive(Deserialize)]
#[serde(tag = "action", rename_all = "lowercase")]
enum Call {
    List,
    Read {
        name: String,
    },
    #[serde(alias = "write", alias = "append")]
    Save {
        group: Option<Group>,
        #[serde(alias = "content")]
        text: String,
    },
}

pub fn tool() -> ToolSpec {
    ToolSpec {
        name: "Memory".into(),
        description:
            "Notes for later missions. Save one when told to remember something, or for a lasting fact \
                      that the code does not show."
                .into(),
        schema: json!({
            "type": "object",
            "properties": {
                "action": {"type": "string", "enum": ["save", "read", "list"]},
                "group": {"type": "string", "enum": Group::ALL},
                "text": {"type": "string"},
                "name": {"type": "string"},
            },
            "required": ["action"],
        }),
    }
}

impl Memory {
    /// The hand-written indexes, then a line for each confirmed note.
    pub fn index(&self) -> Selection {
        self.index_within(INDEX_BUDGET)
    }

    /// Answers a call of the `Memory` tool. Without a `worktree` nothing can be saved.
    pub fn call(&self, arguments: &Value, worktree: Option<&Path>) -> Result<String, Error> {
        match Call::deserialize(arguments)? {
            Call::List => {
                let index = self.index_within(LIST_BUDGET).text;
                Ok(if index.is_empty() { "There are no notes.".to_owned() } else { index })
            }
            Call::Read { name } => {
                let note = super::pick(self.notes.iter().filter(|note| note.confirmed), &name)?;
                Ok(escape::frame("memory", &note.source, &note.text))
            }
            Call::Save { group, text } => {
                let note =
                    self.save(worktree.ok_or(Error::ReadOnly)?, group.unwrap_or(Group::Facts), &text)?;
                Ok(format!("Saved as {}. It arrives with your change.", note.source))
            }
        }
    }

    fn index_within(&self, budget: usize) -> Selection {
        let (by_hand, notes): (Vec<_>, Vec<_>) = self.notes.iter().partition(|note| note.is_index());
        let share = budget / 2 / by_hand.iter().filter(|note| note.confirmed).count().max(1);
        let (mut selection, mut index, mut unlisted) = (Selection::default(), String::new(), 0);
        for note in by_hand.into_iter().chain(notes) {
            let (mut entry, mut status) = entry(note, share);
            if index.len() + entry.len() > budget {
                (entry, status) = (String::new(), Status::OnDemand);
                unlisted += 1;
            }
            index += &entry;
            selection.add_item(Kind::Memory, &note.name, &note.source, status, entry.len());
        }
        if unlisted > 0 {
            index += &format!("{} not shown here.", text::count(unlisted, "more note"));
        }
        if !index.is_empty() {
            selection.add_paragraph(&format!("{PREAMBLE}\n{}", escape::frame("memory", INDEX, &index)));
        }
        selection
    }
}

fn entry(note: &Note, index_share: usize) -> (String, Status) {
    if !note.confirmed {
        (String::new(), Status::Unconfirmed)
    } else if note.is_index() {
        let status = if note.text.len() > index_share { Status::Cut } else { Status::Loaded };
        (format!("{}\n", text::clip(&note.text, index_share)), status)
    } else {
        (format!("- {}: {}\n", text::one_line(&note.name, 100), note.summary(MAX_SUMMARY)), Status::Listed)
    }
}
