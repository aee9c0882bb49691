//! The worktrees that no agent can write, and the test runs made in them.
//!
//! Base and result each have their own, so neither sees the other's build. A tree is tested once;
//! the only rerun is the one that tells a flaky test from a failing one. One caller at a time.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tokio::sync::OnceCell;

use super::Error;
use super::gate::{self, Judge};
use super::measures::Sample;
use super::suite::{Run, Suite};
use crate::domain::Oid;
use crate::domain::test_report::{Gate, TestOutcome, TestReport};
use crate::process::Exit;
use crate::settings::Settings;
use crate::store::{Store, Worktree};
use crate::workspace::{self, Prepared, Purpose, Workspace, WorkspaceFactory};

pub struct Verifier {
    pub(super) store: Store,
    base: RefCell<Oid>,
    /// `None` when tests are off or none were found.
    pub(super) suite: Option<Suite>,
    /// The `measure` commands, by name.
    pub(super) measures: Vec<(String, String)>,
    pub(super) base_samples: RefCell<HashMap<String, Sample>>,
    gate: Gate,
    factory: WorkspaceFactory,
    folder: PathBuf,
    sides: [OnceCell<Place>; 2],
    runs: RefCell<HashMap<Oid, Rc<Tested>>>,
}

#[derive(Clone, Copy)]
pub(super) enum Side {
    Result,
    Base,
}

struct Place {
    worktree: Worktree,
    workspace: Workspace,
    prepared: Cell<Option<Inventory>>,
}

/// A worktree as `setup` left it. Ignored files beyond these are a command's leftovers.
struct Inventory {
    tree: Oid,
    ignored: HashSet<PathBuf>,
}

/// A tree's latest run.
pub(super) struct Tested {
    pub run: Run,
    /// `None` until the tree has had its rerun.
    flaky: Option<Vec<String>>,
}

impl Verifier {
    /// `folder` is the mission's. Nothing is checked out until it is needed.
    pub fn new(
        store: Store,
        factory: WorkspaceFactory,
        folder: &Path,
        base: Oid,
        test: Option<&str>,
        settings: &Settings,
    ) -> Result<Self, Error> {
        Ok(Self {
            store,
            base: base.into(),
            suite: test.map(|command| Suite::new(command, &settings.junit)).transpose()?,
            measures: settings.measure.clone().into_iter().collect(),
            base_samples: RefCell::default(),
            gate: settings.gate,
            factory,
            folder: folder.to_owned(),
            sides: Default::default(),
            runs: RefCell::default(),
        })
    }

    /// Compares with `base` from now on.
    pub fn rebase(&self, base: Oid) {
        self.base.replace(base);
        self.base_samples.take();
    }

    pub(super) fn base(&self) -> Oid {
        self.base.borrow().clone()
    }

    /// Tests `commit`, and compares it with the base.
    pub async fn verify(&self, commit: &Oid) -> Result<TestReport, Error> {
        self.verify_against(commit, (Side::Base, &self.base()), self.gate).await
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
        let comparable = tested.run.results.is_some() || tested.run.exit == Exit::Code(0);
        let base = if comparable { Some(self.tested(suite, base.0, base.1).await?) } else { None };
        let judge = Judge { gate, base: base.as_ref().map(|base| &base.run) };

        // Only a failure with a name is tried again: one that passed with none could not be reported as flaky.
        let finished = matches!(tested.run.exit, Exit::Code(_));
        if tested.flaky.is_none() && finished && !judge.blocking(&tested.run).is_empty() {
            let again = self.run(suite, Side::Result, commit).await?;
            let flaky = gate::flaky(&tested.run, &again);
            let run = if flaky.is_empty() { tested.run.clone() } else { again };
            tested = self.remember(&tree, Tested { run, flaky: Some(flaky) });
        }
        let mut report = judge.report(&tested.run, tree, tested.flaky.clone().unwrap_or_default());
        if tested.run.started && tested.run.results.is_none() && !suite.junit.is_empty() {
            report.notes.push("The run wrote no report that `junit` matches.".to_owned());
        }
        if report.outcome == TestOutcome::Passed
            && tested.run.exit != Exit::Code(0)
            && suite.may_stop_halfway()
        {
            report
                .notes
                .push("Whatever the command has after the `&&` of a failing part did not run.".to_owned());
        }
        Ok(report)
    }

