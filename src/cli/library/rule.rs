//! `nightcrew rule`

use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use super::{Force, print_installed};
use crate::app::library::rules;
use crate::cli::output::table;
use crate::cli::{App, Outcome, Output};
use crate::knowledge::rules::{Rule, Scope, install};
use crate::learn::{self, Candidate, Learned, RecordedFinding};
use crate::text;

#[derive(clap::Subcommand)]
pub enum Action {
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

impl Action {
    pub async fn run(self, app: &App, output: Output) -> Outcome {
        match self {
            Action::List { path } => {
                let (rules, warnings) = rules::list(app, path.as_deref())?;
                if rules.is_empty() {
                    app.note("No rules. `nightcrew rule init` and `nightcrew rule add` make a start.");
                }
                let entry = |rule: &Rule| json!({"source": rule.source, "scope": scope(&rule.scope)});
                let listed = json!({"rules": Vec::from_iter(rules.iter().map(entry)), "warnings": warnings});
                output.print(
                    &listed,
                    table(rules.iter().map(|rule| [rule.source.clone(), rule.scope.to_string()])),
                )
            }
            Action::Show { name } => {
                let (sources, text) = rules::show(app, name.as_deref())?;
                output.print(&json!({"sources": sources, "text": text}), &text)
            }
            Action::Candidates => {
                let (evidence, warnings) = rules::evidence(app).await?;
                let candidates = evidence.candidates(&Learned::read(app.root()?)?);
                if candidates.is_empty() {
                    app.note("No review has found anything in the last 30 days.");
                }
                let listed =
                    json!({"candidates": Vec::from_iter(candidates.iter().map(entry)), "warnings": warnings});
                output.print(&listed, String::from_iter(candidates.iter().map(describe)))
            }
            Action::Reject { kind } => {
                let count = rules::reject(app, &kind).await?;
                let findings = text::count(count, "finding");
                let text =
                    format!("Rejected {kind} at {findings}. Commit {} to make that last.", learn::FILE);
                output.print(&json!({"rejected": kind, "finding_count": count}), text)
            }
            Action::Init(force) => print_installed(output, &rules::init(app, force.force)?),
            Action::Add { packs, force } => print_installed(output, &rules::add(app, &packs, force.force)?),
            Action::Import { path, force } => {
                print_installed(output, &rules::import(app, &path, force.force)?)
            }
        }
    }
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

fn entry(candidate: &Candidate<'_>) -> Value {
    let finding = |it: &&RecordedFinding| json!({"time": time(it), "task": it.task, "path": it.path, "title": it.title, "body": it.body});
    json!({
        "kind": candidate.kind,
        "standing": candidate.status,
        "finding_count": candidate.findings.len(),
        "needed_count": candidate.needed,
        "task_count": candidate.tasks,
        "findings": candidate.findings.iter().map(finding).collect::<Vec<_>>(),
    })
}

fn time(finding: &RecordedFinding) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(finding.at)).to_string()
}

fn describe(candidate: &Candidate<'_>) -> String {
    let Candidate { kind, status, needed, tasks, findings } = candidate;
    let rows = findings.iter().map(|finding| {
        [
            time(finding).chars().take("YYYY-MM-DD".len()).collect(),
            finding.task.clone(),
            finding.path.clone(),
            finding.title.clone(),
        ]
    });
    let rows: String = table(rows).lines().map(|row| format!("  {row}\n")).collect();
    format!(
        "{kind}  {status}  {} of {needed} findings, in {}\n{rows}",
        findings.len(),
        text::count(*tasks, "task")
    )
}
