//! Imitates the machines that people run nightcrew on: the user, the system calls that are refused, the version of
//! Landlock, and a `/tmp`, `/run` and `/dev/pts` as clean as a new machine's. The kernel is still this one.

#![expect(unsafe_code, reason = "an imitation is entered between fork and exec, by raw system calls")]

use std::collections::BTreeMap;
use std::ffi::{CString, c_long};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::{fs, io, thread};

use rustix::process::{getegid, geteuid};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
};

use crate::support::*;

pub const GITHUB: Host = Host { user: 1001, landlock: 7, limits: Limits::AppArmor };
pub const GITHUB_WITH_NAMESPACES: Host = Host { limits: Limits::None, ..GITHUB };
pub const GITLAB_COM: Host = Host { user: 0, landlock: 0, limits: Limits::None };
pub const DOCKER: Host = Host { user: 0, landlock: 6, limits: Limits::Docker };
pub const DOCKER_WITHOUT_LANDLOCK: Host = Host { landlock: 0, ..DOCKER };
/// A container that allows namespaces and masks parts of `/proc`, as podman's do.
pub const MASKED_PROC: Host = Host { user: 10001, landlock: 0, limits: Limits::MaskedProc };

#[derive(Clone, Copy, Debug)]
pub struct Host {
    /// Only root can become another user. Anyone else stays who they are.
    user: u32,
    /// The highest version that the kernel admits to, or 0 for none.
    landlock: i64,
    limits: Limits,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Limits {
    None,
    /// A user namespace can be made, but gives no rights.
    AppArmor,
    Docker,
    MaskedProc,
}

impl Host {
    #[track_caller]
    pub fn run(self, world: &World, arguments: &[&str]) -> Run {
        self.spawn(world, arguments).wait()
    }

    /// Starts nightcrew in `world`, which must be in `/var/tmp`. The world's `tmp` folder becomes `/tmp`, and its
    /// `hosts` file, if it has one, `/etc/hosts`.
    pub fn spawn(self, world: &World, arguments: &[&str]) -> Running {
        // The build folder may be closed to other users, so the binary is mounted here.
        world.write("../nightcrew", "");
        fs::create_dir_all(world.root().join("tmp")).unwrap();
        let user = geteuid().is_root().then_some(self.user);
        if let Some(user) = user {
            Run::of(world.program("chown").args(["-R", &format!("{user}:{user}")]).arg(world.root())).ok();
        }
        let mut command = world.program(world.root().join("nightcrew"));
        command.args(arguments);
        self.enter(&mut command, world, user);
        thread::scope(|scope| {
            let start = || {
                self.lower_landlock();
                Running::start(&mut command)
            };
            scope.spawn(start).join().unwrap()
        })
    }

    fn enter(self, command: &mut Command, world: &World, user: Option<u32>) {
        let maps = [("uid_map", geteuid().as_raw()), ("gid_map", getegid().as_raw())]
            .map(|(file, id)| (format!("/proc/self/{file}"), format!("{id} {id} 1")));
        let (mounts, filters) = (self.mounts(world), self.filters());
        let (root, repo) = (world.root().to_owned(), world.repo());
        let enter = move || {
            // SAFETY: the call takes a plain number.
            check(unsafe {
                libc::unshare(libc::CLONE_NEWNS | if user.is_none() { libc::CLONE_NEWUSER } else { 0 })
            })?;
            if user.is_none() {
                fs::write("/proc/self/setgroups", "deny")?;
                maps.iter().try_for_each(|(file, map)| fs::write(file, map))?;
            }
            rustix::process::chdir(&root)?;
            for (source, target, flags) in &mounts {
                rustix::fs::mkdir(target.as_c_str(), rustix::fs::Mode::RWXU).ok();
                let (source, options) =
                    (source.as_ptr(), if source.as_bytes() == b"devpts" { c"ptmxmode=666" } else { c"" });
                // SAFETY: every pointer is to a C string.
                check(unsafe {
                    libc::mount(source, target.as_ptr(), source, *flags, options.as_ptr().cast())
                })?;
            }
            if self.limits == Limits::Docker {
                fs::write("/run/.containerenv", "")?;
            }
            rustix::process::chdir(&repo)?;
            filters
                .iter()
                .try_for_each(|filter| seccompiler::apply_filter(filter))
                .map_err(|_| io::Error::last_os_error())?;
            // SAFETY: the calls take plain numbers and an empty list.
            user.map_or(Ok(()), |id| unsafe {
                check(libc::setgroups(0, std::ptr::null()) | libc::setgid(id) | libc::setuid(id))
            })
        };
        // SAFETY: the closure makes system calls, on paths that are short enough to need no allocation.
        unsafe { command.pre_exec(enter) };
    }

