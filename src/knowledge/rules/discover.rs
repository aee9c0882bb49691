//! Finds the rule files of every agent that people use, and reads each by its own conventions.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ignore::WalkBuilder;

use super::{BUDGET, Rule, Scope, markdown};
use crate::knowledge::folder::{Folder, Unreadable, join, split};
use crate::knowledge::frontmatter::Document;
use crate::knowledge::{MAX_NAME, Sources, Warning, slug};
use crate::text;

const MAX_RULES: usize = 2_000;
const MAX_IMPORT_HOPS: usize = 4;
const MAX_DESCRIPTION: usize = 1024;

/// Only the first of these that a folder has is used.
const INSTRUCTIONS: [&str; 5] =
    ["AGENTS.override.md", "AGENTS.md", "DEEPCODE.md", "CLAUDE.md", ".claude/CLAUDE.md"];
const LOCAL_INSTRUCTIONS: &str = "CLAUDE.local.md";
pub const FOLDER_RULES: &str = ".agentrules";
/// Where team rules live.
pub const TEAM: &str = ".ai/rules";
const ROOT_RULES: [&str; 3] = [".github/copilot-instructions.md", ".cursorrules", "yuli.md"];

/// Folders of rule files whose frontmatter says where each applies.
pub const COLLECTIONS: [Collection; 4] = [
    Collection {
        folder: ".github/instructions",
        ending: ".instructions.md",
        globs: "applyTo",
        always: Always::Never,
    },
    Collection { folder: ".cursor/rules", ending: ".mdc", globs: "globs", always: Always::If("alwaysApply") },
    Collection { folder: ".claude/rules", ending: ".md", globs: "paths", always: Always::WithoutGlobs },
    Collection { folder: TEAM, ending: ".md", globs: "paths", always: Always::WithoutGlobs },
];

pub struct Collection {
    folder: &'static str,
    pub ending: &'static str,
    /// The frontmatter key that holds the globs.
    globs: &'static str,
    always: Always,
}

/// When a file of a collection applies to everything.
#[derive(Clone, Copy)]
enum Always {
    Never,
    If(&'static str),
    WithoutGlobs,
}

struct Finder<'a> {
    rules: Vec<Rule>,
    warnings: &'a mut Vec<Warning>,
}

/// The rules, and the project's files in order.
pub fn all(sources: &Sources<'_>, warnings: &mut Vec<Warning>) -> (Vec<Rule>, Vec<String>) {
    let mut finder = Finder { rules: Vec::new(), warnings };
    for (folder, path) in [(sources.home(), ".deepcode/AGENTS.md"), (sources.config(), "AGENTS.md")] {
        if let Some(folder) = folder {
            finder.instructions(&folder, path, &Scope::Personal);
        }
    }
    let project = sources.project();
    let files = project_files(project.root(), finder.warnings);
    let folders: BTreeSet<_> = files.iter().filter_map(|file| owning_folder(file)).chain([""]).collect();
    for folder in folders {
        if finder.is_full() {
            break;
        }
        finder.folder(&project, folder);
    }
    if finder.is_full() {
        finder.warnings.push(Warning::new(".", format!("only the first {MAX_RULES} rule files were read")));
    }
    (finder.rules, files)
}

/// The files and folders at a project's root that hold rules.
pub fn places() -> impl Iterator<Item = &'static str> {
    let files = INSTRUCTIONS.into_iter().chain([LOCAL_INSTRUCTIONS, FOLDER_RULES]).chain(ROOT_RULES);
    files.chain(COLLECTIONS.iter().map(|collection| collection.folder))
}

