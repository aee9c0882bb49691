//! Reads the file, line and message of each problem from what linters, formatters and type checkers print.

use std::collections::HashMap;
use std::path::Path;

use regex::regex;

use super::long_regex;
use super::multiset::Multiset;
use crate::domain::measure::Diagnostic;
use crate::files::lexical;
use crate::text::diff::Diff;
use crate::text::{self, one_line};

pub const MAX_LISTED: usize = 50;
pub const MAX_MESSAGE: usize = 300;

/// Where a command ran.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub root: &'a Path,
    /// Relative to `root`.
    pub folder: &'a str,
}

/// `output` must be free of colour codes.
pub fn read(output: &str, place: Place<'_>) -> Vec<Diagnostic> {
    // `a.py:1:2: message`, or with ` - ` as tsc and pyright have it, or `a.ts(1,2): message`.
    let on_one_line = long_regex!(
        r"^(?:  (?:/)|[^:( \t])[^:]*?(?:\.[A-Za-z][A-Za-z0-9]*|[A-Za-z_])",
        r"(?<place>:(?<line>[0-9]+)(?::[0-9]+)?(?::| - | lint/)|\((?<in_parentheses>[0-9]+),[0-9]+\):)(?<message>.+)$",
    );
    let unformatted = long_regex!(
        r"^(?:\[warn\] |[Ww]ould reformat:? |Diff in )(?<path>\S+?\.[A-Za-z0-9]+)(?:(?::| at line )(?<line>[0-9]+):)?$",
    );
    let (mut found, mut heading) = (Vec::new(), "");
    for line in output.lines() {
        let mut add = |path: &str, number: &str, message: &str| {
            found.extend(
                number.parse().ok().map(|number| place.locate(path.trim().as_ref(), number, message)),
            );
        };
        if let Some(parts) = regex!(r"^ +([0-9]+):[0-9]+ +((?:error|warning|✖|⚠) .+)$").captures(line) {
            // ESLint names the file once, above its problems.
            add(heading, &parts[1], &parts[2]);
        } else if let Some(parts) = regex!(r"^ *--> (.+?):([0-9]+):[0-9]+$").captures(line) {
            // rustc and Ruff give the message first.
            add(&parts[1], &parts[2], heading);
        } else if let Some(parts) = unformatted.captures(line) {
            add(&parts["path"], parts.name("line").map_or("1", |number| number.as_str()), "is not formatted");
        } else if let Some(parts) = on_one_line.captures(line) {
            let start = parts.name("place").map_or(0, |place| place.start());
            let number =
                parts.name("line").or(parts.name("in_parentheses")).map_or("", |number| number.as_str());
            add(&line[..start], number, &parts["message"]);
        } else if !line.trim().is_empty() {
            heading = line;
        }
    }
    found
}

impl Place<'_> {
    /// A diagnostic with its path from the repository's root.
    pub fn locate(self, path: &Path, line: u32, message: &str) -> Diagnostic {
        let path = lexical(&self.root.join(self.folder).join(path));
        let path = path.strip_prefix(self.root).unwrap_or(&path);
        Diagnostic {
            path: text::clip(&path.to_string_lossy(), MAX_MESSAGE).into_owned(),
            line,
            message: one_line(&message.replace(&format!("{}/", self.root.display()), ""), MAX_MESSAGE),
        }
    }
}

/// The diagnostics of `now` that match none of `before`. A match is sought first on the line that the old one
/// moved to, then anywhere in its file, because its own line may have been edited.
pub fn introduced(mut now: Vec<Diagnostic>, before: &[Diagnostic], diff: &Diff) -> Vec<Diagnostic> {
    // Messages quote line numbers and lengths.
    let without_digits =
        |diagnostic: &Diagnostic| diagnostic.message.replace(|c: char| c.is_ascii_digit(), "");
    let files: HashMap<_, _> = diff.files.iter().filter_map(|file| Some((file.base_path()?, file))).collect();
    let expected = before.iter().map(|old| match files.get(old.path.as_str()) {
        Some(file) => ((file.path.clone(), without_digits(old)), file.map_line(old.line)),
        None => ((old.path.clone(), without_digits(old)), Some(old.line)),
    });
    let expected: Vec<_> = expected.collect();
    let mut in_file: Multiset<_> = expected.iter().map(|(kind, _)| kind.clone()).collect();
    let mut on_line: Multiset<_> = expected.into_iter().collect();
    let kind = |new: &Diagnostic| (new.path.clone(), without_digits(new));
    now.retain(|new| !(on_line.take(&(kind(new), Some(new.line))) && in_file.take(&kind(new))));
    now.retain(|new| !in_file.take(&kind(new)));
    now
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_tools_give_file_line_and_message() {
        for (output, expected) in [
            (
                "\n/w/web/a.js\n  3:7  error  'x' is unused  no-unused-vars\n\n✖ 1 problem",
                "web/a.js:3: error 'x' is unused no-unused-vars",
            ),
            ("src/a.ts(2,5): error TS2322: Wrong type.", "web/src/a.ts:2: error TS2322: Wrong type."),
            ("src/a.ts:2:5 - error TS2322: Wrong type.", "web/src/a.ts:2: error TS2322: Wrong type."),
            ("  /w/web/a.py:4:1 - error: No such name", "web/a.py:4: error: No such name"),
            ("./a.py:1:80: E501 line too long", "web/a.py:1: E501 line too long"),
            ("F401 `os` is unused\n --> a.py:1:8\n  |\n1 | import os", "web/a.py:1: F401 `os` is unused"),
            ("error: needless return\n  --> ../lib.rs:12:5", "lib.rs:12: error: needless return"),
            ("Diff in /w/web/src/lib.rs:7:", "web/src/lib.rs:7: is not formatted"),
            (
                "[warn] a.md\n[warn] Code style issues found in the above file.",
                "web/a.md:1: is not formatted",
            ),
            ("Would reformat: a.py\n1 file would be reformatted", "web/a.py:1: is not formatted"),
        ] {
            let found = read(output, Place { root: "/w".as_ref(), folder: "web" });
            assert_eq!(Vec::from_iter(found.iter().map(ToString::to_string)), [expected]);
        }
    }
}
