//! The small faults that can be planted in the statements that a change adds.
//!
//! A fault keeps the types as they are where it can, so that only a test that looks at values notices it.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use crate::text::one_line;
use crate::verify::change::Change;
use crate::verify::source::{Kind, Language, Statement, Token};
use crate::verify::test_names::is_product_file;

/// Binary operators, each with what may replace it.
#[rustfmt::skip]
const OPERATORS: &[(&str, &[&str])] = &[
    ("+", &["-", "*"]), ("-", &["+", "*"]), ("*", &["+", "-"]), ("/", &["*", "+"]), ("//", &["*", "+"]), ("%", &["*", "+"]),
    ("**", &["*", "+"]), ("+=", &["-="]), ("-=", &["+="]), ("&&", &["||"]), ("||", &["&&"]), ("and", &["or"]), ("or", &["and"]),
    ("==", &["!="]), ("!=", &["=="]), ("===", &["!=="]), ("!==", &["==="]), ("<", &[">="]), (">", &["<="]), ("<=", &[">"]), (">=", &["<"]),
];
/// Words that can stand for each other.
#[rustfmt::skip]
const OPPOSITES: &[[&str; 2]] = &[
    ["true", "false"], ["True", "False"], ["min", "max"], ["Min", "Max"], ["floor", "ceil"], ["any", "all"], ["some", "every"],
    ["upper", "lower"], ["toUpperCase", "toLowerCase"], ["ToUpper", "ToLower"], ["to_uppercase", "to_lowercase"],
    ["startswith", "endswith"], ["startsWith", "endsWith"], ["starts_with", "ends_with"], ["HasPrefix", "HasSuffix"],
];

pub struct Fault<'a> {
    pub path: &'a str,
    text: &'a str,
    line: usize,
    bytes: Range<usize>,
    replacement: String,
}

/// The bytes to replace, and their replacement.
type Replacement = (Range<usize>, String);

/// At most `limit` faults. They are spread over the statements, and start in the functions that the new tests name.
pub fn choose(change: &Change, limit: usize) -> Vec<Fault<'_>> {
    let test_code = change.added_test_code();
    let named: HashSet<_> = test_code.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let mut ranked = Vec::new();
    for edit in change.edits().filter(|edit| is_product_file(&edit.file.path)) {
        let (file, code) = (edit.file, edit.after.code());
        let Some(language) = file.language.filter(|language| *language != Language::RubyLike) else {
            continue;
        };
        for function in code.chunk_by(|(one, _), (next, _)| one.scope == next.scope) {
            let added = function
                .iter()
                .enumerate()
                .rev()
                .filter(|(_, (statement, is_new))| *is_new && can_mutate(statement));
            let mut found: Vec<_> = added
                .clone()
                .map(|(at, &(statement, _))| {
                    let is_guard =
                        function.get(at + 1).is_some_and(|(next, _)| rejects(next)) || rejects(statement);
                    (statement, replacements(statement, &file.after, language, is_guard))
                })
                .filter(|(_, replacements)| !replacements.is_empty())
                .collect();
            if found.is_empty() {
                found.extend(added.filter_map(|(_, &(statement, _))| {
                    Some((statement, vec![no_result(statement, language)?]))
                }));
            }
            for (from_end, (statement, replacements)) in found.into_iter().enumerate() {
                let is_unnamed = usize::from(statement.scope.is_empty() || !named.contains(statement.scope));
                ranked.extend(replacements.into_iter().take(limit).enumerate().map(
                    |(nth, (bytes, replacement))| {
                        let fault = Fault {
                            path: &file.path,
                            text: &file.after,
                            line: statement.line(),
                            bytes,
                            replacement,
                        };
                        ((nth + is_unnamed, is_unnamed, from_end), fault)
                    },
                ));
            }
        }
    }
    ranked.sort_by_key(|(rank, _)| *rank);
    ranked.into_iter().take(limit).map(|(_, fault)| fault).collect()
}

impl Fault<'_> {
    /// The text of the file with this fault.
    pub fn apply(&self) -> String {
        [&self.text[..self.bytes.start], &self.replacement, &self.text[self.bytes.end..]].concat()
    }
}

