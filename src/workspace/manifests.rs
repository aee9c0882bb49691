//! The files that decide what `setup` installs.
//!
//! The worktree is an agent's, so no link in it is followed.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{is_behind_link, read_start};
use crate::text::{digest, possible_paths};

const MAX_MANIFEST: u64 = 64 << 20;
const MANIFESTS: &[&str] = &[
    "Cargo.toml",
    "Cargo.lock",
    "rust-toolchain.toml",
    "package.json",
    "package-lock.json",
    "npm-shrinkwrap.json",
    "pnpm-lock.yaml",
    "pnpm-workspace.yaml",
    "yarn.lock",
    ".yarnrc.yml",
    ".npmrc",
    "bun.lock",
    "bun.lockb",
    "pyproject.toml",
    "setup.py",
    "setup.cfg",
    "uv.lock",
    "poetry.lock",
    "pdm.lock",
    "Pipfile",
    "Pipfile.lock",
    ".python-version",
    "go.mod",
    "go.sum",
    "go.work",
    "pom.xml",
    "build.gradle",
    "build.gradle.kts",
    "settings.gradle",
    "settings.gradle.kts",
    "libs.versions.toml",
    "gradle.lockfile",
    "Gemfile",
    "Gemfile.lock",
    "composer.json",
    "composer.lock",
    "mix.exs",
    "mix.lock",
    "Directory.Packages.props",
    "Makefile",
];

/// A worktree's manifests, with their content.
pub struct Manifests(Vec<(PathBuf, Vec<u8>)>);

/// Tells whether a path is a manifest, a lock file, or a script that `setup` names.
pub fn manifest_matcher(setup: &str) -> impl Fn(&Path) -> bool {
    let named: Vec<_> = possible_paths(setup).collect();
    move |path| is_known(path) || named.iter().any(|word| path.ends_with(word))
}

/// The manifests and lock files that could stand beside those among `files`, and are not among them.
pub fn unlisted_manifests(files: &[PathBuf]) -> BTreeSet<PathBuf> {
    let listed: BTreeSet<_> = files.iter().filter(|path| is_known(path)).collect();
    let possible = listed.iter().flat_map(|path| MANIFESTS.iter().map(|name| path.with_file_name(name)));
    possible.filter(|path| !listed.contains(path)).collect()
}

fn is_known(path: &Path) -> bool {
    path.file_name().is_some_and(|name| MANIFESTS.iter().any(|&known| name == known))
        || path
            .extension()
            .is_some_and(|end| ["csproj", "fsproj", "gemspec"].iter().any(|known| end == *known))
        || path.extension().is_some_and(|end| end == "txt") && path.to_string_lossy().contains("requirements")
}

impl Manifests {
    /// Reads the manifests among `files`.
    pub fn read<'a>(worktree: &Path, files: impl Iterator<Item = &'a PathBuf>, setup: &str) -> Self {
        let is_manifest = manifest_matcher(setup);
        let paths = files.filter(|path| is_manifest(path));
        Self(paths.map(|path| (path.clone(), read_start(&worktree.join(path), MAX_MANIFEST))).collect())
    }

    pub fn fingerprint(&self, setup: &str) -> String {
        let files = self.0.iter().map(|(path, bytes)| format!("\0{}\0{}", path.display(), digest(bytes)));
        digest(setup.to_owned() + &files.collect::<String>())
    }

    /// Undoes changes to these files, as when an installer rewrites a lock file in its own style.
    pub fn restore(&self, worktree: &Path) -> io::Result<()> {
        for (path, bytes) in
            self.0.iter().filter(|(_, bytes)| (1..MAX_MANIFEST).contains(&(bytes.len() as u64)))
        {
            let path = worktree.join(path);
            let is_plain = path.is_file() && !path.is_symlink() && !is_behind_link(&path, worktree);
            if is_plain && read_start(&path, MAX_MANIFEST) != *bytes {
                fs::write(path, bytes)?;
            }
        }
        Ok(())
    }
}
