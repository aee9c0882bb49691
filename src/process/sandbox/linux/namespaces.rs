//! A user namespace with its own mounts and, for a network that is off, its own loopback.
//!
//! Every mount is read-only but for the writable grants, which stops what Landlock does not see: changes of
//! mode, owner and time. A short-lived child builds the namespaces once; commands join them.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rustix::fs::{Mode, OFlags};
use rustix::process::{getegid, geteuid};
use rustix::thread::{UnshareFlags, move_into_link_name_space, unshare_unsafe};

use super::super::{Access, Capabilities, Network, Policy};
use super::{c_path, check};

pub struct Namespaces {
    user: File,
    mounts: File,
    loopback: File,
    terminals: File,
}

impl Namespaces {
    /// Some systems let a user namespace be made and then refuse all that it is for, so this uses one.
    pub fn probe() -> io::Result<()> {
        let null = Path::new("/dev/null");
        Self::build(vec![Bind::new(null, null, Access::Read)], Network::On).map(drop)
    }

    pub fn new(policy: &Policy, means: Capabilities) -> io::Result<Self> {
        Self::build(binds(policy, means)?, policy.network)
    }

    /// The folder of pseudo-terminals, which holds none of the user's.
    pub fn terminals(&self) -> BorrowedFd<'_> {
        self.terminals.as_fd()
    }

    pub fn join(&self, network: Network) -> io::Result<()> {
        move_into_link_name_space(self.user.as_fd(), None)?;
        move_into_link_name_space(self.mounts.as_fd(), None)?;
        if network == Network::Off {
            move_into_link_name_space(self.loopback.as_fd(), None)?;
        }
        Ok(())
    }

    fn build(mut binds: Vec<Bind>, network: Network) -> io::Result<Self> {
        let [users, groups] = [geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1"));
        let mut builder = Command::new("/bin/sh");
        builder.args(["-c", "read -r _"]).env_clear().stdin(Stdio::piped());
        let prepare = move || {
            unshare(UnshareFlags::NEWUSER | UnshareFlags::NEWNS)?;
            write(c"/proc/self/setgroups", "deny")?;
            write(c"/proc/self/uid_map", &users)?;
            write(c"/proc/self/gid_map", &groups)?;
            arrange_mounts(&mut binds)?;
            if network == Network::Off { isolate_network() } else { Ok(()) }
        };
        // SAFETY: `prepare` makes system calls and allocates nothing.
        let mut builder = unsafe { builder.pre_exec(prepare) }.spawn()?;
        let id = builder.id();
        let open = |name| File::open(format!("/proc/{id}/{name}"));
        let [user, mounts, loopback, terminals] = ["ns/user", "ns/mnt", "ns/net", "root/dev/pts"].map(open);
        builder.kill()?;
        builder.wait()?;
        Ok(Self { user: user?, mounts: mounts?, loopback: loopback?, terminals: terminals? })
    }
}

/// Shows `source`, as it was before any other bind, at `target`.
struct Bind {
    source: CString,
    target: CString,
    access: Access,
    tree: Option<OwnedFd>,
}

impl Bind {
    fn new(source: &Path, target: &Path, access: Access) -> Self {
        Self { source: c_path(source), target: c_path(target), access, tree: None }
    }
}

/// The binds for `policy`, a folder before what is in it.
fn binds(policy: &Policy, means: Capabilities) -> io::Result<Vec<Bind>> {
    let mut binds = BTreeMap::new();
    let mut add = |source: &Path, target: &Path, access| {
        binds.insert(target.to_owned(), Bind::new(source, target, access));
    };
    let mut covered = Vec::new();
    if let Some(temp) = &policy.temp {
        let shared = ["/tmp", "/dev/shm"].into_iter().flat_map(fs::canonicalize);
        for folder in shared.filter(|folder| !policy.allows(folder, Access::Read)) {
            add(temp, &folder, Access::Write);
            covered.push((folder, temp));
        }
    }
    let replacement = |path: &Path| {
        covered.iter().find_map(|(folder, temp)| Some(temp.join(path.strip_prefix(folder).ok()?)))
    };
    for (path, &access) in
        policy.grants.iter().filter(|(path, access)| **access > Access::List && path.exists())
    {
        let access = if policy.allows(path, Access::Write) { Access::Write } else { access };
        if let Some(mount_point) = replacement(path) {
            make_like(path, &mount_point)?;
        } else if access == Access::Read || path.starts_with("/dev") {
            continue;
        }
        add(path, path, access);
    }
    for path in &policy.read_only {
        add(path, path, Access::Read);
    }
    if !means.restricts_sockets() {
        let is_visible = |path: &Path| replacement(path).is_none() || policy.allows(path, Access::Read);
        for socket in
            sockets(policy).iter().filter(|path| is_visible(path) && !policy.allows(path, Access::Write))
        {
            add(Path::new("/dev/null"), socket, Access::Read);
        }
    }
    Ok(binds.into_values().collect())
}

