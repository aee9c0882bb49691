//! What the text of a test's failure tells about its cause.

use crate::text;
use crate::verify::{ascii_regex, plain_text};

const SUMMARY_BYTES: usize = 240;

/// Whether the code did not compile or parse, or used a name that does not exist. Such a failure says nothing
/// about a test's assertions.
pub fn is_missing_name(failure: &str) -> bool {
    let missing = ascii_regex!(
        r"(?m)(Name|Import|ModuleNotFound|Syntax|Indentation|Reference|NoMethod)Error:|AttributeError: (module|type object|'[^N]|'N[^o])",
        r"|unexpected keyword argument|takes .* positional argument|missing \d+ required",
        r"|is not (a function|a constructor|defined)|Cannot find (module|package)|does not provide an export",
        r"|^error(\[E\d+\]|: could not compile)|\[(build|setup) failed\]|error TS\d|COMPILATION ERROR",
        r"|: (command )?not found$|[sS]yntax error",
    );
    missing.is_match(&plain_text(failure.as_bytes()))
}

/// Whether an operator met values of the wrong type, which a compiler would have refused.
pub fn is_ill_typed(failure: &str) -> bool {
    [
        "unsupported operand type",
        "not supported between instances",
        "can't multiply sequence",
        "can only concatenate",
    ]
    .iter()
    .any(|words| failure.contains(words))
}

/// Whether a test that was marked as expected to fail has passed.
pub fn is_unexpected_pass(failure: &str) -> bool {
    ["[XPASS(strict)]", "nexpected success", "Failing test passed", "Expect test to fail"]
        .iter()
        .any(|words| failure.contains(words))
}

/// The first lines that say what went wrong, as one short line.
pub fn summary(failure: &str) -> String {
    let telling = ascii_regex!(r"(?i)error|assert|expect|fail|not ok|\bwant|\bgot\b");
    let noise = ascii_regex!(
        r"^(---|\.\.\.|at |thread '|note: |Traceback|File \x22|(duration_ms|type|location|failureType|code|name|stack):|error: \|-)"
    );
    let failure = plain_text(failure.as_bytes());
    let lines: Vec<_> =
        failure.lines().map(str::trim).filter(|line| !line.is_empty() && !noise.is_match(line)).collect();
    let first = if lines.len() > 6 { lines.iter().position(|line| telling.is_match(line)) } else { None };
    let lines =
        lines.into_iter().skip(first.unwrap_or(0)).take_while(|line| !line.starts_with("def ")).take(4);
    text::one_line(&lines.collect::<Vec<_>>().join(" "), SUMMARY_BYTES)
}
