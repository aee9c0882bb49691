//! `nightcrew skill`

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::library::{self, Force, answer};
use super::output::table;
use super::{Failure, Invocation, LibraryFlags, Outcome, evolve};
use crate::knowledge::skills::install::Import;
use crate::knowledge::skills::{self, Origin, Skill};
use crate::knowledge::{FileSet, Prompts, Skills, Warning, file_set, prompts};
use crate::settings::Settings;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
    #[command(flatten)]
    flags: LibraryFlags,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the skills that agents can use
    List,
    /// Print a skill, or one of its files
    Show { name: String, file: Option<String> },
    /// Make an editable copy of a skill
    Duplicate {
        name: String,
        /// [default: the same name, so that the copy takes its place]
        new_name: Option<String>,
        #[command(flatten)]
        target: Target,
    },
    /// Import SKILL.md, PROMPT.md, a Claude Code command, a Copilot .prompt.md, or a folder or zip of them
    Import {
        path: PathBuf,
        #[command(flatten)]
        target: Target,
    },
    /// Delete one of your skills, or an imported base prompt
    Remove { name: String },
    /// Scan every skill folder again and report every problem
    Reload,
    /// Have the model distil finished missions into a project skill
    Evolve(evolve::Args),
    /// Undo the latest `skill evolve`
    Rollback {
        name: Option<String>,
        /// Also if the skill was edited since
        #[arg(long)]
        force: bool,
    },
}

#[derive(clap::Args)]
struct Target {
    /// Put skills in the project's .agents/skills, not in the config folder
    #[arg(long)]
    project: bool,
    #[command(flatten)]
    force: Force,
}

impl Args {
    pub async fn run(self, invocation: &Invocation) -> Outcome {
        let settings = invocation.settings(&self.flags)?;
        let load = || library::load(invocation, &settings, Skills::load);
        match self.verb {
            Verb::List => {
                let (skills, warnings) = load();
                let row = |skill: &Skill| {
                    [skill.name.clone(), skill.origin.to_string(), text::one_line(&skill.description, 100)]
                };
                let listed = json!({"skills": skills.all().collect::<Vec<_>>(), "warnings": warnings});
                answer(invocation, &listed, table(skills.all().map(row)))
            }
            Verb::Show { name, file } => {
                let (skills, _) = load();
                let skill = skills.require(&name)?;
                let text = skill.text(file.as_deref().unwrap_or(skills::FILE))?;
                let (files, _) = library::warning(invocation, |warnings| skill.files(warnings));
                let shown = library::extended(skill, [("files", json!(files)), ("text", json!(text))]);
                answer(invocation, &shown, &text)
            }
            Verb::Duplicate { name, new_name, target } => {
                let (skills, _) = load();
                let skill = skills.require(&name)?;
                let name = new_name.as_ref().unwrap_or(&skill.name);
                let (copy, warnings) = library::warning(invocation, |warnings| {
                    skill
                        .duplicate(name, warnings)
                        .inspect(|copy| target.check_names(copy, &skills, warnings))
                });
                let (folder, copy) = (target.folder(invocation)?, copy?);
                target.force.replace(invocation, &[(&folder, &copy)], &copy.leftovers(&folder), &warnings)
            }
            Verb::Import { path, target } => import(invocation, &path, &target, &load().0),
            Verb::Remove { name } => remove(invocation, &settings, &load().0, &name),
            Verb::Evolve(args) => args.run(invocation).await,
            Verb::Rollback { name, force } => evolve::roll_back(invocation, name.as_deref(), force),
            Verb::Reload => {
                let (skills, mut problems) = load();
                skills.remarks.iter().for_each(|remark| invocation.output.warn(remark));
                problems.extend_from_slice(&skills.remarks);
                let loaded = skills.all().count();
                let summary = format!(
                    "{} loaded, {}",
                    text::count(loaded, "skill"),
                    text::count(problems.len(), "problem")
                );
                answer(invocation, &json!({"skill_count": loaded, "warnings": problems}), summary)
            }
        }
    }
}

impl Target {
    fn folder(&self, invocation: &Invocation) -> Result<PathBuf, Failure> {
        if self.project {
            return Ok(skills::folder_in(invocation.root_or_directory())?);
        }
        Ok(library::config_dir(invocation)?.join(skills::IN_CONFIG))
    }

    fn check_names(&self, new: &FileSet, loaded: &Skills, warnings: &mut Vec<Warning>) {
        if !self.project {
            warnings.extend(loaded.overshadow(new));
        }
    }
}

fn import(invocation: &Invocation, path: &Path, target: &Target, loaded: &Skills) -> Outcome {
    let real = path.canonicalize().unwrap_or_default();
    let named_by =
        if real.extension().is_some_and(|ending| ending == "md") { real.parent() } else { Some(&*real) };
    let origin = named_by.and_then(Path::file_stem).unwrap_or_default().to_string_lossy();
    let (import, warnings) = library::warning(invocation, |warnings| {
        let import = FileSet::read(path, warnings).map(|found| Import::from(&found, &origin, warnings));
        import.inspect(|import| target.check_names(&import.skills, loaded, warnings))
    });
    let Import { skills, prompts } = import?;
    if skills.paths().chain(prompts.paths()).next().is_none() {
        return Err(Failure::usage(format!(
            "{} holds no skill, prompt or command to import",
            path.display()
        )));
    }
    if target.project && prompts.paths().next().is_some() {
        return Err(Failure::usage(format!(
            "nothing was imported: {} holds a base prompt, which applies to all your repositories; \
             leave out --project, or make it this project's rule with `nightcrew rule import`",
            path.display()
        )));
    }
    let (folder, base) = (target.folder(invocation)?, library::config_dir(invocation)?.join(prompts::BASE));
    // A lone file says nothing of the files that belong beside it.
    let leftovers =
        if path.is_dir() || file_set::is_archive(path) { skills.leftovers(&folder) } else { Vec::new() };
    target.force.replace(invocation, &[(&folder, &skills), (&base, &prompts)], &leftovers, &warnings)
}

fn remove(invocation: &Invocation, settings: &Settings, skills: &Skills, name: &str) -> Outcome {
    let own = skills.get(name).filter(|skill| matches!(skill.origin, Origin::Project | Origin::Personal));
    let (path, removed) = if let Some(folder) = own.and_then(Skill::folder) {
        let removed = fs::remove_dir_all(&folder);
        (folder, removed)
    } else if library::load(invocation, settings, Prompts::load).0.is_base(name) {
        let file = library::config_dir(invocation)?.join(prompts::BASE).join(format!("{name}.md"));
        let removed = fs::remove_file(&file);
        (file, removed)
    } else {
        let remedy = match skills.require(name)?.origin {
            Origin::Plugin => "belongs to a plugin; `nightcrew plugin remove` takes its skills away",
            _ => "is built in and read-only; `library: custom` leaves the built-in skills out",
        };
        return Err(Failure::usage(format!("the skill {name} {remedy}")));
    };
    let path = path.display().to_string();
    removed.map_err(|error| Failure::could_not_run(format!("cannot remove {path}: {error}")))?;
    answer(invocation, &json!({"removed": name}), format_args!("removed {path}"))
}
