//! Describes a child, and starts it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use tokio::process::{Child, ChildStdin, ChildStdout};

use super::capture::{Capture, Sink, Stream, Streams};
use super::running::{Service, Started};
use super::sandbox::{Network, Sandbox};
use super::tree::{self, ProcessTree};
use super::{Error, Output};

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
    sandbox: Option<(Arc<Sandbox>, Network)>,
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

    pub fn sandbox(mut self, sandbox: Arc<Sandbox>, network: Network) -> Self {
        self.sandbox = Some((sandbox, network));
        self
    }

    /// Runs the command to its end. Dropping the future kills it and all that it started.
    pub async fn run(mut self) -> Result<Output, Error> {
        let input = self.stdin.take();
        self.start(input.is_some())?.finish(input.unwrap_or_default(), self.timeout).await
    }

    /// Starts a child that communicates over its standard streams, with no deadline.
    pub fn serve(self) -> Result<(Service, ChildStdin, ChildStdout), Error> {
        let start = || {
            let (mut stderr, writer) = Stream::open(Sink::new(self.capture, None))?;
            let mut command = self.build();
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(writer);
            let mut tree = ProcessTree::start(command)?;
            let leader = tree.leader();
            let pipes = leader.stdin.take().zip(leader.stdout.take());
            let (stdin, stdout) = pipes.ok_or(io::ErrorKind::BrokenPipe)?;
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
            let mut command = self.build();
            command.stdin(if takes_input { Stdio::piped() } else { Stdio::null() });
            let (stdout, writer) = Stream::open(Sink::new(self.capture, self.spill_folder.clone()))?;
            let (stderr, stderr_writer) = if self.merge_stderr {
                (None, writer.try_clone()?)
            } else {
                let (stream, writer) = Stream::open(Sink::new(self.capture, None))?;
                (Some(stream), writer)
            };
            command.stdout(writer).stderr(stderr_writer);
            Ok(Started {
                program: self.name(),
                tree: ProcessTree::start(command)?,
                streams: Streams { stdout, stderr },
            })
        };
        start().map_err(|error| self.cannot_start(error))
    }

    fn build(&self) -> tokio::process::Command {
        let mut command = tokio::process::Command::new(&self.program);
        command.args(&self.args).env_clear().envs(&self.env);
        if let Some(folder) = &self.cwd {
            command.current_dir(folder);
        }
        if let Some((sandbox, network)) = &self.sandbox {
            sandbox.confine(&mut command, self.cwd.as_deref().unwrap_or(Path::new("/")), *network);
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
