//! Other people's text inside the Markdown that we post.
//!
//! What comes out holds no HTML, link, image, heading, table, mention, issue reference, quick action or
//! comment marker, and leaves nothing open. Code is found by a real parser and written anew, so it stays
//! readable and every forge agrees on where it ends.

#[cfg(test)]
mod tests;

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use super::terminal;
use crate::text::one_line;

/// Forges look for mentions after rendering, when a backslash is gone. This character is still there.
const BREAK: char = '\u{200b}';

/// Forges draw or act on other tags, such as `mermaid`, `plantuml` and `suggestion`.
const LANGUAGES: &str = "bash c console cpp csharp css diff go html java javascript js json jsx kotlin php py \
                         python ruby rust sh shell sql swift toml ts tsx typescript xml yaml";

/// A stretch of Markdown.
#[derive(Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    Text(&'a str),
    Span(String),
    Block { language: String, code: String },
}

/// `text` on one line, cut to about `limit` bytes. Only its code spans keep their meaning.
pub fn line(text: &str, limit: usize) -> String {
    let mut out = String::new();
    for piece in pieces(&one_line(&terminal(text), limit)) {
        match piece {
            Piece::Text(text) => push_text(&mut out, text, "*_"),
            Piece::Span(text) | Piece::Block { code: text, .. } => push_code(&mut out, &text),
        }
    }
    out
}

/// As [`line`], for a table, where a bar would end the cell even inside a code span.
pub fn cell(text: &str, limit: usize) -> String {
    line(&text.replace('|', "¦"), limit)
}

/// `text` as whole paragraphs that keep their code, lists and emphasis. Set it off with blank lines.
pub fn prose(text: &str) -> String {
    let mut out = String::new();
    let text = terminal(text);
    let mut pieces = pieces(&text).into_iter().peekable();
    while let Some(piece) = pieces.next() {
        match piece {
            Piece::Text(text) => {
                let text = if out.is_empty() || out.ends_with("\n\n") { text.trim_start() } else { text };
                let runs_on = matches!(pieces.peek(), Some(Piece::Span(_)));
                push_text(&mut out, if runs_on { text } else { text.trim_end() }, "");
            }
            Piece::Span(text) => push_code(&mut out, &text),
            Piece::Block { language, code } => {
                let tag = LANGUAGES.split(' ').find(|known| *known == language).unwrap_or_default();
                out.truncate(out.trim_end().len());
                out += &format!("\n\n{}\n\n", fence(tag, &code));
            }
        }
    }
    out.trim_start_matches('\n').trim_end().to_owned()
}

/// `text` as one code span.
pub fn code(text: &str) -> String {
    let text = without_markers(&terminal(text).replace('\n', " "));
    let ticks = "`".repeat(longest_run(&text) + 1);
    let pad = if text.starts_with('`') || text.ends_with('`') { " " } else { "" };
    if text.is_empty() { text } else { format!("{ticks}{pad}{text}{pad}{ticks}") }
}

/// `text` as a fenced block under our own `tag`. Set it off with blank lines.
pub fn fence(tag: &str, text: &str) -> String {
    let text = without_markers(&terminal(text));
    let ticks = "`".repeat(longest_run(&text).max(2) + 1);
    // Some versions of GitLab overlook a long fence and would run such a line. A fence's own indentation is
    // taken off its content again, so the block reads the same.
    let acts = |line: &str| line.strip_prefix('/').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    let indent = if text.lines().any(acts) { " " } else { "" };
    let body: String = text.lines().map(|line| format!("{indent}{line}\n")).collect();
    format!("{indent}{ticks}{tag}\n{body}{indent}{ticks}")
}

/// Whether [`fence`] shows `text` exactly as it is.
pub fn fences_exactly(text: &str) -> bool {
    without_markers(&terminal(text)) == text.replace("\r\n", "\n")
}

/// Splits Markdown into its code and all the rest.
pub fn pieces(text: &str) -> Vec<Piece<'_>> {
    let mut found: Vec<(Range<usize>, Piece)> = Vec::new();
    let mut in_block = false;
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Code(code) => found.push((range, Piece::Span(code.into_string()))),
            Event::Start(Tag::CodeBlock(kind)) => {
                in_block = true;
                let language = match kind {
                    CodeBlockKind::Fenced(info) => info.to_lowercase(),
                    CodeBlockKind::Indented => String::new(),
                };
                found.push((range, Piece::Block { language, code: String::new() }));
            }
            Event::End(TagEnd::CodeBlock) => in_block = false,
            Event::Text(more) if in_block => {
                if let Some((_, Piece::Block { code, .. })) = found.last_mut() {
                    code.push_str(&more);
                }
            }
            _ => {}
        }
    }
    let (mut pieces, mut end) = (Vec::new(), 0);
    for (range, piece) in found {
        pieces.extend(text.get(end..range.start).map(Piece::Text));
        pieces.push(piece);
        end = range.end;
    }
    pieces.extend(text.get(end..).map(Piece::Text));
    pieces
}

fn push_code(out: &mut String, text: &str) {
    if out.ends_with('`') {
        out.push(' ');
    }
    *out += &code(text);
}

/// Appends `text`, with a backslash also before each character of `also` that could be markup.
fn push_text(out: &mut String, text: &str, also: &str) {
    let this_line = out.rsplit('\n').next().unwrap_or_default();
    let mut at_start = this_line.chars().all(is_list_prefix);
    for (at, c) in text.char_indices() {
        let rest = &text[at + c.len_utf8()..];
        let before = |test: fn(char) -> bool| rest.starts_with(test);
        let escaped = match c {
            '\\' | '[' | '|' | '~' => true,
            '$' => !before(|next| next.is_ascii_digit()),
            '&' => before(|next| next == '#' || next.is_alphanumeric()),
            // A bare address becomes a link that swallows the backslash or backtick after it.
            ':' if rest.starts_with("//") => true,
            '.' if out.as_bytes().last_chunk::<3>().is_some_and(|end| end.eq_ignore_ascii_case(b"www")) => {
                true
            }
            '_' if out.ends_with(char::is_alphanumeric) && before(char::is_alphanumeric) => false,
            // A bullet stays. Dashes alone on a line would make a heading or a table of the line above.
            '-' if at_start => {
                !rest.starts_with(' ') || rest.trim_start_matches([' ', '\t']).starts_with('\n')
            }
            '#' | '>' | '=' | '/' | ':' if at_start => true,
            _ => also.contains(c),
        };
        match c {
            '<' => out.push_str("&lt;"),
            '`' => out.push_str("&#96;"),
            _ => out.extend(escaped.then_some('\\').into_iter().chain([c])),
        }
        let refers = matches!(c, '#' | '!') && before(|next| next.is_ascii_digit());
        if refers || c == '@' && !before(char::is_whitespace) {
            out.push(BREAK);
        }
        at_start = c == '\n' || at_start && is_list_prefix(c);
    }
}

/// Whether a new block may still start after `c`: it is indentation or part of a list's marker.
fn is_list_prefix(c: char) -> bool {
    matches!(c, ' ' | '\t' | '-' | '+' | '*' | '.' | ')' | '0'..='9')
}

/// Breaks up our comment markers, which are recognised even inside code.
fn without_markers(text: &str) -> String {
    text.replace("<!-- nightcrew", &format!("<!--{BREAK} nightcrew"))
}

fn longest_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
