//! Reads source code as a list of statements, so that layout, comments and the contents of strings mislead no
//! pattern. This is no parser: it knows brackets and line ends, and accepts any text.

pub mod inline_tests;
mod lexer;
#[cfg(test)]
mod tests;

pub use self::lexer::{Kind, Language, Token};

/// A simple statement, the head of a block, or a comment.
#[derive(Debug)]
pub struct Statement<'a> {
    /// Never empty.
    pub tokens: Vec<Token<'a>>,
    /// On one line, without comments.
    pub text: String,
    /// As `text`, with every string emptied.
    pub code: String,
    /// The name of the latest function or test that was declared, this statement included.
    pub scope: &'a str,
    pub is_declaration: bool,
    /// Whether it is in a test file, or among Rust's unit tests.
    pub is_test: bool,
}

/// The statements and comments of `text`, in order.
pub fn statements(text: &str, language: Language, is_test_file: bool) -> Vec<Statement<'_>> {
    let tokens = lexer::tokens(text, language);
    let tests = if language == Language::Rust { inline_tests::spans(&tokens) } else { Vec::new() };
    let (comments, code): (Vec<_>, Vec<_>) =
        tokens.into_iter().partition(|token| token.kind == Kind::Comment);
    let mut groups = group(&code, language);
    groups.retain(|tokens| match tokens[..] {
        [only] if language == Language::Python => only.kind != Kind::String,
        _ => tokens.iter().any(|token| token.kind != Kind::Mark),
    });
    groups.extend(comments.into_iter().map(|comment| vec![comment]));
    groups.sort_by_key(|tokens| tokens[0].start);

    let mut scope = "";
    let statement = |tokens: Vec<_>| {
        let declared = declared_name(&tokens, language);
        scope = declared.unwrap_or(scope);
        Statement {
            text: join(&tokens, |token| token.text),
            code: join(&tokens, |token| if token.kind == Kind::String { "\"\"" } else { token.text }),
            scope,
            is_declaration: declared.is_some(),
            is_test: is_test_file || tests.iter().any(|span| span.contains(&tokens[0].start)),
            tokens,
        }
    };
    groups.into_iter().map(statement).collect()
}

impl<'a> Statement<'a> {
    pub fn line(&self) -> usize {
        self.tokens[0].line
    }

    pub fn first(&self) -> &'a str {
        self.tokens[0].text
    }

    pub fn is_comment(&self) -> bool {
        self.tokens[0].kind == Kind::Comment
    }

    pub fn is_import(&self) -> bool {
        matches!(self.first(), "import" | "from" | "use" | "mod" | "package" | "source" | "." | "extern")
            || self.code.contains("require(\"\")")
    }

    /// What stays the same when a formatter rewrites it.
    pub fn key(&self) -> String {
        self.key_with(|token| Some(token.value()))
    }

    /// As [`key`](Self::key), with each token replaced or left out.
    pub fn key_with(&self, replace: impl Fn(&Token<'a>) -> Option<&'a str>) -> String {
        let kept = self.tokens.iter().filter(|token| !matches!(token.text, "(" | ")" | "," | "{" | "\\"));
        kept.filter_map(replace).collect::<Vec<_>>().join(" ")
    }
}

fn join<'a>(tokens: &[Token<'a>], text_of: impl Fn(&Token<'a>) -> &'a str) -> String {
    let mut text = text_of(&tokens[0]).to_owned();
    for pair in tokens.windows(2) {
        let is_tight = pair[0].end() == pair[1].start
            || pair[0].line < pair[1].line && (pair[0].text == "(" || matches!(pair[1].text, ")" | "."));
        text.extend([if is_tight { "" } else { " " }, text_of(&pair[1])]);
    }
    text
}

