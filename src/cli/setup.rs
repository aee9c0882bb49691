//! `nightcrew init`, `doctor` and `completions`

use clap::CommandFactory;
use clap::builder::PossibleValue;
use clap_complete::Shell;
use serde_json::json;

use super::{App, Cli, Exit, Outcome, Output, SettingFlags};
use crate::app::doctor::{self, Check, Status};
use crate::app::init::{self, EXAMPLES, GITLAB_FILE};
use crate::knowledge::peers::Peer;

#[derive(clap::Args)]
pub struct Init {
    /// The CI workflow to write; by default the review for the repository's forge
    #[arg(long, value_name = "NAME", value_parser = EXAMPLES.map(|(name, help, _)| PossibleValue::new(name).help(help)))]
    example: Option<String>,
    /// Instead, set up another coding agent to use the team: rules, skills and the MCP entry
    #[arg(long = "for", value_name = "AGENT", value_delimiter = ',', conflicts_with = "example")]
    peers: Vec<Peer>,
    /// Have the setup agent propose the commands, and write those that the runner sees work; this costs money
    #[arg(long, conflicts_with = "peers")]
    agent: bool,
    #[command(flatten)]
    flags: SettingFlags,
}

impl Init {
    pub async fn run(self, app: &App, output: Output) -> Outcome {
        if !self.peers.is_empty() {
            let (written, warnings) = init::set_up_peers(app, &self.peers)?;
            let lines: String = written.iter().map(|path| format!("Wrote {path}.\n")).collect();
            let text = if lines.is_empty() { "There was nothing to write." } else { &lines };
            return output.print(&json!({"written": written, "warnings": warnings}), text);
        }
        let proposed = if self.agent { Some(init::propose(app, &self.flags).await?) } else { None };
        let files = init::run(app, self.example.as_deref(), &self.flags, proposed)?;
        let line = |(path, is_new): &(String, bool)| match is_new {
            true => format!("Wrote {path}."),
            false => format!("Kept {path} as it is."),
        };
        let mut lines: Vec<_> = files.iter().map(line).collect();
        if let [_, (workflow, true)] = &files {
            if workflow.starts_with(".gitlab/") {
                lines.push(format!("Add `- local: {workflow}` under `include:` in {GITLAB_FILE}."));
            }
            lines.push("Its first lines name the secrets it needs. Replace OWNER with the account that you take nightcrew from.".into());
        }
        let paths = |new| Vec::from_iter(files.iter().filter(|file| file.1 == new).map(|(path, _)| path));
        output.print(&json!({"written": paths(true), "kept": paths(false)}), lines.join("\n"))
    }
}

#[derive(clap::Args)]
pub struct Doctor {
    /// Also ask each model's provider whether it accepts the credential and the name; generates nothing
    #[arg(long)]
    online: bool,
    /// Also run setup, the tests and the checks, in the sandbox
    #[arg(long)]
    run: bool,
    #[command(flatten)]
    flags: SettingFlags,
}

pub async fn doctor(Doctor { online, run, flags }: Doctor, app: &App, output: Output) -> Outcome {
    let checks = doctor::run(app, &flags, doctor::Options { online, run }).await;
    let is_ready = checks.iter().all(|check| check.status != Status::Problem);
    let line = |Check { name, status, detail }: &Check| {
        let detail = detail.replace('\n', &format!("\n{:21}", ""));
        format!("{:8} {name:11} {detail}\n", json!(status).as_str().unwrap_or_default())
    };
    output
        .print(&json!({"ready": is_ready, "checks": checks}), String::from_iter(checks.iter().map(line)))?;
    Ok(if is_ready { Exit::Success } else { Exit::WithProblems })
}

pub fn completions(shell: Shell, output: Output) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "nightcrew", &mut script);
    let script = String::from_utf8_lossy(&script);
    output.print(&json!({"shell": shell.to_string(), "script": script}), &script)
}
