//! What a job works with, loaded once from the settings and the trusted tree.

use std::collections::BTreeMap;
use std::path::PathBuf;

use tokio::sync::OnceCell;

use super::{Folder, Result};
use crate::domain::graph::Role;
use crate::domain::money::Usd;
use crate::domain::session::Session;
use crate::domain::spec::{Assignment, RunOptions, Scope, Source};
use crate::hooks::{self, Hooks};
use crate::knowledge::{self, Confirmations, Knowledge, Sources, Trust};
use crate::learn::Ledger;
use crate::model::{self, Model};
use crate::plugins::{Plugins, ServerContext, Servers};
use crate::project::Project;
use crate::settings::{Environment, Layer, Settings};
use crate::store::Checkout;
use crate::text::redact::Redactor;
use crate::workspace::{self, WorkspaceFactory};

const FORGE_TOKENS: [&str; 7] = [
    "NIGHTCREW_FORGE_TOKEN",
    "GITHUB_TOKEN",
    "GH_TOKEN",
    "GITLAB_TOKEN",
    "GITEA_TOKEN",
    "CI_JOB_TOKEN",
    "ACTIONS_RUNTIME_TOKEN",
];

/// What the operator brings to a job.
pub struct RunConfig {
    pub environment: Environment,
    pub settings: Settings,
    /// Every layer beneath `settings` except the operator's own file. The mission records it.
    pub layer: Layer,
    /// `None` for work that needs no model.
    pub models: Option<Models>,
    pub scope: Scope,
}

/// The mission's model, and those that roles have instead.
pub struct Models {
    usual: Model,
    by_role: BTreeMap<String, Model>,
    by_session: BTreeMap<Session, Model>,
}

pub(super) struct Services {
    pub settings: Settings,
    pub models: Option<Models>,
    pub knowledge: Knowledge,
    pub ledger: Ledger,
    pub hooks: Hooks,
    pub project: Project,
    pub factory: WorkspaceFactory,
    plugins: Plugins,
    servers: OnceCell<Servers>,
    environment: Environment,
    scope: Scope,
    shareable: Layer,
}

impl Models {
    pub fn new(settings: &Settings, environment: &Environment) -> Result<Self, model::Error> {
        let name = settings.model.clone().map_or_else(|| model::default_name(environment), Ok)?;
        let open = |name: &str| Model::new(name, settings, environment);
        let by_role = settings.models.iter().map(|(role, name)| Ok((role.clone(), open(name)?)));
        Ok(Self { by_role: by_role.collect::<Result<_, model::Error>>()?, ..Self::only(open(&name)?) })
    }

    pub fn only(model: Model) -> Self {
        Self::by_session(BTreeMap::new(), model)
    }

    /// For a replay, where each session has its own recording.
    pub fn by_session(by_session: BTreeMap<Session, Model>, usual: Model) -> Self {
        Self { usual, by_role: BTreeMap::new(), by_session }
    }

    pub(super) fn of(&self, session: &Session, role: Role) -> &Model {
        self.by_session.get(session).or(self.by_role.get(role.name())).unwrap_or(&self.usual)
    }

    /// The model of every role that has none of its own.
    pub fn usual(&self) -> &Model {
        &self.usual
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.by_role.values().chain([&self.usual]).filter_map(Model::warning)
    }
}

impl RunConfig {
    /// Hides keys and tokens, and whatever looks like one among the variables that commands are given.
    pub fn redactor(&self) -> Result<Redactor> {
        let value = |name: &str| self.environment.var(name);
        let mut secrets: Vec<String> =
            model::key_variables().chain(FORGE_TOKENS).filter_map(value).map(Into::into).collect();
        let plugins = Plugins::load(&self.settings, &self.environment);
        let passed = self.settings.setup_env.iter().chain(&self.settings.pass_env);
        for (name, value) in
            passed.filter_map(|name| Some((&**name, value(name)?))).chain(plugins.credentials())
        {
            let named_secret = ["KEY", "TOKEN", "SECRET", "PASS", "AUTH"]
                .iter()
                .any(|word| name.to_uppercase().contains(word));
            let password = url::Url::parse(value).ok().and_then(|url| url.password().map(str::to_owned));
            let secret = password.or_else(|| {
                (named_secret || self.settings.setup_env.iter().any(|own| own == name)).then(|| value.into())
            });
            // A plain word, such as a test database's password `postgres`, also stands in the code.
            secrets.extend(
                secret.filter(|secret| {
                    secret.len() > 12 || !secret.bytes().all(|byte| byte.is_ascii_lowercase())
                }),
            );
        }
        Ok(Redactor::new(secrets)?)
    }
}

impl Services {
    /// The trusted tree is already in `folder`.
    pub fn load(
        run_config: RunConfig,
        folder: &Folder,
        checkout: &Checkout,
        source: Source,
        assignment: &Assignment,
    ) -> Result<Self> {
        let RunConfig { mut environment, mut settings, models, scope, layer } = run_config;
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
        let unread = match (source, assignment) {
            (Source::Ci | Source::Fork, _) | (_, Assignment::Review { .. }) => Vec::new(),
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
        let hooks = Hooks::load(&settings, hooks::Places { trusted: &trusted, config: config.as_deref() });
        let project = Project::detect(&trusted, &settings);

        let mut readable: Vec<PathBuf> = vec![folder.repository(), trusted.clone()];
        readable.extend(hooks.folders());
        readable.extend(plugins.skills());
        let factory = WorkspaceFactory::new(
            &settings,
            &environment,
            workspace::Places { checkout: checkout.root(), readable },
            &project,
        )?;
        let ledger = Ledger::new(state, checkout.root());
        Ok(Self {
            shareable,
            settings,
            models,
            knowledge,
            ledger,
            hooks,
            project,
            factory,
            plugins,
            servers: OnceCell::new(),
            environment,
            scope,
        })
    }

    /// The plugins' servers, which start when the first agent needs them.
    pub async fn servers(&self, folder: &Folder, checkout: &Checkout) -> &Servers {
        let Self { settings, environment, project, .. } = self;
        let server_context = ServerContext {
            settings,
            environment,
            project,
            checkout: checkout.root(),
            scratch: &folder.worktrees(),
        };
        self.servers.get_or_init(|| Servers::start(&self.plugins, &server_context)).await
    }

    pub fn options(&self) -> RunOptions {
        let limit = |amount: Usd| (amount != Usd::ZERO).then_some(amount);
        let containment = self.factory.containment();
        RunOptions {
            model: self.models.as_ref().map(|models| models.usual.name().to_owned()),
            budget: limit(self.settings.budget),
            task_budget: limit(self.settings.task_budget),
            parallel: self.settings.parallel as usize,
            attempts: self.settings.attempts,
            setup: self.project.setup.clone(),
            test: self.project.test.clone(),
            gate: self.settings.gate,
            review: self.settings.review,
            sandbox: containment.means.map(|_| containment.to_string()),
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
