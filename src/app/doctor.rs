//! Checks all that a run needs, without spending.

use std::fmt::Display;
use std::fs;

use serde::Serialize;

use super::library::unused;
use super::mission::{run_config, scratch};
use super::{App, Flags, settings_files};
use crate::domain::test_report::Gate;
use crate::hooks;
use crate::mission::Models;
use crate::model::Checked;
use crate::project::Project;
use crate::settings::{Checks, Settings};
use crate::verify::{Command, CommandResult, Health};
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
    /// Runs `setup`, the tests and the checks.
    pub run: bool,
}

pub async fn run(app: &App, flags: &Flags, options: Options) -> Vec<Check> {
    let mut checks = vec![repository(app).await];
    match app.settings(flags) {
        Ok(settings) => checks.extend(with_settings(app, &settings, options).await),
        Err(error) => checks.push(Check::new("settings", Status::Problem, error)),
    }
    let can_run = checks
        .iter()
        .all(|check| check.status != Status::Problem || matches!(check.name, "model" | "provider"));
    if options.run && can_run {
        let ran = baseline(app, flags).await;
        checks.extend(ran.unwrap_or_else(|error| vec![Check::new("setup", Status::Problem, error)]));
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
        None => {
            let otherwise = if project.shortfall().is_some() {
                "the `setup` agent is asked for one"
            } else {
                "nothing is verified"
            };
            Check::new(
                "project",
                Status::Warning,
                format!("{}; set `test`, or {otherwise}", project.describe()),
            )
        }
    });
    checks.extend(
        project
            .checks
            .iter()
            .map(|(name, command)| Check::new("checks", Status::Ok, format!("{name}: `{command}`"))),
    );
    checks.extend(project.gaps.iter().map(|gap| Check::new("not-covered", Status::Warning, gap)));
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
    // Without a `setup`, nothing will install what the tests need.
    workspace.check_tools(project.setup.is_none()).await?;
    Ok(Check::new(
        "commands",
        Status::Ok,
        format!("can run {}", [&["git"], &project.programs[..]].concat().join(", ")),
    ))
}

/// Runs the project's commands on the working copy as a mission would see it.
async fn baseline(app: &App, flags: &Flags) -> super::Result<Vec<Check>> {
    let layer = app.given(flags)?.over(settings_files::project_layer(app.root()?)?);
    let (mission, _folder) = scratch::start(app, run_config(app, layer)?).await?;
    app.note("Running setup, the tests and the checks…");
    let requires_checks = matches!(mission.settings().checks, Checks::Run(_));
    let check = |CommandResult { command, health, detail }| {
        let status = match (health, &command) {
            (Health::Works, _) => Status::Ok,
            (Health::Red, Command::Check(_)) => Status::Warning,
            (Health::Broken, Command::Check(_)) if !requires_checks => Status::Warning,
            (Health::Red, _) if mission.settings().gate == Gate::NoNewFailures => Status::Warning,
            _ => Status::Problem,
        };
        let detail = mission.recorder.redactor.apply(detail.trim_end());
        match command {
            Command::Setup => Check::new("setup", status, detail),
            Command::Test => Check::new("test", status, detail),
            Command::Check(name) => Check::new("check", status, format!("{name}: {detail}")),
        }
    };
    Ok(mission.baseline().await?.into_iter().map(check).collect())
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
