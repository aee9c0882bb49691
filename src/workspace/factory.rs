//! What all of a mission's workspaces share, worked out once.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::containment::{Containment, Facility};
use super::home::HomeFiles;
use super::include::Includes;
use super::refusal::Noted;
use super::template::Templates;
use super::variables::Variables;
use super::{Error, readable_paths, survey};
use crate::process::sandbox::{Access, Policy};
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
    pub denials: Noted<String>,
    pub templates: OnceLock<Templates>,
}

impl WorkspaceFactory {
    /// Fails where the settings ask for a sandbox and there is none.
    pub fn new(
        settings: &Settings,
        environment: &Environment,
        places: Places<'_>,
        project: &Project,
    ) -> Result<Self, Error> {
        let checkout = places.checkout.canonicalize().unwrap_or_else(|_| places.checkout.into());
        let containment = Containment::probe(settings, environment, &checkout)?;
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
        if containment.support.is_some() {
            readable_paths::grant_reading(&mut policy, environment, &checkout, &variables, &home_files);
            policy.sockets = survey::known_sockets(environment);
        }
        policy.hosts.clone_from(&containment.hosts);
        policy.unix_sockets = !containment.withholds(Facility::UnixSockets);
        for (facility, folder) in [(Facility::Tmp, "/tmp"), (Facility::Terminals, "/dev/pts")] {
            if containment.shares(facility) {
                policy.grant(folder.as_ref(), Access::Write);
            }
        }
        let mut system_temp =
            environment.var("TMPDIR").filter(|path| Path::new(path).is_dir()).unwrap_or("/tmp");
        // The runner reads test results from a workspace's temporary folder, so no other workspace may write it.
        if containment.shares(Facility::Tmp) && Path::new(system_temp).starts_with("/tmp") {
            system_temp = survey::SPARE_TEMP;
        }
        // By repository, so that one cannot tamper with another's caches.
        let repository = &digest(checkout.as_os_str().as_encoded_bytes())[..16];
        Ok(Self(Arc::new(Shared {
            project: project.clone(),
            containment,
            policy,
            readable: places.readable,
            variables,
            home_files,
            includes: Includes::list(&project.root, &checkout, environment)?,
            caches: environment.cache_dir()?.join("toolchains").join(repository),
            system_temp: system_temp.into(),
            denials: Noted::new(),
            templates: OnceLock::new(),
        })))
    }

    pub fn project(&self) -> &Project {
        &self.0.project
    }

    pub fn containment(&self) -> &Containment {
        &self.0.containment
    }

    /// What the sandbox has refused since the last call, each with the setting that opens it.
    pub fn take_denials(&self) -> BTreeSet<String> {
        self.0.denials.take()
    }
}
