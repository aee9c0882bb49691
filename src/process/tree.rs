//! A command and everything it starts, ended as one.
//!
//! A process group is not enough, because a child can leave it. So on Linux a command's first process, its
//! *leader*, adopts the orphans below it. When the leader exits they pass to the first process of the sandbox's
//! PID namespace, whose children are therefore all left by commands that have ended. Without that namespace they
//! pass to this program, and are known by being in another session without being a leader.

#![expect(unsafe_code, reason = "sessions and adoption are set up between fork and exec")]

use std::collections::HashSet;
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::io::{Errno, retry_on_intr};
use rustix::process::{self as sys, Pid, Signal, WaitId, WaitIdOptions, WaitOptions};
use tokio::process::Child;
use tokio::signal::unix::{SignalKind, signal};

use super::Exit;
use super::lifeline::Lifeline;
use super::memory::MemoryWatch;
use super::pid_log::{self, PidLog};
use super::procfs::{self, Snapshot};
use super::sandbox::Sandbox;
use crate::settings::ByteSize;

/// Asks whether a child has exited, and leaves it to be reaped.
const PEEK: WaitIdOptions = WaitIdOptions::EXITED.union(WaitIdOptions::NOHANG).union(WaitIdOptions::NOWAIT);

/// Dropping this kills every process in the tree. The leader is reaped only then, so its id cannot be reused.
pub struct ProcessTree {
    leader: Pid,
    sandbox: Option<Arc<Sandbox>>,
    memory: Option<Arc<MemoryWatch>>,
    lifeline: Option<Lifeline>,
}

impl ProcessTree {
    /// `streams` become the leader's standard input, output and error.
    pub fn start(
        mut command: Command,
        streams: [OwnedFd; 3],
        sandbox: Option<Arc<Sandbox>>,
        memory_limit: Option<ByteSize>,
    ) -> io::Result<Self> {
        adopt_orphans()?;
        let pid_log = pid_log::current();
        command.envs(pid_log.as_deref().map(PidLog::marker));
        // Held across the fork, so that no other thread takes the new leader for an orphan.
        let mut leaders = leaders();
        let leader = match &sandbox {
            Some(sandbox) => sandbox.spawn(&command, &streams, become_leader)?,
            None => {
                let [stdin, stdout, stderr] = streams;
                // SAFETY: the function makes system calls and allocates nothing.
                unsafe { command.pre_exec(become_leader) };
                Pid::from_child(&command.stdin(stdin).stdout(stdout).stderr(stderr).spawn()?)
            }
        };
        leaders.insert(leader);
        drop(leaders);

        let mut tree = Self { leader, sandbox, memory: None, lifeline: None };
        if tree.init().is_none() {
            // A PID namespace ends with this program by itself.
            tree.lifeline = Some(Lifeline::new(leader)?);
        }
        tree.memory = memory_limit.map(|limit| MemoryWatch::start(leader, limit)).transpose()?;
        if let Some(pid_log) = pid_log {
            pid_log.add(leader);
        }
        Ok(tree)
    }

    /// How the leader ended, if it has.
    pub fn exit(&self) -> io::Result<Option<Exit>> {
        let Some(status) = sys::waitid(WaitId::Pid(self.leader), PEEK)? else { return Ok(None) };
        Ok(Some(match (self.memory.as_ref().and_then(|watch| watch.exceeded()), status.exit_status()) {
            (Some(limit), _) => Exit::OutOfMemory(limit),
            (None, Some(code)) => Exit::Code(code),
            (None, None) => Exit::Signal(status.terminating_signal().unwrap_or_default()),
        }))
    }

    /// Waits for the leader to end. Nothing is lost when the future is dropped.
    pub async fn wait(&self) -> io::Result<Exit> {
        let mut exits = signal(SignalKind::child())?;
        loop {
            if let Some(exit) = self.exit()? {
                return Ok(exit);
            }
            exits.recv().await;
        }
    }

    /// Asks the process group to end.
    pub fn terminate(&self) {
        sys::kill_process_group(self.leader, Signal::TERM).ok();
    }

    fn init(&self) -> Option<Pid> {
        self.sandbox.as_ref()?.init()
    }
}

impl Drop for ProcessTree {
    fn drop(&mut self) {
        self.memory = None;
        sys::kill_process_group(self.leader, Signal::KILL).ok();
        // Its children are passed on only once it is dead.
        retry_on_intr(|| sys::waitpid(Some(self.leader), WaitOptions::empty())).ok();
        let mut leaders = leaders();
        leaders.remove(&self.leader);
        match self.init() {
            Some(init) => end_orphans_of(init),
            None => while end_own_orphans(&leaders) {},
        }
    }
}

/// Starts a child that nothing here will end.
pub fn detach(mut command: Command) -> io::Result<Child> {
    // SAFETY: the closure makes one system call and allocates nothing.
    unsafe { command.pre_exec(|| Ok(sys::setsid().map(drop)?)) };
    let mut leaders = leaders();
    let child = tokio::process::Command::from(command).spawn()?;
    leaders.insert(child.id().and_then(|id| Pid::from_raw(id.cast_signed())).ok_or(Errno::SRCH)?);
    Ok(child)
}

/// Runs in the new process, before its program.
fn become_leader() -> io::Result<()> {
    // When memory runs out, the kernel should choose a command before this program. Not every system allows it.
    if let Ok(score) = rustix::fs::open(c"/proc/self/oom_score_adj", OFlags::WRONLY, Mode::empty()) {
        rustix::io::write(score, b"1000").ok();
    }
    sys::setsid()?;
    adopt_orphans()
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

/// Kills all that is below the first process of a PID namespace, which reaps it.
fn end_orphans_of(init: Pid) {
    // The namespace's own `/proc` is far shorter than the machine's, and usually shows that there is nothing to do.
    while procfs::init_has_children(Path::new(&format!("/proc/{init}/root/proc"))) {
        let snapshot = Snapshot::take();
        let orphans = snapshot.descendants(init);
        let killed = orphans.iter().filter(|orphan| sys::kill_process(orphan.pid, Signal::KILL).is_ok());
        if killed.filter(|orphan| !orphan.is_zombie).count() == 0 {
            return;
        }
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Kills and reaps one generation of orphans, which makes their children ours. Says whether there was any.
fn end_own_orphans(leaders: &HashSet<Pid>) -> bool {
    if sys::waitid(WaitId::All, PEEK).is_err() {
        return false;
    }
    // The session's id is 0, which no `Pid` holds, when its leader is outside our container.
    // SAFETY: `getsid` takes and returns plain numbers.
    let session = |pid| unsafe { libc::getsid(Pid::as_raw(pid)) };
    let is_orphan = |&pid: &Pid| {
        !leaders.contains(&pid)
            && sys::waitid(WaitId::Pid(pid), PEEK).is_ok()
            && ![session(None), -1].contains(&session(Some(pid)))
    };
    let mut found = false;
    for orphan in procfs::pids().filter(is_orphan) {
        // The whole group at once, so that it cannot fork faster than it is killed.
        sys::getpgid(Some(orphan)).and_then(|group| sys::kill_process_group(group, Signal::KILL)).ok();
        if sys::kill_process(orphan, Signal::KILL).is_ok() {
            found |= retry_on_intr(|| sys::waitpid(Some(orphan), WaitOptions::empty())).is_ok();
        }
    }
    found
}
