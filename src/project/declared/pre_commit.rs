//! The hooks of `.pre-commit-config.yaml`. pre-commit itself is not run, because it clones a repository for each hook.

use serde_json::Value;

use crate::project::shell::Call;
use crate::project::tree::{Tree, texts};
use crate::settings::yaml;

pub const FILE: &str = ".pre-commit-config.yaml";

pub struct Hook {
    pub id: String,
    /// It is conditional, because pre-commit adds the names of files.
    pub call: Call,
    /// The version that the hook's repository is pinned to.
    pub version: Option<String>,
    pub dependencies: Vec<String>,
}

pub fn hooks(tree: &Tree) -> Vec<Hook> {
    let text = tree.root().text(FILE);
    let config = yaml::document(&text).unwrap_or_default();
    let mut hooks = Vec::new();
    for repository in config["repos"].as_array().into_iter().flatten() {
        let listed = repository["hooks"].as_array().into_iter().flatten();
        for hook in listed.filter(|hook| !texts(&hook["stages"]).any(|stage| stage == "manual")) {
            let id = hook["id"].as_str().unwrap_or_default();
            let command = hook["entry"].as_str().map_or_else(|| id.replace("ruff-", "ruff "), Into::into);
            hooks.push(Hook {
                id: id.to_owned(),
                call: Call::new("", &command).conditional(),
                version: version(&repository["rev"], &text),
                dependencies: texts(&hook["additional_dependencies"]).map(Into::into).collect(),
            });
        }
    }
    hooks
}

/// `pre-commit autoupdate --freeze` pins a commit, and leaves the version in a comment.
fn version(revision: &Value, text: &str) -> Option<String> {
    let revision = revision.as_str()?;
    let frozen =
        text.lines().filter(|line| line.contains(revision)).find_map(|line| line.split_once("# frozen:"));
    let version = frozen.map_or(revision, |(_, version)| version).trim().trim_start_matches('v');
    (version.contains('.') && version.chars().all(|c| c.is_ascii_digit() || c == '.'))
        .then(|| version.to_owned())
}
