//! A command and everything it starts, ended as one.
//!
//! A process group is not enough, because a child can leave it. So on Linux a command's first process, its
//! *leader*, adopts the orphans below it, and this program adopts them when the leader exits. A child of
//! ours that is in another session and is not a leader was therefore left by a command that has ended.

#![expect(unsafe_code, reason = "sessions and adoption are set up between fork and exec")]

use std::collections::HashSet;
use std::io;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use rustix::io::{Errno, retry_on_intr};
use rustix::process::{self as sys, Pid, Signal, WaitId, WaitIdOptions, WaitOptions};
use tokio::process::{Child, Command};

use super::pid_log::{self, PidLog, processes};

/// Dropping this kills every process in the tree.
pub struct ProcessTree {
    leader: Child,
    pid: Pid,
}

impl ProcessTree {
    pub fn start(mut command: Command) -> io::Result<Self> {
        adopt_orphans()?;
        // SAFETY: the closure makes system calls and allocates nothing.
        unsafe { command.pre_exec(adopt_orphans) };
        let pid_log = pid_log::current();
        command.envs(pid_log.as_deref().map(PidLog::marker));
        let (leader, pid) = spawn_leader(command)?;
        if let Some(pid_log) = pid_log {
            pid_log.add(pid);
        }
        Ok(Self { leader, pid })
    }

    pub fn leader(&mut self) -> &mut Child {
        &mut self.leader
    }

    /// Asks the process group to end.
    pub fn terminate(&self) {
        sys::kill_process_group(self.pid, Signal::TERM).ok();
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        sys::kill_process_group(self.pid, Signal::KILL).ok();
        if self.leader.id().is_some() {
            // Its children become ours only once it is dead.
            let exited = WaitIdOptions::EXITED | WaitIdOptions::NOWAIT;
            retry_on_intr(|| sys::waitid(WaitId::Pid(self.pid), exited)).ok();
            self.leader.try_wait().ok();
        }
        let mut leaders = leaders();
        leaders.remove(&self.pid);
        while end_orphans(&leaders) {}
    }
}

/// Starts a child that nothing here will end.
pub fn detach(command: Command) -> io::Result<Child> {
    spawn_leader(command).map(|(child, _)| child)
}

fn spawn_leader(mut command: Command) -> io::Result<(Child, Pid)> {
    // SAFETY: the closure makes one system call and allocates nothing.
    unsafe { command.pre_exec(|| Ok(sys::setsid().map(drop)?)) };
    // Held across the fork, so that no other thread takes the new leader for an orphan.
    let mut leaders = leaders();
    let child = command.spawn()?;
    let pid = child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(Errno::SRCH)?;
    leaders.insert(pid);
    Ok((child, pid))
}

fn leaders() -> MutexGuard<'static, HashSet<Pid>> {
    static LEADERS: LazyLock<Mutex<HashSet<Pid>>> = LazyLock::new(Mutex::default);
    LEADERS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn adopt_orphans() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    sys::set_child_subreaper(Some(Pid::INIT))?;
    Ok(())
}

/// Kills and reaps one generation of orphans, which makes their children ours. Says whether there was any.
fn end_orphans(leaders: &HashSet<Pid>) -> bool {
    let peek = WaitIdOptions::EXITED | WaitIdOptions::NOHANG | WaitIdOptions::NOWAIT;
    if sys::waitid(WaitId::All, peek).is_err() {
        return false;
    }
    // The session's id is 0, which no `Pid` holds, when its leader is outside our container.
    // SAFETY: `getsid` takes and returns plain numbers.
    let session = |pid| unsafe { libc::getsid(Pid::as_raw(pid)) };
    let is_orphan = |&pid: &Pid| {
        !leaders.contains(&pid)
            && sys::waitid(WaitId::Pid(pid), peek).is_ok()
            && ![session(None), -1].contains(&session(Some(pid)))
    };
    let mut found = false;
    for orphan in processes().filter(is_orphan) {
        // The whole group at once, so that it cannot fork faster than it is killed.
        sys::getpgid(Some(orphan)).and_then(|group| sys::kill_process_group(group, Signal::KILL)).ok();
        if sys::kill_process(orphan, Signal::KILL).is_ok() {
            found |= retry_on_intr(|| sys::waitpid(Some(orphan), WaitOptions::empty())).is_ok();
        }
    }
    found
}
