//! The files that an agent made with the `Write` tool. They are its work even if they look like build
//! products. The list is on disk, where no command can reach it, because a worktree outlives a crash.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{At, Error, Workspace, is_behind_link};

impl Workspace {
    /// `file` is a real path. One outside the worktree is not listed.
    pub fn note_written(&self, file: &Path) -> io::Result<()> {
        let Ok(inside) = file.strip_prefix(self.path()) else { return Ok(()) };
        let mut list = File::options().create(true).append(true).open(self.layout.written())?;
        list.write_all(&[inside.as_os_str().as_bytes(), b"\0"].concat())
    }

    /// Relative to the worktree.
    pub fn written(&self) -> Vec<PathBuf> {
        let list = fs::read(self.layout.written()).unwrap_or_default();
        list.split(|&byte| byte == 0).map(|path| OsStr::from_bytes(path).into()).collect()
    }

    /// Removes the files and the list, so that the next checkout leaves none of them as a product.
    pub fn remove_written(&self) -> Result<(), Error> {
        let files = self.written().into_iter().map(|file| self.path().join(file));
        for file in files.filter(|file| file.is_file() && !is_behind_link(file, self.path())) {
            fs::remove_file(&file).at(&file)?;
        }
        let list = self.layout.written();
        Ok(fs::write(&list, "").at(&list)?)
    }
}
