//! What is wrong with a setting, and where.

use std::fmt::Display;

use super::yaml;

/// A wrong setting. The message names the place, the cause and the remedy.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{place}: {message}")]
pub struct Error {
    /// A file with its line, a flag or a variable.
    place: String,
    message: String,
}

/// A wrong value, known by its path within a document whose source the reader does not know.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    path: Vec<String>,
    message: String,
}

/// The candidate that `word` most likely misspells, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = normalized(word);
    candidates
        .into_iter()
        .map(|candidate| (strsim::normalized_damerau_levenshtein(&word, &normalized(candidate)), candidate))
        .filter(|(similarity, _)| *similarity > 0.5)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, candidate)| candidate)
}

/// Like [`nearest`], for where other names are legitimate too: only one wrong letter counts, or two in a
/// long name.
pub fn near_miss<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let max_edits = if word.len() > 10 { 2 } else { 1 };
    nearest(word, candidates)
        .filter(|near| strsim::damerau_levenshtein(&normalized(word), &normalized(near)) <= max_edits)
}

impl Error {
    pub(super) fn new(place: impl Display, message: impl Display) -> Self {
        Self { place: place.to_string(), message: message.to_string() }
    }

    pub(super) fn in_file(file: &str, line: Option<usize>, message: impl Display) -> Self {
        Self::new(line.map_or_else(|| file.to_owned(), |line| format!("{file}:{line}")), message)
    }
}

impl Problem {
    pub fn new(message: impl Display) -> Self {
        Self { path: Vec::new(), message: message.to_string() }
    }

    /// `word` is not among the valid names of its kind.
    pub fn unknown(kind: &str, word: &str, valid: &[&str]) -> Self {
        Self::new(match nearest(word, valid.iter().copied()) {
            Some(near) => format!("unknown {kind} {word:?}; did you mean `{near}`?"),
            None => format!("unknown {kind} {word:?}; use one of: {}", valid.join(", ")),
        })
    }

    /// Records that the value lies under `key`, or at that position of a list.
    pub fn under(mut self, key: impl Display) -> Self {
        self.path.insert(0, key.to_string());
        self
    }

    /// Places the problem in the text of a file.
    pub fn in_file(self, file: &str, text: &str) -> Error {
        Error::in_file(file, yaml::line_of(text, &self.path), self.with_path())
    }

    /// Places the problem in a source that has no lines.
    pub fn at(self, place: impl Display) -> Error {
        Error::new(place, self.with_path())
    }

    fn with_path(&self) -> String {
        if self.path.is_empty() { self.message.clone() } else { format!("{}: {self}", self.path.join(".")) }
    }
}

/// Lets any derived enum suggest its nearest variant.
impl serde::de::Error for Problem {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message)
    }

    fn unknown_variant(variant: &str, expected: &'static [&'static str]) -> Self {
        Self::unknown("value", variant, expected)
    }
}

fn normalized(name: &str) -> String {
    name.chars().take(100).collect::<String>().to_lowercase().replace('_', "-")
}
