//! Unpacks and checks a checkpoint in a scratch folder. A mission's own record changes only after that.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use git2::{Repository, Tree};
use serde::de::IgnoredAny;
use tempfile::TempDir;

use super::write::needed_commits;
use super::{Error, MISSIONS, PIECE, Result, VERSION, blocking};
use crate::domain::Oid;
use crate::domain::event::Entry;
use crate::domain::session::Session;
use crate::domain::spec::MissionId;
use crate::domain::state::State;
use crate::files::At;
use crate::journal::{self, Record, Tail};
use crate::store::{self, Bundle, Remote, Store};

/// 2 GiB in all.
const MAX_PIECES: usize = 32 * 1024;

/// A checkpoint that is whole: its journal reads, and its commits and conversations are all there.
pub struct Checkpoint {
    /// Where it came from, for messages.
    pub name: String,
    pub commit: Oid,
    pub entries: Vec<Entry>,
    pub state: State,
    scratch: TempDir,
}

/// Imports a bundle into `store`. The commits that it is based on are fetched from `remote` if they are missing.
pub async fn read_bundle(store: &Store, remote: Option<&Remote>, path: &Path) -> Result<Checkpoint> {
    let name = path.display().to_string();
    let bundle = Bundle::open(path)?;
    let (id, commit) = contents(&bundle, path)?;
    if let Some(remote) = remote {
        for missing in bundle.prerequisites.iter().filter(|commit| !store.has(commit)) {
            store.fetch(remote, missing.as_str()).await?;
        }
    }
    store.read_bundle(bundle).await?;
    let checkpoint = Checkpoint::read(store, commit, name).await?;
    if checkpoint.state.spec.id != id {
        return Err(Error::damaged(&checkpoint.name, "its journal is of another mission than its ref"));
    }
    Ok(checkpoint)
}

/// The mission that a bundle says it holds.
pub fn mission_in(path: &Path) -> Result<MissionId> {
    Ok(contents(&Bundle::open(path)?, path)?.0)
}

fn contents(bundle: &Bundle, path: &Path) -> Result<(MissionId, Oid)> {
    let mission = |(name, commit): (&String, &Oid)| {
        Some((name.strip_prefix(MISSIONS)?.split('/').nth(1)?.parse().ok()?, commit.clone()))
    };
    let found = bundle.refs.iter().find_map(mission);
    found.ok_or_else(|| Error::damaged(&path.display().to_string(), "it holds no mission"))
}

impl Checkpoint {
    pub(super) async fn read(store: &Store, commit: Oid, name: String) -> Result<Self> {
        let store = store.clone();
        blocking(move || {
            let version = store
                .read(&commit, "version")?
                .and_then(|text| str::from_utf8(&text).ok()?.trim().parse().ok());
            match version {
                Some(VERSION) => {}
                Some(version) if version > VERSION => return Err(Error::Newer { name, version }),
                _ => return Err(Error::damaged(&name, "it states no version")),
            }
            let scratch = tempfile::tempdir_in(store.dir()).at(store.dir())?;
            match unpack(&store, &commit, &Record::at(scratch.path()), &name) {
                Ok((entries, state)) => Ok(Self { name, commit, entries, state, scratch }),
                Err(Error::Journal(journal::Error::Newer { version, .. })) => {
                    Err(Error::Newer { name, version })
                }
                Err(Error::Journal(journal::Error::Damaged { path, line, source })) => {
                    let file = path.file_name().unwrap_or_default().display();
                    Err(Error::damaged(&name, format!("line {line} of {file} does not read ({source})")))
                }
                Err(Error::Journal(journal::Error::Headless(_))) => {
                    Err(Error::damaged(&name, "its journal has no beginning"))
                }
                Err(Error::Store(error @ store::Error::Objects(_))) => Err(Error::damaged(&name, error)),
                Err(error) => Err(error),
            }
        })
        .await
    }

    /// Makes the first `lines` entries, with their conversations, the mission's record.
    pub fn install(&self, record: &Record, lines: usize) -> Result<()> {
        self.copy_conversations(record, |_| true)?;
        replace_events(record, &self.entries[..lines])
    }

    /// Each file is replaced atomically. A crash half-way leaves conversations longer than the journal knows, which is harmless.
    pub(super) fn copy_conversations(
        &self,
        record: &Record,
        wanted: impl Fn(&Session) -> bool,
    ) -> Result<()> {
        for session in self.state.sessions.keys().filter(|session| wanted(session)) {
            let (from, to) =
                (Record::at(self.scratch.path()).conversation(session), record.conversation(session));
            if from.exists() {
                let partial = to.with_extension("partial");
                let copy = || {
                    to.parent().map_or(Ok(()), fs::create_dir_all)?;
                    fs::copy(&from, &partial).and_then(|_| fs::rename(&partial, &to))
                };
                copy().at(&to)?;
            }
        }
        Ok(())
    }
}

/// Rewrites the journal, whole or not at all.
pub(super) fn replace_events(record: &Record, entries: &[Entry]) -> Result<()> {
    let (path, partial) = (record.events(), record.events().with_extension("partial"));
    let mut journal = journal::Appender::open(&partial, Some(0))?;
    entries.iter().try_for_each(|entry| journal.append(entry))?;
    Ok(fs::rename(partial, &path).at(&path)?)
}

/// File names come from the journal's checked session names, never from the tree.
fn unpack(store: &Store, commit: &Oid, record: &Record, name: &str) -> Result<(Vec<Entry>, State)> {
    let repository = store.repository()?;
    let root = store::tree_at(&repository, commit)?;
    let mut logs = Logs { repository: &repository, root, name, pieces: 0 };
    logs.unpack("events", &record.events())?;
    let (entries, state) = record.load()?;

    if let Some(missing) = needed_commits(&state).into_iter().find(|commit| !store.has(commit)) {
        let reason = format!(
            "it lacks commit {}, as one does whose files were withheld for holding a secret",
            missing.short()
        );
        return Err(Error::damaged(name, reason));
    }
    for (session, known) in &state.sessions {
        let path = record.conversation(session);
        logs.unpack(&format!("conversations/{}", session.slug()), &path)?;
        let lines = Tail::open(&path)?.rest::<IgnoredAny>()?.len();
        if known.outcome.is_none() && known.saved.as_ref().is_some_and(|(_, saved)| lines < *saved) {
            return Err(Error::damaged(name, format!("the conversation {} is cut short", session.slug())));
        }
    }
    Ok((entries, state))
}

struct Logs<'a> {
    repository: &'a Repository,
    root: Tree<'a>,
    name: &'a str,
    pieces: usize,
}

impl Logs<'_> {
    /// A log that the checkpoint lacks comes out empty.
    fn unpack(&mut self, folder: &str, path: &Path) -> Result<()> {
        let created = path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| File::create(path));
        let mut file = created.at(path)?;
        let Ok(entry) = self.root.get_path(Path::new(folder)) else { return Ok(()) };
        let objects = self.repository.odb()?;
        for (number, piece) in self.repository.find_tree(entry.id())?.iter().enumerate() {
            self.pieces += 1;
            if piece.name_bytes() != format!("{number:06}").as_bytes() {
                return Err(Error::damaged(self.name, format!("piece {number} of {folder} is missing")));
            } else if self.pieces > MAX_PIECES || objects.read_header(piece.id())?.0 > PIECE {
                return Err(Error::damaged(self.name, "it is larger than the format allows"));
            }
            file.write_all(self.repository.find_blob(piece.id())?.content()).at(path)?;
        }
        Ok(())
    }
}
