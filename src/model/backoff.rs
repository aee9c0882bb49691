//! The waits between the tries of one call.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBackoff, ExponentialBuilder};

#[derive(Debug)]
pub struct Backoff(ExponentialBackoff);

impl Backoff {
    pub const FIRST: Duration = Duration::from_millis(500);
    /// About seven minutes in all. If three tries in ten fail, one call in twenty million gets this far.
    const TRIES: usize = 14;
    /// A mission asked to wait longer than this is better paused than holding a machine.
    const MAX_ASKED: Duration = Duration::from_secs(15 * 60);

    /// Jitter, which up to doubles a wait, stops agents that failed together from retrying together.
    pub fn new(first: Duration) -> Self {
        let delays =
            ExponentialBuilder::new().with_min_delay(first / 2).with_max_delay(first.saturating_mul(90));
        Self(delays.with_max_times(Self::TRIES - 1).with_jitter().build())
    }

    /// How long to wait after one more failure, never less than the server `asked`. `None` means to give up.
    pub fn next(&mut self, asked: Option<Duration>) -> Option<Duration> {
        let asked = asked.unwrap_or_default();
        self.0.next().filter(|_| asked <= Self::MAX_ASKED).map(|delay| delay.max(asked))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn backoff_grows_obeys_the_server_and_ends() {
        let mut backoff = Backoff::new(Backoff::FIRST);
        let waits: Vec<_> = std::iter::from_fn(|| backoff.next(None)).collect();
        assert_eq!(waits.len(), 13);
        assert!(waits[..7].is_sorted() && waits[0] <= Backoff::FIRST && waits[12] >= Duration::from_secs(45));

        let (minute, hour) = (Duration::from_secs(60), Duration::from_secs(3600));
        assert_eq!(Backoff::new(Backoff::FIRST).next(Some(minute)), Some(minute));
        assert_eq!(Backoff::new(Backoff::FIRST).next(Some(hour)), None);
    }
}
