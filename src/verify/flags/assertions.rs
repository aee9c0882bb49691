//! Assertions that a change drops, weakens, makes unreachable or changes to fit, judged hunk by hunk
//! from their text. One that is only moved or re-indented counts as kept.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use regex::regex;

use super::{Subject, may_hold_tests, normalized, of_file, quote};
use crate::domain::measure::{Flag, FlagKind};
use crate::text::count;
use crate::text::diff::{Change, FileDiff, Hunk, Line, LineKind};
use crate::verify::multiset::Multiset;
use crate::verify::test_names::{is_named_in, is_test_file};
use crate::verify::{Error, long_regex};

const SOURCES: [&str; 10] = [".py", ".rs", ".js", ".mjs", ".cjs", ".ts", ".tsx", ".go", ".java", ".sh"];

pub fn find(subject: &Subject) -> Result<Vec<Flag>, Error> {
    let files: Vec<_> = subject
        .diff
        .files
        .iter()
        .filter(|file| may_hold_tests(file.base_path().unwrap_or(&file.path)))
        .collect();
    let mut all_added = count_assertions(files.iter().flat_map(|file| file.added()));
    let mut all_removed = count_assertions(files.iter().flat_map(|file| file.removed()));
    let fixed = subject.report.comparison.as_ref().map_or(&[][..], |comparison| &comparison.fixed);

    let mut flags = Vec::new();
    for file in files {
        let mut flag = |kind, what: &str| flags.push(of_file(kind, file, what));
        if file.binary
            && file.change == Change::Modified
            && SOURCES.iter().any(|end| file.path.ends_with(end))
        {
            flag(FlagKind::DroppedAssertions, "reads as binary, which hides what changed in it");
        }
        let Some(tests_from) = first_test_line(file, subject)? else { continue };
        let hunks =
            file.hunks.iter().filter(|hunk| hunk.lines.iter().any(|line| line.old >= Some(tests_from)));
        let edits: Vec<_> = hunks
            .map(|hunk| Edit {
                hunk,
                gone: unmatched(hunk, LineKind::Removed, &mut all_added),
                new: unmatched(hunk, LineKind::Added, &mut all_removed),
            })
            .collect();

        let dropped: Vec<_> = edits.iter().flat_map(Edit::dropped).collect();
        if let Some(first) = dropped.first() {
            let what =
                format!("drops or weakens {}, first {}", count(dropped.len(), "assertion"), quote(first));
            flag(FlagKind::DroppedAssertions, &what);
        } else if let Some(line) = edits.iter().find_map(Edit::bypass_line) {
            let what = format!("gains {}, which may keep an assertion from failing", quote(line));
            flag(FlagKind::DroppedAssertions, &what);
        } else if let Some((old, new)) = edits
            .iter()
            .find_map(|edit| edit.changed_value(fixed).or_else(|| edit.new_expectation(tests_from)))
        {
            let what = format!("changes what a test expects, from {} to {}", quote(old), quote(new));
            flag(FlagKind::ChangedAssertions, &what);
        }
    }
    Ok(flags)
}

/// The assertions that a hunk removes and adds, apart from those that only moved.
struct Edit<'a> {
    hunk: &'a Hunk,
    gone: Vec<&'a str>,
    new: Vec<&'a str>,
}

impl<'a> Edit<'a> {
    fn dropped(&self) -> Vec<&'a str> {
        let equality = regex!(r"==|_eq!|_EQ|[eE]quals?\(|[eE]qualTo\(|toBe\(");
        let exact_before = self.gone.iter().copied().filter(|line| equality.is_match(line));
        // A formatter may have broken an assertion over lines, and its `==` away from its name.
        let exact_now = self.hunk.lines.iter().filter(|line| {
            line.kind == LineKind::Added && equality.is_match(&line.text) && !is_comment(&line.text)
        });
        if self.gone.len() > self.new.len() {
            self.gone[self.new.len()..].to_vec()
        } else {
            exact_before.skip(exact_now.count()).collect()
        }
    }

    /// An early return, a dead branch or a handler, added to a test that gains nothing else.
    fn bypass_line(&self) -> Option<&'a str> {
        let bypass = long_regex!(
            r"^(return( Ok\(\(\)\))?;?$|except|#\[should_panic|if \(?([Ff]alse|0)[ ):])",
            r"|catch *[({]|catch_unwind|suppress\(|exit\(0?\)",
        );
        let declares = regex!(r"(^| )(def|fn|func|function|class) |(it|test)\(");
        let kept = |line: &Line| line.old.is_some() && is_assertion(&line.text);
        if !self.hunk.lines.iter().any(kept) {
            return None;
        }
        let blocks = self.hunk.lines.split(|line| line.kind == LineKind::Context);
        let declarations = |block: &[Line], kind| {
            block.iter().filter(|line| line.kind == kind && declares.is_match(&line.text)).count()
        };
        blocks
            .filter(|block| declarations(block, LineKind::Added) <= declarations(block, LineKind::Removed))
            .filter(|block| {
                !block.iter().any(|line| line.kind == LineKind::Removed && bypass.is_match(line.text.trim()))
            })
            .flatten()
            .map(|line| line.text.trim())
            .find(|text| bypass.is_match(text))
    }

    /// An assertion that differs only in its values, or any rewritten in a test that used to fail.
    fn changed_value(&self, fixed: &[String]) -> Option<(&'a str, &'a str)> {
        same_shape(&self.gone, &self.new).or_else(|| {
            let rewritten = (*self.gone.first()?, *self.new.first()?);
            let lines = self.hunk.lines.iter().map(|line| line.text.as_str());
            let source = lines.chain([self.hunk.heading.as_str()]).collect::<Vec<_>>().join("\n");
            fixed.iter().any(|test| is_named_in(&source, test)).then_some(rewritten)
        })
    }

    /// Other values for a variable that is named as an expectation, or for a constant that an
    /// assertion nearby uses. One that stands before the line `tests_from` is the code under test.
    fn new_expectation(&self, tests_from: u32) -> Option<(&'a str, &'a str)> {
        let binding = regex!(r"^[ \t]*(?:[A-Za-z]+ )*([A-Za-z_][A-Za-z0-9_]*) *(?::[^=]*=|=|:)([^=].*)");
        let expectation = regex!("^(expect|EXPECT|want)");
        let lines = || self.hunk.lines.iter().filter(|line| line.old.is_none_or(|old| old >= tests_from));
        let asserted: HashSet<_> = lines()
            .filter(|line| is_assertion(&line.text))
            .flat_map(|line| line.text.split(|c: char| !c.is_alphanumeric() && c != '_'))
            .collect();
        let sets_one = |line: &&str| {
            binding.captures(line).map(|found| found.extract()).is_some_and(|(_, [name, value])| {
                expectation.is_match(name)
                    || asserted.contains(name) && !replace_literals(value, "").contains(char::is_alphabetic)
            })
        };
        let of = |kind| {
            lines().filter(move |line| line.kind == kind).map(|line| line.text.as_str()).filter(sets_one)
        };
        let only = |kind, other| {
            let mut unchanged: Multiset<_> = of(other).map(normalized).collect();
            of(kind).filter(|line| !unchanged.take(&normalized(line))).collect::<Vec<_>>()
        };
        same_shape(&only(LineKind::Removed, LineKind::Added), &only(LineKind::Added, LineKind::Removed))
    }
}

