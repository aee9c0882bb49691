//! A prepared place to run a repository's commands: a worktree with its own environment and sandbox.
//!
//! A [`WorkspaceFactory`] combines the project with this machine and the operator's settings, and opens a
//! [`Workspace`] on each worktree. All code from the repository or a model runs through a workspace.

mod containment;
mod diagnosis;
mod factory;
mod fault;
mod home;
mod include;
mod instance;
mod layout;
mod locate;
mod manifests;
mod prepare;
mod products;
mod readable_paths;
mod refusal;
mod sharing;
mod survey;
mod template;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;
mod variables;
mod written;

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

pub use containment::Containment;
pub use factory::{Places, Purpose, WorkspaceFactory};
pub use fault::Fault;
pub use instance::Workspace;
pub use prepare::Prepared;
pub use products::Products;
pub use refusal::Refusal;

use crate::domain::event::StopCause;
use crate::files::{At, blocking};
use crate::process::{self, Exit};
use crate::settings::NoHome;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Sandbox(#[from] process::sandbox::Error),
    #[error(transparent)]
    Process(#[from] process::Error),
    #[error(transparent)]
    NoHome(#[from] NoHome),
    #[error(transparent)]
    File(#[from] crate::files::Error),
    #[error(transparent)]
    Store(#[from] crate::store::Error),
    #[error("cannot keep caches in {}: {source}; set XDG_CACHE_HOME to a folder that you can write", path.display())]
    CacheFolder { path: PathBuf, source: io::Error },
    #[error("`{setting}` names {}: {source}; create it or correct the setting", path.display())]
    Allowed { setting: &'static str, path: PathBuf, source: io::Error },
    #[error("only the sandbox can cut off the network: drop `--sandbox off` or `--network off`")]
    NetworkNeedsSandbox,
    #[error(
        "this machine cannot enforce `allow-hosts`, which needs namespaces: {0}; or remove the setting, so that \
         commands reach no host at all"
    )]
    HostsNeedNamespaces(process::sandbox::Obstacle),
    #[error("`memory-limit` can be enforced only on Linux; set it to `off`")]
    MemoryLimitNeedsLinux,
    #[error(".worktreeinclude: {0}")]
    Include(String),
    #[error("setup (`{command}`) {exit}; {}\n{output}", fault.as_ref().map_or(SETUP_REMEDY.into(), ToString::to_string))]
    Setup { command: String, exit: Exit, output: String, fault: Option<Box<Fault>> },
    #[error(transparent)]
    Fault(#[from] Fault),
}

const SETUP_REMEDY: &str = "set `setup` to the right command, or to `off`";

impl Error {
    pub fn cause(&self) -> Option<StopCause> {
        match self {
            Self::Sandbox(_) | Self::HostsNeedNamespaces(_) => Some(StopCause::Sandbox),
            Self::Setup { fault, .. } => Some(fault.as_ref().map_or(StopCause::Setup, |fault| fault.cause())),
            Self::Fault(fault) => Some(fault.cause()),
            _ => None,
        }
    }
}

/// The first `length` bytes of a regular file, or none if it cannot be read.
fn read_start(path: &Path, length: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    if path.symlink_metadata().is_ok_and(|found| found.is_file()) {
        File::open(path).and_then(|file| file.take(length).read_to_end(&mut bytes)).ok();
    }
    bytes
}

/// Whether a folder between `root` and `path` is a symlink.
fn is_behind_link(path: &Path, root: &Path) -> bool {
    path.ancestors().skip(1).take_while(|&folder| folder != root).any(Path::is_symlink)
}
