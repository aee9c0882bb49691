//! A mission's own bare repository, and how commits get into it from the user's checkout.
//!
//! Nothing is ever collected here, so a commit needs no ref to stay. One process uses a store at a time.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use git2::build::CheckoutBuilder;
use git2::{Repository, RepositoryOpenFlags};
use tokio::task::spawn_blocking;

use super::git::Git;
use super::survey::Survey;
use super::{At, Checkout, Error, Result, objects, parse_oid, raw, remove, submodules, tree_at};
use crate::domain::Oid;
use crate::files;
use crate::settings::Environment;

/// Read by our git only. An agent's git cannot reach the checkout, where the filters run.
const FILTERS: &str = "filters.config";
/// A link to the checkout's LFS files, which is where the filter puts new ones and a push must find them.
const LFS: &str = "lfs";
const SNAPSHOT_MESSAGE: &str = "Uncommitted work, as the mission found it\n";

/// Cloning is cheap.
#[derive(Clone)]
pub struct Store {
    dir: PathBuf,
    environment: Environment,
}

impl Store {
    /// Makes a store at `dir` that holds the checkout's HEAD and history. On one that exists, whole or half
    /// made, it adds what is missing.
    pub async fn create(dir: &Path, checkout: &Checkout) -> Result<Self> {
        let store = Self::open(dir, &checkout.environment)?;
        for folder in ["objects/pack", "refs", "info"] {
            fs::create_dir_all(dir.join(folder)).at(dir)?;
        }
        store.write("HEAD", "ref: refs/heads/mission\n")?;
        store.write("config", checkout.config.for_store())?;
        store.write(FILTERS, checkout.config.filters(checkout.root(), &checkout.git_dir))?;
        remove(&dir.join(LFS))?;
        if let Some(storage) = checkout.config.lfs_storage() {
            std::os::unix::fs::symlink(checkout.common_dir.join(storage), dir.join(LFS)).at(dir)?;
        }
        for name in ["info/exclude", "info/attributes"] {
            if let Ok(bytes) = fs::read(checkout.common_dir.join(name)) {
                store.write(name, bytes)?;
            }
        }
        store.import(checkout, checkout.head()).await?;
        Ok(store)
    }

    /// A store that [`create`](Self::create) made earlier.
    pub fn open(dir: &Path, environment: &Environment) -> Result<Self> {
        Ok(Self { dir: std::path::absolute(dir).at(dir)?, environment: environment.clone() })
    }

    pub fn dir(&self) -> &Path {
        &self.dir
    }

    /// Brings a commit of the checkout here, with its history, all its files and its submodules.
    pub async fn import(&self, checkout: &Checkout, commit: &Oid) -> Result<()> {
        if checkout.config.is_partial_clone() {
            self.fetch_promised(checkout, commit).await?;
        }
        let (store, checkout, commit) = (self.clone(), checkout.clone(), commit.clone());
        spawn_blocking(move || {
            let mut boundary = store.shallow_boundary();
            let known = boundary.len();
            boundary
                .extend(read_boundary(&checkout.common_dir).into_iter().filter(|commit| !store.has(commit)));
            if boundary.len() > known {
                store.write(
                    "shallow",
                    boundary.iter().map(|commit| format!("{commit}\n")).collect::<String>(),
                )?;
            }
            objects::share(&checkout.common_dir.join("objects"), &store.dir.join("objects"))?;
            if !store.has(&commit) {
                return Err(Error::MissingCommit(commit));
            }
            store.share_submodules(checkout.root(), &commit)?;
            store.remember(&commit)
        })
        .await?
    }

    /// Brings here every object of another store of the same checkout.
    pub async fn take_objects(&self, other: &Self) -> Result<()> {
        if let Ok(boundary) = fs::read(other.dir.join("shallow")) {
            self.write("shallow", boundary)?;
        }
        let (from, to) = (other.dir.join("objects"), self.dir.join("objects"));
        spawn_blocking(move || objects::share(&from, &to)).await?
    }

