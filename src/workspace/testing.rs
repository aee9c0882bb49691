//! Throw-away projects for unit tests.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::{Places, Purpose, Workspace, WorkspaceFactory};
use crate::files::folder_with;
use crate::project::Project;
use crate::settings::{Environment, Settings};

/// A machine in a folder, with `home`, `checkout`, `trusted` and `worktree` in it.
pub struct TestWorkspace {
    folder: TempDir,
    pub vars: Vec<(String, String)>,
}

impl TestWorkspace {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = folder_with(files);
        for name in ["home", "checkout", "trusted", "worktree"] {
            fs::create_dir_all(folder.path().join(name)).unwrap();
        }
        let home = folder.path().join("home").display().to_string();
        Self { folder, vars: vec![("HOME".into(), home), ("PATH".into(), std::env::var("PATH").unwrap())] }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    /// Opens the worktree, in the sandbox on Linux.
    pub async fn open(&self, settings: &str) -> Workspace {
        let mut settings = Settings::from_yaml(settings);
        settings.sandbox &= cfg!(target_os = "linux");
        let project = Project::detect(&self.path("trusted"), &settings);
        let places = Places { checkout: &self.path("checkout"), readable: Vec::new() };
        let factory =
            WorkspaceFactory::new(&settings, &Environment::from_iter(self.vars.clone()), places, &project)
                .unwrap();
        factory.workspace(&self.path("worktree"), &self.path("own"), 3, Purpose::Agents).await.unwrap()
    }
}
