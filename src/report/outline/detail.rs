//! The details below the first screen: test names and file locations.

use serde::Serialize;

use super::{project_checks, tests};
use crate::domain::finding::{Finding, Trial};
use crate::domain::measure::{BaseTests, Evidence, Reading};
use crate::domain::state::State;
use crate::text::escape::markdown::code;

/// Test names, paths or diagnostics under a title.
#[derive(Debug, Serialize)]
pub struct List {
    pub title: String,
    pub items: Vec<String>,
}

/// The lists that are not empty, the most severe first.
pub fn lists(state: &State) -> Vec<List> {
    let mut lists = Vec::new();
    let mut add = |title: &str, items: &[String]| {
        lists.extend((!items.is_empty()).then(|| List { title: title.to_owned(), items: items.to_vec() }));
    };
    if let Some(verification) = state.verified() {
        add("Conflict markers", &verification.markers);
    }
    if let Some(report) = tests(state) {
        if let Some(names) = &report.comparison {
            add("Newly failing tests", &names.new_failures);
            add("Removed tests", &names.removed);
            add("Newly skipped tests", &names.newly_skipped);
            add("Tests that already failed", &names.already_failing);
            add("Fixed tests", &names.fixed);
            add(
                "Added tests",
                &state.evidence.as_ref().unwrap_or(&Evidence::default()).untried(&names.added),
            );
        }
        add("Flaky tests, which passed on a rerun", &report.flaky);
    }
    for check in project_checks(state) {
        let problems: Vec<_> = check.diagnostics.iter().map(ToString::to_string).collect();
        add(&format!("New problems that the check {} names", code(&check.name)), &problems);
    }
    if let Some(evidence) = &state.evidence {
        if let Some(BaseTests::Failed { first, .. }) = &evidence.base_tests {
            add("Behaviour that changed", &Vec::from_iter(first.iter().map(ToString::to_string)));
        }
        if let Some(new) = &evidence.new_tests {
            add("New tests that fail without the change", &new.fail_on_base);
            add("New tests that use names which the change adds", &new.need_the_change);
            add("New tests that also pass without the change", &new.pass_on_base);
        }
        if let Some(mutants) = &evidence.mutants {
            add("Planted faults that the new tests missed", &mutants.survived);
        }
        for out_of_scope in &evidence.out_of_scope {
            add(
                &format!("Changed by `{}` outside its declared files", out_of_scope.task),
                &out_of_scope.paths,
            );
        }
        for measure in &evidence.measures {
            if let Reading::Introduced { first, .. } = &measure.reading {
                let diagnostics: Vec<_> = first.iter().map(ToString::to_string).collect();
                add(&format!("Introduced, according to {}", code(&measure.name)), &diagnostics);
            }
        }
    }
    lists
}

/// `path:3` or `path:3-5`.
pub fn place(finding: &Finding) -> String {
    match finding.lines().into_inner() {
        (start, end) if end > start => format!("{}:{start}-{end}", finding.path),
        (line, _) => format!("{}:{line}", finding.path),
    }
}

/// What the runner itself established about a finding.
pub fn labels(finding: &Finding) -> Vec<&'static str> {
    let trial = finding.suggestion.as_ref().map(|_| match finding.trial {
        Some(Trial::Passed) if finding.reproduced.is_some() => "passes with the suggestion",
        Some(Trial::Passed) => "no test newly fails with the suggestion",
        _ => "suggestion not tested",
    });
    let reproduced = finding.reproduced.as_ref().map(|_| "reproduced");
    [reproduced, finding.is_fixed().then_some("fixed"), trial].into_iter().flatten().collect()
}
