//! Takes another repository's objects into a store by hard link, or by copy across file systems and owners.
//!
//! Borrowing them through `alternates` would let a `git gc` over there destroy the mission.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::{At, Result};

/// How deep git itself follows `alternates`.
const ALTERNATE_DEPTH: usize = 5;

/// `from` and `to` are `objects` folders. What is there already is left alone.
pub fn share(from: &Path, to: &Path) -> Result<()> {
    share_within(from, to, ALTERNATE_DEPTH)
}

pub fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    fs::hard_link(from, to).or_else(|_| {
        let partial = to.with_extension("partial");
        fs::remove_file(&partial).ok();
        fs::copy(from, &partial)?;
        fs::rename(partial, to)
    })
}

fn share_within(from: &Path, to: &Path, depth: usize) -> Result<()> {
    // Packs come last, so that an object that a gc packs meanwhile is met in one form or the other.
    for folder in names(from)?.iter().filter(|name| is_hex(name, 2)) {
        let loose = names(&from.join(folder))?.into_iter().filter(|name| is_hex(name, 38));
        share_files(&from.join(folder), &to.join(folder), loose)?;
    }
    let indexes =
        names(&from.join("pack"))?.into_iter().filter(|name| name.extension() == Some("idx".as_ref()));
    let packs = indexes.flat_map(|index| [index.with_extension("pack"), index]);
    share_files(&from.join("pack"), &to.join("pack"), packs)?;

    let alternates = fs::read_to_string(from.join("info/alternates")).unwrap_or_default();
    let mut others =
        alternates.lines().filter(|line| depth > 0 && !line.is_empty() && !line.starts_with('#'));
    others.try_for_each(|alternate| share_within(&from.join(alternate), to, depth - 1))
}

fn share_files(from: &Path, to: &Path, names: impl Iterator<Item = PathBuf>) -> Result<()> {
    fs::create_dir_all(to).at(to)?;
    for name in names.filter(|name| !to.join(name).exists()) {
        match link_or_copy(&from.join(&name), &to.join(&name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            outcome => outcome.at(&from.join(name))?,
        }
    }
    Ok(())
}

/// What `folder` holds, or nothing if it is gone.
pub fn names(folder: &Path) -> Result<Vec<PathBuf>> {
    match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        entries => Ok(entries
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name().into())).collect())
            .at(folder)?),
    }
}

fn is_hex(name: &Path, length: usize) -> bool {
    name.to_str()
        .is_some_and(|name| name.len() == length && name.bytes().all(|byte| byte.is_ascii_hexdigit()))
}
