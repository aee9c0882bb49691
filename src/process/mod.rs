//! The one way to start a child: its own session, a deadline, an environment that holds only what the
//! caller names, bounded output and, for repository or model code, the sandbox.
//!
//! Whatever a command starts ends with it. Nothing else in the program may start a child in a session
//! of its own, because it would be mistaken for something a command left behind.

mod background;
mod capture;
mod command;
mod lifeline;
mod memory;
mod pid_log;
mod procfs;
mod running;
pub mod sandbox;
#[cfg(test)]
mod tests;
mod tree;
mod warm_shell;

use std::borrow::Cow;
use std::io;
use std::path::PathBuf;

use derive_more::Display;

pub use background::Background;
pub use capture::Capture;
pub use command::Command;
pub use pid_log::{end_leftovers, record_in};
pub use running::Service;
pub use warm_shell::WarmShell;

use crate::settings::ByteSize;

/// What a command did.
#[derive(Debug)]
pub struct Output {
    pub exit: Exit,
    /// Holds standard error too after [`Command::merge_stderr`].
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
    /// The file with all of `stdout`, if some was left out and [`Command::spill_into`] was given.
    pub spill: Option<PathBuf>,
}

/// How a command ended. Its text completes a sentence that starts with "the command".
#[derive(Clone, Copy, Debug, PartialEq, Eq, Display)]
pub enum Exit {
    #[display("exited with status {_0}")]
    Code(i32),
    #[display("was killed by signal {_0}")]
    Signal(i32),
    #[display("timed out")]
    TimedOut,
    /// It was ended for printing more than its [`Capture`] allows.
    #[display("was ended for printing too much")]
    Flooded,
    /// It was ended for using more memory than this limit.
    #[display("was ended for using more memory than the `memory-limit` of {_0}")]
    OutOfMemory(ByteSize),
}

/// Why a command has no [`Exit`].
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot start `{program}`: {source}; {}", crate::files::remedy(source).unwrap_or("check that it is installed and on PATH"))]
    Start { program: String, source: io::Error },
    #[error("cannot start `{program}`: the folder {} does not exist", folder.display())]
    NoFolder { program: String, folder: PathBuf },
    #[error("lost track of `{program}`: {source}")]
    Lost { program: String, source: io::Error },
    #[error("cannot write the list of commands in {}: {source}", path.display())]
    PidLog { path: PathBuf, source: io::Error },
}

impl Output {
    pub fn success(&self) -> bool {
        self.exit == Exit::Code(0)
    }

    pub fn stdout_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stdout)
    }

    pub fn stderr_text(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.stderr)
    }
}
