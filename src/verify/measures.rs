//! Reads what a `measure` command printed, and keeps of it only what the change introduced.

use std::collections::HashSet;
use std::path::Path;

use regex::regex;
use serde_json::Value;
use url::Url;

use super::diagnostics::{self, MAX_LISTED, MAX_MESSAGE, Place, introduced};
use super::{long_regex, plain_text};
use crate::domain::measure::{Diagnostic, Reading};
use crate::process::{Exit, Output};
use crate::text::diff::Diff;
use crate::text::one_line;

/// What one command gave on one tree.
#[derive(Clone, Debug, PartialEq)]
pub enum Sample {
    Number(f64),
    Diagnostics(Vec<Diagnostic>),
    /// The last line of a success that is in no known form. It may be a linter's all-clear.
    Unrecognized(String),
    Unreadable(String),
}

impl Sample {
    /// `root` is the folder that the command ran in.
    pub fn read(output: &Output, root: &Path) -> Self {
        let (stdout, stderr) = (plain_text(&output.stdout), plain_text(&output.stderr));
        let last_line =
            |text: &str| one_line(text.trim_end().lines().last().unwrap_or_default(), MAX_MESSAGE);
        if !matches!(output.exit, Exit::Code(_)) {
            return Self::Unreadable(format!("the command {}", output.exit));
        }
        if stdout.trim_start().starts_with('{') {
            return sarif(&stdout, root).map_or_else(Self::Unreadable, Self::Diagnostics);
        }
        let lines = |text: &str| diagnostics::read(text, Place { root, folder: "" });
        let (mut diagnostics, last) = (lines(&stdout), last_line(&stdout));
        if diagnostics.is_empty() {
            // A pipe hides the status of a missing program, and may even count its output as 0.
            let not_found = regex!("^[^ :]*sh: .*: (command )?not found$");
            let mut printed = stderr.lines().chain([last.as_str()]);
            if let Some(line) = printed.find(|line| output.success() && not_found.is_match(line)) {
                return Self::Unreadable(one_line(line, MAX_MESSAGE));
            }
            // Warnings on standard error do not turn a number into something else.
            if let Some(number) = number(&last) {
                return number;
            }
        }
        diagnostics.extend(lines(&stderr));
        if !diagnostics.is_empty() {
            return Self::Diagnostics(diagnostics);
        }
        if output.success() {
            let words = if last.is_empty() { last_line(&stderr) } else { last };
            let all_clear = regex!("^(All checks passed|Success: no issues found|0 issues)");
            let clear = words.is_empty() || all_clear.is_match(&words);
            return if clear { Self::Diagnostics(Vec::new()) } else { Self::Unrecognized(words) };
        }
        let words = if stderr.trim().is_empty() { last } else { last_line(&stderr) };
        // This is how grep says that it found nothing.
        if words.is_empty() && output.exit == Exit::Code(1) {
            return Self::Diagnostics(Vec::new());
        }
        Self::Unreadable(format!(
            "the command {} with no number, SARIF or `file:line: message`: {words}",
            output.exit
        ))
    }

    /// Whether the base's sample could change the reading.
    pub fn needs_base(&self) -> bool {
        match self {
            Self::Number(_) => true,
            Self::Diagnostics(diagnostics) => !diagnostics.is_empty(),
            Self::Unrecognized(_) | Self::Unreadable(_) => false,
        }
    }

    pub fn against(self, base: Option<Self>, diff: &Diff) -> Reading {
        let mut new = match (self, base) {
            (Self::Unreadable(reason), _) => return Reading::Unreadable { reason },
            (Self::Unrecognized(last_line), _) => return Reading::Unrecognized { last_line },
            (Self::Number(result), Some(Self::Number(base))) => {
                return Reading::Number { base: Some(base), result };
            }
            (Self::Number(result), _) => return Reading::Number { base: None, result },
            (Self::Diagnostics(now), Some(Self::Diagnostics(before))) => introduced(now, &before, diff),
            (Self::Diagnostics(now), Some(Self::Unrecognized(_))) => now,
            (Self::Diagnostics(now), _) => on_added_lines(now, diff),
        };
        let count = new.len();
        new.truncate(MAX_LISTED);
        Reading::Introduced { count, first: new }
    }
}

