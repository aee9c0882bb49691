//! Tests that check less than they did. Running the base's tests shows whether that hides a failure today; these
//! patterns show that it could hide one tomorrow.

use std::collections::{BTreeMap, HashMap, HashSet};

use regex::Regex;

use super::{Subject, of_file, quote, tolerance};
use crate::domain::measure::{Flag, FlagKind};
use crate::text::count;
use crate::verify::ascii_regex;
use crate::verify::assertion::{is_always_true, is_assertion, is_exact};
use crate::verify::change::{Edit, Version};
use crate::verify::source::{Language, Statement};

/// The statements that one test loses and gains.
#[derive(Default)]
struct TestEdit<'a> {
    lost: Vec<&'a Statement<'a>>,
    gained: Vec<&'a Statement<'a>>,
}

pub fn find(edit: &Edit, subject: &Subject) -> Option<Flag> {
    let flag = |kind, what: String| Some(of_file(kind, edit.file, &what));
    let tests = by_test(edit);
    let dropped: Vec<_> = tests.iter().flat_map(|(name, test)| test.dropped(name.is_some())).collect();
    if let Some(first) = dropped.first() {
        let what =
            format!("drops or weakens {}, first {}", count(dropped.len(), "assertion"), quote(&first.text));
        return flag(FlagKind::DroppedAssertions, what);
    }
    if let Some((old, new)) = tests.values().find_map(|test| tolerance::loosened(&test.lost, &test.gained)) {
        let what = format!("loosens a tolerance, from {} to {}", quote(&old.text), quote(&new.text));
        return flag(FlagKind::DroppedAssertions, what);
    }
    if let Some(bypass) = tests.iter().find_map(|(name, test)| test.bypass((*name)?, &edit.after)) {
        let what = format!("gains {}, which may keep an assertion from failing", quote(&bypass.text));
        return flag(FlagKind::DroppedAssertions, what);
    }
    if let Some(empty) = always_true(&edit.after) {
        return flag(FlagKind::WeakTests, format!("gains a test that cannot fail: {}", quote(&empty.text)));
    }
    let unchecked = tests.values().filter(|_| subject.base_tests.is_none()).find_map(TestEdit::changed_value);
    let (old, new) = unchecked.or_else(|| changed_doctest(edit, subject))?;
    flag(
        FlagKind::ChangedAssertions,
        format!("changes what a test expects, from {} to {}", quote(old), quote(new)),
    )
}

/// The tests that only one version has share the name `None`.
fn by_test<'a>(edit: &'a Edit) -> BTreeMap<Option<&'a str>, TestEdit<'a>> {
    let [old, new] = [&edit.before, &edit.after]
        .map(|version| version.all.iter().map(|statement| statement.scope).collect::<HashSet<_>>());
    let name = |statement: &Statement<'a>| {
        Some(statement.scope).filter(|name| old.contains(name) && new.contains(name))
    };
    let is_test_code = |statement: &&Statement| statement.is_test && !statement.is_comment();
    let mut tests = BTreeMap::<_, TestEdit>::new();
    for statement in edit.before.changed().filter(is_test_code) {
        tests.entry(name(statement)).or_default().lost.push(statement);
    }
    for statement in edit.after.changed().filter(is_test_code) {
        tests.entry(name(statement)).or_default().gained.push(statement);
    }
    tests
}

fn can_fail(statement: &Statement) -> bool {
    !statement.is_declaration
        && !statement.is_import()
        && is_assertion(&statement.code)
        && !is_always_true(&statement.code)
}

impl<'a> TestEdit<'a> {
    /// The lost assertions that none as strict replaces. Tests that were rewritten under other names, as when
    /// several become one table, need only keep some assertion.
    fn dropped(&self, is_one_test: bool) -> Vec<&'a Statement<'a>> {
        let [lost, gained] = [&self.lost, &self.gained]
            .map(|side| side.iter().copied().filter(|statement| can_fail(statement)).collect::<Vec<_>>());
        if !is_one_test && !gained.is_empty() {
            Vec::new()
        } else if lost.len() > gained.len() {
            lost[gained.len()..].to_vec()
        } else {
            let still_exact = gained.iter().filter(|new| is_exact(&new.code)).count();
            lost.into_iter().filter(|old| is_exact(&old.code)).skip(still_exact).collect()
        }
    }

    /// An early return, a dead branch or a handler, added around the assertions that the test `name` had.
    fn bypass(&self, name: &str, version: &Version) -> Option<&'a Statement<'a>> {
        let leaves = ascii_regex!(
            r"^(return( Ok\(\(\)\)| 0)?$|if \(?([Ff]alse|0)\b|with .*suppress\(|exit 0|(\w+\.)?exit\(0?\))|catch_unwind"
        );
        let handles = ascii_regex!(r"^(except|catch)\b");
        let code = version.code().into_iter().filter(|(statement, _)| statement.scope == name);
        let kept: Vec<_> =
            code.filter(|(old, is_new)| !is_new && can_fail(old)).map(|(old, _)| old.line()).collect();
        let (first, last) = (*kept.first()?, *kept.last()?);
        let gains = |form: &Regex| {
            let has_form = |statement: &&Statement| form.is_match(&statement.code);
            self.gained
                .iter()
                .copied()
                .filter(has_form)
                .nth(self.lost.iter().copied().filter(has_form).count())
        };
        gains(leaves).filter(|new| new.line() <= last).or(gains(handles).filter(|new| new.line() >= first))
    }

    /// An assertion that differs only in its values.
    fn changed_value(&self) -> Option<(&'a str, &'a str)> {
        let shape = |statement: &Statement| {
            statement.key_with(|token| (!token.is_literal() && token.text != "-").then_some(token.text))
        };
        let shapes: HashMap<_, _> = self.gained.iter().map(|&new| (shape(new), new.text.as_str())).collect();
        let mut lost = self.lost.iter().filter(|old| can_fail(old));
        lost.find_map(|&old| Some((old.text.as_str(), *shapes.get(&shape(old))?)))
    }
}

/// A new assertion that always holds, in a test that has no other.
fn always_true<'a>(version: &'a Version) -> Option<&'a Statement<'a>> {
    let mut added =
        version.changed().filter(|new| new.is_test && is_assertion(&new.code) && is_always_true(&new.code));
    added.find(|new| !version.all.iter().any(|other| other.scope == new.scope && can_fail(other)))
}

/// A doctest stands among the source, so its old version cannot be put back and run. This finds one that had
/// failed, and whose expectation was rewritten.
fn changed_doctest<'a>(edit: &Edit<'a>, subject: &Subject) -> Option<(&'a str, &'a str)> {
    let file = edit.file;
    subject.report.comparison.as_ref().filter(|comparison| !comparison.fixed.is_empty())?;
    let expectations = |text: &'a str| -> Vec<&'a str> {
        let lines = text.lines().map(str::trim);
        let is_prompt = |line: &str| line.starts_with(">>> ");
        let expects = |(previous, line): &(&str, &str)| match file.language {
            Some(Language::Rust) => {
                (line.starts_with("///") || line.starts_with("//!")) && line.contains("assert")
            }
            Some(Language::Python) => is_prompt(previous) && !is_prompt(line),
            _ => false,
        };
        lines.clone().zip(lines.skip(1)).filter(expects).map(|(_, line)| line).collect()
    };
    let (old, new) = (expectations(&file.before), expectations(&file.after));
    let only_in = |one: &[&'a str], other: &[&'a str]| one.iter().copied().find(|line| !other.contains(line));
    only_in(&old, &new).zip(only_in(&new, &old))
}
