//! Size-limited reads and link-safe writes in folders whose content is not trusted.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Component, Path, PathBuf};

use rustix::fs::{AtFlags, Mode, OFlags};
use rustix::io::Errno;
use walkdir::WalkDir;

use super::Warning;
use crate::text;

/// The largest file that is read.
const MAX_FILE: u64 = 8 << 20;
const MAX_DEPTH: usize = 6;
const MAX_ENTRIES: usize = 100_000;

/// A folder to read from. Paths given to it and returned by it are relative, with `/`.
#[derive(Clone, Debug)]
pub struct Folder {
    root: PathBuf,
    /// The folder's name in prompts and reports. It is empty for the project.
    label: String,
    confined: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Unreadable {
    #[error("there is no such file")]
    Absent,
    #[error("it is a symbolic link to a file that does not exist")]
    Dangling,
    #[error("it leads outside the repository or folder that it belongs to")]
    Outside,
    #[error("hidden files are not read, since they may hold secrets")]
    Hidden,
    #[error("it is not a regular file")]
    NotAFile,
    #[error("it is larger than the limit of {} MiB", MAX_FILE >> 20)]
    TooLarge,
    #[error("it is not text; save it as UTF-8")]
    Binary,
    #[error(transparent)]
    Io(#[from] io::Error),
}

impl Folder {
    /// A folder from which no link or `..` may lead out, nor into git's metadata.
    pub fn confined(root: &Path, label: &str) -> Self {
        Self { confined: true, ..Self::personal(root, label) }
    }

    /// One of the user's own folders, where links to elsewhere are ordinary.
    pub fn personal(root: &Path, label: &str) -> Self {
        let root = root.canonicalize().unwrap_or_else(|_| root.to_owned());
        Self { root, label: label.to_owned(), confined: false }
    }

    /// The subfolder `path`, confined.
    pub fn within(&self, path: &str) -> Self {
        Self::confined(&self.root.join(path), &self.source(path))
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The name of `path` for people and models.
    pub fn source(&self, path: &str) -> String {
        join(&self.label, path)
    }

    /// As [`Folder::source`] after links are resolved, so that two paths to one file get the same name.
    pub fn real_source(&self, path: &str) -> String {
        let real = self.resolve(path).ok();
        self.source(real.as_deref().and_then(|real| self.relative(real)).unwrap_or(path))
    }

    pub fn bytes(&self, path: &str) -> Result<Vec<u8>, Unreadable> {
        let real = self.resolve(path)?;
        match fs::metadata(&real)? {
            found if !found.is_file() => Err(Unreadable::NotAFile),
            found if found.len() > MAX_FILE => Err(Unreadable::TooLarge),
            _ => Ok(fs::read(real)?),
        }
    }

    pub fn text(&self, path: &str) -> Result<String, Unreadable> {
        as_text(&self.bytes(path)?)
    }

    /// The text of a file that need not exist.
    pub fn if_present(&self, path: &str) -> Result<Option<String>, Unreadable> {
        match self.text(path) {
            Err(Unreadable::Absent) => Ok(None),
            text => text.map(Some),
        }
    }

    /// As [`Folder::if_present`], where a file that cannot be read is only warned about.
    pub fn optional(&self, path: &str, warnings: &mut Vec<Warning>) -> Option<String> {
        self.text(path).map_err(|cause| self.warn(path, &cause, warnings)).ok()
    }

    /// The files under the subfolder `path`, which need not exist, in order of name.
    pub fn files(&self, path: &str, warnings: &mut Vec<Warning>) -> Vec<String> {
        let mut files = Vec::new();
        if self.resolve(path).map_err(|cause| self.warn(path, &cause, warnings)).is_err() {
            return files;
        }
        let walk = WalkDir::new(self.root.join(path)).follow_links(true).sort_by_file_name();
        let mut walk = walk.min_depth(1).into_iter();
        for _ in 0..MAX_ENTRIES {
            let entry = match walk.next() {
                None => return files,
                Some(Ok(entry)) => entry,
                Some(Err(error)) => {
                    let at = error.path().and_then(|at| self.relative(at)).unwrap_or(path).to_owned();
                    let cause = self.resolve(&at).err().unwrap_or(io::Error::from(error).into());
                    self.warn(&at, &cause, warnings);
                    continue;
                }
            };
            let is_folder = entry.file_type().is_dir();
            match self.name_to_list(&entry) {
                Ok(Some(name)) if !is_folder => files.push(name.to_owned()),
                Ok(Some(_)) => continue,
                Ok(None) => {}
                Err(warning) => warnings.push(warning),
            }
            if is_folder {
                walk.skip_current_dir();
            }
        }
        let message = format!("only its first {MAX_ENTRIES} files and folders were looked at");
        warnings.push(Warning::new(self.source(path), message));
        files
    }

    /// The relative path of an entry, or `None` if it is to be passed over.
    fn name_to_list<'e>(&self, entry: &'e walkdir::DirEntry) -> Result<Option<&'e str>, Warning> {
        let Some(name) = self.relative(entry.path()) else {
            let name = entry.file_name().to_string_lossy();
            return Err(Warning::skipped(name, "its name is not UTF-8"));
        };
        if entry.file_name() == ".git" || entry.file_name() == "node_modules" {
            return Ok(None);
        }
        if entry.file_type().is_dir() && entry.depth() > MAX_DEPTH {
            let cause = format!("it is more than {MAX_DEPTH} folders deep");
            return Err(Warning::skipped(self.source(name), cause));
        }
        if entry.path_is_symlink() {
            self.resolve(name).map_err(|cause| Warning::skipped(self.source(name), cause))?;
        }
        Ok(Some(name))
    }

    /// The subfolder `path`, which need not exist, unless a link on the way to it leads out.
    pub fn for_writing(&self, path: &str) -> Result<PathBuf, Warning> {
        for step in Path::new(path).ancestors().filter_map(Path::to_str) {
            match self.resolve(step) {
                Ok(_) | Err(Unreadable::Absent) => {}
                Err(cause) => return Err(Warning::new(self.source(step), cause)),
            }
        }
        Ok(self.root.join(path))
    }

    /// Where `path` really is, if it exists and may be read.
    pub fn resolve(&self, path: &str) -> Result<PathBuf, Unreadable> {
        let written = self.root.join(path);
        let real = written.canonicalize().map_err(|error| match error.kind() {
            io::ErrorKind::NotFound if written.is_symlink() => Unreadable::Dangling,
            io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Unreadable::Absent,
            _ => error.into(),
        })?;
        let inside = real.strip_prefix(&self.root).is_ok_and(|rest| rest.iter().all(|name| name != ".git"));
        if inside || !self.confined { Ok(real) } else { Err(Unreadable::Outside) }
    }

    fn relative<'p>(&self, path: &'p Path) -> Option<&'p str> {
        path.strip_prefix(&self.root).ok()?.to_str()
    }

    fn warn(&self, path: &str, cause: &Unreadable, warnings: &mut Vec<Warning>) {
        if !matches!(cause, Unreadable::Absent) {
            warnings.push(Warning::skipped(self.source(path), cause));
        }
    }
}

