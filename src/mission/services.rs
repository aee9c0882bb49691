//! What a run works with, loaded once from the settings and the trusted tree.

use std::path::PathBuf;

use tokio::sync::OnceCell;

use super::commands_cache::CommandsCache;
use super::commits::CommitStyle;
use super::config::CommandsSource;
use super::{Folder, Models, Result, RunConfig};
use crate::domain::commands::Commands;
use crate::domain::money::Usd;
use crate::domain::spec::{MissionKind, RunOptions, Scope, Source};
use crate::hooks::{self, Hooks};
use crate::knowledge::{self, Confirmations, Knowledge, Sources, Trust};
use crate::learn::EvidenceFile;
use crate::plugins::{Plugins, ServerContext, Servers};
use crate::project::Project;
use crate::settings::{Checks, Environment, Layer, Settings, Step};
use crate::store::Checkout;
use crate::text::digest;
use crate::workspace::{self, WorkspaceFactory};

pub struct Services {
    pub settings: Settings,
    pub models: Option<Models>,
    pub knowledge: Knowledge,
    pub evidence_file: EvidenceFile,
    pub hooks: Hooks,
    pub commit_style: CommitStyle,
    /// As detection and the settings have it.
    pub project: Project,
    pub commands_source: CommandsSource,
    /// The mission's own folders that commands may read.
    readable: Vec<PathBuf>,
    plugins: Plugins,
    servers: OnceCell<Servers>,
    pub environment: Environment,
    pub checkout: PathBuf,
    scope: Scope,
    shareable: Layer,
}

impl Services {
    /// The trusted tree is already in `folder`.
    pub fn load(
        run_config: RunConfig,
        folder: &Folder,
        checkout: &Checkout,
        source: Source,
        kind: MissionKind,
    ) -> Result<Self> {
        let RunConfig { mut environment, mut settings, models, scope, layer, commands_source } = run_config;
        let (shareable, _) = layer.split();
        if source == Source::Fork {
            let withheld = std::mem::take(&mut settings.setup_env);
            environment =
                environment.vars().filter(|(name, _)| !withheld.iter().any(|it| it == name)).collect();
            settings.network = false;
            settings.sandbox = true;
        }
        let (trusted, config) = (folder.trusted(), environment.config_dir());
        let state = folder.state_dir();
        // In a review the working copy may be the very change that is judged.
        let unread = match (source, kind) {
            (Source::Ci | Source::Fork, _) | (_, MissionKind::Review) => Vec::new(),
            _ => knowledge::add_ignored(checkout.root(), &trusted),
        };
        let plugins = Plugins::load(&settings, &environment);
        let mut knowledge = Knowledge::load(&Sources {
            project: &trusted,
            environment: &environment,
            library: settings.library,
            plugin_skills: &plugins.skills(),
            trust: Trust {
                all: settings.trust || source != Source::WorkingCopy,
                confirmations: Some(Confirmations::new(state, checkout.root())),
            },
        });
        knowledge.warnings.extend(unread.into_iter().chain(plugins.warnings.iter().cloned()));
        let hooks = Hooks::load(&settings, hooks::Places { trusted: &trusted, config: config.as_deref() })
            .with_plugins(plugins.hooks(), &settings, &trusted);
        let project = Project::detect(&trusted, &settings);

        let mut readable: Vec<PathBuf> = vec![folder.repository(), trusted.clone()];
        readable.extend(hooks.folders());
        readable.extend(plugins.readable());
        let evidence_file = EvidenceFile::new(state, checkout.root());
        Ok(Self {
            commit_style: CommitStyle::new(&settings, &environment),
            shareable,
            settings,
            models,
            knowledge,
            evidence_file,
            hooks,
            project,
            commands_source,
            readable,
            plugins,
            servers: OnceCell::new(),
            environment,
            checkout: checkout.root().to_owned(),
            scope,
        })
    }

    /// The plugins' servers, which start when the first agent needs them.
    pub async fn servers(&self, folder: &Folder) -> &Servers {
        let Self { settings, environment, project, checkout, .. } = self;
        let (state_dir, scratch) = (folder.state_dir(), &folder.worktrees());
        let server_context = ServerContext { settings, environment, project, checkout, state_dir, scratch };
        self.servers.get_or_init(|| Servers::start(&self.plugins, &server_context)).await
    }

    /// Opens workspaces with the `proposed` commands, unless the settings now give a `test`.
    pub fn factory(&self, proposed: Option<&Commands>) -> Result<WorkspaceFactory> {
        let proposed = proposed.filter(|_| self.settings.test == Step::Detect);
        let proposed =
            proposed.map(|commands| Project::with_proposal(&self.project.root, &self.settings, commands));
        let places = workspace::Places { checkout: &self.checkout, readable: self.readable.clone() };
        Ok(WorkspaceFactory::new(
            &self.settings,
            &self.environment,
            places,
            proposed.as_ref().unwrap_or(&self.project),
        )?)
    }

    pub fn commands_cache(&self) -> Result<CommandsCache<'_>> {
        let name = format!("{}.json", &digest(self.checkout.as_os_str().as_encoded_bytes())[..16]);
        let folder = self.environment.cache_dir().map_err(workspace::Error::from)?;
        Ok(CommandsCache { file: folder.join("commands").join(name), project: &self.project })
    }

    pub fn options(&self, factory: &WorkspaceFactory) -> RunOptions {
        let limit = |amount: Usd| (amount != Usd::ZERO).then_some(amount);
        let (containment, Commands { setup, test, checks }) =
            (factory.containment(), factory.project().commands());
        let shortfall = match self.scope {
            Scope::Commands => Some("the maintainer wants commands that are seen to work".to_owned()),
            _ => self.project.shortfall(),
        };
        RunOptions {
            model: self.models.as_ref().map(|models| models.usual().name().to_owned()),
            budget: limit(self.settings.budget),
            task_budget: limit(self.settings.task_budget),
            parallel: self.settings.parallel as usize,
            attempts: self.settings.attempts,
            setup,
            test,
            checks,
            checks_off: matches!(&self.settings.checks, Checks::Run(checks) if checks.is_empty()),
            shortfall: shortfall.filter(|_| self.settings.test == Step::Detect && self.models.is_some()),
            gate: self.settings.gate,
            review: self.settings.review,
            sandbox: containment.support.map(|_| containment.to_string()),
            hooks_off: self.hooks.off().map(Into::into).collect(),
            scope: self.scope.clone(),
            settings: serde_json::json!(self.shareable),
        }
    }

    /// What the user should know before money is spent.
    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.models
            .iter()
            .flat_map(Models::warnings)
            .chain(self.knowledge.warnings.iter().map(ToString::to_string))
    }
}
