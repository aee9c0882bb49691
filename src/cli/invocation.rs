//! What every command starts from: the environment, the folder and the settings that they imply.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::flags::Flags;
use super::{Failure, Output, sources};
use crate::console::Console;
use crate::hooks::{Hooks, Places};
use crate::settings::{Environment, Layer, PERSONAL_FILE, Settings};
use crate::store::Checkout;

#[derive(Clone, Debug)]
pub struct Invocation {
    pub environment: Environment,
    /// The process's working directory, after `-C`. Absolute, and free of symlinks.
    pub directory: PathBuf,
    pub output: Output,
}

impl Invocation {
    /// Changes to `directory` as `git -C` does, so that every relative path starts there.
    pub(super) fn enter(directory: Option<&Path>, output: Output) -> Result<Self, Failure> {
        if let Some(directory) = directory {
            std::env::set_current_dir(directory)
                .map_err(|error| Failure::usage(format!("-C {}: {error}", directory.display())))?;
        }
        let directory = std::env::current_dir().map_err(|error| {
            Failure::usage(format!("the working directory is not usable ({error}); name another with -C"))
        })?;
        Ok(Self { environment: Environment::capture(), directory, output })
    }

    /// The root of the working copy that holds the directory.
    pub fn root(&self) -> Result<&Path, Failure> {
        self.directory.ancestors().find(|folder| folder.join(".git").exists()).ok_or_else(|| {
            Failure::usage(format!(
                "{} is not in a git repository; name one with -C, or run `git init` and commit",
                self.directory.display()
            ))
        })
    }

    pub async fn checkout(&self) -> Result<Checkout, Failure> {
        Ok(Checkout::discover(&self.directory, &self.environment).await?)
    }

    /// The hooks that apply in the working copy.
    pub fn hooks(&self, settings: &Settings) -> Hooks {
        let config = self.environment.config_dir();
        Hooks::load(settings, Places { trusted: self.root_or_directory(), config: config.as_deref() })
    }

    /// Shows a mission's progress on stderr, until it is dropped.
    pub fn console(&self) -> Console {
        Console::new(&self.environment, tracing::enabled!(tracing::Level::DEBUG))
    }

    /// The root, or the directory itself, for commands that also work outside a repository.
    pub fn root_or_directory(&self) -> &Path {
        self.root().unwrap_or(&self.directory)
    }

    /// The settings that apply in the working copy.
    pub fn settings<const ALL: bool>(&self, flags: &Flags<ALL>) -> Result<Settings, Failure> {
        self.resolve(self.given(flags)?.over(sources::project_layer(self.root_or_directory())?))
    }

    /// What flags and variables set.
    pub fn given<const ALL: bool>(&self, flags: &Flags<ALL>) -> Result<Layer, Failure> {
        let layer = flags.layer()?.over(Layer::from_environment(&self.environment)?);
        Ok(layer.anchored(&self.directory, self.environment.home()))
    }

    /// Stacks `layer` on the operator's own file and the defaults.
    pub fn resolve(&self, layer: Layer) -> Result<Settings, Failure> {
        Ok(Settings::resolve(layer, self.personal_layer()?)?)
    }

    fn personal_layer(&self) -> Result<Layer, Failure> {
        let Some(folder) = self.environment.config_dir() else { return Ok(Layer::default()) };
        let path = folder.join(PERSONAL_FILE);
        let text = sources::settings_text(&path)?;
        let layer = Layer::from_personal_file(&path.to_string_lossy(), &text)?;
        Ok(layer.anchored(&folder, self.environment.home()))
    }
}

pub fn scratch_folder() -> Result<TempDir, Failure> {
    tempfile::tempdir().map_err(|error| {
        Failure::could_not_run(format!(
            "cannot make a temporary folder ({error}); name another place in TMPDIR"
        ))
    })
}
