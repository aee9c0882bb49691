//! `nightcrew plugin`

use std::path::PathBuf;

use serde_json::json;

use super::library::{self, answer};
use super::output::table;
use super::{Failure, Invocation, LibraryFlags, Outcome};
use crate::plugins::{Plugin, Plugins, Registry};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    flags: LibraryFlags,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Check the plugin in a folder, and use it in every mission; nothing is started or copied
    Add { path: PathBuf },
    /// List the plugins that missions use
    List,
    /// Print a plugin's folder and servers
    Show { name: String },
    /// Stop using a plugin; its files stay
    Remove { name: String },
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Outcome {
        let registry = || library::config_dir(invocation).map(|config| Registry::new(&config));
        match &self.verb {
            Verb::Add { path } => {
                let (plugin, warnings) =
                    library::warning(invocation, |warnings| Plugin::load(path, warnings));
                let plugin = plugin?;
                registry()?.add(&plugin)?;
                let added = library::extended(&plugin, [("warnings", json!(warnings))]);
                answer(invocation, &added, format_args!("added {}", describe(&plugin)))
            }
            Verb::List => {
                let plugins = self.load(invocation)?;
                let row = |Plugin { manifest, path, .. }: &Plugin| {
                    [
                        manifest.name.clone(),
                        manifest.version.clone().unwrap_or_default(),
                        path.display().to_string(),
                    ]
                };
                answer(invocation, &plugins, table(plugins.plugins.iter().map(row)))
            }
            Verb::Show { name } => {
                let plugins = self.load(invocation)?.plugins;
                let plugin =
                    plugins.iter().find(|plugin| plugin.manifest.name == *name).ok_or_else(|| {
                        Failure::usage(format!(
                            "there is no plugin named {name}; `nightcrew plugin list` shows them"
                        ))
                    })?;
                answer(invocation, plugin, describe(plugin))
            }
            Verb::Remove { name } => {
                registry()?.remove(name)?;
                answer(invocation, &json!({"removed": name}), format_args!("removed {name}"))
            }
        }
    }

    fn load(&self, invocation: &Invocation) -> Result<Plugins, Failure> {
        let plugins = Plugins::load(&invocation.settings(&self.flags)?, &invocation.environment);
        plugins.warnings.iter().for_each(|warning| invocation.output.warn(warning));
        Ok(plugins)
    }
}

fn describe(plugin: &Plugin) -> String {
    let mut lines = vec![format!("{}, in {}", plugin.manifest.name, plugin.path.display())];
    lines.extend(plugin.manifest.description.clone());
    lines.extend(plugin.skills().map(|folder| format!("skills: {}", folder.display())));
    lines.extend(plugin.servers.iter().map(|(name, server)| format!("server {name}: {server}")));
    lines.join("\n")
}
