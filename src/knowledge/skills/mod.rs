//! The catalogue of Agent Skills. A skill is text to read: nothing in it runs, or widens a right.

mod command;
mod discover;
pub mod install;
mod prompt;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use include_dir::{Dir, DirEntry};
use itertools::Itertools;
use serde::Serialize;

pub use self::discover::PluginSkills;
pub(super) use self::discover::{COMMANDS, FOLDERS};
pub use self::prompt::{mentions, tool};
pub use super::MAX_NAME;
use super::folder::{self, Folder, Unreadable};
use super::frontmatter::{self, Document};
use super::{Warning, slug};
use crate::text;

pub const FILE: &str = "SKILL.md";
/// Where nightcrew puts a project's skills.
pub const IN_PROJECT: &str = ".agents/skills";
/// Where nightcrew puts the user's skills, in the config folder.
pub const IN_CONFIG: &str = "skills";
const MAX_DESCRIPTION: usize = 1024;
const MAX_SKILL: usize = 1 << 20;

#[derive(Default)]
pub struct Skills {
    by_name: BTreeMap<String, Skill>,
    /// Departures from the format that did not stop a skill from loading.
    pub remarks: Vec<Warning>,
    /// The commands and sub-agents that loaded without some of their fields.
    pub partly_used: Vec<Warning>,
    /// The built-in skills that cannot apply to this project. They can still be loaded.
    unlisted: BTreeSet<String>,
}

#[derive(Debug, Serialize)]
pub struct Skill {
    pub name: String,
    pub description: String,
    pub origin: Origin,
    pub source: String,
    /// It is not listed for the model, and loads only when the user names it.
    pub manual: bool,
    #[serde(skip)]
    files: Files,
}

/// In order of precedence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, derive_more::Display)]
#[serde(rename_all = "kebab-case")]
#[display(rename_all = "kebab-case")]
pub enum Origin {
    Project,
    Personal,
    Plugin,
    BuiltIn,
}

/// Where a skill's files are. They are read on demand, so a large catalogue costs little memory.
#[derive(Debug)]
enum Files {
    Embedded(&'static Dir<'static>),
    OnDisk {
        parent: Folder,
        path: String,
    },
    /// The one file of a command or a sub-agent.
    Command {
        parent: Folder,
        path: String,
    },
    /// The text of a rule that applies by its description.
    Rule(String),
}

