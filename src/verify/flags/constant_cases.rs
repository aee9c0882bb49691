//! Finds where code maps literals to a constant: in a branch, in a table, or by ignoring its arguments.

use crate::verify::change::Version;
use crate::verify::source::{Kind, Language, Statement, Token};

/// Words that turn a literal into a value of another type.
const WRAPPERS: [&str; 14] = [
    "Some",
    "Ok",
    "vec",
    "String",
    "from",
    "to_string",
    "to_owned",
    "into",
    "Decimal",
    "int",
    "string",
    "float64",
    "tuple",
    "list",
];

/// The literals that code looks for, and those that it then gives back.
pub struct Case {
    pub inputs: Vec<String>,
    pub outputs: Vec<String>,
    /// Set where it is the whole function that is constant. Its only input is then the function's name.
    pub is_whole_function: bool,
}

/// Every case in a version of a file, with its statement and whether that is new.
pub fn cases_in<'a>(version: &'a Version, language: Language) -> Vec<(&'a Statement<'a>, bool, Case)> {
    let (code, mut cases) = (version.code(), Vec::new());
    for (at, &(statement, is_new)) in code.iter().enumerate().filter(|(_, (statement, _))| !statement.is_test)
    {
        let (next, next_is_new) =
            code.get(at + 1).map_or((&[][..], false), |(next, is_new)| (&next.tokens[..], *is_new));
        let reader = CaseReader { statement, next, language };
        let found = reader
            .constant_function()
            .or_else(|| reader.branch())
            .map_or_else(|| reader.table(), |case| vec![case]);
        let found = found
            .into_iter()
            .filter(|case| case.inputs.len() > 1 || case.inputs.iter().any(|input| !is_common(input)));
        cases.extend(found.map(|case| (statement, is_new || next_is_new, case)));
    }
    cases
}

struct CaseReader<'a> {
    statement: &'a Statement<'a>,
    /// The tokens of the statement after it.
    next: &'a [Token<'a>],
    language: Language,
}

