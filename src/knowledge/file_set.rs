//! A set of files to install, held in memory so that all are checked before any is written.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::folder::{self, Folder, Unreadable};
use super::{Warning, write_beneath};
use crate::text;

const MAX_BYTES: u64 = 32 << 20;
const MAX_FILES: usize = 5_000;
/// Names that archivers and version control add, and that are not content.
const METADATA_NAMES: [&str; 3] = [".git", "__MACOSX", ".DS_Store"];

/// Files by relative path. No path leads upward.
#[derive(Debug, Default)]
pub struct FileSet(pub(super) BTreeMap<String, Content>);

#[derive(Clone, Debug)]
pub struct Content {
    pub bytes: Vec<u8>,
    pub executable: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read {}: {cause}", .path.display())]
    Read { path: PathBuf, cause: Unreadable },
    #[error("cannot unpack {}: {cause}", .path.display())]
    Archive { path: PathBuf, cause: zip::result::ZipError },
    #[error("nothing was imported: the entry {0:?} would be written outside its target")]
    Escapes(String),
    #[error("nothing was imported: it is past the limit of {MAX_FILES} files or {} MiB unpacked", MAX_BYTES >> 20)]
    TooLarge,
    #[error("nothing was written, because that would replace or delete {}; add --force to do so", text::some_of(.0, 5))]
    Exists(Vec<String>),
    #[error("cannot write {}: {cause}", .path.display())]
    Write { path: PathBuf, cause: io::Error },
}

impl FileSet {
    /// Reads a folder, a zip archive or a single file.
    pub fn read(path: &Path, warnings: &mut Vec<Warning>) -> Result<Self, Error> {
        let unreadable = |cause: io::Error| Error::Read { path: path.to_owned(), cause: cause.into() };
        let mut reader = LimitedReader { file_set: Self::default(), left: MAX_BYTES, path };
        if path.is_dir() {
            let folder = Folder::confined(path, "");
            for name in folder.files("", warnings) {
                reader.file(&name, &folder.root().join(&name))?;
            }
        } else if is_archive(path) {
            reader.archive(File::open(path).map_err(unreadable)?, warnings)?;
        } else {
            reader.file(&path.file_name().unwrap_or_default().to_string_lossy(), path)?;
        }
        Ok(reader.file_set)
    }

    pub fn of(path: impl Into<String>, text: impl Into<String>) -> Self {
        let mut file_set = Self::default();
        file_set.add(path, text);
        file_set
    }

    pub fn add(&mut self, path: impl Into<String>, text: impl Into<String>) {
        self.0.insert(path.into(), Content { bytes: text.into().into_bytes(), executable: false });
    }

    pub fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Fails if writing under `root` would replace a file with other content.
    pub fn check(&self, root: &Path) -> Result<(), Error> {
        let clashes = self.0.iter().filter(|(path, content)| {
            let target = root.join(path);
            target.symlink_metadata().is_ok() && !fs::read(target).is_ok_and(|old| old == content.bytes)
        });
        let clashes: Vec<_> = clashes.map(|(path, _)| root.join(path).display().to_string()).collect();
        if clashes.is_empty() { Ok(()) } else { Err(Error::Exists(clashes)) }
    }

    /// The files under `root` that lie in one of this set's top folders but are not in the set.
    /// Hidden files and files behind a link are left out, since an install must not delete them.
    pub fn leftovers(&self, root: &Path) -> Vec<PathBuf> {
        let there = Folder::confined(root, "");
        let tops: BTreeSet<_> = self.paths().filter_map(|path| Some(path.split_once('/')?.0)).collect();
        let files = tops.into_iter().flat_map(|top| there.files(top, &mut Vec::new()));
        files
            .filter(|file| {
                !self.0.contains_key(file) && !folder::is_hidden(file) && there.real_source(file) == *file
            })
            .map(|file| root.join(file))
            .collect()
    }

    pub fn write(&self, root: &Path) -> Result<(), Error> {
        for (path, content) in &self.0 {
            let failed = |cause| Error::Write { path: root.join(path), cause };
            write_beneath(root, path, &content.bytes).map_err(failed)?;
            if content.executable {
                fs::set_permissions(root.join(path), PermissionsExt::from_mode(0o755)).map_err(failed)?;
            }
        }
        Ok(())
    }
}

impl Content {
    pub(super) fn text(&self) -> Result<String, Unreadable> {
        folder::as_text(&self.bytes)
    }
}

pub fn is_archive(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("zip"))
}

/// Reads files within the size limit. It counts the bytes read, since an archive can misstate its sizes.
struct LimitedReader<'a> {
    file_set: FileSet,
    left: u64,
    path: &'a Path,
}

impl LimitedReader<'_> {
    fn file(&mut self, name: &str, path: &Path) -> Result<(), Error> {
        let unreadable = |cause| Error::Read { path: path.to_owned(), cause };
        let found = fs::metadata(path).map_err(|cause| unreadable(cause.into()))?;
        if !found.is_file() {
            return Err(unreadable(Unreadable::NotAFile));
        }
        let file = File::open(path).map_err(|cause| unreadable(cause.into()))?;
        self.take(name, file, found.permissions().mode())
    }

    fn archive(&mut self, file: File, warnings: &mut Vec<Warning>) -> Result<(), Error> {
        let broken = |cause| Error::Archive { path: self.path.to_owned(), cause };
        let mut archive = ZipArchive::new(io::BufReader::new(file)).map_err(broken)?;
        if archive.len() > 4 * MAX_FILES {
            return Err(Error::TooLarge);
        }
        for index in 0..archive.len() {
            let entry = archive.by_index(index).map_err(broken)?;
            let name = entry.name().map_err(broken)?.replace('\\', "/");
            if entry.is_symlink() {
                warnings.push(Warning::skipped(name, "it is a symbolic link"));
            } else if !name.ends_with('/') {
                let mode = entry.unix_mode().unwrap_or_default();
                self.take(&name, entry, mode)?;
            }
        }
        Ok(())
    }

    fn take(&mut self, name: &str, content: impl Read, mode: u32) -> Result<(), Error> {
        let parts: Vec<_> = name.split('/').filter(|part| !matches!(*part, "" | ".")).collect();
        if name.starts_with('/') || parts.is_empty() || parts.contains(&"..") {
            return Err(Error::Escapes(name.to_owned()));
        }
        if parts.iter().any(|part| METADATA_NAMES.iter().any(|metadata| metadata.eq_ignore_ascii_case(part)))
        {
            return Ok(());
        }
        let mut bytes = Vec::new();
        let read = content.take(self.left + 1).read_to_end(&mut bytes);
        read.map_err(|cause| Error::Read { path: self.path.join(name), cause: cause.into() })?;
        self.left = self.left.checked_sub(bytes.len() as u64).ok_or(Error::TooLarge)?;
        self.file_set.0.insert(parts.join("/"), Content { bytes, executable: mode & 0o100 != 0 });
        if self.file_set.0.len() > MAX_FILES { Err(Error::TooLarge) } else { Ok(()) }
    }
}
