//! Writes the settings file and a CI workflow, or sets up other coding agents.

use std::path::Path;

use serde_json::json;

use super::{App, Error, Result, library, settings_files};
use crate::knowledge::peers::Peer;
use crate::knowledge::{Warning, write_beneath};
use crate::project::Project;
use crate::settings::{PROJECT_FILE, yaml};

pub const GITLAB_FILE: &str = ".gitlab-ci.yml";

macro_rules! examples {
    ($($name:literal $file:literal $description:literal,)+) => {
        [$(($name, $description, include_str!(concat!("../../examples/", $file, ".yml")))),+]
    };
}

/// The name, description and text of each example workflow.
pub const EXAMPLES: [(&str, &str, &str); 8] = examples! {
    "review" "github/review" "GitHub: review every pull request",
    "comment" "github/comment" "GitHub: take commands from comments and labels",
    "schedule" "github/schedule" "GitHub: a weekly refactor",
    "split" "github/split" "GitHub: work in a read-only job, and publish from another",
    "fork" "github/fork" "GitHub: review a fork's pull request once it is labelled",
    "database" "github/database" "GitHub: review with a database and a private package index",
    "gitlab" "gitlab/nightcrew" "GitLab: reviews, and scheduled or manual missions",
    "gitea" "gitea/nightcrew" "Gitea and Forgejo: reviews and commands",
};

/// Returns the paths of the settings file and the workflow, each with whether it was written. Nothing is overwritten.
pub fn run(app: &App, example: Option<&str>) -> Result<[(String, bool); 2]> {
    let root = app.root()?;
    let project = Project::detect(root, &app.resolve(settings_files::project_layer(root)?)?);
    let example = example.unwrap_or_else(|| default_example(root));
    let found = EXAMPLES.iter().find(|(name, ..)| *name == example);
    let (.., workflow) = found.ok_or_else(|| Error::usage(format!("there is no example named {example}")))?;
    let create = |path: String, text: &str| {
        let is_new = root.join(&path).symlink_metadata().is_err();
        if is_new {
            write_beneath(root, &path, text.as_bytes())
                .map_err(|error| Error::could_not_run(format!("cannot write {path}: {error}")))?;
        }
        Ok::<_, Error>((path, is_new))
    };
    Ok([
        create(PROJECT_FILE.into(), &settings_text(&project)?)?,
        create(workflow_path(root, example), workflow)?,
    ])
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
    let origin =
        git2::Config::open(&root.join(".git/config")).and_then(|it| it.get_string("remote.origin.url"));
    let origin = origin.unwrap_or_default().to_lowercase();
    let is_on = |host| !origin.contains("github.com") && origin.contains(host);
    if has(GITLAB_FILE) || is_on("gitlab") {
        "gitlab"
    } else if has(".gitea") || has(".forgejo") || ["gitea", "forgejo", "codeberg.org"].into_iter().any(is_on)
    {
        "gitea"
    } else {
        "review"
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
        name => format!(".github/workflows/nightcrew-{name}.yml"),
    }
}

fn settings_text(project: &Project) -> Result<String> {
    let entry = |name: &str, command: &Option<String>| match command {
        Some(command) => yaml::write(&json!({name: command})).map_err(Error::could_not_run),
        None => Ok(format!("# {name}: none was detected\n")),
    };
    Ok(format!(
        "# nightcrew's settings for this repository. `nightcrew run --help` lists them all.\n\n\
         # Prepares each worktree.\n{}\n# Must pass before a mission counts as finished.\n{}",
        entry("setup", &project.setup)?,
        entry("test", &project.test)?,
    ))
}
