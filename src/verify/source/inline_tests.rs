//! Rust's unit tests, which share a file with the code that they test.

use std::ops::Range;

use super::lexer::{self, Kind, Language, Token};

/// The bytes of each top-level item that is built for tests only, with its attributes.
pub fn spans(tokens: &[Token]) -> Vec<Range<usize>> {
    let tokens: Vec<_> = tokens.iter().filter(|token| token.kind != Kind::Comment).collect();
    let (mut spans, mut depth, mut first) = (Vec::new(), 0_usize, 0);
    let mut is_test = false;
    for (at, token) in tokens.iter().enumerate() {
        match token.text {
            "{" | "(" | "[" => depth += 1,
            "}" | ")" | "]" => depth = depth.saturating_sub(1),
            "#" if depth == 0 => is_test |= marks_a_test(&tokens[at..]),
            _ => {}
        }
        let text = |index: usize| tokens.get(index).map(|token| token.text);
        let ends_inner_attribute =
            token.text == "]" && text(first + 1) == Some("!") && text(first) == Some("#");
        let ends_item = token.text == ";" || token.text == "}" && text(at + 1) != Some(";");
        if depth == 0 && (ends_item || ends_inner_attribute) {
            spans.extend(is_test.then(|| tokens[first].start..token.end()));
            (first, is_test) = (at + 1, false);
        }
    }
    spans
}

fn marks_a_test(attribute: &[&Token]) -> bool {
    let text: String =
        attribute.iter().take(12).map(|token| token.text).take_while(|text| *text != "]").collect();
    let name = text.split('(').next().unwrap_or_default();
    ["#[cfg(test)", "#[cfg(all(test,"].iter().any(|start| text.starts_with(start))
        || name == "#[test"
        || name.ends_with("::test")
}

/// The code of one version of a file with the tests of another. `None` if both have the same tests.
pub fn combine(code: &str, tests: &str) -> Option<String> {
    let ((code, own), (_, wanted)) = (split(code), split(tests));
    (own != wanted).then(|| format!("{code}\n{wanted}"))
}

fn split(text: &str) -> (String, String) {
    let (mut code, mut tests, mut end) = (String::new(), String::new(), 0);
    for span in spans(&lexer::tokens(text, Language::Rust)) {
        code += &text[end..span.start];
        end = span.end;
        tests.extend([&text[span], "\n"]);
    }
    (code + &text[end..], tests)
}
