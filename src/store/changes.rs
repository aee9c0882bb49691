//! What differs between two commits or trees of a store.

use git2::{DiffOptions, Odb, Repository};

use super::git::fields;
use super::{Error, Result, Store, blocking, tree_at};
use crate::domain::Oid;

pub(super) const SUBMODULE_MODE: &str = "160000";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    /// For a deleted file, where it was.
    pub path: String,
    pub status: Status,
    /// In bytes, afterwards.
    pub size: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Added,
    Deleted,
    Modified,
    Renamed { from: String },
}

impl Store {
    /// Uses the git program, which skips the folders that are the same. libgit2 visits every file.
    pub async fn changes(&self, from: &Oid, to: &Oid) -> Result<Vec<Change>> {
        let args = ["diff-tree", "-r", "-z", "--raw", "--find-renames", from.as_str(), to.as_str()];
        let (store, listing) = (self.clone(), self.git().run(&args).await?);
        blocking(move || {
            let repository = store.repository()?;
            let (objects, mut changes) = (repository.odb()?, Vec::new());
            let mut fields = fields(&listing).map(|field| String::from_utf8_lossy(field).into_owned());
            while let Some(line) = fields.next() {
                changes.push(Change::read(&line, &mut fields, &objects)?);
            }
            Ok(changes)
        })
        .await
    }

    /// The path of every file in a commit or tree, unless it is not UTF-8.
    pub fn paths(&self, commit: &Oid) -> Result<Vec<String>> {
        let mut files = git2::Index::new()?;
        files.read_tree(&tree_at(&self.repository()?, commit)?)?;
        Ok(files.iter().filter_map(|file| String::from_utf8(file.path).ok()).collect())
    }

    /// Applies `pick` to the path and bytes of each file that `tips` reach and `known` do not.
    pub async fn pick_new_files<T: Send + 'static>(
        &self,
        tips: &[Oid],
        known: &[Oid],
        pick: impl Fn(&str, &[u8]) -> Option<T> + Send + 'static,
    ) -> Result<Vec<T>> {
        let excluded = known.iter().map(|commit| format!("^{commit}\n"));
        let revisions = tips.iter().map(|tip| format!("{tip}\n")).chain(excluded);
        let git = self.git().stdin(revisions.collect::<String>());
        let listing = git.text(&["rev-list", "--objects", "--missing=allow-any", "--stdin"]).await?;
        let store = self.clone();
        blocking(move || {
            let repository = store.repository()?;
            let read =
                |(id, path): (&str, &str)| pick(path, repository.find_blob(id.parse().ok()?).ok()?.content());
            Ok(listing.lines().filter_map(|line| line.split_once(' ')).filter_map(read).collect())
        })
        .await
    }

    /// A unified diff for people and models to read.
    pub async fn diff(&self, from: &Oid, to: &Oid) -> Result<String> {
        self.git().text(&["diff-tree", "--patch", "--find-renames", from.as_str(), to.as_str()]).await
    }

    /// A patch that `git apply` turns into exactly `to`, binary files included.
    pub async fn patch(&self, from: &Oid, to: &Oid) -> Result<Vec<u8>> {
        self.git().run(&["diff-tree", "--binary", "--find-renames", from.as_str(), to.as_str()]).await
    }
}

/// One delta for each path that differs.
pub(super) fn compare<'r>(repository: &'r Repository, from: &Oid, to: &Oid) -> Result<git2::Diff<'r>> {
    let (from, to) = (tree_at(repository, from)?, tree_at(repository, to)?);
    let mut options = DiffOptions::new();
    options.include_typechange(true);
    Ok(repository.diff_tree_to_tree(Some(&from), Some(&to), Some(&mut options))?)
}

impl Change {
    /// The path, and the one that it had before a rename.
    pub fn paths(self) -> impl Iterator<Item = String> {
        let before = match self.status {
            Status::Renamed { from } => Some(from),
            _ => None,
        };
        [self.path].into_iter().chain(before)
    }

    /// `line` is one of `diff-tree --raw`, and is followed by one or two `paths`.
    fn read(line: &str, paths: &mut impl Iterator<Item = String>, objects: &Odb) -> Result<Self> {
        let unreadable = || Error::Unexpected(line.to_owned());
        let words: Vec<_> = line.split(' ').collect();
        let [_, mode, _, blob, letter] = words[..] else { return Err(unreadable()) };
        let mut path = || paths.next().ok_or_else(unreadable);
        let status = match letter {
            "A" => Status::Added,
            "D" => Status::Deleted,
            _ if letter.starts_with('R') => Status::Renamed { from: path()? },
            _ => Status::Modified,
        };
        let is_blob = status != Status::Deleted && mode != SUBMODULE_MODE;
        let size = if is_blob { objects.read_header(blob.parse()?)?.0 as u64 } else { 0 };
        Ok(Self { path: path()?, status, size })
    }
}
