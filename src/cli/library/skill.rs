//! `nightcrew skill`

use std::path::PathBuf;

use serde_json::json;

use super::{Force, print_installed};
use crate::app::library::{self, evolve, skills};
use crate::cli::output::table;
use crate::cli::{App, LibraryFlags, Outcome, Output, SettingFlags};
use crate::domain::spec::MissionId;
use crate::knowledge::skills::{FILE, MAX_NAME, Skill};
use crate::knowledge::{Skills, slug};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    flags: LibraryFlags,
}

#[derive(clap::Subcommand)]
enum Action {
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
    Evolve(Evolve),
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

#[derive(clap::Args)]
struct Evolve {
    /// The project skill to write or improve
    #[arg(default_value = "project-playbook", value_parser = skill_name)]
    name: String,
    /// A finished mission to learn from [default: the last ten]
    #[arg(long = "mission", value_name = "ID")]
    missions: Vec<MissionId>,
    #[command(flatten)]
    flags: SettingFlags,
}

impl Args {
    pub async fn run(self, app: &App, output: Output) -> Outcome {
        let settings = app.settings(&self.flags)?;
        let load = || library::load(app, &settings, Skills::load);
        match self.action {
            Action::List => {
                let (skills, warnings) = load();
                let row = |skill: &Skill| {
                    [skill.name.clone(), skill.origin.to_string(), text::one_line(&skill.description, 100)]
                };
                let listed = json!({"skills": skills.all().collect::<Vec<_>>(), "warnings": warnings});
                output.print(&listed, table(skills.all().map(row)))
            }
            Action::Show { name, file } => {
                let (skills, _) = load();
                let skill = skills.require(&name)?;
                let text = skill.text(file.as_deref().unwrap_or(FILE))?;
                let (files, _) = app.collect_warnings(|warnings| skill.files(warnings));
                let shown = super::extended(skill, [("files", json!(files)), ("text", json!(text))]);
                output.print(&shown, &text)
            }
            Action::Duplicate { name, new_name, target } => {
                let copy = skills::duplicate(
                    app,
                    &load().0,
                    &name,
                    new_name.as_deref(),
                    target.project,
                    target.force.force,
                )?;
                print_installed(output, &copy)
            }
            Action::Import { path, target } => print_installed(
                output,
                &skills::import(app, &load().0, &path, target.project, target.force.force)?,
            ),
            Action::Remove { name } => {
                let path = skills::remove(app, &settings, &load().0, &name)?;
                output.print(&json!({"removed": name}), format_args!("removed {path}"))
            }
            Action::Evolve(Evolve { name, missions, flags }) => {
                let (path, ids, cost) = evolve::run(app, &name, &missions, &flags).await?;
                let text = format!(
                    "Wrote {path} from {}, for {cost}. Read it before you commit it; `nightcrew skill rollback` undoes it.",
                    text::count(ids.len(), "mission")
                );
                output.print(&json!({"written": [path], "missions": ids, "cost_usd": cost}), text)
            }
            Action::Rollback { name, force } => {
                let (name, is_restored) = evolve::roll_back(app, name.as_deref(), force)?;
                let outcome = if is_restored { "restored" } else { "removed" };
                output.print(&json!({"name": name, "outcome": outcome}), format_args!("{outcome} {name}"))
            }
            Action::Reload => {
                let (skills, mut problems) = load();
                let remarks = skills.remarks.iter().chain(&skills.partly_used);
                problems.extend(remarks.inspect(|remark| app.warn(remark)).cloned());
                let loaded = skills.all().count();
                let summary = format!(
                    "{} loaded, {}",
                    text::count(loaded, "skill"),
                    text::count(problems.len(), "problem")
                );
                output.print(&json!({"skill_count": loaded, "warnings": problems}), summary)
            }
        }
    }
}

fn skill_name(name: &str) -> Result<String, &'static str> {
    let valid = !name.is_empty() && slug(name, MAX_NAME) == name;
    valid.then(|| name.to_owned()).ok_or("a skill's name is lower-case words joined by `-`")
}
