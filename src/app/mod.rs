//! The use cases: one function for each thing that a user can ask for. Each takes plain values and returns a plain
//! result. Warnings and progress go to the caller's [`Frontend`].

pub mod ci;
pub mod doctor;
mod error;
pub mod hooks;
pub mod init;
pub mod library;
pub mod mission;
mod settings_files;

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use tempfile::TempDir;

pub use self::error::{Error, ErrorKind, Result};
use crate::domain::event::Entry;
use crate::domain::spec::MissionId;
use crate::domain::state::State;
use crate::files::lexical;
use crate::hooks::{Hooks, Places};
use crate::knowledge::Warning;
use crate::mission::Folder;
use crate::plugins::Plugins;
use crate::settings::{Environment, Layer, PERSONAL_FILE, Settings};
use crate::store::Checkout;

/// The settings that the user gave directly, as names and unparsed values.
pub type Flags = [(&'static str, String)];
pub type Progress = Box<dyn FnMut(&Entry, &State)>;

/// How a use case reaches the user while it works.
pub trait Frontend {
    fn note(&self, message: &dyn Display);
    /// Shows a mission's events until the result is dropped.
    fn progress(&self, environment: &Environment) -> Progress;
    /// Ends the process at once, because the user has sent a second signal.
    fn abort(&self);
}

/// What every use case starts from.
#[derive(Clone)]
pub struct App {
    pub environment: Environment,
    /// The working directory. It is absolute and has no symlinks.
    pub directory: PathBuf,
    pub frontend: Rc<dyn Frontend>,
}

impl App {
    pub fn note(&self, message: impl Display) {
        self.frontend.note(&message);
    }

    pub fn warn(&self, message: impl Display) {
        self.note(format_args!("warning: {message}"));
    }

    /// Runs `work`, and both reports and returns the warnings that it gathers.
    pub fn collect_warnings<T>(&self, work: impl FnOnce(&mut Vec<Warning>) -> T) -> (T, Vec<Warning>) {
        let mut warnings = Vec::new();
        let result = work(&mut warnings);
        warnings.iter().for_each(|warning| self.warn(warning));
        (result, warnings)
    }

    /// The mission `id` of this working copy, or else its latest.
    pub fn find_mission(&self, id: Option<&MissionId>) -> Result<Folder> {
        Ok(Folder::find(&self.environment.state_dir()?, self.root()?, id)?)
    }

    fn config_dir(&self) -> Result<PathBuf> {
        let missing = "there is no config folder: set HOME or XDG_CONFIG_HOME to an absolute path";
        self.environment.config_dir().ok_or_else(|| Error::usage(missing))
    }

    /// Makes a path that the user typed relative to the project's root.
    fn project_path(&self, path: &Path) -> Result<String> {
        let absolute = lexical(&self.directory.join(path));
        let outside = |_| Error::usage(format!("{} is outside the project", path.display()));
        Ok(absolute.strip_prefix(self.root_or_directory()).map_err(outside)?.to_string_lossy().into_owned())
    }

    /// A path as results give it: from the project's root if it lies there.
    fn display_path(&self, path: &Path) -> String {
        path.strip_prefix(self.root_or_directory()).unwrap_or(path).display().to_string()
    }

    /// The root of the working copy that holds the directory.
    pub fn root(&self) -> Result<&Path> {
        self.directory.ancestors().find(|folder| folder.join(".git").exists()).ok_or_else(|| {
            Error::usage(format!(
                "{} is not in a git repository; name one with -C, or run `git init` and commit",
                self.directory.display()
            ))
        })
    }

    pub async fn checkout(&self) -> Result<Checkout> {
        Ok(Checkout::discover(&self.directory, &self.environment).await?)
    }

    /// The hooks that apply in the working copy.
    pub fn hooks(&self, settings: &Settings) -> Hooks {
        self.hooks_from(settings, self.root_or_directory())
    }

    fn hooks_from(&self, settings: &Settings, trusted: &Path) -> Hooks {
        let (config, plugins) = (self.environment.config_dir(), Plugins::load(settings, &self.environment));
        let hooks = Hooks::load(settings, Places { trusted, config: config.as_deref() });
        hooks.with_plugins(plugins.hooks(), settings, trusted)
    }

    /// The root, or the directory itself, for commands that also work outside a repository.
    pub fn root_or_directory(&self) -> &Path {
        self.root().unwrap_or(&self.directory)
    }

    /// The settings that apply in the working copy.
    pub fn settings(&self, flags: &Flags) -> Result<Settings> {
        self.resolve(self.given(flags)?.over(settings_files::project_layer(self.root_or_directory())?))
    }

    /// What flags and variables set.
    pub fn given(&self, flags: &Flags) -> Result<Layer> {
        let layer = flag_layer(flags)?.over(Layer::from_environment(&self.environment)?);
        Ok(layer.anchored(&self.directory, self.environment.home()))
    }

    /// Stacks `layer` on the operator's own file and the defaults.
    pub fn resolve(&self, layer: Layer) -> Result<Settings> {
        Ok(Settings::resolve(layer, self.personal_layer()?)?)
    }

    fn personal_layer(&self) -> Result<Layer> {
        let Some(folder) = self.environment.config_dir() else { return Ok(Layer::default()) };
        let path = folder.join(PERSONAL_FILE);
        let text = settings_files::settings_text(&path)?;
        let layer = Layer::from_personal_file(&path.to_string_lossy(), &text)?;
        Ok(layer.anchored(&folder, self.environment.home()))
    }
}

fn flag_layer(flags: &Flags) -> Result<Layer> {
    Ok(Layer::from_flags(flags.iter().map(|(name, text)| (*name, text.as_str())))?)
}

fn scratch_folder() -> Result<TempDir> {
    // Not hidden, since some tools ignore what lies in a hidden folder.
    TempDir::with_prefix("nightcrew-").map_err(|error| {
        Error::could_not_run(format!(
            "cannot make a temporary folder ({error}); name another place in TMPDIR"
        ))
    })
}
