//! Why a call failed, in words that tell the model what to do instead.

use std::io;

use crate::text::redact::PLACEHOLDER;
use crate::workspace::Refusal;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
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
    #[error("These background commands are running, which is the limit: {0}. Stop one with KillShell.")]
    TooManyCommands(String),
    #[error(
        "There is no background command {id:?}; they do not outlive a pause of the mission. Running: {running}."
    )]
    UnknownCommand { id: String, running: String },
    #[error("{0} does not exist. Paths are relative to the worktree; Glob finds files.")]
    Missing(String),
    #[error("{0} is a folder or a device, not a file. Glob lists a folder.")]
    NotAFile(String),
    #[error("{0} is larger than 16 MiB. Use Grep, or Bash with head, tail or sed.")]
    TooLarge(String),
    #[error("{0} is binary or UTF-16. Use Bash for it.")]
    NotText(String),
    #[error("{path} is {image}. {reason}")]
    ImageNotShown { path: String, image: String, reason: &'static str },
    #[error("{path}: {source}")]
    Io { path: String, source: io::Error },
    #[error("The file ends at line {0}.")]
    PastEnd(usize),
    #[error(
        "{0} is not valid UTF-8, so Read cannot show all its bytes and Write would destroy them. Nothing was written. \
         Use Edit, which leaves the other bytes alone. To discard the file, delete it first."
    )]
    NotUtf8(String),
    #[error(
        "The file is not UTF-8, so {0:?} would be saved in another encoding than the rest. Nothing was changed. Write it \
         as an escape, or use Bash with the file's own encoding."
    )]
    ForeignCharacter(char),
    #[error(
        "Read showed only the start of line {0}, and your content has it cut short too. Nothing was written. Use Edit, \
         which leaves that line alone."
    )]
    CutLine(usize),
    #[error(
        "The file holds a secret, which you are shown as {PLACEHOLDER}; that word is not in the file and must not be \
         put there. Nothing was changed. Use Edit on the text before or after it."
    )]
    Placeholder,
    #[error("old_string is empty. Give the text to replace, or use Write for a new file.")]
    EmptyOld,
    #[error("old_string and new_string are the same, so nothing would change.")]
    NoChange,
    #[error("old_string is not in the file, nor is anything like it. Read the file again.")]
    NoMatch,
    #[error(
        "old_string is not in the file. The closest match is at line {line}; copy it exactly, whitespace included:\n{text}"
    )]
    NearMatch { line: usize, text: String },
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
    pub fn at(path: &str) -> impl Fn(io::Error) -> Self {
        move |source| match source.kind() {
            io::ErrorKind::NotFound => Self::Missing(path.into()),
            io::ErrorKind::IsADirectory => Self::NotAFile(path.into()),
            _ => Self::Io { path: path.into(), source },
        }
    }
}
