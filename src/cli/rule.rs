//! `nightcrew rule`

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::library::{self, Force, answer};
use super::output::table;
use super::{Failure, Invocation, LibraryFlags, Outcome, candidates};
use crate::knowledge::rules::{Rule, Scope, install};
use crate::knowledge::{FileSet, Given, Rules, Warning};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// List the rule files, or those that apply to a file, folder or glob
    List { path: Option<PathBuf> },
    /// Print a rule file or a built-in pack, or the rules that an agent gets for a path
    Show {
        #[arg(value_name = "RULE_OR_PATH")]
        name: Option<String>,
    },
    /// Create .agentrules in the working directory
    Init(Force),
    /// Copy built-in packs into .ai/rules
    Add {
        /// [default: those that suit the project]
        #[arg(value_name = "PACK", value_parser = install::packs().map(|(name, _)| name).collect::<Vec<_>>())]
        packs: Vec<String>,
        #[command(flatten)]
        force: Force,
    },
    /// Import the rule files in a zip archive, a folder or a file into .ai/rules
    Import {
        path: PathBuf,
        #[command(flatten)]
        force: Force,
    },
    /// Show the findings that may become learned rules
    Candidates,
    /// Drop a learned rule or a candidate, until its evidence has doubled
    Reject { kind: String },
}

impl Args {
    pub async fn run(self, invocation: &Invocation) -> Outcome {
        let root = invocation.root_or_directory();
        match self.verb {
            Verb::List { path } => list(invocation, path.as_deref()),
            Verb::Show { name } => show(invocation, name.as_deref()),
            Verb::Candidates => candidates::list(invocation).await,
            Verb::Reject { kind } => candidates::reject(invocation, &kind).await,
            Verb::Init(force) => {
                let starter = install::starter(&library::in_project(invocation, Path::new(""))?);
                force.install(invocation, &[(root, &starter)], &[])
            }
            Verb::Add { packs, force } => {
                let (packs, warnings) = library::warning(invocation, |warnings| match packs[..] {
                    [] => install::recommended(root, warnings),
                    _ => install::packs().filter(|(name, _)| packs.iter().any(|pack| pack == name)).collect(),
                });
                let mut file_set = FileSet::default();
                for (name, text) in packs {
                    file_set.add(format!("{}/{name}.md", install::TEAM), text);
                }
                force.install(invocation, &[(root, &file_set)], &warnings)
            }
            Verb::Import { path, force } => {
                let (rules, warnings) = library::warning(invocation, |warnings| {
                    FileSet::read(&path, warnings).map(|found| install::import(&found, root, warnings))
                });
                let rules = rules?;
                if rules.paths().next().is_none() {
                    return Err(Failure::usage(format!("{} holds no rule file to import", path.display())));
                }
                force.install(invocation, &[(root, &rules)], &warnings)
            }
        }
    }
}

fn load(invocation: &Invocation) -> Result<(Rules, Vec<Warning>), Failure> {
    Ok(library::load(invocation, &invocation.settings(&LibraryFlags::default())?, Rules::load))
}

fn list(invocation: &Invocation, path: Option<&Path>) -> Outcome {
    let (rules, warnings) = load(invocation)?;
    let listed: Vec<&Rule> = match path {
        Some(path) => rules.applying(&[library::in_project(invocation, path)?]),
        None => rules.all().iter().collect(),
    };
    if listed.is_empty() {
        invocation.output.note("No rules. `nightcrew rule init` and `nightcrew rule add` make a start.");
    }
    let entries: Vec<_> =
        listed.iter().map(|rule| json!({"source": rule.source, "scope": scope(&rule.scope)})).collect();
    let rows = listed.iter().map(|rule| [rule.source.clone(), rule.scope.to_string()]);
    answer(invocation, &json!({"rules": entries, "warnings": warnings}), table(rows))
}

fn scope(scope: &Scope) -> Value {
    match scope {
        Scope::Personal => json!({"type": "personal"}),
        Scope::Folder(folder) => json!({"type": "folder", "folder": folder}),
        Scope::Globs { folder, globs, .. } => json!({"type": "globs", "folder": folder, "globs": globs}),
        Scope::Described { name, .. } => json!({"type": "skill", "name": name}),
        Scope::Unused(reason) => json!({"type": "unused", "reason": reason}),
    }
}

fn show(invocation: &Invocation, name: Option<&str>) -> Outcome {
    let (rules, _) = load(invocation)?;
    let path = name.map(|name| library::in_project(invocation, Path::new(name))).transpose();
    if let Some(name) = name {
        let typed = path.as_ref().ok().and_then(Option::as_deref);
        let team = format!("{}/{name}.md", install::TEAM);
        let own =
            rules.all().iter().find(|rule| [Some(name), typed, Some(&team)].contains(&Some(&rule.source)));
        let own = own.map(|rule| (rule.source.as_str(), rule.text.as_str()));
        if let Some((source, text)) = own.or_else(|| install::packs().find(|(pack, _)| *pack == name)) {
            return answer(invocation, &json!({"sources": [source], "text": text}), text);
        }
    }
    let selection = rules.for_paths(path?.as_slice(), &mut Given::default());
    selection.cuts().for_each(|cut| invocation.output.warn(cut));
    let sources: Vec<_> = selection.items.iter().map(|item| &item.source).collect();
    answer(invocation, &json!({"sources": sources, "text": selection.text}), &selection.text)
}
