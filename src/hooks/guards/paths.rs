//! Which paths a guard covers, and which paths a tool call reads.

use std::path::Path;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use serde::Deserialize;

use crate::hooks::Call;
use crate::hooks::shell::{self, SimpleCommand};
use crate::text::glob;

/// Two lists in `.gitignore` syntax. What is allowed is never denied.
#[derive(Debug)]
pub struct PathRules {
    deny: Gitignore,
    allow: Gitignore,
}

/// Shell programs, by which of their operands are files that they read.
#[derive(Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Readers {
    all_operands: Vec<String>,
    after_pattern: Vec<String>,
    before_target: Vec<String>,
}

impl PathRules {
    pub fn new<'a>(deny: impl Iterator<Item = &'a String>, allow: impl Iterator<Item = &'a String>) -> Self {
        Self { deny: compile(deny), allow: compile(allow) }
    }

    pub fn allows(&self, path: impl AsRef<Path>) -> bool {
        covers(&self.allow, path.as_ref())
    }

    pub fn denies(&self, path: impl AsRef<Path>) -> bool {
        covers(&self.deny, path.as_ref()) && !self.allows(path)
    }

    /// Whether a path as an agent wrote it is denied, by that name or by the one that links lead to.
    pub fn denies_in(&self, root: &Path, path: &str) -> bool {
        let denied = |path: &Path| self.denies(path.strip_prefix(root).unwrap_or(path));
        let named = root.join(path);
        denied(&crate::files::lexical(&named)) || named.canonicalize().is_ok_and(|target| denied(&target))
    }
}

impl Readers {
    pub fn files_read_by(&self, call: &Call) -> Vec<String> {
        let fields: &[&str] = match call.name {
            "Read" | "Edit" => &["file_path"],
            "Grep" => &["path", "glob"],
            "Bash" => {
                let commands = shell::commands(call.text("command").unwrap_or_default());
                return commands.iter().flat_map(|invocation| self.operands(&invocation.command)).collect();
            }
            _ => &[],
        };
        fields.iter().filter_map(|field| call.text(field)).map(str::to_owned).collect()
    }

    fn operands(&self, command: &SimpleCommand) -> Vec<String> {
        let words = command.arguments().iter().map(|word| word.text.as_str());
        let operands: Vec<_> = words.filter(|word| !word.starts_with('-')).collect();
        let is = |programs: &[String]| programs.iter().any(|program| program == command.program());
        let files = match operands.as_slice() {
            files if is(&self.all_operands) => files,
            [_, files @ ..] if is(&self.after_pattern) => files,
            [files @ .., _] if is(&self.before_target) => files,
            _ => &[],
        };
        // curl names a file to send as `@FILE` or `field=@FILE`.
        let files = files.iter().map(|file| file.rsplit('@').next().unwrap_or(file));
        files.map(str::to_owned).chain(command.reads.iter().cloned()).collect()
    }
}

/// `settings` has checked the user's globs, and a test the embedded ones.
fn compile<'a>(lines: impl Iterator<Item = &'a String>) -> Gitignore {
    let mut builder = GitignoreBuilder::new("");
    for line in lines {
        let line = line.strip_prefix('.').filter(|rest| rest.starts_with('/')).unwrap_or(line);
        builder.add_line(None, &glob::or_as_written(line)).ok();
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}

fn covers(rules: &Gitignore, path: &Path) -> bool {
    rules.matched_path_or_any_parents(path.strip_prefix("/").unwrap_or(path), false).is_ignore()
}