    pub(super) async fn tested(&self, suite: &Suite, side: Side, commit: &Oid) -> Result<Rc<Tested>, Error> {
        let tree = self.store.tree_of(commit)?;
        if let Some(tested) = self.runs.borrow().get(&tree) {
            return Ok(Rc::clone(tested));
        }
        let run = self.run(suite, side, commit).await?;
        Ok(self.remember(&tree, Tested { run, flaky: None }))
    }

    /// The workspace of `side`, holding `commit` and prepared. The inner error is that tree's own
    /// doing, and so a result.
    pub(super) async fn check_out(
        &self,
        side: Side,
        commit: &Oid,
    ) -> Result<Result<&Workspace, SetupFailed>, Error> {
        let place = self.sides[side as usize].get_or_try_init(|| self.open(side)).await?;
        let Place { worktree, workspace, .. } = place;
        let (tree, products) = (self.store.tree_of(commit)?, workspace.products());
        let is_reusable = |path: &Path| products.is_reusable(path);
        match place.prepared.take().filter(|inventory| inventory.tree == tree) {
            Some(Inventory { ignored, .. }) => {
                worktree.sweep(&ignored, is_reusable).await?;
                worktree.reset(commit, &|path, is_folder| products.contains(path, is_folder)).await?;
            }
            // `setup` may build from any file, so nothing that it made of another tree is believed.
            None => {
                worktree.scrub(commit, is_reusable).await?;
                workspace.forget_setup()?;
            }
        }
        let prepared = workspace.prepare().await;
        // The next reset would undo what `setup` did to tracked files, and so test something else.
        let products = workspace.products();
        let is_intact = matches!(prepared, Ok(Prepared::Unchanged))
            || (worktree.capture(&|path, is_folder| products.contains(path, is_folder), &[]).await)
                .is_ok_and(|now| now.tree == tree);
        if is_intact {
            place.prepared.set(Some(Inventory { tree, ignored: worktree.ignored().await? }));
        }
        match prepared {
            Ok(_) => Ok(Ok(workspace)),
            Err(error @ workspace::Error::Setup { exit, .. }) => {
                Ok(Err(SetupFailed { exit, message: error.to_string() }))
            }
            Err(error) => Err(error.into()),
        }
    }

    async fn run(&self, suite: &Suite, side: Side, commit: &Oid) -> Result<Run, Error> {
        match self.check_out(side, commit).await? {
            Ok(workspace) => suite.run(workspace).await,
            Err(SetupFailed { exit, message }) => {
                Ok(Run { exit, started: false, results: None, output: message })
            }
        }
    }

    fn remember(&self, tree: &Oid, tested: Tested) -> Rc<Tested> {
        let tested = Rc::new(tested);
        self.runs.borrow_mut().insert(tree.clone(), Rc::clone(&tested));
        tested
    }

    async fn open(&self, side: Side) -> Result<Place, Error> {
        // Above the slots of the agents, of which there are at most eight.
        let (name, slot) = match side {
            Side::Result => ("verify", 9),
            Side::Base => ("base", 10),
        };
        let worktree = Worktree::open(&self.store, &self.folder.join("worktrees").join(name))?;
        let own = self.folder.join("envs").join(name);
        let workspace = self.factory.workspace(worktree.path(), &own, slot, Purpose::Verify).await?;
        Ok(Place { worktree, workspace, prepared: Cell::default() })
    }
}

pub(super) struct SetupFailed {
    exit: Exit,
    pub message: String,
}
