//! The worktrees of a mission, all prepared with one set of the project's commands.

use super::session::WorktreePool;
use super::{Folder, Result};
use crate::domain::state::State;
use crate::settings::Settings;
use crate::store::Store;
use crate::verify::Verifier;
use crate::workspace::WorkspaceFactory;

pub struct Workspaces {
    pub factory: WorkspaceFactory,
    pub pool: WorktreePool,
    pub verifier: Verifier,
}

impl Workspaces {
    pub fn new(
        factory: WorkspaceFactory,
        folder: &Folder,
        store: &Store,
        state: &State,
        settings: &Settings,
    ) -> Result<Self> {
        factory.share_dependencies(
            store,
            &state.spec.trusted,
            &folder.worktrees(),
            &folder.environments(),
        )?;
        let pool = WorktreePool::new(folder.clone(), store.clone(), factory.clone(), state);
        let verifier =
            Verifier::new(store.clone(), factory.clone(), folder.path(), state.spec.base.clone(), settings)?;
        Ok(Self { factory, pool, verifier })
    }
}
