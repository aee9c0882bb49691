//! Suggestions as edits of text: applying them, and making them from a reviewer's own changes.

use std::ops::RangeInclusive;

use crate::domain::finding::{Finding, REVIEWER_EDIT, Severity};
use crate::text::diff::{Change, Diff, Hunk, LineKind};

/// A formatter that the reviewer ran must not become thousands of comments.
const MAX_FINDINGS: usize = 200;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("its lines are not in the file")]
    Outside,
    #[error("it overlaps another suggestion")]
    Overlap,
}

/// `text` with each range of lines replaced, as a forge would do it: line endings stay the file's.
pub fn apply(text: &str, mut edits: Vec<(RangeInclusive<u32>, &str)>) -> Result<String, EditError> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let ending = if lines.first().is_some_and(|line| line.ends_with("\r\n")) { "\r\n" } else { "\n" };
    edits.sort_by_key(|(range, _)| *range.start());
    let (mut edited, mut done) = (String::new(), 0);
    for (range, replacement) in edits {
        let (first, last) = (*range.start() as usize, *range.end() as usize);
        if first == 0 || first > last || last > lines.len() {
            return Err(EditError::Outside);
        }
        edited.extend(lines.get(done..first - 1).ok_or(EditError::Overlap)?.iter().copied());
        if !replacement.is_empty() {
            let new: Vec<_> = replacement.split('\n').map(|line| line.trim_end_matches('\r')).collect();
            edited.push_str(&new.join(ending));
            edited.push_str(if lines[last - 1].ends_with('\n') { ending } else { "" });
        }
        done = last;
    }
    edited.extend(lines[done..].iter().copied());
    Ok(edited)
}

/// Turns each hunk of `edits`, the reviewer's changes to the head, into a suggestion: on the
/// finding that it touches, or else on a new one. Returns the files that no suggestion can express.
pub fn suggest<'a>(edits: &'a Diff, findings: &mut Vec<Finding>) -> Vec<&'a str> {
    let mut inexpressible = Vec::new();
    for file in &edits.files {
        let replacements = file.hunks.iter().map(replacement).collect::<Option<Vec<_>>>();
        let room = MAX_FINDINGS.saturating_sub(findings.len());
        let Some(replacements) =
            replacements.filter(|all| file.change == Change::Modified && (1..=room).contains(&all.len()))
        else {
            inexpressible.push(file.path.as_str());
            continue;
        };
        for (hunk, (lines, text)) in file.hunks.iter().zip(replacements) {
            let here = |finding: &Finding| finding.path == file.path;
            let overlaps =
                |finding: &Finding| finding.line <= *lines.end() && lines.start() <= finding.lines().end();
            let is_taken =
                |finding: &Finding| here(finding) && overlaps(finding) && finding.suggestion.is_some();
            if findings.iter().any(is_taken) {
                continue;
            }
            let open = |finding: &Finding| here(finding) && finding.suggestion.is_none();
            let exact = findings.iter().position(|finding| open(finding) && overlaps(finding));
            let near =
                || findings.iter().position(|finding| open(finding) && hunk.old.contains(finding.line));
            let finding = match exact.or_else(near) {
                Some(owner) => &mut findings[owner],
                None => findings.push_mut(finding_for_edit(&file.path)),
            };
            finding.line = *lines.start();
            finding.end_line = (lines.end() > lines.start()).then_some(*lines.end());
            finding.suggestion = Some(text);
        }
    }
    inexpressible
}

/// The old lines from a hunk's first change to its last, and what replaces them.
fn replacement(hunk: &Hunk) -> Option<(RangeInclusive<u32>, String)> {
    let first = hunk.lines.iter().position(|line| line.kind != LineKind::Context)?;
    let last = hunk.lines.iter().rposition(|line| line.kind != LineKind::Context)?;
    // An insertion must replace a neighbouring line, and a lone blank line would read as a deletion.
    let windows = [first..=last, first.saturating_sub(1)..=last, first..=last + 1];
    windows.into_iter().find_map(|window| {
        let lines = hunk.lines.get(window)?;
        let old = lines.iter().find_map(|line| line.old)?..=lines.iter().rev().find_map(|line| line.old)?;
        let new: Vec<_> =
            lines.iter().filter(|line| line.new.is_some()).map(|line| line.text.as_str()).collect();
        (new != [""]).then(|| (old, new.join("\n")))
    })
}

fn finding_for_edit(path: &str) -> Finding {
    Finding {
        path: path.to_owned(),
        line: 1,
        end_line: None,
        severity: Severity::Nit,
        rule: REVIEWER_EDIT.to_owned(),
        title: "Suggested edit".to_owned(),
        body: "The reviewer made this edit while reviewing.".to_owned(),
        suggestion: None,
        reproduce: None,
        reproduced: None,
        trial: None,
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::text::testing::diff_of;

    #[test]
    fn applies_whole_lines_with_the_files_endings() {
        for (text, edits, expected) in [
            ("a\nb\nc\n", vec![(3..=3, "C"), (1..=1, "")], Ok("b\nC\n")),
            ("a\r\nb", vec![(1..=2, "x\ny")], Ok("x\r\ny")),
            ("a\n", vec![(2..=2, "x")], Err(EditError::Outside)),
            ("a\n", vec![(0..=1, "x")], Err(EditError::Outside)),
            ("a\nb\n", vec![(1..=2, "x"), (2..=2, "y")], Err(EditError::Overlap)),
        ] {
            assert_eq!(apply(text, edits), expected.map(String::from));
        }
    }

    #[test]
    fn an_edit_goes_to_the_finding_that_it_touches() {
        let about = |line| Finding { line, rule: "wrong".to_owned(), ..finding_for_edit("f") };
        let mut findings = vec![about(1), about(3)];
        suggest(&diff_of("f", "a\nb\nc\n", "a\nB\nC\n"), &mut findings);
        let fixed = Finding { line: 2, end_line: Some(3), suggestion: Some("B\nC".to_owned()), ..about(3) };
        assert_eq!(findings, [about(1), fixed]);
    }

    #[test]
    fn a_file_with_too_many_edits_is_left_out() {
        let before = format!("a\n{}", "kept\n".repeat(8)).repeat(MAX_FINDINGS + 1);
        let (mut findings, diff) = (Vec::new(), diff_of("f", &before, &before.replace('a', "b")));
        assert_eq!((suggest(&diff, &mut findings), findings.len()), (vec!["f"], 0));
    }

    crate::text::testing::seeded_proptest! {
        #[test]
        fn the_suggestions_made_of_an_edit_give_that_edit(
            rows in prop::collection::vec(prop_oneof![8 => Just(None), 1 => "([xy]?\n){0,2}".prop_map(Some)], 1..40),
        ) {
            let line = |number| format!("line {number}\n");
            let before: String = (0..=rows.len()).map(line).collect();
            let edited = rows.into_iter().chain([None]).enumerate();
            let after: String = edited.map(|(number, row)| row.map_or(line(number), |new| new + &line(number).repeat(number % 2))).collect();
            let (mut findings, diff) = (Vec::new(), diff_of("f", &before, &after));
            prop_assert!(suggest(&diff, &mut findings).is_empty());
            let edits = findings.iter().map(|finding| (finding.lines(), finding.suggestion.as_deref().unwrap())).collect();
            prop_assert_eq!(apply(&before, edits), Ok(after));
        }
    }
}
