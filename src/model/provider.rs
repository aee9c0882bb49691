//! The providers that a model's name can start with.

use super::access::{self, ChatApi, Route, Setup};
use super::info::Billing;
use super::wire::Dialect;
use super::{Error, script};
use crate::settings::Environment;

pub struct Provider {
    pub prefix: &'static str,
    pub billing: Billing,
    access: Access,
    default_model: Option<&'static str>,
    /// It cuts a prompt that is too long without saying so, and has Ollama's API to ask why.
    pub cuts_prompts: bool,
}

enum Access {
    Chat(ChatApi),
    Own {
        route: fn(&Setup<'_>) -> Result<Route, Error>,
        /// The variables that show that the user means this provider.
        chosen_by: &'static [&'static str],
    },
}

/// The first whose key is set has the default model. A cloud's credentials are often there for other reasons,
/// so no cloud has a default model.
static PROVIDERS: [Provider; 13] = [
    Provider::own("anthropic", access::anthropic::route, access::anthropic::CHOSEN_BY)
        .defaulting_to("claude-sonnet-5-6"),
    Provider::own("openai", access::openai::route, access::openai::CHOSEN_BY).defaulting_to("gpt-6.2-sol"),
    Provider::chat(
        "gemini",
        ChatApi {
            base: Some("https://generativelanguage.googleapis.com/v1beta/openai"),
            base_variable: Some(("GOOGLE_GEMINI_BASE_URL", "/v1beta/openai")),
            keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            dialect: Dialect::GEMINI,
            ..ChatApi::PLAIN
        },
    )
    .defaulting_to("gemini-3.8-flash"),
    Provider {
        billing: Billing::TokensAndCacheWrites,
        ..Provider::chat(
            "openrouter",
            ChatApi {
                base: Some("https://openrouter.ai/api/v1"),
                keys: &["OPENROUTER_API_KEY"],
                key_check: Some("key"),
                dialect: Dialect::OPENROUTER,
                ..ChatApi::PLAIN
            },
        )
    }
    .defaulting_to("anthropic/claude-sonnet-5.5"),
    Provider::chat(
        "deepseek",
        ChatApi {
            base: Some("https://api.deepseek.com/v1"),
            keys: &["DEEPSEEK_API_KEY"],
            dialect: Dialect::DEEPSEEK,
            ..ChatApi::PLAIN
        },
    )
    .defaulting_to("deepseek-v4-pro"),
    Provider::chat(
        "mistral",
        ChatApi {
            base: Some("https://api.mistral.ai/v1"),
            keys: &["MISTRAL_API_KEY"],
            dialect: Dialect::MISTRAL,
            ..ChatApi::PLAIN
        },
    )
    .defaulting_to("mistral-medium-latest"),
    Provider::chat(
        "groq",
        ChatApi {
            base: Some("https://api.groq.com/openai/v1"),
            base_variable: Some(("GROQ_BASE_URL", "/openai/v1")),
            keys: &["GROQ_API_KEY"],
            dialect: Dialect::GROQ,
            ..ChatApi::PLAIN
        },
    )
    .defaulting_to("openai/gpt-oss-120b"),
    Provider::own("bedrock", access::bedrock::route, &[]),
    Provider::own("vertex", access::vertex::route, &[]),
    Provider::own("azure", access::azure::openai_route, &[]),
    Provider::own("foundry", access::azure::foundry_route, &[]),
    Provider {
        billing: Billing::Free,
        cuts_prompts: true,
        ..Provider::chat("ollama", ChatApi { base: Some("http://localhost:11434/v1"), ..ChatApi::PLAIN })
    },
    Provider::chat("compatible", ChatApi { keys: &["NIGHTCREW_API_KEY"], ..ChatApi::PLAIN }),
];

/// The model to use when none is named: that of the first provider whose key is set.
pub fn default_name(environment: &Environment) -> Result<String, Error> {
    let is_set = |variable: &&str| environment.var(variable).is_some_and(|value| !value.trim().is_empty());
    let hosted = || PROVIDERS.iter().filter_map(|provider| Some((provider, provider.default_model?)));
    match hosted().find(|(provider, _)| provider.chosen_by().iter().any(is_set)) {
        Some((provider, model)) => Ok(format!("{}/{model}", provider.prefix)),
        None => {
            let keys: Vec<_> =
                hosted().filter_map(|(provider, _)| provider.chosen_by().first().copied()).collect();
            Err(Error::NoModel { keys: keys.join(", ") })
        }
    }
}

/// Every variable that may hold a model key or another credential.
pub fn key_variables() -> impl Iterator<Item = &'static str> {
    let keys = PROVIDERS.iter().flat_map(|provider| match &provider.access {
        Access::Chat(api) => api.keys,
        Access::Own { .. } => &[],
    });
    keys.chain(access::SECRET_VARIABLES).copied()
}

impl Provider {
    /// The provider of `PROVIDER/NAME`, and its own name for the model.
    pub fn of(name: &str) -> Result<(&'static Self, &str), Error> {
        let found = name.split_once('/').filter(|(_, id)| !id.is_empty()).and_then(|(prefix, id)| {
            Some((PROVIDERS.iter().find(|provider| provider.prefix == prefix)?, id))
        });
        found.ok_or_else(|| {
            let prefixes: Vec<_> =
                PROVIDERS.iter().map(|provider| provider.prefix).chain([script::PREFIX]).collect();
            Error::Name { name: name.to_owned(), providers: prefixes.join(", ") }
        })
    }

    pub fn route(&self, setup: &Setup<'_>) -> Result<Route, Error> {
        match &self.access {
            Access::Chat(api) => api.route(setup),
            Access::Own { route, .. } => route(setup),
        }
    }

    fn chosen_by(&self) -> &'static [&'static str] {
        match &self.access {
            Access::Chat(api) => api.keys,
            Access::Own { chosen_by, .. } => chosen_by,
        }
    }

    const fn chat(prefix: &'static str, api: ChatApi) -> Self {
        Self {
            prefix,
            billing: Billing::Tokens,
            access: Access::Chat(api),
            default_model: None,
            cuts_prompts: false,
        }
    }

    const fn own(
        prefix: &'static str,
        route: fn(&Setup<'_>) -> Result<Route, Error>,
        chosen_by: &'static [&'static str],
    ) -> Self {
        let (billing, access) = (Billing::TokensAndCacheWrites, Access::Own { route, chosen_by });
        Self { prefix, billing, access, default_model: None, cuts_prompts: false }
    }

    const fn defaulting_to(self, model: &'static str) -> Self {
        Self { default_model: Some(model), ..self }
    }
}