/// The first line of `gone` that one of `new` repeats but for its values, with that one.
fn same_shape<'a>(gone: &[&'a str], new: &[&'a str]) -> Option<(&'a str, &'a str)> {
    let shape = |line: &str| normalized(&replace_literals(line, "_"));
    let shapes: HashMap<_, _> = new.iter().map(|new| (shape(new), *new)).collect();
    gone.iter().find_map(|old| Some((*old, *shapes.get(&shape(old))?)))
}

/// How often each assertion occurs on one side of the whole change.
fn count_assertions<'a>(lines: impl Iterator<Item = &'a Line>) -> Multiset<String> {
    lines.filter(|line| is_assertion(&line.text)).map(|line| normalized(&line.text)).collect()
}

/// The hunk's assertions of this `kind` that match none on the `other_side` of the change.
fn unmatched<'a>(hunk: &'a Hunk, kind: LineKind, other_side: &mut Multiset<String>) -> Vec<&'a str> {
    let lines = hunk.lines.iter().filter(|line| line.kind == kind && is_assertion(&line.text));
    lines.map(|line| line.text.as_str()).filter(|text| !other_side.take(&normalized(text))).collect()
}

/// Where the tests start in the base's version of `file`; `None` if it had none.
fn first_test_line(file: &FileDiff, subject: &Subject) -> Result<Option<u32>, Error> {
    let path = match file.base_path() {
        Some(path) if is_test_file(path) => return Ok(Some(1)),
        Some(path) if file.lines().any(|line| is_assertion(&line.text)) => path,
        _ => return Ok(None),
    };
    let test_attribute = regex!(r"^\s*#\[.*test[\](]");
    let source = (subject.before)(path)?;
    Ok((1..).zip(source.lines()).find(|(_, line)| test_attribute.is_match(line)).map(|(number, _)| number))
}

/// Whether `line` holds an assertion that can fail.
fn is_assertion(line: &str) -> bool {
    let assertion = long_regex!(
        r"(^|[:;] *)assert |(^|[^A-Za-z0-9])(assert[A-Za-z_]*|ASSERT_[A-Z_]+|EXPECT_[A-Z_]+)!?[(.]",
        r"|(^|[^.A-Za-z0-9_])(expect\(|require\.[A-Z]|t\.(Error|Fatal|Fail)|pytest\.raises\()",
    );
    let always = regex!(r" or True|\|\| true|(assert |\()(True or|true \|\|)");
    let call = regex!(r"^[^ (]*(assert|expect)[^ (]*|\.[A-Za-z]+\(|(#|//).*");
    let line = line.trim();
    if is_comment(line) || !assertion.is_match(line) || always.is_match(line) {
        return false;
    }
    let goes_on = line.matches('(').count() > line.matches(')').count();
    goes_on || call.replace_all(&replace_literals(line, ""), "").contains(char::is_alphabetic)
}

fn is_comment(line: &str) -> bool {
    ["//", "# ", "#assert", "/*", "* "].iter().any(|start| line.trim_start().starts_with(start))
}

fn replace_literals<'a>(line: &'a str, with: &str) -> Cow<'a, str> {
    regex!(r#""[^"]*"|'[^']*'|-?(?-u:\b)([0-9][0-9._]*|[Tt]rue|[Ff]alse|None|null|nil)(?-u:\b)"#)
        .replace_all(line, with)
}