    /// Each with its source, target and flags. A relative source is in the world.
    fn mounts(self, world: &World) -> Vec<(CString, CString, libc::c_ulong)> {
        let (root, bind) = (world.root().to_str().unwrap(), libc::MS_BIND | libc::MS_REC);
        let binary = format!("{root}/nightcrew");
        let mut mounts = vec![("none", "/", libc::MS_REC | libc::MS_PRIVATE), (BINARY, &binary, bind)];
        // This machine's own sockets must not decide a test.
        let table = String::from_utf8_lossy(&fs::read("/proc/net/unix").unwrap()).into_owned();
        let sockets = table.lines().filter_map(|line| line.find(" /").map(|at| &line[at + 1..]));
        let is_covered =
            |path: &str| ["/tmp/", "/var/tmp/", "/run/", "/var/run/"].iter().any(|it| path.starts_with(it));
        let sockets = sockets.filter(|path| !is_covered(path) && Path::new(path).exists());
        mounts.extend(sockets.map(|path| ("/dev/null", path, bind)));
        mounts.extend(world.exists("../hosts").then_some(("hosts", "/etc/hosts", bind)));
        mounts.extend((self.limits == Limits::MaskedProc).then_some(("/dev/null", "/proc/loadavg", bind)));
        mounts.extend([("tmp", "/tmp", bind), ("tmpfs", "/run", 0), ("devpts", "/dev/pts", 0)]);
        mounts.extend([("tmpfs", "/var/tmp", 0), (".", root, bind)]);
        let c = |text: &str| CString::new(text).unwrap();
        mounts.into_iter().map(|(source, target, flags)| (c(source), c(target), flags)).collect()
    }

    fn filters(self) -> Vec<BpfProgram> {
        let always = |calls: &[c_long]| BTreeMap::from_iter(calls.iter().map(|&call| (call, Vec::new())));
        let mut refusals = Vec::new();
        if self.landlock == 0 {
            // The kernels without Landlock lack these newer calls too.
            let calls = [libc::SYS_landlock_create_ruleset, libc::SYS_mount_setattr, libc::SYS_close_range];
            refusals.push((always(&calls), libc::ENOSYS));
        }
        match self.limits {
            Limits::AppArmor => {
                refusals.push((always(&[libc::SYS_mount, libc::SYS_pivot_root]), libc::EACCES))
            }
            Limits::Docker => {
                let mut rules =
                    always(&[libc::SYS_mount, libc::SYS_pivot_root, libc::SYS_unshare, libc::SYS_setns]);
                let flag = libc::CLONE_NEWUSER.unsigned_abs().into();
                let new_user =
                    SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::MaskedEq(flag), flag);
                rules.insert(libc::SYS_clone, vec![SeccompRule::new(vec![new_user.unwrap()]).unwrap()]);
                refusals.extend([(rules, libc::EPERM), (always(&[libc::SYS_clone3]), libc::ENOSYS)]);
            }
            Limits::None | Limits::MaskedProc => {}
        }
        refusals
            .into_iter()
            .map(|(rules, error)| filter(rules, SeccompAction::Errno(error.unsigned_abs())))
            .collect()
    }

    /// Has a new thread answer the question for Landlock's version, for this thread and all that it starts.
    fn lower_landlock(self) {
        // SAFETY: with this flag the kernel reads no memory.
        let version = unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, 1) };
        if self.landlock == 0 || version <= self.landlock {
            return;
        }
        let asks = SeccompCondition::new(2, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, 1).unwrap();
        let rules = BTreeMap::from([(
            libc::SYS_landlock_create_ruleset,
            vec![SeccompRule::new(vec![asks]).unwrap()],
        )]);
        // The crate has no action for a listener, so another is put in its place.
        let mut code = filter(rules, SeccompAction::Log);
        for instruction in code.iter_mut().filter(|instruction| instruction.k == libc::SECCOMP_RET_LOG) {
            instruction.k = libc::SECCOMP_RET_USER_NOTIF;
        }
        let program =
            libc::sock_fprog { len: code.len().try_into().unwrap(), filter: code.as_mut_ptr().cast() };
        let (sender, receiver) = std::sync::mpsc::channel();
        // Started before the filter, which would otherwise stay in use for as long as this thread listens.
        thread::spawn(move || answer_with(self.landlock, &receiver.recv().unwrap()));
        rustix::thread::set_no_new_privs(true).unwrap();
        // SAFETY: the program outlives the call, and the descriptor that it returns is new.
        let listener = unsafe {
            let flags = libc::SECCOMP_FILTER_FLAG_NEW_LISTENER;
            let listener =
                libc::syscall(libc::SYS_seccomp, libc::SECCOMP_SET_MODE_FILTER, flags, &raw const program);
            assert!(listener >= 0, "{}", io::Error::last_os_error());
            OwnedFd::from_raw_fd(listener.try_into().unwrap())
        };
        sender.send(listener).unwrap();
    }
}

/// Answers until no process has the filter any more.
fn answer_with(version: i64, listener: &OwnedFd) {
    let mut poll = libc::pollfd { fd: listener.as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: each call is given the structure that it expects, for which zeros are valid.
    unsafe {
        while libc::poll(&raw mut poll, 1, -1) < 0 || poll.revents & libc::POLLHUP == 0 {
            let mut request: libc::seccomp_notif = std::mem::zeroed();
            if poll.revents != 0
                && libc::ioctl(poll.fd, libc::SECCOMP_IOCTL_NOTIF_RECV, &raw mut request) == 0
            {
                let response = libc::seccomp_notif_resp { id: request.id, val: version, error: 0, flags: 0 };
                libc::ioctl(poll.fd, libc::SECCOMP_IOCTL_NOTIF_SEND, &raw const response);
            }
        }
    }
}

fn filter(rules: BTreeMap<c_long, Vec<SeccompRule>>, action: SeccompAction) -> BpfProgram {
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    SeccompFilter::new(rules, SeccompAction::Allow, action, architecture).unwrap().try_into().unwrap()
}

fn check(returned: libc::c_int) -> io::Result<()> {
    if returned < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}
