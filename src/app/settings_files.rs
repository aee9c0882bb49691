//! Reads settings and mission files, from the disk or from a commit.
//!
//! A file that would go unread is an error: ignoring it would drop a budget without a word.

use std::io::{self, ErrorKind};
use std::path::Path;

use super::{Error, Result};
use crate::domain::Oid;
use crate::settings::{Layer, MAX_FILE_BYTES, MissionFile, PROJECT_FILE};
use crate::store::{self, Store};
use crate::{files, text};

/// The project's settings in the working copy at `root`.
pub fn project_layer(root: &Path) -> Result<Layer> {
    Ok(Layer::from_project_file(PROJECT_FILE, &project_text(root)?)?)
}

/// The project's settings as `commit` has them.
pub fn project_layer_at(store: &Store, commit: &Oid) -> Result<Layer> {
    let (text, other) =
        (committed_text(store, commit, PROJECT_FILE)?, Path::new(PROJECT_FILE).with_extension("yaml"));
    if text.is_none() && store.read(commit, &other.to_string_lossy())?.is_some() {
        return Err(misnamed(&other));
    }
    Ok(Layer::from_project_file(PROJECT_FILE, &text.unwrap_or_default())?)
}

/// The text of the project's file in the working copy at `root`. Empty if there is none.
pub fn project_text(root: &Path) -> Result<String> {
    let path = root.join(PROJECT_FILE);
    if let (Ok(target), Ok(root)) = (path.canonicalize(), root.canonicalize())
        && !target.starts_with(root)
    {
        return Err(Error::usage(format!(
            "{PROJECT_FILE} is a link that leaves the repository; make it a file"
        )));
    }
    settings_text(&path)
}

/// Empty if there is no such file.
pub fn settings_text(path: &Path) -> Result<String> {
    let is_absent = |error: &io::Error| {
        matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) && !path.is_symlink()
    };
    match (read_text(path), path.with_extension("yaml")) {
        (Err(error), other) if is_absent(&error) && other.exists() => Err(misnamed(&other)),
        (Err(error), _) if is_absent(&error) => Ok(String::new()),
        (text, _) => text.map_err(|error| unreadable(path, &error)),
    }
}

/// The text of a file in `commit`, if it is there.
pub fn committed_text(store: &Store, commit: &Oid, path: &str) -> Result<Option<String>> {
    let repository = store.repository()?;
    let entry = store::tree_at(&repository, commit)?.get_path(Path::new(path));
    if entry.is_ok_and(|entry| entry.filemode() == i32::from(git2::FileMode::Link)) {
        return Err(Error::usage(format!(
            "{path} is a link, which is not followed in a commit; make it a file"
        )));
    }
    Ok(store.read(commit, path)?.map(|bytes| text::decode(&bytes)))
}

pub fn read_mission_file(path: &Path) -> Result<MissionFile> {
    let text = read_text(path).map_err(|error| unreadable(path, &error))?;
    Ok(MissionFile::parse(&path.to_string_lossy(), &text)?)
}

/// The text of a small file that a person wrote. A pipe will do.
pub fn read_text(path: &Path) -> io::Result<String> {
    files::read_at_most(path, MAX_FILE_BYTES as u64).map(|bytes| text::decode(&bytes))
}

pub fn unreadable(path: &Path, error: &io::Error) -> Error {
    Error::usage(format!("cannot read {}: {error}", path.display()))
}

fn misnamed(path: &Path) -> Error {
    Error::usage(format!("{} is not read; rename it to end in .yml", path.display()))
}
