//! The Measure phase: what can be known about a change by running and reading it.

use std::collections::HashSet;

use super::measures::Sample;
use super::names::{is_named_in, is_test_file, own_name};
use super::results::Results;
use super::verifier::{Side, Verifier};
use super::{Error, flags, shape};
use crate::domain::Oid;
use crate::domain::graph::Task;
use crate::domain::measure::{Evidence, Flag, Measure, NewTests, Size, Stray};
use crate::domain::test_report::{Comparison, TestOutcome, TestReport};
use crate::process::{Capture, Exit};
use crate::text::{self, diff::Diff};

impl Verifier {
    /// `report` is that of `commit`. Strays are left to [`Verifier::stray`].
    pub async fn measure(&self, commit: &Oid, report: &TestReport) -> Result<Evidence, Error> {
        let diff = Diff::parse(&self.store.diff(&self.base(), commit).await?);
        if diff.files.is_empty() {
            return Ok(Evidence::default());
        }
        Ok(Evidence {
            size: shape::size(&diff),
            flags: self.flags_in(&diff, &self.base(), commit, report)?,
            measures: self.take_measures(commit, &diff).await?,
            new_tests: self.try_new_tests(commit, report, &diff).await?,
            strays: Vec::new(),
        })
    }

    pub async fn size(&self, commit: &Oid) -> Result<Size, Error> {
        Ok(shape::size(&Diff::parse(&self.store.diff(&self.base(), commit).await?)))
    }

    /// The part of [`Verifier::measure`] that runs nothing.
    pub async fn flags(&self, commit: &Oid, report: &TestReport) -> Result<Vec<Flag>, Error> {
        self.flags_since(&self.base(), commit, report).await
    }

    /// `report` compares `commit` with `from`.
    pub(super) async fn flags_since(
        &self,
        from: &Oid,
        commit: &Oid,
        report: &TestReport,
    ) -> Result<Vec<Flag>, Error> {
        self.flags_in(&Diff::parse(&self.store.diff(from, commit).await?), from, commit, report)
    }

    /// What `task` touched outside its `files` on its way `from` one commit `to` another.
    pub async fn stray(&self, task: &Task, from: &Oid, to: &Oid) -> Result<Option<Stray>, Error> {
        if task.files.is_empty() {
            return Ok(None);
        }
        Ok(shape::stray(task, self.store.changes(from, to).await?.into_iter().map(|change| change.path)))
    }

    fn flags_in(
        &self,
        diff: &Diff,
        from: &Oid,
        commit: &Oid,
        report: &TestReport,
    ) -> Result<Vec<Flag>, Error> {
        flags::find(&flags::Subject {
            diff,
            report,
            suite: self.suite.as_ref(),
            before: &|path| self.text(from, path),
            after: &|path| self.text(commit, path),
        })
    }

    fn text(&self, commit: &Oid, path: &str) -> Result<String, Error> {
        Ok(text::decode(&self.store.read(commit, path)?.unwrap_or_default()))
    }

    async fn take_measures(&self, commit: &Oid, diff: &Diff) -> Result<Vec<Measure>, Error> {
        let mut measures = Vec::new();
        for (name, command) in &self.measures {
            let sample = self.sample(Side::Result, commit, command).await?;
            let base = if sample.needs_base() { Some(self.sample_base(command).await?) } else { None };
            measures.push(Measure { name: name.clone(), reading: sample.against(base, diff) });
        }
        Ok(measures)
    }

    async fn sample_base(&self, command: &str) -> Result<Sample, Error> {
        if let Some(sample) = self.base_samples.borrow().get(command) {
            return Ok(sample.clone());
        }
        let sample = self.sample(Side::Base, &self.base(), command).await?;
        self.base_samples.borrow_mut().insert(command.to_owned(), sample.clone());
        Ok(sample)
    }

    async fn sample(&self, side: Side, commit: &Oid, command: &str) -> Result<Sample, Error> {
        let Ok(workspace) = self.check_out(side, commit).await? else {
            return Ok(Sample::Unreadable("`setup` failed".to_owned()));
        };
        let output = workspace.shell(command).capture(Capture::Whole).run().await?;
        Ok(Sample::read(&output, workspace.path()))
    }

    /// Runs the change's test files on the base's code.
    async fn try_new_tests(
        &self,
        commit: &Oid,
        report: &TestReport,
        diff: &Diff,
    ) -> Result<Option<NewTests>, Error> {
        let (Some(suite), Some(comparison), TestOutcome::Passed) =
            (&self.suite, &report.comparison, report.outcome)
        else {
            return Ok(None);
        };
        let files: Vec<_> = diff.files.iter().filter(|file| is_test_file(&file.path)).collect();
        let source = files.iter().flat_map(|file| file.added()).map(|line| line.text.as_str());
        let source = source.collect::<Vec<_>>().join("\n");
        let new = new_and_passing(comparison);
        if new.is_empty() || source.is_empty() {
            return Ok(None);
        }

        let tree =
            self.store.tree_taking(&self.base(), commit, |path| is_test_file(&path.to_string_lossy()))?;
        let mixed = self.store.commit_tree(&tree, &[&self.base()], "The new tests on the base's code")?;
        let tested = self.tested(suite, Side::Base, &mixed).await?;
        let red = tested.run.started && tested.run.exit != Exit::Code(0);
        let sorted = sort(&new, tested.run.results.as_ref().unwrap_or(&Results::default()), red, &source);
        Ok((sorted != NewTests::default()).then_some(sorted))
    }
}

fn new_and_passing(comparison: &Comparison) -> Vec<&String> {
    let moved: HashSet<_> = comparison.removed.iter().map(|name| own_name(name)).collect();
    let unproven: HashSet<_> = comparison.newly_skipped.iter().chain(&comparison.new_failures).collect();
    comparison
        .added
        .iter()
        .filter(|name| !moved.contains(own_name(name)) && !unproven.contains(name))
        .collect()
}

/// A test that is missing from the base's run either did not load, or sits beside the code and so
/// was never put there. The test files' new `source` tells which.
fn sort(new: &[&String], on_base: &Results, red: bool, source: &str) -> NewTests {
    let mut sorted = NewTests::default();
    for &name in new {
        let counts = on_base.of(name);
        if counts.failed > 0 {
            sorted.fail_on_base.push(name.clone());
        } else if counts.passed > 0 {
            sorted.pass_on_base.push(name.clone());
        } else if counts.skipped == 0 && red && is_named_in(source, name) {
            sorted.need_the_change.push(name.clone());
        }
    }
    sorted
}
