//! The Measure step: what can be learned about a change by running and reading it.

mod new_tests;
mod scope;

use super::measures::Sample;
use super::verifier::{Side, Verifier};
use super::{Error, flags};
use crate::domain::Oid;
use crate::domain::graph::Task;
use crate::domain::measure::{Evidence, Flag, Measure, OutOfScope, Size};
use crate::domain::test_report::TestReport;
use crate::process::Capture;
use crate::text::{self, diff::Diff};

impl Verifier {
    /// `report` is that of `commit`. Strays are left to [`Verifier::stray`].
    pub async fn measure(&self, commit: &Oid, report: &TestReport) -> Result<Evidence, Error> {
        let diff = Diff::parse(&self.store.diff(&self.base(), commit).await?);
        if diff.files.is_empty() {
            return Ok(Evidence::default());
        }
        Ok(Evidence {
            size: scope::size(&diff),
            flags: self.flags_in(&diff, &self.base(), commit, report)?,
            measures: self.take_measures(commit, &diff).await?,
            new_tests: self.try_new_tests(commit, report, &diff).await?,
            out_of_scope: Vec::new(),
        })
    }

    pub async fn size(&self, commit: &Oid) -> Result<Size, Error> {
        Ok(scope::size(&Diff::parse(&self.store.diff(&self.base(), commit).await?)))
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
    pub async fn out_of_scope(&self, task: &Task, from: &Oid, to: &Oid) -> Result<Option<OutOfScope>, Error> {
        if task.files.is_empty() {
            return Ok(None);
        }
        Ok(scope::out_of_scope(
            task,
            self.store.changes(from, to).await?.into_iter().map(|change| change.path),
        ))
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
}