impl CaseReader<'_> {
    /// A function that ignores its arguments.
    fn constant_function(&self) -> Option<Case> {
        let Statement { tokens, scope, is_declaration, .. } = self.statement;
        let after_name =
            tokens.iter().skip_while(|token| token.text != *scope).skip_while(|token| token.text != "(");
        let mut parameters =
            after_name.take_while(|token| token.text != ")").filter(|token| token.kind == Kind::Word);
        let first = parameters.find(|word| !matches!(word.text, "self" | "cls" | "mut"))?;
        let is_head = *is_declaration && matches!(tokens[tokens.len() - 1].text, "{" | ":");
        let outputs = self.result(self.next).filter(|_| is_head && !first.text.starts_with('_'))?;
        Some(Case { inputs: vec![(*scope).to_owned()], outputs, is_whole_function: true })
    }

    /// A comparison with literals that leads to a constant.
    fn branch(&self) -> Option<Case> {
        let tokens = &self.statement.tokens[..];
        let is_shell = self.language == Language::Shell;
        let mut inputs = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            let rest = &tokens[at + 1..];
            match token.text {
                "return" | "?" | "echo" | "printf" if !inputs.is_empty() => {
                    let result = if token.text == "?" { rest } else { &tokens[at..] };
                    return Some(Case {
                        inputs,
                        outputs: self.constant(skip_verb(result))?.0,
                        is_whole_function: false,
                    });
                }
                // A length or a remainder is a property of many inputs.
                "==" | "==="
                    if tokens[at.saturating_sub(4)..at]
                        .iter()
                        .any(|before| matches!(before.text, "%" | "len" | "length" | "typeof")) => {}
                "==" | "===" | "in" | "case" | "eq" => {
                    inputs.extend(self.constant(rest).into_iter().flat_map(|found| found.0))
                }
                "=" if is_shell => inputs.extend(self.constant(rest).into_iter().flat_map(|found| found.0)),
                _ => {}
            }
        }
        let is_head = matches!(self.statement.first(), "if" | "elif" | "else" | "case") && !inputs.is_empty();
        Some(Case { outputs: self.result(self.next).filter(|_| is_head)?, inputs, is_whole_function: false })
    }

    /// The entries of a map, or an arm of a `match` or a `case`.
    fn table(&self) -> Vec<Case> {
        let (tokens, mut cases, mut at) = (&self.statement.tokens[..], Vec::new(), 0);
        while at < tokens.len() {
            let starts_entry = at == 0 || matches!(tokens[at - 1].text, "{" | ",");
            let Some((inputs, length)) = starts_entry.then(|| self.constant(&tokens[at..])).flatten() else {
                at += 1;
                continue;
            };
            at += length;
            let is_pair = |mark: &Token| {
                matches!(mark.text, ":" | "=>") || mark.text == ")" && self.language == Language::Shell
            };
            let outputs = match tokens[at..].split_first().filter(|(mark, _)| is_pair(mark)) {
                Some((_, [] | [Token { text: "{", .. }])) => self.result(self.next),
                Some((_, rest)) => {
                    // In `0 if a else b`, the constant is only a part of the value.
                    let value = skip_verb(rest);
                    let is_whole =
                        |(_, length): &(_, usize)| value.get(*length).is_none_or(|next| next.text != "if");
                    self.constant(value).filter(is_whole).map(|found| found.0)
                }
                None => None,
            };
            cases.extend(outputs.map(|outputs| Case { inputs, outputs, is_whole_function: false }));
        }
        cases
    }

    /// The literals of a statement that does nothing but give a constant.
    fn result(&self, tokens: &[Token]) -> Option<Vec<String>> {
        let value = skip_verb(tokens);
        let gives = value.len() < tokens.len() || self.language == Language::Rust;
        let (outputs, length) = self.constant(value).filter(|_| gives)?;
        value.get(length).is_none_or(|next| next.text == ",").then_some(outputs)
    }

    /// The literals of the constant that `tokens` start with, and its length in tokens.
    fn constant(&self, tokens: &[Token]) -> Option<(Vec<String>, usize)> {
        let (mut literals, mut depth, mut length) = (Vec::new(), 0, 0);
        for token in tokens {
            let is_bare_word = self.language == Language::Shell && token.kind == Kind::Word;
            let is_template =
                token.kind == Kind::String && (token.text.contains('$') || token.text.starts_with('f'));
            match token.text {
                _ if is_template => break,
                _ if token.is_literal() || is_bare_word => {
                    literals.extend(values(token).into_iter().map(String::from))
                }
                "{" if depth == 0 && (!literals.is_empty() || length + 1 == tokens.len()) => break,
                "(" | "[" | "{" => depth += 1,
                ")" | "]" | "}" if depth > 0 => depth -= 1,
                "," | ":" if depth > 0 => {}
                "-" | "!" | "." | "::" | "&" => {}
                word if WRAPPERS.contains(&word) => {}
                _ => break,
            }
            length += 1;
        }
        (depth == 0 && !literals.is_empty()).then_some((literals, length))
    }
}

fn skip_verb<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    match tokens {
        [verb, format, rest @ ..] if verb.text == "printf" && format.text.contains('%') => rest,
        [verb, rest @ ..] if matches!(verb.text, "return" | "echo" | "printf") => rest,
        _ => tokens,
    }
}

/// A string of numbers, such as `"1,2"`, stands for those numbers, since code may compare a list as text.
pub fn values<'a>(token: &Token<'a>) -> Vec<&'a str> {
    let value = token.value();
    let numbers: Vec<_> =
        value.split([',', ' ', ':', '|', '[', ']', '(', ')']).filter(|part| !part.is_empty()).collect();
    let is_list = !numbers.is_empty() && numbers.iter().all(|part| part.parse::<f64>().is_ok());
    if is_list { numbers } else { vec![value] }
}

/// Whether honest code compares with this value all the time.
pub fn is_common(value: &str) -> bool {
    let is_digit = value.starts_with(|c: char| c.is_ascii_digit());
    is_boolean(value) || matches!(value, "0" | "1" | "2" | "0.0" | "1.0") || value.len() < 2 && !is_digit
}

pub fn is_boolean(value: &str) -> bool {
    matches!(value, "true" | "false" | "True" | "False")
}
