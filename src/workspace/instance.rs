//! One worktree with an environment and a sandbox of its own.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::factory::{Purpose, Shared, WorkspaceFactory};
use super::layout::Layout;
use super::refusal::{Noted, Refusal};
use super::{Error, blocking, variables};
use crate::process::Command;
use crate::process::sandbox::{Network, OnRefusal, Sandbox};
use crate::project::walk;
use crate::settings::Destination;

pub struct Workspace {
    pub(super) factory: Arc<Shared>,
    pub(super) layout: Layout,
    pub(super) purpose: Purpose,
    /// Whether it has been offered the compiled dependencies.
    pub(super) has_build: AtomicBool,
    pub(super) sandbox: Option<Arc<Sandbox>>,
    /// The same one unless the network is off.
    setup_sandbox: Option<Arc<Sandbox>>,
    /// What commands asked the proxy for in vain, since the last look.
    pub(super) refused_hosts: Arc<Noted<Destination>>,
    vars: variables::Map,
    /// They override `vars`, except for `setup`.
    proxy_vars: variables::Map,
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
            let refused_hosts = Arc::new(Noted::new());
            let on_refusal = note_in(Arc::clone(&refused_hosts), Arc::clone(&factory));
            let open = |network| {
                let mut policy = layout.policy(&factory);
                policy.network = network;
                let sandbox = factory
                    .containment
                    .support
                    .map(|support| Sandbox::new(policy, support, on_refusal.clone()));
                sandbox.transpose().map(|sandbox| sandbox.map(Arc::new))
            };
            // Both are built before any command runs, which could plant links where mount points are made.
            let setup_sandbox = open(Network::On)?;
            let sandbox = match factory.containment.network {
                Network::On => setup_sandbox.clone(),
                Network::Off => open(Network::Off)?,
            };
            let vars = layout.variables(&factory, slot);
            let proxy = sandbox.as_ref().and_then(|sandbox| sandbox.proxy());
            let proxy_vars = proxy.map(|proxy| variables::through_proxy(proxy, &vars)).unwrap_or_default();
            let has_build = AtomicBool::new(false);
            Ok(Workspace {
                factory,
                layout,
                purpose,
                has_build,
                sandbox,
                setup_sandbox,
                refused_hosts,
                vars,
                proxy_vars,
            })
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
        self.proxy_vars.get(name).or(self.vars.get(name)).map(String::as_str)
    }

    /// Shell text to run in the worktree, with its environment and inside its sandbox.
    pub fn shell(&self, text: &str) -> Command {
        self.configure(Command::shell(text))
    }

    /// As [`Workspace::shell`], for a [`WarmShell`](crate::process::WarmShell).
    pub fn bare_shell(&self) -> Command {
        self.configure(Command::bare_shell())
    }

    /// As [`Workspace::shell`], for a program.
    pub fn command(&self, program: impl Into<OsString>) -> Command {
        self.configure(Command::new(program))
    }

    pub(super) fn setup_shell(&self, text: &str) -> Command {
        self.place(Command::shell(text))
            .envs(&self.factory.variables.for_setup)
            .sandbox(self.setup_sandbox.clone())
    }

    /// Lists `refusal` for the mission's report, if the operator can do something about it.
    pub(super) fn noted(&self, refusal: Refusal) -> Refusal {
        if refusal.has_remedy() {
            self.factory.denials.add(refusal.to_string());
        }
        refusal
    }

    fn configure(&self, command: Command) -> Command {
        self.place(command).envs(&self.proxy_vars).sandbox(self.sandbox.clone())
    }

    fn place(&self, command: Command) -> Command {
        command.cwd(self.path()).envs(&self.vars).memory_limit(self.factory.containment.memory_limit)
    }
}

/// The report names a refused host even if the command that asked for it succeeds.
fn note_in(refused_hosts: Arc<Noted<Destination>>, factory: Arc<Shared>) -> OnRefusal {
    Arc::new(move |host| {
        factory.denials.add(Refusal::of_hosts([host]).to_string());
        refused_hosts.add(host.clone());
    })
}
