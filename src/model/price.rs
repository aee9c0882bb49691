//! What a model costs and how much it holds, from `prices.toml` and the `price` setting.

use std::sync::LazyLock;

use serde::Deserialize;

use super::provider::{Billing, Provider};
use crate::domain::money::{Usage, Usd};

const MILLION: u128 = 1_000_000;
const CACHE_WRITE_FACTOR: f64 = 1.25;
/// Far below what listed models allow: the whole cap is reserved for every call.
const LISTED_OUTPUT: u32 = 32_000;
const UNLISTED_OUTPUT: u32 = 8_192;
const UNLISTED_WINDOW: u64 = 128_000;

/// A model's prices and limits.
#[derive(Clone, Copy, Debug)]
pub struct ModelInfo {
    /// For a prompt that is not long.
    pub rates: Rates,
    long: Option<Long>,
    /// Nobody said what the model costs.
    pub guessed: bool,
    pub window: u64,
    pub max_output: u32,
}

/// Prices per million tokens. A cache write is never cheaper, nor a read more expensive, than plain input.
#[derive(Clone, Copy, Debug)]
pub struct Rates {
    pub input: Usd,
    pub output: Usd,
    cache_read: Usd,
    cache_write: Usd,
}

impl ModelInfo {
    /// The prices and limits of `id` at `provider`; a `price` from the user replaces the listed one.
    pub fn of(provider: &Provider, id: &str, price: Option<(Usd, Usd)>) -> Self {
        if provider.billing == Billing::Free {
            return Self::local(price);
        }
        let row = TABLE.find(id);
        let known = price.or(row.map(Row::price));
        let mut info = Self::local(Some(known.unwrap_or_else(|| TABLE.highest())));
        info.guessed = known.is_none();
        if provider.billing == Billing::TokensAndCacheWrites {
            info.rates.cache_write = times(info.rates.input, CACHE_WRITE_FACTOR);
        }
        if let Some(row) = row {
            info.rates.cache_read = times(info.rates.input, row.cache_read / row.input);
            info.long = row.long;
            info.window = row.window;
            info.max_output = LISTED_OUTPUT;
        }
        info
    }

    /// Free, unless the user gives a price.
    pub fn local(price: Option<(Usd, Usd)>) -> Self {
        let (input, output) = price.unwrap_or_default();
        let rates = Rates { input, output, cache_read: input, cache_write: input };
        Self { rates, long: None, guessed: false, window: UNLISTED_WINDOW, max_output: UNLISTED_OUTPUT }
    }

    /// The rates of a call whose prompt has so many tokens.
    pub fn rates(&self, prompt: u64) -> Rates {
        let Some(long) = self.long.filter(|long| prompt > long.above) else { return self.rates };
        Rates {
            input: times(self.rates.input, long.input),
            output: times(self.rates.output, long.output),
            cache_read: times(self.rates.cache_read, long.input),
            cache_write: times(self.rates.cache_write, long.input),
        }
    }
}

impl Rates {
    pub fn cost(&self, usage: &Usage) -> Usd {
        let part = |tokens: u64, rate: Usd| {
            let nanos = (u128::from(tokens) * u128::from(rate.nanos())).div_ceil(MILLION);
            Usd::from_nanos(nanos.try_into().unwrap_or(u64::MAX))
        };
        part(usage.input, self.input)
            + part(usage.output, self.output)
            + part(usage.cache_read, self.cache_read)
            + part(usage.cache_write, self.cache_write)
    }

    /// How many output tokens `amount` buys after paying for `prompt`; `None` if it does not cover that.
    pub fn affordable_output(&self, prompt: &Usage, amount: Usd) -> Option<u128> {
        let left = amount.nanos().checked_sub(self.cost(prompt).nanos())?;
        Some((u128::from(left) * MILLION).checked_div(self.output.nanos().into()).unwrap_or(u128::MAX))
    }
}

static TABLE: LazyLock<Table> =
    LazyLock::new(|| toml::from_str(include_str!("prices.toml")).expect("a test reads the built-in prices"));

#[derive(Deserialize)]
struct Table {
    model: Vec<Row>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
struct Row {
    names: Vec<String>,
    input: f64,
    output: f64,
    cache_read: f64,
    window: u64,
    long: Option<Long>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
struct Long {
    above: u64,
    input: f64,
    output: f64,
}

impl Table {
    /// Gateways put the vendor in front and write dots for dashes; snapshots end in a date.
    fn find(&self, id: &str) -> Option<&Row> {
        let id = id.rsplit('/').next().unwrap_or(id).replace('.', "-");
        let is_date =
            |end: &str| end.starts_with("-20") && end.bytes().all(|b| b.is_ascii_digit() || b == b'-');
        let matches = |name: &String| id.strip_prefix(name).is_some_and(|end| end.is_empty() || is_date(end));
        self.model.iter().find(|row| row.names.iter().any(matches))
    }

    fn highest(&self) -> (Usd, Usd) {
        let prices = self.model.iter().map(Row::price);
        prices.fold((Usd::ZERO, Usd::ZERO), |most, price| (most.0.max(price.0), most.1.max(price.1)))
    }
}

impl Row {
    fn price(&self) -> (Usd, Usd) {
        (dollars(self.input), dollars(self.output))
    }
}

fn times(amount: Usd, factor: f64) -> Usd {
    dollars(amount.dollars() * factor)
}

fn dollars(amount: f64) -> Usd {
    Usd::from_dollars(amount).unwrap_or(Usd::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_can_be_found_and_keeps_the_order_that_the_worst_case_relies_on() {
        for row in &TABLE.model {
            assert!(0.0 < row.cache_read && row.cache_read <= row.input, "{:?}", row.names);
            assert!(row.long.is_none_or(|long| long.input >= 1.0 && long.output >= 1.0), "{:?}", row.names);
            for name in &row.names {
                assert_eq!(TABLE.find(name).unwrap().names, row.names);
            }
        }
    }

    #[test]
    fn other_spellings_of_a_name_are_found_but_other_models_are_not() {
        for (id, found) in [
            ("anthropic/claude-sonnet-5.5", true),
            ("claude-haiku-4-5-20251001", true),
            ("gpt-6.2-sol-2026-11-03", true),
            ("gpt-6.2-sol-pro", false),
            ("claude-opus-5-61", false),
        ] {
            assert_eq!(TABLE.find(id).is_some(), found, "{id}");
        }
    }
}
