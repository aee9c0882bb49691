//! The worktrees that agents work in, each with its own environment.
//!
//! They are reused, so `setup` runs once for each and not once a task. A lease on disk names the
//! session whose unfinished files a worktree holds, so that they are found again after a crash.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tokio::sync::{Mutex, OnceCell};

use crate::domain::Oid;
use crate::domain::session::Session;
use crate::domain::state::State;
use crate::files::At;
use crate::mission::{Folder, Result};
use crate::store::{self, Captured, Change, Store, Worktree};
use crate::workspace::{Prepared, Purpose, Workspace, WorkspaceFactory};

pub struct WorktreePool {
    folder: Folder,
    store: Store,
    factory: WorkspaceFactory,
    open: RefCell<BTreeMap<u32, Rc<PooledWorktree>>>,
    leases: RefCell<BTreeMap<u32, Session>>,
    /// Opening a worktree takes a moment, in which no other step may choose the same one.
    choosing: Mutex<()>,
    has_tools: OnceCell<()>,
}

pub struct PooledWorktree {
    pub worktree: Worktree,
    pub workspace: Workspace,
    slot: u32,
    /// The commit that `setup` was last found to be done for.
    prepared: Cell<Option<Oid>>,
}

impl WorktreePool {
    pub fn new(folder: Folder, store: Store, factory: WorkspaceFactory, state: &State) -> Self {
        let lease = |entry: fs::DirEntry| {
            let slot = entry.file_name().to_str()?.strip_suffix(".lease")?.parse().ok()?;
            let slug = fs::read_to_string(entry.path()).ok()?;
            state
                .open_sessions()
                .find(|(session, _)| session.slug() == slug)
                .map(|(session, _)| (slot, session.clone()))
        };
        let leases: BTreeMap<_, _> =
            fs::read_dir(folder.worktrees()).into_iter().flatten().flatten().filter_map(lease).collect();
        Self {
            folder,
            store,
            factory,
            open: RefCell::default(),
            leases: leases.into(),
            choosing: Mutex::new(()),
            has_tools: OnceCell::new(),
        }
    }

    /// A worktree that nobody uses or has leased. It is the caller's until dropped.
    pub async fn acquire(&self) -> Result<Rc<PooledWorktree>> {
        let _choosing = self.choosing.lock().await;
        let is_held = |slot| self.open.borrow().get(&slot).is_some_and(|pooled| Rc::strong_count(pooled) > 1);
        let mut slot = 1;
        while is_held(slot) || self.leases.borrow().contains_key(&slot) {
            slot += 1;
        }
        self.open_slot(slot).await
    }

    /// The worktree that holds the files of `session`, if one does.
    pub async fn leased_to(&self, session: &Session) -> Result<Option<Rc<PooledWorktree>>> {
        let slot = self.leases.borrow().iter().find(|(_, holder)| *holder == session).map(|(slot, _)| *slot);
        match slot {
            Some(slot) => self.open_slot(slot).await.map(Some),
            None => Ok(None),
        }
    }

    /// Looks for the project's tools in a worktree that holds the base, before any agent is paid.
    pub async fn check_tools_once(&self, pooled: &PooledWorktree, is_set_up: bool) -> Result<()> {
        self.has_tools.get_or_try_init(|| pooled.workspace.check_tools(is_set_up)).await?;
        Ok(())
    }

    pub fn lease(&self, pooled: &PooledWorktree, session: &Session) -> Result<()> {
        let path = self.lease_file(pooled.slot);
        fs::write(&path, session.slug()).at(&path)?;
        self.leases.borrow_mut().insert(pooled.slot, session.clone());
        Ok(())
    }

    pub fn release(&self, pooled: &PooledWorktree) -> Result<()> {
        let path = self.lease_file(pooled.slot);
        self.leases.borrow_mut().remove(&pooled.slot);
        Ok(fs::remove_file(&path).at(&path)?)
    }

    async fn open_slot(&self, slot: u32) -> Result<Rc<PooledWorktree>> {
        if let Some(pooled) = self.open.borrow().get(&slot) {
            return Ok(pooled.clone());
        }
        let worktree = Worktree::open(&self.store, &self.folder.worktrees().join(slot.to_string()))?;
        let own = self.folder.environments().join(slot.to_string());
        let workspace = self.factory.workspace(worktree.path(), &own, slot, Purpose::Agents).await?;
        let pooled = Rc::new(PooledWorktree { worktree, workspace, slot, prepared: Cell::default() });
        self.open.borrow_mut().insert(slot, pooled.clone());
        Ok(pooled)
    }

    fn lease_file(&self, slot: u32) -> PathBuf {
        self.folder.worktrees().join(format!("{slot}.lease"))
    }
}

impl PooledWorktree {
    /// Checks out `commit`, keeping build products, and runs `setup` if it is due.
    pub async fn check_out(&self, commit: &Oid) -> Result<()> {
        let (before, products) = (self.prepared.take(), self.workspace.products());
        self.workspace.remove_written()?;
        let changed = async {
            let Some(before) = before else { return Ok(None) };
            let changes = self.worktree.store().changes(&before, commit).await?;
            Ok(Some(changes.into_iter().flat_map(Change::paths).collect::<Vec<_>>()))
        };
        let is_product = |path: &Path, is_folder| products.contains(path, is_folder);
        let ((), changed) = tokio::try_join!(self.worktree.reset(commit, &is_product), changed)?;
        let prepared = self.workspace.prepare_after(changed.as_deref()).await;
        if !matches!(prepared, Ok(Prepared::Unchanged)) {
            // What `setup` did to tracked files would pass for the agent's work.
            self.worktree.check_out(commit).await?;
        }
        prepared?;
        // A hook may compile before the agent's first command does.
        self.workspace.copy_build_before("").await;
        self.prepared.set(Some(commit.clone()));
        Ok(())
    }

    pub async fn capture(&self, size_limit: Option<u64>) -> Result<Captured, store::Error> {
        let products = self.workspace.products();
        self.worktree
            .capture(
                &|path, is_folder| products.contains(path, is_folder),
                &self.workspace.written(),
                size_limit,
            )
            .await
    }
}
