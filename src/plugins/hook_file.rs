//! The hooks that a plugin declares, in Claude Code's or Copilot's conventions.

use std::path::Path;

use super::manifest::{Declared, Manifest};
use crate::hooks::{PluginHook, import};
use crate::knowledge::{Folder, Warning};
use crate::settings::{CommandHook, Dialect};

/// A plugin for several programs has the same hooks in several of these, so only the first that exists is read.
const FILES: [&str; 3] = ["hooks/hooks.json", "hooks.json", "com.github.copilot/hooks/hooks.json"];

pub fn read(folder: &Folder, manifest: &Manifest, warnings: &mut Vec<Warning>) -> Vec<PluginHook> {
    let default = FILES.into_iter().find(|file| folder.resolve(file).is_ok());
    let mut hooks: Vec<PluginHook> = Vec::new();
    for Declared { file, text } in manifest.declared(folder, "hooks", default.as_slice(), warnings) {
        let mut skip = |cause: String| warnings.push(Warning::skipped(folder.source(&file), cause));
        // Wherever the file is, its scripts are named from the plugin's folder.
        let import = |dialect| import::read(Path::new(FILES[0]), &text, dialect);
        let found = import(None).or_else(|_| import(Some(Dialect::Copilot)));
        let import::Import { entries, skipped } =
            found.map_err(|error| skip(error.to_string())).unwrap_or_default();
        skipped.into_iter().for_each(&mut skip);
        for entry in entries {
            let wanted = format!("{}-{}", manifest.name, entry.subject());
            let mut names =
                [wanted.clone()].into_iter().chain((2..).map(|number| format!("{wanted}-{number}")));
            let name = names.find(|name| hooks.iter().all(|hook| hook.name != *name)).unwrap_or_default();
            match CommandHook::read(&serde_json::json!(entry)) {
                Ok(setting) => hooks.push(PluginHook { name, setting, root: folder.root().to_owned() }),
                Err(cause) => skip(format!("the hook `{name}`: {cause}")),
            }
        }
    }
    hooks
}
