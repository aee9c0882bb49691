//! What the program needs of files and the standard library lacks.

pub mod no_follow;

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};

#[derive(Debug, thiserror::Error)]
#[error("cannot use {}: {source}{}", path.display(), remedy(source).map(|remedy| format!("; {remedy}")).unwrap_or_default())]
pub struct Error {
    path: PathBuf,
    source: io::Error,
}

/// What helps where the machine has run out of something, whatever was being tried.
pub fn remedy(error: &io::Error) -> Option<&'static str> {
    use rustix::io::Errno;
    let mut causes = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source());
    match causes.find_map(|cause| Errno::from_io_error(cause.downcast_ref()?))? {
        Errno::MFILE | Errno::NFILE => Some("raise the limit on open files with `ulimit -n`"),
        Errno::NOSPC | Errno::DQUOT => Some("free some space"),
        _ => None,
    }
}

/// Names the file that an I/O error is about.
pub trait At<T> {
    fn at(self, path: &Path) -> Result<T, Error>;
}

impl<T> At<T> for io::Result<T> {
    fn at(self, path: &Path) -> Result<T, Error> {
        self.map_err(|source| Error { path: path.to_owned(), source })
    }
}

/// A POSIX lock on a file. A child does not inherit one, and the kernel takes it back however the process ends.
pub struct Lock {
    _file: File,
}

impl Lock {
    /// `None` while another process holds it.
    pub fn try_new(path: &Path) -> io::Result<Option<Self>> {
        let file = File::options().create(true).append(true).open(path)?;
        match rustix::fs::fcntl_lock(&file, rustix::fs::FlockOperation::NonBlockingLockExclusive) {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(rustix::io::Errno::AGAIN | rustix::io::Errno::ACCESS) => Ok(None),
            Err(errno) => Err(errno.into()),
        }
    }
}

/// The bytes of a file or a pipe, refused without reading on once they pass `limit`.
pub fn read_at_most(path: impl AsRef<Path>, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if File::open(path)?.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

/// The text of a manifest or configuration file: a regular file, not a link, of at most 4 MiB.
pub fn read_text(path: &Path) -> Option<String> {
    path.symlink_metadata().ok().filter(|found| found.is_file() && found.len() <= 4 << 20)?;
    std::fs::read(path).ok().map(|bytes| crate::text::decode(&bytes))
}

/// The mode that programs usually ask for a new file, which the umask then narrows.
pub const SHARED: u32 = 0o666;
pub const PRIVATE: u32 = 0o600;

/// Writes `path` and its folders, so that a crash leaves the old file or the new one. A file keeps its
/// mode, a new one gets `mode`, and a link is replaced, not followed.
pub fn replace(path: &Path, bytes: &[u8], mode: u32) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(".nightcrew-").suffix(".tmp").permissions(Permissions::from_mode(mode));
    let mut file = builder.tempfile_in(folder)?;
    if let Some(old) = path.symlink_metadata().ok().filter(fs::Metadata::is_file) {
        file.as_file().set_permissions(Permissions::from_mode(old.permissions().mode() & 0o777))?;
    }
    file.write_all(bytes)?;
    Ok(file.persist(path).map(drop)?)
}

/// `path` with each `..` worked out as it is written, since the file need not exist.
pub fn lexical(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir if plain.file_name().is_some() || plain.has_root() => {
                plain.pop();
            }
            part => plain.push(part),
        }
    }
    plain
}

/// Runs disk work off the runtime's one thread.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    tokio::task::spawn_blocking(work)
        .await
        .unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}

/// A temporary folder with these files in it.
#[cfg(test)]
pub fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    folder
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parent_steps_stop_at_the_root_and_stay_in_a_relative_path() {
        for (path, plain) in
            [("a/b/../c", "a/c"), ("/../../etc", "/etc"), ("../../a", "../../a"), ("a/../..", "..")]
        {
            assert_eq!(lexical(Path::new(path)), Path::new(plain));
        }
    }

    #[test]
    fn a_remedy_is_found_for_the_cause_of_a_wrapped_error() {
        let cause = Error { path: "a".into(), source: rustix::io::Errno::MFILE.into() };
        assert_eq!(remedy(&io::Error::other(cause)), Some("raise the limit on open files with `ulimit -n`"));
    }
}
