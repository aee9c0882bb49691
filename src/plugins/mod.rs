//! Plugins in the layouts of Agent Plugins 1.0, Claude Code and Copilot: skills, commands, hooks and MCP servers.
//!
//! Only the operator names plugins, never a repository. Loading one starts nothing; its servers run only
//! while a mission does.

mod declaration;
mod hook_file;
mod manifest;
mod mcp_file;
mod registry;
mod servers;
mod tool;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;

use self::manifest::Manifest;
use self::mcp_file::DeclaredServer;
pub use self::mcp_file::Variables;
pub use self::registry::{Error, Registry};
pub use self::servers::{ServerContext, Servers};
use crate::hooks::PluginHook;
use crate::knowledge::{Folder, PluginSkills, Warning};
use crate::settings::{Environment, Settings};

const MAX_PLUGINS: usize = 500;
/// The parts that other programs' plugins have, and that a mission has no use for.
const UNUSED_PARTS: [(&str, &str); 10] = [
    (".lsp.json", "language servers"),
    ("lsp.json", "language servers"),
    (".github/lsp.json", "language servers"),
    ("output-styles", "output styles"),
    ("monitors", "monitors"),
    ("workflows", "workflows"),
    ("extensions", "extensions"),
    ("settings.json", "settings"),
    ("rules", "rules"),
    ("com.github.copilot/rules", "rules"),
];

#[derive(Debug, Serialize)]
pub struct Plugin {
    #[serde(flatten)]
    pub manifest: Manifest,
    /// Absolute, and free of links.
    pub path: PathBuf,
    pub servers: BTreeMap<String, DeclaredServer>,
    #[serde(skip)]
    pub skills: PluginSkills,
    #[serde(skip)]
    pub hooks: Vec<PluginHook>,
}

/// The plugins in use.
#[derive(Debug, Default, Serialize)]
pub struct Plugins {
    pub plugins: Vec<Plugin>,
    pub warnings: Vec<Warning>,
}

impl Plugin {
    /// Fails on a broken manifest. Any other part that cannot be used is only warned about.
    pub fn load(path: &Path, variables: Variables<'_>, warnings: &mut Vec<Warning>) -> Result<Self, Warning> {
        let folder = Folder::confined(path, &path.to_string_lossy());
        let (manifest, path) = (Manifest::read(&folder, warnings)?, folder.root().to_owned());
        let mut paths = |key, defaults: &[&str]| manifest.paths(&folder, key, defaults, warnings);
        let folders = paths("skills", &["skills"]);
        let commands = [
            paths("commands", &["commands", "com.github.copilot/commands"]),
            paths("agents", &["agents", "com.github.copilot/agents"]),
        ];
        let skills = PluginSkills {
            name: manifest.name.clone(),
            root: path.clone(),
            folders,
            commands: commands.concat(),
        };
        let hooks = hook_file::read(&folder, &manifest, warnings);
        let servers = mcp_file::read(&folder, &manifest, variables, warnings);
        for (part, kind) in UNUSED_PARTS.iter().filter(|(part, _)| folder.resolve(part).is_ok()) {
            warnings.push(Warning::skipped(
                folder.source(part),
                format!("nightcrew does not use a plugin's {kind}"),
            ));
        }
        Ok(Self { manifest, path, servers, skills, hooks })
    }

    /// What agents' commands may read, so that its skills and hooks can run their scripts.
    fn readable(&self) -> Vec<PathBuf> {
        if self.manifest.is_strict && self.hooks.is_empty() {
            return self.skills.folders.iter().map(|folder| self.path.join(folder)).collect();
        }
        if self.servers.values().all(|server| server.declaration.credentials().is_empty()) {
            return vec![self.path.clone()];
        }
        // The files that declare its servers may hold keys.
        let names =
            std::fs::read_dir(&self.path).into_iter().flatten().flatten().map(|entry| entry.file_name());
        let folder = Folder::confined(&self.path, "");
        let parts = names
            .filter_map(|name| folder.resolve(name.to_str().filter(|name| !name.starts_with('.'))?).ok());
        let declares = |part: &PathBuf| self.servers.values().any(|server| server.path.starts_with(part));
        parts.filter(|part| !declares(part)).collect()
    }
}

impl Plugins {
    /// Those that the `plugins` setting names, and then those that were added. Of two with one name, the first wins.
    pub fn load(settings: &Settings, environment: &Environment) -> Self {
        let added =
            environment.config_dir().map(|config| Registry::new(&config).folders()).unwrap_or_default();
        let variables = Variables { environment, withheld: &settings.setup_env };
        let Self { mut plugins, mut warnings } = Self::default();
        for path in settings.plugins.iter().chain(&added) {
            let skipped = |cause: String| Warning::skipped(path.to_string_lossy(), cause);
            if plugins.len() == MAX_PLUGINS {
                warnings.push(skipped(format!(
                    "at most {MAX_PLUGINS} plugins load, so neither does any after it"
                )));
                break;
            }
            match Plugin::load(path, variables, &mut warnings) {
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
        self.plugins.iter().flat_map(|plugin| plugin.servers.values()).flat_map(|server| {
            let variables = server.variables.iter().map(|(name, value)| (name.as_str(), value.as_str()));
            variables.chain(server.declaration.credentials())
        })
    }

    pub fn skills(&self) -> Vec<PluginSkills> {
        self.plugins.iter().map(|plugin| plugin.skills.clone()).collect()
    }

    pub fn hooks(&self) -> impl Iterator<Item = &PluginHook> {
        self.plugins.iter().flat_map(|plugin| &plugin.hooks)
    }

    /// The files and folders that the sandbox must let agents' commands read.
    pub fn readable(&self) -> Vec<PathBuf> {
        self.plugins.iter().flat_map(Plugin::readable).collect()
    }
}
