//! What stops a mission from outside: a signal, its deadline, or `nightcrew cancel`.

use std::future::pending;
use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use crate::app::{App, Error, Result};
use crate::domain::event::{Pause, Stop};
use crate::mission::Folder;

/// The most time that is held back from a deadline for saving the work.
const WIND_DOWN: Duration = Duration::from_secs(10);
/// How long after a signal a server is still waited for. GitHub gives a cancelled job 7.5 s.
const GRACE: Duration = Duration::from_millis(6500);

pub struct Interrupts {
    since: Instant,
    /// The first signal's name, and when it came.
    signal: watch::Receiver<Option<(&'static str, Instant)>>,
}

impl Interrupts {
    /// From now on the deadline runs, a signal pauses instead of killing, and a second one ends the process.
    pub fn listen(app: &App) -> Result<Self> {
        let listen = |kind| {
            signal(kind).map_err(|error| Error::could_not_run(format!("cannot handle signals: {error}")))
        };
        let (mut interrupt, mut terminate) =
            (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
        let mut hangup = is_hangup_wanted().then(|| listen(SignalKind::hangup())).transpose()?;
        let (sender, signal) = watch::channel(None);
        let frontend = app.frontend.clone();
        tokio::task::spawn_local(async move {
            let mut next = async |is_first: bool| {
                tokio::select! {
                // A closing terminal sends it twice, which is no request to abort.
                Some(_) = OptionFuture::from(hangup.as_mut().map(Signal::recv)), if is_first => "SIGHUP",
                                    _ = interrupt.recv() => "SIGINT",
                                    _ = terminate.recv() => "SIGTERM",
                                }
            };
            sender.send_replace(Some((next(true).await, Instant::now())));
            next(false).await;
            frontend.abort();
        });
        Ok(Self { since: Instant::now(), signal })
    }

    /// When the work must stop, to be saved within `deadline`.
    pub fn due(&self, deadline: Option<Duration>) -> Option<Instant> {
        deadline.and_then(|limit| self.since.checked_add(limit - (limit / 10).min(WIND_DOWN)))
    }

    /// Waits for the first reason to stop.
    pub async fn first(&self, folder: &Folder, due: Option<Instant>) -> Stop {
        let expiry = async {
            match due {
                Some(due) => sleep_until(due).await,
                None => pending().await,
            }
        };
        tokio::select! {
            (name, _) = self.signalled() => Stop::paused(Pause::Signal, format!("the runner was sent {name}")),
            () = expiry => Stop::paused(Pause::Deadline, "the deadline came"),
            () = folder.cancel_requested() => Stop::cancelled(),
        }
    }

    /// For steps outside the mission that wait for a server: gives up on one that outlasts a signal's grace.
    pub async fn unless_overdue<T>(&self, doing: &str, step: impl Future<Output = Result<T>>) -> Result<T> {
        let overdue = async {
            let (name, at) = self.signalled().await;
            sleep_until(at + GRACE).await;
            name
        };
        tokio::select! {
            biased;
            name = overdue => Err(Error::could_not_run(format!(
                "the runner was sent {name}, and ran out of time while {doing}; run the job again"
            ))),
            done = Box::pin(step) => done,
        }
    }

    async fn signalled(&self) -> (&'static str, Instant) {
        let first = self.signal.clone().wait_for(Option::is_some).await.ok().and_then(|first| *first);
        match first {
            Some(first) => first,
            None => pending().await,
        }
    }
}

/// `nohup` starts a program with the signal ignored, and listening would undo that.
fn is_hangup_wanted() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored =
        status.lines().find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
    ignored.is_some_and(|signals| signals & 1 == 0)
}
