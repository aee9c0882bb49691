//! What the reviewer is shown of a change: its diff, and what the runner found out about it.

use std::collections::HashSet;

use itertools::Itertools;

use super::paragraphs;
use crate::domain::commands::{CheckOutcome, CheckReport};
use crate::domain::measure::{BaseTests, Evidence, Flag, Measure, Reading};
use crate::domain::state::State;
use crate::domain::test_report::{TestOutcome, TestReport};
use crate::text::diff::Diff;
use crate::text::escape::frame;
use crate::text::{count, some_of};

const DIFF_BYTES: usize = 120 << 10;
const NAMES_SHOWN: usize = 20;
const FILES_SHOWN: usize = 200;

/// As much of a diff as a briefing holds, in whole files.
pub struct ShownDiff {
    text: String,
    pub too_large: Vec<String>,
    pub binary: Vec<String>,
}

impl ShownDiff {
    /// The largest files are left out first, so that one lock file cannot crowd out the code.
    pub fn of(diff: &str, is_wanted: impl Fn(&str) -> bool) -> Self {
        let starts: Vec<_> = diff.match_indices("\ndiff --git ").map(|(at, _)| at + 1).collect();
        let ends = starts.iter().copied().chain([diff.len()]);
        let mut sections: Vec<_> =
            [0].iter().chain(&starts).zip(ends).map(|(&start, end)| &diff[start..end]).collect();
        sections.retain(|section| Diff::parse(section).files.iter().all(|file| is_wanted(&file.path)));
        let mut size = 0;
        let fitting: HashSet<_> = (0..sections.len())
            .sorted_by_key(|&at| sections[at].len())
            .take_while(|&at| {
                size += sections[at].len();
                size <= DIFF_BYTES
            })
            .collect();

        let mut shown = Self { text: String::new(), too_large: Vec::new(), binary: Vec::new() };
        for (at, section) in sections.into_iter().enumerate() {
            let Some(file) = Diff::parse(section).files.pop() else { continue };
            if fitting.contains(&at) {
                shown.text.push_str(section);
            }
            if file.binary {
                shown.binary.push(file.path);
            } else if !fitting.contains(&at) {
                shown.too_large.push(file.path);
            }
        }
        shown
    }
}

pub fn of(state: &State, diff: &ShownDiff) -> String {
    let base = state.spec.base.short();
    let cut = if diff.too_large.is_empty() {
        String::new()
    } else {
        let files = frame("files", "", &some_of(&diff.too_large, FILES_SHOWN));
        format!("These changed too, and did not fit. Read them with `git diff {base} -- PATH`:\n{files}")
    };
    let nothing = Evidence::default();
    let evidence = state.evidence.as_ref().unwrap_or(&nothing);
    let mut facts =
        state.verified().map(|verification| tests(&verification.tests, evidence)).unwrap_or_default();
    facts.extend(state.verified().into_iter().flat_map(|verification| &verification.checks).map(check));
    facts.extend(state.evidence.iter().flat_map(figures));
    let markers = state.verified().map_or(&[][..], |verification| &verification.markers);
    facts.extend(listed("Conflict markers", markers));
    let shown = frame("diff", "", &diff.text);
    paragraphs([
        match &state.spec.origin.earlier_review {
            Some(earlier) => format!(
                "You have reviewed this change up to {}. This is what was pushed since; `git diff {base}` shows all of it. \
                 Earlier findings on lines that are unchanged stay open by themselves: name in `withdrawn`, as PATH:LINE, \
                 those that are now fixed or were shown to be wrong.\n{shown}",
                earlier.head.short()
            ),
            None => format!("The change, as `git diff {base}` shows it:\n{shown}"),
        },
        cut,
        format!("What the runner itself saw:\n{}", frame("evidence", "", &facts.join("\n"))),
        flags(&evidence.flags),
    ])
}

/// Asks the reviewer to account for `flags`. Empty if there are none.
pub fn flags<'a>(flags: impl IntoIterator<Item = &'a Flag>) -> String {
    let lines: Vec<_> = flags.into_iter().map(|flag| format!("- `{}`: {}", flag.id(), flag.detail)).collect();
    if lines.is_empty() {
        return String::new();
    }
    format!(
        "These are signs that the change only looks finished. Look into each. To approve, give each one's id in \
         `accepted`, with the reason why it is in order; changed behaviour is in order only if the goal asks for \
         it. Do not approve while one is not.\n{}",
        frame("flags", "", &lines.join("\n"))
    )
}

