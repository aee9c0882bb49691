//! Writes the settings file and a CI workflow, or sets up other coding agents.

mod toolchains;

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::{Value, json};

use super::mission::{Run, RunOptions, RunResult, run_config, scratch, with_models};
use super::{App, Error, ErrorKind, Flags, Result, library, settings_files};
use crate::domain::commands::Commands;
use crate::domain::spec::{Assignment, Scope};
use crate::knowledge::peers::Peer;
use crate::knowledge::{Warning, write_beneath};
use crate::mission::CommandsSource;
use crate::project::Project;
use crate::settings::{PROJECT_FILE, Step, yaml};

pub const GITLAB_FILE: &str = ".gitlab-ci.yml";

macro_rules! examples {
    ($($name:literal $file:literal $description:literal,)+) => {
        [$(($name, $description, include_str!(concat!("../../../examples/", $file, ".yml")))),+]
    };
}

/// The name, description and text of each example workflow.
pub const EXAMPLES: [(&str, &str, &str); 9] = examples! {
    "github" "github/nightcrew" "GitHub: reviews, commands, revisions and repairs",
    "review" "github/review" "GitHub: review every pull request",
    "comment" "github/comment" "GitHub: take commands from comments and labels",
    "schedule" "github/schedule" "GitHub: a weekly refactor",
    "split" "github/split" "GitHub: work in a read-only job, and publish from another",
    "fork" "github/fork" "GitHub: review a fork's pull request when a maintainer asks",
    "database" "github/database" "GitHub: review with a database and a private package index",
    "gitlab" "gitlab/nightcrew" "GitLab: reviews, and scheduled or manual missions",
    "gitea" "gitea/nightcrew" "Gitea and Forgejo: reviews, commands, revisions and repairs",
};

/// Returns the paths of the settings file and the workflow, each with whether it was written. Nothing is overwritten,
/// but `proposed` commands are added to a settings file that lacks them.
pub fn run(
    app: &App,
    example: Option<&str>,
    flags: &Flags,
    proposed: Option<Commands>,
) -> Result<[(String, bool); 2]> {
    let (root, settings) = (app.root()?, app.settings(flags)?);
    let project = match &proposed {
        Some(commands) => Project::with_proposal(root, &settings, commands),
        None => Project::detect(root, &settings),
    };
    let example = example.unwrap_or_else(|| default_example(root));
    let found = EXAMPLES.iter().find(|(name, ..)| *name == example);
    let (.., workflow) = found.ok_or_else(|| Error::usage(format!("there is no example named {example}")))?;
    let write = |path: String, text: &str, may_replace: bool| {
        let is_written = may_replace || root.join(&path).symlink_metadata().is_err();
        if is_written {
            write_beneath(root, &path, text.as_bytes())
                .map_err(|error| Error::could_not_run(format!("cannot write {path}: {error}")))?;
        }
        Ok::<_, Error>((path, is_written))
    };
    let text = settings_text(&settings_files::project_text(root)?, &project, proposed.is_some())?;
    let path = workflow_path(root, example);
    let workflow = fit(&toolchains::add_to(workflow, &project), root, &path);
    Ok([write(PROJECT_FILE.into(), &text, proposed.is_some())?, write(path, &workflow, false)?])
}

/// Asks the `setup` agent for commands that work.
pub async fn propose(app: &App, flags: &Flags) -> Result<Commands> {
    let layer = app.given(flags)?.over(settings_files::project_layer(app.root()?)?);
    let mut config = with_models(run_config(app, layer)?, &Assignment::Goal)?;
    if config.settings.test != Step::Detect {
        return Err(Error::usage("`test` is already set; remove it to have the agent propose the commands"));
    }
    (config.scope, config.commands_source) = (Scope::Commands, CommandsSource::Agent);
    let run = Run::begin(app, RunOptions { flags, out: None })?;
    let (mission, _folder) = scratch::start(app, config).await?;
    let RunResult { state, result, .. } = run.execute(&mission).await?;
    result?;
    match (state.proposed, state.stop) {
        (Some(proposed), _) => proposed.commands.ok_or_else(|| {
            Error::new(ErrorKind::Refused, "the agent found no commands that work, so nothing was written")
        }),
        (None, stop) => Err(Error::could_not_run(stop.map(|stop| stop.message).unwrap_or_default())),
    }
}

