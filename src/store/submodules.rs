//! Submodules reach a worktree as plain files under an index of their own, with no repository inside.
//!
//! One that the user has not checked out stays empty, as it is for them.

use std::fs;
use std::path::{Path, PathBuf};

use git2::build::TreeUpdateBuilder;
use git2::{FileMode, ObjectType, Repository, Tree};

use super::git::as_path;
use super::history::empty_tree;
use super::{Result, Store, from_git2, objects, tree_at};
use crate::domain::Oid;

/// The submodules of one commit.
pub struct Submodules {
    pub folders: Vec<PathBuf>,
    /// Their files at their paths, nested submodules included, and nothing else.
    pub tree: Oid,
}

impl Store {
    /// Takes in the objects of the submodules that are checked out beneath `root`.
    pub(super) fn share_submodules(&self, root: &Path, commit: &Oid) -> Result<()> {
        let repository = self.repository()?;
        for (path, pinned) in declared_links(&repository, &tree_at(&repository, commit)?)? {
            let folder = root.join(path);
            let pointer = fs::read_to_string(folder.join(".git")).unwrap_or_default();
            let git_dir = folder.join(pointer.trim_end().strip_prefix("gitdir: ").unwrap_or(".git"));
            objects::share(&git_dir.join("objects"), &self.dir().join("objects"))?;
            if self.has(&from_git2(pinned)?) {
                self.share_submodules(&folder, &from_git2(pinned)?)?;
            }
        }
        Ok(())
    }

    pub(super) fn submodules(&self, commit: &Oid) -> Result<Option<Submodules>> {
        let repository = self.repository()?;
        let links = declared_links(&repository, &tree_at(&repository, commit)?)?;
        if links.is_empty() {
            return Ok(None);
        }
        let tree = from_git2(expand(&repository, &empty_tree(&repository)?, &links)?)?;
        Ok(Some(Submodules { folders: links.into_iter().map(|(path, _)| path).collect(), tree }))
    }
}

/// `onto`, with the files of each linked commit that we have.
fn expand(repository: &Repository, onto: &Tree, linked: &[(PathBuf, git2::Oid)]) -> Result<git2::Oid> {
    if linked.is_empty() {
        return Ok(onto.id());
    }
    let (mut unlink, mut fill) = (TreeUpdateBuilder::new(), TreeUpdateBuilder::new());
    for (path, pinned) in linked {
        if onto.get_path(path).is_ok() {
            unlink.remove(path);
        }
        if let Ok(tree) = repository.find_commit(*pinned).and_then(|commit| commit.tree()) {
            fill.upsert(path, flatten(repository, &tree)?.id(), FileMode::Tree);
        }
    }
    let unlinked = repository.find_tree(unlink.create_updated(repository, onto)?)?;
    Ok(fill.create_updated(repository, &unlinked)?)
}

/// `tree`, with each submodule turned into plain files.
pub(super) fn flatten<'r>(repository: &'r Repository, tree: &Tree) -> Result<Tree<'r>> {
    Ok(repository.find_tree(expand(repository, tree, &links(repository, tree)?)?)?)
}

/// As [`links`], but skips the walk where there is no `.gitmodules`.
fn declared_links(repository: &Repository, root: &Tree) -> Result<Vec<(PathBuf, git2::Oid)>> {
    root.get_name(".gitmodules").map_or(Ok(Vec::new()), |_| links(repository, root))
}

/// Each submodule's path and commit.
fn links(repository: &Repository, root: &Tree) -> Result<Vec<(PathBuf, git2::Oid)>> {
    let mut links = Vec::new();
    let mut pending = vec![(PathBuf::new(), root.id())];
    while let Some((folder, tree)) = pending.pop() {
        for entry in &repository.find_tree(tree)? {
            let found = || (folder.join(as_path(entry.name_bytes())), entry.id());
            match entry.kind() {
                Some(ObjectType::Tree) => pending.push(found()),
                Some(ObjectType::Commit) => links.push(found()),
                _ => {}
            }
        }
    }
    Ok(links)
}
