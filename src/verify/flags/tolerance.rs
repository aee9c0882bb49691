//! Approximate comparisons that come to accept more.

use crate::verify::ascii_regex;
use crate::verify::assertion::{is_assertion, is_exact};
use crate::verify::source::Statement;

/// An exact comparison may become this loose, which is pytest's default, to allow for rounding.
const ROUNDING: f64 = 1e-6;

/// The first of the statements that a test `lost` whose replacement allows a larger error, with that one.
pub fn loosened<'a>(
    lost: &[&'a Statement<'a>],
    gained: &[&'a Statement<'a>],
) -> Option<(&'a Statement<'a>, &'a Statement<'a>)> {
    if lost.is_empty() {
        return None;
    }
    let [old, new] = [lost, gained].map(|side| {
        side.iter()
            .filter_map(|&statement| Some((statement, allowed_error(&statement.code)?)))
            .collect::<Vec<_>>()
    });
    old.into_iter()
        .zip(new)
        .find(|((_, before), (_, after))| *after > before * 1.001)
        .map(|((old, _), (new, _))| (old, new))
}

fn allowed_error(code: &str) -> Option<f64> {
    let bound = ascii_regex!(
        r"(?:\b(?:rel|abs|[ar]tol|delta|max_relative|(?:\w+_)?(?i:tol|tolerance|eps|epsilon|margin))(?:: \w+)? ?(?::=|[=:]) ?",
        r"|[aA]bs\(.*\) ?[<>]=? ?|abs\(.*\)\.toBeLessThan\w*\(|(?:\bcloseTo|InDelta|InEpsilon)\(.*, ?)",
        r"(\d[\d_]*(?:\.\d+)?(?:[eE]-?\d+)?)",
    );
    let digits = ascii_regex!(
        r"(?:\b(?:places|decimal) ?= ?|(?:toBeCloseTo|AlmostEqual)\([^,]*(?:,.*)?, ?)(-?\d)\)+$"
    );
    if let Some(bound) =
        bound.captures_iter(code).filter_map(|found| found[1].replace('_', "").parse().ok()).reduce(f64::max)
    {
        return Some(bound);
    }
    // In `assertAlmostEqual(a, 3)` the last number is the value.
    let has_digits =
        |found: &regex::Captures| !found[0].starts_with("Almost") || code.matches(',').count() > 1;
    let digits = digits.captures(code).filter(has_digits).and_then(|found| found[1].parse::<i32>().ok());
    let digits = digits.or(code.contains("toBeCloseTo(").then_some(2));
    digits.map(|digits| 10_f64.powi(-digits)).or((is_assertion(code) && is_exact(code)).then_some(ROUNDING))
}