impl fmt::Display for Fault<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (old, new) = (one_line(&self.text[self.bytes.clone()], 60), one_line(&self.replacement, 60));
        write!(f, "{}:{} with `{new}` for `{old}`", self.path, self.line)
    }
}

/// Loops are left alone because they might never end, and messages because tests rightly ignore them.
fn can_mutate(statement: &Statement) -> bool {
    const SKIPPED: [&str; 14] = [
        "#",
        "@",
        "while",
        "for",
        "class",
        "impl",
        "struct",
        "type",
        "interface",
        "raise",
        "throw",
        "log",
        "logger",
        "logging",
    ];
    let is_head = statement.is_declaration && statement.code.ends_with(['{', ':']);
    !(statement.is_test || is_head || statement.is_import() || SKIPPED.contains(&statement.first()))
}

fn rejects(statement: &Statement) -> bool {
    let is_error = ["raise ", "throw ", "panic", "Err(", "Errorf(", "errors.New(", ">&2"];
    is_error.iter().any(|sign| statement.code.contains(sign)) || statement.code.ends_with(" err")
}

/// A guard is only turned off. Inverted, it would crash even a test that asserts nothing.
fn replacements(statement: &Statement, text: &str, language: Language, is_guard: bool) -> Vec<Replacement> {
    let tokens = &statement.tokens[..];
    let is_condition = matches!(statement.first(), "if" | "elif") || statement.code.starts_with("else if");
    let mut found = Vec::from_iter(is_condition.then(|| never(tokens, text, language)).flatten());
    if is_guard && (is_condition || rejects(statement)) {
        return found;
    }
    let gives_result = tokens.iter().any(|token| matches!(token.text, "return" | "echo" | "printf"))
        || statement.is_declaration
        || language == Language::Rust && !statement.code.contains(" = ");
    let mut second_choices = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let (before, after) = (&tokens[..at], &tokens[at + 1..]);
        let whole = |new: &str| (token.start..token.end(), new.to_owned());
        let previous = before.last().map_or("", |previous| previous.text);
        if let Some((_, others)) = OPERATORS.iter().find(|(operator, _)| *operator == token.text) {
            if is_binary(before, token, after, language) {
                found.push(whole(others[0]));
                second_choices.extend(others.get(1).copied().map(whole));
            }
        } else if let Some(pair) = OPPOSITES.iter().find(|pair| pair.contains(&token.text)) {
            found.push(whole(pair[usize::from(pair[0] == token.text)]));
        } else if token.kind == Kind::Number && !matches!(previous, "$" | "[" | "." | "&" | "{") {
            let digits = token.text.split('.').next().unwrap_or_default();
            let next =
                digits.parse::<u32>().ok().filter(|_| after.first().is_none_or(|next| next.text != ">"));
            second_choices.extend(
                next.map(|number| {
                    whole(&format!("{}{}", u64::from(number) + 1, &token.text[digits.len()..]))
                }),
            );
        } else if token.kind == Kind::String
            && gives_result
            && previous != "["
            && after.first().is_none_or(|next| next.text != ":")
        {
            second_choices.extend(
                token
                    .text
                    .strip_suffix(['"', '\'', '`'])
                    .filter(|start| !start.ends_with(['"', '\'']) || start.len() == 1)
                    .map(|start| whole(&format!("{start}X{}", &token.text[start.len()..]))),
            );
        } else if let (".", [name, open, close, ..]) = (token.text, after)
            && [open.text, close.text] == ["(", ")"]
            && ["strip", "trim", "rev", "reverse", "abs", "sort"].contains(&name.text)
        {
            found.push((token.start..close.end(), " ".to_owned()));
        }
    }
    found.extend(second_choices);
    found.extend(without_call(statement, language));
    found
}

/// Whether `operator` stands between two values. Uneven spacing marks a sign or a pointer, and none marks a
/// generic type.
fn is_binary(before: &[Token], operator: &Token, after: &[Token], language: Language) -> bool {
    let (Some(left), Some(right)) = (before.last(), after.first()) else { return false };
    let is_spaced = left.end() < operator.start;
    let is_value = left.kind != Kind::Mark && left.text != "return" || matches!(left.text, ")" | "]");
    let is_arithmetic =
        || before.windows(3).any(|three| [three[0].text, three[1].text, three[2].text] == ["$", "(", "("]);
    is_value
        && is_spaced == (operator.end() < right.start)
        && (is_spaced || !matches!(operator.text, "<" | ">"))
        && (language != Language::Shell || is_arithmetic())
}

