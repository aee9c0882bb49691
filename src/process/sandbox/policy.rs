//! What sandboxed code may reach: a list of paths, and a network. The kernel and the file tools both
//! enforce it. Every path in it is canonical.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Component, Path, PathBuf};

use crate::settings::AllowedHost;

/// Whether a command may leave the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    On,
    Off,
}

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
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub struct Policy {
    pub(super) grants: BTreeMap<PathBuf, Access>,
    /// The symlinks through which the grants were named, each with its target as written.
    pub(super) links: BTreeMap<PathBuf, PathBuf>,
    /// What was left out of a granted folder.
    pub(super) hidden: Vec<PathBuf>,
    /// Paths that stay read-only inside a writable folder, where there are namespaces.
    pub(super) read_only: Vec<PathBuf>,
    /// Paths that show another, writable folder, where there are namespaces.
    pub replaced: BTreeMap<PathBuf, PathBuf>,
    /// The machine's sockets, which stay out of reach even in a readable folder.
    pub sockets: Vec<PathBuf>,
    /// Whether commands may make Unix sockets at all.
    pub unix_sockets: bool,
    /// The folder that stands in for `/tmp` and `/dev/shm`, where there are namespaces.
    pub temp: Option<PathBuf>,
    pub network: Network,
    /// What commands reach although the network is off. It needs namespaces.
    pub hosts: Vec<AllowedHost>,
}

impl Policy {
    pub fn new(network: Network) -> Self {
        Self {
            grants: BTreeMap::new(),
            links: BTreeMap::new(),
            hidden: Vec::new(),
            read_only: Vec::new(),
            replaced: BTreeMap::new(),
            sockets: Vec::new(),
            unix_sockets: true,
            temp: None,
            network,
            hosts: Vec::new(),
        }
    }

    /// Does nothing for a path that does not exist.
    pub fn grant(&mut self, path: &Path, access: Access) {
        if let Some(path) = self.resolve(path) {
            self.insert(path, access);
        }
    }

    /// Grants reading `path` except for what is `hidden` in it, which must be canonical.
    pub fn grant_around(&mut self, path: &Path, hidden: &[PathBuf]) {
        if let Some(path) = self.resolve(path) {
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

    /// Whether `path` exists in a root that holds only the grants and the folders that lead to them.
    pub fn shows(&self, path: &Path) -> bool {
        self.allows(path, Access::List) || self.grants.keys().any(|granted| granted.starts_with(path))
    }

    /// The canonical form of `path`. The links on the way are noted, because they must work in the sandbox too.
    fn resolve(&mut self, path: &Path) -> Option<PathBuf> {
        let real = path.canonicalize().ok()?;
        if real != path {
            self.follow(&mut std::env::current_dir().unwrap_or_default(), path);
        }
        Some(real)
    }

    /// Walks `path` from the folder `at`. The kernel has just resolved it, so it has no loop.
    fn follow(&mut self, at: &mut PathBuf, path: &Path) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(at.pop()),
                _ => at.push(component),
            }
            if let Ok(target) = fs::read_link(&*at) {
                self.links.insert(at.clone(), target.clone());
                at.pop();
                self.follow(at, &target);
            }
        }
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
        } else if hidden.contains(&path) {
            self.hidden.push(path);
        } else {
            for entry in fs::read_dir(&path).into_iter().flatten().flatten() {
                if entry.file_type().is_ok_and(|kind| !kind.is_symlink()) {
                    self.insert_around(entry.path(), hidden);
                }
            }
            self.insert(path, Access::List);
        }
    }
}
