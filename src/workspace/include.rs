//! `.worktreeinclude`: files that git does not carry but a worktree needs, such as `.env`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use ignore::gitignore::GitignoreBuilder;

use super::{At, Error, is_behind_link};
use crate::files::read_text;
use crate::project::walk;
use crate::settings::Environment;
use crate::store::credentials_files;
use crate::text::glob;

const MAX_FILES: usize = 100_000;

#[derive(Default)]
pub struct Includes {
    /// The file's lines, which are gitignore patterns.
    pub patterns: Vec<String>,
    files: Vec<PathBuf>,
    checkout: PathBuf,
}

impl Includes {
    /// The files of the `checkout` that the `trusted` tree lists and does not itself hold.
    pub fn list(trusted: &Path, checkout: &Path, environment: &Environment) -> Result<Self, Error> {
        let list = trusted.join(".worktreeinclude");
        if list.symlink_metadata().is_err() {
            return Ok(Self::default());
        }
        let text = read_text(&list)
            .ok_or_else(|| Error::Include("must be a regular file of at most 4 MiB".into()))?;
        let patterns: Vec<_> = text.lines().map(glob::or_as_written).collect();
        let mut matcher = GitignoreBuilder::new(checkout);
        for (pattern, line) in patterns.iter().zip(1..) {
            matcher
                .add_line(None, pattern)
                .map_err(|error| Error::Include(format!("line {line}: {error}")))?;
        }
        let matcher = matcher.build().map_err(|error| Error::Include(error.to_string()))?;
        let credentials = credentials_files(checkout, environment);
        let entries =
            walk(checkout).git_ignore(false).filter_entry(|entry| entry.file_name() != ".git").build();
        let files: Vec<_> = entries
            .flatten()
            .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file() || kind.is_symlink()))
            .filter_map(|entry| entry.path().strip_prefix(checkout).map(Path::to_owned).ok())
            .filter(|path| matcher.matched_path_or_any_parents(path, false).is_ignore())
            .filter(|path| trusted.join(path).symlink_metadata().is_err() && !credentials.contains(path))
            .take(MAX_FILES + 1)
            .collect();
        if files.len() > MAX_FILES {
            return Err(Error::Include(format!(
                "matches more than {MAX_FILES} files; let `setup` make them"
            )));
        }
        Ok(Self { patterns, files, checkout: checkout.into() })
    }

    /// Copies the files that the canonical `worktree` lacks.
    pub fn copy_to(&self, worktree: &Path) -> Result<(), Error> {
        for file in &self.files {
            let (from, to) = (self.checkout.join(file), worktree.join(file));
            if to.symlink_metadata().is_ok() {
                continue;
            }
            // This runs outside the sandbox, and an agent or a pull request may have planted the link.
            if is_behind_link(&to, worktree) {
                return Err(Error::Include(format!("{} would be copied through a symlink", file.display())));
            }
            to.parent().map_or(Ok(()), fs::create_dir_all).at(&to)?;
            match fs::read_link(&from) {
                Ok(target) => symlink(target, &to),
                Err(_) => fs::copy(&from, &to).map(drop),
            }
            .at(&from)?;
        }
        Ok(())
    }
}
