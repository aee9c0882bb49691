//! Decides whether a run passes, and reports how it differs from the base's run.

use super::excerpt;
use super::run::Run;
use crate::domain::Oid;
use crate::domain::test_report::{Comparison, Gate, TestOutcome, TestReport};
use crate::process::Exit;
use crate::verify::results::Results;

/// The most names in each list of a report, which goes into the journal.
pub const MAX_LISTED: usize = 1000;

/// pytest's exit status when it found no test.
const NOTHING_COLLECTED: Exit = Exit::Code(5);

#[derive(Clone, Copy)]
pub struct GateCheck<'a> {
    pub gate: Gate,
    /// `None` when the base was not run.
    pub base: Option<&'a Run>,
}

impl<'a> GateCheck<'a> {
    pub fn outcome(self, run: &Run) -> TestOutcome {
        let succeeded = run.exit == Exit::Code(0);
        let Some(results) = &run.results else {
            return match (succeeded, self.base_ran_tests()) {
                (true, false) => TestOutcome::Passed,
                (true, true) => TestOutcome::NotRun,
                (false, _) => TestOutcome::Failed,
            };
        };
        let counts = results.counts();
        if results.why_cut_short().is_some() || !self.blocking(run).is_empty() {
            TestOutcome::Failed
        } else if counts.executed() == 0 {
            let never_had_any = self.base.is_some_and(|base| base.exit == NOTHING_COLLECTED);
            let excused = succeeded || run.exit == NOTHING_COLLECTED && never_had_any;
            if excused { TestOutcome::NotRun } else { TestOutcome::Failed }
        } else if counts.passed > 0 && (succeeded || counts.failed > 0 && self.exited_no_worse(run)) {
            TestOutcome::Passed
        } else {
            TestOutcome::Failed
        }
    }

    /// Old failures explain the base's exit status, but not one that says the run was interrupted or killed.
    fn exited_no_worse(self, run: &Run) -> bool {
        matches!((run.exit, self.base.map(|base| base.exit)), (Exit::Code(now), Some(Exit::Code(before))) if now <= before)
    }

    /// The failures that the gate does not excuse.
    pub fn blocking(self, run: &Run) -> Vec<&str> {
        let Some(results) = &run.results else { return Vec::new() };
        let excusing = self.base_results().filter(|_| self.gate == Gate::NoNewFailures);
        let excused =
            |name: &str| excusing.is_some_and(|base| results.of(name).failed <= base.of(name).failed);
        results.failures().filter(|name| !excused(name)).collect()
    }

    pub fn report(self, run: &Run, tree: Oid, flaky: Vec<String>) -> TestReport {
        let mut report = TestReport::new(self.outcome(run), tree);
        report.flaky = flaky;
        report.counts = run.results.as_ref().map(Results::counts);
        report.base_counts = self.base_results().map(Results::counts);
        report.comparison =
            run.results.as_ref().zip(self.base_results()).map(|(now, base)| now.compare_with(base));
        if report.outcome == TestOutcome::Failed {
            report.excerpt = excerpt::of_run(run, &self.blocking(run));
        }
        report.notes = self.notes(run);
        if report.comparison.as_mut().is_some_and(shorten) {
            report.notes.push(format!("Each list of tests stops at {MAX_LISTED} names."));
        }
        report
    }

    fn notes(self, run: &Run) -> Vec<String> {
        let mut notes = Vec::new();
        let Some(results) = &run.results else {
            if !run.started {
                return vec![format!("No test was run, because {}.", run.ending())];
            }
            if self.outcome(run) == TestOutcome::NotRun {
                return vec![
                    "It exited with status 0 and named no test, though it does on the base.".to_owned(),
                ];
            }
            notes.push("There were no per-test results, so the exit status decided.".to_owned());
            if let Some(base) = self.base.filter(|base| base.exit != Exit::Code(0)) {
                notes.push(format!("On the base {}.", base.ending()));
            }
            if self.gate == Gate::NoNewFailures && run.exit != Exit::Code(0) {
                notes.push(
                    "Old failures cannot be told from new ones; set `junit` to the run's reports.".to_owned(),
                );
            }
            return notes;
        };
        notes.extend(results.why_cut_short().map(|reason| format!("The results are incomplete: {reason}.")));
        let counts = results.counts();
        if run.exit == Exit::Code(0) && counts.failed > 0 {
            notes.push("The test command exited with status 0 although tests failed.".to_owned());
        }
        if self.gate == Gate::NoNewFailures && counts.failed > 0 && counts.passed == 0 {
            notes.push("Old failures are excused only in a run where some test passes.".to_owned());
        }
        notes.extend(self.base.and_then(|base| match &base.results {
            Some(results) => {
                Some(format!("The base's results are incomplete: {}.", results.why_cut_short()?))
            }
            None => Some(format!("On the base {} with no per-test results.", base.ending())),
        }));
        notes
    }

