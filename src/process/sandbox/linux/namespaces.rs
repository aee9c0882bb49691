//! The namespaces of one sandbox: user, PID, mount, IPC and, when the network is off, network.
//!
//! One process makes them and then waits for this program's end, which it sees as the end of its input. It is the
//! first process of the PID namespace, so when it exits the kernel kills every command. Commands join it.

use std::ffi::CStr;
use std::fs::File;
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Command;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, getegid, geteuid, kill_process};
use rustix::thread::{UnshareFlags, move_into_link_name_space, unshare_unsafe};

use super::super::{Access, Network, Policy};
use super::root::Root;
use super::seccomp::Filter;
use super::spawn::{Program, Stack, reap, vfork};
use super::{check, privileges};

/// Where `cat` is looked for. The last is for NixOS.
const SYSTEM_PATH: &str = "/usr/bin:/bin:/run/current-system/sw/bin";

pub struct Namespaces {
    user: File,
    pids: Option<File>,
    mounts: File,
    ipc: File,
    network: Option<File>,
    own_paths: Vec<(PathBuf, Access)>,
    holder: Holder,
}

/// Why there are no namespaces.
#[derive(Debug)]
pub enum Failure {
    Entering(io::Error),
    Using(io::Error),
}

/// The process that made the namespaces. It is `cat`, which holds nothing of the runner's.
struct Holder {
    pid: Pid,
    /// Not a pipe, which a command could open again through `/proc` and so keep from ending.
    _input: UnixStream,
}

/// All that the holder needs to make the namespaces, worked out before it exists.
struct Plan {
    id_maps: [String; 2],
    root: Root,
    pid_namespace: bool,
    network: Network,
}

/// Says whether a PID namespace can be among the namespaces. Some systems let a user namespace be made and then
/// refuse all that it is for, so this uses one.
pub fn probe() -> Result<bool, Failure> {
    let attempt = |pid_namespace| {
        let plan = Plan::new(&Policy::new(Network::On), pid_namespace).map_err(Failure::Using)?;
        // SAFETY: `build` makes system calls and allocates nothing.
        let child = unsafe { vfork(plan.clone_flags(), &mut Stack::new(), || plan.build()) };
        child.map_err(Failure::Entering)?.result().map_err(Failure::Using).map(|()| pid_namespace)
    };
    attempt(true).or_else(|_| attempt(false))
}

impl Namespaces {
    pub fn new(policy: &Policy, pid_namespace: bool, filter: &Filter) -> io::Result<Self> {
        let plan = Plan::new(policy, pid_namespace)?;
        let cat = Program::new(Command::new("cat").env("PATH", SYSTEM_PATH))?;
        let (ours, theirs) = UnixStream::pair()?;
        let hold = || {
            plan.build()?;
            // Without Landlock a command could take this process over, so it has no more rights than a command.
            privileges::renounce(true)?;
            filter.enforce()?;
            cat.exec([theirs.as_fd(); 3], &[libc::SIGCHLD])
        };
        // SAFETY: `hold` makes system calls and allocates nothing.
        let pid = unsafe { vfork(plan.clone_flags(), &mut Stack::new(), hold) }?.started();
        let holder = Holder { pid: pid.map_err(|error| plan.root.explain(error))?, _input: ours };
        let open = |name| File::open(format!("/proc/{}/ns/{name}", holder.pid));
        Ok(Self {
            user: open("user")?,
            pids: pid_namespace.then(|| open("pid")).transpose()?,
            mounts: open("mnt")?,
            ipc: open("ipc")?,
            network: (policy.network == Network::Off).then(|| open("net")).transpose()?,
            own_paths: plan.root.own_paths(),
            holder,
        })
    }

    /// What exists only in the sandbox's root, by paths that lead there from outside.
    pub fn own_paths(&self) -> Vec<(PathBuf, Access)> {
        let outside = |path: &PathBuf| format!("/proc/{}/root{}", self.holder.pid, path.display()).into();
        self.own_paths.iter().map(|(path, access)| (outside(path), *access)).collect()
    }

    pub fn init(&self) -> Option<Pid> {
        self.pids.as_ref().map(|_| self.holder.pid)
    }

    /// Calls `body` in a short-lived process that shares our descriptors. That process is in the sandbox's user and
    /// network namespaces, and its children are in the PID namespace too. A program with threads cannot enter them.
    ///
    /// # Safety
    ///
    /// As for [`vfork`].
    pub unsafe fn visit<T>(&self, mut body: impl FnMut() -> io::Result<T>) -> io::Result<T> {
        let visit = || {
            for namespace in
                [Some(&self.user), self.pids.as_ref(), self.network.as_ref()].into_iter().flatten()
            {
                move_into_link_name_space(namespace.as_fd(), None)?;
            }
            body()
        };
        // SAFETY: the caller vouches for `body`, and the rest is system calls.
        unsafe { vfork(libc::CLONE_FILES, &mut Stack::new(), visit) }?.result()
    }

    /// Moves a process that was started during a [`visit`](Self::visit) into the remaining namespaces.
    pub fn join(&self) -> io::Result<()> {
        move_into_link_name_space(self.mounts.as_fd(), None)?;
        Ok(move_into_link_name_space(self.ipc.as_fd(), None)?)
    }

    pub fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        // SAFETY: to bind an address that is already resolved takes only system calls.
        unsafe { self.visit(|| TcpListener::bind(address)) }
    }
}

impl Drop for Holder {
    fn drop(&mut self) {
        kill_process(self.pid, Signal::KILL).ok();
        reap(self.pid);
    }
}

impl Plan {
    fn new(policy: &Policy, pid_namespace: bool) -> io::Result<Self> {
        let id_maps = [geteuid().as_raw(), getegid().as_raw()].map(|id| format!("{id} {id} 1"));
        Ok(Self { id_maps, root: Root::plan(policy, pid_namespace)?, pid_namespace, network: policy.network })
    }

    /// The namespaces that a process must be born into.
    fn clone_flags(&self) -> libc::c_int {
        libc::CLONE_NEWUSER | if self.pid_namespace { libc::CLONE_NEWPID } else { 0 }
    }

    fn build(&self) -> io::Result<()> {
        let [users, groups] = &self.id_maps;
        write(c"/proc/self/setgroups", "deny")?;
        write(c"/proc/self/uid_map", users)?;
        write(c"/proc/self/gid_map", groups)?;
        unshare(UnshareFlags::NEWNS | UnshareFlags::NEWIPC)?;
        if self.network == Network::Off {
            isolate_network()?;
        }
        self.root.build()
    }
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