/// Writes `root/path`, making its folders and replacing what is there. It follows no link below
/// `root`, even one made meanwhile, because the runner writes where an agent or a repository can.
pub fn write_beneath(root: &Path, path: &str, bytes: &[u8]) -> io::Result<()> {
    let names = Path::new(path).components().map(|component| match component {
        Component::Normal(name) => Ok(name),
        _ => Err(io::Error::other(Unreadable::Outside)),
    });
    let mut names = names.collect::<io::Result<Vec<_>>>()?;
    let file = names.pop().ok_or(io::ErrorKind::InvalidInput)?;
    let flags = OFlags::NOFOLLOW | OFlags::CLOEXEC;

    fs::create_dir_all(root)?;
    let mut folder = File::open(root)?;
    for name in names {
        ignore_errno(rustix::fs::mkdirat(&folder, name, Mode::from_raw_mode(0o777)), Errno::EXIST)?;
        let opened = rustix::fs::openat(&folder, name, flags | OFlags::DIRECTORY, Mode::empty());
        folder = File::from(opened.map_err(|errno| match errno {
            Errno::NOTDIR | Errno::LOOP => {
                io::Error::other(format!("{} is a file or a link, where a folder is needed", name.display()))
            }
            other => other.into(),
        })?);
    }
    ignore_errno(rustix::fs::unlinkat(&folder, file, AtFlags::empty()), Errno::NOENT)?;
    let create = flags | OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL;
    let written =
        File::from(rustix::fs::openat(&folder, file, create, Mode::from_raw_mode(0o666))?).write_all(bytes);
    // Half a file would be taken for a whole one.
    written.inspect_err(|_| _ = rustix::fs::unlinkat(&folder, file, AtFlags::empty()))
}

