//! The size of a change, and the paths that a task touched outside those it declared.

use std::collections::HashSet;
use std::path::Path;

use crate::domain::graph::Task;
use crate::domain::measure::{OutOfScope, Size};
use crate::text::diff::Diff;
use crate::text::glob;

const MAX_STRAYS_LISTED: usize = 50;

pub fn size(diff: &Diff) -> Size {
    let folders: HashSet<_> = diff.files.iter().map(|file| Path::new(&file.path).parent()).collect();
    Size {
        files: diff.files.len(),
        folders: folders.len(),
        added: diff.files.iter().map(|file| file.added().count()).sum(),
        removed: diff.files.iter().map(|file| file.removed().count()).sum(),
    }
}

/// Which of the paths that `task` touched are outside its `files`, if it declared any.
pub fn out_of_scope(task: &Task, touched: impl IntoIterator<Item = String>) -> Option<OutOfScope> {
    let declared: Vec<_> =
        task.files.iter().map(|file| file.trim().trim_start_matches("./").trim_end_matches('/')).collect();
    if declared.is_empty() || declared.iter().any(|file| matches!(*file, "" | ".")) {
        return None;
    }
    // A name such as `pages/[id].js` also matches literally, and an invalid glob matches only literally.
    let names: HashSet<_> = declared.iter().map(Path::new).collect();
    let with_wildcards = declared.iter().filter(|file| file.contains(['*', '?', '[', '{']));
    let patterns: Vec<_> = with_wildcards.filter_map(|file| glob::set([file]).ok()).collect();
    let covers = |path: &Path| names.contains(path) || patterns.iter().any(|glob| glob.is_match(path));
    let outside = touched.into_iter().filter(|path| !Path::new(path).ancestors().any(covers));
    let paths: Vec<_> = outside.take(MAX_STRAYS_LISTED).collect();
    (!paths.is_empty()).then(|| OutOfScope { task: task.id.clone(), paths })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_may_be_paths_folders_or_globs() {
        let files = ["./api/", "pages/[id].js", "db/*.sql", "odd[", "web/*"];
        let task: Task = serde_json::from_value(serde_json::json!({"id": "a", "files": files})).unwrap();
        let touched =
            ["api/v1/a.rs", "pages/[id].js", "db/1.sql", "odd[", "web/a/b", "apiary.rs", "db/old/1.sql"];
        assert_eq!(
            out_of_scope(&task, touched.map(String::from)).unwrap().paths,
            ["apiary.rs", "db/old/1.sql"]
        );
        assert_eq!(out_of_scope(&Task { files: Vec::new(), ..task }, touched.map(String::from)), None);
    }
}
