//! Worktrees of the trusted commit in which the dependencies are installed or compiled once, for others to copy.

use std::path::{Path, PathBuf};

use tokio::sync::OnceCell;

use crate::domain::Oid;
use crate::store::Store;

/// Where a mission's templates are made, and those that are ready. One that could not be made is `None`.
pub(super) struct Templates {
    pub store: Store,
    pub trusted: Oid,
    /// Holds their worktrees. Every command may read it.
    pub worktrees: PathBuf,
    pub environments: PathBuf,
    made: [OnceCell<Option<Template>>; 3],
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Kind {
    Packages,
    Build,
    /// Without namespaces the agents see Cargo's cache at another path than the verifier does, so they need their own.
    AgentsBuild,
}

pub(super) struct Template {
    pub worktree: PathBuf,
    /// What is copied, relative to `worktree`.
    pub folders: Vec<PathBuf>,
    /// That of its manifests.
    pub fingerprint: String,
}

impl Templates {
    pub fn new(store: Store, trusted: Oid, worktrees: PathBuf, environments: PathBuf) -> Self {
        Self { store, trusted, worktrees, environments, made: Default::default() }
    }

    pub fn cell(&self, kind: Kind) -> &OnceCell<Option<Template>> {
        &self.made[kind as usize]
    }
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Packages => "packages",
            Self::Build => "build",
            Self::AgentsBuild => "agents-build",
        }
    }
}

impl Template {
    /// A script that copies `folder` into the current worktree, whole or not at all. It runs in the sandbox, where a
    /// link that an agent has planted leads nowhere.
    pub fn copy_script(&self, folder: &Path) -> String {
        let (from, to) = (quote(&self.worktree.join(folder)), argument(folder));
        let partial = ".nightcrew-copy.tmp";
        format!(
            "rm -rf {to} {partial} && cp -pRP {from} {partial} && mv {partial} {to} || {{ rm -rf {partial}; exit 1; }}"
        )
    }
}

/// `folder` as a command's argument. With a final slash, `rm` would follow a link.
pub(super) fn argument(folder: &Path) -> String {
    quote(&Path::new(".").join(folder.components().as_path()))
}

fn quote(path: &Path) -> String {
    crate::project::quote(&path.to_string_lossy())
}
