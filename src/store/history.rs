//! Commits, refs and merges in a store, none of which needs a worktree.

use std::collections::BTreeSet;
use std::path::{Component, Path};

use git2::build::TreeUpdateBuilder;
use git2::{ErrorCode, FileMode, Signature};

use super::changes::{SUBMODULE_MODE, compare};
use super::git::{Git, failure, fields};
use super::{At, Error, Result, Store, blocking, from_git2, parse_oid, path_text, to_git2, tree_at};
use crate::domain::Oid;
use crate::domain::identity::Identity;
use crate::files;
use crate::process::Exit;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Merge {
    Clean(Oid),
    /// The paths in conflict.
    Conflict(Vec<String>),
}

/// Two commits merged, with any conflict markers.
pub struct MergedTree {
    pub tree: Oid,
    is_clean: bool,
    /// Each version of each file in conflict, as `MODE BLOB STAGE\tPATH`.
    stages: Vec<Vec<u8>>,
}

/// Marks a commit as ours under any name. It holds the commit's tree, so it no longer fits once someone amends that.
pub const TREE_TRAILER: &str = "Nightcrew-Tree";

impl Store {
    pub fn has(&self, object: &Oid) -> bool {
        let exists = || -> Result<bool> { Ok(self.repository()?.odb()?.exists(to_git2(object)?)) };
        exists().unwrap_or(false)
    }

    pub fn tree_of(&self, commit: &Oid) -> Result<Oid> {
        from_git2(tree_at(&self.repository()?, commit)?.id())
    }

    /// The file at `path` in a commit or tree, if there is one.
    pub fn read(&self, commit: &Oid, path: &str) -> Result<Option<Vec<u8>>> {
        super::Lookup::new(&self.repository()?, commit)?.read(path)
    }

    pub fn get_ref(&self, name: &str) -> Result<Option<Oid>> {
        optional(self.repository()?.refname_to_id(name))?.map(from_git2).transpose()
    }

    pub fn set_ref(&self, name: &str, commit: &Oid) -> Result<()> {
        self.repository()?.reference(name, to_git2(commit)?, true, "")?;
        Ok(())
    }

    /// A commit counts as its own ancestor.
    pub fn is_ancestor(&self, ancestor: &Oid, commit: &Oid) -> Result<bool> {
        Ok(ancestor == commit
            || self.repository()?.graph_descendant_of(to_git2(commit)?, to_git2(ancestor)?)?)
    }

    /// Uses only the history in this store. [`Store::true_merge_base`] deepens a shallow one.
    pub fn merge_base(&self, one: &Oid, other: &Oid) -> Result<Option<Oid>> {
        optional(self.repository()?.merge_base(to_git2(one)?, to_git2(other)?))?.map(from_git2).transpose()
    }