/// Returns the paths that were written.
pub fn set_up_peers(app: &App, peers: &[Peer]) -> Result<(Vec<String>, Vec<Warning>)> {
    let root = app.root()?;
    let (knowledge, _) = library::load_all(app, &app.settings(&[])?);
    Ok(app.collect_warnings(|warnings| {
        peers.iter().flat_map(|peer| peer.set_up(&knowledge, root, warnings)).collect()
    }))
}

/// The CI files that a repository has say more than its remote's name, which may be anything when self-hosted.
fn default_example(root: &Path) -> &'static str {
    let has = |path| root.join(path).exists();
    let origin = git2::Repository::open(root).and_then(|it| it.config()?.get_string("remote.origin.url"));
    let origin = origin.unwrap_or_default().to_lowercase();
    let is_on = |host| !origin.contains("github.com") && origin.contains(host);
    if has(GITLAB_FILE) || is_on("gitlab") {
        "gitlab"
    } else if has(".gitea") || has(".forgejo") || ["gitea", "forgejo", "codeberg.org"].into_iter().any(is_on)
    {
        "gitea"
    } else if has(".github/workflows/nightcrew-review.yml") {
        // A second workflow would review every pull request twice.
        "review"
    } else {
        "github"
    }
}

fn workflow_path(root: &Path, example: &str) -> String {
    let has_other_pipeline =
        || std::fs::read_to_string(root.join(GITLAB_FILE)).is_ok_and(|it| !it.contains(".nightcrew:"));
    match example {
        "gitlab" if has_other_pipeline() => ".gitlab/nightcrew.yml".into(),
        "gitlab" => GITLAB_FILE.into(),
        "gitea" if root.join(".forgejo").exists() => ".forgejo/workflows/nightcrew.yml".into(),
        "gitea" => ".gitea/workflows/nightcrew.yml".into(),
        "github" => ".github/workflows/nightcrew.yml".into(),
        name => format!(".github/workflows/nightcrew-{name}.yml"),
    }
}

/// Fits the example that goes to `path` to the CI that the repository has.
fn fit(example: &str, root: &Path, path: &str) -> String {
    if path.starts_with(".gitlab/") {
        // Every pipeline has this stage, but one with no other does not run.
        return example.replace("default: test", "default: .post");
    }
    let name_if_ci = |file: std::fs::DirEntry| {
        let text = crate::files::read_text(&file.path()).filter(|text| !text.contains("nightcrew"))?;
        let workflow = yaml::document(&text).ok()?;
        regex::regex!(r#""(pull_request|push)""#).find(&workflow["on"].to_string())?;
        let unnamed = Path::new(path).with_file_name(file.file_name()).to_string_lossy().into_owned();
        Some(workflow["name"].as_str().map_or(unnamed, str::to_owned))
    };
    let files = root.join(path).parent().and_then(|folder| folder.read_dir().ok());
    let names: BTreeSet<_> = files.into_iter().flatten().flatten().filter_map(name_if_ci).collect();
    if names.is_empty() {
        example.to_owned()
    } else {
        example.replace(r#"["CI"]"#, &json!(names).to_string())
    }
}

/// `existing`, followed by the commands that it does not set. Unproven ones that fall short are left to the agent.
fn settings_text(existing: &str, project: &Project, is_proven: bool) -> Result<String> {
    let known = yaml::document(existing).unwrap_or_default();
    let mut text = match existing.trim_end() {
        "" => {
            "# nightcrew's settings for this repository. `nightcrew run --help` lists them all.\n".to_owned()
        }
        existing => format!("{existing}\n"),
    };
    let is_unsure = !is_proven && project.shortfall().is_some();
    for (name, purpose, value) in [
        ("setup", "Prepares each worktree.", json!(project.setup)),
        ("test", "Must pass before a mission counts as finished.", json!(project.test)),
        (
            "checks",
            "Must pass too, unless they already fail.",
            json!((!project.checks.is_empty()).then_some(&project.checks)),
        ),
    ] {
        let entry = match value {
            _ if known.get(name).is_some() => continue,
            Value::Null if is_proven => format!("{name}: off\n"),
            Value::Null => format!("# {name}: none was detected\n"),
            value => {
                let entry = yaml::write(&json!({name: value})).map_err(Error::could_not_run)?;
                // A check that is named must be able to run, which nothing has shown yet.
                let is_active = is_proven || !is_unsure && name != "checks";
                if is_active { entry } else { entry.lines().map(|line| format!("# {line}\n")).collect() }
            }
        };
        text += &format!("\n# {purpose}\n{entry}");
    }
    Ok(text)
}
