//! Looks up many paths in one tree. libgit2 caches no large folder, so its own lookup would read one again for each file.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use git2::{ObjectType, Repository, Tree, TreeEntry};

use super::{Result, tree_at};
use crate::domain::Oid;

pub struct Lookup<'r> {
    repository: &'r Repository,
    /// `None` where there is no such folder.
    folders: HashMap<PathBuf, Option<Tree<'r>>>,
}

impl<'r> Lookup<'r> {
    pub fn new(repository: &'r Repository, commit: &Oid) -> Result<Self> {
        Ok(Self { repository, folders: [(PathBuf::new(), Some(tree_at(repository, commit)?))].into() })
    }

    pub fn entry(&mut self, path: &Path) -> Result<Option<TreeEntry<'static>>> {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return Ok(None) };
        if !self.folders.contains_key(parent) {
            let folder = self.entry(parent)?.filter(|entry| entry.kind() == Some(ObjectType::Tree));
            self.folders.insert(
                parent.to_owned(),
                folder.map(|entry| self.repository.find_tree(entry.id())).transpose()?,
            );
        }
        Ok(self.folders[parent]
            .as_ref()
            .and_then(|folder| Some(folder.get_name_bytes(name.as_encoded_bytes())?.to_owned())))
    }

    /// `None` where there is no file.
    pub fn read(&mut self, path: &str) -> Result<Option<Vec<u8>>> {
        let file = self.entry(path.as_ref())?.filter(|entry| entry.kind() == Some(ObjectType::Blob));
        file.map(|entry| Ok(self.repository.find_blob(entry.id())?.content().to_vec())).transpose()
    }
}
