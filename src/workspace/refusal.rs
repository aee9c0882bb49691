//! What the sandbox refused, each with the setting or remedy that would allow it.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::containment::Facility;
use crate::process::sandbox::Obstacle;
use crate::settings::Destination;

/// The kernel's own limit on links in one path.
pub const MAX_LINKS: u8 = 40;
/// A command can ask for any number of hosts.
const MAX_NOTED: usize = 20;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    #[error("The sandbox does not let commands read {0:?}; the `allow-read` setting opens it.")]
    Read(PathBuf),
    #[error("The sandbox does not let commands write to {0:?}; the `allow-write` setting opens it.")]
    Write(PathBuf),
    #[error("The sandbox hides {0:?} from commands; the `allow-read` or `allow-write` setting opens it.")]
    Hidden(PathBuf),
    #[error(
        "The sandbox does not let commands connect to the socket {0:?}; the `allow-write` setting opens it."
    )]
    Socket(PathBuf),
    #[error(
        "The sandbox does not let commands reach {0} while `network` is off; the `allow-hosts` setting opens it."
    )]
    Host(String),
    #[error("The network is off for all but `setup`; the `network` or `allow-hosts` setting opens it.")]
    Offline,
    #[error(
        "The sandbox does not let commands {facility}, because {reason}. Namespaces would allow it: {obstacle}."
    )]
    Withheld { facility: Facility, reason: String, obstacle: Obstacle },
    #[error(
        "Git's own files are read-only: leave your changes in the worktree, and the runner commits them."
    )]
    Git,
    #[error("The path goes through more than {MAX_LINKS} symlinks, probably in a loop.")]
    Loop,
}

/// A short list without repeats, which several threads add to.
pub struct Noted<T>(Mutex<BTreeSet<T>>);

impl Refusal {
    pub(super) fn of_hosts<'a>(hosts: impl IntoIterator<Item = &'a Destination>) -> Self {
        Self::Host(Vec::from_iter(hosts.into_iter().map(ToString::to_string)).join(", "))
    }

    /// Whether the operator can lift it. The others are a command's own mistake.
    pub fn has_remedy(&self) -> bool {
        !matches!(self, Self::Git | Self::Loop)
    }
}

impl<T: Ord> Noted<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn add(&self, item: T) {
        let mut items = self.items();
        if items.len() < MAX_NOTED {
            items.insert(item);
        }
    }

    pub fn take(&self) -> BTreeSet<T> {
        std::mem::take(&mut self.items())
    }

    fn items(&self) -> MutexGuard<'_, BTreeSet<T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