/// Makes an empty file or folder, whichever `original` is.
fn make_like(original: &Path, path: &Path) -> io::Result<()> {
    if original.is_dir() {
        return fs::create_dir_all(path);
    }
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    fs::write(path, "")
}

/// The sockets that the kernel lists, and those that the policy names.
fn sockets(policy: &Policy) -> Vec<PathBuf> {
    let table = fs::read("/proc/net/unix").unwrap_or_default();
    let table = String::from_utf8_lossy(&table);
    let listed = table.lines().filter_map(|line| line.find(" /").map(|at| Path::new(&line[at + 1..])));
    let paths = listed.chain(policy.sockets.iter().map(PathBuf::as_path)).flat_map(fs::canonicalize);
    paths.filter(|path| path.metadata().is_ok_and(|found| found.file_type().is_socket())).collect()
}

fn arrange_mounts(binds: &mut [Bind]) -> io::Result<()> {
    mount(c"none", c"/", libc::MS_REC | libc::MS_PRIVATE, c"")?;
    for bind in binds.iter_mut() {
        let flags = libc::OPEN_TREE_CLONE | libc::OPEN_TREE_CLOEXEC | libc::AT_RECURSIVE.unsigned_abs();
        // SAFETY: the path is a C string that outlives the call.
        let tree = check(unsafe {
            libc::syscall(libc::SYS_open_tree, libc::AT_FDCWD, bind.source.as_ptr(), flags)
        })?;
        // SAFETY: the descriptor is new, and nothing else owns it.
        bind.tree = Some(unsafe { OwnedFd::from_raw_fd(tree) });
    }
    make_read_only(c"/")?;
    for bind in binds {
        let tree = bind.tree.take().ok_or(io::ErrorKind::NotFound)?;
        let (from, to, flags) = (tree.as_raw_fd(), bind.target.as_ptr(), libc::MOVE_MOUNT_F_EMPTY_PATH);
        // SAFETY: both paths are C strings that outlive the call.
        check(unsafe { libc::syscall(libc::SYS_move_mount, from, c"".as_ptr(), libc::AT_FDCWD, to, flags) })?;
        if bind.access < Access::Write {
            make_read_only(&bind.target)?;
        }
    }
    mount(c"devpts", c"/dev/pts", libc::MS_NOSUID | libc::MS_NOEXEC, c"newinstance,ptmxmode=0666")
}

fn mount(kind: &CStr, target: &CStr, flags: libc::c_ulong, options: &CStr) -> io::Result<()> {
    let (kind, options) = (kind.as_ptr(), options.as_ptr().cast());
    // SAFETY: every pointer is to a C string that outlives the call.
    check(unsafe { libc::mount(kind, target.as_ptr(), kind, flags, options) }).map(drop)
}

fn make_read_only(path: &CStr) -> io::Result<()> {
    // The kernel's `mount_attr`: what to set, what to clear, the propagation, an id mapping.
    let change = [libc::MOUNT_ATTR_RDONLY, 0, 0, 0];
    let (path, size) = (path.as_ptr(), size_of_val(&change));
    // SAFETY: the path and `change` outlive the call, and the size is that of `change`.
    check(unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            libc::AT_FDCWD,
            path,
            libc::AT_RECURSIVE,
            change.as_ptr(),
            size,
        )
    })
    .map(drop)
}

fn isolate_network() -> io::Result<()> {
    unshare(UnshareFlags::NEWNET)?;
    // SAFETY: an `ifreq` of zeros is valid and outlives the call that reads it; the socket is ours alone.
    unsafe {
        let socket = OwnedFd::from_raw_fd(check(libc::socket(libc::AF_INET, libc::SOCK_DGRAM, 0))?);
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        check(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}

fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: the table of descriptors is not among what is unshared.
    Ok(unsafe { unshare_unsafe(flags) }?)
}

fn write(path: &CStr, text: &str) -> io::Result<()> {
    let file = rustix::fs::open(path, OFlags::WRONLY, Mode::empty())?;
    Ok(rustix::io::write(file, text.as_bytes()).map(drop)?)
}
