//! Reads the jobs of a CI file. The CI systems differ in their layout but agree on the names of keys, so one walk
//! serves them all.

use regex::regex;
use serde_json::Value;

use crate::project::shell::{self, Call};
use crate::project::tree::{Tree, join, keys, texts};
use crate::settings::yaml;

const WORKFLOW_FOLDERS: [&str; 4] =
    [".github/workflows", ".gitea/workflows", ".forgejo/workflows", ".woodpecker"];
const FILES: [&str; 8] = [
    ".gitlab-ci.yml",
    ".circleci/config.yml",
    ".travis.yml",
    ".woodpecker.yml",
    ".drone.yml",
    "azure-pipelines.yml",
    "bitbucket-pipelines.yml",
    "Jenkinsfile",
];
const SCRIPT_KEYS: [&str; 7] = ["install", "before_script", "script", "run", "command", "commands", "bash"];
const CHANGE_EVENTS: [&str; 4] = ["pull_request", "push", "merge_group", "workflow_call"];

#[derive(Default)]
pub struct Job {
    pub calls: Vec<Call>,
    pub services: Vec<String>,
}

pub fn is_ci_file(path: &str) -> bool {
    let in_folder = path.rsplit_once('/').is_some_and(|(folder, _)| WORKFLOW_FOLDERS.contains(&folder));
    FILES.contains(&path) || in_folder && (path.ends_with(".yml") || path.ends_with(".yaml"))
}

/// The jobs that run on Linux for a change. `None` if the file is for something else, such as nightcrew itself.
pub fn jobs(tree: &Tree, file: &str) -> Option<Vec<Job>> {
    let Some(workflow) = document(tree, file) else { return Some(Vec::new()) };
    let events = &workflow["on"];
    let only_tags = |event: &str| events[event]["tags"].is_array() && events[event]["branches"].is_null();
    let is_for_changes = |event: &str| CHANGE_EVENTS.contains(&event) && !only_tags(event);
    if !events.is_null() && !keys(events).chain(texts(events)).any(is_for_changes) {
        return None;
    }
    let listed: Vec<&Value> = match (workflow["jobs"].as_object(), workflow.as_object()) {
        (Some(jobs), _) => jobs.values().collect(),
        (None, Some(jobs)) if file == ".gitlab-ci.yml" => jobs.values().chain([&workflow]).collect(),
        _ => vec![&workflow],
    };
    let folder = folder_of(&workflow, "").unwrap_or_default();
    let read = |value: &Value| {
        let mut job = Job::default();
        job.add(tree, value, &folder, true);
        job
    };
    let is_ours = |job: &Job| job.calls.iter().any(|call| call.program() == "nightcrew");
    let jobs: Vec<_> = listed.into_iter().map(read).filter(|job| !is_ours(job)).collect();
    jobs.iter().any(|job| !job.calls.is_empty()).then_some(jobs)
}

fn document(tree: &Tree, file: &str) -> Option<Value> {
    yaml::document(&tree.root().text(file).replace("!reference", "")).ok()
}

impl Job {
    /// `follows_actions` is off inside an action of the repository, which could otherwise name itself.
    fn add(&mut self, tree: &Tree, value: &Value, folder: &str, follows_actions: bool) {
        if let Some(items) = value.as_array() {
            return items.iter().for_each(|item| self.add(tree, item, folder, follows_actions));
        }
        let Some(entries) = value.as_object().filter(|_| !is_skipped(value)) else { return };
        let moved = folder_of(value, folder);
        let (folder, known) = (moved.as_deref().unwrap_or(folder), self.calls.len());
        for (key, entry) in entries {
            match (key.as_str(), entry.as_str()) {
                ("services", _) => self.services.extend(services(entry)),
                ("uses", Some(local)) if local.starts_with("./") => {
                    let names = ["action.yml", "action.yaml"].map(|name| format!("{local}/{name}"));
                    if let Some(action) =
                        names.iter().find_map(|name| document(tree, name).filter(Value::is_object))
                        && follows_actions
                    {
                        self.add(tree, &action["runs"], folder, false);
                    }
                }
                ("uses", Some(action)) => self.calls.push(action_call(action, &value["with"], folder)),
                ("with" | "env" | "strategy" | "variables", _) => {}
                _ => {
                    for script in texts(entry).filter(|_| SCRIPT_KEYS.contains(&key.as_str())) {
                        let script = regex!(r"\$\{\{.*?\}\}").replace_all(script, "$$EXPRESSION");
                        self.calls.extend(shell::calls(&script, folder));
                    }
                    self.add(tree, entry, folder, follows_actions);
                }
            }
        }
        self.calls[known..].iter_mut().for_each(|call| call.is_conditional |= moved.is_none());
    }
}

/// Whether a job or step is for another system, or may fail without failing the CI.
fn is_skipped(value: &Value) -> bool {
    let elsewhere = |key: &str| {
        let text = value[key].as_str().unwrap_or_default().to_lowercase();
        ["windows", "macos"].iter().any(|system| text.contains(system))
            && !["!", "ubuntu", "linux"].iter().any(|word| text.contains(word))
    };
    elsewhere("runs-on")
        || elsewhere("if")
        || value["continue-on-error"] == true
        || value["allow_failure"] == true
}

/// Where the commands of a workflow, job or step run. `None` if only the CI can know.
fn folder_of(value: &Value, inherited: &str) -> Option<String> {
    let named = [value, &value["defaults"]["run"], &value["with"]].map(|value| &value["working-directory"]);
    match named.iter().find_map(|folder| folder.as_str()) {
        Some(folder) => join("", folder).filter(|folder| shell::is_literal(folder)),
        None => Some(inherited.to_owned()),
    }
}

fn services(value: &Value) -> Vec<String> {
    let named = value.as_array().into_iter().flatten().filter_map(|service| service["name"].as_str());
    keys(value).chain(texts(value)).chain(named).map(Into::into).collect()
}

/// An action as the command that it stands for: `astral-sh/ruff-action` runs `ruff`.
fn action_call(action: &str, inputs: &Value, folder: &str) -> Call {
    let mut path = action.split(['/', '@']);
    let (owner, name) = (path.next().unwrap_or_default(), path.next().unwrap_or_default());
    let program = match name.trim_start_matches("action-").trim_end_matches("-action") {
        "action" => owner,
        "clippy-check" | "clippy" => "cargo clippy",
        "cargo-deny" => "cargo deny",
        "staticcheck" | "golangci-lint" if inputs["install-only"] == true => "install",
        name => name,
    };
    let arguments = ["command", "args"].into_iter().filter_map(|key| inputs[key].as_str());
    Call::new(folder, &Vec::from_iter([program].into_iter().chain(arguments)).join(" ")).conditional()
}
