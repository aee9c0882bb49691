//! Opens an absolute path that was found to hold no symlink, and fails if it has gained one since.
//!
//! The runner reads and writes for an agent outside the sandbox, while that agent's background commands can swap any
//! of its folders for a link. So each step of the path is opened from the one before, and none is followed.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{self as sys, AtFlags, CWD, Mode, OFlags};
use rustix::io::Errno;

const NO_FOLLOW: OFlags = OFlags::NOFOLLOW.union(OFlags::CLOEXEC);
/// `O_PATH` also passes through a folder that may be entered but not listed.
#[cfg(target_os = "linux")]
const FOLDER: OFlags = NO_FOLLOW.union(OFlags::DIRECTORY).union(OFlags::PATH);
#[cfg(not(target_os = "linux"))]
const FOLDER: OFlags = NO_FOLLOW.union(OFlags::DIRECTORY);

/// Opens `path` for reading. It does not wait if that is a pipe.
pub fn open(path: &Path) -> io::Result<File> {
    let (folder, name) = parent(path, false)?;
    Ok(sys::openat(folder, name, NO_FOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY, Mode::empty())?.into())
}

/// Whether there is a file, a folder or a link at `path` itself.
pub fn exists(path: &Path) -> bool {
    parent(path, false)
        .is_ok_and(|(folder, name)| sys::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).is_ok())
}

/// Writes `path` and its folders, so that a crash leaves the old file or the new one. A file keeps its mode.
pub fn replace(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let (folder, name) = parent(path, true)?;
    let temporary = format!(".nightcrew-{:x}.tmp", fastrand::u64(..));
    let create = NO_FOLLOW | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
    let mut file = File::from(sys::openat(&folder, &temporary, create, Mode::from_raw_mode(0o666))?);
    let mut finish = || -> io::Result<()> {
        if let Ok(old) = sys::statat(&folder, name, AtFlags::SYMLINK_NOFOLLOW) {
            sys::fchmod(&file, Mode::from_raw_mode(old.st_mode & 0o777))?;
        }
        file.write_all(bytes)?;
        Ok(sys::renameat(&folder, &temporary, &folder, name)?)
    };
    finish().inspect_err(|_| _ = sys::unlinkat(&folder, &temporary, AtFlags::empty()))
}

/// The folder that holds `path`, and its name there.
fn parent(path: &Path, create: bool) -> io::Result<(OwnedFd, &OsStr)> {
    let (above, name) = path.parent().zip(path.file_name()).ok_or(Errno::ISDIR)?;
    let mut folder = sys::openat(CWD, "/", FOLDER, Mode::empty())?;
    for step in above.iter().skip(1) {
        folder = match sys::openat(&folder, step, FOLDER, Mode::empty()) {
            Err(Errno::NOENT) if create => {
                sys::mkdirat(&folder, step, Mode::from_raw_mode(0o777))?;
                sys::openat(&folder, step, FOLDER, Mode::empty())?
            }
            opened => opened?,
        };
    }
    Ok((folder, name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_anywhere_in_the_path_is_not_followed() {
        let folder = crate::files::folder_with(&[("real/file", "kept")]);
        let root = folder.path().canonicalize().unwrap();
        std::os::unix::fs::symlink("real", root.join("folder-link")).unwrap();
        std::os::unix::fs::symlink("real/file", root.join("file-link")).unwrap();

        assert!(open(&root.join("real/file")).is_ok() && exists(&root.join("real/file")));
        assert!(open(&root.join("folder-link/file")).is_err() && open(&root.join("file-link")).is_err());
        assert!(!exists(&root.join("folder-link/file")));
        assert!(replace(&root.join("folder-link/file"), b"new").is_err());
        replace(&root.join("file-link"), b"new").unwrap();
        assert_eq!(std::fs::read(root.join("real/file")).unwrap(), b"kept");
    }
}
