//! Turns a policy into a Landlock ruleset. Landlock also keeps a command from tracing, or reading the
//! environment and memory of, any process that it did not start.

use std::io;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access as _, AccessFs, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
};

use super::super::{Access, KernelSupport, Network, Policy};
use super::{DEVICES, check};

/// The newest version whose rights were considered here.
const KNOWN: i32 = 9;

pub fn version() -> io::Result<i32> {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads no memory.
    check(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) })
}

/// `own` names what exists only in the sandbox's root, by paths that lead there from outside.
pub fn ruleset(policy: &Policy, support: KernelSupport, own: &[(PathBuf, Access)]) -> io::Result<OwnedFd> {
    let abi = ABI::from(support.landlock.min(KNOWN));
    let mut grants: Vec<_> = policy.grants.iter().map(|(path, &access)| (path.as_path(), access)).collect();
    grants.extend(own.iter().map(|(path, access)| (path.as_path(), *access)));
    grants.extend(DEVICES.iter().map(|device| (Path::new(device), Access::Write)));
    grants.extend([(Path::new("/proc"), Access::Read), (Path::new("/sys"), Access::Read)]);
    if !support.has_namespaces() {
        // POSIX semaphores, and so Python's multiprocessing, have no other place.
        grants.extend([(Path::new("/dev/shm"), Access::Write), (Path::new("/dev/ptmx"), Access::Write)]);
    }
    // A scope also keeps one command from the next, so it is left out where a namespace does its work.
    let mut scopes = Scope::from_all(abi);
    if support.pid_namespace {
        scopes.remove(Scope::Signal);
    }
    if support.has_namespaces() && policy.network == Network::Off {
        scopes.remove(Scope::AbstractUnixSocket);
    }
    let build = || {
        let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi))?;
        if !scopes.is_empty() {
            ruleset = ruleset.scope(scopes)?;
        }
        let mut ruleset = ruleset.create()?;
        for (path, access) in grants {
            let rights = match access {
                Access::List => AccessFs::ReadDir.into(),
                Access::Read => AccessFs::from_read(abi),
                Access::Write => AccessFs::from_all(abi),
            };
            // A path that has gone is simply not granted.
            if let Ok(file) = PathFd::new(path) {
                ruleset = ruleset.add_rule(PathBeneath::new(file.as_fd(), rights))?;
            }
        }
        Ok(ruleset)
    };
    let ruleset = build().map_err(|error: landlock::RulesetError| io::Error::other(error))?;
    Option::<OwnedFd>::from(ruleset).ok_or(io::ErrorKind::Unsupported.into())
}

pub fn enforce(ruleset: &OwnedFd) -> io::Result<()> {
    // SAFETY: the call takes plain numbers.
    check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) }).map(drop)
}
