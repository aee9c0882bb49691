//! Works out what an agent would be given at its start.

use std::path::PathBuf;

use crate::app::{App, Result, scratch_folder};
use crate::context::{self, AgentInput};
use crate::domain::graph::Role;
use crate::knowledge::rules::Scope;
use crate::knowledge::{Item, Kind, Status, Warning};
use crate::model::ToolSpec;
use crate::plugins::{Plugins, ServerContext, Servers};
use crate::project::Project;
use crate::settings::Settings;
use crate::tools::ending::Endings;

pub struct AgentContext {
    pub items: Vec<Item>,
    pub tools: Vec<ToolSpec>,
    /// The size of the system prompt and the briefing.
    pub bytes: usize,
    pub warnings: Vec<Warning>,
}

pub async fn of_role(
    app: &App,
    settings: &Settings,
    role: Role,
    paths: &[PathBuf],
    skills: &[String],
) -> Result<AgentContext> {
    let (knowledge, mut warnings) = super::load_all(app, settings);
    skills.iter().try_for_each(|name| knowledge.skills.require(name).map(drop))?;
    let endings = match role {
        Role::Lead => Endings::PlanOrDone,
        Role::Integrator => Endings::Done,
        Role::Reviewer => Endings::Verdict,
        Role::Setup => Endings::Commands,
        _ => Endings::Task,
    };
    let targets = paths.iter().map(|path| app.project_path(path)).collect::<Result<_>>()?;
    let input = AgentInput {
        role,
        endings,
        extras: Default::default(),
        briefing: String::new(),
        targets,
        mentions: Vec::new(),
    };
    let (plugin_tools, left_out) = plugin_tools(app, settings).await?;
    let context::Assembled { opening, mut items, cuts, .. } =
        context::assemble(&knowledge, &input, skills, &plugin_tools);
    warnings.extend(left_out.into_iter().chain(cuts).inspect(|warning| app.warn(warning)));

    for rule in knowledge.rules.all().iter().filter(|rule| !matches!(rule.scope, Scope::Unused(_))) {
        if items.iter().all(|item| item.source != rule.source) {
            let (name, source) = (rule.scope.to_string(), rule.source.clone());
            items.push(Item { kind: Kind::Rule, name, source, status: Status::OnDemand, bytes: 0 });
        }
    }
    items.sort_by_key(|item| item.kind);
    let bytes = opening.system.len() + opening.briefing.len();
    Ok(AgentContext { items, tools: opening.tools, bytes, warnings })
}

/// Only a server knows its tools, so each is started as a mission would start it, and ended again.
async fn plugin_tools(app: &App, settings: &Settings) -> Result<(Vec<ToolSpec>, Vec<Warning>)> {
    let (environment, checkout, scratch) = (&app.environment, app.root_or_directory(), scratch_folder()?);
    let (plugins, project) = (Plugins::load(settings, environment), Project::detect(checkout, settings));
    let (project, state_dir, scratch) = (&project, &environment.state_dir()?, scratch.path());
    let server_context = ServerContext { settings, environment, checkout, project, state_dir, scratch };
    let servers = Servers::start(&plugins, &server_context).await;
    Ok((servers.tools().to_vec(), [plugins.warnings, servers.warnings].concat()))
}
