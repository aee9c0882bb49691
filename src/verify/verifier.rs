//! The worktrees that no agent can write, and the test runs made in them.
//!
//! Base and result each have their own, so neither sees the other's build. A tree is tested once;
//! the only rerun is the one that tells a flaky test from a failing one. One caller at a time.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use tokio::sync::OnceCell;
use tokio::time::Instant;

use super::Error;
use super::measures::Sample;
use super::suite::gate::{self, GateCheck};
use super::suite::{Run, Suite};
use crate::domain::Oid;
use crate::domain::measure::Diagnostic;
use crate::domain::test_report::{Gate, TestOutcome, TestReport};
use crate::process::Exit;
use crate::settings::Settings;
use crate::store::{Store, Worktree};
use crate::workspace::{self, Fault, Prepared, Purpose, Workspace, WorkspaceFactory};

pub struct Verifier {
    pub(super) store: Store,
    base: RefCell<Oid>,
    /// `None` when tests are off or none were found.
    pub(super) suite: Option<Suite>,
    /// The `measure` commands, by name.
    pub(super) measures: Vec<(String, String)>,
    pub(super) base_samples: RefCell<HashMap<String, Sample>>,
    pub(super) checks: BTreeMap<String, String>,
    pub(super) requires_checks: bool,
    /// By tree and command.
    pub(super) check_runs: RefCell<HashMap<(Oid, String), Rc<CheckRun>>>,
    pub(super) gate: Gate,
    pub(super) max_mutants: u32,
    pub(super) deadline: Cell<Option<Instant>>,
    factory: WorkspaceFactory,
    worktrees: PathBuf,
    environments: PathBuf,
    sides: [OnceCell<Checkout>; 2],
    runs: RefCell<HashMap<Oid, Rc<CachedRun>>>,
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    Result,
    Base,
}

struct Checkout {
    worktree: Worktree,
    workspace: Workspace,
    prepared: Cell<Option<AfterSetup>>,
}

/// A worktree as `setup` left it. Ignored files beyond these were left by a later command.
struct AfterSetup {
    tree: Oid,
    ignored: HashSet<PathBuf>,
}

/// A tree's latest run.
pub(super) struct CachedRun {
    pub run: Run,
    /// With the checkout and `setup`.
    pub took: Duration,
    /// `None` until the tree has had its rerun.
    flaky: Option<Vec<String>>,
}

