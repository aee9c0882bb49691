//! Turns a folder's uncommitted state into a tree, leaving its index as it is.
//!
//! `git add` would do, but it runs git inside nested repositories, whose configuration an agent may have written.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use git2::ObjectType;

use super::git::{Git, as_path, fields};
use super::{At, Result, path_text};
use crate::domain::Oid;

/// Given an untracked path and whether it is a folder, says whether it is a build product rather than work.
pub type IsProduct<'a> = &'a dyn Fn(&Path, bool) -> bool;

#[derive(Default)]
pub struct FolderStatus {
    /// Whether the index differs from HEAD.
    pub staged: bool,
    pub edited: Vec<PathBuf>,
    pub deleted: Vec<PathBuf>,
    /// Untracked and not ignored.
    pub new: Vec<PathBuf>,
    /// Untracked repositories, which no tree can hold.
    pub nested: Vec<PathBuf>,
}

impl FolderStatus {
    /// Looks at the folders `within`, or at everything.
    pub async fn read(git: Git, within: &[PathBuf]) -> Result<Self> {
        let command = "status --porcelain -z --untracked-files=all --no-renames --ignore-submodules=dirty --";
        let args: Vec<&OsStr> =
            command.split(' ').map(OsStr::new).chain(within.iter().map(|path| path.as_os_str())).collect();
        let root = git.folder().to_owned();
        let listing = git.env("GIT_LITERAL_PATHSPECS", "1").run(&args).await?;
        let mut status = Self::default();
        for line in fields(&listing) {
            let [index, disk, _, path @ ..] = line else { continue };
            status.staged |= !matches!(index, b' ' | b'?');
            let list = match (index, disk) {
                (_, b' ') => continue,
                (b'?', _) if path.ends_with(b"/") => &mut status.nested,
                (b'?', _) => &mut status.new,
                // The letters of a conflict say nothing about the disk, so its versions are replaced by the file there.
                (b'U', _) | (_, b'U') | (b'A', b'A') | (b'D', b'D') => {
                    status.deleted.push(as_path(path).to_owned());
                    let file = root.join(as_path(path));
                    if file.is_dir() && !file.is_symlink() && !file.join(".git").exists() {
                        continue;
                    }
                    &mut status.edited
                }
                (_, b'D') => &mut status.deleted,
                _ => &mut status.edited,
            };
            list.push(as_path(path).to_owned());
        }
        Ok(status)
    }

    /// Finds only what is untracked, in half the time.
    pub async fn untracked(git: Git) -> Result<Self> {
        let listing = git.run(&["ls-files", "-z", "--others", "--exclude-standard"]).await?;
        let (nested, new): (Vec<_>, _) = fields(&listing).partition(|path| path.ends_with(b"/"));
        let paths = |list: Vec<&[u8]>| list.into_iter().map(|path| as_path(path).to_owned()).collect();
        Ok(Self { new: paths(new), nested: paths(nested), ..Self::default() })
    }

    /// The new files under `root` that are a deleted file of `index` in another folder: the same name, inode
    /// and bytes. A build's copy of it has another inode.
    pub fn moved(&self, root: &Path, index: &Path) -> Vec<PathBuf> {
        if self.deleted.is_empty() || self.new.is_empty() {
            return Vec::new();
        }
        let Ok(index) = git2::Index::open(index) else { return Vec::new() };
        let gone: HashMap<_, _> = self
            .deleted
            .iter()
            .filter_map(|path| index.get_path(path, 0).map(|old| ((path.file_name(), old.ino), old.id)))
            .collect();
        let is_old = |file: &&PathBuf| {
            let path = root.join(file);
            // An index stores the low half of an inode's number.
            let inode =
                path.symlink_metadata().ok().filter(Metadata::is_file).map(|found| found.ino() as u32);
            let blob = inode.and_then(|inode| gone.get(&(file.file_name(), inode)));
            blob.is_some_and(|blob| {
                git2::Oid::hash_file(ObjectType::Blob, &path).is_ok_and(|now| now == *blob)
            })
        };
        self.new.iter().filter(is_old).cloned().collect()
    }

    /// Keeps `file` out of the tree, even if it is staged.
    pub fn exclude(&mut self, file: PathBuf) {
        self.new.retain(|path| *path != file);
        self.edited.retain(|path| *path != file);
        self.deleted.push(file);
    }

    /// Takes the products out of the new files, and names them, a whole folder at once.
    ///
    /// A folder that `tracked` has is source whatever its name, so a new file in `src/build/` stays.
    pub fn leave_out(&mut self, is_product: IsProduct<'_>, tracked: &git2::Tree) -> Vec<String> {
        let (mut names, mut latest) = (Vec::new(), None::<PathBuf>);
        self.new.retain(|file| {
            if latest.as_ref().is_some_and(|folder| file.starts_with(folder)) {
                return false;
            }
            let folders = file.ancestors().skip(1).filter(|folder| !folder.as_os_str().is_empty());
            let outermost =
                folders.filter(|folder| is_product(folder, true) && tracked.get_path(folder).is_err()).last();
            match outermost {
                Some(folder) => names.push(format!("{}/", path_text(latest.insert(folder.to_owned())))),
                None if is_product(file, false) => names.push(path_text(file)),
                None => return true,
            }
            false
        });
        names
    }

    /// The tree of `index` with these changes, or `None` if that is HEAD's. `scratch` takes a copy of the index.
    pub async fn tree(&self, git: Git, index: &Path, scratch: &Path) -> Result<Option<Oid>> {
        if !self.staged && self.edited.is_empty() && self.deleted.is_empty() && self.new.is_empty() {
            return Ok(None);
        }
        let scratch = tempfile::tempdir_in(scratch).at(scratch)?;
        let copy = scratch.path().join("index");
        // Git compares the index's own time with each file's to notice edits made within one clock tick.
        if let Ok(written) = index.metadata().and_then(|found| found.modified()) {
            fs::copy(index, &copy).and_then(|_| File::open(&copy)?.set_modified(written)).at(index)?;
        }
        // Only this git reads the copy, and its checksum would be half the work.
        let git = git.index(&copy).config("index.skipHash", "true");
        if !self.deleted.is_empty() {
            git.clone()
                .paths(&self.deleted)
                .run(&["update-index", "--force-remove", "-z", "--stdin"])
                .await?;
        }
        let present = git.clone().paths(self.edited.iter().chain(&self.new));
        present.run(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]).await?;
        git.oid(&["write-tree", "--missing-ok"]).await.map(Some)
    }
}
