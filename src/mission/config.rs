//! What the operator gives a run: settings, environment and models.

use std::collections::BTreeMap;

use super::Result;
use crate::domain::graph::Role;
use crate::domain::session::Session;
use crate::domain::spec::Scope;
use crate::model::{self, Model};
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
}

/// The mission's model, and those that roles have instead.
pub struct Models {
    usual: Model,
    by_role: BTreeMap<String, Model>,
    by_session: BTreeMap<Session, Model>,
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
