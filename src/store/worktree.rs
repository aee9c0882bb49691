//! A folder where agents or tests work, attached to a store.
//!
//! Everything in the folder is untrusted, its `.git` too: our git is always told where the repository is.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use git2::{FileMode, ObjectType, TreeEntry};

use super::changes::compare;
use super::git::{Git, as_path, fields};
use super::status::{FolderStatus, IsProduct};
use super::submodules::Submodules;
use super::{At, Error, Lookup, Result, Store, parse_oid, path_text, prune_folders, remove, tree_at};
use crate::domain::Oid;

/// Where agents save notes. These are part of their work even where git ignores the folder.
pub const NOTES: &str = ".ai/memory";
pub(super) const INDEX: &str = "index";
pub(super) const MERGE_HEAD: &str = "MERGE_HEAD";
const SUBMODULE_INDEX: &str = "submodules";

#[derive(Clone)]
pub struct Worktree {
    pub(super) store: Store,
    pub(super) path: PathBuf,
    /// Its HEAD and index, inside the store.
    pub(super) git_dir: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Captured {
    pub tree: Oid,
    /// New files and folders that are not in `tree`: build products and nested repositories.
    pub left_out: Vec<String>,
}

impl Worktree {
    /// Makes or reopens the worktree at `path`, leaving its files as they are. A new one is empty until
    /// [`reset`](Self::reset).
    pub fn open(store: &Store, path: &Path) -> Result<Self> {
        let path = std::path::absolute(path).at(path)?;
        let name = git2::Oid::hash_object(ObjectType::Blob, path.as_os_str().as_bytes())?.to_string();
        let git_dir = store.dir().join("worktrees").join(&name[..12]);
        if !path.exists() {
            remove(&git_dir)?;
        }
        for folder in [&path, &git_dir] {
            fs::create_dir_all(folder).at(folder)?;
        }
        let worktree = Self { store: store.clone(), path, git_dir };
        worktree.share_repository()?;
        worktree.head().map_or(Ok(()), |head| worktree.set_head(&head))?;
        worktree.link()?;
        Ok(worktree)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    /// The commit that it was last reset to, if any.
    fn head(&self) -> Option<Oid> {
        parse_oid(&fs::read_to_string(self.git_dir.join("HEAD")).ok()?).ok()
    }

    /// Checks out `commit` and drops all other files, except ignored ones and products.
    pub async fn reset(&self, commit: &Oid, is_product: IsProduct<'_>) -> Result<()> {
        let was_empty = super::objects::names(&self.path)?.len() <= 1;
        self.check_out(commit).await?;
        if was_empty {
            return Ok(());
        }
        let (own, _) = self
            .without_products(FolderStatus::untracked(self.git(INDEX)).await?, commit, is_product)
            .await?;
        let inner = self.submodule_status(commit, is_product).await?;
        for untracked in [own.new, own.nested, inner.new, inner.nested].concat() {
            remove(&self.path.join(&untracked))?;
            prune_folders(&self.path, &untracked);
        }
        Ok(())
    }

    /// Checks out `commit` and drops all other files, ignored or not, except what `stays`.
    pub async fn check_out_clean(&self, commit: &Oid, stays: impl Fn(&Path) -> bool) -> Result<()> {
        self.check_out(commit).await?;
        let untracked = self.untracked().await?;
        untracked.iter().filter(|path| !stays(path)).try_for_each(|path| remove(&self.path.join(path)))
    }

    /// The files that the commit does not have, ignored or not, a whole folder at once.
    pub async fn untracked(&self) -> Result<Vec<PathBuf>> {
        let list = ["ls-files", "-z", "--others", "--directory"].map(OsStr::new);
        let mut listing = self.git(INDEX).run(&list).await?;
        if let Some(Submodules { folders, .. }) =
            self.head().map(|head| self.store.submodules(&head)).transpose()?.flatten()
        {
            let within = ["--no-empty-directory", "--"].map(OsStr::new);
            let args: Vec<_> =
                list.into_iter().chain(within).chain(folders.iter().map(AsRef::as_ref)).collect();
            listing.extend(self.git(SUBMODULE_INDEX).env("GIT_LITERAL_PATHSPECS", "1").run(&args).await?);
        }
        Ok(fields(&listing).map(|path| as_path(path).to_owned()).collect())
    }

    /// The files that git ignores, a whole folder at once.
    pub async fn ignored(&self) -> Result<HashSet<PathBuf>> {
        let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"];
        Ok(fields(&self.git(INDEX).run(&list).await?).map(|path| as_path(path).to_owned()).collect())
    }

    /// Removes what is [`ignored`](Self::ignored) now and was not `before`, except what `stays`.
    pub async fn remove_newly_ignored(
        &self,
        before: &HashSet<PathBuf>,
        stays: impl Fn(&Path) -> bool,
    ) -> Result<()> {
        for path in self.ignored().await?.difference(before) {
            let file = self.path.join(path);
            let holds_more = file.is_dir() && before.iter().any(|kept| kept.starts_with(path));
            if !holds_more && !stays(path) {
                remove(&file)?;
            }
        }
        Ok(())
    }

    /// The files as they are now, without products. A file that was `written` or only moved is never a
    /// product. HEAD and the index stay, so an agent's `git diff` still shows its work.
    pub async fn capture(
        &self,
        is_product: IsProduct<'_>,
        written: &[PathBuf],
        size_limit: Option<u64>,
    ) -> Result<Captured> {
        let head = match self.head() {
            Some(head) => head,
            None => self.git(INDEX).oid(&["rev-parse", "HEAD"]).await?,
        };
        let (mut status, inner) = tokio::try_join!(
            FolderStatus::read(self.git(INDEX), &[]),
            self.submodule_status(&head, is_product)
        )?;
        let moved = status.moved(&self.path, &self.git_dir.join(INDEX));
        let meant: HashSet<_> = written.iter().chain(&moved).collect();
        let kept: Vec<_> = status.new.extract_if(.., |file| meant.contains(file)).collect();
        let (mut status, mut left_out) = self.without_products(status, &head, is_product).await?;
        status.new.extend(kept);
        left_out.extend(status.nested.iter().map(|path| path_text(path)));
        if let Some(limit) = size_limit {
            self.refuse_large(status.new.iter().chain(&status.edited), &head, limit).await?;
        }
        let tree = status.tree(self.git(INDEX), &self.git_dir.join(INDEX), &self.git_dir).await?;
        let tree = tree.map_or_else(|| self.store.tree_of(&head), Ok)?;

        let mut forbidden = [inner.edited, inner.deleted, inner.new].concat();
        let repository = self.store.repository()?;
        let (mut before, mut after) = (Lookup::new(&repository, &head)?, Lookup::new(&repository, &tree)?);
        let link = |entry: TreeEntry| (entry.kind() == Some(ObjectType::Commit)).then(|| entry.id());
        // What is staged came from `restore` or `begin_merge`, and a merge may well move a submodule.
        for path in status.edited.into_iter().chain(status.deleted) {
            if before.entry(&path)?.and_then(link) != after.entry(&path)?.and_then(link) {
                forbidden.push(path);
            }
        }
        if !forbidden.is_empty() {
            return Err(Error::SubmoduleEdited(forbidden.iter().map(|path| path_text(path)).collect()));
        }
        Ok(Captured { tree, left_out })
    }

    /// Puts the files of the commit `snapshot` into a worktree that was just reset to `start`, as
    /// uncommitted changes.
    pub async fn restore(&self, start: &Oid, snapshot: &Oid) -> Result<()> {
        self.read_tree(INDEX, snapshot).await?;
        // Staged, a new file is never taken for a product or ignored. Unstaged, an edit shows in `git diff`.
        let edited: Vec<PathBuf> = compare(&self.store.repository()?, start, snapshot)?
            .deltas()
            .filter(|delta| delta.old_file().exists() && delta.old_file().mode() != FileMode::Commit)
            .filter(|delta| delta.status() == git2::Delta::Modified)
            .filter_map(|delta| delta.old_file().path().map(Path::to_owned))
            .collect();
        if !edited.is_empty() {
            let unstage =
                ["reset", "--quiet", start.as_str(), "--pathspec-from-file=-", "--pathspec-file-nul"];
            self.git(INDEX).env("GIT_LITERAL_PATHSPECS", "1").paths(edited).run(&unstage).await?;
        }
        Ok(())
    }

    /// Leaves a worktree that was just reset to `ours` as `git merge theirs` would. With a `snapshot` of how
    /// far the conflicts were resolved, the files are that one's.
    pub async fn begin_merge(&self, ours: &Oid, theirs: &Oid, snapshot: Option<&Oid>) -> Result<()> {
        let merged = self.store.merge_trees(ours, theirs).await?;
        self.read_tree(INDEX, snapshot.unwrap_or(&merged.tree)).await?;
        self.git(INDEX).stdin(merged.index_info()).run(&["update-index", "-z", "--index-info"]).await?;
        let path = self.git_dir.join(MERGE_HEAD);
        Ok(fs::write(&path, format!("{theirs}\n")).at(&path)?)
    }

    /// Makes the tracked files those of `commit`, and leaves all others.
    pub async fn check_out(&self, commit: &Oid) -> Result<()> {
        self.link()?;
        remove(&self.git_dir.join(MERGE_HEAD))?;
        self.set_head(commit)?;
        self.read_tree(INDEX, commit).await?;
        match self.store.submodules(commit)? {
            Some(submodules) => self.read_tree(SUBMODULE_INDEX, &submodules.tree).await,
            None => Ok(()),
        }
    }

    /// Fails for a file over `limit` that would be stored as it is, unless the repository already has one of its size.
    async fn refuse_large(
        &self,
        files: impl Iterator<Item = &PathBuf>,
        head: &Oid,
        limit: u64,
    ) -> Result<()> {
        let sized =
            files.filter_map(|path| Some((path, self.path.join(path).symlink_metadata().ok()?.len())));
        for (path, size) in sized.filter(|(_, size)| *size > limit) {
            let filter =
                self.git(INDEX).paths([path]).run(&["check-attr", "-z", "--stdin", "filter"]).await?;
            let sizes =
                self.store.git().text(&["ls-tree", "-r", "--format=%(objectsize)", head.as_str()]).await?;
            if fields(&filter).last() == Some(b"unspecified")
                && !sizes.lines().any(|known| known == size.to_string())
            {
                return Err(Error::TooLarge { path: path.clone(), size, limit });
            }
        }
        Ok(())
    }

    async fn read_tree(&self, index: &str, tree: &Oid) -> Result<()> {
        self.git(index).run(&["read-tree", "--reset", "-u", tree.as_str()]).await.map(drop)
    }

    /// `status` with the ignored notes and without the products, and the names of those.
    async fn without_products(
        &self,
        mut status: FolderStatus,
        head: &Oid,
        is_product: IsProduct<'_>,
    ) -> Result<(FolderStatus, Vec<String>)> {
        if self.path.join(NOTES).is_dir() {
            let list = ["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", NOTES];
            status
                .new
                .extend(fields(&self.git(INDEX).run(&list).await?).map(|path| as_path(path).to_owned()));
        }
        let left_out = status.leave_out(is_product, &tree_at(&self.store.repository()?, head)?);
        Ok((status, left_out))
    }

    async fn submodule_status(&self, head: &Oid, is_product: IsProduct<'_>) -> Result<FolderStatus> {
        let Some(submodules) = self.store.submodules(head)? else { return Ok(FolderStatus::default()) };
        let mut status = FolderStatus::read(self.git(SUBMODULE_INDEX), &submodules.folders).await?;
        status.leave_out(is_product, &tree_at(&self.store.repository()?, &submodules.tree)?);
        Ok(status)
    }

    fn git(&self, index: &str) -> Git {
        self.store.git().env("GIT_DIR", &self.git_dir).within(&self.path).index(&self.git_dir.join(index))
    }
}
