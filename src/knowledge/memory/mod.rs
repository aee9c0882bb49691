//! Notes that outlast a mission. Only confirmed notes ever leave this module for a model.
//!
//! A saved note is a file of its own, named after its text, and the index is made when notes load.
//! So no two agents, or missions, write to the same place, and their notes cannot conflict.

mod confirmations;
mod prompt;
mod team;
#[cfg(test)]
mod tests;

use std::io;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::confirmations::{Confirmations, Trust};
pub use self::prompt::tool;
use super::folder::{Folder, is_hidden, split};
use super::frontmatter::Document;
use super::{Sources, Warning, slug, write_beneath};
use crate::text;
use crate::text::digest;

const FOLDER: &str = crate::store::NOTES;
const DEEPCODE_FOLDER: &str = ".deepcode/memory";
/// The name of an index that people keep by hand.
const INDEX: &str = "MEMORY.md";
pub(super) const PLACES: [&str; 3] = [FOLDER, DEEPCODE_FOLDER, team::FILE];
const MAX_NOTE: usize = 64 << 10;
const MAX_NOTES: usize = 5_000;

pub struct Memory {
    /// By group, then by name.
    notes: Vec<Note>,
    confirmations: Option<Confirmations>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Note {
    pub name: String,
    pub group: Group,
    /// The file that holds it.
    pub source: String,
    pub confirmed: bool,
    pub text: String,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, derive_more::Display,
)]
#[serde(rename_all = "kebab-case", try_from = "String")]
#[display(rename_all = "kebab-case")]
pub enum Group {
    Instructions,
    Decisions,
    Conventions,
    Facts,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no note is named {0:?}; list the notes to see their names")]
    Unknown(String),
    #[error("that could be {}; give the whole name", text::some_of(.0, 5))]
    Ambiguous(Vec<String>),
    #[error("{0:?} is not a group; use instructions, decisions, conventions or facts")]
    Group(String),
    #[error("a note needs text")]
    Empty,
    #[error("a note may be at most {} KiB; split it", MAX_NOTE >> 10)]
    TooLarge,
    #[error("notes cannot be saved in this work, because it delivers no change")]
    ReadOnly,
    #[error("wrong arguments: {0}")]
    Arguments(#[from] serde_json::Error),
    #[error(transparent)]
    Team(#[from] Warning),
    #[error(transparent)]
    Entry(serde_json::Error),
    #[error("cannot write {path}: {cause}")]
    Write { path: String, cause: io::Error },
}

impl Memory {
    pub fn load(sources: &Sources<'_>, warnings: &mut Vec<Warning>) -> Self {
        let project = sources.project();
        let mut notes = Vec::new();
        for (folder, prefix) in [(FOLDER, ""), (DEEPCODE_FOLDER, "deepcode")] {
            for path in project.files(folder, warnings).iter().take(MAX_NOTES + 1) {
                notes.extend(read(&project, path, &format!("{prefix}{}", &path[folder.len()..]), warnings));
            }
        }
        notes.extend(team::load(&project, warnings));
        if notes.len() > MAX_NOTES {
            notes.truncate(MAX_NOTES);
            warnings.push(Warning::new(FOLDER, format!("only the first {MAX_NOTES} notes were read")));
        }
        notes.sort_by(|a, b| (a.group, &a.name).cmp(&(b.group, &b.name)));
        for note in &mut notes {
            note.confirmed = sources.trust.covers(&note.text);
        }
        Self { notes, confirmations: sources.trust.confirmations.clone() }
    }

    /// A warning about the unconfirmed notes, which agents do not get.
    pub fn withheld(&self) -> Option<Warning> {
        let mut unconfirmed = self.notes.iter().filter(|note| !note.confirmed);
        let file = &unconfirmed.next()?.source;
        let others = match unconfirmed.count() {
            0 => String::new(),
            more => format!(", like {}", text::count(more, "other note")),
        };
        let remedy = "read with `nightcrew memory show NAME`, then run `nightcrew memory confirm`";
        Some(Warning::new(file, format!("unconfirmed{others}, and so kept from agents; {remedy}")))
    }

    /// Every note, unconfirmed ones too. For people only.
    pub fn all(&self) -> &[Note] {
        &self.notes
    }

    /// The one note that `name` means, confirmed or not. For people only.
    pub fn find(&self, name: &str) -> Result<&Note, Error> {
        pick(self.notes.iter(), name)
    }

    /// Writes a note into the checkout or worktree at `root`, and confirms it.
    pub fn save(&self, root: &Path, group: Group, text: &str) -> Result<Note, Error> {
        let note = Note::new(group, text)?;
        write(root, &note.source, &format!("{}\n", note.text))?;
        self.confirm(&note)?;
        Ok(Note { confirmed: true, ..note })
    }

    /// Deletes a note from the checkout at `root`, which these notes were loaded from.
    pub fn remove(&self, root: &Path, note: &Note) -> Result<(), Error> {
        if note.source == team::FILE {
            return write(root, team::FILE, &team::without(&Folder::confined(root, ""), note)?);
        }
        std::fs::remove_file(root.join(&note.source))
            .map_err(|cause| Error::Write { path: note.source.clone(), cause })
    }

    pub fn confirm(&self, note: &Note) -> Result<(), Error> {
        self.confirmations.as_ref().map_or(Ok(()), |confirmations| confirmations.add(&note.text))
    }
}

impl Note {
    fn new(group: Group, text: &str) -> Result<Self, Error> {
        let text = checked(&text::decode(text.as_bytes()))?;
        let stem = [slug(&text, 32), digest(&text)[..8].to_owned()].join("-");
        let name = format!("{group}/{}", stem.trim_start_matches('-'));
        Ok(Self { source: format!("{FOLDER}/{name}.md"), name, group, confirmed: false, text })
    }

    /// Whether `name` is its name, its path, or the end of either.
    fn matches_name(&self, name: &str) -> bool {
        Path::new(&self.name).ends_with(name) || Path::new(&self.source).ends_with(name)
    }

    /// The note on one line: its frontmatter's description, or its beginning.
    pub fn summary(&self, limit: usize) -> String {
        let Ok(document) = Document::parse(&self.text) else { return text::one_line(&self.text, limit) };
        text::one_line(document.text("description").as_deref().unwrap_or(document.body), limit)
    }

    fn is_index(&self) -> bool {
        split(&self.source).1 == INDEX
    }
}

impl Group {
    pub const ALL: [Self; 4] = [Self::Instructions, Self::Decisions, Self::Conventions, Self::Facts];
}

impl std::str::FromStr for Group {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        match slug(name, 40).trim_end_matches('s') {
            "instruction" => Ok(Self::Instructions),
            "decision" => Ok(Self::Decisions),
            "convention" => Ok(Self::Conventions),
            "fact" | "project-fact" | "project" => Ok(Self::Facts),
            _ => Err(Error::Group(text::one_line(name, 40))),
        }
    }
}

impl TryFrom<String> for Group {
    type Error = Error;

