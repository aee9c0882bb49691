//! The repository that git finds when a command runs it in a worktree.
//!
//! It shows the store's objects and refs and the worktree's index, all read-only. Its configuration and hooks are the
//! worktree's own, so that a `setup` such as husky's can write them. Our git never reads any of it.

use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use super::worktree::{INDEX, MERGE_HEAD};
use super::{At, Result, Worktree, remove};
use crate::domain::Oid;

/// The folder that `.git` names, inside the worktree's folder in the store.
const VIEW: &str = "view";

impl Worktree {
    /// The part of the repository that commands in the worktree at `path` may write.
    pub fn own_git_folder(path: &Path) -> PathBuf {
        path.with_added_extension("git")
    }

    /// Starts afresh, since commands may have left anything in their folder.
    pub(super) fn share_repository(&self) -> Result<()> {
        let (own, view) = (Self::own_git_folder(&self.path), self.git_dir.join(VIEW));
        remove(&own)?;
        for folder in [&own.join("hooks"), &view] {
            fs::create_dir_all(folder).at(folder)?;
        }
        // Git itself can tell that this is a worktree. The libraries in Cargo and other tools need to be told.
        let config = fs::read(self.store.dir().join("config")).at(self.store.dir())?;
        fs::write(own.join("config"), [&config[..], b"\n[core]\n\tbare = false\n"].concat()).at(&own)?;
        fs::write(view.join("gitdir"), line("", &self.path.join(".git"))).at(&view)?;
        for name in ["objects", "refs", "packed-refs", "shallow", "info"] {
            symlink(self.store.dir().join(name), own.join(name)).at(&own)?;
        }
        for name in [INDEX, MERGE_HEAD].into_iter().filter(|name| !view.join(name).is_symlink()) {
            symlink(self.git_dir.join(name), view.join(name)).at(&view)?;
        }
        fs::write(view.join("commondir"), line("", &own)).at(&view)?;
        Ok(fs::write(self.git_dir.join("commondir"), "../..\n").at(&self.git_dir)?)
    }

    /// Git takes no link for its HEAD, so that is written twice.
    pub(super) fn set_head(&self, commit: &Oid) -> Result<()> {
        for head in [self.git_dir.join("HEAD"), self.git_dir.join(VIEW).join("HEAD")] {
            fs::write(&head, format!("{commit}\n")).at(&head)?;
        }
        Ok(())
    }

    /// Writes the worktree's `.git`, unless it is as it should be.
    pub(super) fn link(&self) -> Result<()> {
        let (pointer, text) = (self.path.join(".git"), line("gitdir: ", &self.git_dir.join(VIEW)));
        let is_plain =
            pointer.symlink_metadata().is_ok_and(|found| found.is_file() && found.len() == text.len() as u64);
        // The sandbox made this file read-only, and would not protect a replacement.
        if !is_plain || !fs::read(&pointer).is_ok_and(|found| found == text) {
            remove(&pointer)?;
            fs::File::create_new(&pointer).and_then(|mut file| file.write_all(&text)).at(&pointer)?;
        }
        Ok(())
    }
}

fn line(prefix: &str, path: &Path) -> Vec<u8> {
    [prefix.as_bytes(), path.as_os_str().as_bytes(), b"\n"].concat()
}
