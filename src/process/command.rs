//! Describes a child, and starts it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::process::Child;

use super::capture::{Capture, Sink, Stream, Streams};
use super::running::{Service, Started};
use super::sandbox::Sandbox;
use super::tree::{self, ProcessTree};
use super::{Error, Output};
use crate::settings::ByteSize;

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30 * 60);
const DEFAULT_CAPTURE: Capture = Capture::HeadAndTail(32 * 1024);
/// With a trap set a shell does not exec its last command, so it stays to reap adopted orphans.
pub(super) const NO_EXEC: &str = "trap : EXIT";

/// A child to start. By default it has no variables, no input and 30 minutes, and 32 KiB of each of its
/// streams are captured.
#[must_use]
pub struct Command {
    program: OsString,
    args: Vec<OsString>,
    cwd: Option<PathBuf>,
    env: BTreeMap<OsString, OsString>,
    stdin: Option<Vec<u8>>,
    timeout: Duration,
    capture: Capture,
    merge_stderr: bool,
    spill_folder: Option<PathBuf>,
    sandbox: Option<Arc<Sandbox>>,
    memory_limit: Option<ByteSize>,
}

impl Command {
    /// `program` is looked up on the `PATH` given to [`Command::env`].
    pub fn new(program: impl Into<OsString>) -> Self {
        Self {
            program: program.into(),
            args: Vec::new(),
            cwd: None,
            env: BTreeMap::new(),
            stdin: None,
            timeout: DEFAULT_TIMEOUT,
            capture: DEFAULT_CAPTURE,
            merge_stderr: false,
            spill_folder: None,
            sandbox: None,
            memory_limit: None,
        }
    }

    /// Runs `text` with bash, or with sh on a machine that has no bash.
    pub fn shell(text: &str) -> Self {
        Self::bare_shell().arg("-c").arg(format!("{NO_EXEC}; {text}"))
    }

    /// The same shell with nothing to run yet, for a `WarmShell`.
    pub fn bare_shell() -> Self {
        let shell = if Path::new("/bin/bash").exists() { "/bin/bash" } else { "/bin/sh" };
        // Without SHELL, bash looks the user up on every start.
        Self::new(shell).env("SHELL", shell)
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn cwd(mut self, folder: impl Into<PathBuf>) -> Self {
        self.cwd = Some(folder.into());
        self
    }

    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.envs([(name, value)])
    }

    pub fn envs(mut self, vars: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) -> Self {
        self.env.extend(vars.into_iter().map(|(name, value)| (name.as_ref().into(), value.as_ref().into())));
        self
    }

    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }

    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    pub fn capture(mut self, capture: Capture) -> Self {
        self.capture = capture;
        self
    }

    /// Sends standard error down the pipe of standard output, which keeps their order.
    pub fn merge_stderr(mut self) -> Self {
        self.merge_stderr = true;
        self
    }

    /// Saves standard output to a new file in `folder` if it outgrows [`Capture::HeadAndTail`].
    pub fn spill_into(mut self, folder: impl Into<PathBuf>) -> Self {
        self.spill_folder = Some(folder.into());
        self
    }

    pub fn sandbox(mut self, sandbox: Option<Arc<Sandbox>>) -> Self {
        self.sandbox = sandbox;
        self
    }

    /// The most memory that the command may use together with all that it starts.
    pub fn memory_limit(mut self, limit: Option<ByteSize>) -> Self {
        self.memory_limit = limit;
        self
    }

    /// Runs the command to its end. Dropping the future kills it and all that it started.
    pub async fn run(mut self) -> Result<Output, Error> {
        let input = self.stdin.take();
        self.start(input.is_some())?.finish(input.unwrap_or_default(), self.timeout).await
    }

    /// Starts a child that communicates over its standard streams, with no deadline.
    pub fn serve(self) -> Result<(Service, Sender, Receiver), Error> {
        let start = || {
            let (mut stderr, writer) = Stream::open(Sink::new(self.capture, None))?;
            let ((stdin, input), (stdout, output)) = (input_pipe()?, io::pipe()?);
            let stdout = Receiver::from_owned_fd(stdout.into())?;
            let tree = self.spawn([input, output.into(), writer.into()])?;
            let stderr = tokio::spawn(async move {
                // A service may log for hours, so its output has no limit.
                while stderr.read().await {}
                stderr.sink.finish().0
            });
            Ok((Service { tree, stderr }, stdin, stdout))
        };
        start().map_err(|error| self.cannot_start(error))
    }

    /// Starts a child that outlives this program, with both streams going to `log`.
    pub fn detach(self, log: File) -> Result<Child, Error> {
        let start = || {
            let mut command = self.build();
            command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log);
            tree::detach(command)
        };
        start().map_err(|error| self.cannot_start(error))
    }

    pub(super) fn start(&self, takes_input: bool) -> Result<Started, Error> {
        let start = || {
            let (stdin, input) = if takes_input {
                input_pipe().map(|(stdin, input)| (Some(stdin), input))?
            } else {
                (None, File::open("/dev/null")?.into())
            };
            let (stdout, writer) = Stream::open(Sink::new(self.capture, self.spill_folder.clone()))?;
            let (stderr, stderr_writer) = if self.merge_stderr {
                (None, writer.try_clone()?)
            } else {
                let (stream, writer) = Stream::open(Sink::new(self.capture, None))?;
                (Some(stream), writer)
            };
            let tree = self.spawn([input, writer.into(), stderr_writer.into()])?;
            Ok(Started { program: self.name(), tree, stdin, streams: Streams { stdout, stderr } })
        };
        start().map_err(|error| self.cannot_start(error))
    }

    fn spawn(&self, streams: [OwnedFd; 3]) -> io::Result<ProcessTree> {
        ProcessTree::start(self.build(), streams, self.sandbox.clone(), self.memory_limit)
    }

    fn build(&self) -> std::process::Command {
        let mut command = std::process::Command::new(&self.program);
        command.args(&self.args).env_clear().envs(&self.env);
        if let Some(folder) = &self.cwd {
            command.current_dir(folder);
        }
        command
    }

    fn cannot_start(&self, source: io::Error) -> Error {
        match &self.cwd {
            Some(folder) if !folder.is_dir() => {
                Error::NoFolder { program: self.name(), folder: folder.clone() }
            }
            _ => Error::Start { program: self.name(), source },
        }
    }

    fn name(&self) -> String {
        self.program.to_string_lossy().into_owned()
    }
}

/// Our end of a child's standard input, and the child's.
fn input_pipe() -> io::Result<(Sender, OwnedFd)> {
    let (reader, writer) = io::pipe()?;
    Ok((Sender::from_owned_fd(writer.into())?, reader.into()))
}
