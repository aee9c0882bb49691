//! The conflicting hunks of a merge, so that the integrator need not spend its first turn on finding them.

use std::ops::Range;
use std::path::Path;

use super::paragraphs;
use crate::files::read_text;
use crate::text::escape::frame;

const BUDGET: usize = 24 << 10;
/// The unchanged lines that are shown on each side of a hunk.
const CONTEXT: usize = 3;

/// The hunks in the files at `paths` of a `worktree` in which a merge is under way. Empty if none has markers.
pub fn hunks(worktree: &Path, paths: &[String]) -> String {
    let (mut shown, mut bytes, mut left_out) = (Vec::new(), 0, 0);
    for path in paths {
        let text = read_text(&worktree.join(path)).unwrap_or_default();
        let lines: Vec<_> = text.lines().collect();
        for range in ranges(&lines) {
            let source = format!("{path}, from line {}", range.start + 1);
            let hunk = frame("conflict", &source, &lines[range].join("\n"));
            if bytes + hunk.len() > BUDGET {
                left_out += 1;
            } else {
                bytes += hunk.len();
                shown.push(hunk);
            }
        }
    }
    if !shown.is_empty() {
        shown.insert(0, "The conflicts, as they stand in the files:".to_owned());
    }
    shown.extend(
        (left_out > 0).then(|| format!("Conflicts too long to show here: {left_out}. Grep for ^<<<<<<<.")),
    );
    paragraphs(shown)
}

/// Each conflict with its context. Those that overlap are joined.
fn ranges(lines: &[&str]) -> Vec<Range<usize>> {
    let (mut ranges, mut opening) = (Vec::<Range<usize>>::new(), None);
    for (at, line) in lines.iter().enumerate() {
        if line.starts_with("<<<<<<<") {
            opening.get_or_insert(at.saturating_sub(CONTEXT));
        } else if let Some(start) = opening.take_if(|_| line.starts_with(">>>>>>>")) {
            let start = ranges.pop_if(|last| last.end >= start).map_or(start, |last| last.start);
            ranges.push(start..lines.len().min(at + 1 + CONTEXT));
        }
    }
    ranges
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hunks_come_with_their_context_and_one_that_is_too_long_is_counted() {
        let conflict = "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n";
        let (short, long) =
            (format!("1\n2\n3\n4\n{conflict}5\n6\n7\n8\n"), conflict.replace('a', &"a".repeat(BUDGET)));
        let folder = crate::files::folder_with(&[("long", &long), ("short", &short)]);
        assert_eq!(
            hunks(folder.path(), &["long", "deleted", "short"].map(String::from)),
            format!(
                "The conflicts, as they stand in the files:\n\n<conflict source=\"short, from line 2\">\n2\n3\n4\n\
                 {conflict}5\n6\n7\n</conflict>\n\nConflicts too long to show here: 1. Grep for ^<<<<<<<."
            )
        );
    }
}