    fn try_from(name: String) -> Result<Self, Error> {
        name.parse()
    }
}

fn pick<'a>(notes: impl Iterator<Item = &'a Note>, name: &str) -> Result<&'a Note, Error> {
    let found: Vec<_> = notes.filter(|note| note.matches_name(name)).collect();
    match (found.iter().find(|note| note.name == name), &found[..]) {
        (Some(note), _) | (None, [note]) => Ok(note),
        (None, []) => Err(Error::Unknown(text::one_line(name, 100))),
        (None, _) => Err(Error::Ambiguous(found.iter().map(|note| note.name.clone()).collect())),
    }
}

/// A note's group is its first folder or its file's name, where that names one.
fn read(project: &Folder, path: &str, name: &str, warnings: &mut Vec<Warning>) -> Option<Note> {
    if is_hidden(name) {
        return None;
    }
    let name = name.trim_start_matches('/').trim_end_matches(".md");
    let group = name.split('/').find_map(|part| part.parse().ok()).unwrap_or(Group::Facts);
    let text = checked(&project.optional(path, warnings)?);
    let text = text.map_err(|cause| warnings.push(Warning::skipped(path, cause))).ok()?;
    Some(Note { name: name.to_owned(), group, source: path.to_owned(), confirmed: false, text })
}

fn checked(text: &str) -> Result<String, Error> {
    match text.trim() {
        "" => Err(Error::Empty),
        text if text.len() > MAX_NOTE => Err(Error::TooLarge),
        text => Ok(text.to_owned()),
    }
}

fn write(root: &Path, path: &str, text: &str) -> Result<(), Error> {
    write_beneath(root, path, text.as_bytes()).map_err(|cause| Error::Write { path: path.to_owned(), cause })
}
