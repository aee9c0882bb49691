//! `nightcrew init`

use std::path::Path;

use clap::ValueEnum;
use serde_json::json;

use super::{Exit, Failure, Invocation, LibraryFlags, Outcome, library, sources};
use crate::knowledge::peers::Peer;
use crate::knowledge::write_beneath;
use crate::project::Project;
use crate::settings::{PROJECT_FILE, yaml};

const GITLAB_FILE: &str = ".gitlab-ci.yml";

#[derive(clap::Args)]
pub struct Args {
    /// The CI workflow to write; by default the review for the repository's forge
    #[arg(long, value_name = "NAME")]
    example: Option<Example>,
    /// Instead, set up another coding agent to use the team: rules, skills and the MCP entry
    #[arg(long = "for", value_name = "AGENT", value_delimiter = ',', conflicts_with = "example")]
    peers: Vec<Peer>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Example {
    /// GitHub: review every pull request
    Review,
    /// GitHub: take commands from comments and labels
    Comment,
    /// GitHub: a weekly refactor
    Schedule,
    /// GitHub: work in a read-only job, and publish from another
    Split,
    /// GitHub: review a fork's pull request once it is labelled
    Fork,
    /// GitHub: review with a database and a private package index
    Database,
    /// GitLab: reviews, and scheduled or manual missions
    Gitlab,
    /// Gitea and Forgejo: reviews and commands
    Gitea,
}

impl Args {
    pub fn run(self, invocation: &Invocation) -> Outcome {
        let root = invocation.root()?;
        if !self.peers.is_empty() {
            return set_up_peers(invocation, root, &self.peers);
        }
        let project = Project::detect(root, &invocation.resolve(sources::project_layer(root)?)?);
        let example = self.example.unwrap_or_else(|| Example::suiting(root));
        let (workflow, text) = example.file(root);

        let (mut written, mut kept, mut lines) = (Vec::new(), Vec::new(), Vec::new());
        for (path, text) in [(PROJECT_FILE, &*settings_text(&project)?), (&workflow, text)] {
            if root.join(path).symlink_metadata().is_ok() {
                lines.push(format!("Kept {path} as it is."));
                kept.push(path);
            } else {
                write_beneath(root, path, text.as_bytes())
                    .map_err(|error| Failure::could_not_run(format!("cannot write {path}: {error}")))?;
                lines.push(format!("Wrote {path}."));
                written.push(path);
            }
        }
        if written.contains(&&*workflow) {
            if workflow.starts_with(".gitlab/") {
                lines.push(format!("Add `- local: {workflow}` under `include:` in {GITLAB_FILE}."));
            }
            lines.push("Its first lines name the secrets it needs. Replace OWNER with the account that you take nightcrew from.".into());
        }
        invocation.output.print(&json!({"written": written, "kept": kept}), lines.join("\n"))?;
        Ok(Exit::Success)
    }
}

impl Example {
    /// The CI files that a repository has say more than its remote's name, which may be anything when self-hosted.
    fn suiting(root: &Path) -> Self {
        let has = |path| root.join(path).exists();
        let origin =
            git2::Config::open(&root.join(".git/config")).and_then(|it| it.get_string("remote.origin.url"));
        let origin = origin.unwrap_or_default().to_lowercase();
        let is_on = |host| !origin.contains("github.com") && origin.contains(host);
        if has(GITLAB_FILE) || is_on("gitlab") {
            Self::Gitlab
        } else if has(".gitea")
            || has(".forgejo")
            || ["gitea", "forgejo", "codeberg.org"].into_iter().any(is_on)
        {
            Self::Gitea
        } else {
            Self::Review
        }
    }

    /// Where the example goes, and its text.
    fn file(self, root: &Path) -> (String, &'static str) {
        macro_rules! github {
            ($name:literal) => {
                (
                    concat!(".github/workflows/nightcrew-", $name, ".yml").into(),
                    include_str!(concat!("../../examples/github/", $name, ".yml")),
                )
            };
        }
        match self {
            Self::Review => github!("review"),
            Self::Comment => github!("comment"),
            Self::Schedule => github!("schedule"),
            Self::Split => github!("split"),
            Self::Fork => github!("fork"),
            Self::Database => github!("database"),
            Self::Gitlab => {
                let text = include_str!("../../examples/gitlab/nightcrew.yml");
                let has_other = std::fs::read_to_string(root.join(GITLAB_FILE))
                    .is_ok_and(|it| !it.contains(".nightcrew:"));
                (if has_other { ".gitlab/nightcrew.yml" } else { GITLAB_FILE }.into(), text)
            }
            Self::Gitea => {
                let folder = if root.join(".forgejo").exists() { ".forgejo" } else { ".gitea" };
                (
                    format!("{folder}/workflows/nightcrew.yml"),
                    include_str!("../../examples/gitea/nightcrew.yml"),
                )
            }
        }
    }
}

fn set_up_peers(invocation: &Invocation, root: &Path, peers: &[Peer]) -> Outcome {
    let (knowledge, _) = library::load_all(invocation, &invocation.settings(&LibraryFlags::default())?);
    let (written, warnings) = library::warning(invocation, |warnings| {
        peers.iter().flat_map(|peer| peer.set_up(&knowledge, root, warnings)).collect::<Vec<_>>()
    });
    let lines: String = written.iter().map(|path| format!("Wrote {path}.\n")).collect();
    let text = if lines.is_empty() { "There was nothing to write." } else { &lines };
    library::answer(invocation, &json!({"written": written, "warnings": warnings}), text)
}

fn settings_text(project: &Project) -> Result<String, Failure> {
    let entry = |name: &str, command: &Option<String>| match command {
        Some(command) => yaml::write(&json!({name: command})).map_err(Failure::could_not_run),
        None => Ok(format!("# {name}: none was detected\n")),
    };
    Ok(format!(
        "# nightcrew's settings for this repository. `nightcrew run --help` lists them all.\n\n\
         # Prepares each worktree.\n{}\n# Must pass before a mission counts as finished.\n{}",
        entry("setup", &project.setup)?,
        entry("test", &project.test)?,
    ))
}
