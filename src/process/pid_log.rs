//! Lists commands on disk, so that the next run can end those that outlived a `kill -9`.
//!
//! A process id is only trusted together with the boot and the moment at which the process started.
//! Both come from `/proc`; without it nothing is listed.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use rustix::process::{self as sys, Pid, Signal};

use super::Error;
use super::procfs::{self, Process};
use crate::text::digest;

/// Every command inherits this variable, which identifies the descendants of a leader that has exited.
const MARKER: &str = "_NIGHTCREW_RUN";

static PID_LOG: Mutex<Option<Arc<PidLog>>> = Mutex::new(None);

/// From now on, lists every command that this program starts in the file `path`.
pub fn record_in(path: &Path) -> Result<(), Error> {
    *PID_LOG.lock().unwrap_or_else(PoisonError::into_inner) = Some(Arc::new(PidLog::open(path)?));
    Ok(())
}

/// Kills what a dead run that recorded in `path` left running, and counts the processes. The caller must
/// know that the run is dead, and not be recording there itself yet.
pub fn end_leftovers(path: &Path) -> Result<usize, Error> {
    if !path.exists() {
        return Ok(0);
    }
    PidLog::open(path)?.end_all().map_err(|source| Error::PidLog { path: path.into(), source })
}

pub fn current() -> Option<Arc<PidLog>> {
    PID_LOG.lock().unwrap_or_else(PoisonError::into_inner).clone()
}

/// A line for each command that was started. One that has ended matches no process, so it can stay.
pub struct PidLog {
    file: File,
    marker: String,
}

impl PidLog {
    /// The variable that commands are to be given.
    pub fn marker(&self) -> (&str, &str) {
        (MARKER, &self.marker)
    }

    /// A failure, such as a full disk, is no reason to stop the command: the marker variable still finds it.
    pub fn add(&self, leader: Pid) {
        if let Some(process) = Process::read(leader) {
            (&self.file).write_all(format!("{}\n", identity(&process)).as_bytes()).ok();
        }
    }

    fn open(path: &Path) -> Result<Self, Error> {
        let file = File::options().create(true).read(true).append(true).open(path);
        let file = file.map_err(|source| Error::PidLog { path: path.into(), source })?;
        Ok(Self { file, marker: digest(path.as_os_str().as_bytes()) })
    }

    fn end_all(&self) -> io::Result<usize> {
        let lines = io::read_to_string(&self.file)?;
        let listed: HashSet<_> = lines.lines().collect();
        let mut stopped = HashSet::new();
        // Each is stopped when found and killed only at the end, so that none can fork or be orphaned unnoticed.
        loop {
            let known = stopped.len();
            for process in procfs::pids().filter(|&pid| pid != sys::getpid()).filter_map(Process::read) {
                let ours = process.parent.is_some_and(|parent| stopped.contains(&parent))
                    || listed.contains(&*identity(&process))
                    || self.has_marker(process.pid);
                if ours && stopped.insert(process.pid) {
                    sys::kill_process(process.pid, Signal::STOP).ok();
                }
            }
            if stopped.len() == known {
                break;
            }
        }
        let killed = stopped.into_iter().filter(|&pid| sys::kill_process(pid, Signal::KILL).is_ok()).count();
        self.file.set_len(0).map(|()| killed)
    }

    fn has_marker(&self, pid: Pid) -> bool {
        let wanted = format!("{MARKER}={}", self.marker);
        fs::read(format!("/proc/{pid}/environ"))
            .is_ok_and(|vars| vars.split(|&byte| byte == 0).any(|var| var == wanted.as_bytes()))
    }
}

/// Unique to this process, even after its id is reused.
fn identity(process: &Process) -> String {
    static BOOT: LazyLock<String> =
        LazyLock::new(|| fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default());
    format!("{}-{}-{}", process.pid, process.started, BOOT.trim())
}

#[cfg(test)]
#[cfg(target_os = "linux")]
mod tests {
    use std::os::unix::process::ExitStatusExt;
    use std::process::{Child, Command};

    use super::*;

    fn sleeper(vars: &[(&str, &str)]) -> Child {
        Command::new("sleep").arg("600").envs(vars.iter().copied()).spawn().unwrap()
    }

    #[test]
    fn ends_listed_and_marked_processes_and_spares_a_reused_id() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let pid_log = PidLog::open(file.path()).unwrap();
        let mut listed = sleeper(&[]);
        let mut marked = sleeper(&[pid_log.marker()]);
        let mut unrelated = sleeper(&[(MARKER, "another run")]);
        let earlier = identity(&Process::read(Pid::from_child(&unrelated)).unwrap()).replacen('-', "-1", 1);
        fs::write(&file, earlier + "\n").unwrap();
        pid_log.add(Pid::from_child(&listed));
        while !pid_log.has_marker(Pid::from_child(&marked)) {
            std::thread::yield_now();
        }

        assert_eq!(end_leftovers(file.path()).unwrap(), 2);

        assert_eq!(listed.wait().unwrap().signal(), Some(9));
        assert_eq!(marked.wait().unwrap().signal(), Some(9));
        assert_eq!(fs::read(&file).unwrap(), b"");
        sys::kill_process(Pid::from_child(&unrelated), Signal::TERM).unwrap();
        assert_eq!(unrelated.wait().unwrap().signal(), Some(15));
    }
}
