//! A child that has started, and how to wait for it or stop it.

use std::convert::Infallible;
use std::time::Duration;

use tokio::io::AsyncWriteExt;
use tokio::net::unix::pipe::Sender;
use tokio::task::JoinHandle;
use tokio::time::timeout;

use super::capture::{Streams, TooMuchOutput};
use super::tree::ProcessTree;
use super::{Error, Exit, Output};

/// The time between TERM and KILL, and the longest wait for a pipe that another process holds open.
const GRACE: Duration = Duration::from_secs(2);

/// Dropping this kills the child and all that it started.
pub(super) struct Started {
    pub program: String,
    pub tree: ProcessTree,
    pub stdin: Option<Sender>,
    pub streams: Streams,
}

/// A long-lived child. Dropping this kills it and all that it started.
pub struct Service {
    pub(super) tree: ProcessTree,
    pub(super) stderr: JoinHandle<Vec<u8>>,
}

impl Started {
    /// Gives the child its `input`, if it takes any, and the time `limit` to end in.
    pub async fn finish(self, input: Vec<u8>, limit: Duration) -> Result<Output, Error> {
        let Self { program, tree, stdin, mut streams } = self;
        let watch = async {
            tokio::select! {
                exit = tree.wait() => exit,
                Err(TooMuchOutput) = streams.drain() => Ok(Exit::Flooded),
                never = feed(stdin, input) => match never {},
            }
        };
        let exit = timeout(limit, watch).await.unwrap_or(Ok(Exit::TimedOut));
        let mut exit = exit.map_err(|source| Error::Lost { program, source })?;
        if exit == Exit::TimedOut {
            tree.terminate();
            timeout(GRACE, async { tokio::join!(tree.wait(), streams.drain()) }).await.ok();
        }
        drop(tree);
        if let Ok(Err(TooMuchOutput)) = timeout(GRACE, streams.drain()).await {
            exit = Exit::Flooded;
        }
        let (stdout, spill) = streams.stdout.sink.finish();
        let stderr = streams.stderr.map(|stream| stream.sink.finish().0).unwrap_or_default();
        Ok(Output { exit, stdout, stderr, spill })
    }
}

impl Service {
    /// Ends the child, TERM first, and returns what it wrote to standard error.
    pub async fn stop(self) -> String {
        self.tree.terminate();
        timeout(GRACE, self.tree.wait()).await.ok();
        drop(self.tree);
        let stderr = timeout(GRACE, self.stderr).await.ok().and_then(Result::ok).unwrap_or_default();
        String::from_utf8_lossy(&stderr).into_owned()
    }
}

async fn feed(pipe: Option<Sender>, bytes: Vec<u8>) -> Infallible {
    if let Some(mut pipe) = pipe {
        // A child is free to leave its input unread.
        pipe.write_all(&bytes).await.ok();
    }
    std::future::pending().await
}
