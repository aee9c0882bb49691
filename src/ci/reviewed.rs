//! The hidden last line of a review's summary, from which the next review goes on. It is a stored format.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::domain::Oid;
use crate::domain::finding::{EarlierReview, Verdict};

const OPEN: &str = "<!-- nightcrew-reviewed ";
/// A longer record is left out, and the next review is then a whole one.
const MAX_BYTES: usize = 20_000;

pub fn line(head: &Oid, verdict: Option<&Verdict>) -> String {
    let review = verdict.map(|it| EarlierReview {
        head: head.clone(),
        approve: it.approve,
        findings: it.findings.clone(),
    });
    let record =
        review.and_then(|review| serde_json::to_vec(&review).ok()).map(|json| BASE64_STANDARD.encode(json));
    format!("{OPEN}{head} {} -->", record.filter(|record| record.len() <= MAX_BYTES).unwrap_or_default())
}

/// A summary's text, and the words of its hidden line.
pub fn split(summary: &str) -> (&str, impl Iterator<Item = &str>) {
    let found = summary
        .trim_end()
        .rsplit_once('\n')
        .and_then(|(text, last)| Some((text.trim_end(), last.strip_prefix(OPEN)?)));
    let (text, hidden) = found.unwrap_or((summary, ""));
    (text, hidden.split(' '))
}

pub fn head(summary: &str) -> Option<Oid> {
    split(summary).1.next()?.parse().ok()
}

pub fn review(summary: &str) -> Option<EarlierReview> {
    serde_json::from_slice(&BASE64_STANDARD.decode(split(summary).1.nth(1)?).ok()?).ok()
}