/// Splits `tokens` where statements end. Some groups are empty.
fn group<'a>(tokens: &[Token<'a>], language: Language) -> Vec<Vec<Token<'a>>> {
    let (mut groups, mut current) = (Vec::new(), Vec::<Token>::new());
    // For each open bracket, whether it holds statements.
    let mut open = Vec::new();
    for (at, token) in tokens.iter().enumerate() {
        let in_block = open.last().is_none_or(|is_block| *is_block);
        let previous = at.checked_sub(1).map(|before| &tokens[before]);
        if in_block && previous.is_some_and(|previous| starts_anew(previous, token, language)) {
            groups.push(std::mem::take(&mut current));
        }
        let (is_kept, is_last) = match (token.text, language) {
            (";", _) if in_block => (false, true),
            ("then" | "do", Language::Shell) if current.is_empty() => (false, false),
            ("{", Language::Shell) => (true, previous.is_some_and(|previous| previous.text != "$")),
            (_, Language::Shell) => (true, false),
            ("{" | "(" | "[", _) => {
                let is_block = token.text == "{" && opens_block(previous, token, in_block, language);
                open.push(is_block);
                (true, is_block)
            }
            ("}" | ")" | "]", _) => {
                let ends_block = open.pop() == Some(true);
                (!ends_block, ends_block)
            }
            (":", Language::Python) => (true, in_block && current.first().is_some_and(starts_python_block)),
            _ => (true, false),
        };
        current.extend(is_kept.then_some(*token));
        if is_last {
            groups.push(std::mem::take(&mut current));
        }
    }
    groups.push(current);
    groups
}

/// Whether a line break between two tokens ends a statement.
fn starts_anew(previous: &Token, token: &Token, language: Language) -> bool {
    let joins = |text| matches!(text, "&&" | "||" | "+" | "==" | "===" | "." | "\\");
    let goes_on = match language {
        Language::Python => previous.text == "\\",
        Language::Shell => matches!(previous.text, "\\" | "&&" | "||" | "|"),
        _ => {
            joins(previous.text)
                || matches!(previous.text, "=" | "=>")
                || joins(token.text)
                || token.text == "{"
        }
    };
    token.line > previous.line + previous.text.matches('\n').count() && !goes_on
}

/// Whether `brace` starts statements, and not a value such as a map.
fn opens_block(previous: Option<&Token>, brace: &Token, in_block: bool, language: Language) -> bool {
    let Some(previous) = previous else { return true };
    match (language, previous.text) {
        (Language::Python | Language::RubyLike, _) => false,
        (_, ")" | "=>" | "->" | "|" | "||") => true,
        (_, "=" | ":" | "::" | "," | "{" | "return" | "import" | "export" | "const" | "let" | "var") => false,
        (Language::Go, _) => previous.end() < brace.start,
        _ => in_block,
    }
}

fn starts_python_block(first: &Token) -> bool {
    [
        "if", "elif", "else", "def", "async", "class", "for", "while", "try", "except", "finally", "with",
        "case",
    ]
    .contains(&first.text)
}

fn declared_name<'a>(tokens: &[Token<'a>], language: Language) -> Option<&'a str> {
    let text = |at: usize| tokens.get(at).map_or("", |token| token.text);
    let word = |at: usize| tokens.get(at).filter(|token| token.kind == Kind::Word).map(|token| token.text);
    let after =
        |wanted: &[&str]| tokens.iter().position(|token| wanted.contains(&token.text)).map(|at| at + 1);
    if let Some(at) = after(&["def", "fn", "func", "function", "void"]) {
        let is_go_method = at == 1 && text(0) == "func" && text(1) == "(";
        let name = if is_go_method { word(after(&[")"])?) } else { word(at) };
        if name.is_some() {
            return name;
        }
    }
    if matches!(text(0), "it" | "test" | "describe") && language != Language::Shell {
        return tokens.iter().find(|token| token.kind == Kind::String).map(Token::value);
    }
    let is_control = matches!(text(0), "if" | "for" | "while" | "switch" | "catch" | "return");
    match language {
        Language::Shell if text(1) == "(" && text(2) == ")" => word(0),
        Language::JavaScript if !is_control && text(1) == "(" && tokens[tokens.len() - 1].text == "{" => {
            word(0).filter(|_| after(&["=>", "function"]).is_none())
        }
        Language::JavaScript => {
            let value = after(&["="])?;
            let is_function =
                matches!(text(value), "function" | "async") || text(value) == "(" && after(&["=>"]).is_some();
            word(value.checked_sub(2)?).filter(|_| is_function)
        }
        _ => None,
    }
}
