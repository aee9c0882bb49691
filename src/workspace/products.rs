//! Tells what builds and `setup` leave in a worktree from an agent's work.
//!
//! It is asked about untracked paths one by one, so its cost does not grow with the repository.

use std::path::{Path, PathBuf};

use ignore::DirEntry;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::read_start;
use crate::project::{CACHES, PACKAGES, walk};

/// Files that hold no source, as gitignore patterns.
const GENERATED_FILES: &[&str] = &[
    "*.pyc",
    "*.egg-info/",
    ".coverage",
    ".coverage.*",
    "/coverage.xml",
    "/junit.xml",
    "*.tsbuildinfo",
    ".eslintcache",
    "npm-debug.log*",
    "yarn-error.log",
    "*.o",
    "*.class",
    "*.gcda",
    "*.gcno",
    "*.profraw",
    "a.out",
    "nohup.out",
    ".DS_Store",
    ".nightcrew-*.tmp",
];
/// Names that are a build's output beside one of these manifests, and may be source anywhere else.
const OUTPUTS: &[(&str, &[&str])] = &[
    ("target", &["Cargo.toml", "pom.xml"]),
    ("build", &["build.gradle", "build.gradle.kts", "setup.py", "pyproject.toml", "CMakeLists.txt"]),
    ("dist", &["package.json", "setup.py", "pyproject.toml"]),
    ("coverage", &["package.json"]),
    ("vendor", &["composer.json"]),
    ("deps", &["mix.exs"]),
    ("_build", &["conf.py", "mix.exs", "dune-project"]),
];
/// Files that mark a folder as made by a tool.
const MARKER_FILES: &[&str] = &[CACHE_TAG, "pyvenv.cfg", "CMakeCache.txt"];
const CACHE_TAG: &str = "CACHEDIR.TAG";
/// How ELF files, Mach-O files and static libraries begin.
const COMPILED: &[&[u8]] = &[b"\x7fELF", b"\xcf\xfa\xed\xfe", b"!<ar"];

/// The untracked files of one worktree that are never committed. Paths are relative to it.
pub struct Products {
    listed: Gitignore,
    worktree: PathBuf,
    trusted: PathBuf,
}

impl Products {
    /// `included` are the patterns of `.worktreeinclude`, and `left` the files that `setup` made.
    pub(super) fn new<'a>(
        worktree: &Path,
        trusted: &Path,
        included: &[String],
        left: impl Iterator<Item = &'a PathBuf>,
    ) -> Self {
        let fixed = PACKAGES.iter().chain(CACHES).chain(GENERATED_FILES).map(|&pattern| pattern.to_owned());
        let mut listed = GitignoreBuilder::new("");
        for pattern in included.iter().cloned().chain(left.map(|path| pattern_for(path))).chain(fixed) {
            // `.worktreeinclude` was checked when it was read, and the other patterns are ours.
            listed.add_line(None, &pattern).ok();
        }
        let listed = listed.build().unwrap_or_else(|_| Gitignore::empty());
        Self { listed, worktree: worktree.into(), trusted: trusted.into() }
    }

    /// Whether `path` itself is a product, whatever the folders above it are. Nothing in the trusted tree is
    /// mistaken for a build's output.
    pub fn contains(&self, path: &Path, is_folder: bool) -> bool {
        self.listed.matched(path, is_folder).is_ignore()
            || looks_built(&self.worktree.join(path), is_folder) && !self.trusted.join(path).exists()
    }

    /// The worktree's files that are neither products nor ignored, in a fixed order. This walks all of it.
    pub(super) fn others(self) -> Vec<PathBuf> {
        let (root, mut walk) = (self.worktree.clone(), walk(&self.worktree));
        walk.sort_by_file_name(Ord::cmp).filter_entry(move |entry| {
            let path = entry.path().strip_prefix(&self.worktree).unwrap_or(entry.path());
            let is_product = self.contains(path, is_folder(entry)) && !self.trusted.join(path).exists();
            entry.file_name() != ".git" && !is_product
        });
        let files = walk.build().flatten().filter(|entry| !is_folder(entry));
        files.filter_map(|file| Some(file.path().strip_prefix(&root).ok()?.to_owned())).collect()
    }

    /// Whether `path` may stay from one tree's tests to the next: installed packages, and a folder that says
    /// it is a cache, as Cargo's `target` does. A stale `dist` or class file could make broken code pass.
    pub fn is_reusable(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().filter(|folder| folder.file_name().is_some());
        folders.any(|folder| {
            PACKAGES.iter().any(|name| folder.ends_with(name))
                || self.worktree.join(folder).join(CACHE_TAG).exists()
        })
    }
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

fn looks_built(path: &Path, is_folder: bool) -> bool {
    let is_beside = |manifests: &[&str]| manifests.iter().any(|name| path.with_file_name(name).exists());
    if is_folder {
        OUTPUTS.iter().any(|(name, manifests)| path.ends_with(name) && is_beside(manifests))
            || MARKER_FILES.iter().any(|mark| path.join(mark).exists())
    } else {
        // Only a file with a name that a program or a library would have is opened.
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let may_be =
            !name.contains('.') || name.ends_with(".a") || name.ends_with(".so") || name.contains(".so.");
        may_be && COMPILED.contains(&&read_start(path, 4)[..])
    }
}

/// The gitignore pattern that matches `path`. A line break cannot be written, so it becomes a wildcard.
fn pattern_for(path: &Path) -> String {
    let mut pattern = String::from("/");
    for c in path.to_string_lossy().chars() {
        match c {
            '\n' | '\r' => pattern.push('?'),
            '*' | '?' | '[' | ']' | '{' | '}' | '\\' | ' ' => pattern.extend(['\\', c]),
            _ => pattern.push(c),
        }
    }
    pattern
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::text::testing::seeded())]

        #[test]
        fn a_pattern_matches_its_path_and_no_longer_one(name in r"[a-cé*?\[\]{}\\ !#\n-]{1,8}") {
            let mut builder = GitignoreBuilder::new("/root");
            builder.add_line(None, &pattern_for(Path::new(&name))).unwrap();
            let patterns = builder.build().unwrap();
            prop_assert!(patterns.matched(&name, false).is_ignore());
            prop_assert!(patterns.matched(name + "z", false).is_none());
        }
    }
}
