//! Copies, imports and removes skills.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Installed, install, load};
use crate::app::{App, Error, Result};
use crate::knowledge::skills::install::Import;
use crate::knowledge::skills::{self, Origin, Skill};
use crate::knowledge::{FileSet, Prompts, Skills, file_set, prompts};
use crate::settings::Settings;

/// With `in_project` the copy goes to the project, and else to the config folder.
pub fn duplicate(
    app: &App,
    loaded: &Skills,
    name: &str,
    new_name: Option<&str>,
    in_project: bool,
    force: bool,
) -> Result<Installed> {
    let skill = loaded.require(name)?;
    let (copy, warnings) = app.collect_warnings(|warnings| {
        let copy = skill.duplicate(new_name.unwrap_or(&skill.name), warnings);
        copy.inspect(|copy| warnings.extend(loaded.shadowed_by_project(copy).filter(|_| !in_project)))
    });
    let (folder, copy) = (folder(app, in_project)?, copy?);
    install(app, &[(&folder, &copy)], &copy.leftovers(&folder), force, warnings)
}

fn folder(app: &App, in_project: bool) -> Result<PathBuf> {
    Ok(if in_project {
        skills::folder_in(app.root_or_directory())?
    } else {
        app.config_dir()?.join(skills::IN_CONFIG)
    })
}

pub fn import(app: &App, loaded: &Skills, path: &Path, in_project: bool, force: bool) -> Result<Installed> {
    let real = path.canonicalize().unwrap_or_default();
    let named_by =
        if real.extension().is_some_and(|ending| ending == "md") { real.parent() } else { Some(&*real) };
    let origin = named_by.and_then(Path::file_stem).unwrap_or_default().to_string_lossy();
    let (import, warnings) = app.collect_warnings(|warnings| {
        let import = FileSet::read(path, warnings).map(|found| Import::from(&found, &origin, warnings));
        import.inspect(|it| warnings.extend(loaded.shadowed_by_project(&it.skills).filter(|_| !in_project)))
    });
    let Import { skills, prompts } = import?;
    if skills.paths().chain(prompts.paths()).next().is_none() {
        return Err(Error::usage(format!("{} holds no skill, prompt or command to import", path.display())));
    }
    if in_project && prompts.paths().next().is_some() {
        return Err(Error::usage(format!(
            "nothing was imported: {} holds a base prompt, which applies to all your repositories; \
             leave out --project, or make it this project's rule with `nightcrew rule import`",
            path.display()
        )));
    }
    let (folder, base) = (folder(app, in_project)?, app.config_dir()?.join(prompts::BASE));
    // A lone file says nothing of the files that belong beside it.
    let leftovers =
        if path.is_dir() || file_set::is_archive(path) { skills.leftovers(&folder) } else { Vec::new() };
    install(app, &[(&folder, &skills), (&base, &prompts)], &leftovers, force, warnings)
}

/// Returns the path that was removed.
pub fn remove(app: &App, settings: &Settings, skills: &Skills, name: &str) -> Result<String> {
    let own = skills.get(name).filter(|skill| matches!(skill.origin, Origin::Project | Origin::Personal));
    let (path, removed) = if let Some(path) = own.and_then(Skill::path) {
        let removed = if path.is_dir() { fs::remove_dir_all(&path) } else { fs::remove_file(&path) };
        (path, removed)
    } else if load(app, settings, Prompts::load).0.is_base(name) {
        let file = app.config_dir()?.join(prompts::BASE).join(format!("{name}.md"));
        let removed = fs::remove_file(&file);
        (file, removed)
    } else {
        let remedy = match skills.require(name)?.origin {
            Origin::Plugin => "belongs to a plugin; `nightcrew plugin remove` takes its skills away",
            _ => "is built in and read-only; `library: custom` leaves the built-in skills out",
        };
        return Err(Error::usage(format!("the skill {name} {remedy}")));
    };
    let path = path.display().to_string();
    removed.map_err(|error| Error::could_not_run(format!("cannot remove {path}: {error}")))?;
    Ok(path)
}
