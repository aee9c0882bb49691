//! Who pays for a call.

use super::message::Reply;
use crate::domain::budget::CostRange;
use crate::domain::event::Level;
use crate::domain::money::{Usage, Usd};

/// The caller's budget, and its way of telling the user what happens to a call.
pub trait Account {
    type Error;

    /// Sets money aside for one try, waiting for it if need be.
    async fn reserve(&mut self, ask: CostRange) -> Result<Usd, Self::Error>;

    /// Replaces the reservation with what the try cost.
    fn settle(&mut self, charge: Charge) -> Result<(), Self::Error>;

    /// The same warning may come many times.
    fn notify(&self, level: Level, text: String) -> Result<(), Self::Error>;
}

/// What one try cost.
#[derive(Clone, Debug)]
pub struct Charge {
    /// `PROVIDER/NAME`.
    pub model: String,
    pub cost: Usd,
    pub usage: Usage,
}

/// A reply whose charge the caller must still settle. It can store the reply first, so that a crash in between
/// overcharges one call instead of losing it.
pub struct PaidReply {
    pub reply: Reply,
    pub charge: Charge,
}
