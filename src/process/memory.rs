//! Enforces `memory-limit`: one thread adds up the memory of each command with its children, and kills a
//! command that is over its limit.
//!
//! The kernel's own limits do not serve. A cgroup needs privileges, and resource limits count each process
//! alone and break the JVM, WebAssembly and AddressSanitizer.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::Duration;
use std::{fs, io, thread};

use rustix::process::{Pid, Signal, kill_process};

use super::procfs::{Process, Snapshot};
use crate::settings::ByteSize;

const INTERVAL: Duration = Duration::from_millis(50);

/// A command that is watched for as long as this is held.
pub struct MemoryWatch {
    leader: Pid,
    limit: ByteSize,
    is_exceeded: AtomicBool,
}

impl MemoryWatch {
    pub fn start(leader: Pid, limit: ByteSize) -> io::Result<Arc<Self>> {
        let watch = Arc::new(Self { leader, limit, is_exceeded: AtomicBool::new(false) });
        let mut watches = watches();
        if watches.is_empty() {
            thread::Builder::new().name("memory-limit".into()).spawn(poll)?;
        }
        watches.push(Arc::downgrade(&watch));
        Ok(watch)
    }

    /// The limit, if the command was killed for exceeding it.
    pub fn exceeded(&self) -> Option<ByteSize> {
        self.is_exceeded.load(Ordering::SeqCst).then_some(self.limit)
    }

    fn enforce(&self, snapshot: &Snapshot) {
        let Some(leader) = Process::read(self.leader) else { return };
        let processes = [vec![&leader], snapshot.descendants(self.leader)].concat();
        let is_over = |measure: fn(&Process) -> u64| {
            processes.iter().map(|process| measure(process)).sum::<u64>() > self.limit.bytes()
        };
        // The cheap figure is never too low. The exact one is taken twice, because a process that is starting a
        // program shares its memory with the child for a moment, and both report all of it.
        if is_over(resident) && is_over(proportional) && is_over(proportional) {
            self.is_exceeded.store(true, Ordering::SeqCst);
            for process in processes {
                kill_process(process.pid, Signal::KILL).ok();
            }
        }
    }
}

/// Runs until nothing is watched.
fn poll() {
    loop {
        thread::sleep(INTERVAL);
        let mut watches = watches();
        watches.retain(|watch| watch.strong_count() > 0);
        if watches.is_empty() {
            return;
        }
        let current = watches.clone();
        drop(watches);
        let snapshot = Snapshot::take();
        current.iter().filter_map(Weak::upgrade).for_each(|watch| watch.enforce(&snapshot));
    }
}

fn watches() -> MutexGuard<'static, Vec<Weak<MemoryWatch>>> {
    static WATCHES: Mutex<Vec<Weak<MemoryWatch>>> = Mutex::new(Vec::new());
    WATCHES.lock().unwrap_or_else(PoisonError::into_inner)
}

fn resident(process: &Process) -> u64 {
    #[expect(unsafe_code, reason = "the standard library does not give the size of a page")]
    // SAFETY: the call takes and returns plain numbers.
    let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
    process.resident_pages * u64::try_from(page).unwrap_or(4096)
}

/// The process's share of the memory that no file backs, so that pages shared after a fork count once.
fn proportional(process: &Process) -> u64 {
    let rollup = fs::read_to_string(format!("/proc/{}/smaps_rollup", process.pid)).unwrap_or_default();
    let kibibytes = |name| {
        let value = rollup.lines().find_map(|line| line.strip_prefix(name))?;
        value.trim_end_matches("kB").trim().parse::<u64>().ok()
    };
    match (kibibytes("Pss_Anon:"), kibibytes("Pss_Shmem:")) {
        (Some(private), Some(shared)) => (private + shared) * 1024,
        // It has ended, or it does not let us look.
        _ => Process::read(process.pid).as_ref().map_or(0, resident),
    }
}
