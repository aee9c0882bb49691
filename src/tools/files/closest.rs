//! Finds the part of a file that is most like a text which it does not hold. The part is only shown, never edited.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;

use super::numbered;

/// How many lines of the text are compared and shown.
const MAX_LINES: usize = 40;
/// Comparing lines that differ is slow, so only this many of the file's are tried, and only short ones.
const MAX_UNEQUAL_LINES: usize = 20_000;
const MAX_UNEQUAL_LENGTH: usize = 300;

/// The number of the part's first line, and its lines as `Read` shows them.
pub fn find(file: &str, text: &str) -> Option<(usize, String)> {
    let wanted: Vec<_> = text.lines().take(MAX_LINES).map(str::trim).collect();
    let longest = wanted.iter().position_max_by_key(|line| line.len())?;
    // Each line of the file that is like a wanted one scores, by its length, for the start that this implies.
    let mut scores: HashMap<usize, usize> = HashMap::new();
    for (at, line) in file.lines().map(str::trim).enumerate() {
        for (index, sought) in wanted.iter().enumerate() {
            let likeness = if line == *sought {
                1.0
            } else if index == longest && at < MAX_UNEQUAL_LINES {
                likeness(line, sought)
            } else {
                continue;
            };
            if likeness > 0.5 {
                *scores.entry(at.saturating_sub(index)).or_default() +=
                    (likeness * sought.len() as f64) as usize;
            }
        }
    }
    let (start, score) = scores.into_iter().max_by_key(|&(start, score)| (score, Reverse(start)))?;
    let shown =
        file.lines().zip(1..).skip(start).take(wanted.len()).map(|(line, number)| numbered(number, line));
    (4 * score > wanted.concat().len()).then(|| (start + 1, shown.collect()))
}

fn likeness(line: &str, sought: &str) -> f64 {
    if line.contains(sought) {
        0.9
    } else if line.len().max(sought.len()) <= MAX_UNEQUAL_LENGTH {
        strsim::sorensen_dice(line, sought)
    } else {
        0.0
    }
}