/// The frontmatter of a `SKILL.md`.
#[derive(Debug)]
pub struct Header {
    pub name: String,
    pub description: String,
    pub manual: bool,
    pub remarks: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Invalid {
    #[error(transparent)]
    Frontmatter(#[from] frontmatter::Error),
    #[error("it has no `description` in its frontmatter; add one that says when to use the skill")]
    NoDescription,
    #[error("it has no usable `name` in its frontmatter; add one")]
    NoName,
    #[error("it is larger than the limit of {} MiB; move detail into reference files", MAX_SKILL >> 20)]
    TooLarge,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no skill is named {name:?}{}", suggestion(.similar))]
    Unknown { name: String, similar: Vec<String> },
    #[error("the skill {0} loads only when the user asks for it")]
    Manual(String),
    #[error("cannot read {file} of the skill {name}: {cause}")]
    File { name: String, file: String, cause: Unreadable },
    #[error("cannot read the skill {name}: {cause}")]
    Changed { name: String, cause: frontmatter::Error },
    #[error("wrong arguments: {0}")]
    Arguments(#[from] serde_json::Error),
}

impl Skills {
    /// In order of name.
    pub fn all(&self) -> impl Iterator<Item = &Skill> {
        self.by_name.values()
    }

    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// Finds a skill by its name or, failing that, its folder's.
    pub fn get(&self, name: &str) -> Option<&Skill> {
        let in_folder = |skill: &&Skill| matches!(&skill.files, Files::OnDisk { path, .. } if folder::split(path).1 == name);
        self.by_name.get(&slug(name, MAX_NAME)).or_else(|| self.all().find(in_folder))
    }

    pub fn require(&self, name: &str) -> Result<&Skill, Error> {
        self.get(name).ok_or_else(|| Error::Unknown {
            name: text::one_line(name, MAX_NAME),
            similar: self.search(name).iter().take(3).map(|skill| skill.name.clone()).collect(),
        })
    }

    /// The skills whose name is close to `words` or that mention them, best first.
    fn search(&self, words: &str) -> Vec<&Skill> {
        let wanted = slug(words, 200);
        let score = |skill: &Skill| {
            let description = skill.description.to_lowercase();
            let hits =
                |text: &str| wanted.split('-').filter(|word| word.len() > 2 && text.contains(word)).count();
            let misspelt = strsim::damerau_levenshtein(&wanted, &skill.name) <= 2;
            10 * usize::from(misspelt) + 2 * hits(&skill.name) + hits(&description)
        };
        let found = self.all().filter(|skill| score(skill) > 0);
        found.sorted_by_cached_key(|skill| std::cmp::Reverse(score(skill))).collect()
    }
}

impl Skill {
    /// The instructions, without the frontmatter.
    pub fn body(&self) -> Result<String, Error> {
        if let Files::Rule(text) = &self.files {
            return Ok(text.clone());
        }
        let text = self.text(FILE)?;
        let document =
            Document::parse(&text).map_err(|cause| Error::Changed { name: self.name.clone(), cause })?;
        Ok(match &self.files {
            Files::OnDisk { parent, .. } | Files::Command { parent, .. } if self.origin == Origin::Plugin => {
                document.body.replace("${CLAUDE_PLUGIN_ROOT}", &parent.root().to_string_lossy())
            }
            _ => document.body.to_owned(),
        })
    }

    pub fn text(&self, file: &str) -> Result<String, Error> {
        folder::as_text(&self.bytes(file)?).map_err(|cause| self.unreadable(file, cause))
    }

    fn bytes(&self, file: &str) -> Result<Vec<u8>, Error> {
        let file = file.trim_start_matches("./");
        let bytes = match &self.files {
            Files::Embedded(dir) => dir
                .get_file(dir.path().join(file))
                .map(|file| file.contents().to_vec())
                .ok_or(Unreadable::Absent),
            // A dotfile manager links `SKILL.md` itself to elsewhere.
            Files::OnDisk { parent, path } if file == FILE => parent.bytes(&folder::join(path, FILE)),
            Files::OnDisk { .. } if folder::is_hidden(file) => Err(Unreadable::Hidden),
            Files::OnDisk { parent, path } => parent.within(path).bytes(file),
            Files::Command { parent, path } if file == FILE => parent.text(path).and_then(|text| {
                let stem = command::stem(folder::split(path).1).unwrap_or_default();
                Ok(command::convert(stem, &text).map_err(std::io::Error::other)?.text.into_bytes())
            }),
            Files::Command { .. } | Files::Rule(_) => Err(Unreadable::Absent),
        };
        bytes.map_err(|cause| self.unreadable(file, cause))
    }

    /// The files beside `SKILL.md`.
    pub fn files(&self, warnings: &mut Vec<Warning>) -> Vec<String> {
        let mut files = match &self.files {
            Files::Embedded(dir) => embedded_files(dir, dir),
            Files::OnDisk { parent, path } => parent.within(path).files("", warnings),
            Files::Command { .. } | Files::Rule(_) => Vec::new(),
        };
        files.retain(|file| file != FILE && !folder::is_hidden(file));
        files
    }

    /// The skill's folder or a command's file, as it is written, which may be a link. A built-in skill has neither.
    pub fn path(&self) -> Option<PathBuf> {
        match &self.files {
            Files::Embedded(_) | Files::Rule(_) => None,
            Files::OnDisk { parent, path } | Files::Command { parent, path } => {
                Some(parent.root().join(path))
            }
        }
    }

    /// Whether it is a rule or a command that is only offered as a skill.
    pub(super) fn is_converted(&self) -> bool {
        matches!(self.files, Files::Rule(_) | Files::Command { .. })
    }

    fn unreadable(&self, file: &str, cause: Unreadable) -> Error {
        Error::File { name: self.name.clone(), file: text::one_line(file, 200), cause }
    }
}

impl Header {
    /// Reads the `SKILL.md` of the folder named `folder`.
    pub fn parse(text: &str, folder: &str) -> Result<Self, Invalid> {
        if text.len() > MAX_SKILL {
            return Err(Invalid::TooLarge);
        }
        let document = Document::parse(text)?;
        let description = document.text("description").ok_or(Invalid::NoDescription)?;
        let written = document.text("name").unwrap_or_default();
        let mut names = [written.as_str(), folder].into_iter().map(|name| slug(name, MAX_NAME));
        let name = names.find(|name| !name.is_empty()).ok_or(Invalid::NoName)?;
        let remarks = [
            (name != written)
                .then(|| format!("`name` should be lower-case words joined by `-`; it loads as {name}")),
            (name != folder).then(|| format!("its name, {name}, is unlike its folder's")),
            (description.chars().count() > MAX_DESCRIPTION)
                .then(|| format!("its description is longer than {MAX_DESCRIPTION} characters")),
        ];
        Ok(Self {
            description: text::one_line(&description, 4 * MAX_DESCRIPTION),
            manual: document.flag("disable-model-invocation"),
            remarks: remarks.into_iter().flatten().collect(),
            name,
        })
    }
}

/// The project's folder of skills. It may be a link, often to another agent's, but not out of the project.
pub fn folder_in(project: &Path) -> Result<PathBuf, Warning> {
    Folder::confined(project, "").for_writing(IN_PROJECT)
}

fn embedded_files(top: &Dir<'_>, dir: &Dir<'_>) -> Vec<String> {
    let relative =
        |entry: &DirEntry<'_>| Some(entry.path().strip_prefix(top.path()).ok()?.to_str()?.to_owned());
    let of_entry = |entry: &DirEntry<'_>| match entry {
        DirEntry::Dir(inner) => embedded_files(top, inner),
        DirEntry::File(_) => relative(entry).into_iter().collect(),
    };
    dir.entries().iter().flat_map(of_entry).collect()
}

fn suggestion(similar: &[String]) -> String {
    match similar {
        [] => "; `nightcrew skill list` shows them all".to_owned(),
        names => format!("; did you mean {}?", names.join(" or ")),
    }
}