pub fn as_text(bytes: &[u8]) -> Result<String, Unreadable> {
    Some(text::decode(bytes)).filter(|text| !text.contains('\0')).ok_or(Unreadable::Binary)
}

/// `folder/path`, where either may be empty.
pub fn join(folder: &str, path: &str) -> String {
    if folder.is_empty() || path.is_empty() { format!("{folder}{path}") } else { format!("{folder}/{path}") }
}

/// A path's folder, empty at the top, and its last name.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// What follows `folder` in `path`, if `path` is that folder or lies under it.
pub fn beneath<'p>(folder: &str, path: &'p str) -> Option<&'p str> {
    let rest = path.strip_prefix(folder)?;
    if folder.is_empty() || rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// Whether `path` is or lies in a dotfile, which may hold a secret and is never a skill or a note.
pub fn is_hidden(path: &str) -> bool {
    path.split('/').any(|name| name.starts_with('.') && !matches!(name, "." | ".."))
}

fn ignore_errno(result: Result<(), Errno>, harmless: Errno) -> Result<(), Errno> {
    result.or_else(|errno| if errno == harmless { Ok(()) } else { Err(errno) })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::knowledge::fixture::Fixture;

    #[test]
    fn a_write_follows_no_link() {
        let fixture = Fixture::with(&[("~/kept.md", "kept")]);
        fixture.link("folder", fixture.path("~/"));
        fixture.link("file.md", fixture.path("~/kept.md"));
        let write = |path| write_beneath(&fixture.path(""), path, b"new");

        assert!(write("folder/kept.md").unwrap_err().to_string().contains("folder is a file or a link"));
        assert!(write("../home/kept.md").is_err());
        write("file.md").unwrap();
        assert_eq!(fs::read_to_string(fixture.path("file.md")).unwrap(), "new");
        assert_eq!(fs::read_to_string(fixture.path("~/kept.md")).unwrap(), "kept");
    }

    #[test]
    fn a_listing_names_the_links_that_it_does_not_follow() {
        let fixture = Fixture::with(&[("a/one.md", ""), ("b/two.md", ""), ("~/secret.md", "")]);
        fixture.link("a/inside", "../b");
        fixture.link("a/loop", ".");
        fixture.link("a/nowhere", "missing");
        fixture.link("a/out", fixture.path("~/"));
        let mut warnings = Vec::new();

        let files = Folder::confined(&fixture.path(""), "").files("a", &mut warnings);
        assert_eq!(files, ["a/inside/two.md", "a/one.md"]);
        let mut warned: Vec<_> = warnings.iter().map(|warning| warning.file.as_str()).collect();
        warned.sort_unstable();
        assert_eq!(warned, ["a/loop", "a/nowhere", "a/out"]);
    }
}