fn tests(report: &TestReport, evidence: &Evidence) -> Vec<String> {
    let outcome = match report.outcome {
        TestOutcome::Passed => "The tests pass",
        TestOutcome::Failed => "The tests fail",
        TestOutcome::NotRun => "No test was run",
    };
    let counts = report.counts.map(|counts| {
        format!(": {} passed, {} failed, {} skipped", counts.passed, counts.failed, counts.skipped)
    });
    let mut facts = vec![format!("{outcome}{}.", counts.unwrap_or_default())];
    facts.extend(report.notes.iter().cloned());
    if let Some(tests) = &report.comparison {
        facts.extend(tests_listed("Newly failing", &tests.new_failures));
        facts.extend(tests_listed("Already failing on the base", &tests.already_failing));
        facts.extend(tests_listed("Fixed", &tests.fixed));
        facts.extend(tests_listed("Added", &evidence.untried(&tests.added)));
        facts.extend(tests_listed("Removed, or moved to an added name", &tests.removed));
    }
    facts.extend(tests_listed("Flaky", &report.flaky));
    facts.extend(Some(report.excerpt.clone()).filter(|excerpt| !excerpt.is_empty()));
    facts
}

fn check(check: &CheckReport) -> String {
    let new = check.diagnostics.iter().map(|diagnostic| format!("\n{diagnostic}")).join("");
    match check.outcome {
        CheckOutcome::Passed => format!("The check `{}` passes.", check.name),
        CheckOutcome::Failed => {
            format!("The check `{}` passes on the base and now fails:\n{}", check.name, check.problems())
        }
        CheckOutcome::AlreadyFailing => {
            format!("The check `{}` fails, as it does on the base.{new}", check.name)
        }
        CheckOutcome::NotRun => format!("The check `{}` cannot run on this machine.", check.name),
    }
}

fn figures(evidence: &Evidence) -> Vec<String> {
    let size = evidence.size;
    let (files, folders) = (count(size.files, "file"), count(size.folders, "folder"));
    let mut facts = vec![format!("Size: +{} -{} lines, {files} in {folders}.", size.added, size.removed)];
    match &evidence.base_tests {
        Some(BaseTests::Passed) => {
            facts.push("The base's version of the tests passes on the result.".to_owned())
        }
        Some(BaseTests::Renamed) => {
            facts.push("The base's tests use names that the change renames.".to_owned())
        }
        Some(BaseTests::Failed { first, .. }) => {
            facts.push("Behaviour that changed, as the base's version of the tests shows:".to_owned());
            facts.extend(first.iter().take(NAMES_SHOWN).map(|changed| format!("  {changed}")));
        }
        None => {}
    }
    if let Some(new) = &evidence.new_tests {
        facts.extend(tests_listed("New tests that fail on the base's code", &new.fail_on_base));
        facts.extend(tests_listed(
            "New tests that fail there only for a missing name, which says nothing of their assertions",
            &new.need_the_change,
        ));
        facts.extend(tests_listed("New tests that pass without the change too", &new.pass_on_base));
    }
    if let Some(mutants) = &evidence.mutants {
        facts.extend(listed("Planted faults that the new tests did not notice", &mutants.survived));
        facts.extend(listed("A planted fault that they noticed", mutants.noticed.as_slice()));
    }
    facts.extend(evidence.cut_short.iter().map(|run| format!("Cut short for lack of time: {run}.")));
    for touched in evidence.out_of_scope.iter().take(NAMES_SHOWN) {
        facts.extend(listed(
            &format!("Touched by task `{}` outside its declared files", touched.task),
            &touched.paths,
        ));
    }
    facts.extend(evidence.measures.iter().map(measure));
    facts
}

fn measure(Measure { name, reading }: &Measure) -> String {
    let found = match reading {
        Reading::Number { base: Some(base), result } => format!("{base} on the base, {result} now."),
        Reading::Number { base: None, result } => format!("{result}, with no figure for the base."),
        Reading::Introduced { count: 0, .. } => "nothing new.".to_owned(),
        Reading::Introduced { count, first } => {
            let lines: Vec<_> = first.iter().map(|diagnostic| format!("\n  {diagnostic}")).collect();
            format!("{count} new.{}", lines.concat())
        }
        Reading::Unrecognized { last_line } => {
            format!("exited 0, and no number or diagnostic was read. Its last line: {last_line}")
        }
        Reading::Unreadable { reason } => format!("could not be read: {reason}"),
    };
    format!("Measure `{name}`: {found}")
}

fn listed(label: &str, names: &[String]) -> Option<String> {
    (!names.is_empty()).then(|| format!("{label}: {}", some_of(names, NAMES_SHOWN)))
}

/// The cases of one test, such as `test_sum[1-2]`, count as one name, so that they cannot crowd out the others.
fn tests_listed(label: &str, names: &[String]) -> Option<String> {
    let tests = names.chunk_by(|one, next| test_of(one) == test_of(next)).map(|cases| match cases {
        [only] => only.clone(),
        _ => format!("{} ({} cases)", test_of(&cases[0]), cases.len()),
    });
    listed(label, &Vec::from_iter(tests))
}

fn test_of(case: &str) -> &str {
    case.split_once('[').filter(|_| case.ends_with(']')).map_or(case, |(test, _)| test)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_cases_of_a_test_are_counted() {
        let names = ["a[1]", "a[2]", "b[1]", "c"].map(String::from);
        assert_eq!(super::tests_listed("Added", &names).unwrap(), "Added: a (2 cases), b[1], c");
    }
}
