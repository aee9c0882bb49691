//! What tokens cost, and the most that a call can cost.

use crate::domain::money::{Usage, Usd};

const MILLION: u128 = 1_000_000;

/// What one model charges.
#[derive(Clone, Copy, Debug)]
pub struct Prices {
    /// For a prompt that is not long.
    pub rates: Rates,
    pub long: Option<LongPrompt>,
}

/// Prices per million tokens. A cache write is never cheaper, nor a read more expensive, than plain input.
#[derive(Clone, Copy, Debug)]
pub struct Rates {
    pub input: Usd,
    pub output: Usd,
    pub cache_read: Usd,
    pub cache_write: Usd,
}

/// A prompt of more than `above` tokens multiplies the input and output prices.
#[derive(Clone, Copy, Debug)]
pub struct LongPrompt {
    pub above: u64,
    pub input: f64,
    pub output: f64,
}

/// What is reserved beyond the listed prices, once a provider has charged more than they allow for.
#[derive(Clone, Copy, Debug)]
pub struct Margin {
    /// How many times the listed prices it charged.
    factor: f64,
    /// The most by which a call still cost more than its worst case, as when a gateway adds to the prompt.
    extra: Usd,
}

/// The most that one request can cost, whatever its output cap.
#[derive(Clone, Copy, Debug)]
pub struct WorstCase {
    /// With a cold cache.
    prompt: Usd,
    output_rate: Usd,
}

impl Prices {
    /// Prices with no discount for cached tokens.
    pub fn flat(input: Usd, output: Usd, cache_write_factor: f64) -> Self {
        let cache_write = times(input, cache_write_factor);
        Self { rates: Rates { input, output, cache_read: input, cache_write }, long: None }
    }

    /// Other input and output prices, with the same discounts and surcharges.
    pub fn replaced(self, input: Usd, output: Usd) -> Self {
        let share = |rate: Usd| times(input, rate.dollars() / self.rates.input.dollars());
        let (cache_read, cache_write) = (share(self.rates.cache_read), share(self.rates.cache_write));
        Self { rates: Rates { input, output, cache_read, cache_write }, ..self }
    }

    pub fn times(self, factor: f64) -> Self {
        Self { rates: self.rates.times(factor, factor), ..self }
    }

    pub fn cost(&self, usage: &Usage) -> Usd {
        let rates = self.rates_for(usage.prompt());
        cost(usage.input, rates.input)
            + cost(usage.output, rates.output)
            + cost(usage.cache_read, rates.cache_read)
            + cost(usage.cache_write, rates.cache_write)
    }

    /// The worst case of a request whose prompt has at most so many tokens.
    pub fn worst_case(&self, prompt: u64, margin: Margin) -> WorstCase {
        let rates = self.times(margin.factor).rates_for(prompt);
        WorstCase { prompt: cost(prompt, rates.cache_write) + margin.extra, output_rate: rates.output }
    }

    fn rates_for(&self, prompt: u64) -> Rates {
        match self.long {
            Some(long) if prompt > long.above => self.rates.times(long.input, long.output),
            _ => self.rates,
        }
    }
}

impl Rates {
    fn times(self, input: f64, output: f64) -> Self {
        Self {
            input: times(self.input, input),
            output: times(self.output, output),
            cache_read: times(self.cache_read, input),
            cache_write: times(self.cache_write, input),
        }
    }
}

impl Margin {
    pub const NONE: Self = Self { factor: 1.0, extra: Usd::ZERO };

    /// Allows for a call that was `charged` for `usage`, and whose request was for at most `limits`.
    pub fn widened(self, prices: &Prices, limits: (u64, u32), usage: &Usage, charged: Usd) -> Self {
        let uncached = Usage { cache_write: usage.prompt(), output: usage.output, ..Usage::default() };
        let listed = prices.cost(&uncached);
        let ratio = if listed == Usd::ZERO { 1.0 } else { charged.dollars() / listed.dollars() };
        let factor = self.factor.max(ratio);
        let (prompt, cap) = limits;
        let expected = prices.worst_case(prompt, Self { factor, ..Self::NONE }).with_cap(cap);
        Self { factor, extra: self.extra.max(charged.saturating_sub(expected)) }
    }
}

impl WorstCase {
    /// The cost if the reply fills its `cap`.
    pub fn with_cap(&self, cap: u32) -> Usd {
        self.prompt + cost(cap.into(), self.output_rate)
    }

    /// The largest cap whose worst case is within `amount`.
    pub fn largest_cap(&self, amount: Usd) -> u32 {
        let left = u128::from(amount.saturating_sub(self.prompt).nanos());
        let tokens = (left * MILLION).checked_div(self.output_rate.nanos().into());
        tokens.and_then(|tokens| tokens.try_into().ok()).unwrap_or(u32::MAX)
    }
}

fn cost(tokens: u64, rate: Usd) -> Usd {
    let nanos = (u128::from(tokens) * u128::from(rate.nanos())).div_ceil(MILLION);
    Usd::from_nanos(nanos.try_into().unwrap_or(u64::MAX))
}

fn times(amount: Usd, factor: f64) -> Usd {
    Usd::from_dollars(amount.dollars() * factor).unwrap_or(Usd::MAX)
}
