//! The folder of a mission's worktrees, which must not lie inside a hidden one such as `~/.local`.
//!
//! Some programs ignore every file with a hidden folder anywhere in its path. Express's `sendFile` answers 404, for one,
//! so tests that pass in the user's checkout would fail there.

use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};
use std::path::{Path, PathBuf};

/// The folder itself, given its `entry` in the mission's folder.
pub fn resolve(entry: PathBuf) -> PathBuf {
    fs::read_link(&entry).unwrap_or(entry)
}

/// Makes `entry` a link to a new folder in `home`, or else a folder. One that exists stays, with its unfinished work.
pub fn create(entry: &Path, home: Option<&Path>) -> io::Result<()> {
    if entry.exists() {
        return Ok(());
    }
    if entry.is_symlink() {
        fs::remove_file(entry)?;
    }
    let mut builder = tempfile::Builder::new();
    builder.prefix("nightcrew-worktrees-").permissions(Permissions::from_mode(0o700));
    let home = home.and_then(|home| home_that_hides(entry.parent()?, home));
    let Some(folder) = home.and_then(|home| builder.tempdir_in(home).ok()) else {
        return fs::create_dir(entry);
    };
    symlink(folder.path(), entry)?;
    let _ = folder.keep();
    Ok(())
}

/// A state folder outside the home, or on a volume of its own, was chosen for its space or because it lasts.
fn home_that_hides(mission: &Path, home: &Path) -> Option<PathBuf> {
    let (mission, home) = (mission.canonicalize().ok()?, home.canonicalize().ok()?);
    let is_hidden =
        mission.strip_prefix(&home).ok()?.iter().any(|name| name.as_encoded_bytes().starts_with(b"."));
    (is_hidden && mission.metadata().ok()?.dev() == home.metadata().ok()?.dev()).then_some(home)
}
