//! Pure helpers for text.

pub mod diff;
pub mod escape;
pub mod glob;
pub mod redact;
#[cfg(test)]
pub mod testing;

use std::borrow::Cow;

use itertools::Itertools;
use regex::regex;
use sha2::{Digest, Sha256};

/// The text of a file that a person saved: UTF-8, or UTF-16 with a byte order mark, with any line ending.
pub fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n").replace('\r', "\n")
}

/// Reads hand-written JSON, which may have comments and trailing commas.
pub fn from_typed_json<T: serde::de::DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    if text.trim_start().starts_with("```") {
        return Err(serde::de::Error::custom("a Markdown fence is not JSON; remove it"));
    }
    let mut text = text.to_owned();
    json_strip_comments::strip(&mut text).map_err(serde_json::Error::io)?;
    serde_json::from_str(&text)
}

/// A program's output without colour codes and other terminal controls.
pub fn without_colours(output: &str) -> String {
    // Line by line, so that a code which never ends swallows only the rest of its line.
    output.split('\n').map(anstream::adapter::strip_str).join("\n")
}

/// `output` without what differs between any two runs: a mission's folders and id, commit ids, times and durations.
pub fn without_noise(output: &str) -> Cow<'_, str> {
    let noise = regex!(
        r#"(?x) [^\s"'=:(]*/missions/[0-9a-z-]+(/(worktrees|envs)/[0-9a-z]+)?
            | [^\s"'=:(]*/nightcrew-worktrees-[0-9A-Za-z]{6}/[0-9a-z]+
            | nightcrew-[0-9A-Za-z]{6}
            | [0-9]{8}-[0-9]{6}-[0-9a-f]{4}
            | (?-u:\b)[0-9a-f]{7,40}(?-u:\b)
            | [0-9]{2}:[0-9]{2}(:[0-9]{2})?
            | [0-9]+(\.[0-9]+)?\ ?(ms|µs|s|secs?|seconds)(?-u:\b)"#
    );
    noise.replace_all(output, "…")
}

/// At most `limit` bytes of `text`, ending in `…` where it was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    const ELLIPSIS: &str = "…";
    if text.len() <= limit {
        return text.into();
    }
    let kept = text.floor_char_boundary(limit.saturating_sub(ELLIPSIS.len()));
    format!("{}{ELLIPSIS}", &text[..kept]).into()
}

/// `text` on one line of at most `limit` bytes.
pub fn one_line(text: &str, limit: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    clip(&words.take(limit).collect::<Vec<_>>().join(" "), limit).into_owned()
}

/// `1 task`, `2 tasks`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first `shown` items, and how many more there are.
pub fn some_of(items: &[impl AsRef<str>], shown: usize) -> String {
    let first = items.iter().take(shown).map(AsRef::as_ref).collect::<Vec<_>>().join(", ");
    match items.len().saturating_sub(shown) {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// The SHA-256 of `bytes`, in hexadecimal.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

/// The words of shell text that may name a file: those between its operators, and quoted ones with spaces.
pub fn possible_paths(command: &str) -> impl Iterator<Item = String> {
    let plain = command.split(|c: char| c.is_whitespace() || ";&|<>()'\"=".contains(c)).map(str::to_owned);
    let quoted = shlex::Shlex::new(command).filter(|word| word.contains(' '));
    quoted.chain(plain).map(|word| word.trim_start_matches("./").to_owned()).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_reads_the_same_however_it_was_saved() {
        let utf16: Vec<u8> = "\u{feff}é: 1\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in ["é: 1\n".as_bytes(), "é: 1\r".as_bytes(), "\u{feff}é: 1\r\n".as_bytes(), &utf16] {
            assert_eq!(decode(bytes), "é: 1\n");
        }
    }

    #[test]
    fn colours_go_and_layout_stays() {
        let output = "\x1b[1;31mFAIL\x1b[0m\té\n\x1b]8;;never closed\nnext\n";
        assert_eq!(without_colours(output), "FAIL\té\n\nnext\n");
    }

    #[test]
    fn clipping_keeps_whole_characters_within_the_limit() {
        assert_eq!(clip("ééééé", 10), "ééééé");
        assert_eq!(clip("ééééé", 8), "éé…");
        assert_eq!(one_line("a\n\tb \u{1b}c", 20), "a b c");
    }
}
