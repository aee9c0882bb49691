//! The boundary around repository and model code. A [`Policy`] says what may be reached, [`Capabilities`] what this
//! kernel can enforce, and a [`Sandbox`] is the two prepared once, so that entering it is a few system calls.

#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
mod platform;
mod policy;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;

use std::path::Path;
use std::{fmt, io};

pub use policy::{Access, Policy};

/// What the kernel offers to this process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// The version of the kernel's Landlock interface.
    landlock: i32,
    /// Whether user, mount and network namespaces can be made.
    namespaces: bool,
}

/// Whether a command may leave the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Network {
    On,
    Off,
}

/// A policy, ready to be entered. It holds the folders themselves, not their names: one that is removed
/// and made again needs a new sandbox.
pub struct Sandbox {
    policy: Policy,
    means: Capabilities,
    prepared: platform::Prepared,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "there is no sandbox on this machine ({0}); use Linux 5.13 or later with Landlock enabled, or pass \
         `--sandbox off` to run agents' commands with all your rights"
    )]
    Unavailable(String),
    #[error("cannot set up the sandbox's {part}: {source}; `--sandbox off` runs without one")]
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    Setup { part: &'static str, source: io::Error },
}

impl Capabilities {
    /// Finds out what the kernel supports by trying it.
    pub fn probe() -> Result<Self, Error> {
        platform::probe()
    }

    /// Whether `/tmp` inside the sandbox is [`Policy::temp`].
    pub fn has_private_tmp(self) -> bool {
        self.namespaces
    }

    /// What the sandbox cannot protect on this kernel, and what it must forbid needlessly.
    pub fn gaps(self, network: Network) -> Vec<&'static str> {
        let bare = !self.namespaces;
        let gaps = [
            (bare, "commands can change the modes and times of your files, and share /dev/shm with you"),
            (bare, "commands cannot use pseudo-terminals or /tmp, only $TMPDIR"),
            (bare && network == Network::Off, "with the network off, loopback is off too"),
            (bare && !self.restricts_sockets(), "commands cannot use Unix sockets, even their own"),
            (!bare && !self.restricts_sockets(), "Unix sockets made after the mission starts can be reached"),
            (self.landlock < 6, "commands can signal your other processes"),
            (!bare && self.landlock < 6 && network == Network::On, "abstract Unix sockets can be reached"),
            (bare && self.landlock < 3, "commands can truncate your files"),
            (self.landlock < 2, "commands cannot move or link a file into another folder"),
        ];
        gaps.into_iter().filter_map(|(open, gap)| open.then_some(gap)).collect()
    }

    /// Whether Landlock itself covers sockets that have a path.
    fn restricts_sockets(self) -> bool {
        self.landlock >= 9
    }
}

impl fmt::Display for Capabilities {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rest = if self.namespaces { ", seccomp and namespaces" } else { " and seccomp, no namespaces" };
        write!(f, "Landlock {}{rest}", self.landlock)
    }
}

impl Sandbox {
    pub fn new(policy: Policy, means: Capabilities) -> Result<Self, Error> {
        Ok(Self { prepared: platform::Prepared::new(&policy, means)?, policy, means })
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn means(&self) -> Capabilities {
        self.means
    }

    /// Makes `command` enter the sandbox before it runs, in `cwd`.
    pub(super) fn confine(&self, command: &mut tokio::process::Command, cwd: &Path, network: Network) {
        self.prepared.confine(command, cwd, network);
    }
}
