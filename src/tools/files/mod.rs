//! The `Read`, `Write` and `Edit` tools. None of them changes a byte that the model did not mean to change.

mod closest;
mod edit;
mod image;
mod outline;
mod read;
mod write;

use std::io::Read;
use std::path::Path;

use memchr::memmem;

pub use self::edit::edit;
pub use self::read::read;
pub use self::write::write;
use super::failure::Failure;
use crate::files::no_follow;
use crate::text::clip;
use crate::text::redact::{PLACEHOLDER, Redactor};

const MAX_FILE: u64 = 16 << 20;
/// How much of one line the model is shown.
const MAX_LINE: usize = 2000;

/// `name` is what the model calls the file.
fn load(path: &Path, name: &str) -> Result<Vec<u8>, Failure> {
    let file = no_follow::open(path).map_err(Failure::at(name))?;
    if !file.metadata().map_err(Failure::at(name))?.is_file() {
        return Err(Failure::NotAFile(name.into()));
    }
    let mut bytes = Vec::new();
    if file.take(MAX_FILE + 1).read_to_end(&mut bytes).map_err(Failure::at(name))? as u64 > MAX_FILE {
        return Err(Failure::TooLarge(name.into()));
    }
    Ok(bytes)
}

fn numbered(number: usize, line: &str) -> String {
    format!("{number}\t{}\n", clip(line, MAX_LINE))
}

/// Refuses `text` for a `file` with a secret, if it repeats the placeholder that the model saw in the secret's place.
fn check_for_placeholder(file: &[u8], text: &str, secrets: &Redactor) -> Result<(), Failure> {
    let is_repeated = text.matches(PLACEHOLDER).count() > memmem::find_iter(file, PLACEHOLDER).count();
    if is_repeated && secrets.finds_secret(file) { Err(Failure::Placeholder) } else { Ok(()) }
}
