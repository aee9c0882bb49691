//! `nightcrew context`

use std::path::PathBuf;

use serde::Serialize;
use serde_json::json;

use super::invocation::scratch_folder;
use super::library::{self, answer};
use super::output::table;
use super::{Failure, Invocation, LibraryFlags, Outcome};
use crate::context::{self, AgentInput};
use crate::domain::graph::Role;
use crate::knowledge::peers::Peer;
use crate::knowledge::rules::Scope;
use crate::knowledge::{Item, Kind, Knowledge, Status, Warning};
use crate::model::ToolSpec;
use crate::plugins::{Plugins, ServerContext, Servers};
use crate::project::Project;
use crate::settings::Settings;
use crate::tools::ending::Ends;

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
    pub async fn run(self, invocation: &Invocation) -> Outcome {
        let settings = invocation.settings(&self.flags)?;
        let (knowledge, warnings) = library::load_all(invocation, &settings);
        match self.peer {
            Some(peer) => of_peer(invocation, peer, &knowledge, &warnings),
            None => self.of_role(invocation, &settings, &knowledge, warnings).await,
        }
    }

    async fn of_role(
        &self,
        invocation: &Invocation,
        settings: &Settings,
        knowledge: &Knowledge,
        mut warnings: Vec<Warning>,
    ) -> Outcome {
        self.skills.iter().try_for_each(|name| knowledge.skills.require(name).map(drop))?;
        let ends = match self.role {
            Role::Lead => Ends::PlanOrDone,
            Role::Integrator => Ends::Done,
            Role::Reviewer => Ends::Verdict,
            _ => Ends::Task,
        };
        let targets =
            self.paths.iter().map(|path| library::in_project(invocation, path)).collect::<Result<_, _>>()?;
        let input =
            AgentInput { role: self.role, ends, briefing: String::new(), targets, mentions: Vec::new() };
        let (plugin_tools, left_out) = plugin_tools(invocation, settings).await?;
        let context::Assembled { opening, mut items, cuts, .. } =
            context::assemble(knowledge, &input, &self.skills, &plugin_tools);
        warnings.extend(left_out.into_iter().chain(cuts).inspect(|warning| invocation.output.warn(warning)));

        for rule in knowledge.rules.all().iter().filter(|rule| !matches!(rule.scope, Scope::Unused(_))) {
            if items.iter().all(|item| item.source != rule.source) {
                let (name, source) = (rule.scope.to_string(), rule.source.clone());
                items.push(Item { kind: Kind::Rule, name, source, status: Status::OnDemand, bytes: 0 });
            }
        }
        items.sort_by_key(|item| item.kind);
        let tools = tokens(json!(opening.tools).to_string().len());
        let total = tools + tokens(opening.system.len() + opening.briefing.len());
        let rows = rows(&items);
        let names: Vec<_> = opening.tools.iter().map(|tool| tool.name.as_str()).collect();
        let text = format!(
            "{}\nTools: {}\nAbout {total} tokens before the task itself, {tools} of them for tools.",
            listing(&rows),
            names.join(", ")
        );
        let value = json!({"role": self.role, "items": rows, "tools": names, "tool_tokens": tools, "tokens": total, "warnings": warnings});
        answer(invocation, &value, text)
    }
}

/// Only a server knows its tools, so each is started as a mission would start it, and ended again.
async fn plugin_tools(
    invocation: &Invocation,
    settings: &Settings,
) -> Result<(Vec<ToolSpec>, Vec<Warning>), Failure> {
    let (environment, checkout, scratch) =
        (&invocation.environment, invocation.root_or_directory(), scratch_folder()?);
    let (plugins, project) = (Plugins::load(settings, environment), Project::detect(checkout, settings));
    let server_context =
        ServerContext { settings, environment, checkout, project: &project, scratch: scratch.path() };
    let servers = Servers::start(&plugins, &server_context).await;
    Ok((servers.tools().to_vec(), [plugins.warnings, servers.warnings].concat()))
}

fn of_peer(invocation: &Invocation, peer: Peer, knowledge: &Knowledge, warnings: &[Warning]) -> Outcome {
    let (survey, items) = peer.survey(knowledge, invocation.root_or_directory());
    let rows = rows(&items);
    let total: usize = rows.iter().map(|row| row.tokens).sum();
    let state = |present| if present { "installed" } else { "not installed" };
    let verdict = if survey.set_up {
        "set up".to_owned()
    } else {
        format!("not set up; run `nightcrew init --for {peer}`")
    };
    let text = format!(
        "{}\nAbout {total} tokens.\nRules file: {} ({})\nMCP entry: {} ({})\n{peer} is {verdict}.",
        listing(&rows),
        survey.rules_file,
        state(survey.has_rules),
        survey.mcp_file,
        state(survey.has_mcp),
    );
    answer(
        invocation,
        &json!({"for": peer, "setup": survey, "items": rows, "tokens": total, "warnings": warnings}),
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
