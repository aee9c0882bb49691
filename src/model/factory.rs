//! Makes models from their names, the settings and the operator's variables.

use std::time::Duration;

use itertools::Itertools;

use super::access::{Setup, Tokens};
use super::backoff::Backoff;
use super::catalog;
use super::chain::ModelChain;
use super::client::{Model, Source};
use super::endpoint::{self, Endpoint};
use super::error::Error;
use super::info::{Billing, ModelInfo};
use super::ollama::ContextLength;
use super::provider::{Provider, default_name};
use super::script::{self, Script};
use super::wire::Target;
use crate::settings::{Environment, Settings};

/// The models that one factory makes share their access tokens.
pub struct ModelFactory<'a> {
    settings: &'a Settings,
    environment: &'a Environment,
    tokens: Tokens,
}

impl<'a> ModelFactory<'a> {
    pub fn new(settings: &'a Settings, environment: &'a Environment) -> Self {
        Self { settings, environment, tokens: Tokens::default() }
    }

    /// The model called `PROVIDER/NAME` or `script/FILE`, followed by those of the `fallback` setting.
    pub fn chain(&self, name: &str) -> Result<ModelChain, Error> {
        let first = self.model(name)?;
        let others = self.settings.fallback.iter().unique().filter(|other| *other != name);
        let fallbacks = others.map(|other| self.model(other)).collect::<Result<_, _>>()?;
        Ok(ModelChain::new(
            first,
            fallbacks,
            self.duration("NIGHTCREW_MODEL_RETRY")?.unwrap_or(Backoff::FIRST),
        ))
    }

    fn model(&self, name: &str) -> Result<Model, Error> {
        let Self { settings, environment, tokens } = self;
        let price = settings.price.of(name).map(|price| (price.input, price.output));
        if let Some((script::PREFIX, file)) = name.split_once('/') {
            let info = ModelInfo::unlisted(Billing::Free, price).with_limits(environment)?;
            return Ok(Model::new(name, Source::Script(Script::load(file)?), info));
        }
        let (provider, id) = Provider::of(name)?;
        // `base-url` belongs to the main model's provider, and must not be sent another's key.
        let main = settings.model.clone().or_else(|| default_name(environment).ok());
        let is_main = main.is_none_or(|main| main.split('/').next() == Some(provider.prefix));
        let base_url = settings.base_url.as_ref().filter(|_| is_main);
        let route = provider.route(&Setup { name, id, base_url, environment, tokens })?;

        let rows = catalog::find(provider.prefix, id, route.surcharge);
        let info = ModelInfo::new(&rows, provider.billing, price).with_limits(environment)?;
        let target = Target {
            protocol: route.protocol,
            name: name.to_owned(),
            id: id.to_owned(),
            envelope: route.envelope.clone(),
            effort: settings.effort.and_then(|wanted| info.effort(wanted)),
        };
        let stall = self.duration("NIGHTCREW_MODEL_TIMEOUT")?.unwrap_or(endpoint::STALL);
        let endpoint = Box::new(Endpoint::new(target, route, stall));
        Ok(Model::new(
            name,
            Source::Endpoint(endpoint, provider.cuts_prompts.then(ContextLength::default)),
            info,
        ))
    }

    fn duration(&self, variable: &'static str) -> Result<Option<Duration>, Error> {
        let parsed = self.environment.var(variable).map(|text| humantime::parse_duration(text.trim()));
        parsed.transpose().map_err(|cause| Error::Duration { variable, cause })
    }
}
