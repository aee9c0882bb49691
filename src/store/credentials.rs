//! Cloud credentials that lie inside a checkout. They must reach no snapshot and no worktree.

use std::path::{Path, PathBuf};

use crate::files::lexical;
use crate::settings::Environment;

/// The files that Google's action writes, and the one that its variable names, as paths from `root`.
pub fn credentials_files(root: &Path, environment: &Environment) -> Vec<PathBuf> {
    let names = root
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .filter_map(|entry| entry.file_name().into_string().ok());
    let written = names.filter(|name| name.starts_with("gha-creds-") && name.ends_with(".json"));
    let named = environment.var("GOOGLE_APPLICATION_CREDENTIALS").and_then(|path| {
        let path = Path::new(path.trim());
        let absolute = path.canonicalize().unwrap_or_else(|_| lexical(&root.join(path)));
        absolute.strip_prefix(root).map(Path::to_owned).ok()
    });
    written.map(PathBuf::from).chain(named).collect()
}
