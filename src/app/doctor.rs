//! Checks all that a run needs, without calling a model or running the project's code.

use std::fmt::Display;
use std::fs;

use serde::Serialize;

use super::library::unused;
use super::{App, Flags};
use crate::hooks;
use crate::mission::Models;
use crate::model::Checked;
use crate::project::Project;
use crate::settings::Settings;
use crate::workspace::{self, Containment, Purpose, WorkspaceFactory};

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Status,
    pub detail: String,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// A run would start, but give less than it could.
    Warning,
    Problem,
}

/// The checks that go beyond reading files.
#[derive(Clone, Copy)]
pub struct Options {
    /// Asks each model's provider about the credential and the name.
    pub online: bool,
}

pub async fn run(app: &App, flags: &Flags, options: Options) -> Vec<Check> {
    let mut checks = vec![repository(app).await];
    match app.settings(flags) {
        Ok(settings) => checks.extend(with_settings(app, &settings, options).await),
        Err(error) => checks.push(Check::new("settings", Status::Problem, error)),
    }
    checks
}

impl Check {
    fn new(name: &'static str, status: Status, detail: impl Display) -> Self {
        Self { name, status, detail: detail.to_string() }
    }
}

async fn with_settings(app: &App, settings: &Settings, options: Options) -> Vec<Check> {
    let project = Project::detect(app.root_or_directory(), settings);
    let mut checks = vec![Check::new("settings", Status::Ok, "valid")];
    checks.extend(models(app, settings, options.online).await);
    checks.push(match project.test {
        Some(_) => Check::new("project", Status::Ok, project.describe()),
        None => Check::new(
            "project",
            Status::Warning,
            format!("{}; set `test`, or nothing is verified", project.describe()),
        ),
    });
    match Containment::probe(settings, &app.environment, app.root_or_directory()) {
        Ok(containment) => {
            let status = if containment.is_whole() { Status::Ok } else { Status::Warning };
            checks.push(Check::new("sandbox", status, containment.explain()));
            let tried = commands(app, settings, &project).await;
            checks.push(tried.unwrap_or_else(|failure| Check::new("commands", Status::Problem, failure)));
        }
        Err(error) => checks.push(Check::new("sandbox", Status::Problem, error)),
    }
    checks.push(hooks(app, settings));
    checks.extend(agent_files(app, settings));
    checks
}

/// Finding the repository also checks git's version.
async fn repository(app: &App) -> Check {
    match app.checkout().await {
        Ok(checkout) => {
            let branch = checkout.branch().unwrap_or("a detached HEAD");
            Check::new("repository", Status::Ok, format!("{} on {branch}", checkout.root().display()))
        }
        Err(failure) => Check::new("repository", Status::Problem, failure),
    }
}

async fn models(app: &App, settings: &Settings, online: bool) -> Vec<Check> {
    let models = match Models::new(settings, &app.environment) {
        Ok(models) => models,
        Err(error) => return vec![Check::new("model", Status::Problem, error)],
    };
    let mut checks = vec![match models.warnings().next() {
        Some(warning) => Check::new("model", Status::Warning, warning),
        None => Check::new("model", Status::Ok, format!("{} (not called)", models.usual().name())),
    }];
    for model in models.all().filter(|_| online) {
        let (status, detail) = match model.check().await {
            Ok(Checked::Fully) => (Status::Ok, "the credential and the name are accepted".to_owned()),
            Ok(Checked::Partly(limit)) => (Status::Warning, limit),
            Err(failure) => (Status::Problem, failure.to_string()),
        };
        checks.push(Check::new("provider", status, format!("{}: {detail}", model.name())));
    }
    checks
}

/// Looks for the build tools as an agent's shell would, from an empty worktree.
async fn commands(
    app: &App,
    settings: &Settings,
    project: &Project,
) -> Result<Check, Box<dyn std::error::Error>> {
    let places = workspace::Places { checkout: app.root_or_directory(), readable: Vec::new() };
    let factory = WorkspaceFactory::new(settings, &app.environment, places, project)?;
    let scratch = tempfile::tempdir()?;
    let worktree = scratch.path().join("worktree");
    fs::create_dir(&worktree)?;
    let workspace = factory.workspace(&worktree, &scratch.path().join("own"), 0, Purpose::Agents).await?;
    let programs = [&["git"], &project.programs[..]].concat();
    for program in &programs {
        if !workspace.shell(&format!(r#": < "$(command -v {program})""#)).run().await?.success() {
            let remedy = "install it on PATH, open its folder with `allow-read`, or set `setup` and `test`";
            return Ok(Check::new("commands", Status::Problem, format!("cannot run `{program}`: {remedy}")));
        }
    }
    Ok(Check::new("commands", Status::Ok, format!("can run {}", programs.join(", "))))
}

fn hooks(app: &App, settings: &Settings) -> Check {
    let hooks = app.hooks(settings);
    let guards = format!("{} of {} built-in guards", hooks.guards.len(), hooks::Kind::ALL.len());
    let own = hooks.commands.iter().map(|hook| hook.name.clone());
    Check::new("hooks", Status::Ok, Vec::from_iter([guards].into_iter().chain(own)).join(", "))
}

/// One warning for each file that is meant for coding agents and would not be used as it stands.
fn agent_files(app: &App, settings: &Settings) -> impl Iterator<Item = Check> {
    unused::agent_files(app, settings)
        .into_iter()
        .map(|file| Check::new("agent-files", Status::Warning, file))
}
