//! Plugins in the Agent Plugins 1.0 layout: a manifest, skills, and MCP servers.
//!
//! Only the operator names plugins, never a repository. Loading one starts nothing; its servers run only
//! while a mission does.

mod declaration;
mod manifest;
mod registry;
mod servers;
mod tool;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use self::declaration::Declaration;
use self::manifest::Manifest;
pub use self::registry::{Error, Registry};
pub use self::servers::{ServerContext, Servers};
use crate::knowledge::{Folder, Warning};
use crate::settings::{Environment, Settings};

const MAX_PLUGINS: usize = 100;

#[derive(Debug, Serialize)]
pub struct Plugin {
    #[serde(flatten)]
    pub manifest: Manifest,
    /// Absolute, and free of links.
    pub path: PathBuf,
    pub servers: BTreeMap<String, Declaration>,
}

/// The plugins in use.
#[derive(Debug, Default, Serialize)]
pub struct Plugins {
    pub plugins: Vec<Plugin>,
    pub warnings: Vec<Warning>,
}

impl Plugin {
    /// Fails on a broken manifest. A broken server is only warned about.
    pub fn load(path: &Path, warnings: &mut Vec<Warning>) -> Result<Self, Warning> {
        let folder = Folder::confined(path, &path.to_string_lossy());
        let manifest = Manifest::read(&folder, warnings)?;
        Ok(Self { manifest, servers: declaration::read(&folder, warnings), path: folder.root().to_owned() })
    }

    /// The folder of skills, if it has one of its own.
    pub fn skills(&self) -> Option<PathBuf> {
        Folder::confined(&self.path, "").resolve("skills").ok()
    }
}

impl Plugins {
    /// Those that the `plugins` setting names, and then those that were added. Of two with one name, the first wins.
    pub fn load(settings: &Settings, environment: &Environment) -> Self {
        let added =
            environment.config_dir().map(|config| Registry::new(&config).folders()).unwrap_or_default();
        let Self { mut plugins, mut warnings } = Self::default();
        for path in settings.plugins.iter().chain(&added) {
            let skipped = |cause: String| Warning::skipped(path.to_string_lossy(), cause);
            if plugins.len() == MAX_PLUGINS {
                warnings.push(skipped(format!(
                    "at most {MAX_PLUGINS} plugins load, so neither does any after it"
                )));
                break;
            }
            match Plugin::load(path, &mut warnings) {
                Ok(plugin) => {
                    match plugins.iter().find(|first| first.manifest.name == plugin.manifest.name) {
                        None => plugins.push(plugin),
                        Some(first) if first.path == plugin.path => {}
                        Some(first) => {
                            warnings.push(skipped(format!("{} has the same name", first.path.display())))
                        }
                    }
                }
                Err(Warning { file, message }) => warnings.push(Warning::skipped(file, message)),
            }
        }
        Self { plugins, warnings }
    }

    /// The variables and headers that servers are given, which may be secrets.
    pub fn credentials(&self) -> impl Iterator<Item = (&str, &str)> {
        self.plugins.iter().flat_map(|plugin| plugin.servers.values()).flat_map(Declaration::credentials)
    }

    pub fn skills(&self) -> Vec<PathBuf> {
        self.plugins.iter().filter_map(Plugin::skills).collect()
    }
}