/// Makes the condition of an `if` false. It stays in the code, or its variables might be unused.
fn never(tokens: &[Token], text: &str, language: Language) -> Option<Replacement> {
    let rest = &tokens[tokens.iter().position(|token| token.text.ends_with("if"))? + 1..];
    let condition = match (language, rest) {
        (_, [Token { text: "let", .. }, ..]) => return None,
        (Language::Shell, _) => rest,
        (
            Language::Python | Language::Rust | Language::Go,
            [condition @ .., Token { text: ":" | "{", .. }],
        ) => condition,
        (Language::JavaScript | Language::CLike, [Token { text: "(", .. }, inside @ ..]) => {
            let mut depth = 1;
            let closes = |token: &Token| {
                depth += i32::from(token.text == "(") - i32::from(token.text == ")");
                depth == 0
            };
            &inside[..inside.iter().position(closes)?]
        }
        _ => return None,
    };
    let bytes = condition.first()?.start..condition.last()?.end();
    let old = &text[bytes.clone()];
    let new = match language {
        Language::Python => format!("False and ({old})"),
        Language::Shell => format!("false && {old}"),
        _ => format!("false && ({old})"),
    };
    Some((bytes, new))
}

/// Leaves out a statement that only calls a method, such as `items.push(item)`.
fn without_call(statement: &Statement, language: Language) -> Option<Replacement> {
    let [first, Token { text: ".", .. }, .., last] = &statement.tokens[..] else { return None };
    let nothing = match language {
        Language::Python => "pass",
        Language::JavaScript => "void 0",
        _ => return None,
    };
    (last.text == ")" && !statement.code.contains(" = "))
        .then(|| (first.start..last.end(), nothing.to_owned()))
}

/// The last resort, for a function that has no other fault to offer: it returns nothing.
fn no_result(statement: &Statement, language: Language) -> Option<Replacement> {
    let [Token { text: "return", .. }, first, ..] = &statement.tokens[..] else { return None };
    let nothing = match language {
        Language::Python => "None",
        Language::JavaScript => "undefined",
        _ => return None,
    };
    (first.text != nothing)
        .then(|| (first.start..statement.tokens[statement.tokens.len() - 1].end(), nothing.to_owned()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::Status;
    use crate::verify::change::ChangedFile;

    #[test]
    fn faults_go_into_code_and_keep_it_well_formed() {
        for (path, text, expected) in [
            ("a.py", "x = a + b  # a - b", &["x = a - b  # a - b", "x = a * b  # a - b"][..]),
            ("a.py", "if a < 0: raise E('a > 1')", &["if False and (a < 0): raise E('a > 1')"]),
            ("a.py", "def f(*a, b=1): return g(*a)", &["def f(*a, b=1): return None"]),
            ("a.js", "if (f(a)) return 'b'", &["if (false && (f(a))) return 'b'", "if (f(a)) return 'bX'"]),
            ("a.rs", "let v: Vec<u8> = a.min(*b);", &["let v: Vec<u8> = a.max(*b);"]),
            ("a.go", "var p *T = f(2)", &["var p *T = f(3)"]),
            (
                "a.sh",
                "ls -l a/b * >&2; x=$(($1 / b))",
                &["ls -l a/b * >&2; x=$(($1 * b))", "ls -l a/b * >&2; x=$(($1 + b))"],
            ),
            ("test_a.py", "x = a + b", &[]),
        ] {
            let change = Change::of(vec![ChangedFile::new(
                path.to_owned(),
                Status::Added,
                String::new(),
                text.to_owned(),
            )]);
            let mut planted: Vec<_> = choose(&change, 6).iter().map(Fault::apply).collect();
            planted.sort_by_key(|text| expected.iter().position(|wanted| wanted == text));
            assert_eq!(planted, expected);
        }
    }
}