/// What a check showed on one tree.
pub(super) struct CheckRun {
    pub passed: bool,
    pub output: String,
    pub fault: Option<Fault>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Verifier {
    /// The two folders are the mission's. Nothing is checked out until it is needed.
    pub fn new(
        store: Store,
        factory: WorkspaceFactory,
        worktrees: PathBuf,
        environments: PathBuf,
        base: Oid,
        settings: &Settings,
    ) -> Result<Self, Error> {
        let project = factory.project();
        Ok(Self {
            store,
            base: base.into(),
            checks: project.checks.clone(),
            requires_checks: project.requires_checks,
            check_runs: RefCell::default(),
            suite: project.test.as_ref().map(|command| Suite::new(command, &settings.junit)).transpose()?,
            measures: settings.measure.clone().into_iter().collect(),
            base_samples: RefCell::default(),
            gate: settings.gate,
            max_mutants: settings.mutants,
            deadline: Cell::default(),
            factory,
            worktrees,
            environments,
            sides: Default::default(),
            runs: RefCell::default(),
        })
    }

    /// Compares with `base` from now on.
    pub fn rebase(&self, base: Oid) {
        self.base.replace(base);
        self.base_samples.take();
    }

    /// The runs that only gather evidence give way to `deadline`.
    pub fn set_deadline(&self, deadline: Option<Instant>) {
        self.deadline.set(deadline);
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.deadline.get()
    }

    pub(super) fn base(&self) -> Oid {
        self.base.borrow().clone()
    }

    pub(super) async fn verify_against(
        &self,
        commit: &Oid,
        base: (Side, &Oid),
        gate: Gate,
    ) -> Result<TestReport, Error> {
        let tree = self.store.tree_of(commit)?;
        let Some(suite) = &self.suite else { return Ok(TestReport::new(TestOutcome::NotRun, tree)) };
        let mut tested = self.tested(suite, Side::Result, commit).await?;
        // The base cannot excuse a failure that names no test, such as a compile error.
        let comparable =
            tested.run.results.is_some() || tested.run.exit == Exit::Code(0) || tested.run.fault.is_some();
        let (base_side, base_commit) = base;
        let base = if comparable { Some(self.tested(suite, base_side, base_commit).await?) } else { None };
        let check = GateCheck { gate, base: base.as_ref().map(|base| &base.run) };

        // Only a failure with a name is tried again: one that passed with none could not be reported as flaky.
        let finished = matches!(tested.run.exit, Exit::Code(_));
        if tested.flaky.is_none() && finished && !check.blocking(&tested.run).is_empty() {
            let again = self.run(suite, Side::Result, commit).await?;
            let flaky = gate::flaky(&tested.run, &again);
            let run = if flaky.is_empty() { tested.run.clone() } else { again };
            tested = self.remember(&tree, CachedRun { run, took: tested.took, flaky: Some(flaky) });
        }
        let mut report = check.report(&tested.run, tree, tested.flaky.clone().unwrap_or_default());
        let has_own_failures = gate == Gate::NoNewFailures && !check.blocking(&tested.run).is_empty();
        if let Some(base) = check.base.filter(|base| base.exit != Exit::Code(0) && !has_own_failures)
            && report.outcome == TestOutcome::Failed
        {
            self.rule_out_environment(&tested.run, base, (base_side, base_commit)).await?;
        }
        let Run { started, exit, results, .. } = &tested.run;
        if *started && results.is_none() && !suite.junit.is_empty() {
            report.notes.push("The run wrote no report that `junit` matches.".to_owned());
        }
        if report.outcome == TestOutcome::Passed && *exit != Exit::Code(0) && suite.may_stop_halfway() {
            let note = "Whatever the command has after the `&&` of a failing part did not run.";
            report.notes.push(note.to_owned());
        }
        Ok(report)
    }

    /// Fails if this machine is why both the result's run and the base's did.
    async fn rule_out_environment(
        &self,
        run: &Run,
        base: &Run,
        (side, commit): (Side, &Oid),
    ) -> Result<(), Error> {
        if let Some((fault, _)) =
            run.fault.as_ref().zip(base.fault.as_ref()).filter(|(now, old)| now.is_like(old))
        {
            return Err(Error::environment("the tests", fault, &run.output));
        }
        if base.started
            && let Ok(workspace) = self.check_out(side, commit).await?
        {
            workspace.check_tools(true).await?;
        }
        Ok(())
    }

    pub(super) async fn tested(
        &self,
        suite: &Suite,
        side: Side,
        commit: &Oid,
    ) -> Result<Rc<CachedRun>, Error> {
        let tree = self.store.tree_of(commit)?;
        if let Some(tested) = self.runs.borrow().get(&tree) {
            return Ok(Rc::clone(tested));
        }
        let start = Instant::now();
        let run = self.run(suite, side, commit).await?;
        Ok(self.remember(&tree, CachedRun { run, took: start.elapsed(), flaky: None }))
    }

    /// The workspace of `side`, holding `commit` and prepared. The inner error is caused by that
    /// tree, so it counts as a test result.
    pub(super) async fn check_out(&self, side: Side, commit: &Oid) -> Result<Result<&Workspace, Run>, Error> {
        let checkout = self.sides[side as usize].get_or_try_init(|| self.open(side)).await?;
        let Checkout { worktree, workspace, .. } = checkout;
        let (tree, products) = (self.store.tree_of(commit)?, workspace.products());
        let is_reusable = |path: &Path| products.is_reusable(path);
        match checkout.prepared.take().filter(|state| state.tree == tree) {
            Some(AfterSetup { ignored, .. }) => {
                worktree.remove_newly_ignored(&ignored, is_reusable).await?;
                worktree.reset(commit, &|path, is_folder| products.contains(path, is_folder)).await?;
            }
            // `setup` may build from any file, so nothing that it built for another tree is reused.
            None => {
                worktree.check_out_clean(commit, is_reusable).await?;
                workspace.forget_setup()?;
            }
        }
        workspace.copy_build().await;
        let prepared = workspace.prepare().await;
        // The next reset would undo what `setup` did to tracked files, and so test something else.
        let products = workspace.products();
        let is_intact = matches!(prepared, Ok(Prepared::Unchanged))
            || (worktree.capture(&|path, is_folder| products.contains(path, is_folder), &[], None).await)
                .is_ok_and(|now| now.tree == tree);
        if is_intact {
            checkout.prepared.set(Some(AfterSetup { tree, ignored: worktree.ignored().await? }));
        }
        match prepared {
            Ok(_) => Ok(Ok(workspace)),
            Err(ref error @ workspace::Error::Setup { exit, ref fault, .. }) => {
                let fault = fault.as_deref().cloned();
                Ok(Err(Run { exit, started: false, results: None, output: error.to_string(), fault }))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn run(&self, suite: &Suite, side: Side, commit: &Oid) -> Result<Run, Error> {
        match self.check_out(side, commit).await? {
            Ok(workspace) => suite.run(workspace).await,
            Err(failed_setup) => Ok(failed_setup),
        }
    }

    pub(super) fn forget(&self, tree: &Oid) {
        self.runs.borrow_mut().remove(tree);
    }

    fn remember(&self, tree: &Oid, tested: CachedRun) -> Rc<CachedRun> {
        let tested = Rc::new(tested);
        self.runs.borrow_mut().insert(tree.clone(), Rc::clone(&tested));
        tested
    }

    async fn open(&self, side: Side) -> Result<Checkout, Error> {
        // Above the slots of the agents, of which there are at most eight.
        let (name, slot) = match side {
            Side::Result => ("verify", 9),
            Side::Base => ("base", 10),
        };
        let worktree = Worktree::open(&self.store, &self.worktrees.join(name))?;
        let own = self.environments.join(name);
        let workspace = self.factory.workspace(worktree.path(), &own, slot, Purpose::Verify).await?;
        Ok(Checkout { worktree, workspace, prepared: Cell::default() })
    }
}
