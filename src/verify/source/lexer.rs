//! Splits source text into tokens, well enough to tell code from strings and comments. Any text is accepted.

use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    Rust,
    Go,
    Shell,
    /// Java, C and the others with braces and `//` comments.
    CLike,
    /// Ruby and Elixir.
    RubyLike,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Word,
    Number,
    /// With its quotes.
    String,
    Comment,
    /// An operator, a bracket or other punctuation.
    Mark,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    /// Its offset in the file, in bytes.
    pub start: usize,
    pub line: usize,
}

const LONG_MARKS: [&str; 21] = [
    "===", "!==", "==", "!=", "<=", ">=", "&&", "||", "=>", "->", "::", ":=", "+=", "-=", "++", "--", "**",
    "//", "<<", ">>", "..",
];

impl Language {
    /// By the file's extension or, if it has none, by the `#!` line of its `text`.
    pub fn of(path: &str, text: &str) -> Option<Self> {
        let Some(extension) = Path::new(path).extension() else {
            let interpreter = text.strip_prefix("#!")?.lines().next()?;
            let known = [("python", Self::Python), ("node", Self::JavaScript), ("sh", Self::Shell)];
            return known
                .into_iter()
                .find(|(name, _)| interpreter.contains(name))
                .map(|(_, language)| language);
        };
        Some(match extension.to_str()? {
            "py" => Self::Python,
            "js" | "mjs" | "cjs" | "jsx" | "ts" | "mts" | "cts" | "tsx" => Self::JavaScript,
            "rs" => Self::Rust,
            "go" => Self::Go,
            "sh" | "bash" | "bats" => Self::Shell,
            "java" | "kt" | "scala" | "c" | "h" | "cc" | "cpp" | "hpp" | "cs" | "swift" | "php" => {
                Self::CLike
            }
            "rb" | "ex" | "exs" => Self::RubyLike,
            _ => return None,
        })
    }

    fn has_hash_comments(self) -> bool {
        matches!(self, Self::Python | Self::Shell | Self::RubyLike)
    }
}

impl<'a> Token<'a> {
    pub fn end(&self) -> usize {
        self.start + self.text.len()
    }

    pub fn is_literal(&self) -> bool {
        matches!(self.kind, Kind::Number | Kind::String)
            || matches!(self.text, "true" | "false" | "True" | "False")
    }

    /// The text of a string without its quotes, and that of any other token as it is.
    pub fn value(&self) -> &'a str {
        match (self.kind, self.text.find(['"', '\'', '`'])) {
            (Kind::String, Some(at)) => self.text[at..].trim_end_matches('#').trim_matches(['"', '\'', '`']),
            _ => self.text,
        }
    }
}

pub fn tokens(text: &str, language: Language) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut quotes = ShellQuotes::default();
    let (mut start, mut line) = (0, 1);
    while let Some(first) = text[start..].chars().next() {
        let (before, rest) = text.split_at(start);
        let is_blank = first.is_whitespace() || first.is_control() || first == '\u{feff}';
        let length = if is_blank || language == Language::Shell && quotes.skips(rest) {
            first.len_utf8()
        } else {
            let (kind, length) = comment(before, rest, language)
                .map(|length| (Kind::Comment, length))
                .or_else(|| Some((Kind::String, string(rest, language, tokens.last())?)))
                .unwrap_or_else(|| word_or_mark(rest, first));
            tokens.push(Token { kind, text: &rest[..length], start, line });
            length
        };
        line += rest[..length].matches('\n').count();
        start += length;
    }
    tokens
}

/// The double quotes around a shell's `$(…)` are passed over, because what they hold is code.
#[derive(Default)]
struct ShellQuotes {
    depth: usize,
    /// The depth in parentheses at which each such quote opened.
    open: Vec<usize>,
}

impl ShellQuotes {
    fn skips(&mut self, rest: &str) -> bool {
        match rest.as_bytes()[0] {
            b'(' => self.depth += 1,
            b')' => self.depth = self.depth.saturating_sub(1),
            b'"' if self.open.pop_if(|depth| *depth == self.depth).is_some() => return true,
            b'"' if rest[1..].split(['"', '\n']).next().is_some_and(|inside| inside.contains("$(")) => {
                self.open.push(self.depth);
                return true;
            }
            _ => {}
        }
        false
    }
}

fn comment(before: &str, rest: &str, language: Language) -> Option<usize> {
    let line = || rest.find('\n').unwrap_or(rest.len());
    if language.has_hash_comments() {
        let starts_word = before.is_empty() || before.ends_with(char::is_whitespace);
        (rest.starts_with('#') && (starts_word || language != Language::Shell)).then(line)
    } else if let Some(inside) = rest.strip_prefix("/*") {
        Some(inside.find("*/").map_or(rest.len(), |end| end + 4))
    } else {
        rest.starts_with("//").then(line)
    }
}

/// The length of the string that `rest` starts with. A quote that is never closed starts none.
fn string(rest: &str, language: Language, previous: Option<&Token>) -> Option<usize> {
    let prefixes = match language {
        Language::Python => "rbfRBF",
        Language::Rust => "br",
        _ => "",
    };
    let prefix = rest.chars().take(2).take_while(|c| prefixes.contains(*c)).count();
    let body = &rest[prefix..];
    if language == Language::Rust && rest[..prefix].ends_with('r') {
        let hashes = body.len() - body.trim_start_matches('#').len();
        let end = body[hashes..].strip_prefix('"')?.find(&format!("\"{}", &body[..hashes]))?;
        return Some(prefix + 2 * hashes + end + 2);
    }
    let quote = ["\"\"\"", "'''", "\"", "'", "`", "/"].into_iter().find(|quote| body.starts_with(quote))?;
    let inside = &body[quote.len()..];
    let expects_value = || {
        previous.is_none_or(|token| {
            token.text == "return" || token.kind == Kind::Mark && !")]}<".contains(token.text)
        })
    };
    let (has_escapes, spans_lines) = match (language, quote) {
        (Language::JavaScript, "/") if expects_value() => (true, false),
        (_, "/") | (Language::Shell, "`") => return None,
        // A lifetime.
        (Language::Rust, "'") if !inside.starts_with('\\') && inside.chars().nth(1) != Some('\'') => {
            return None;
        }
        (Language::Shell, "'") => (false, false),
        (Language::Go, "`") => (false, true),
        (Language::Rust, "\"") | (_, "`" | "\"\"\"" | "'''") => (true, true),
        _ => (true, false),
    };
    let mut characters = inside.char_indices();
    while let Some((at, c)) = characters.next() {
        match c {
            _ if inside[at..].starts_with(quote) => return Some(prefix + at + 2 * quote.len()),
            '\\' if has_escapes => drop(characters.next()),
            '\n' if !spans_lines => break,
            _ => {}
        }
    }
    None
}

fn word_or_mark(rest: &str, first: char) -> (Kind, usize) {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    if first.is_ascii_digit() {
        let ends = |&(at, c): &(usize, char)| {
            let joins = c == '.' || c == '-' && rest[..at].ends_with(['e', 'E']);
            !(in_word(c) || joins && rest[at + 1..].starts_with(|next: char| next.is_ascii_digit()))
        };
        (Kind::Number, rest.char_indices().find(ends).map_or(rest.len(), |(at, _)| at))
    } else if in_word(first) {
        (Kind::Word, rest.find(|c| !in_word(c)).unwrap_or(rest.len()))
    } else {
        (
            Kind::Mark,
            LONG_MARKS
                .iter()
                .find(|mark| rest.starts_with(**mark))
                .map_or(first.len_utf8(), |mark| mark.len()),
        )
    }
}
