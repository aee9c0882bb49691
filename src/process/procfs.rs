//! What `/proc` says about processes. Where there is no `/proc`, there are none.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use rustix::process::Pid;

pub struct Process {
    pub pid: Pid,
    /// `None` if the parent is outside the PID namespace.
    pub parent: Option<Pid>,
    pub is_zombie: bool,
    /// In clock ticks since boot.
    pub started: u64,
    pub resident_pages: u64,
}

/// The processes of one moment, by parent.
pub struct Snapshot(HashMap<Option<Pid>, Vec<Process>>);

/// The id of every process on the machine.
pub fn pids() -> impl Iterator<Item = Pid> {
    pids_in(Path::new("/proc"))
}

impl Process {
    pub fn read(pid: Pid) -> Option<Self> {
        Self::read_in(Path::new("/proc"), pid)
    }

    fn read_in(proc: &Path, pid: Pid) -> Option<Self> {
        let stat = fs::read(proc.join(format!("{pid}/stat"))).ok()?;
        let stat = String::from_utf8_lossy(&stat);
        // The program's name, in brackets, may hold anything. proc(5) numbers the next field 3.
        let fields: Vec<_> = stat.rsplit_once(')')?.1.split_whitespace().collect();
        let field = |number: usize| fields.get(number - 3).copied();
        Some(Self {
            pid,
            parent: Pid::from_raw(field(4)?.parse().ok()?),
            is_zombie: field(3)? == "Z",
            started: field(22)?.parse().ok()?,
            resident_pages: field(24)?.parse().ok()?,
        })
    }
}

impl Snapshot {
    pub fn take() -> Self {
        let mut children = HashMap::<_, Vec<_>>::new();
        for process in pids().filter_map(Process::read) {
            children.entry(process.parent).or_default().push(process);
        }
        Self(children)
    }

    /// The children of `ancestor`, their children, and so on.
    pub fn descendants(&self, ancestor: Pid) -> Vec<&Process> {
        let (mut found, mut parents) = (Vec::new(), vec![ancestor]);
        while let Some(parent) = parents.pop() {
            // Ids that were reused while the snapshot was taken could close a loop.
            let children = self.0.get(&Some(parent)).into_iter().flatten().filter(|it| it.pid != ancestor);
            parents.extend(children.clone().map(|child| child.pid));
            found.extend(children);
        }
        found
    }
}

/// Whether the first process of the PID namespace that `proc` shows has a child.
pub fn init_has_children(proc: &Path) -> bool {
    let others = pids_in(proc).filter(|pid| !pid.is_init());
    others.filter_map(|pid| Process::read_in(proc, pid)).any(|process| process.parent == Some(Pid::INIT))
}

fn pids_in(proc: &Path) -> impl Iterator<Item = Pid> + use<> {
    let entries = fs::read_dir(proc).into_iter().flatten().flatten();
    entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}
