//! Starts processes without copying this program's memory.
//!
//! To enter a PID namespace takes two new processes, and with `fork` that would be a third of what a turn costs.
//! A child made here borrows our memory, as after `vfork`, until it starts a program or ends.

use std::convert::Infallible;
use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;
use std::{io, ptr};

use rustix::io::retry_on_intr;
use rustix::process::{Pid, WaitOptions, waitpid};

use super::check;

const STACK_BYTES: usize = 96 * 1024;
const LAST_SIGNAL: c_int = 64;

/// A child's stack.
pub struct Stack(Box<[MaybeUninit<u128>]>);

/// A child that has started a program or ended.
pub struct Child<T> {
    pub pid: Pid,
    /// `None` if its function did not return.
    pub returned: Option<T>,
}

/// A command as `execve` takes it.
pub struct Program {
    /// Where the program may be, in the order of `PATH`.
    candidates: Vec<CString>,
    arguments: Strings,
    variables: Strings,
    cwd: CString,
}

/// C strings, and a null-terminated list of pointers to them.
struct Strings {
    _owned: Vec<CString>,
    pointers: Vec<*const c_char>,
}

/// Calls `body` in a new process that is made with `flags`, and waits until it returns or starts a program.
///
/// # Safety
///
/// `body` shares our memory and may be killed at any point, so it must not allocate, take a lock or panic.
pub unsafe fn vfork<T>(flags: c_int, stack: &mut Stack, mut body: impl FnMut() -> T) -> io::Result<Child<T>> {
    extern "C" fn trampoline(call: *mut c_void) -> c_int {
        // SAFETY: the pointer is to `call` below, whose thread waits meanwhile.
        unsafe { (*call.cast::<&mut dyn FnMut()>())() };
        0
    }
    let mut returned = None;
    let mut call: &mut dyn FnMut() = &mut || returned = Some(body());
    let flags = flags | libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // One of our signal handlers must not run in the child.
    let before = set_signal_mask(&signals(libc::sigfillset));
    // SAFETY: the stack is the child's alone, and it and `call` outlive the wait that `CLONE_VFORK` implies.
    let pid = check(unsafe {
        libc::clone(trampoline, stack.0.as_mut_ptr_range().end.cast(), flags, (&raw mut call).cast())
    });
    set_signal_mask(&before);
    Ok(Child { pid: Pid::from_raw(pid?).ok_or(io::ErrorKind::InvalidData)?, returned })
}

impl Stack {
    pub fn new() -> Self {
        Self(Box::new_uninit_slice(STACK_BYTES / size_of::<u128>()))
    }
}

impl<T> Child<io::Result<T>> {
    /// The result of a child that was to return one.
    pub fn result(self) -> io::Result<T> {
        reap(self.pid);
        self.returned.unwrap_or_else(|| Err(io::ErrorKind::Interrupted.into()))
    }
}

impl Child<io::Result<Infallible>> {
    /// The id of a child that was to start a program.
    pub fn started(self) -> io::Result<Pid> {
        let Some(Err(error)) = self.returned else { return Ok(self.pid) };
        reap(self.pid);
        Err(error)
    }
}

impl Program {
    /// Only the variables that `command` sets itself are passed.
    pub fn new(command: &Command) -> io::Result<Self> {
        let program = command.get_program();
        let variables = || command.get_envs().filter_map(|(name, value)| Some((name, value?)));
        let candidates = if program.as_bytes().contains(&b'/') {
            vec![program.into()]
        } else {
            let path = variables().find(|(name, _)| *name == "PATH").map(|(_, value)| value);
            let folders = std::env::split_paths(path.unwrap_or("/usr/bin:/bin".as_ref()));
            folders.map(|folder| folder.join(program)).collect()
        };
        let assignment = |(name, value): (&OsStr, &OsStr)| [name, value].join(OsStr::new("="));
        Ok(Self {
            candidates: candidates.iter().map(c_string).collect::<Result<_, _>>()?,
            arguments: Strings::new([program].into_iter().chain(command.get_args()))?,
            variables: Strings::new(variables().map(assignment))?,
            cwd: c_string(command.get_current_dir().unwrap_or(Path::new("/")))?,
        })
    }

    /// Replaces this process, which [`vfork`] made, with the program. It gets the default handling of every
    /// signal that is not `ignored`.
    pub fn exec(&self, streams: [BorrowedFd<'_>; 3], ignored: &[c_int]) -> io::Result<Infallible> {
        for signal in 1..=LAST_SIGNAL {
            let handling = if ignored.contains(&signal) { libc::SIG_IGN } else { libc::SIG_DFL };
            // SAFETY: the call takes plain numbers, and only fails for a signal that cannot be handled.
            unsafe { libc::signal(signal, handling) };
        }
        rustix::process::chdir(self.cwd.as_c_str())?;
        for (number, stream) in (0..).zip(streams) {
            // SAFETY: this process has a table of descriptors of its own.
            check(unsafe { libc::dup2(stream.as_raw_fd(), number) })?;
        }
        set_signal_mask(&signals(libc::sigemptyset));
        let mut failure = io::Error::from_raw_os_error(libc::ENOENT);
        for path in &self.candidates {
            // SAFETY: the path is a C string, and both lists are of C strings and end in null.
            unsafe {
                libc::execve(
                    path.as_ptr(),
                    self.arguments.pointers.as_ptr(),
                    self.variables.pointers.as_ptr(),
                )
            };
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::NotFound {
                failure = error;
            }
        }
        Err(failure)
    }
}

impl Strings {
    fn new(texts: impl Iterator<Item = impl AsRef<OsStr>>) -> io::Result<Self> {
        let owned: Vec<_> = texts.map(c_string).collect::<Result<_, _>>()?;
        let pointers = owned.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect();
        Ok(Self { _owned: owned, pointers })
    }
}

pub fn reap(child: Pid) {
    retry_on_intr(|| waitpid(Some(child), WaitOptions::empty())).ok();
}

fn c_string(text: impl AsRef<OsStr>) -> io::Result<CString> {
    Ok(CString::new(text.as_ref().as_bytes())?)
}

fn signals(fill: unsafe extern "C" fn(*mut libc::sigset_t) -> c_int) -> libc::sigset_t {
    // SAFETY: a set of zeros is valid, and `fill` only writes to it.
    unsafe {
        let mut set = std::mem::zeroed();
        fill(&raw mut set);
        set
    }
}

/// Returns the mask that this thread had.
fn set_signal_mask(mask: &libc::sigset_t) -> libc::sigset_t {
    let mut before = *mask;
    // SAFETY: both sets are valid and outlive the call.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, mask, &raw mut before) };
    before
}
