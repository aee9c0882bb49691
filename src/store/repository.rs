//! A mission's own bare repository.
//!
//! Nothing is ever garbage-collected here, so a commit needs no ref. One process uses a store at a time.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use git2::{Repository, RepositoryOpenFlags};

use super::git::Git;
use super::{At, Result, parse_oid, remove};
use crate::domain::Oid;
use crate::files;
use crate::settings::Environment;

/// Read by our git only. An agent's git cannot reach the checkout, where the filters run.
pub const FILTERS: &str = "filters.config";
/// A link to the checkout's LFS files, which is where the filter puts new ones and a push must find them.
pub const LFS: &str = "lfs";

/// Cloning is cheap.
#[derive(Clone)]
pub struct Store {
    pub(super) dir: PathBuf,
    environment: Environment,
}

impl Store {
    /// A store that [`create`](Self::create) made earlier.
    pub fn open(dir: &Path, environment: &Environment) -> Result<Self> {
        Ok(Self { dir: std::path::absolute(dir).at(dir)?, environment: environment.clone() })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Removes the locks of git commands that were killed. Call it once those are known to have ended.
    pub fn clear_locks(&self) -> Result<()> {
        let walk = ignore::WalkBuilder::new(&self.dir)
            .standard_filters(false)
            .filter_entry(|entry| entry.depth() > 1 || entry.file_name() != "objects")
            .build();
        let mut locks = walk.flatten().filter(|entry| entry.path().extension() == Some("lock".as_ref()));
        locks.try_for_each(|lock| remove(lock.path()))
    }

    /// Opened anew for each use: libgit2 reads the shallow boundary only once, and its caches hold memory.
    pub fn repository(&self) -> Result<Repository> {
        let flags =
            RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::BARE | RepositoryOpenFlags::NO_DOTGIT;
        Ok(Repository::open_ext(&self.dir, flags, [""; 0])?)
    }

    pub(super) fn git(&self) -> Git {
        Git::new(&self.environment, &self.dir)
            .env("GIT_DIR", &self.dir)
            .config("include.path", self.dir.join(FILTERS))
            .config("core.sparseCheckout", "false")
    }

    pub(super) fn uses_lfs(&self) -> bool {
        self.dir.join(LFS).is_symlink()
    }

    /// A ref tells fetches that the commit's history need not be sent.
    pub(super) fn mark_known(&self, commit: &Oid) -> Result<()> {
        self.set_ref(&format!("refs/known/{commit}"), commit)
    }

    /// The commits whose parents a shallow clone lacks.
    pub(super) fn shallow_boundary(&self) -> BTreeSet<Oid> {
        read_boundary(&self.dir)
    }

    pub(super) fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        let path = self.dir.join(name);
        Ok(files::replace(&path, bytes.as_ref(), files::SHARED).at(&path)?)
    }
}

pub fn read_boundary(git_dir: &Path) -> BTreeSet<Oid> {
    let text = fs::read_to_string(git_dir.join("shallow")).unwrap_or_default();
    text.lines().filter_map(|line| parse_oid(line).ok()).collect()
}
