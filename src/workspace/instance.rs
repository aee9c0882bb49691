//! One worktree with an environment and a sandbox of its own.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::factory::Shared;
use super::home::{CARGO_CONFIG, GRADLE_CONFIG};
use super::variables::{self, CACHES};
use super::{Error, Purpose, blocking};
use crate::files;
use crate::process::Command;
use crate::process::sandbox::{Access, Network, Policy, Sandbox};
use crate::project::walk;

pub struct Workspace {
    pub(super) factory: Arc<Shared>,
    pub(super) layout: Layout,
    pub(super) sandbox: Option<Arc<Sandbox>>,
    vars: variables::Map,
}

/// A workspace's folders, all canonical. Commands can write inside the ones they are given but cannot
/// replace them, so the runner may use their paths outside the sandbox.
pub(super) struct Layout {
    pub worktree: PathBuf,
    pub caches: PathBuf,
    own: PathBuf,
    /// Not under `own`, because the path of a Unix socket must be short.
    temp: TempDir,
}

impl Workspace {
    pub(super) fn open(
        factory: Arc<Shared>,
        worktree: &Path,
        own: &Path,
        slot: u32,
        purpose: Purpose,
    ) -> Result<Self, Error> {
        let temp = factory.system_temp.canonicalize().and_then(|temp| {
            tempfile::Builder::new()
                .prefix("nightcrew-")
                .permissions(Permissions::from_mode(0o700))
                .tempdir_in(temp)
        });
        let layout = Layout {
            worktree: worktree.canonicalize().map_err(Error::at(worktree))?,
            caches: make_folder(&factory.caches.join(match purpose {
                Purpose::Agents => "agents",
                Purpose::Verify => "verify",
                Purpose::Plugins => "plugins",
            }))?,
            own: make_folder(own)?,
            temp: temp.map_err(Error::at(&factory.system_temp))?,
        };
        layout.furnish(&factory)?;
        let sandbox = factory.containment.means.map(|means| Sandbox::new(layout.policy(&factory), means));
        let sandbox = sandbox.transpose()?.map(Arc::new);
        Ok(Self { vars: variables::assemble(&factory, &layout, slot), factory, layout, sandbox })
    }

    /// The worktree.
    pub fn path(&self) -> &Path {
        &self.layout.worktree
    }

    /// The commands' `TMPDIR`, which has the same path outside the sandbox. It goes with the workspace.
    pub fn temp(&self) -> &Path {
        self.layout.temp()
    }

    /// A number that moves when the worktree's files grow or shrink.
    pub async fn footprint(&self) -> u64 {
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
        self.place(Command::shell(text), self.factory.containment.network)
    }

    /// As [`Workspace::shell`], for a [`WarmShell`](crate::process::Standby).
    pub fn bare_shell(&self) -> Command {
        self.place(Command::bare_shell(), self.factory.containment.network)
    }

    /// As [`Workspace::shell`], for a program.
    pub fn command(&self, program: impl Into<OsString>) -> Command {
        self.place(Command::new(program), self.factory.containment.network)
    }

    pub(super) fn setup_shell(&self, text: &str) -> Command {
        self.place(Command::shell(text), Network::On).envs(&self.factory.variables.for_setup)
    }

    fn place(&self, command: Command, network: Network) -> Command {
        let command = command.cwd(self.path()).envs(&self.vars);
        match &self.sandbox {
            Some(sandbox) => command.sandbox(Arc::clone(sandbox), network),
            None => command,
        }
    }
}

impl Layout {
    pub fn temp(&self) -> &Path {
        self.temp.path()
    }

    pub fn home(&self) -> PathBuf {
        self.own.join("home")
    }

    /// Where the virtualenv goes.
    pub fn tools(&self) -> PathBuf {
        self.own.join("tools")
    }

    pub fn stamp(&self) -> PathBuf {
        self.own.join("setup.json")
    }

    pub fn written(&self) -> PathBuf {
        self.own.join("written")
    }

    fn writable(&self) -> impl Iterator<Item = PathBuf> {
        let caches = CACHES.iter().map(|(_, name)| self.caches.join(name));
        caches.chain([self.worktree.clone(), self.temp().into(), self.home(), self.tools()])
    }

    fn furnish(&self, factory: &Shared) -> Result<(), Error> {
        for folder in self.writable() {
            fs::create_dir_all(&folder).map_err(Error::at(&folder))?;
        }
        factory.home_files.install(&self.home()).map_err(Error::at(&self.home()))?;
        // These two read their configuration from the folder that holds their cache.
        for name in [CARGO_CONFIG, GRADLE_CONFIG] {
            let path = self.caches.join(name.trim_start_matches('.'));
            files::replace(&path, factory.home_files.config(name).as_bytes(), files::PRIVATE)
                .map_err(Error::at(&path))?;
        }
        Ok(())
    }

    fn policy(&self, factory: &Shared) -> Policy {
        let mut policy = factory.policy.clone();
        for path in &factory.readable {
            policy.grant(path, Access::Read);
        }
        for folder in self.writable() {
            policy.grant(&folder, Access::Write);
        }
        policy.seal(&self.worktree.join(".git"));
        policy.temp = Some(self.temp().into());
        policy
    }
}

fn make_folder(path: &Path) -> Result<PathBuf, Error> {
    fs::create_dir_all(path).and_then(|()| path.canonicalize()).map_err(Error::at(path))
}
