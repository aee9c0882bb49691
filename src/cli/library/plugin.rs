//! `nightcrew plugin`

use std::path::PathBuf;

use serde_json::json;

use crate::app::{Result, library};
use crate::cli::output::table;
use crate::cli::{App, Error, LibraryFlags, Outcome, Output};
use crate::plugins::{Plugin, Plugins};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    flags: LibraryFlags,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Check the plugin in a folder, and use it in every mission; nothing is started or copied
    Add { path: PathBuf },
    /// List the plugins that missions use
    List,
    /// Print a plugin's folder, skills, hooks and servers
    Show { name: String },
    /// Stop using a plugin; its files stay
    Remove { name: String },
}

impl Args {
    pub fn run(self, app: &App, output: Output) -> Outcome {
        match &self.action {
            Action::Add { path } => {
                let (plugin, warnings) = library::add_plugin(app, path)?;
                let added = super::extended(&plugin, [("warnings", json!(warnings))]);
                output.print(&added, format_args!("added {}", describe(&plugin)))
            }
            Action::List => {
                let plugins = self.load(app)?;
                let row = |Plugin { manifest, path, .. }: &Plugin| {
                    [
                        manifest.name.clone(),
                        manifest.version.clone().unwrap_or_default(),
                        path.display().to_string(),
                    ]
                };
                output.print(&plugins, table(plugins.plugins.iter().map(row)))
            }
            Action::Show { name } => {
                let plugins = self.load(app)?.plugins;
                let plugin =
                    plugins.iter().find(|plugin| plugin.manifest.name == *name).ok_or_else(|| {
                        Error::usage(format!(
                            "there is no plugin named {name}; `nightcrew plugin list` shows them"
                        ))
                    })?;
                output.print(plugin, describe(plugin))
            }
            Action::Remove { name } => {
                library::plugin_registry(app)?.remove(name)?;
                output.print(&json!({"removed": name}), format_args!("removed {name}"))
            }
        }
    }

    fn load(&self, app: &App) -> Result<Plugins> {
        let plugins = Plugins::load(&app.settings(&self.flags)?, &app.environment);
        plugins.warnings.iter().for_each(|warning| app.warn(warning));
        Ok(plugins)
    }
}

fn describe(plugin: &Plugin) -> String {
    let mut lines = vec![format!("{}, in {}", plugin.manifest.name, plugin.path.display())];
    lines.extend(plugin.manifest.description.clone());
    let skills = plugin.skills.folders.iter().chain(&plugin.skills.commands);
    lines.extend(skills.map(|path| format!("skills: {}", plugin.path.join(path).display())));
    lines.extend(plugin.hooks.iter().map(|hook| format!("hook {}: {}", hook.name, hook.setting.event)));
    lines.extend(plugin.servers.iter().map(|(name, server)| format!("server {name}: {server}")));
    lines.join("\n")
}
