//! Rule files that commands add to a project: the starter, the built-in packs, and imports.

use std::path::Path;

use include_dir::{Dir, include_dir};
use serde_json::json;

pub use super::discover::TEAM;
use super::{Scope, discover};
use crate::knowledge::folder::{beneath, join, split};
use crate::knowledge::frontmatter::Document;
use crate::knowledge::{FileSet, Warning, markdown_in, slug};

const STARTER: &str = "\
<!--
Rules that every agent follows in this folder and below. Comments like this one are not sent.
Write what a newcomer could not tell from the code, one short, checkable rule to a line:

- Run `make lint` before you finish.
- Files in `generated/` come from `make codegen`. Never edit them.
-->
";

static PACKS: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/rules");

/// An `.agentrules` for `folder` that says nothing to agents yet.
pub fn starter(folder: &str) -> FileSet {
    FileSet::of(join(folder, discover::FOLDER_RULES), STARTER)
}

/// The built-in packs' names and files.
pub fn packs() -> impl Iterator<Item = (&'static str, &'static str)> {
    markdown_in(&PACKS)
}

/// The packs for every project, and those for the languages of this one.
pub fn recommended(project: &Path, warnings: &mut Vec<Warning>) -> Vec<(&'static str, &'static str)> {
    let files = discover::project_files(project, warnings);
    let files: Vec<_> = files.iter().map(String::as_str).collect();
    let applies = |text: &str| {
        let globs = Document::parse(text).ok().and_then(|pack| pack.list("paths")).unwrap_or_default();
        Scope::globs("", globs).is_ok_and(|scope| scope.covers_any(&files))
    };
    packs().filter(|(_, text)| applies(text)).collect()
}

/// Turns rule files of any dialect into team rules that apply to the same files.
pub fn import(found: &FileSet, project: &Path, warnings: &mut Vec<Warning>) -> FileSet {
    // Archives are often wrapped in one folder that means nothing to the project.
    let top = found.paths().next().and_then(|path| path.split_once('/')).map_or("", |(top, _)| top);
    let wrapped = !top.starts_with('.')
        && !project.join(top).is_dir()
        && found.paths().all(|path| beneath(top, path).is_some());

    let mut rules = FileSet::default();
    for (path, content) in &found.0 {
        let inner = beneath(top, path).filter(|_| wrapped).unwrap_or(path);
        let converted =
            content.text().map_err(|cause| cause.to_string()).and_then(|text| convert(inner, &text));
        match converted {
            Ok((target, _)) if rules.0.contains_key(&target) => {
                warnings.push(Warning::skipped(path, format!("another file is imported as {target}")));
            }
            Ok((target, text)) => rules.add(target, text),
            Err(cause) => warnings.push(Warning::skipped(path, cause)),
        }
    }
    rules
}

fn convert(path: &str, text: &str) -> Result<(String, String), String> {
    let name = split(path).1;
    let collection = discover::COLLECTIONS.iter().find(|collection| name.ends_with(collection.ending));
    let is_plain = [discover::FOLDER_RULES, ".cursorrules"].contains(&name);
    if (collection.is_none() && !is_plain)
        || ["readme.md", "license.md"].contains(&name.to_lowercase().as_str())
    {
        return Err("it is not a rule file".to_owned());
    }
    let folder = discover::owning_folder(path).unwrap_or_default();
    let document = Document::parse(text).map_err(|cause| cause.to_string())?;
    let scope =
        collection.map_or(Ok(Scope::Folder(folder.to_owned())), |it| it.scope(folder, path, &document));
    let paths = match scope? {
        Scope::Unused(reason) => return Err(reason),
        Scope::Described { .. } => {
            return Err("only its description says when it applies; make it a skill".to_owned());
        }
        Scope::Folder(folder) if !folder.is_empty() => vec![join(&globset::escape(&folder), "**")],
        Scope::Globs { folder, globs, .. } if !folder.is_empty() => {
            globs.iter().map(|glob| join(&globset::escape(&folder), &super::anchored(glob))).collect()
        }
        Scope::Globs { globs, .. } => globs,
        Scope::Folder(_) | Scope::Personal => Vec::new(),
    };
    let stem = collection.and_then(|collection| name.strip_suffix(collection.ending)).unwrap_or(name);
    let target = format!("{TEAM}/{}.md", slug(&join(folder, stem), 80));
    let head = if paths.is_empty() { String::new() } else { format!("---\npaths: {}\n---\n", json!(paths)) };
    Ok((target, format!("{head}{}\n", document.body)))
}
