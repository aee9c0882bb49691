//! Takes from a new process what would let its program step around the sandbox.

use std::io;
use std::mem::MaybeUninit;

use rustix::fs::{Mode, OFlags, RawDir};
use rustix::thread::{CapabilitySet, CapabilitySets};

use super::check;

/// It grants nothing in a user namespace.
const INERT: CapabilitySet = CapabilitySet::WAKE_ALARM;

/// The program that this process starts next has no capabilities, can gain none, and inherits only the standard
/// streams. Root with its capabilities could read any process's environment.
pub fn renounce(is_in_user_namespace: bool) -> io::Result<()> {
    let none = CapabilitySet::empty();
    // Until the exec this process holds the runner's memory, in sight of the sandbox's other commands. No process
    // may inspect one that has a capability which it lacks, so one is kept, and the exec drops it.
    let permitted = if is_in_user_namespace {
        rustix::thread::remove_capability_from_bounding_set(INERT)?;
        INERT
    } else {
        none
    };
    rustix::thread::set_no_new_privs(true)?;
    rustix::thread::set_capabilities(None, CapabilitySets { effective: none, permitted, inheritable: none })?;
    close_on_exec()
}

/// Whatever our own parent left open would be a way around every rule.
fn close_on_exec() -> io::Result<()> {
    // SAFETY: the call takes plain numbers, and closes nothing before the exec.
    if check(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) }).is_ok()
    {
        return Ok(());
    }
    // Linux before 5.11 needs them one by one.
    let folder = rustix::fs::open(c"/proc/self/fd", OFlags::DIRECTORY, Mode::empty())?;
    let mut buffer = [MaybeUninit::uninit(); 2048];
    let mut entries = RawDir::new(&folder, &mut buffer);
    while let Some(entry) = entries.next() {
        if let Some(number @ 3..) = entry?.file_name().to_str().ok().and_then(|name| name.parse::<i32>().ok())
        {
            // SAFETY: the call takes plain numbers.
            check(unsafe { libc::fcntl(number, libc::F_SETFD, libc::FD_CLOEXEC) })?;
        }
    }
    Ok(())
}
