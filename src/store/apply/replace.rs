//! Moves staged files into a working copy in which the user may be saving files at the same time.
//!
//! A file is never overwritten: it changes places with its replacement. If it then turns out to have been saved since
//! it was checked, everything changes places again.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags, renameat_with};
use rustix::io::Errno;
use walkdir::WalkDir;

use crate::files::At;

use crate::store::{Checkout, Error, Result, path_text, prune_folders};

/// What tells one save of a file from the next. Moving the file does not change it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    size: u64,
    modified: (i64, i64),
}

pub struct Replacement<'a> {
    /// Relative to the working copy.
    pub path: &'a Path,
    /// The file that is expected there.
    pub checked: Option<Stamp>,
    /// Holds the new file, or nothing for a deletion. Afterwards it holds the old one.
    pub staged: PathBuf,
}

impl Stamp {
    /// `None` for a folder too.
    pub fn of(path: &Path) -> Option<Self> {
        let file = path.symlink_metadata().ok().filter(|found| !found.is_dir())?;
        Some(Self { inode: file.ino(), size: file.size(), modified: (file.mtime(), file.mtime_nsec()) })
    }
}

/// Makes all the replacements, or none.
pub fn replace_all<'a>(checkout: &Checkout, mut all: impl Iterator<Item = Replacement<'a>>) -> Result<()> {
    let mut made = Vec::new();
    let outcome = all.try_for_each(|replacement| {
        let new = Stamp::of(&replacement.staged);
        replacement.swap(checkout, replacement.checked)?;
        made.push((replacement, new));
        Ok(())
    });
    let saved = made.iter().filter(|(it, _)| Stamp::of(&it.staged) != it.checked);
    let saved: Vec<_> = saved.map(|(it, _)| path_text(it.path)).collect();
    let cause = match outcome {
        Ok(()) if saved.is_empty() => return Ok(()),
        Ok(()) => Error::Clash(saved),
        Err(cause) => cause,
    };
    let stuck = made.iter().rev().filter(|(replacement, new)| replacement.undo(checkout, *new).is_err());
    let paths: Vec<_> = stuck.map(|(it, _)| path_text(it.path)).collect();
    Err(if paths.is_empty() { cause } else { Error::HalfApplied { cause: cause.into(), paths } })
}

impl Replacement<'_> {
    /// Makes the staged file and the working copy's change places, if the latter is still the `expected` one.
    fn swap(&self, checkout: &Checkout, expected: Option<Stamp>) -> Result<()> {
        let (target, clash) = (checkout.root().join(self.path), || Error::Clash(vec![path_text(self.path)]));
        if Stamp::of(&target) != expected {
            return Err(clash());
        }
        let moved = match (expected, Stamp::of(&self.staged)) {
            (Some(_), Some(_)) => exchange(&self.staged, &target),
            (Some(_), None) => {
                fs::rename(&target, &self.staged).map(|()| prune_folders(checkout.root(), self.path))
            }
            (None, _) => self.create(checkout, &target),
        };
        match moved {
            Err(error) if is_in_the_way(&error) => return Err(clash()),
            moved => moved.at(&target)?,
        }
        checkout.give_to_owner(&target);
        Ok(())
    }

    fn undo(&self, checkout: &Checkout, new: Option<Stamp>) -> Result<()> {
        self.swap(checkout, new)?;
        // The user has saved the new file in the meantime, so that one stays.
        if Stamp::of(&self.staged) != new {
            self.swap(checkout, Stamp::of(&checkout.root().join(self.path)))?;
        }
        Ok(())
    }

    /// Moves the staged file to `target`, where there may only be empty folders.
    fn create(&self, checkout: &Checkout, target: &Path) -> io::Result<()> {
        if target.is_dir() && !target.is_symlink() {
            WalkDir::new(target)
                .contents_first(true)
                .into_iter()
                .try_for_each(|it| fs::remove_dir(it?.path()))?;
        }
        let missing: Vec<_> = target.ancestors().skip(1).take_while(|folder| !folder.exists()).collect();
        for folder in missing.into_iter().rev() {
            fs::create_dir(folder)?;
            checkout.give_to_owner(folder);
        }
        match renameat_with(CWD, &self.staged, CWD, target, RenameFlags::NOREPLACE) {
            Err(errno) if is_unsupported(errno) => fs::rename(&self.staged, target),
            renamed => Ok(renamed?),
        }
    }
}

fn exchange(staged: &Path, target: &Path) -> io::Result<()> {
    match renameat_with(CWD, staged, CWD, target, RenameFlags::EXCHANGE) {
        Err(errno) if is_unsupported(errno) => {
            let old = staged.with_added_extension("nightcrew-old");
            fs::hard_link(target, &old)?;
            fs::rename(staged, target)?;
            fs::rename(old, staged)
        }
        exchanged => Ok(exchanged?),
    }
}

/// Network file systems, and Windows drives under WSL, take no flags for a rename.
fn is_unsupported(errno: Errno) -> bool {
    [Errno::INVAL, Errno::NOSYS, Errno::NOTSUP].contains(&errno)
}

/// Whether the user has just made or removed something at that path.
fn is_in_the_way(error: &io::Error) -> bool {
    use ErrorKind::{AlreadyExists, DirectoryNotEmpty, NotADirectory, NotFound};
    matches!(error.kind(), AlreadyExists | DirectoryNotEmpty | NotADirectory | NotFound)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::tests::Fixture;

    #[tokio::test]
    async fn a_delivery_that_cannot_be_undone_names_the_files_that_it_changed() {
        let fixture = Fixture::new().await;
        let (checkout, ..) = fixture.open("origin").await;
        let save = |path: &str| fs::write(checkout.root().join(path), "the user's").unwrap();
        let replacements = ["src/a", "docs/b"].into_iter().map(|path| {
            let (staged, checked) =
                (fixture.path(&path.replace('/', "-")), Stamp::of(&checkout.root().join(path)));
            fs::write(&staged, "new").unwrap();
            if path == "docs/b" {
                ["src/a", "docs/b"].into_iter().for_each(save);
            }
            Replacement { path: path.as_ref(), checked, staged }
        });

        let message = replace_all(&checkout, replacements).unwrap_err().to_string();
        assert!(message.contains("src/a could not be put back"), "{message}");
        assert_eq!(fixture.sh("origin", "cat src/a docs/b").await, "the user's".repeat(2));
    }
}