    /// Whether nightcrew committed everything that `tip` has and `base` lacks.
    pub async fn is_all_ours(&self, base: &Oid, tip: &Oid) -> Result<bool> {
        let range = format!("{base}..{tip}");
        let format = format!("--format=%ce %T %(trailers:key={TREE_TRAILER},valueonly,separator=%x20)");
        let commits = self.git().text(&["rev-list", "--no-commit-header", &format, &range]).await?;
        Ok(commits.lines().all(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [_, tree, marked] => tree == marked,
            [email, _] => email == Identity::default().email(),
            _ => false,
        }))
    }

    /// The messages of the latest commits that `tip` has and `base` lacks, oldest first.
    pub async fn messages(&self, base: &Oid, tip: &Oid) -> Result<String> {
        let range = format!("{base}..{tip}");
        self.git()
            .text(&["rev-list", "--no-commit-header", "--format=%B", "--max-count=30", "--reverse", &range])
            .await
    }

    /// The author's date and the subject of the first commit that `tip` has and `base` lacks.
    pub async fn first_authored(&self, base: &Oid, tip: &Oid) -> Result<Option<String>> {
        let range = format!("{base}..{tip}");
        let list =
            ["rev-list", "--no-commit-header", "--format=%ai %s", "--no-merges", "--author-date-order"];
        Ok(self.git().text(&[&list[..], &[&range]].concat()).await?.lines().last().map(str::to_owned))
    }

    /// Writes what `commit` reaches and `known` does not as one pack in `folder`.
    pub(super) async fn pack_into(&self, folder: &Path, commit: &Oid, known: &Oid) -> Result<()> {
        let (store, folder, commit, known) =
            (self.clone(), folder.to_owned(), to_git2(commit)?, to_git2(known)?);
        blocking(move || {
            let repository = store.repository()?;
            let (mut commits, mut pack) = (repository.revwalk()?, repository.packbuilder()?);
            commits.push(commit)?;
            commits.hide(known)?;
            pack.insert_walk(&mut commits)?;
            if pack.object_count() > 0 {
                pack.write(&folder, 0o444)?;
            }
            Ok(())
        })
        .await
    }

    pub fn commit_tree(&self, tree: &Oid, parents: &[&Oid], message: &str) -> Result<Oid> {
        let repository = self.repository()?;
        let parents = parents.iter().map(|parent| Ok(repository.find_commit(to_git2(parent)?)?));
        let parents = parents.collect::<Result<Vec<_>>>()?;
        let us = Identity::default();
        let (us, tree) = (Signature::now(us.name(), us.email())?, tree_at(&repository, tree)?);
        let message = git2::message_prettify(message.replace('\0', ""), None)?;
        from_git2(repository.commit(None, &us, &us, &message, &tree, &parents.iter().collect::<Vec<_>>())?)
    }

    /// The tree of `onto`, or an empty one, with these plain files written.
    pub fn tree_with(
        &self,
        onto: Option<&Oid>,
        files: &[(impl AsRef<Path>, impl AsRef<[u8]>)],
    ) -> Result<Oid> {
        let repository = self.repository()?;
        let mut update = TreeUpdateBuilder::new();
        let onto = onto.map_or_else(|| empty_tree(&repository), |commit| tree_at(&repository, commit))?;
        for (path, bytes) in files {
            let executable = i32::from(FileMode::BlobExecutable);
            let was_executable =
                onto.get_path(path.as_ref()).is_ok_and(|entry| entry.filemode() == executable);
            let mode = if was_executable { FileMode::BlobExecutable } else { FileMode::Blob };
            update.upsert(path.as_ref(), repository.blob(bytes.as_ref())?, mode);
        }
        from_git2(update.create_updated(&repository, &onto)?)
    }

    /// The tree of `onto`, with the paths that are `wanted` as they are in `from`.
    pub fn tree_taking(&self, onto: &Oid, from: &Oid, wanted: impl Fn(&Path) -> bool) -> Result<Oid> {
        let repository = self.repository()?;
        let changes = compare(&repository, onto, from)?;
        let mut tree = tree_at(&repository, onto)?;
        // Deletions first, for a folder may take the place of a file.
        for exists in [false, true] {
            let mut update = TreeUpdateBuilder::new();
            for file in changes.deltas().map(|delta| delta.new_file()).filter(|file| file.exists() == exists)
            {
                match file.path().filter(|path| wanted(path)) {
                    Some(path) if exists => update.upsert(path, file.id(), file.mode()),
                    Some(path) => update.remove(path),
                    None => continue,
                };
            }
            tree = repository.find_tree(update.create_updated(&repository, &tree)?)?;
        }
        from_git2(tree.id())
    }

    /// A child of `onto` with these plain files written, or `onto` if it has them already.
    pub fn commit_files(
        &self,
        onto: &Oid,
        files: &[(impl AsRef<Path>, impl AsRef<[u8]>)],
        message: &str,
    ) -> Result<Oid> {
        let tree = self.tree_with(Some(onto), files)?;
        if tree == self.tree_of(onto)? { Ok(onto.clone()) } else { self.commit_tree(&tree, &[onto], message) }
    }

    /// Merges `theirs` into `ours`, by fast-forward where that is possible.
    pub async fn merge(&self, ours: &Oid, theirs: &Oid, message: &str) -> Result<Merge> {
        match self.merge_base(ours, theirs)? {
            None => return Err(Error::Unrelated(ours.clone(), theirs.clone())),
            Some(base) if base == *theirs => return Ok(Merge::Clean(ours.clone())),
            Some(base) if base == *ours => return Ok(Merge::Clean(theirs.clone())),
            Some(_) => {}
        }
        match self.merge_trees(ours, theirs).await? {
            merged if merged.is_clean => {
                self.commit_tree(&merged.tree, &[ours, theirs], message).map(Merge::Clean)
            }
            merged => Ok(Merge::Conflict(merged.conflicts())),
        }
    }

    /// Obeys the `merge` attributes that `ours` has for the files in conflict, such as `merge=union`.
    pub async fn merge_trees(&self, ours: &Oid, theirs: &Oid) -> Result<MergedTree> {
        let merged = Self::merge_with(self.git(), ours, theirs).await?;
        let conflicts = merged.conflicts();
        let folders = conflicts.iter().flat_map(|path| Path::new(path).ancestors().skip(1));
        let is_plain = |folder: &&Path| folder.components().all(|part| matches!(part, Component::Normal(_)));
        let mut attributes = Vec::new();
        for path in BTreeSet::from_iter(folders.filter(is_plain).map(|folder| folder.join(".gitattributes")))
        {
            attributes.extend(self.read(ours, &path_text(&path))?.map(|bytes| (path, bytes)));
        }
        if attributes.is_empty() {
            return Ok(merged);
        }
        // Before version 2.40, git reads attributes only from a folder.
        let folder = tempfile::tempdir_in(&self.dir).at(&self.dir)?;
        for (path, bytes) in attributes {
            files::replace(&folder.path().join(path), &bytes, files::PRIVATE).at(folder.path())?;
        }
        Self::merge_with(self.git().within(folder.path()), ours, theirs).await
    }

    async fn merge_with(git: Git, ours: &Oid, theirs: &Oid) -> Result<MergedTree> {
        let args = ["merge-tree", "--write-tree", "--no-messages", "-z", ours.as_str(), theirs.as_str()];
        let output = git.attempt(&args).await?;
        let mut fields = fields(&output.stdout);
        match (output.exit, fields.next()) {
            (Exit::Code(code @ (0 | 1)), Some(tree)) => Ok(MergedTree {
                tree: parse_oid(&String::from_utf8_lossy(tree))?,
                is_clean: code == 0,
                stages: fields.map(<[u8]>::to_vec).collect(),
            }),
            _ => Err(failure("merge-tree", &output)),
        }
    }
}

