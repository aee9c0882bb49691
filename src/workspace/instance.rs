//! One worktree with an environment and a sandbox of its own.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use super::factory::{Purpose, Shared, WorkspaceFactory};
use super::layout::Layout;
use super::{Error, blocking, variables};
use crate::process::Command;
use crate::process::sandbox::{Network, Sandbox};
use crate::project::walk;

pub struct Workspace {
    pub(super) factory: Arc<Shared>,
    pub(super) layout: Layout,
    pub(super) sandbox: Option<Arc<Sandbox>>,
    vars: variables::Map,
}

impl WorkspaceFactory {
    /// Opens `worktree` for commands. `own` is a folder outside it for what belongs to this worktree alone.
    /// A worktree has one workspace at a time, and needs a new one if its folder is made again.
    pub async fn workspace(
        &self,
        worktree: &Path,
        own: &Path,
        slot: u32,
        purpose: Purpose,
    ) -> Result<Workspace, Error> {
        let (factory, worktree, own) = (Arc::clone(&self.0), worktree.to_owned(), own.to_owned());
        blocking(move || {
            let layout = Layout::create(&factory, &worktree, &own, purpose)?;
            let sandbox = factory.containment.means.map(|means| Sandbox::new(layout.policy(&factory), means));
            let sandbox = sandbox.transpose()?.map(Arc::new);
            Ok(Workspace { vars: layout.variables(&factory, slot), factory, layout, sandbox })
        })
        .await
    }
}

impl Workspace {
    /// The worktree.
    pub fn path(&self) -> &Path {
        &self.layout.worktree
    }

    /// The commands' `TMPDIR`, which has the same path outside the sandbox. It is removed with the workspace.
    pub fn temp(&self) -> &Path {
        self.layout.temp()
    }

    /// A number that changes when the worktree's files grow or shrink.
    pub async fn total_size(&self) -> u64 {
        let files = walk(self.path()).build();
        blocking(|| files.flatten().filter_map(|file| file.metadata().ok()).map(|file| file.len() + 1).sum())
            .await
    }

    /// A variable as commands see it.
    pub fn var(&self, name: &str) -> Option<&str> {
        self.vars.get(name).map(String::as_str)
    }

    /// Shell text to run in the worktree, with its environment and inside its sandbox.
    pub fn shell(&self, text: &str) -> Command {
        self.configure(Command::shell(text), self.factory.containment.network)
    }

    /// As [`Workspace::shell`], for a [`WarmShell`](crate::process::WarmShell).
    pub fn bare_shell(&self) -> Command {
        self.configure(Command::bare_shell(), self.factory.containment.network)
    }

    /// As [`Workspace::shell`], for a program.
    pub fn command(&self, program: impl Into<OsString>) -> Command {
        self.configure(Command::new(program), self.factory.containment.network)
    }

    pub(super) fn setup_shell(&self, text: &str) -> Command {
        self.configure(Command::shell(text), Network::On).envs(&self.factory.variables.for_setup)
    }

    fn configure(&self, command: Command, network: Network) -> Command {
        let command = command.cwd(self.path()).envs(&self.vars);
        match &self.sandbox {
            Some(sandbox) => command.sandbox(Arc::clone(sandbox), network),
            None => command,
        }
    }
}
