//! Plans the sandbox's root: an empty folder, in which only what the policy grants is mounted.
//!
//! Every mount is read-only but for the writable grants. That includes `/proc` and `/sys`, because root without
//! its capabilities still owns their files.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::super::{Access, Network, Policy, egress};
use super::DEVICES;
use super::mounts::{self, Action, Step};

const DEVICE_LINKS: &[(&str, &str)] = &[
    ("/dev/fd", "/proc/self/fd"),
    ("/dev/stdin", "/proc/self/fd/0"),
    ("/dev/stdout", "/proc/self/fd/1"),
    ("/dev/stderr", "/proc/self/fd/2"),
    ("/dev/ptmx", "pts/ptmx"),
];

pub struct Root {
    steps: Vec<Step>,
    /// The step that [`Root::build`] has reached.
    progress: Cell<usize>,
    /// What commands may do with the root folder itself.
    access: Access,
    /// The path of `/etc/hosts`, and the file that is mounted over it.
    hosts: Option<(PathBuf, NamedTempFile)>,
}

/// What is at a path in the sandbox.
enum Entry {
    /// The machine's own file or folder at that path.
    Shared {
        is_writable: bool,
    },
    /// Another of the machine's files or folders.
    Replaced {
        source: PathBuf,
        is_writable: bool,
    },
    /// An empty folder, or a file that cannot be opened.
    Mask,
    Link(PathBuf),
    Processes,
    Terminals,
}

impl Root {
    pub fn plan(policy: &Policy, pid_namespace: bool) -> io::Result<Self> {
        let (mut entries, hosts) = (entries(policy, pid_namespace), hosts_file(policy)?);
        if let Some((path, file)) = &hosts {
            entries.insert(path.clone(), Entry::Replaced { source: file.path().into(), is_writable: false });
        }
        let access = policy.grants.get(Path::new("/")).copied().unwrap_or(Access::List);
        Ok(Self { steps: steps(&entries), progress: Cell::new(0), access, hosts })
    }

    /// What is not the machine's, and so is not covered by a Landlock rule for one of the machine's paths.
    pub fn own_paths(&self) -> Vec<(PathBuf, Access)> {
        let fixed = [("/", self.access), ("/proc", Access::Read), ("/dev/pts", Access::Write)];
        let hosts = self.hosts.iter().map(|(path, _)| (path.clone(), Access::Read));
        fixed.into_iter().map(|(path, access)| (path.into(), access)).chain(hosts).collect()
    }

    /// Makes it the root of this process, which has a mount namespace of its own.
    pub fn build(&self) -> io::Result<()> {
        self.steps.iter().try_for_each(|step| step.run().map(|()| self.progress.set(self.progress.get() + 1)))
    }

    /// Adds to the error of a process that called [`Root::build`] how far it came.
    pub fn explain(&self, source: io::Error) -> io::Error {
        #[derive(Debug, thiserror::Error)]
        #[error("{doing}: {source}")]
        struct Explained {
            doing: String,
            source: io::Error,
        }

        let doing = match self.steps.get(self.progress.get()) {
            Some(step) => format!("cannot mount {}", step.path()),
            None => "cannot start `cat`, which keeps them open".to_owned(),
        };
        io::Error::new(source.kind(), Explained { doing, source })
    }
}

/// A later entry for a path replaces an earlier one.
fn entries(policy: &Policy, pid_namespace: bool) -> BTreeMap<PathBuf, Entry> {
    let read_only = |path: &Path| (path.to_owned(), Entry::Shared { is_writable: false });
    let mut entries: BTreeMap<_, _> =
        policy.links.iter().map(|(path, target)| (path.clone(), Entry::Link(target.clone()))).collect();
    entries.extend(DEVICE_LINKS.iter().map(|(path, target)| (path.into(), Entry::Link(target.into()))));
    entries.extend(DEVICES.iter().map(|device| read_only(device.as_ref())));
    if let Some(temp) = &policy.temp {
        for folder in ["/tmp", "/dev/shm"] {
            entries.insert(folder.into(), Entry::Replaced { source: temp.clone(), is_writable: true });
        }
    }
    for path in policy.grants.keys().flat_map(|path| below_root(path)) {
        let is_writable = policy.allows(&path, Access::Write);
        let entry = fs::read_link(&path).map_or(Entry::Shared { is_writable }, Entry::Link);
        entries.insert(path, entry);
    }
    for (path, source) in &policy.replaced {
        entries.insert(path.clone(), Entry::Replaced { source: source.clone(), is_writable: true });
    }
    entries.extend(policy.read_only.iter().map(|path| read_only(path)));
    let hidden = policy.hidden.iter().filter(|path| !policy.allows(path, Access::Read));
    // A read-only mount does not keep a command from connecting to a socket in it.
    let sockets = policy.sockets.iter().filter(|path| !policy.allows(path, Access::Write));
    entries.extend(hidden.chain(sockets).map(|path| (path.clone(), Entry::Mask)));
    entries.retain(|path, _| !path.starts_with("/proc"));
    entries.entry("/sys".into()).or_insert(Entry::Shared { is_writable: false });
    entries.insert("/dev/pts".into(), Entry::Terminals);
    entries.extend([if pid_namespace {
        ("/proc".into(), Entry::Processes)
    } else {
        read_only("/proc".as_ref())
    }]);
    entries
}

