//! Creates a store from the user's checkout, imports its commits, and exports their files.

use std::fs;
use std::path::Path;

use git2::build::CheckoutBuilder;

use super::git::Git;
use super::repository::{FILTERS, LFS, read_boundary};
use super::status::FolderStatus;
use super::{
    At, Checkout, Error, Result, Store, blocking, credentials_files, objects, remove, submodules, to_git2,
    tree_at,
};
use crate::domain::Oid;

const SNAPSHOT_MESSAGE: &str = "Uncommitted work, as the mission found it\n";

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
        // Listed first, so that each one's objects are among those that are imported.
        let list =
            ["for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/remotes", "refs/tags"];
        let refs = checkout.git().run(&list).await?;
        store.import(checkout, checkout.head()).await?;
        // Tests call `git describe`, or compare with `main`.
        store.write("packed-refs", refs)?;
        Ok(store)
    }

    /// Brings a commit of the checkout here, with its history, all its files and its submodules.
    pub async fn import(&self, checkout: &Checkout, commit: &Oid) -> Result<()> {
        if checkout.config.is_partial_clone() {
            self.fetch_missing(checkout, commit).await?;
        }
        let (store, checkout, commit) = (self.clone(), checkout.clone(), commit.clone());
        blocking(move || {
            let mut boundary = store.shallow_boundary();
            let known = boundary.len();
            boundary
                .extend(read_boundary(&checkout.common_dir).into_iter().filter(|commit| !store.has(commit)));
            if boundary.len() > known {
                let text: String = boundary.iter().map(|commit| format!("{commit}\n")).collect();
                store.write("shallow", text)?;
            }
            objects::share(&checkout.common_dir.join("objects"), &store.dir.join("objects"))?;
            if !store.has(&commit) {
                return Err(Error::MissingCommit(commit));
            }
            store.share_submodules(checkout.root(), &commit)?;
            store.mark_known(&commit)
        })
        .await
    }

    /// Brings here every object of another store of the same checkout.
    pub async fn take_objects(&self, other: &Self) -> Result<()> {
        if let Ok(boundary) = fs::read(other.dir.join("shallow")) {
            self.write("shallow", boundary)?;
        }
        let (from, to) = (other.dir.join("objects"), self.dir.join("objects"));
        blocking(move || objects::share(&from, &to)).await
    }

    /// The working copy as it is now, as a commit: HEAD itself if nothing differs, or else a child of it.
    pub async fn snapshot(&self, checkout: &Checkout) -> Result<Oid> {
        let (head, mut status) =
            tokio::try_join!(checkout.resolve("HEAD"), FolderStatus::read(checkout.git(), &[]))?;
        // What is staged is among the checkout's objects, and may be newer than the store.
        if status.staged || !self.has(&head) {
            self.import(checkout, &head).await?;
        }
        for file in credentials_files(checkout.root(), &checkout.environment) {
            if self.read(&head, &super::path_text(&file))?.is_none() {
                status.exclude(file);
            }
        }
        let tree =
            status.tree(self.git_in_checkout(checkout), &checkout.git_dir.join("index"), &self.dir).await?;
        match tree {
            Some(tree) if tree != self.tree_of(&head)? => self.commit_tree(&tree, &[&head], SNAPSHOT_MESSAGE),
            _ => Ok(head),
        }
    }

    /// `commit`, or if it is a [`snapshot`](Self::snapshot) of uncommitted work, the HEAD beneath it.
    pub fn committed(&self, commit: &Oid) -> Result<Oid> {
        let repository = self.repository()?;
        let found = repository.find_commit(to_git2(commit)?)?;
        let is_snapshot = found.message_bytes() == SNAPSHOT_MESSAGE.as_bytes();
        if is_snapshot { super::from_git2(found.parent_id(0)?) } else { Ok(commit.clone()) }
    }

    /// Replaces `folder` with the files of `commit` and its submodules, byte for byte: no filter runs.
    pub async fn export(&self, commit: &Oid, folder: &Path) -> Result<()> {
        let (store, commit, folder) = (self.clone(), commit.clone(), folder.to_owned());
        blocking(move || {
            remove(&folder)?;
            fs::create_dir_all(&folder).at(&folder)?;
            let repository = store.repository()?;
            let mut options = CheckoutBuilder::new();
            options.force().update_index(false).disable_filters(true).target_dir(&folder);
            let tree = submodules::flatten(&repository, &tree_at(&repository, &commit)?)?;
            Ok(repository.checkout_tree(tree.as_object(), Some(&mut options))?)
        })
        .await
    }

    /// Git in the checkout, with the objects that it writes going to this store.
    pub(super) fn git_in_checkout(&self, checkout: &Checkout) -> Git {
        checkout.git().env("GIT_OBJECT_DIRECTORY", self.dir.join("objects"))
    }

    /// Makes a partial clone fetch what `commit` lacks. One without trees needs a second round for the files.
    async fn fetch_missing(&self, checkout: &Checkout, commit: &Oid) -> Result<()> {
        for _ in 0..2 {
            let list = ["rev-list", "--objects", "--no-object-names", "--no-walk", "--missing=print"];
            let objects = checkout.git().text(&[&list[..], &[commit.as_str()]].concat()).await?;
            let missing: String =
                objects.split_inclusive('\n').filter_map(|line| line.strip_prefix('?')).collect();
            if missing.is_empty() {
                break;
            }
            // Asked to pack objects that it lacks, git fetches them all in one request.
            let scratch = tempfile::tempdir_in(&checkout.common_dir).at(&checkout.common_dir)?;
            let pack = super::path_text(&scratch.path().join("pack"));
            checkout.git().stdin(missing).run(&["pack-objects", "--quiet", "--window=0", &pack]).await?;
        }
        Ok(())
    }
}