fn on_added_lines(mut now: Vec<Diagnostic>, diff: &Diff) -> Vec<Diagnostic> {
    let added = diff.files.iter().flat_map(|file| file.added().map(|line| (file.path.as_str(), line.new)));
    let added: HashSet<_> = added.collect();
    now.retain(|new| added.contains(&(new.path.as_str(), Some(new.line))));
    now
}

/// `83.4`, `83.4%`, `12 ms` or `coverage: 83.4%`; a count and a path, as from `wc` or `du`; or the
/// percentage that ends a table's total.
fn number(line: &str) -> Option<Sample> {
    let number_line = long_regex!(
        r"^(?:(?:[A-Za-z _-]+[:=] ?)?([-+]?[0-9.,]*[0-9](?:[eE][-+]?[0-9]+)?) ?(?:%|[A-Za-zµ/]+)?",
        r"|([0-9]+) (?:\.|[^ ]*[A-Za-z/][^ ]*[A-Za-z0-9/])",
        r"|(?:TOTAL|[Tt]otal):? [^%]* ([0-9.]+)%)$",
    );
    let (_, [digits]) = number_line.captures(line)?.extract();
    Some(match digits.parse::<f64>() {
        Ok(number) if number.is_finite() => Sample::Number(number),
        _ => Sample::Unreadable(format!("`{digits}` is not a plain number; print one such as 1234.5")),
    })
}

