//! The sandbox on Linux: Landlock and seccomp always, inside namespaces where they can be made.
//!
//! Whatever runs between fork and exec here allocates nothing and takes no lock.

#![expect(unsafe_code, reason = "the sandbox is entered between fork and exec, by raw system calls")]

mod landlock;
mod namespaces;
mod seccomp;

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;

use rustix::thread::{CapabilitySet, CapabilitySets};

use self::namespaces::Namespaces;
use self::seccomp::Filter;
use super::{Capabilities, Error, Network, Policy};

pub struct Prepared(Arc<Layers>);

struct Layers {
    namespaces: Option<Namespaces>,
    ruleset: OwnedFd,
    online: Filter,
    offline: Filter,
}

pub fn probe() -> Result<Capabilities, Error> {
    let landlock = landlock::version().map_err(|error| Error::Unavailable(format!("Landlock: {error}")))?;
    seccomp::probe().map_err(|error| Error::Unavailable(format!("seccomp: {error}")))?;
    let namespaces = Namespaces::probe().inspect_err(|error| tracing::debug!("no namespaces: {error}"));
    Ok(Capabilities { landlock, namespaces: namespaces.is_ok() })
}

impl Prepared {
    pub fn new(policy: &Policy, means: Capabilities) -> Result<Self, Error> {
        let failed = |part| move |source| Error::Setup { part, source };
        let namespaces = means.namespaces.then(|| Namespaces::new(policy, means));
        let namespaces = namespaces.transpose().map_err(failed("namespaces"))?;
        let terminals = namespaces.as_ref().map(Namespaces::terminals);
        let ruleset = landlock::ruleset(policy, means, terminals).map_err(failed("Landlock rules"))?;
        let filter = |network| Filter::new(means, network).map_err(failed("seccomp filter"));
        let (online, offline) = (filter(Network::On)?, filter(Network::Off)?);
        Ok(Self(Arc::new(Layers { namespaces, ruleset, online, offline })))
    }

    pub fn confine(&self, command: &mut tokio::process::Command, cwd: &Path, network: Network) {
        let (layers, cwd) = (Arc::clone(&self.0), c_path(cwd));
        // SAFETY: `enter` makes system calls and allocates nothing.
        unsafe { command.pre_exec(move || layers.enter(&cwd, network)) };
    }
}

impl Layers {
    fn enter(&self, cwd: &CStr, network: Network) -> io::Result<()> {
        if let Some(namespaces) = &self.namespaces {
            namespaces.join(network)?;
            rustix::process::chdir(cwd)?;
        }
        // Root with its capabilities could read any process's environment. No exec gives them back.
        let none = CapabilitySet::empty();
        rustix::thread::set_no_new_privs(true)?;
        rustix::thread::set_capabilities(
            None,
            CapabilitySets { effective: none, permitted: none, inheritable: none },
        )?;
        // Whatever our own parent left open would be a way around every rule.
        // SAFETY: the call takes plain numbers, and closes nothing before the exec.
        check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) })?;
        landlock::enforce(&self.ruleset)?;
        match network {
            Network::On => self.online.enforce(),
            Network::Off => self.offline.enforce(),
        }
    }
}

/// The result of a raw system call.
fn check(returned: impl Into<i64>) -> io::Result<i32> {
    i32::try_from(returned.into()).ok().filter(|&value| value >= 0).ok_or_else(io::Error::last_os_error)
}

/// No file has a NUL in its path, so such a path becomes the empty one, which no file has either.
fn c_path(path: &Path) -> CString {
    CString::new(path.as_os_str().as_bytes()).unwrap_or_default()
}