impl MergedTree {
    fn conflicts(&self) -> Vec<String> {
        let paths: BTreeSet<_> = self.stages.iter().map(|stage| staged_path(stage)).collect();
        paths.into_iter().map(|path| String::from_utf8_lossy(path).into_owned()).collect()
    }

    /// The input for `update-index -z --index-info` that puts each conflict's versions in place of its file.
    /// Submodules are left out, since no agent may touch one.
    pub(super) fn index_info(&self) -> Vec<u8> {
        let stages = || self.stages.iter().filter(|stage| !stage.starts_with(SUBMODULE_MODE.as_bytes()));
        let removal = format!("0 {:040}\t", 0);
        let removals = stages().map(|stage| [removal.as_bytes(), staged_path(stage), b"\0"].concat());
        removals.chain(stages().map(|stage| [stage, &b"\0"[..]].concat())).flatten().collect()
    }
}

fn staged_path(stage: &[u8]) -> &[u8] {
    stage.splitn(2, |&byte| byte == b'\t').nth(1).unwrap_or_default()
}

pub(super) fn empty_tree(repository: &git2::Repository) -> Result<git2::Tree<'_>> {
    Ok(repository.find_tree(repository.treebuilder(None)?.write()?)?)
}

pub(super) fn optional<T>(found: Result<T, git2::Error>) -> Result<Option<T>> {
    match found {
        Err(error) if error.code() == ErrorCode::NotFound => Ok(None),
        found => Ok(Some(found?)),
    }
}
