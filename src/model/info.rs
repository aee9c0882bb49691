//! One model's prices and limits: the built-in table's, with the user's settings on top.

use std::num::NonZeroU32;
use std::time::SystemTime;

use super::Error;
use super::catalog::Row;
use super::price::Prices;
use crate::domain::money::Usd;
use crate::settings::{Effort, Environment};

/// As much as the most expensive of the current general models, per million tokens.
const GUESSED_PRICE: (Usd, Usd) = (Usd::from_nanos(8_000_000_000), Usd::from_nanos(40_000_000_000));
const CACHE_WRITE_FACTOR: f64 = 1.25;
/// Far below what most listed models allow, since the whole cap is reserved for every call.
const LISTED_CAP: u32 = 32_000;
const UNLISTED_CAP: u32 = 8_192;
const UNLISTED_MAX_OUTPUT: u32 = 32_768;
const UNLISTED_WINDOW: u64 = 128_000;

/// How a provider charges for a model that is not in the table.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Billing {
    Free,
    Tokens,
    /// As `Tokens`, with a surcharge on those written to the prompt cache.
    TokensAndCacheWrites,
}

#[derive(Clone, Debug)]
pub struct ModelInfo {
    /// The prices that apply until any of `price_changes` does.
    prices: Prices,
    price_changes: Vec<(SystemTime, Prices)>,
    /// Nobody said what the model costs.
    pub guessed: bool,
    pub window: u64,
    /// The output cap to start with.
    pub usual_cap: u32,
    pub max_output: u32,
    row: Option<Row>,
}

impl ModelInfo {
    /// From a model's `rows` of the table, if it has any. The user's `price` replaces the listed ones.
    pub fn new(rows: &[Row], billing: Billing, price: Option<(Usd, Usd)>) -> Self {
        let now = SystemTime::now();
        let row =
            rows.iter().rfind(|row| row.from <= now).or(rows.first()).filter(|_| billing != Billing::Free);
        let Some(row) = row else { return Self::unlisted(billing, price) };
        let (prices, price_changes) = match price {
            Some((input, output)) => (row.prices.replaced(input, output), Vec::new()),
            None => (row.prices, rows.iter().map(|row| (row.from, row.prices)).collect()),
        };
        Self {
            prices,
            price_changes,
            guessed: false,
            window: row.window,
            usual_cap: row.max_output.min(LISTED_CAP),
            max_output: row.max_output,
            row: Some(row.clone()),
        }
    }

    pub fn unlisted(billing: Billing, price: Option<(Usd, Usd)>) -> Self {
        let known = price.or((billing == Billing::Free).then_some((Usd::ZERO, Usd::ZERO)));
        let (input, output) = known.unwrap_or(GUESSED_PRICE);
        let factor = if billing == Billing::TokensAndCacheWrites { CACHE_WRITE_FACTOR } else { 1.0 };
        Self {
            prices: Prices::flat(input, output, factor),
            price_changes: Vec::new(),
            guessed: known.is_none(),
            window: UNLISTED_WINDOW,
            usual_cap: UNLISTED_CAP,
            max_output: UNLISTED_MAX_OUTPUT,
            row: None,
        }
    }

    /// Takes the limits that the user's variables set.
    pub fn with_limits(mut self, environment: &Environment) -> Result<Self, Error> {
        let tokens = |variable| {
            let parsed = environment.var(variable).map(|text| text.trim().parse().map(NonZeroU32::get));
            parsed.transpose().map_err(|cause| Error::Tokens { variable, cause })
        };
        self.window = tokens("NIGHTCREW_MODEL_WINDOW")?.map_or(self.window, u64::from);
        if let Some(cap) = tokens("NIGHTCREW_MODEL_OUTPUT")? {
            (self.usual_cap, self.max_output) = (cap, cap);
        }
        Ok(self)
    }

    /// A mission may run past the day on which a price changes, so each call asks again.
    pub fn prices_at(&self, time: SystemTime) -> Prices {
        self.price_changes.iter().rfind(|(from, _)| *from <= time).map_or(self.prices, |(_, prices)| *prices)
    }

    /// The level to send for the one that is `wanted`. A model that is not listed is sent that very one.
    pub fn effort(&self, wanted: Effort) -> Option<Effort> {
        self.row.as_ref().map_or(Some(wanted), |row| row.effort(wanted))
    }

    pub fn takes_images(&self) -> bool {
        self.row.as_ref().is_none_or(|row| row.takes_images)
    }
}
