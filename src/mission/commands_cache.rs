//! Keeps what the `setup` agent found for a repository, until the files that it came from change.

use std::path::PathBuf;
use std::{fs, io};

use serde::{Deserialize, Serialize};

use crate::domain::commands::ProposedCommands;
use crate::files::{self, read_text};
use crate::project::Project;
use crate::text::digest;

pub struct CommandsCache<'a> {
    /// No command may write here.
    pub file: PathBuf,
    /// As detection and the settings have it.
    pub project: &'a Project,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    fingerprint: String,
    proposed: ProposedCommands,
}

impl CommandsCache<'_> {
    pub fn get(&self) -> Option<ProposedCommands> {
        let Entry { fingerprint, proposed } = serde_json::from_slice(&fs::read(&self.file).ok()?).ok()?;
        (fingerprint == self.fingerprint(&proposed))
            .then_some(ProposedCommands { is_cached: true, ..proposed })
    }

    pub fn put(&self, proposed: &ProposedCommands) -> io::Result<()> {
        let entry = Entry { fingerprint: self.fingerprint(proposed), proposed: proposed.clone() };
        files::replace(&self.file, &serde_json::to_vec(&entry)?, files::PRIVATE)
    }

    fn fingerprint(&self, proposed: &ProposedCommands) -> String {
        let Project { root, manifests, guides, .. } = self.project;
        let paths = manifests.iter().chain(guides).chain(&proposed.sources);
        let files: Vec<_> = paths.map(|path| (path, read_text(&root.join(path)).map(digest))).collect();
        digest(serde_json::json!([self.project.commands(), files]).to_string())
    }
}
