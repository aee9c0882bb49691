//! A mission's record on disk: its events, and one log for each conversation.
//!
//! Both are append-only JSON lines. One process writes a record at a time; any number may read it.

mod lines;

use std::io;
use std::path::PathBuf;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Deserialize;

pub use lines::{Appender, Tail};

use crate::domain::event::{Entry, FORMAT_VERSION, Millis};
use crate::domain::session::Session;
use crate::domain::state::State;

/// The folder that holds `events.jsonl` and `conversations/`.
#[derive(Clone, Debug)]
pub struct Record {
    dir: PathBuf,
}

/// The one field that every version of a stored format has.
#[derive(Deserialize)]
pub struct Versioned {
    pub version: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {source}", path.display())]
    Read { path: PathBuf, source: io::Error },
    #[error("cannot write {}: {source}", path.display())]
    Write { path: PathBuf, source: io::Error },
    #[error("{} is damaged at line {line}: {source}; restore it from a checkpoint or start the mission again", path.display())]
    Damaged { path: PathBuf, line: usize, source: serde_json::Error },
    #[error("{} does not begin as a mission's journal does; start the mission again", .0.display())]
    Headless(PathBuf),
    #[error("{} has format version {version}, and this nightcrew reads up to {FORMAT_VERSION}; upgrade nightcrew", path.display())]
    Newer { path: PathBuf, version: u32 },
}

impl Record {
    pub fn at(dir: impl Into<PathBuf>) -> Self {
        Self { dir: dir.into() }
    }

    pub fn events(&self) -> PathBuf {
        self.dir.join("events.jsonl")
    }

    pub fn conversation(&self, session: &Session) -> PathBuf {
        self.dir.join("conversations").join(format!("{}.jsonl", session.slug()))
    }

    /// Every whole entry, and the state they fold into.
    pub fn load(&self) -> Result<(Vec<Entry>, State), Error> {
        self.follow().map(|(_, entries, state)| (entries, state))
    }

    /// As [`load`](Self::load), with a reader for what is written later.
    pub fn follow(&self) -> Result<(Tail, Vec<Entry>, State), Error> {
        let path = self.events();
        // The version comes first, since a newer format may differ in anything else.
        if let Some(Versioned { version }) = Tail::open(&path)?.next_line()?
            && version > FORMAT_VERSION
        {
            return Err(Error::Newer { path, version });
        }
        let mut tail = Tail::open(&path)?;
        let entries = tail.rest()?;
        let state = State::fold(&entries).ok_or(Error::Headless(path))?;
        Ok((tail, entries, state))
    }
}

pub fn now() -> Millis {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as Millis)
}