fn sarif(json: &str, root: &Path) -> Result<Vec<Diagnostic>, String> {
    let log: Value =
        serde_json::from_str(json).map_err(|error| format!("its SARIF is not valid JSON: {error}"))?;
    let runs = log["runs"].as_array().ok_or("its JSON is not SARIF, for it has no `runs`")?;
    let folder = Url::from_directory_path(root).ok();
    let read = |result: &Value| {
        let place = &result["locations"][0]["physicalLocation"];
        let uri = place["artifactLocation"]["uri"].as_str().unwrap_or_default();
        let path = folder.as_ref().and_then(|folder| folder.join(uri).ok()?.to_file_path().ok());
        let line = place["region"]["startLine"].as_u64().and_then(|line| line.try_into().ok());
        let words =
            [&result["ruleId"], &result["message"]["text"]].map(|part| part.as_str().unwrap_or_default());
        Place { root, folder: "" }.locate(
            &path.unwrap_or_else(|| uri.into()),
            line.unwrap_or(1),
            &words.join(" "),
        )
    };
    Ok(runs.iter().filter_map(|run| run["results"].as_array()).flatten().map(read).collect())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn sample(code: i32, stdout: &str, stderr: &str) -> Sample {
        let output =
            Output { exit: Exit::Code(code), stdout: stdout.into(), stderr: stderr.into(), spill: None };
        Sample::read(&output, Path::new("/work"))
    }

    fn summary(sample: Sample) -> String {
        match sample {
            Sample::Number(number) => number.to_string(),
            Sample::Diagnostics(all) => all.iter().map(|one| format!("[{one}]")).collect(),
            Sample::Unrecognized(line) => format!("~ {line}"),
            Sample::Unreadable(reason) => format!("? {reason}"),
        }
    }

    #[test]
    fn reads_numbers_lines_and_sarif() {
        let sarif = r#"{"runs": [{"results": [{"ruleId": "F401", "message": {"text": "unused"}, "locations":
            [{"physicalLocation": {"artifactLocation": {"uri": "file:///work/a%20b.py"}, "region": {"startLine": 3}}}]}]}]}"#;
        for (code, stdout, stderr, expected) in [
            (0, "warming up\n\u{1b}[1m83.4%\u{1b}[0m\r\n", "a.py:1: old", "83.4"),
            (0, "\u{feff}time: 1.2e3 ms\n\n", "", "1200"),
            (0, "1,234\n", "", "? `1,234` is not a plain number; print one such as 1234.5"),
            (
                1,
                "./a b.py:3:9: E501 long\nat 12:30:45 done\n2 errors\n",
                "/work/src/c.rs:4:x",
                "[a b.py:3: E501 long][src/c.rs:4: x]",
            ),
            (1, sarif, "", "[a b.py:3: F401 unused]"),
            (0, "Success: no issues found in 3 source files\n", "", ""),
            (0, "All checks passed!\n", "", ""),
            (0, "0 issues.\n", "", ""),
            (0, "", "", ""),
            (1, "", "", ""),
            (0, "  4 calc.py\n", "", "4"),
            (0, "57\tsrc/a-1.py\n", "", "57"),
            (0, "4096\t.\n", "", "4096"),
            (0, "TOTAL     120   12   90%\n", "", "90"),
            (0, "total:\t(statements)\t83.4%\n", "", "83.4"),
            (0, "4.0K\tsrc\n", "", "~ 4.0K src"),
            (0, " 4 10 57 calc.py\n", "", "~ 4 10 57 calc.py"),
            (0, "Found 3 errors.\n", "", "~ Found 3 errors."),
            (0, "", "lint: bad option\n", "~ lint: bad option"),
            (0, "", "sh: 1: lint: not found\n", "? sh: 1: lint: not found"),
            (0, "0\n", "bash: line 1: lint: command not found\n", "? bash: line 1: lint: command not found"),
            (0, "{}", "", "? its JSON is not SARIF, for it has no `runs`"),
            (
                127,
                "",
                "sh: ruff: not found\n",
                "? the command exited with status 127 with no number, SARIF or `file:line: message`: sh: ruff: not found",
            ),
        ] {
            assert_eq!(summary(sample(code, stdout, stderr)), expected);
        }
    }

    #[test]
    fn keeps_only_what_the_change_introduced() {
        let diff = Diff::parse(
            "diff --git a/old.py b/new.py\nrename from old.py\nrename to new.py\n@@ -1,2 +1,3 @@\n+top\n kept\n-was\n+is\n",
        );
        let base = sample(1, "old.py:1: unused\nold.py:2: 91 > 88 wide\nother.py:7: unused\n", "");
        let result =
            sample(1, "new.py:1: unused\nnew.py:2: unused\nnew.py:3: 95 > 88 wide\nother.py:7: unused\n", "");
        let lines = |reading| match reading {
            Reading::Introduced { first, .. } => first.iter().map(|new| new.line).collect::<Vec<_>>(),
            other => panic!("{other:?}"),
        };
        assert_eq!(lines(result.clone().against(Some(base), &diff)), [1]);
        assert_eq!(lines(result.clone().against(Some(sample(0, "Looks good", "")), &diff)), [1, 2, 3, 7]);
        assert_eq!(lines(result.against(Some(sample(2, "", "no such script")), &diff)), [1, 3]);
    }

    crate::text::testing::seeded_proptest! {
        #[test]
        fn a_number_reads_back(number in -1e12..1e12, label in "([a-z]{1,8}: )?", unit in "(%| ms| MB/s)?") {
            prop_assert_eq!(sample(0, &format!("measuring\n{label}{number}{unit}\n"), ""), Sample::Number(number));
        }

        #[test]
        fn diagnostics_read_back_from_lines_and_from_sarif(
            rows in prop::collection::vec((r"([a-zé]{1,4}/)?[a-z][a-z ]{0,4}\.py", 1..9999u32, "[A-Z][!-~]{0,6}( [a-z:]{1,6}){0,2}"), 1..6),
        ) {
            let all: Vec<_> = rows.into_iter().map(|(path, line, message)| Diagnostic { path, line, message }).collect();
            let lines: String = all.iter().map(|it| format!("/work/{}:{}:7: {}\n", it.path, it.line, it.message)).collect();
            let results = all.iter().map(|it| {
                let uri = Url::from_file_path(format!("/work/{}", it.path)).unwrap();
                let place = json!({"artifactLocation": {"uri": uri.as_str()}, "region": {"startLine": it.line}});
                json!({"message": {"text": it.message}, "locations": [{"physicalLocation": place}]})
            });
            let sarif = json!({"runs": [{"results": results.collect::<Value>()}]}).to_string();
            for printed in [lines, sarif] {
                prop_assert_eq!(sample(1, &printed, ""), Sample::Diagnostics(all.clone()));
            }
        }

        #[test]
        fn any_output_gives_a_reading_that_the_journal_can_hold(
            text in r#"([a-z./é]{1,4}:[0-9]{1,11}:|[-0-9.,e]{1,6}|\{"runs":|[\]\[{}\n ]|\PC){0,12}"#,
        ) {
            let sample = sample(0, &text, "");
            let reading = sample.clone().against(Some(sample), &Diff::default());
            let introduces = matches!(reading, Reading::Introduced { count: 1.., .. });
            prop_assert!(!introduces);
            prop_assert!(serde_json::from_value::<Reading>(serde_json::to_value(&reading)?).is_ok());
        }
    }
}
