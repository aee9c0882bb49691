//! The sandbox on Linux: an empty root in namespaces where they can be made, Landlock where the kernel has it,
//! and seccomp always. It needs one of the first two.
//!
//! Whatever runs in a new process before its program allocates nothing and takes no lock.

#![expect(unsafe_code, reason = "the sandbox is entered between clone and exec, by raw system calls")]

mod landlock;
mod mounts;
mod namespaces;
mod obstacle;
mod privileges;
mod root;
mod seccomp;
mod spawn;

use std::io;
use std::net::{SocketAddr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::process::Command;

use rustix::process::Pid;

use self::namespaces::{Failure, Namespaces};
use self::seccomp::Filter;
use self::spawn::{Program, Stack, vfork};
use super::{Error, KernelSupport, Policy};

const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

pub struct Prepared {
    namespaces: Option<Namespaces>,
    ruleset: Option<OwnedFd>,
    filter: Filter,
}

pub fn probe() -> Result<KernelSupport, Error> {
    seccomp::probe().map_err(|error| {
        if is_out_of_files(&error) {
            return Error::Setup { part: "filter", source: error };
        }
        Error::Unavailable(format!("seccomp fails with \"{error}\", so use another kernel"))
    })?;
    let landlock = landlock::version().unwrap_or(0);
    match namespaces::probe() {
        Ok(pid_namespace) => {
            // The first Landlock breaks build tools, and the empty root does not need it.
            Ok(KernelSupport {
                landlock: if landlock == 1 { 0 } else { landlock },
                obstacle: None,
                pid_namespace,
            })
        }
        Err(Failure::Using(source)) if is_out_of_files(&source) => {
            Err(Error::Setup { part: "namespaces", source })
        }
        Err(failure) => {
            tracing::debug!(?failure, "there are no namespaces");
            let obstacle = obstacle::diagnose(&failure);
            if landlock == 0 {
                return Err(Error::Unavailable(format!(
                    "it needs namespaces or a kernel with Landlock, and has neither; {obstacle}"
                )));
            }
            Ok(KernelSupport { landlock, obstacle: Some(obstacle), pid_namespace: false })
        }
    }
}

/// A lack of file descriptors must not pass for a lack of support in the kernel, which would weaken the sandbox.
fn is_out_of_files(error: &io::Error) -> bool {
    error.raw_os_error() == Some(libc::EMFILE)
}

impl Prepared {
    pub fn new(policy: &Policy, support: KernelSupport) -> Result<Self, Error> {
        let failed = |part| move |source| Error::Setup { part, source };
        let filter = Filter::new(policy, support).map_err(failed("seccomp filter"))?;
        let namespaces =
            support.has_namespaces().then(|| Namespaces::new(policy, support.pid_namespace, &filter));
        let namespaces = namespaces.transpose().map_err(failed("namespaces"))?;
        let own = namespaces.as_ref().map(Namespaces::own_paths).unwrap_or_default();
        let ruleset = (support.landlock > 0).then(|| landlock::ruleset(policy, support, &own));
        Ok(Self { namespaces, ruleset: ruleset.transpose().map_err(failed("Landlock rules"))?, filter })
    }

    pub fn spawn(
        &self,
        command: &Command,
        streams: &[OwnedFd; 3],
        prepare: fn() -> io::Result<()>,
    ) -> io::Result<Pid> {
        let (program, mut stack) = (Program::new(command)?, Stack::new());
        let start = || {
            prepare()?;
            self.enter()?;
            program.exec(streams.each_ref().map(AsFd::as_fd), &[])
        };
        // SAFETY: `start` makes system calls and allocates nothing.
        let child = unsafe {
            match &self.namespaces {
                // The flag makes it a child of this program, not of the process that lets it in.
                Some(namespaces) => namespaces.visit(|| vfork(libc::CLONE_PARENT, &mut stack, start)),
                None => vfork(0, &mut stack, start),
            }
        };
        child?.started()
    }

    /// Listens on the sandbox's own loopback.
    pub fn listen(&self, address: SocketAddr) -> io::Result<TcpListener> {
        self.namespaces.as_ref().ok_or(io::ErrorKind::Unsupported)?.listen(address)
    }

    pub fn init(&self) -> Option<Pid> {
        self.namespaces.as_ref()?.init()
    }

    fn enter(&self) -> io::Result<()> {
        self.namespaces.as_ref().map_or(Ok(()), Namespaces::join)?;
        privileges::renounce(self.namespaces.is_some())?;
        self.ruleset.as_ref().map_or(Ok(()), landlock::enforce)?;
        self.filter.enforce()
    }
}

/// The result of a raw system call.
fn check(returned: impl Into<i64>) -> io::Result<i32> {
    i32::try_from(returned.into()).ok().filter(|&value| value >= 0).ok_or_else(io::Error::last_os_error)
}
