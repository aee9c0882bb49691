//! The Measure step: what can be learned about a change by running and reading it.

mod base_tests;
mod extra_run;
mod failure;
mod faults;
mod forgery;
mod mutants;
mod new_tests;
mod scope;

use self::extra_run::{CutShort, Tested};
use super::change::{Change, read_text};
use super::measures::Sample;
use super::runner_config::RunnerConfig;
use super::verifier::{Side, Verifier};
use super::{Error, flags};
use crate::domain::Oid;
use crate::domain::graph::Task;
use crate::domain::measure::{Evidence, ExtraRun, Flag, Measure, Mutants, OutOfScope, Size};
use crate::domain::test_report::{TestOutcome, TestReport};
use crate::process::Capture;
use crate::text::diff::Diff;

impl Verifier {
    /// `report` is that of `commit`. What tasks touched outside their files is left to [`Verifier::out_of_scope`].
    pub async fn measure(&self, commit: &Oid, report: &TestReport) -> Result<Evidence, Error> {
        let diff = Diff::parse(&self.store.diff(&self.base(), commit).await?);
        if diff.files.is_empty() {
            return Ok(Evidence::default());
        }
        let evidence = self.examine(commit, report).await?;
        Ok(Evidence {
            size: scope::size(&diff),
            measures: self.take_measures(commit, &diff).await?,
            ..evidence
        })
    }

    pub async fn size(&self, commit: &Oid) -> Result<Size, Error> {
        Ok(scope::size(&Diff::parse(&self.store.diff(&self.base(), commit).await?)))
    }

    /// The flags that [`Verifier::measure`] would find. It then reuses the runs that they took.
    pub async fn flags(&self, commit: &Oid, report: &TestReport) -> Result<Vec<Flag>, Error> {
        Ok(self.examine(commit, report).await?.flags)
    }

    /// `report` compares `commit` with `from`. New tests are not tried.
    pub(super) async fn flags_since(
        &self,
        from: &Oid,
        commit: &Oid,
        report: &TestReport,
    ) -> Result<Vec<Flag>, Error> {
        let change = Change::between(&self.store, from, commit).await?;
        Ok(self.examine_old_tests(&change, from, commit, report).await?.flags)
    }

    /// What `task` touched outside its `files` on its way `from` one commit `to` another.
    pub async fn out_of_scope(&self, task: &Task, from: &Oid, to: &Oid) -> Result<Option<OutOfScope>, Error> {
        if task.files.is_empty() {
            return Ok(None);
        }
        Ok(scope::out_of_scope(
            task,
            self.store.changes(from, to).await?.into_iter().map(|change| change.path),
        ))
    }

    /// The flags and the extra runs, the most telling run first.
    async fn examine(&self, commit: &Oid, report: &TestReport) -> Result<Evidence, Error> {
        let base = self.base();
        let change = Change::between(&self.store, &base, commit).await?;
        let mut evidence = self.examine_old_tests(&change, &base, commit, report).await?;
        let touches_tests = || !change.added_test_code().is_empty();
        let Some(suite) =
            self.suite.as_ref().filter(|_| report.outcome == TestOutcome::Passed && touches_tests())
        else {
            return Ok(evidence);
        };
        let result = self.tested(suite, Side::Result, commit).await?;
        let tested = Tested { suite, change: &change, base: &base, commit, result: &result };
        let new = report.comparison.as_ref().map(new_tests::new_and_passing);

        match self.try_new_tests(tested, new.as_deref().unwrap_or_default()).await? {
            Ok(sorted) => evidence.new_tests = sorted,
            Err(CutShort) => evidence.cut_short.push(ExtraRun::NewTests),
        }
        let (mutants, cut_short) = self.try_mutants(tested, new.as_deref()).await?;
        let need_the_change = evidence.new_tests.as_ref().is_some_and(|new| !new.fail_on_base.is_empty());
        evidence.flags.extend(flags::weak_tests(&mutants, need_the_change || cut_short.is_some()));
        evidence.cut_short.extend(cut_short.map(|CutShort| ExtraRun::Mutants));
        evidence.mutants = (mutants != Mutants::default()).then_some(mutants);
        Ok(evidence)
    }

    /// Runs the base's tests where the change calls for it, and reads the change.
    async fn examine_old_tests(
        &self,
        change: &Change,
        base: &Oid,
        commit: &Oid,
        report: &TestReport,
    ) -> Result<Evidence, Error> {
        let (mut evidence, config) = (Evidence::default(), self.runner_config(base)?);
        let mut base_tests = None;
        let matters = change.files.iter().any(|file| base_tests::may_affect_tests(file, &config));
        if let Some(suite) = self.suite.as_ref().filter(|_| matters && report.outcome != TestOutcome::Failed)
        {
            let result = self.tested(suite, Side::Result, commit).await?;
            match self
                .run_base_tests(Tested { suite, change, base, commit, result: &result }, report, &config)
                .await?
            {
                Ok(run) => base_tests = run,
                Err(CutShort) => evidence.cut_short.push(ExtraRun::BaseTests),
            }
        }
        evidence.flags = flags::find(&flags::Subject {
            change,
            report,
            suite: self.suite.as_ref(),
            config: &config,
            base_tests: base_tests.as_ref().map(|run| &run.outcome),
            still_holds: &|test| base_tests.as_ref().is_some_and(|run| run.still_holds(test)),
            paths: &|| Ok(self.store.paths(commit)?),
            read: &|path| read_text(&self.store, commit, path),
        })?;
        Ok(Evidence { base_tests: base_tests.map(|run| run.outcome), ..evidence })
    }

    fn runner_config(&self, base: &Oid) -> Result<RunnerConfig, Error> {
        let command = self.suite.as_ref().map_or("", |suite| &suite.command);
        RunnerConfig::new(command, |path| read_text(&self.store, base, path))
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
}
