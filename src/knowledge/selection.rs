//! Text for a prompt, with a list of what is in it and what was left out.

use serde::Serialize;

use super::Warning;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Selection {
    /// The text is framed and escaped, and may be empty.
    pub text: String,
    pub items: Vec<Item>,
}

/// One prompt, rule, skill or note, and what became of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Item {
    pub kind: Kind,
    pub name: String,
    pub source: String,
    pub status: Status,
    /// How much of the text is this item's.
    pub bytes: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
#[display(rename_all = "kebab-case")]
pub enum Kind {
    Prompt,
    Rule,
    Skill,
    Memory,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
#[display(rename_all = "kebab-case")]
pub enum Status {
    /// Given whole.
    Loaded,
    /// Only its beginning fitted the budget.
    Cut,
    /// None of it fitted the budget.
    Dropped,
    /// Named, for the agent to load with a tool.
    Listed,
    /// Not given now, but the agent can load it.
    OnDemand,
    /// Withheld until the user confirms it.
    Unconfirmed,
    /// Another coding agent would have it once set up.
    NotInstalled,
}

impl Selection {
    /// What the budget did not allow, for the report.
    pub fn cuts(&self) -> impl Iterator<Item = Warning> {
        self.items.iter().filter_map(|item| {
            let message = match item.status {
                Status::Cut => {
                    "too long for the prompt, so an agent got only its beginning; shorten or split it"
                }
                Status::Dropped => "left out of an agent's prompt, because nearer rules used up the budget",
                _ => return None,
            };
            Some(Warning::new(&item.source, message))
        })
    }

    /// Adds a paragraph.
    pub(super) fn add_paragraph(&mut self, text: &str) {
        if !self.text.is_empty() {
            self.text.push_str("\n\n");
        }
        self.text.push_str(text);
    }

    pub(super) fn add_item(&mut self, kind: Kind, name: &str, source: &str, status: Status, bytes: usize) {
        self.items.push(Item { kind, name: name.to_owned(), source: source.to_owned(), status, bytes });
    }
}
