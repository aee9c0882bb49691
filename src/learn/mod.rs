//! What the team learns from its own missions: rules from repeated findings, and skills on request.
//!
//! Whatever is learned lands in the repository as a plain file, so people review it like any change.

mod evidence;
pub mod evolve;
mod learned;
mod storage;
#[cfg(test)]
mod tests;

use std::io;
use std::path::{Path, PathBuf};

pub use self::evidence::{Evidence, RecordedFinding};
pub use self::learned::{Candidate, CandidateStatus, FILE, Learned};
pub use self::storage::{EvidenceFile, REF, fetch, share};
use crate::domain::Oid;
use crate::domain::state::State;
use crate::files::At;
use crate::knowledge::Folder;
use crate::store::{self, Store};
use crate::text;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    File(#[from] crate::files::Error),
    #[error(transparent)]
    Store(#[from] store::Error),
    #[error("other jobs kept changing {}; this mission's findings were not added", REF)]
    Contended,
    #[error("there is nothing to roll back: `skill evolve` has written no such skill in this checkout")]
    NothingEvolved,
    #[error("{} was edited after it evolved; add --force to lose those edits", .0.display())]
    Edited(PathBuf),
}

/// The mission's head with a rule added for each kind of finding that is ready, if any is.
///
/// The trusted tree says what was rejected, so an agent that edits the file cannot bring a rule back.
pub fn with_new_rules(state: &State, store: &Store, evidence: &Evidence) -> Result<Option<Oid>, Error> {
    let (trusted, mut delivered) = (learned_at(store, &state.spec.trusted)?, learned_at(store, &state.head)?);
    let mut ready = evidence.candidates(&trusted);
    ready.retain(|candidate| {
        candidate.status == CandidateStatus::Ready && !delivered.has_rule(&candidate.kind)
    });
    if ready.is_empty() {
        return Ok(None);
    }
    ready.iter().for_each(|candidate| delivered.add(candidate));
    let message = "Add rules learned from repeated findings";
    Ok(Some(store.commit_files(&state.head, &[(FILE, delivered.text())], message)?))
}

fn learned_at(store: &Store, commit: &Oid) -> Result<Learned, Error> {
    Ok(Learned::parse(&text::decode(&store.read(commit, FILE)?.unwrap_or_default())))
}

/// The text of a file in a checkout, which need not exist. It is written back, so no link may lead out of `root`.
fn read(root: &Path, path: &str) -> Result<Option<String>, Error> {
    Ok(Folder::confined(root, "").if_present(path).map_err(io::Error::other).at(&root.join(path))?)
}
