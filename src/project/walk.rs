//! Walks the source files of a repository.

use std::path::Path;

use ignore::WalkBuilder;

/// Folders of installed packages, wherever they are.
pub const PACKAGES: &[&str] = &["node_modules", ".pnpm-store", ".venv", ".tox", ".nox", ".eggs"];
/// Other folders that hold no source.
pub const CACHES: &[&str] = &[
    "__pycache__",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    "htmlcov",
    ".gradle",
    ".kotlin",
    ".next",
    ".nuxt",
    ".turbo",
    ".parcel-cache",
    ".nyc_output",
];

/// A walk that obeys the `.gitignore` files beneath `root` and no others, and skips `.git` and caches.
pub fn walk(root: &Path) -> WalkBuilder {
    let mut walk = WalkBuilder::new(root);
    walk.standard_filters(false).git_ignore(true).require_git(false);
    walk.filter_entry(|entry| {
        entry.file_name() != ".git" && !PACKAGES.iter().chain(CACHES).any(|&name| entry.file_name() == name)
    });
    walk
}
