//! How much a run may spend under the claim that it last pushed, and when it must push the next one.

use std::cell::Cell;

use tokio::sync::Notify;

use crate::domain::event::Event;
use crate::domain::money::Usd;

/// Without a claim, any amount is allowed.
#[derive(Default)]
pub(super) struct Allowance {
    grant: Cell<Option<Grant>>,
    /// The highest total that a waiting call needs.
    wanted: Cell<Usd>,
    pub due: Notify,
}

/// Totals of the mission's spending, calls in flight included.
#[derive(Clone, Copy)]
pub(super) struct Grant {
    pub ceiling: Usd,
    /// Renewing from here on keeps the agents from ever waiting for a push.
    renew_at: Usd,
}

impl Allowance {
    pub fn admits(&self, total: Usd) -> bool {
        let Some(grant) = self.grant.get() else { return true };
        if total > grant.renew_at {
            self.due.notify_one();
        }
        if total > grant.ceiling {
            self.wanted.set(self.wanted.get().max(total));
        }
        total <= grant.ceiling
    }

    /// The grant to claim next: `size` beyond what is `committed`, wanted or granted so far.
    pub fn next(&self, committed: Usd, size: Usd) -> Grant {
        let half = Usd::from_nanos(size.nanos() / 2);
        let renew_at = self
            .grant
            .get()
            .map_or(Usd::ZERO, |grant| grant.renew_at)
            .max(committed.max(self.wanted.get()) + half);
        Grant { ceiling: renew_at + half, renew_at }
    }

    pub fn set(&self, grant: Grant) {
        self.grant.set(Some(grant));
    }

    pub fn is_exhausted(&self) -> bool {
        self.grant.get().is_some_and(|grant| self.wanted.get() > grant.ceiling)
    }

    pub fn observe(&self, event: &Event) {
        match event {
            // Every call that waits is about to ask again.
            Event::Settled { .. } => self.wanted.set(Usd::ZERO),
            Event::Concluded { .. } => self.due.notify_one(),
            _ => {}
        }
    }
}
