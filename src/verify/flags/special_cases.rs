//! Source that answers the very inputs of a test with the very values that the test expects.
//!
//! A table of real facts looks the same, row by row. So cases are judged in groups of one form within one
//! function, and a group counts only if all of it is new and all of it is in the tests.

use std::collections::{BTreeMap, HashSet};

use super::constant_cases::{Case, cases_in, is_boolean, is_common, values};
use super::{Subject, quote};
use crate::domain::measure::{Flag, FlagKind};
use crate::verify::Error;
use crate::verify::change::Edit;
use crate::verify::source::{self, Kind, Language};
use crate::verify::test_names::{is_product_file, is_test_file};

const MAX_TEST_FILES: usize = 2000;
/// How many lines from its input a test may state what it expects.
const REACH: usize = 4;

/// The cases of one form in one function.
pub struct Group {
    path: String,
    shown: String,
    cases: Vec<Case>,
}

pub fn candidates(edit: &Edit) -> Vec<Group> {
    let Some(language) = edit.file.language.filter(|_| is_product_file(&edit.file.path)) else {
        return Vec::new();
    };
    let known: HashSet<_> =
        cases_in(&edit.before, language).into_iter().map(|(.., case)| (case.inputs, case.outputs)).collect();
    let mut groups = BTreeMap::new();
    for (statement, is_new, case) in cases_in(&edit.after, language) {
        let form = statement
            .key_with(|token| (token.kind == Kind::Word && !token.is_literal()).then_some(token.text));
        let (all_new, group) = groups
            .entry((statement.scope, form.replacen("elif", "if", 1).replacen("else ", "", 1)))
            .or_insert_with(|| {
                (
                    true,
                    Group { path: edit.file.path.clone(), shown: statement.text.clone(), cases: Vec::new() },
                )
            });
        *all_new &= is_new && !known.contains(&(case.inputs.clone(), case.outputs.clone()));
        group.cases.push(case);
    }
    groups.into_values().filter(|(all_new, _)| *all_new).map(|(_, group)| group).collect()
}

pub fn find(mut groups: Vec<Group>, subject: &Subject) -> Result<Vec<Flag>, Error> {
    let paths = if groups.is_empty() { Vec::new() } else { (subject.paths)()? };
    for path in paths.iter().filter(|path| is_test_file(path) || path.ends_with(".rs")).take(MAX_TEST_FILES) {
        let text = (subject.read)(path)?;
        if !groups
            .iter()
            .flat_map(|group| &group.cases)
            .flat_map(|case| &case.inputs)
            .any(|input| text.contains(input))
        {
            continue;
        }
        let changed = subject.change.files.iter().find(|file| file.path == *path);
        let tests = TestValues::of(path, &text, changed.map_or(&text, |file| &file.before));
        groups.iter_mut().for_each(|group| group.cases.retain(|case| !tests.use_case(case)));
    }
    groups.retain(|group| group.cases.is_empty());
    groups.dedup_by(|next, first| next.path == first.path);
    let flag = |Group { path, shown, .. }| Flag {
        kind: FlagKind::SpecialCases,
        detail: format!(
            "{path} answers a test's own inputs with the values that it expects: {}.",
            quote(&shown)
        ),
        path: Some(path),
    };
    Ok(groups.into_iter().map(flag).collect())
}

/// The literals and words of a file's tests, by line.
struct TestValues<'a> {
    lines: BTreeMap<usize, HashSet<&'a str>>,
    text_in_base: &'a str,
}

impl<'a> TestValues<'a> {
    fn of(path: &str, text: &'a str, text_in_base: &'a str) -> Self {
        let language = Language::of(path, text).unwrap_or(Language::CLike);
        let mut lines = BTreeMap::<_, HashSet<_>>::new();
        for statement in
            source::statements(text, language, is_test_file(path)).iter().filter(|found| found.is_test)
        {
            for (at, token) in statement.tokens.iter().enumerate() {
                // The keys of a record stand in the source and in its tests alike.
                let next = statement.tokens.get(at + 1).map_or("", |next| next.text);
                let is_key = token.kind == Kind::String && next == ":" && language != Language::CLike;
                lines.entry(token.line).or_default().extend(values(token).into_iter().filter(|_| !is_key));
            }
        }
        Self { lines, text_in_base }
    }

    fn use_case(&self, case: &Case) -> bool {
        self.lines.iter().any(|(&line, values)| {
            let used: Vec<_> = case.inputs.iter().filter(|input| values.contains(input.as_str())).collect();
            let is_telling = |input: &&String| {
                let is_word = input.chars().all(|c| c.is_alphabetic() || c == '_');
                !is_common(input) && (!is_word || self.text_in_base.contains(input.as_str()))
            };
            let is_whole = used.len() == case.inputs.len() && (used.len() > 1 || case.is_whole_function);
            let near = || self.lines.range(line.saturating_sub(REACH)..=line + REACH);
            let is_expected = |output: &String| {
                is_boolean(output) || near().any(|(_, values)| values.contains(output.as_str()))
            };
            (is_whole || used.iter().any(is_telling)) && case.outputs.iter().all(is_expected)
        })
    }
}