    fn base_ran_tests(self) -> bool {
        self.base_results().is_some_and(|base| base.counts().executed() > 0)
    }

    fn base_results(self) -> Option<&'a Results> {
        self.base?.results.as_ref()
    }
}

/// The tests that failed in `first` and passed in `second`. None, unless `second` ran all that had failed.
pub fn flaky(first: &Run, second: &Run) -> Vec<String> {
    let (Some(first), Some(second)) = (&first.results, &second.results) else { return Vec::new() };
    if first.failures().any(|name| second.of(name).executed() < first.of(name).executed()) {
        return Vec::new();
    }
    first.failures().filter(|name| second.of(name).failed == 0).map(String::from).collect()
}

/// Truncates each list, and returns whether any was too long.
fn shorten(comparison: &mut Comparison) -> bool {
    let Comparison { new_failures, fixed, already_failing, added, removed, newly_skipped } = comparison;
    let mut shortened = false;
    for list in [new_failures, fixed, already_failing, added, removed, newly_skipped] {
        shortened |= list.len() > MAX_LISTED;
        list.truncate(MAX_LISTED);
    }
    shortened
}

#[cfg(test)]
mod tests {
    use super::*;
    use TestOutcome::{Failed, NotRun, Passed};

    #[test]
    fn each_gate_passes_only_what_it_should() {
        let run = Run::sketch;
        let timed_out = Run { exit: Exit::TimedOut, ..run(0, Some("+a -b")) };
        // base, result, under `green`, under `no-new-failures`
        for (base, result, green, lenient) in [
            (run(0, None), run(0, None), Passed, Passed),
            (run(1, None), run(1, None), Failed, Failed),
            (run(0, Some("+a")), run(0, Some("+a +b")), Passed, Passed),
            (run(0, Some("+a")), run(0, Some("-a")), Failed, Failed),
            (run(0, Some("+a")), run(1, Some("+a")), Failed, Failed),
            (run(0, Some("+a")), run(0, Some("+a truncated")), Failed, Failed),
            (run(0, Some("+a")), run(0, Some("~a")), NotRun, NotRun),
            (run(0, Some("+a")), run(0, None), NotRun, NotRun),
            (run(0, Some("+a")), run(5, Some("")), Failed, Failed),
            (run(5, Some("")), run(5, Some("")), NotRun, NotRun),
            (run(1, Some("+a -b")), run(1, Some("+a -b")), Failed, Passed),
            (run(1, Some("+a -b")), run(1, Some("-a -b")), Failed, Failed),
            (run(1, Some("+a -b")), run(1, Some("+a -b -c")), Failed, Failed),
            (run(1, Some("+a -b")), run(1, Some("+a +b")), Failed, Failed),
            (run(1, Some("+a -b")), run(1, Some("-b crashed")), Failed, Failed),
            (run(1, Some("+a -b")), run(2, None), Failed, Failed),
            (run(1, Some("+a -b")), run(137, Some("+a -b")), Failed, Failed),
            (run(1, Some("+a -b")), timed_out, Failed, Failed),
            (run(1, None), run(1, Some("-b")), Failed, Failed),
            (run(1, Some("!file ~a")), run(1, Some("!file ~a")), Failed, Failed),
        ] {
            let outcome = |gate| GateCheck { gate, base: Some(&base) }.outcome(&result);
            assert_eq!(
                (outcome(Gate::Green), outcome(Gate::NoNewFailures)),
                (green, lenient),
                "{base:?} {result:?}"
            );
        }
    }

    #[test]
    fn a_failure_is_flaky_only_if_the_rerun_passes_it() {
        let first = Run::sketch(1, Some("-a -b +c"));
        for (second, expected) in
            [("+a -b +c", &["a"][..]), ("+a ~b +c", &[]), ("+a +c", &[]), ("-a -b", &[])]
        {
            assert_eq!(flaky(&first, &Run::sketch(1, Some(second))), expected, "{second}");
        }
    }

    #[test]
    fn a_report_stays_small_however_many_tests_there_are() {
        let many: String = (0..5000).map(|n| format!("+t{n} ")).collect();
        let check = GateCheck { gate: Gate::Green, base: Some(&Run::sketch(0, Some(""))) };
        let report = check.report(&Run::sketch(0, Some(&many)), "a".repeat(40).parse().unwrap(), Vec::new());
        assert_eq!(
            (report.counts.unwrap().passed, report.comparison.unwrap().added.len()),
            (5000, MAX_LISTED)
        );
        assert_eq!(report.notes, ["Each list of tests stops at 1000 names."]);
    }
}
