//! The rules, skills, prompts and memory that agents are given. All are plain files.
//!
//! The project folder is taken to be the trusted tree, and no link is followed out of it. Loading
//! never fails: a file that cannot be used becomes a [`Warning`], and the rest loads.

pub mod file_set;
mod folder;
pub mod frontmatter;
pub mod memory;
pub mod peers;
pub mod prompts;
pub mod rules;
mod selection;
pub mod skills;

use std::fmt;
use std::path::{Path, PathBuf};

use include_dir::Dir;
use itertools::Itertools;
use serde::Serialize;

pub use self::file_set::FileSet;
pub use self::folder::{Folder, write_beneath};
pub use self::memory::{Confirmations, Memory, Trust, tool as memory_tool};
pub use self::prompts::{Prompt, Prompts};
pub use self::rules::{Rules, SentRules};
pub use self::selection::{Item, Kind, Selection, Status};
pub use self::skills::{PluginSkills, Skills, tool as skill_tool};
use crate::settings::{Environment, Library};

/// The source named for what is embedded in the program.
pub const BUILT_IN: &str = "built-in";
/// The longest name of a skill, which a rule or an imported prompt must also fit.
pub const MAX_NAME: usize = 64;

pub struct Knowledge {
    pub rules: Rules,
    pub skills: Skills,
    pub prompts: Prompts,
    pub memory: Memory,
    pub warnings: Vec<Warning>,
}

/// Where knowledge is read from.
pub struct Sources<'a> {
    pub project: &'a Path,
    pub environment: &'a Environment,
    pub library: Library,
    pub plugin_skills: &'a [PluginSkills],
    pub trust: Trust,
}

/// A file that was not used as it stands, and why.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{file}: {message}")]
pub struct Warning {
    pub file: String,
    pub message: String,
}

impl Knowledge {
    pub fn load(sources: &Sources<'_>) -> Self {
        let mut warnings = Vec::new();
        let rules = Rules::load(sources, &mut warnings);
        let mut skills = Skills::load(sources, &mut warnings);
        skills.add_rules(rules.all(), &mut warnings);
        skills.unlist_inapplicable(&rules.files);
        let prompts = Prompts::load(sources, &mut warnings);
        let memory = Memory::load(sources, &mut warnings);
        warnings.extend(memory.withheld());
        Self { rules, skills, prompts, memory, warnings }
    }
}

impl Sources<'_> {
    fn project(&self) -> Folder {
        Folder::confined(self.project, "")
    }

    fn home(&self) -> Option<Folder> {
        self.environment.home().map(|home| Folder::personal(home, "~"))
    }

    fn config(&self) -> Option<Folder> {
        self.environment.config_dir().map(|config| Folder::personal(&config, &self.label(&config)))
    }

    /// A path as prompts and reports name it, without the user's login.
    fn label(&self, path: &Path) -> String {
        match self.environment.home().and_then(|home| path.strip_prefix(home).ok()) {
            Some(under_home) => format!("~/{}", under_home.display()),
            None => path.display().to_string(),
        }
    }
}

impl Warning {
    pub fn new(file: impl Into<String>, message: impl fmt::Display) -> Self {
        Self { file: file.into(), message: message.to_string() }
    }

    pub fn skipped(file: impl Into<String>, cause: impl fmt::Display) -> Self {
        Self::new(file, format_args!("skipped: {cause}"))
    }
}

/// Adds to `trusted`, a snapshot of `checkout`, the rules, skills and notes that git ignores there.
/// People often keep these out of the repository, and still expect their own agents to follow them.
pub fn add_ignored(checkout: &Path, trusted: &Path) -> Vec<Warning> {
    let (checkout, mut warnings) = (Folder::confined(checkout, ""), Vec::new());
    for place in rules::places().chain(skills::FOLDERS).chain([skills::COMMANDS]).chain(memory::PLACES) {
        let mut files = checkout.files(place, &mut warnings);
        files.retain(|file| !folder::is_hidden(&file[place.len()..]));
        files.extend(checkout.root().join(place).is_file().then(|| place.to_owned()));
        for file in files.iter().filter(|file| trusted.join(file).symlink_metadata().is_err()) {
            let copied = checkout.bytes(file).and_then(|bytes| Ok(write_beneath(trusted, file, &bytes)?));
            warnings.extend(copied.err().map(|cause| Warning::skipped(file, cause)));
        }
    }
    warnings
}

/// The folder, under the state folder, for this machine's data about one checkout.
pub fn checkout_state_dir(state: &Path, checkout: &Path) -> PathBuf {
    let checkout = checkout.canonicalize().unwrap_or_else(|_| checkout.to_owned());
    state.join("checkouts").join(&crate::text::digest(checkout.as_os_str().as_encoded_bytes())[..16])
}

/// `text` as lower-case words joined by `-`, in at most `limit` bytes. It is safe as a file name.
pub fn slug(text: &str, limit: usize) -> String {
    let lower = text.to_lowercase();
    let joined = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).join("-");
    joined[..joined.floor_char_boundary(limit)].trim_end_matches('-').to_owned()
}

/// The name and text of each Markdown file at the top of an embedded folder.
fn markdown_in(folder: &'static Dir<'static>) -> impl Iterator<Item = (&'static str, &'static str)> {
    folder.files().filter_map(|file| file.path().to_str()?.strip_suffix(".md").zip(file.contents_utf8()))
}

#[cfg(test)]
mod fixture {
    use std::fs;

    use tempfile::TempDir;

    use super::*;

    /// A throw-away folder with `project/` and `home/` in it.
    pub struct Fixture {
        pub dir: TempDir,
        pub library: Library,
        pub trust: bool,
    }

    impl Fixture {
        /// Paths are relative to the project, or start with `~/`.
        pub fn with(files: &[(&str, &str)]) -> Self {
            let fixture = Self { dir: TempDir::new().unwrap(), library: Library::Both, trust: false };
            fs::create_dir(fixture.path("")).unwrap();
            for (path, text) in files {
                fixture.write(path, text);
            }
            fixture
        }

        pub fn path(&self, path: &str) -> PathBuf {
            match path.strip_prefix("~/") {
                Some(personal) => self.dir.path().join("home").join(personal),
                None => self.dir.path().join("project").join(path),
            }
        }

        pub fn write(&self, path: &str, text: &str) {
            fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
            fs::write(self.path(path), text).unwrap();
        }

        pub fn link(&self, path: &str, target: impl AsRef<Path>) {
            fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
            std::os::unix::fs::symlink(target, self.path(path)).unwrap();
        }

        pub fn confirmations(&self) -> Confirmations {
            Confirmations::new(&self.path("~/state"), &self.path(""))
        }

        pub fn load(&self) -> Knowledge {
            Knowledge::load(&Sources {
                project: &self.path(""),
                environment: &Environment::from_iter([("HOME", self.path("~/").to_str().unwrap())]),
                library: self.library,
                plugin_skills: &["plugin", "second"].map(|name| PluginSkills {
                    name: name.to_owned(),
                    root: self.path(&format!("~/{name}")),
                    folders: vec!["skills".to_owned()],
                    commands: vec!["commands".to_owned()],
                }),
                trust: Trust { all: self.trust, confirmations: Some(self.confirmations()) },
            })
        }
    }

    impl Knowledge {
        pub fn warned(&self, file: &str, cause: &str) -> bool {
            self.warnings.iter().any(|warning| warning.file == file && warning.message.contains(cause))
        }
    }
}
