//! What all of a mission's workspaces share, worked out once.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use super::home::HomeFiles;
use super::include::Includes;
use super::variables::Variables;
use super::{Error, readable_paths};
use crate::process::sandbox::{Access, Capabilities, Network, Policy};
use crate::project::Project;
use crate::settings::{Environment, Settings};
use crate::text::digest;

/// A project on this machine. Cloning is cheap.
#[derive(Clone)]
pub struct WorkspaceFactory(pub(super) Arc<Shared>);

pub struct Places<'a> {
    /// The root of the user's working copy, which no command may read.
    pub checkout: &'a Path,
    /// The mission's own folders that commands may read. Each must exist when a workspace is opened.
    pub readable: Vec<PathBuf>,
}

/// Who runs commands in a workspace. Each has its own caches, so an agent cannot tamper with what the
/// runner's tests are built from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Agents,
    Verify,
    Plugins,
}

/// How commands are sandboxed, for `doctor` and the report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Containment {
    /// `None` with `--sandbox off`.
    pub means: Option<Capabilities>,
    pub network: Network,
}

pub(super) struct Shared {
    pub project: Project,
    pub containment: Containment,
    /// What every workspace may reach.
    pub policy: Policy,
    pub readable: Vec<PathBuf>,
    pub variables: Variables,
    pub home_files: HomeFiles,
    pub includes: Includes,
    pub caches: PathBuf,
    pub system_temp: PathBuf,
    pub denials: Mutex<BTreeSet<String>>,
}

impl WorkspaceFactory {
    /// Fails where the settings ask for a sandbox and there is none.
    pub fn new(
        settings: &Settings,
        environment: &Environment,
        places: Places<'_>,
        project: &Project,
    ) -> Result<Self, Error> {
        let containment = Containment::probe(settings)?;
        let checkout = places.checkout.canonicalize().unwrap_or_else(|_| places.checkout.into());
        let variables = Variables::inherit(settings, environment, &checkout, project.python);
        let mut policy = Policy::new(containment.network);
        let allowed = [
            ("allow-read", &settings.allow_read, Access::Read),
            ("allow-write", &settings.allow_write, Access::Write),
        ];
        for (setting, paths, access) in allowed {
            for path in paths {
                path.metadata().map_err(|source| Error::Allowed { setting, path: path.clone(), source })?;
                policy.grant(path, access);
            }
        }
        let home_files = HomeFiles::gather(settings, environment, &policy);
        if containment.means.is_some() {
            readable_paths::grant_reading(&mut policy, environment, &checkout, &variables, &home_files);
        }
        let system_temp = environment.var("TMPDIR").filter(|path| Path::new(path).is_dir());
        // By repository, so that one cannot tamper with another's caches.
        let repository = &digest(checkout.as_os_str().as_encoded_bytes())[..16];
        Ok(Self(Arc::new(Shared {
            project: project.clone(),
            containment,
            policy,
            readable: places.readable,
            variables,
            home_files,
            includes: Includes::list(&project.root, &checkout)?,
            caches: environment.cache_dir()?.join("toolchains").join(repository),
            system_temp: system_temp.unwrap_or("/tmp").into(),
            denials: Mutex::default(),
        })))
    }

    pub fn containment(&self) -> Containment {
        self.0.containment
    }

    /// What the sandbox has refused since the last call, each with the setting that opens it.
    pub fn take_denials(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.0.denials.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Containment {
    pub fn probe(settings: &Settings) -> Result<Self, Error> {
        let network = if settings.network { Network::On } else { Network::Off };
        if !settings.sandbox && network == Network::Off {
            return Err(Error::NetworkNeedsSandbox);
        }
        Ok(Self { means: settings.sandbox.then(Capabilities::probe).transpose()?, network })
    }

    /// What is left open although the sandbox is on.
    pub fn gaps(self) -> Vec<&'static str> {
        self.means.map(|means| means.gaps(self.network)).unwrap_or_default()
    }
}

impl fmt::Display for Containment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Some(means) = self.means else { return f.write_str("off: commands run with all your rights") };
        write!(f, "{means}; network {}", if self.network == Network::On { "on" } else { "off" })?;
        self.gaps().iter().try_for_each(|gap| write!(f, "; {gap}"))
    }
}
