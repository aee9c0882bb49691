//! The boundary around repository and model code. A [`Policy`] says what may be reached, [`KernelSupport`] what this
//! kernel can enforce, and a [`Sandbox`] is the two prepared once, so that entering it is a few system calls.

#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
mod egress;
#[cfg(target_os = "linux")]
#[path = "linux/mod.rs"]
mod platform;
#[cfg(not(target_os = "linux"))]
#[path = "unsupported.rs"]
mod platform;
mod policy;
mod support;
#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests;

use std::io;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::process::Command;

use egress::Egress;
pub use egress::OnRefusal;
pub use policy::{Access, Network, Policy};
use rustix::process::Pid;
pub use support::{KernelSupport, Obstacle};

use crate::files::remedy;

/// A policy, ready to be entered. All its commands share one `/tmp`, one loopback and one list of processes.
///
/// It holds the folders themselves, not their names: one that is removed and made again needs a new sandbox.
pub struct Sandbox {
    policy: Policy,
    support: KernelSupport,
    egress: Option<Egress>,
    prepared: platform::Prepared,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "there is no sandbox on this machine: {0}; or pass `--sandbox off` to run agents' commands with all your \
         rights"
    )]
    Unavailable(String),
    #[error("cannot set up the sandbox's {part}: {source}; {}", remedy(source).unwrap_or("`--sandbox off` runs without one"))]
    Setup { part: &'static str, source: io::Error },
}

/// Finds out what the kernel supports by trying it.
pub fn probe() -> Result<KernelSupport, Error> {
    platform::probe()
}

impl Sandbox {
    /// `on_refusal` hears of each host that a command asks for and the policy's list does not hold.
    pub fn new(policy: Policy, support: KernelSupport, on_refusal: OnRefusal) -> Result<Self, Error> {
        let prepared = platform::Prepared::new(&policy, support)?;
        let egress = (policy.network == Network::Off && !policy.hosts.is_empty())
            .then(|| Egress::start(&policy.hosts, |address| prepared.listen(address), on_refusal));
        let egress = egress.transpose().map_err(|source| Error::Setup { part: "`allow-hosts`", source })?;
        Ok(Self { policy, support, egress, prepared })
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    pub fn support(&self) -> KernelSupport {
        self.support
    }

    /// Where commands find the HTTP proxy to the policy's hosts.
    pub fn proxy(&self) -> Option<SocketAddr> {
        self.egress.as_ref().map(Egress::proxy)
    }

    /// Starts `command` inside, as a child of this program, with `streams` as its standard ones. The new process
    /// first calls `prepare`, which must not allocate.
    pub(super) fn spawn(
        &self,
        command: &Command,
        streams: &[OwnedFd; 3],
        prepare: fn() -> io::Result<()>,
    ) -> io::Result<Pid> {
        self.prepared.spawn(command, streams, prepare)
    }

    /// The first process of the sandbox's PID namespace, if it has one.
    pub(super) fn init(&self) -> Option<Pid> {
        self.prepared.init()
    }
}
