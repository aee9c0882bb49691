//! Has the kernel kill a process group when this program ends, however it ends.
//!
//! A socket can be told to signal a process group when its peer closes. Both ends of a pair are told so, and
//! this program holds both, so whichever the kernel closes first triggers the other. A parent-death signal
//! would reach the first process only, and would come as soon as the thread that started it ended.

use std::io;
use std::os::unix::net::UnixStream;

use rustix::process::Pid;

/// Dropping this kills the group too. Only Linux can choose the signal, so elsewhere it does nothing.
pub struct Lifeline {
    _ends: [UnixStream; 2],
}

impl Lifeline {
    pub fn new(group: Pid) -> io::Result<Self> {
        let ends: [UnixStream; 2] = UnixStream::pair()?.into();
        if cfg!(target_os = "linux") {
            ends.iter().try_for_each(|end| kill_on_hangup(end, group))?;
        }
        Ok(Self { _ends: ends })
    }
}

#[expect(unsafe_code, reason = "no safe wrapper sets the owner and the signal of a file")]
fn kill_on_hangup(end: &UnixStream, group: Pid) -> io::Result<()> {
    use std::os::fd::AsRawFd;

    const F_SETSIG: libc::c_int = 10;
    let group = -group.as_raw_nonzero().get();
    for (command, value) in
        [(libc::F_SETOWN, group), (F_SETSIG, libc::SIGKILL), (libc::F_SETFL, libc::O_ASYNC)]
    {
        // SAFETY: each of these commands takes a plain number.
        if unsafe { libc::fcntl(end.as_raw_fd(), command, value) } < 0 {
            return Err(io::Error::last_os_error());
        }
    }
    Ok(())
}
