//! Makes a checkpoint of a record that may be growing meanwhile.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::Path;

use git2::{FileMode, Repository};

use super::{Error, PIECE, Result, Series, VERSION, blocking};
use crate::domain::Oid;
use crate::domain::session::Outcome;
use crate::domain::spec::Assignment;
use crate::domain::state::{Progress, State};
use crate::files::At;
use crate::journal::Record;
use crate::store::Store;
use crate::text::redact::Redactor;

/// The record at one moment, as a tree.
pub struct PackedRecord {
    pub state: State,
    tree: Oid,
}

/// Writes the mission to `path`. If its files hold a secret, the bundle has only the record, and the error says so.
pub async fn write_bundle(store: &Store, record: &Record, redactor: &Redactor, path: &Path) -> Result<()> {
    let packed = PackedRecord::take(store, record).await?;
    let (commit, withheld) = match packed.commit(store, None, redactor).await {
        Err(withheld @ Error::Withheld(_)) => {
            (store.commit_tree(&packed.tree, &[], "Withheld checkpoint")?, Err(withheld))
        }
        commit => (commit?, Ok(())),
    };
    let name = Series::of(&packed.state).journal_ref();
    store.set_ref(&name, &commit)?;
    store.write_bundle(path, &name, &public_commits(store, &packed.state)?).await?;
    withheld
}

impl PackedRecord {
    /// The journal is read first, and each open conversation is cut to where the journal last saved its files.
    pub async fn take(store: &Store, record: &Record) -> Result<Self> {
        let (store, record) = (store.clone(), record.clone());
        blocking(move || {
            let (lines, state) = record.load().map(|(entries, state)| (entries.len(), state))?;
            let repository = store.repository()?;
            let mut conversations = repository.treebuilder(None)?;
            for (session, known) in &state.sessions {
                let saved = known.saved.as_ref().map_or(0, |(_, entries)| *entries);
                let lines = if known.outcome.is_some() { usize::MAX } else { saved };
                if let Some(log) = pack_log(&repository, &record.conversation(session), lines)? {
                    conversations.insert(session.slug(), log, FileMode::Tree.into())?;
                }
            }
            let mut root = repository.treebuilder(None)?;
            let version = repository.blob(format!("{VERSION}\n").as_bytes())?;
            root.insert("version", version, FileMode::Blob.into())?;
            if let Some(events) = pack_log(&repository, &record.events(), lines)? {
                root.insert("events", events, FileMode::Tree.into())?;
            }
            if !conversations.is_empty() {
                root.insert("conversations", conversations.write()?, FileMode::Tree.into())?;
            }
            Ok(Self { state, tree: crate::store::from_git2(root.write()?)? })
        })
        .await
    }

    /// The checkpoint that follows `previous`, which is `previous` itself if nothing has happened.
    pub async fn commit(&self, store: &Store, previous: Option<&Oid>, redactor: &Redactor) -> Result<Oid> {
        if let Some(previous) = previous
            && store.tree_of(previous)? == self.tree
        {
            return Ok(previous.clone());
        }
        let needed_commits: Vec<Oid> = needed_commits(&self.state).into_iter().cloned().collect();
        let known: Vec<Oid> =
            public_commits(store, &self.state)?.into_iter().chain(previous.cloned()).collect();
        check_for_secrets(store, &needed_commits, &known, redactor).await?;
        let parents: Vec<&Oid> = previous.into_iter().chain(&needed_commits).collect();
        let message = format!("Checkpoint of mission {}", self.state.spec.id);
        Ok(store.commit_tree(&self.tree, &parents, &message)?)
    }
}

pub async fn check_for_secrets(
    store: &Store,
    tips: &[Oid],
    known: &[Oid],
    redactor: &Redactor,
) -> Result<()> {
    let redactor = redactor.clone();
    let holds_secret = move |path: &str, bytes: &[u8]| redactor.finds_secret(bytes).then(|| path.to_owned());
    let leak = store.pick_new_files(tips, known, holds_secret).await?.pop();
    leak.map_or(Ok(()), |path| Err(Error::Withheld(path)))
}

/// The commits that the mission may still need. The others that its events name are their ancestors, or
/// half-done files that have since been saved again.
pub fn needed_commits(state: &State) -> BTreeSet<&Oid> {
    let sessions = state.sessions.values().flat_map(|session| {
        let saved =
            session.saved.as_ref().filter(|_| session.outcome.is_none()).map(|(snapshot, _)| snapshot);
        [Some(&session.from), saved, session.outcome.as_ref().and_then(Outcome::commit)]
    });
    let waiting = state.progress.values().filter_map(|progress| match progress {
        Progress::Ready(commit) | Progress::Conflicted { commit, .. } => Some(commit),
        _ => None,
    });
    sessions
        .flatten()
        .chain(waiting)
        .chain(input_commits(state))
        .chain([&state.head, state.result()])
        .collect()
}

/// The repository's own commits that the mission is based on. A bundle leaves them out.
pub fn public_commits(store: &Store, state: &State) -> Result<Vec<Oid>> {
    Ok(input_commits(state).map(|commit| store.committed(commit)).collect::<Result<_, _>>()?)
}

fn input_commits(state: &State) -> impl Iterator<Item = &Oid> {
    let reviewed = match &state.spec.assignment {
        Assignment::Review { head } => Some(head),
        Assignment::Goal | Assignment::Tasks { .. } => None,
    };
    [&state.spec.base, &state.spec.trusted].into_iter().chain(reviewed)
}

/// A tree with the first whole `lines` of the log at `path`, in numbered pieces. `None` if there are none.
fn pack_log(repository: &Repository, path: &Path, lines: usize) -> Result<Option<git2::Oid>> {
    let mut reader = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        file => BufReader::new(file.at(path)?),
    };
    let mut pieces = repository.treebuilder(None)?;
    let mut add = |piece: &[u8]| -> Result<()> {
        pieces.insert(format!("{:06}", pieces.len()), repository.blob(piece)?, FileMode::Blob.into())?;
        Ok(())
    };
    let mut pending = Vec::new();
    for _ in 0..lines {
        let whole = pending.len();
        if reader.read_until(b'\n', &mut pending).at(path)? == 0 || !pending.ends_with(b"\n") {
            pending.truncate(whole);
            break;
        }
        pending.chunks_exact(PIECE).try_for_each(&mut add)?;
        pending.drain(..pending.len() / PIECE * PIECE);
    }
    pending.chunks(PIECE).try_for_each(add)?;
    Ok((!pieces.is_empty()).then(|| pieces.write()).transpose()?)
}
