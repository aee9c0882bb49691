//! Which findings are new, which were made before, and which lines of a diff each can be posted on. Pure.

use std::cmp::Reverse;

use itertools::Itertools;

use crate::domain::finding::Finding;
use crate::forge::LineComment;
use crate::knowledge::slug;
use crate::text::diff::Diff;
use crate::text::digest;

/// The length of each part of a fingerprint.
const PART: usize = 8;

/// Digests of a finding's rule, its title and the text of its line, each with its path. Between two reviews a
/// model may reword one and a person may edit or move the line, so any two of the three make it the same finding.
pub fn fingerprint(finding: &Finding, line: &str) -> String {
    let parts = [slug(&finding.rule, 200), slug(&finding.title, 200), line.split_whitespace().collect()];
    parts.iter().map(|part| digest(format!("{}\0{part}", finding.path))[..PART].to_owned()).collect()
}

/// For each of `now`, the index in `earlier` of the same finding. Each earlier one is matched at most once.
pub fn pair(now: &[String], earlier: &[&str]) -> Vec<Option<usize>> {
    let similarity = |one: &str, other: &str| {
        one.as_bytes().chunks(PART).zip(other.as_bytes().chunks(PART)).filter(|(a, b)| a == b).count()
    };
    let alike = (0..now.len())
        .cartesian_product(0..earlier.len())
        .map(|(new, old)| (Reverse(similarity(&now[new], earlier[old])), new, old))
        .filter(|(Reverse(similarity), ..)| *similarity >= 2);
    let mut paired = vec![None; now.len()];
    for (_, new, old) in alike.sorted() {
        if paired[new].is_none() && !paired.contains(&Some(old)) {
            paired[new] = Some(old);
        }
    }
    paired
}

/// A comment without a body, on the finding's lines or else on its first. `None` if the diff shows neither.
pub fn anchor(finding: &Finding, diff: &Diff) -> Option<LineComment> {
    let file = diff.file(&finding.path)?;
    let covered =
        |lines: std::ops::RangeInclusive<u32>| Some((file.hunk_covering(lines.clone())?, *lines.end()));
    let (hunk, line) = covered(finding.lines()).or_else(|| covered(finding.line..=finding.line))?;
    Some(LineComment {
        path: file.path.clone(),
        old_path: file.base_path().unwrap_or(&file.path).to_owned(),
        first_line: finding.line,
        line,
        old_line: hunk.lines.iter().find(|shown| shown.new == Some(line))?.old,
        body: String::new(),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn finding(path: &str, lines: (u32, u32), rule: &str, title: &str) -> Finding {
        let (line, end) = lines;
        let fields = json!({
            "path": path, "line": line, "end_line": end, "severity": "major", "rule": rule, "title": title, "body": "",
        });
        serde_json::from_value(fields).unwrap()
    }

    #[test]
    fn a_finding_is_known_again_when_one_thing_about_it_changed() {
        let print = |path, rule, title, line| fingerprint(&finding(path, (1, 1), rule, title), line);
        let before = print("a.rs", "off-by-one", "Skips the last", "for i in 0..n-1");
        for (now, same) in [
            (print("a.rs", "off-by-one", "Misses an item", "    for i in 0..n - 1"), true),
            (print("a.rs", "bounds", "Skips the last.", "for i in 0..n-1"), true),
            (print("a.rs", "off-by-one", "Skips the last", "for j in 0..n-1"), true),
            (print("a.rs", "overflow", "Underflows at 0", "for i in 0..n-1"), false),
            (print("a.rs", "off-by-one", "Reads past the end", "v[n]"), false),
            (print("b.rs", "off-by-one", "Skips the last", "for i in 0..n-1"), false),
        ] {
            assert_eq!(pair(&[now], &[&before]) == [Some(0)], same);
        }
        let twin = print("a.rs", "off-by-one", "Skips the last", "for k in 0..m-1");
        assert_eq!(pair(&[twin, before.clone()], &[&before]), [None, Some(0)]);
    }

    #[test]
    fn a_comment_is_placed_only_on_lines_that_the_diff_shows() {
        let diff = Diff::parse(
            "diff --git a/old b/new\nrename from old\nrename to new\n--- a/old\n+++ b/new\n\
             @@ -10,2 +10,3 @@\n a\n+b\n c\n@@ -40,1 +41,1 @@\n-d\n+e\n",
        );
        let place = |path, lines| {
            let line_comment = anchor(&finding(path, lines, "r", "t"), &diff)?;
            assert_eq!(line_comment.old_path, "old");
            Some((line_comment.first_line, line_comment.line, line_comment.old_line))
        };
        assert_eq!(place("new", (11, 11)), Some((11, 11, None)));
        assert_eq!(place("new", (10, 12)), Some((10, 12, Some(11))));
        assert_eq!(place("new", (12, 41)), Some((12, 12, Some(11))));
        assert_eq!(place("new", (12, 3)), Some((12, 12, Some(11))));
        assert_eq!([place("new", (13, 13)), place("new", (0, 0)), place("old", (11, 11))], [None; 3]);
    }
}
