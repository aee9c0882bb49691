//! The files that detection looks at. Paths are relative to the repository's root, which is the empty path.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::walk::walk;
use crate::files::{lexical, read_text};

/// Deep enough for the tests of a project that lies a few folders down.
const MAX_DEPTH: usize = 7;

pub struct Tree {
    root: PathBuf,
    /// The files that git does not ignore.
    files: BTreeSet<String>,
}

/// One folder of a [`Tree`]. The names given to it are relative to that folder.
#[derive(Clone, Copy)]
pub struct Folder<'a> {
    pub tree: &'a Tree,
    pub path: &'a str,
}

impl Tree {
    pub fn read(root: &Path) -> Self {
        let entries = walk(root).max_depth(Some(MAX_DEPTH)).build().flatten();
        let files = entries
            .filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()))
            .filter_map(|file| Some(file.path().strip_prefix(root).ok()?.to_str()?.to_owned()));
        Self { root: root.to_owned(), files: files.collect() }
    }

    pub fn root(&self) -> Folder<'_> {
        self.folder("")
    }

    pub fn folder<'a>(&'a self, path: &'a str) -> Folder<'a> {
        Folder { tree: self, path }
    }
}

impl<'a> Folder<'a> {
    pub fn has(self, name: &str) -> bool {
        self.locate(name).is_some_and(|path| path.exists())
    }

    /// Unlike [`has`](Self::has), this leaves out an ignored file of the working copy, which no worktree has.
    pub fn tracks(self, name: &str) -> bool {
        join(self.path, name).is_some_and(|path| self.tree.files.contains(&path))
    }

    /// The files in the folder and beneath it.
    pub fn files(self) -> impl Iterator<Item = &'a str> {
        let prefix = if self.path.is_empty() { String::new() } else { format!("{}/", self.path) };
        self.tree.files.range(prefix.clone()..).map_while(move |path| path.strip_prefix(&prefix))
    }

    /// The files directly in the folder.
    pub fn names(self) -> impl Iterator<Item = &'a str> {
        self.files().filter(|name| !name.contains('/'))
    }

    /// Empty if there is no such file.
    pub fn text(self, name: &str) -> String {
        self.locate(name).and_then(|path| read_text(&path)).unwrap_or_default()
    }

    /// Null if the file is missing or does not parse.
    pub fn json(self, name: &str) -> Value {
        serde_json::from_str(&self.text(name)).unwrap_or_default()
    }

    /// As [`json`](Self::json).
    pub fn toml(self, name: &str) -> Value {
        toml::from_str(&self.text(name)).unwrap_or_default()
    }

    fn locate(self, name: &str) -> Option<PathBuf> {
        join(self.path, name).map(|path| self.tree.root.join(path))
    }
}

/// The path that `name` means in `folder`, unless that is outside the repository.
pub fn join(folder: &str, name: &str) -> Option<String> {
    let path = lexical(&Path::new(folder).join(name));
    let path = path.strip_prefix(".").unwrap_or(&path);
    (path.is_relative() && !path.starts_with("..")).then(|| path.to_string_lossy().into_owned())
}

/// Whether `path` is `folder` or lies beneath it.
pub fn is_within(path: &str, folder: &str) -> bool {
    Path::new(path).starts_with(folder)
}

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The keys of a map in a manifest.
pub fn keys(map: &Value) -> impl Iterator<Item = &str> {
    map.as_object().into_iter().flatten().map(|(key, _)| key.as_str())
}

/// The texts in a list of a manifest. One text alone counts as a list.
pub fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().chain([list]).filter_map(Value::as_str)
}
