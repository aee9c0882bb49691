//! The built-in table of models: their prices, their limits and what they accept.

use std::time::SystemTime;

use serde_json::json;

use super::price::{LongPrompt, Prices, Rates};
use crate::domain::money::Usd;
use crate::settings::Effort;

/// Later rows win. `overrides.txt` describes the columns.
const TABLES: [&str; 2] = [include_str!("generated.txt"), include_str!("overrides.txt")];

/// What the table says of one model from one day on.
#[derive(Clone, Debug)]
pub struct Row {
    pub from: SystemTime,
    pub prices: Prices,
    pub window: u64,
    pub max_output: u32,
    pub takes_images: bool,
    /// `None` where the levels are not known.
    efforts: Option<Vec<Effort>>,
}

/// The rows of `id`, or none. A provider's own rows come with their prices as listed, and a maker's rows with
/// the `surcharge` that the provider adds.
pub fn find(provider: &str, id: &str, surcharge: f64) -> Vec<Row> {
    let id = id.to_lowercase();
    let plain = plain_name(&id).replace('.', "-");
    let names = [
        (&*format!("{provider}/{}", id.replace('.', "-")), 1.0),
        (&*plain, surcharge),
        (without_date(&plain), surcharge),
    ];
    let rows = |(name, factor): (&str, f64)| -> Vec<Row> {
        let listed = lines().filter_map(|line| Row::parse(line.strip_prefix(name)?.strip_prefix(' ')?));
        listed.map(|row| Row { prices: row.prices.times(factor), ..row }).collect()
    };
    names.into_iter().map(rows).find(|rows| !rows.is_empty()).unwrap_or_default()
}

impl Row {
    /// The level nearest to `wanted` that the model takes, and the higher of two that are equally near.
    pub fn effort(&self, wanted: Effort) -> Option<Effort> {
        let Some(levels) = &self.efforts else { return Some(wanted) };
        levels.iter().rev().min_by_key(|&&level| (level as u8).abs_diff(wanted as u8)).copied()
    }

    fn parse(columns: &str) -> Option<Self> {
        let columns: Vec<_> = columns.split_whitespace().collect();
        let [input, output, read, write, window, max_output, images, efforts, long, ref from @ ..] =
            columns[..]
        else {
            return None;
        };
        let dollars = |text: &str| Usd::from_dollars(text.parse().ok()?);
        let rates = Rates {
            input: dollars(input)?,
            output: dollars(output)?,
            cache_read: dollars(read)?,
            cache_write: dollars(write)?,
        };
        let long = match long.split(':').collect::<Vec<_>>()[..] {
            ["-"] => None,
            [above, input, output] => Some(LongPrompt {
                above: above.parse().ok()?,
                input: input.parse().ok()?,
                output: output.parse().ok()?,
            }),
            _ => return None,
        };
        Some(Self {
            from: match from.first() {
                Some(day) => humantime::parse_rfc3339(&format!("{day}T00:00:00Z")).ok()?,
                None => SystemTime::UNIX_EPOCH,
            },
            prices: Prices { rates, long },
            window: window.parse().ok()?,
            max_output: max_output.parse().ok()?,
            takes_images: images == "yes",
            efforts: match efforts {
                "?" => None,
                "-" => Some(Vec::new()),
                levels => Some(serde_json::from_value(json!(Vec::from_iter(levels.split(',')))).ok()?),
            },
        })
    }
}

fn lines() -> impl Iterator<Item = &'static str> {
    TABLES.into_iter().flat_map(str::lines).filter(|line| !line.starts_with('#'))
}

/// The maker's own name for a model. Gateways and clouds put the maker and a region in front of it, and a
/// version or variant after it: `us.anthropic.claude-haiku-4-5-20251001-v1:0`.
fn plain_name(id: &str) -> &str {
    let name = id.rsplit('/').next().unwrap_or(id);
    let name = name.split(['@', ':']).next().unwrap_or(name);
    let after_maker = ["anthropic.", "openai."].into_iter().find_map(|maker| name.split_once(maker));
    after_maker.map_or(name, |(_, name)| name.trim_end_matches("-v1"))
}

fn without_date(name: &str) -> &str {
    let is_date = |&(at, _): &(usize, &str)| name[at..].bytes().all(|b| b.is_ascii_digit() || b == b'-');
    name.match_indices("-20").find(is_date).map_or(name, |(at, _)| &name[..at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_readable_and_keeps_the_order_that_the_worst_case_relies_on() {
        for line in lines() {
            let row = line.split_once(' ').and_then(|(_, columns)| Row::parse(columns));
            let Prices { rates, long } = row.unwrap_or_else(|| panic!("unreadable: {line}")).prices;
            assert!(Usd::ZERO < rates.cache_read && rates.cache_read <= rates.input, "{line}");
            assert!(rates.input <= rates.cache_write, "{line}");
            assert!(long.is_none_or(|long| long.input >= 1.0 && long.output >= 1.0), "{line}");
        }
        assert!(lines().count() > 500);
    }

    #[test]
    fn other_spellings_of_a_name_are_found_but_other_models_are_not() {
        for (provider, id, output) in [
            ("openrouter", "anthropic/claude-sonnet-5.5", Some(10.0)),
            ("openrouter", "anthropic/claude-sonnet-5.5:nitro", Some(10.0)),
            ("anthropic", "claude-haiku-4-5-20251001", Some(5.0)),
            ("vertex", "claude-haiku-4-5@20251001", Some(5.0)),
            ("bedrock", "us.anthropic.claude-haiku-4-5-20251001-v1:0", Some(5.0)),
            ("bedrock", "qwen.qwen3-32b", Some(0.6)),
            ("openai", "gpt-6.2-sol-2026-11-03", Some(10.0)),
            ("openai", "gpt-4o-2024-05-13", Some(15.0)),
            ("compatible", "Qwen/Qwen3-Coder-480B-A35B-Instruct", Some(1.6)),
            ("openai", "gpt-6.2-sol-pro", None),
            ("anthropic", "claude-opus-5-61", None),
            ("anthropic", "claude", None),
        ] {
            let found = find(provider, id, 1.0).first().map(|row| row.prices.rates.output.dollars());
            assert_eq!(found, output, "{id}");
        }
    }

    #[test]
    fn an_effort_becomes_the_nearest_level_that_the_model_takes() {
        use Effort::{High, Low, Max, Medium, Minimal, Xhigh};
        for (id, wanted, sent) in [
            ("claude-sonnet-5-6", Xhigh, Some(Xhigh)),
            ("claude-sonnet-5-6", Effort::None, Some(Low)),
            ("claude-opus-4-6", Xhigh, Some(Max)),
            ("claude-haiku-4-5", High, None),
            ("gpt-4.1", High, None),
            ("gpt-6.2-sol", Minimal, Some(Low)),
            ("gpt-6-luna", Effort::None, Some(Effort::None)),
            ("gemini-3.8-flash", Max, Some(High)),
            ("deepseek-v4-pro", Low, Some(High)),
            ("mistral-medium-latest", Medium, Some(High)),
            ("qwen3-coder-next", Medium, Some(Medium)),
        ] {
            assert_eq!(find("compatible", id, 1.0)[0].effort(wanted), sent, "{id} {wanted:?}");
        }
    }
}
