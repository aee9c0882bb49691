//! The built-in hooks. Their rules are the data files in `hooks/`; this code only applies them.
//!
//! Guards catch a well-meaning agent's mistakes. They are no boundary: the sandbox is.

mod commands;
mod content;
mod paths;
#[cfg(test)]
mod tests;

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::path::Path;

use regex::bytes::{Regex, RegexBuilder};
use serde::Deserialize;

pub use self::content::{conflict_markers, holds_secret};
use self::paths::PathRules;
use super::{Call, Change, Refusal};
use crate::settings::{GUARDS, HookEvent, Tuning, yaml};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    DangerousCommands,
    ReadSecrets,
    SensitiveFiles,
    SecretsInCode,
    ConflictMarkers,
    HugeFiles,
}

/// A built-in hook with the user's adjustments. Its rules are read and compiled when first needed.
#[derive(Debug)]
pub struct Guard {
    pub kind: Kind,
    pub tuning: Tuning,
    data: OnceCell<Data>,
    paths: OnceCell<PathRules>,
    commands: OnceCell<commands::UserPatterns>,
}

/// A data file. Each guard uses some of the fields.
#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
struct Data {
    description: String,
    commands: Vec<commands::Rule>,
    deny: Vec<String>,
    allow: Vec<String>,
    readers: paths::Readers,
    secrets: BTreeMap<String, Pattern>,
    markers: Vec<String>,
    max_kb: u32,
}

/// A regular expression from a data file, compiled when first used.
#[derive(Debug, Deserialize)]
#[serde(transparent)]
struct Pattern {
    text: String,
    #[serde(skip)]
    compiled: OnceCell<Regex>,
}

impl Kind {
    /// In the order of [`GUARDS`].
    pub const ALL: [Self; 6] = [
        Self::DangerousCommands,
        Self::ReadSecrets,
        Self::SensitiveFiles,
        Self::SecretsInCode,
        Self::ConflictMarkers,
        Self::HugeFiles,
    ];

    pub fn name(self) -> &'static str {
        GUARDS[self as usize]
    }

    pub fn events(self) -> &'static [HookEvent] {
        match self {
            Self::DangerousCommands | Self::ReadSecrets => &[HookEvent::BeforeTool],
            Self::SensitiveFiles => &[HookEvent::BeforeTool, HookEvent::Proposal],
            Self::SecretsInCode | Self::ConflictMarkers | Self::HugeFiles => &[HookEvent::Proposal],
        }
    }

    /// The text of its data file.
    pub fn source(self) -> &'static str {
        match self {
            Self::DangerousCommands => include_str!("../../../hooks/block-dangerous-commands.yml"),
            Self::ReadSecrets => include_str!("../../../hooks/dont-read-secrets.yml"),
            Self::SensitiveFiles => include_str!("../../../hooks/protect-sensitive-files.yml"),
            Self::SecretsInCode => include_str!("../../../hooks/no-secrets-in-code.yml"),
            Self::ConflictMarkers => include_str!("../../../hooks/no-conflict-markers.yml"),
            Self::HugeFiles => include_str!("../../../hooks/no-huge-files.yml"),
        }
    }

    pub fn description(self) -> String {
        self.data().description
    }

    fn data(self) -> Data {
        yaml::parse(self.source()).expect("a test reads every embedded guard")
    }
}

impl Guard {
    pub fn new(kind: Kind, tuning: Tuning) -> Self {
        Self { kind, tuning, data: OnceCell::new(), paths: OnceCell::new(), commands: OnceCell::new() }
    }

    /// Judges a tool call that is about to be made in the worktree at `root`.
    pub fn judge_call(&self, root: &Path, call: &Call) -> Option<Refusal> {
        let reason = match (self.kind, call.name) {
            (Kind::DangerousCommands, "Bash") => {
                let user_patterns = self.commands.get_or_init(|| commands::UserPatterns::new(&self.tuning));
                commands::judge(call.text("command")?, &self.data().commands, user_patterns)
            }
            (Kind::ReadSecrets, _) => {
                let files = self.data().readers.files_read_by(call);
                let file = files.iter().find(|file| self.paths().denies_in(root, file))?;
                Some(format!(
                    "{file} may hold secrets, so it is not read; work from an example file or the code"
                ))
            }
            (Kind::SensitiveFiles, "Write" | "Edit") => {
                let file = call.text("file_path").filter(|file| self.paths().denies_in(root, file))?;
                Some(format!("{file} is protected; leave it as it is, and say in your summary what it needs"))
            }
            _ => None,
        };
        self.refuse(reason)
    }

    /// Judges what a change adds, however it was written.
    pub fn judge_change(&self, change: &Change) -> Option<Refusal> {
        let judged = || change.diff.files.iter().filter(|file| !self.paths().allows(&file.path));
        let reason = match self.kind {
            Kind::DangerousCommands | Kind::ReadSecrets => None,
            Kind::SensitiveFiles => {
                let files = change.diff.files.iter();
                return self
                    .judge_paths(files.flat_map(|file| file.base_path().into_iter().chain([&*file.path])));
            }
            Kind::SecretsInCode => content::secrets(judged(), change.diff, &self.data().secrets),
            Kind::ConflictMarkers => content::markers(judged(), &self.data().markers),
            Kind::HugeFiles => {
                content::huge_files(judged(), change.sizes, self.tuning.max_kb.unwrap_or(self.data().max_kb))
            }
        };
        self.refuse(reason)
    }

    /// Judges the paths that a change touches, relative to the repository's root.
    pub fn judge_paths<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Option<Refusal> {
        let mut protected: Vec<_> = paths.into_iter().filter(|path| self.paths().denies(path)).collect();
        protected.dedup();
        self.refuse(content::listed(
            "the change touches protected files",
            &protected,
            "put them back as they were (`git show HEAD:FILE > FILE`, or delete a new one)",
        ))
    }

    fn refuse(&self, reason: Option<String>) -> Option<Refusal> {
        reason.map(|reason| Refusal { hook: self.kind.name().to_owned(), reason })
    }

    fn data(&self) -> &Data {
        self.data.get_or_init(|| self.kind.data())
    }

    fn paths(&self) -> &PathRules {
        self.paths.get_or_init(|| {
            let (data, tuning) = (self.data(), &self.tuning);
            PathRules::new(data.deny.iter().chain(&tuning.deny), data.allow.iter().chain(&tuning.allow))
        })
    }
}

impl Pattern {
    /// Unicode classes are off: they are slow to compile, and the patterns are about ASCII.
    fn regex(&self) -> &Regex {
        self.compiled.get_or_init(|| {
            RegexBuilder::new(&self.text)
                .unicode(false)
                .build()
                .expect("a test compiles every embedded pattern")
        })
    }
}
