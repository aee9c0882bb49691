//! What a provider says that a call used, and how the gaps in that are filled.

use serde_json::Value;

use crate::domain::money::{Usage, Usd};

/// No model reads or writes this many tokens in a call, so a larger count is a fault of the server's.
const MAX_COUNT: u64 = 100_000_000;

/// A count of zero was not reported.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReportedUsage {
    pub tokens: Usage,
    pub total: u64,
    pub cost: Option<Usd>,
}

impl ReportedUsage {
    /// Reads the counts of OpenAI's two protocols, in which input includes what the cache read or wrote.
    pub fn read(usage: &Value, input_key: &str, output_key: &str) -> Self {
        let count = |value| count(value).unwrap_or_default();
        let (prompt, details) = (count(&usage[input_key]), &usage[format!("{input_key}_details")]);
        let cache_read =
            count(&details["cached_tokens"]).max(count(&usage["prompt_cache_hit_tokens"])).min(prompt);
        let cache_write = count(&details["cache_write_tokens"]).min(prompt - cache_read);
        let (input, output) = (prompt - cache_read - cache_write, count(&usage[output_key]));
        let tokens = Usage { input, output, cache_read, cache_write };
        Self { tokens, total: count(&usage["total_tokens"]), cost: cost(usage) }
    }

    /// Whether the provider counted the prompt and the reply, together or apart.
    pub fn is_counted(&self) -> bool {
        self.total > 0 || self.tokens.prompt() > 0 && self.tokens.output > 0
    }

    /// The counts, with `estimate` for what they leave out. A server that does not count must not make a call
    /// free, and no estimate may cost more than was reserved for a reply of `cap` tokens.
    pub fn or_estimate(&self, estimate: Usage, cap: u32) -> Usage {
        let Self { mut tokens, total, .. } = *self;
        tokens.output = match (tokens.prompt(), tokens.output, total) {
            (_, 0, 0) => estimate.output.min(cap.into()),
            // Reasoning can be hidden, so only the most expensive split is sure to cover the bill.
            (0, 0, _) => total.min(cap.into()),
            (0, output, _) => output,
            // Gemini counts reasoning, which is billed as output, only in the total.
            (prompt, output, _) => output.max(total.saturating_sub(prompt)),
        };
        if tokens.prompt() == 0 {
            tokens.input = if total > 0 { total.saturating_sub(tokens.output) } else { estimate.input };
        }
        tokens
    }
}

/// A count of tokens, if `value` can be one.
pub fn count(value: &Value) -> Option<u64> {
    value.as_f64().filter(|count| (0.0..=MAX_COUNT as f64).contains(count)).map(|count| count as u64)
}

/// The dollars in `usage.cost`. With the user's own key behind OpenRouter that is only its fee, and the
/// model's provider bills the rest.
pub fn cost(usage: &Value) -> Option<Usd> {
    let dollars = |value: &Value| Usd::from_dollars(value.as_f64()?);
    let own = dollars(&usage["cost"])?;
    match usage["is_byok"].as_bool() {
        Some(true) => Some(own + dollars(&usage["cost_details"]["upstream_inference_cost"])?),
        _ => Some(own),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_server_s_counts_become_input_output_and_cache_reads() {
        let estimate = Usage { input: 90, output: 10, ..Usage::default() };
        for (usage, expected) in [
            (json!({"in": 100, "out": 20, "in_details": {"cached_tokens": 40}}), (60, 20, 40)),
            (json!({"in": 100, "out": 5, "total_tokens": 120, "prompt_cache_hit_tokens": 40}), (60, 20, 40)),
            (json!({"in": 100.0, "total_tokens": 120}), (100, 20, 0)),
            (json!({"out": 20, "total_tokens": 120}), (100, 20, 0)),
            (json!({"total_tokens": 40}), (0, 40, 0)),
            (json!({"total_tokens": 500}), (450, 50, 0)),
            (json!({"in": 100}), (100, 10, 0)),
            (json!({"in": -1, "out": u64::MAX, "total_tokens": "many"}), (90, 10, 0)),
        ] {
            let tokens = ReportedUsage::read(&usage, "in", "out").or_estimate(estimate, 50);
            assert_eq!((tokens.input, tokens.output, tokens.cache_read), expected, "{usage}");
        }
    }

    #[test]
    fn a_reported_cost_includes_the_upstream_bill_only_with_the_user_s_own_key() {
        let details = json!({"upstream_inference_cost": 2.0});
        for (usage, dollars) in [
            (json!({"cost": 0.5, "is_byok": false, "cost_details": details}), Some(0.5)),
            (json!({"cost": 0.5, "is_byok": true, "cost_details": details}), Some(2.5)),
            (json!({"cost": 0.5, "is_byok": true}), None),
            (json!({"cost": 0}), Some(0.0)),
            (json!({"cost": -1}), None),
        ] {
            assert_eq!(cost(&usage).map(Usd::dollars), dollars, "{usage}");
        }
    }
}
