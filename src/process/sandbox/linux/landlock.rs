//! Turns a policy into a Landlock ruleset. Landlock also keeps a command from tracing, or reading the
//! environment and memory of, any process that it did not start.

use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::Path;

use landlock::{
    ABI, Access as _, AccessFs, PathBeneath, PathFd, Ruleset, RulesetAttr, RulesetCreatedAttr, Scope,
};

use super::super::{Access, Capabilities, Policy};
use super::check;

/// The newest version whose rights were considered here.
const KNOWN: i32 = 9;
const DEVICES: &[&str] =
    &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx"];

pub fn version() -> io::Result<i32> {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the kernel reads no memory.
    check(unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) })
}

/// `terminals` is the sandbox's own `/dev/pts`.
pub fn ruleset(
    policy: &Policy,
    means: Capabilities,
    terminals: Option<BorrowedFd<'_>>,
) -> io::Result<OwnedFd> {
    let abi = ABI::from(means.landlock.min(KNOWN));
    let mut grants: Vec<_> = policy.grants.iter().map(|(path, &access)| (path.as_path(), access)).collect();
    grants.extend(DEVICES.iter().map(|device| (Path::new(device), Access::Write)));
    grants.extend([(Path::new("/proc"), Access::Read), (Path::new("/sys"), Access::Read)]);
    if !means.namespaces {
        // POSIX semaphores, and so Python's multiprocessing, have no other place.
        grants.push((Path::new("/dev/shm"), Access::Write));
    }
    let build = || {
        let mut ruleset = Ruleset::default().handle_access(AccessFs::from_all(abi))?;
        if !Scope::from_all(abi).is_empty() {
            ruleset = ruleset.scope(Scope::from_all(abi))?;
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
        ruleset.add_rules(terminals.map(|folder| Ok(PathBeneath::new(folder, AccessFs::from_all(abi)))))
    };
    let ruleset = build().map_err(|error: landlock::RulesetError| io::Error::other(error))?;
    Option::<OwnedFd>::from(ruleset).ok_or(io::ErrorKind::Unsupported.into())
}

pub fn enforce(ruleset: &OwnedFd) -> io::Result<()> {
    // SAFETY: the call takes plain numbers.
    check(unsafe { libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0) }).map(drop)
}
