//! Language models behind one interface: what a call may cost, and one try at making it.
//!
//! Retrying is left to the caller, which reserves budget around each try. Callers only ever append to a
//! conversation; each request is then an exact extension of the one before, which keeps prompt caches warm
//! and signed reasoning valid.

mod endpoint;
mod failure;
mod message;
mod price;
mod provider;
mod recording;
mod script;
mod size;
mod wire;

use std::num::{NonZeroU32, ParseIntError};
use std::time::Duration;

use tokio_util::sync::CancellationToken;

use self::endpoint::Endpoint;
pub use self::failure::{Backoff, Failure};
pub use self::message::{Image, Message, Reply, Request, Stop, ToolCall, ToolSpec};
use self::price::ModelInfo;
use self::provider::Provider;
pub use self::provider::{default_name, key_variables};
pub use self::recording::RecordedReply;
use self::recording::Recording;
use self::script::Script;
use self::size::PromptSize;
use crate::domain::money::{Usage, Usd};
use crate::settings::{Environment, Settings};

/// Below this many output tokens, reasoning alone would use up the reply.
const MIN_OUTPUT: u32 = 1024;

/// One model at one provider. Making one opens no connection.
pub struct Model {
    name: String,
    source: Source,
    info: ModelInfo,
    first_retry: Duration,
}

