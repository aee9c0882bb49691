//! What the operator gives a run: settings, environment and models.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::Result;
use crate::domain::commands::ProposedCommands;
use crate::domain::graph::Role;
use crate::domain::session::Session;
use crate::domain::spec::Scope;
use crate::model::{self, Model, ModelChain, ModelFactory};
use crate::plugins::Plugins;
use crate::settings::{Environment, Layer, Settings};
use crate::text::redact::{self, FORGE_TOKENS, Redactor};

pub struct RunConfig {
    pub environment: Environment,
    pub settings: Settings,
    /// Every layer beneath `settings` except the operator's own file. The mission records it.
    pub layer: Layer,
    /// `None` for work that needs no model.
    pub models: Option<Models>,
    pub scope: Scope,
    pub commands_source: CommandsSource,
}

/// Where the project's commands come from when detection falls short.
pub enum CommandsSource {
    CacheOrAgent,
    Agent,
    Given(ProposedCommands),
}

/// The mission's model, and those that roles have instead.
pub struct Models {
    usual: ModelChain,
    by_role: BTreeMap<String, ModelChain>,
    by_session: BTreeMap<Session, ModelChain>,
}

impl Models {
    pub fn new(settings: &Settings, environment: &Environment) -> Result<Self, model::Error> {
        let name = settings.model.clone().map_or_else(|| model::default_name(environment), Ok)?;
        let factory = ModelFactory::new(settings, environment);
        let open = |name: &str| factory.chain(name);
        let by_role = settings.models.iter().map(|(role, name)| Ok((role.clone(), open(name)?)));
        Ok(Self { by_role: by_role.collect::<Result<_, model::Error>>()?, ..Self::only(open(&name)?) })
    }

    pub fn only(model: ModelChain) -> Self {
        Self::by_session(BTreeMap::new(), model)
    }

    /// For a replay, where each session has its own recording.
    pub fn by_session(by_session: BTreeMap<Session, ModelChain>, usual: ModelChain) -> Self {
        Self { usual, by_role: BTreeMap::new(), by_session }
    }

    pub(super) fn of(&self, session: &Session, role: Role) -> &ModelChain {
        self.by_session.get(session).or(self.by_role.get(role.name())).unwrap_or(&self.usual)
    }

    /// The model of every role that has none of its own.
    pub fn usual(&self) -> &ModelChain {
        &self.usual
    }

    /// Every model that may be called, once each, the usual one first.
    pub fn all(&self) -> impl Iterator<Item = &Model> {
        let chains = [&self.usual].into_iter().chain(self.by_role.values());
        chains.flat_map(ModelChain::models).unique_by(|model| model.name())
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.all().filter_map(Model::warning)
    }
}

impl RunConfig {
    /// Hides keys and tokens, and whatever looks like one among the variables that commands are given.
    pub fn redactor(&self) -> Result<Redactor> {
        let value = |name: &str| self.environment.var(name);
        let mut secrets: Vec<String> =
            model::key_variables().chain(FORGE_TOKENS).filter_map(value).map(Into::into).collect();
        secrets.extend(model::embedded_secrets(&self.environment));
        let plugins = Plugins::load(&self.settings, &self.environment);
        let passed = self.settings.setup_env.iter().chain(&self.settings.pass_env);
        for (name, value) in
            passed.filter_map(|name| Some((&**name, value(name)?))).chain(plugins.credentials())
        {
            let named_secret = redact::looks_secret(name, value);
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