impl Finder<'_> {
    /// Reads a folder's rules from the weakest to the strongest.
    fn folder(&mut self, project: &Folder, folder: &str) {
        let scope = Scope::Folder(folder.to_owned());
        let mut candidates = INSTRUCTIONS.iter().map(|name| join(folder, name));
        if let Some(first) = candidates.find(|path| self.instructions(project, path, &scope)) {
            for path in candidates {
                let source = project.real_source(&path);
                if self.rules.iter().all(|rule| rule.source != source) {
                    self.plain(project, &path, &Scope::Unused(format!("{first} comes first")));
                }
            }
        }
        self.instructions(project, &join(folder, LOCAL_INSTRUCTIONS), &scope);
        for name in ROOT_RULES.iter().filter(|_| folder.is_empty()) {
            self.plain(project, name, &scope);
        }
        for collection in &COLLECTIONS {
            for path in project.files(&join(folder, collection.folder), self.warnings) {
                self.collected(project, folder, &path, collection);
            }
        }
        self.plain(project, &join(folder, FOLDER_RULES), &scope);
    }

    fn plain(&mut self, from: &Folder, path: &str, scope: &Scope) {
        if let Some(text) = from.optional(path, self.warnings) {
            self.add(from.real_source(path), scope.clone(), &text);
        }
    }

    fn collected(&mut self, project: &Folder, folder: &str, path: &str, collection: &Collection) {
        if !path.ends_with(".md") && !path.ends_with(collection.ending) {
            return;
        }
        let Some(text) = project.optional(path, self.warnings) else { return };
        let (scope, body) = match Document::parse(&text) {
            Ok(document) => (collection.scope(folder, path, &document), document.body),
            Err(cause) => (Err(cause.to_string()), text.as_str()),
        };
        let scope = scope.unwrap_or_else(|cause| {
            self.warnings.push(Warning::new(path, format!("applied to every file: {cause}")));
            Scope::Folder(folder.to_owned())
        });
        if self.add(project.real_source(path), scope, body).is_some()
            && let Some(added) = self.rules.last_mut()
        {
            added.is_main = false;
        }
    }

    /// Reads a file that may import others, and says whether it added any rule.
    fn instructions(&mut self, from: &Folder, path: &str, scope: &Scope) -> bool {
        let Some(text) = from.optional(path, self.warnings) else { return false };
        let before = self.rules.len();
        self.with_imports(from, path, &text, scope, &mut BTreeMap::new());
        self.rules.len() > before
    }

    /// `seen` maps each file met so far to whether it is still being read, which means that it imports this one.
    fn with_imports(
        &mut self,
        from: &Folder,
        path: &str,
        text: &str,
        scope: &Scope,
        seen: &mut BTreeMap<String, bool>,
    ) {
        let source = from.real_source(path);
        let Some(text) = self.add(source.clone(), scope.clone(), text) else { return };
        seen.insert(source.clone(), true);
        let hops = seen.values().filter(|open| **open).count();
        for mention in markdown::mentions(&text) {
            let target = join(split(path).0, mention);
            let outside = mention.starts_with(['/', '~']);
            let cause = match seen.get(&from.real_source(&target)) {
                Some(true) => "it leads back to a file that imports it".to_owned(),
                Some(false) => continue,
                None => match if outside { Err(Unreadable::Outside) } else { from.text(&target) } {
                    // `@types/node` and `@someone` are not meant as files.
                    Err(Unreadable::Absent | Unreadable::NotAFile) if !names_a_file(mention) => continue,
                    Err(cause) => cause.to_string(),
                    Ok(_) if hops > MAX_IMPORT_HOPS => format!("imports go at most {MAX_IMPORT_HOPS} deep"),
                    Ok(imported) => {
                        self.with_imports(from, &target, &imported, scope, seen);
                        continue;
                    }
                },
            };
            self.warnings.push(Warning::new(&source, format!("@{mention} was not imported: {cause}")));
        }
        seen.insert(source, false);
    }

    /// Adds a rule unless it is empty, and returns its text.
    fn add(&mut self, source: String, scope: Scope, text: &str) -> Option<String> {
        let theirs = markdown::around_own_section(text).map(|(before, after)| [before, after].concat());
        let text = theirs.as_deref().unwrap_or(text);
        // Twice the budget leaves room for comments, and still shows that the rule is too long.
        let text = markdown::without_comments(&text[..text.floor_char_boundary(2 * BUDGET)]);
        if text.is_empty() || self.is_full() {
            return None;
        }
        let is_main = matches!(&scope, Scope::Folder(folder) if folder.is_empty());
        self.rules.push(Rule { source, scope, text: text.clone(), is_main });
        Some(text)
    }

    fn is_full(&self) -> bool {
        self.rules.len() >= MAX_RULES
    }
}

impl Collection {
    pub fn scope(&self, folder: &str, path: &str, document: &Document<'_>) -> Result<Scope, String> {
        let globs = document.list(self.globs).unwrap_or_default();
        match self.always {
            _ if !path.ends_with(self.ending) => {
                Ok(Scope::Unused(format!("its name does not end in {}", self.ending)))
            }
            Always::If(key) if document.flag(key) => Ok(Scope::Folder(folder.to_owned())),
            Always::If(_) | Always::Never if globs.is_empty() => {
                let Some(description) = document.text("description") else {
                    return Ok(Scope::Unused(format!("it has no `{}` and no `description`", self.globs)));
                };
                let stem = split(path).1.trim_end_matches(self.ending);
                let place = if folder.is_empty() { String::new() } else { format!("In {folder}/: ") };
                Ok(Scope::Described {
                    name: slug(&format!("rule {folder} {stem}"), MAX_NAME),
                    description: text::one_line(&(place + &description), MAX_DESCRIPTION),
                })
            }
            _ => Scope::globs(folder, globs).map_err(|cause| cause.to_string()),
        }
    }
}

/// The folder that `file` may give rules to.
pub fn owning_folder(file: &str) -> Option<&str> {
    let markers = INSTRUCTIONS.into_iter().chain([LOCAL_INSTRUCTIONS, FOLDER_RULES]);
    let markers = markers.chain([".github", ".cursor", ".claude", ".ai"]);
    let mut at = 0_usize;
    for name in file.split('/') {
        if markers.clone().any(|marker| marker == name) {
            return Some(&file[..at.saturating_sub(1)]);
        }
        at += name.len() + 1;
    }
    None
}

fn names_a_file(mention: &str) -> bool {
    mention.starts_with('.') || [".md", ".mdc", ".txt"].iter().any(|ending| mention.ends_with(ending))
}

/// Every file and link. In a working copy that leaves out what git ignores, as a snapshot of it does.
pub fn project_files(root: &Path, warnings: &mut Vec<Warning>) -> Vec<String> {
    let mut walk = WalkBuilder::new(root);
    let in_git = root.join(".git").exists();
    walk.standard_filters(false).git_ignore(in_git).git_exclude(in_git);
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| entry.file_name() != ".git").build() {
        match entry {
            Ok(entry) if entry.file_type().is_some_and(|kind| kind.is_dir()) => {}
            Ok(entry) => {
                files.extend(entry.path().strip_prefix(root).map(|path| path.to_string_lossy().into_owned()))
            }
            Err(error) => warnings.push(Warning::new(".", format!("not searched for rules: {error}"))),
        }
    }
    files.sort_unstable();
    files
}
