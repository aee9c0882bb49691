//! The `Grep` and `Glob` tools. They follow no link, so every file they reach is under the folder that was checked.

use std::path::{Path, PathBuf};

use globset::GlobSet;
use grep_regex::RegexMatcherBuilder;
use grep_searcher::{BinaryDetection, SearcherBuilder, sinks};
use serde::Deserialize;

use super::MAX_ANSWER;
use super::failure::Failure;
use crate::files::{blocking, no_follow};
use crate::process::sandbox::Access;
use crate::project::walk;
use crate::text::{clip, glob};
use crate::workspace::Workspace;

const MAX_RESULTS: usize = 300;
const MAX_LINE: usize = 300;
/// A file with a longer line is searched no further.
const LONGEST_SEARCHED_LINE: usize = 8 << 20;

#[derive(Deserialize)]
pub struct Grep {
    pattern: String,
    path: Option<String>,
    glob: Option<String>,
    /// Not in the schema, but models send it from habit.
    #[serde(rename = "-i")]
    ignore_case: Option<bool>,
}

#[derive(Deserialize)]
pub struct Glob {
    pattern: String,
    path: Option<String>,
}

pub async fn grep(workspace: &Workspace, call: Grep) -> Result<String, Failure> {
    let files = Files::new(workspace, call.path.as_deref(), call.glob.as_deref())?;
    let mut matcher = RegexMatcherBuilder::new();
    matcher
        .multi_line(true)
        .crlf(true)
        .line_terminator(Some(b'\n'))
        .case_insensitive(call.ignore_case == Some(true));
    let matcher = matcher.build(&call.pattern)?;
    let search = move || {
        let mut searcher = SearcherBuilder::new();
        searcher.binary_detection(BinaryDetection::quit(0)).heap_limit(Some(LONGEST_SEARCHED_LINE));
        let (mut searcher, mut results) = (searcher.build(), Results::default());
        for path in files.iter().filter(|path| !path.is_symlink() && path.is_file()) {
            let name = files.name(&path);
            let found = sinks::Lossy(|number, line| {
                Ok(results.add(&format!("{name}:{number}:{}", clip(line.trim_end(), MAX_LINE))))
            });
            let searched =
                no_follow::open(&path).and_then(|file| searcher.search_file(&matcher, &file, found));
            if let Err(error) = searched {
                results.add(&format!("[{name} was not searched: {error}]"));
            }
            if results.is_cut {
                break;
            }
        }
        results.finish()
    };
    Ok(blocking(search).await)
}

pub async fn glob(workspace: &Workspace, call: Glob) -> Result<String, Failure> {
    let files = Files::new(workspace, call.path.as_deref(), Some(&call.pattern))?;
    let list = move || {
        let mut results = Results::default();
        files.iter().filter(|path| no_follow::exists(path)).all(|path| results.add(&files.name(&path)));
        results.finish()
    };
    Ok(blocking(list).await)
}

/// The files under a folder that match a pattern, in order of path.
struct Files {
    worktree: PathBuf,
    root: PathBuf,
    /// With whether it starts at `/`.
    pattern: Option<(GlobSet, bool)>,
}

impl Files {
    fn new(workspace: &Workspace, path: Option<&str>, pattern: Option<&str>) -> Result<Self, Failure> {
        let path = path.unwrap_or(".");
        let root = workspace.locate(path.as_ref(), Access::Read)?;
        root.metadata().map_err(Failure::at(path))?;
        let compile = |pattern: &str| {
            // A name such as `a[1.txt` is no glob, but it may be a file.
            let set = glob::set([glob::anywhere(pattern)]).or_else(|error| {
                match workspace.locate(&root.join(pattern), Access::Read) {
                    Ok(file) if file.exists() => glob::set([globset::escape(pattern)]),
                    _ => Err(error),
                }
            });
            set.map(|set| (set, pattern.starts_with('/')))
        };
        let pattern = pattern.filter(|pattern| !pattern.is_empty()).map(compile).transpose()?;
        Ok(Self { worktree: workspace.path().into(), root, pattern })
    }

    fn iter(&self) -> impl Iterator<Item = PathBuf> {
        let entries = walk(&self.root).sort_by_file_name(Ord::cmp).build().flatten();
        let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
        files.map(ignore::DirEntry::into_path).filter(|path| self.matches(path))
    }

    /// Models write a pattern from the folder searched, from the worktree or from `/`.
    fn matches(&self, path: &Path) -> bool {
        let Some((pattern, absolute)) = &self.pattern else { return true };
        let mut relative =
            [&self.root, &self.worktree].into_iter().flat_map(|start| path.strip_prefix(start));
        relative.any(|path| pattern.is_match(path)) || *absolute && pattern.is_match(path)
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.worktree).unwrap_or(path).display().to_string()
    }
}

#[derive(Default)]
struct Results {
    text: String,
    count: usize,
    is_cut: bool,
}

impl Results {
    /// Says whether there was room.
    fn add(&mut self, line: &str) -> bool {
        self.is_cut = self.count == MAX_RESULTS || self.text.len() > MAX_ANSWER;
        if !self.is_cut {
            self.text.extend([line, "\n"]);
            self.count += 1;
        }
        !self.is_cut
    }

    fn finish(self) -> String {
        match self {
            Self { count: 0, .. } => "[Nothing matches.]".into(),
            Self { is_cut: true, .. } => self.text + "[There are more. Narrow the pattern or the path.]",
            _ => self.text,
        }
    }
}