    /// The working copy as it is now, as a commit: HEAD itself if nothing differs, or else a child of it.
    pub async fn snapshot(&self, checkout: &Checkout) -> Result<Oid> {
        let (head, survey) = tokio::try_join!(checkout.resolve("HEAD"), Survey::take(checkout.git(), &[]))?;
        // What is staged is among the checkout's objects, and may be newer than the store.
        if survey.staged || !self.has(&head) {
            self.import(checkout, &head).await?;
        }
        let tree =
            survey.tree(self.writing_here(checkout), &checkout.git_dir.join("index"), &self.dir).await?;
        match tree {
            Some(tree) if tree != self.tree_of(&head)? => self.commit_tree(&tree, &[&head], SNAPSHOT_MESSAGE),
            _ => Ok(head),
        }
    }

    /// `commit`, or if it is a [`snapshot`](Self::snapshot) of uncommitted work, the HEAD beneath it.
    pub fn committed(&self, commit: &Oid) -> Result<Oid> {
        let repository = self.repository()?;
        let found = repository.find_commit(raw(commit)?)?;
        let is_snapshot = found.message_bytes() == SNAPSHOT_MESSAGE.as_bytes();
        if is_snapshot { super::ours(found.parent_id(0)?) } else { Ok(commit.clone()) }
    }

    /// Replaces `folder` with the files of `commit` and its submodules, byte for byte: no filter runs.
    pub async fn export(&self, commit: &Oid, folder: &Path) -> Result<()> {
        let (store, commit, folder) = (self.clone(), commit.clone(), folder.to_owned());
        spawn_blocking(move || {
            remove(&folder)?;
            fs::create_dir_all(&folder).at(&folder)?;
            let repository = store.repository()?;
            let mut options = CheckoutBuilder::new();
            options.force().update_index(false).disable_filters(true).target_dir(&folder);
            let tree = submodules::flatten(&repository, &tree_at(&repository, &commit)?)?;
            Ok(repository.checkout_tree(tree.as_object(), Some(&mut options))?)
        })
        .await?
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

    /// Git in the checkout, with the objects that it writes going to this store.
    pub(super) fn writing_here(&self, checkout: &Checkout) -> Git {
        checkout.git().env("GIT_OBJECT_DIRECTORY", self.dir.join("objects"))
    }

    pub(super) fn uses_lfs(&self) -> bool {
        self.dir.join(LFS).is_symlink()
    }

    /// A ref tells fetches that the commit's history need not be sent.
    pub(super) fn remember(&self, commit: &Oid) -> Result<()> {
        self.set_ref(&format!("refs/known/{commit}"), commit)
    }

    /// The commits whose parents a shallow clone lacks.
    pub(super) fn shallow_boundary(&self) -> BTreeSet<Oid> {
        read_boundary(&self.dir)
    }

    /// Has a partial clone fetch what `commit` lacks. One without trees needs a second round for the files.
    async fn fetch_promised(&self, checkout: &Checkout, commit: &Oid) -> Result<()> {
        for _ in 0..2 {
            let list = [
                "rev-list",
                "--objects",
                "--no-object-names",
                "--no-walk",
                "--missing=print",
                commit.as_str(),
            ];
            let objects = checkout.git().text(&list).await?;
            let missing: String =
                objects.split_inclusive('\n').filter_map(|line| line.strip_prefix('?')).collect();
            if missing.is_empty() {
                break;
            }
            // Asked to pack objects that it lacks, git fetches them all in one request.
            let scratch = tempfile::tempdir_in(&checkout.common_dir).at(&checkout.common_dir)?;
            let pack = super::shown(&scratch.path().join("pack"));
            checkout.git().stdin(missing).run(&["pack-objects", "--quiet", "--window=0", &pack]).await?;
        }
        Ok(())
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        let path = self.dir.join(name);
        files::replace(&path, bytes.as_ref(), files::SHARED).at(&path)
    }
}

fn read_boundary(git_dir: &Path) -> BTreeSet<Oid> {
    let text = fs::read_to_string(git_dir.join("shallow")).unwrap_or_default();
    text.lines().filter_map(|line| parse_oid(line).ok()).collect()
}
