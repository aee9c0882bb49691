//! The system calls that build the sandbox's root, as steps that a new process can run without allocating.
//!
//! They use only `mount`, because older kernels and gVisor lack the calls that followed it.

use std::collections::BTreeSet;
use std::ffi::{CStr, CString, OsStr, c_ulong};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use libc::{MS_BIND, MS_NODEV, MS_NOEXEC, MS_NOSUID, MS_PRIVATE, MS_RDONLY, MS_REC, MS_REMOUNT};
use rustix::fs::{Mode, OFlags, StatVfsMountFlags};
use rustix::io::Errno;

use super::check;

/// Where the machine's root is while the new one is built.
const OLD_ROOT: &CStr = c"/.old";
const OLD_NULL: &CStr = c"/.old/dev/null";

pub struct Step {
    path: CString,
    action: Action,
}

pub enum Action {
    EnterEmptyRoot,
    LeaveOldRoot,
    MakeFolder,
    MakeFile,
    Link(CString),
    Bind(CString),
    MountEmpty,
    MountProcesses,
    MountTerminals,
    MaskFile,
    MakeReadOnly,
    /// For a mount inside a bound folder, which may be covered by another or closed to this user.
    MakeReadOnlyIfReachable,
}

impl Action {
    pub fn link(target: &Path) -> Self {
        Self::Link(c_path(&[target.as_os_str().as_bytes()]))
    }

    /// `source` is a canonical path on the machine.
    pub fn bind(source: &Path) -> Self {
        Self::Bind(c_path(&[OLD_ROOT.to_bytes(), source.as_os_str().as_bytes()]))
    }
}

impl Step {
    pub fn new(path: impl AsRef<Path>, action: Action) -> Self {
        Self { path: c_path(&[path.as_ref().as_os_str().as_bytes()]), action }
    }

    pub fn path(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    pub fn run(&self) -> io::Result<()> {
        let path = self.path.as_c_str();
        match &self.action {
            Action::EnterEmptyRoot => enter_empty_root(),
            Action::LeaveOldRoot => {
                // SAFETY: the path is a C string.
                check(unsafe { libc::umount2(OLD_ROOT.as_ptr(), libc::MNT_DETACH) })?;
                Ok(rustix::fs::rmdir(OLD_ROOT)?)
            }
            Action::MakeFolder => unless_present(rustix::fs::mkdir(path, Mode::from_raw_mode(0o755))),
            Action::MakeFile => {
                unless_present(rustix::fs::open(path, OFlags::CREATE | OFlags::EXCL, Mode::RUSR).map(drop))
            }
            Action::Link(target) => unless_present(rustix::fs::symlink(target.as_c_str(), path)),
            Action::Bind(source) => mount(source, path, MS_BIND | MS_REC, c""),
            Action::MountEmpty => mount_empty(path),
            Action::MountProcesses => mount(c"proc", path, MS_RDONLY | MS_NOSUID | MS_NODEV | MS_NOEXEC, c""),
            Action::MountTerminals => {
                mount(c"devpts", path, MS_NOSUID | MS_NOEXEC, c"newinstance,ptmxmode=0666")
            }
            // A device cannot be opened on a mount that forbids devices.
            Action::MaskFile => {
                mount(OLD_NULL, path, MS_BIND, c"").and_then(|()| make_read_only(path, MS_NODEV))
            }
            Action::MakeReadOnly => make_read_only(path, 0),
            Action::MakeReadOnlyIfReachable => make_read_only(path, 0).or_else(|error| {
                let unreachable = [libc::ENOENT, libc::EACCES, libc::EINVAL, libc::ENOTCONN].map(Some);
                if unreachable.contains(&error.raw_os_error()) { Ok(()) } else { Err(error) }
            }),
        }
    }
}

/// Every path on this machine at which something is mounted.
pub fn mount_points() -> BTreeSet<PathBuf> {
    let table = fs::read("/proc/self/mountinfo").unwrap_or_default();
    let fields =
        table.split(|&byte| byte == b'\n').filter_map(|line| line.split(|&byte| byte == b' ').nth(4));
    fields.map(|field| OsStr::from_bytes(&unescape(field)).into()).collect()
}

/// The kernel writes a space, tab, newline or backslash in a path as a backslash and three octal digits.
fn unescape(field: &[u8]) -> Vec<u8> {
    let mut pieces = field.split(|&byte| byte == b'\\');
    let mut path = pieces.next().unwrap_or_default().to_vec();
    for (digits, rest) in pieces.filter_map(|piece| piece.split_at_checked(3)) {
        path.extend(str::from_utf8(digits).ok().and_then(|digits| u8::from_str_radix(digits, 8).ok()));
        path.extend(rest);
    }
    path
}

fn enter_empty_root() -> io::Result<()> {
    mount(c"none", c"/", MS_REC | MS_PRIVATE, c"")?;
    // Any folder will do, since `pivot_root` moves the mount away from it again.
    mount_empty(c"/proc")?;
    rustix::process::chdir(c"/proc")?;
    rustix::fs::mkdir(&OLD_ROOT[1..], Mode::RWXU)?;
    rustix::process::pivot_root(c".", &OLD_ROOT[1..])?;
    Ok(rustix::process::chdir(c"/")?)
}

fn mount_empty(path: &CStr) -> io::Result<()> {
    mount(c"tmpfs", path, MS_NOSUID | MS_NODEV, c"mode=0755")
}

/// In a user namespace a remount must repeat the restrictions that the mount has already.
fn make_read_only(path: &CStr, mut flags: c_ulong) -> io::Result<()> {
    let present = rustix::fs::statvfs(path)?.f_flag;
    for (restriction, flag) in [(StatVfsMountFlags::NODEV, MS_NODEV), (StatVfsMountFlags::NOEXEC, MS_NOEXEC)]
    {
        if present.contains(restriction) {
            flags |= flag;
        }
    }
    mount(c"none", path, MS_REMOUNT | MS_BIND | MS_RDONLY | MS_NOSUID | flags, c"")
}

/// `source` is a path to bind, or the type of a new file system.
fn mount(source: &CStr, target: &CStr, flags: c_ulong, options: &CStr) -> io::Result<()> {
    let (source, options) = (source.as_ptr(), options.as_ptr().cast());
    // SAFETY: every pointer is to a C string that outlives the call.
    check(unsafe { libc::mount(source, target.as_ptr(), source, flags, options) }).map(drop)
}

fn unless_present(made: Result<(), Errno>) -> io::Result<()> {
    Ok(made.or_else(|error| if error == Errno::EXIST { Ok(()) } else { Err(error) })?)
}

/// No file has a NUL in its path, so such a path becomes the empty one, which no file has either.
fn c_path(parts: &[&[u8]]) -> CString {
    CString::new(parts.concat()).unwrap_or_default()
}