/// A model that cannot be used as it is set up.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no model key is set: set one of {}, or name a local model with --model", provider::key_list())]
    NoModel,
    #[error("model `{0}` is not PROVIDER/NAME, where PROVIDER is one of {list}", list = provider::list())]
    Name(String),
    #[error("model `{model}` needs a key: set {variable}")]
    MissingKey { model: String, variable: &'static str },
    #[error("{0} holds characters that no key has: copy the key again")]
    MalformedKey(&'static str),
    #[error("model `{0}` needs its server's address: set --base-url, such as http://localhost:8080/v1")]
    MissingUrl(String),
    #[error("{variable} must be a duration such as 90s: {cause}")]
    Duration { variable: &'static str, cause: humantime::DurationError },
    #[error("{variable} must be a number of tokens such as 32000: {cause}")]
    Tokens { variable: &'static str, cause: ParseIntError },
    #[error("cannot play the script {file}: {cause}")]
    Script { file: String, cause: String },
}

enum Source {
    Endpoint(Box<Endpoint>),
    Script(Script),
    Recording(Recording),
}

impl Model {
    /// The model called `PROVIDER/NAME`, or `script/FILE`.
    pub fn new(name: &str, settings: &Settings, environment: &Environment) -> Result<Self, Error> {
        let misnamed = || Error::Name(name.to_owned());
        let (prefix, id) = name.split_once('/').filter(|(_, id)| !id.is_empty()).ok_or_else(misnamed)?;
        let price = settings.price.of(name).map(|price| (price.input, price.output));
        let (source, mut info) = if prefix == script::PREFIX {
            (Source::Script(Script::load(id)?), ModelInfo::local(price))
        } else {
            let provider = Provider::named(prefix).ok_or_else(misnamed)?;
            let stall = duration(environment, "NIGHTCREW_MODEL_TIMEOUT")?.unwrap_or(endpoint::STALL);
            let endpoint = Endpoint::new(provider, id, settings, stall, environment)?;
            (Source::Endpoint(Box::new(endpoint)), ModelInfo::of(provider, id, price))
        };
        info.window = tokens(environment, "NIGHTCREW_MODEL_WINDOW")?.map_or(info.window, u64::from);
        info.max_output = tokens(environment, "NIGHTCREW_MODEL_OUTPUT")?.unwrap_or(info.max_output);
        let first_retry = duration(environment, "NIGHTCREW_MODEL_RETRY")?.unwrap_or(Backoff::FIRST);
        Ok(Self { name: name.to_owned(), source, info, first_retry })
    }

    /// A free model that gives the `replies` in order, the last only once `may_end` is cancelled.
    pub fn recorded(name: &str, replies: Vec<RecordedReply>, may_end: CancellationToken) -> Self {
        let source = Source::Recording(Recording::new(replies, may_end));
        Self { name: name.to_owned(), source, info: ModelInfo::local(None), first_retry: Backoff::FIRST }
    }

    /// Makes one try. Dropping the future abandons the call.
    pub async fn send(&self, request: &Request<'_>) -> Result<Reply, Failure> {
        let mut reply = match &self.source {
            Source::Endpoint(endpoint) => endpoint.send(request).await?,
            Source::Recording(recording) => recording.play().await?,
            Source::Script(script) => script.play(request).await?,
        };
        // A server that does not count tokens must not make the call free.
        if reply.usage.prompt() == 0 {
            reply.usage.input = self.prompt_tokens(request);
        }
        if reply.usage.output == 0 {
            reply.usage.output = size::likely_output(&reply).min(request.max_output.into());
        }
        Ok(reply)
    }

    /// `PROVIDER/NAME`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the user should know before spending on this model.
    pub fn warning(&self) -> Option<String> {
        self.info.guessed.then(|| {
            format!(
                "the price of {} is not known, so it is charged the highest one ({} in and {} out per million \
                 tokens); set it with --price IN,OUT",
                self.name, self.info.rates.input, self.info.rates.output
            )
        })
    }

    /// False for the models that are known to read only text. Any other may still refuse a request with images.
    pub fn takes_images(&self) -> bool {
        !["deepseek", "gpt-oss"].iter().any(|family| self.name.contains(family))
    }

    /// How many tokens a prompt may hold.
    pub fn window(&self) -> u64 {
        self.info.window
    }

    /// The output cap to ask for when money is not short.
    pub fn max_output(&self) -> u32 {
        self.info.max_output
    }

    /// The smallest output cap worth paying for.
    pub fn least_output(&self) -> u32 {
        MIN_OUTPUT.min(self.max_output())
    }

    /// A likely count of the request's prompt tokens, for deciding when to compact.
    pub fn prompt_tokens(&self, request: &Request<'_>) -> u64 {
        match &self.source {
            // Compaction must fall on the recorded turns, whatever the sizes are now.
            Source::Recording(recording) if recording.is_full() => self.window(),
            Source::Recording(_) => 0,
            _ => PromptSize::of(request, &self.name).likely(),
        }
    }

    /// What the tokens of one call cost.
    pub fn cost(&self, usage: &Usage) -> Usd {
        self.info.rates(usage.prompt()).cost(usage)
    }

    /// The most that the request can cost: a cold cache, and a reply that fills its cap.
    pub fn worst_case(&self, request: &Request<'_>) -> Usd {
        self.cost(&Usage { output: request.max_output.into(), ..self.worst_prompt(request) })
    }

    /// The largest cap, up to the request's own, whose worst case is within `amount`; `None` if that leaves
    /// too little for a useful reply.
    pub fn largest_output(&self, request: &Request<'_>, amount: Usd) -> Option<u32> {
        let prompt = self.worst_prompt(request);
        let affordable = self.info.rates(prompt.prompt()).affordable_output(&prompt, amount)?;
        let cap = u32::try_from(affordable).unwrap_or(u32::MAX).min(request.max_output);
        (cap >= MIN_OUTPUT.min(request.max_output)).then_some(cap)
    }

    /// The retry schedule for one call.
    pub fn backoff(&self) -> Backoff {
        Backoff::new(self.first_retry)
    }

    fn worst_prompt(&self, request: &Request<'_>) -> Usage {
        Usage { cache_write: PromptSize::of(request, &self.name).at_most(), ..Usage::default() }
    }
}

fn duration(environment: &Environment, variable: &'static str) -> Result<Option<Duration>, Error> {
    let parsed = environment.var(variable).map(|text| humantime::parse_duration(text.trim()));
    parsed.transpose().map_err(|cause| Error::Duration { variable, cause })
}

fn tokens(environment: &Environment, variable: &'static str) -> Result<Option<u32>, Error> {
    let parsed = environment.var(variable).map(|text| text.trim().parse().map(NonZeroU32::get));
    parsed.transpose().map_err(|cause| Error::Tokens { variable, cause })
}

#[cfg(test)]
mod tests;