/// Nothing can be mounted on the root itself, so a grant of it stands for what it holds.
fn below_root(path: &Path) -> Vec<PathBuf> {
    if path.parent().is_some() {
        return vec![path.to_owned()];
    }
    fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path()).collect()
}

/// The steps for `entries`, a folder before what is in it. An entry that a mount above it shows already needs none.
fn steps(entries: &BTreeMap<PathBuf, Entry>) -> Vec<Step> {
    let mount_points = mounts::mount_points();
    let (mut steps, mut empty) = (vec![Step::new("/", Action::EnterEmptyRoot)], vec![Path::new("/")]);
    let mut above: Vec<(&Path, &Entry)> = Vec::new();
    for (path, entry) in entries {
        above.retain(|(folder, _)| path.starts_with(folder));
        let shared = match above.last() {
            Some((_, Entry::Shared { is_writable })) => Some(*is_writable),
            _ => None,
        };
        let (source, is_writable) = match entry {
            Entry::Shared { is_writable } if shared == Some(*is_writable) => continue,
            Entry::Link(_) if shared.is_some() => continue,
            Entry::Mask if shared.is_none() => continue,
            Entry::Shared { is_writable } => (path, *is_writable),
            Entry::Replaced { source, is_writable } => (source, *is_writable),
            Entry::Mask | Entry::Link(_) | Entry::Processes | Entry::Terminals => (path, false),
        };
        let is_folder = match (entry, source.metadata()) {
            (Entry::Link(_) | Entry::Processes | Entry::Terminals, _) => true,
            (_, Ok(found)) => found.is_dir(),
            // A path that has gone is simply not granted.
            (_, Err(_)) => continue,
        };
        if shared.is_none() {
            let outer = above.last().map_or(Path::new("/"), |(folder, _)| folder);
            let folders: Vec<_> = path.ancestors().skip(1).take_while(|folder| *folder != outer).collect();
            steps.extend(folders.iter().rev().map(|folder| Step::new(folder, Action::MakeFolder)));
            steps.push(match entry {
                Entry::Link(target) => Step::new(path, Action::link(target)),
                _ => Step::new(path, if is_folder { Action::MakeFolder } else { Action::MakeFile }),
            });
        }
        match entry {
            Entry::Link(_) => continue,
            Entry::Processes => steps.push(Step::new(path, Action::MountProcesses)),
            Entry::Terminals => steps.push(Step::new(path, Action::MountTerminals)),
            Entry::Mask if is_folder => {
                steps.push(Step::new(path, Action::MountEmpty));
                empty.push(path);
            }
            Entry::Mask => steps.push(Step::new(path, Action::MaskFile)),
            Entry::Shared { .. } | Entry::Replaced { .. } => {
                steps.push(Step::new(path, Action::bind(source)));
                if !is_writable {
                    steps.push(Step::new(path, Action::MakeReadOnly));
                    let inner = mount_points.iter().filter(|inner| inner.starts_with(path) && *inner != path);
                    steps.extend(inner.map(|inner| Step::new(inner, Action::MakeReadOnlyIfReachable)));
                }
            }
        }
        above.push((path, entry));
    }
    steps.push(Step::new("/", Action::LeaveOldRoot));
    // Only now, because mount points were made in them.
    steps.extend(empty.into_iter().map(|folder| Step::new(folder, Action::MakeReadOnly)));
    steps
}

/// The machine's `/etc/hosts` after a line for each name whose port is forwarded.
fn hosts_file(policy: &Policy) -> io::Result<Option<(PathBuf, NamedTempFile)>> {
    let aliases = egress::aliases(&policy.hosts);
    let Some(temp) = policy.temp.as_ref().filter(|_| policy.network == Network::Off && !aliases.is_empty())
    else {
        return Ok(None);
    };
    let path = fs::canonicalize("/etc/hosts")?;
    let mut file = NamedTempFile::new_in(temp)?;
    file.write_all(&[aliases.into_bytes(), fs::read(&path)?].concat())?;
    Ok(Some((path, file)))
}
