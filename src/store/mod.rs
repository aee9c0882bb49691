//! Everything that touches git: the user's [`Checkout`], a mission's private [`Store`], the [`Worktree`]s
//! attached to it, and [`Remote`]s.
//!
//! The git program checks out, stages, merges, fetches and pushes, so that filters and credentials behave as
//! users know them. git2 reads and writes objects, and only ever in a store, whose format we chose.

mod apply;
mod authoring;
mod branches;
mod bundle;
mod changes;
mod checkout;
mod config;
mod credentials;
mod git;
mod git_for_commands;
mod history;
mod import;
mod lookup;
mod objects;
mod remote;
mod repository;
mod status;
mod submodules;
#[cfg(test)]
pub mod tests;
mod worktree;

use std::path::{Path, PathBuf};

pub use apply::DeliveryLock;
pub use authoring::NewCommit;
pub use bundle::Bundle;
pub use changes::{Change, Status};
pub use checkout::Checkout;
pub use credentials::credentials_files;
pub use history::Merge;
pub use history::TREE_TRAILER;
pub use lookup::Lookup;
pub use remote::{Password, Push, Remote};
pub use repository::Store;
pub use worktree::{Captured, NOTES, Worktree};

use crate::domain::Oid;
use crate::files::{At, blocking};
use crate::process;
use crate::text::some_of;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} is not in a git working copy; run nightcrew in one, name one with -C, or make one with `git init`", .0.display())]
    NoRepository(PathBuf),
    #[error("the repository at {} has no commit yet; make the first with `git add -A && git commit`", .0.display())]
    Empty(PathBuf),
    #[error("the repository at {} uses SHA-256 object ids; nightcrew needs a SHA-1 repository", .0.display())]
    Sha256(PathBuf),
    #[error("nightcrew needs git 2.38 or later, and found {0}; upgrade git")]
    OldGit(String),
    #[error("{0:?} names no commit in this repository; check the spelling, or fetch it first")]
    UnknownRevision(String),
    #[error("commit {0} is not in this clone; fetch it first")]
    MissingCommit(Oid),
    #[error("{} and {} share no history here; in a shallow clone, run `git fetch --unshallow`", .0.short(), .1.short())]
    Unrelated(Oid, Oid),
    #[error("{} changed, and a mission cannot change a submodule; undo that, and make the change in the submodule's own repository", some_of(.0, 5))]
    SubmoduleEdited(Vec<String>),
    #[error("the result would overwrite your own {}; move that aside and approve again, or merge the branch", some_of(.0, 10))]
    Clash(Vec<String>),
    #[error("the result deletes {}, outside your sparse checkout; widen it with `git sparse-checkout add` and approve again", some_of(.0, 10))]
    OutsideSparseCheckout(Vec<String>),
    #[error(
        "the delivery stopped half-way ({cause}), and {} could not be put back; your versions are in .nightcrew-apply. Remove the cause and approve again",
        some_of(paths, 50)
    )]
    HalfApplied { cause: Box<Self>, paths: Vec<String> },
    #[error(
        "cannot sign with NIGHTCREW_SIGNING_KEY, which must be an SSH private key without a passphrase, and needs ssh-keygen: {0}"
    )]
    Signing(String),
    #[error("cannot log in to the remote: {0}")]
    Login(String),
    #[error("{} is {} MiB, and a change may add no file over {} MiB; remove it, or have git ignore it", path.display(), size >> 20, limit >> 20)]
    TooLarge { path: PathBuf, size: u64, limit: u64 },
    #[error("{} is not a usable bundle: {reason}", path.display())]
    BadBundle { path: PathBuf, reason: String },
    #[error("the remote refused the push: {0}")]
    Refused(String),
    #[error("`git {command}` {exit}: {message}")]
    Git { command: String, exit: process::Exit, message: String },
    #[error("git printed {0:?}, which nightcrew cannot read")]
    Unexpected(String),
    #[error("cannot use the mission's repository: {}", .0.message())]
    Objects(#[from] git2::Error),
    #[error(transparent)]
    File(#[from] crate::files::Error),
    #[error(transparent)]
    Process(#[from] process::Error),
}

type Result<T, E = Error> = std::result::Result<T, E>;

/// Removes whatever is at `path`, following no symlink.
fn remove(path: &Path) -> Result<()> {
    match path.symlink_metadata() {
        Ok(found) if found.is_dir() => Ok(std::fs::remove_dir_all(path).at(path)?),
        Ok(_) => Ok(std::fs::remove_file(path).at(path)?),
        Err(_) => Ok(()),
    }
}

/// Removes the folders above `path` that have become empty, up to `root`.
fn prune_folders(root: &Path, path: &Path) {
    let folders = path.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
    folders.map(|folder| root.join(folder)).try_for_each(std::fs::remove_dir).ok();
}

fn parse_oid(text: &str) -> Result<Oid> {
    text.trim().parse().map_err(|_| Error::Unexpected(text.to_owned()))
}

pub fn from_git2(id: git2::Oid) -> Result<Oid> {
    parse_oid(&id.to_string())
}

fn to_git2(id: &Oid) -> Result<git2::Oid> {
    Ok(id.as_str().parse()?)
}

/// The tree that `id` is, or that the commit `id` holds.
pub fn tree_at<'r>(repository: &'r git2::Repository, id: &Oid) -> Result<git2::Tree<'r>> {
    Ok(repository.find_object(to_git2(id)?, None)?.peel_to_tree()?)
}

fn path_text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
