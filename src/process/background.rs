//! A command that runs while its caller does other things, and whose output is taken piece by piece.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::Receiver;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::capture::Sink;
use super::running::Started;
use super::tree::ProcessTree;
use super::{Capture, Command, Error, Exit};

/// The time between TERM and KILL, and the longest wait for the last of the output.
const GRACE: Duration = Duration::from_secs(2);

/// Dropping this kills the command and all that it started.
pub struct Background {
    state: State,
    unread: Arc<Mutex<Sink>>,
    reader: JoinHandle<()>,
    capture: Capture,
    spill_folder: PathBuf,
}

enum State {
    Running(Box<ProcessTree>),
    Ended(Exit),
}

impl Background {
    /// `capture` and `spill_folder` apply to each piece of the output. Standard error is part of it.
    pub fn start(command: Command, capture: Capture, spill_folder: &Path) -> Result<Self, Error> {
        let Started { tree, streams, .. } = command.merge_stderr().start(false)?;
        let unread = Arc::new(Mutex::new(Sink::new(capture, Some(spill_folder.to_owned()))));
        let reader = tokio::spawn(read(streams.stdout.pipe, Arc::clone(&unread)));
        let state = State::Running(Box::new(tree));
        Ok(Self { state, unread, reader, capture, spill_folder: spill_folder.to_owned() })
    }

    /// How the command ended, if it does so within `limit`. Nothing that it started is left by then.
    pub async fn wait(&mut self, limit: Duration) -> Option<Exit> {
        let exit = match &self.state {
            State::Ended(exit) => return Some(*exit),
            State::Running(tree) => timeout(limit, tree.wait()).await.ok()?.ok()?,
        };
        Some(self.end(exit).await)
    }

    /// Ends the command, TERM first.
    pub async fn stop(&mut self) {
        if let State::Running(tree) = &self.state {
            tree.terminate();
        }
        if self.wait(GRACE).await.is_none() {
            self.end(Exit::Signal(libc::SIGKILL)).await;
        }
    }

    /// What it has printed since the last call, and the file that has all of that if some is left out.
    pub fn take_output(&mut self) -> (Vec<u8>, Option<PathBuf>) {
        let empty = Sink::new(self.capture, Some(self.spill_folder.clone()));
        std::mem::replace(&mut *lock(&self.unread), empty).finish()
    }

    async fn end(&mut self, exit: Exit) -> Exit {
        let exit = if lock(&self.unread).is_over_limit() { Exit::Flooded } else { exit };
        self.state = State::Ended(exit);
        timeout(GRACE, &mut self.reader).await.ok();
        exit
    }
}

/// Closes the pipe on a command that prints too much, which ends it at its next write.
async fn read(mut pipe: Receiver, unread: Arc<Mutex<Sink>>) {
    let mut buffer = vec![0; 16 * 1024];
    while let Ok(length @ 1..) = pipe.read(&mut buffer).await {
        let mut unread = lock(&unread);
        unread.push(&buffer[..length]);
        if unread.is_over_limit() {
            return;
        }
    }
}

fn lock(sink: &Mutex<Sink>) -> MutexGuard<'_, Sink> {
    sink.lock().unwrap_or_else(PoisonError::into_inner)
}
