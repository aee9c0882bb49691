//! The worktrees of a mission, all prepared with one set of the project's commands.

use super::services::Services;
use super::session::WorktreePool;
use super::{Folder, Result};
use crate::domain::state::State;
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
        services: &Services,
    ) -> Result<Self> {
        // Containers are often started with the checkout as their home, and a new folder there would be part of the change.
        folder.create_worktrees(
            services.environment.home().filter(|home| !home.starts_with(&services.checkout)),
        )?;
        let (worktrees, environments) = (folder.worktrees(), folder.environments());
        factory.share_dependencies(store, &state.spec.trusted, &worktrees, &environments)?;
        let pool = WorktreePool::new(folder.clone(), store.clone(), factory.clone(), state);
        let verifier = Verifier::new(
            store.clone(),
            factory.clone(),
            worktrees,
            environments,
            state.spec.base.clone(),
            &services.settings,
        )?;
        Ok(Self { factory, pool, verifier })
    }
}
