//! What sandboxed code may reach: a list of paths, and nothing else. The kernel and the file tools both
//! enforce it. Every path in it is canonical.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::Network;

/// A right to a path and all beneath it. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// See the names in a folder.
    List,
    /// Read and execute.
    Read,
    Write,
}

#[derive(Clone, Debug)]
pub struct Policy {
    pub(super) grants: BTreeMap<PathBuf, Access>,
    /// Paths that stay read-only inside a writable folder, where the kernel supports it.
    pub(super) read_only: Vec<PathBuf>,
    /// Sockets that must stay out of reach although the kernel may not list them.
    pub sockets: Vec<PathBuf>,
    /// The folder that stands in for `/tmp` and `/dev/shm`, where the kernel supports it.
    pub temp: Option<PathBuf>,
    /// The most restricted network that any command will be given.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    pub network: Network,
}

impl Policy {
    pub fn new(network: Network) -> Self {
        Self { grants: BTreeMap::new(), read_only: Vec::new(), sockets: Vec::new(), temp: None, network }
    }

    /// Does nothing for a path that does not exist.
    pub fn grant(&mut self, path: &Path, access: Access) {
        if let Ok(path) = path.canonicalize() {
            self.insert(path, access);
        }
    }

    /// Grants reading `path` except for what is `hidden` in it, which must be canonical.
    pub fn grant_around(&mut self, path: &Path, hidden: &[PathBuf]) {
        if let Ok(path) = path.canonicalize() {
            self.insert_around(path, hidden);
        }
    }

    /// Does nothing for a link, whose target is not the caller's choice.
    pub fn make_read_only(&mut self, path: &Path) {
        self.read_only.extend(path.canonicalize().ok().filter(|real| real == path));
    }

    /// `path` must have no symlink or `..` in it.
    pub fn allows(&self, path: &Path, access: Access) -> bool {
        path.ancestors().any(|folder| self.grants.get(folder).is_some_and(|&granted| granted >= access))
    }

    fn insert(&mut self, path: PathBuf, access: Access) {
        if !self.allows(&path, access) {
            self.grants.insert(path, access);
        }
    }

    /// Landlock has no way to deny, so the neighbours of a hidden path are granted one by one.
    fn insert_around(&mut self, path: PathBuf, hidden: &[PathBuf]) {
        if !hidden.iter().any(|secret| secret.starts_with(&path)) {
            self.insert(path, Access::Read);
        } else if !hidden.contains(&path) {
            for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                    self.insert_around(entry.path(), hidden);
                }
            }
            self.insert(path, Access::List);
        }
    }
}
