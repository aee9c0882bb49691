//! The tools with which a model looks at and changes its worktree.
//!
//! A failure is an answer like any other, and says what to do instead. Calls on one workspace must not
//! overlap: the file tools check a path and then use it, while no command runs that could change it.

mod bash;
pub mod ending;
mod files;
mod search;
#[cfg(test)]
mod tests;

use std::io;

use serde::Deserialize;
use serde_json::{Value, json};

use crate::model::ToolSpec;
use crate::process::WarmShell;
use crate::workspace::{Refusal, Workspace};

/// The most that one answer holds.
const MAX_ANSWER: usize = 48 * 1024;

/// One agent's tools in one workspace.
pub struct Tools<'a> {
    workspace: &'a Workspace,
    shell: WarmShell,
}

/// The result of a call, for the model.
#[derive(Debug, PartialEq, Eq)]
pub struct Outcome {
    pub text: String,
    pub is_error: bool,
}

pub fn definitions() -> Vec<ToolSpec> {
    let [text, number, switch] = ["string", "integer", "boolean"].map(|kind| json!({"type": kind}));
    vec![
        define(
            "Bash",
            "Run a bash command at the worktree's root, with no stdin. Each call is a new shell, and whatever it \
             starts endings with it, so start a server and use it in one call. timeout: milliseconds, default 300000.",
            &["command"],
            json!({"command": text, "timeout": number}),
        ),
        define(
            "Read",
            "Read a text file, with line numbers. Paths are relative to the worktree. offset: first line, from 1. \
             limit: lines, default 2000.",
            &["file_path"],
            json!({"file_path": text, "offset": number, "limit": number}),
        ),
        define(
            "Write",
            "Create or overwrite a file, and its folders.",
            &["file_path", "content"],
            json!({"file_path": text, "content": text}),
        ),
        define(
            "Edit",
            "Replace old_string in a file with new_string. It must match exactly, without Read's line numbers, and \
             only once unless replace_all is true.",
            &["file_path", "old_string", "new_string"],
            json!({"file_path": text, "old_string": text, "new_string": text, "replace_all": switch}),
        ),
        define(
            "Grep",
            "Find lines matching a regular expression, as path:line:text; (?i) ignores case. Skips ignored files. \
             path: file or folder. glob: only such files, like *.rs.",
            &["pattern"],
            json!({"pattern": text, "path": text, "glob": text}),
        ),
        define(
            "Glob",
            "List files matching a pattern like src/**/*.ts; one with no / matches at any depth. Skips ignored \
             files. path: folder.",
            &["pattern"],
            json!({"pattern": text, "path": text}),
        ),
    ]
}

impl<'a> Tools<'a> {
    pub fn new(workspace: &'a Workspace) -> Self {
        Self { workspace, shell: bash::shell(workspace) }
    }

    pub async fn call(&mut self, name: &str, arguments: &Value) -> Outcome {
        match self.dispatch(name, arguments).await {
            Ok(text) => Outcome { text, is_error: false },
            Err(failure) => Outcome { text: failure.to_string(), is_error: true },
        }
    }

    async fn dispatch(&mut self, name: &str, arguments: &Value) -> Result<String, Failure> {
        let workspace = self.workspace;
        match name {
            "Bash" => bash::run(workspace, &mut self.shell, bash::Bash::deserialize(arguments)?).await,
            "Read" => files::read(workspace, &files::Read::deserialize(arguments)?),
            "Write" => files::write(workspace, &files::Write::deserialize(arguments)?),
            "Edit" => files::edit(workspace, &files::Edit::deserialize(arguments)?),
            "Grep" => search::grep(workspace, search::Grep::deserialize(arguments)?).await,
            "Glob" => search::glob(workspace, search::Glob::deserialize(arguments)?).await,
            _ => Err(Failure::Unknown(name.into())),
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("There is no tool named {0:?}.")]
    Unknown(String),
    #[error("Wrong arguments: {0}. Call it again as its schema says.")]
    Arguments(#[from] serde_json::Error),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error(transparent)]
    Process(#[from] crate::process::Error),
    /// A command's output and how it ended.
    #[error("{0}")]
    Command(String),
    #[error("The command is longer than 100 KiB. Put long text in a file with Write.")]
    LongCommand,
    #[error("The command holds a NUL character. Write it as an escape, as in printf '\\0'.")]
    Nul,
    #[error("{0} does not exist. Paths are relative to the worktree; Glob finds files.")]
    Missing(String),
    #[error("{0} is a folder or a device, not a file. Glob lists a folder.")]
    NotAFile(String),
    #[error("{0} is larger than 16 MiB. Use Grep, or Bash with head, tail or sed.")]
    TooLarge(String),
    #[error("{0} is binary or UTF-16. Use Bash for it.")]
    NotText(String),
    #[error("{path}: {source}")]
    Io { path: String, source: io::Error },
    #[error("The file ends at line {0}.")]
    PastEnd(usize),
    #[error("old_string is empty. Give the text to replace, or use Write for a new file.")]
    EmptyOld,
    #[error("old_string and new_string are the same, so nothing would change.")]
    NoChange,
    #[error("old_string is not in the file. Read the file again and copy the text exactly.")]
    NoMatch,
    #[error(
        "old_string is not in the file. Its first line is at line {0}: Read from there and copy the text exactly, whitespace included."
    )]
    NearMatch(usize),
    #[error(
        "old_string is in the file {count} times, at lines {lines}. Add the lines around it, or set replace_all."
    )]
    Ambiguous { count: usize, lines: String },
    #[error("{0}\nThe syntax is ripgrep's: escape ( [ {{ . * + ? with a backslash; there is no look-around.")]
    Regex(#[from] grep_regex::Error),
    #[error("{0}")]
    Glob(#[from] globset::Error),
}

impl Failure {
    fn at(path: &str) -> impl Fn(io::Error) -> Self {
        move |source| match source.kind() {
            io::ErrorKind::NotFound => Self::Missing(path.into()),
            _ => Self::Io { path: path.into(), source },
        }
    }
}

fn define(name: &str, description: &str, required: &[&str], fields: Value) -> ToolSpec {
    ToolSpec { name: name.to_owned(), description: description.to_owned(), schema: object(required, fields) }
}

fn object(required: &[&str], fields: Value) -> Value {
    json!({"type": "object", "properties": fields, "required": required})
}
