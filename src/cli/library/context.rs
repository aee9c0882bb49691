//! `nightcrew context`

use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;

use crate::app::library;
use crate::app::library::context::{AgentContext, of_role};
use crate::cli::output::table;
use crate::cli::{App, LibraryFlags, Outcome, Output};
use crate::domain::graph::Role;
use crate::knowledge::Item;
use crate::knowledge::peers::Peer;
use crate::settings::Settings;

/// Providers count differently; this is near what they report for English and code.
const BYTES_PER_TOKEN: usize = 4;

#[derive(clap::Args)]
pub struct Args {
    /// The files, folders or globs that the agent is to work on
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The agent's role
    #[arg(long, default_value = "lead", value_parser = role)]
    role: Role,
    /// Arm a skill
    #[arg(long = "skill", value_name = "NAME")]
    skills: Vec<String>,
    /// Show what another coding agent is handed here, and whether it is set up
    #[arg(long = "for", value_name = "AGENT", conflicts_with_all = ["paths", "role", "skills"])]
    peer: Option<Peer>,
    #[command(flatten)]
    flags: LibraryFlags,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    item: &'a Item,
    tokens: usize,
}

impl Args {
    pub async fn run(self, app: &App, output: Output) -> Outcome {
        let settings = app.settings(&self.flags)?;
        if let Some(peer) = self.peer {
            return of_peer(app, output, peer, &settings);
        }
        let AgentContext { items, tools: specs, bytes, warnings } =
            of_role(app, &settings, self.role, &self.paths, &self.skills).await?;
        let tools = tokens(json!(specs).to_string().len());
        let total = tools + tokens(bytes);
        let rows = rows(&items);
        let names: Vec<_> = specs.iter().map(|tool| tool.name.as_str()).collect();
        let text = format!(
            "{}\nTools: {}\nAbout {total} tokens before the task itself, {tools} of them for tools.",
            listing(&rows),
            names.join(", ")
        );
        let value = json!({"role": self.role, "items": rows, "tools": names, "tool_tokens": tools, "tokens": total, "warnings": warnings});
        output.print(&value, text)
    }
}

fn of_peer(app: &App, output: Output, peer: Peer, settings: &Settings) -> Outcome {
    let (knowledge, warnings) = library::load_all(app, settings);
    let (status, items) = peer.status(&knowledge, app.root_or_directory());
    let rows = rows(&items);
    let total: usize = rows.iter().map(|row| row.tokens).sum();
    let state = |present| if present { "installed" } else { "not installed" };
    let verdict = if status.set_up {
        "set up".to_owned()
    } else {
        format!("not set up; run `nightcrew init --for {peer}`")
    };
    let text = format!(
        "{}\nAbout {total} tokens.\nRules file: {} ({})\nMCP entry: {} ({})\n{peer} is {verdict}.",
        listing(&rows),
        status.rules_file,
        state(status.has_rules),
        status.mcp_file,
        state(status.has_mcp),
    );
    output.print(
        &json!({"for": peer, "setup": status, "items": rows, "tokens": total, "warnings": warnings}),
        text,
    )
}

fn rows(items: &[Item]) -> Vec<Row<'_>> {
    items.iter().map(|item| Row { item, tokens: tokens(item.bytes) }).collect()
}

fn listing(rows: &[Row<'_>]) -> String {
    let cells = |Row { item, tokens }: &Row<'_>| {
        [
            item.kind.to_string(),
            item.name.clone(),
            item.status.to_string(),
            format!("{tokens}"),
            item.source.clone(),
        ]
    };
    table(
        [["KIND", "NAME", "STATUS", "TOKENS", "SOURCE"].map(String::from)]
            .into_iter()
            .chain(rows.iter().map(cells)),
    )
}

fn tokens(bytes: usize) -> usize {
    bytes.div_ceil(BYTES_PER_TOKEN)
}

fn role(name: &str) -> Result<Role, String> {
    let found = Role::ALL.into_iter().find(|role| role.name() == name);
    found.ok_or_else(|| format!("the roles are {}", Role::ALL.map(Role::name).join(", ")))
}
