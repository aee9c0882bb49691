//! One model, and one paid try at calling it.

use std::cell::Cell;
use std::time::SystemTime;

use super::account::{Account, Charge, PaidReply};
use super::endpoint::Endpoint;
use super::failure::{Billed, Failure, FailureKind};
use super::info::ModelInfo;
use super::message::{Request, Stop};
use super::ollama::ContextLength;
use super::price::Margin;
use super::probe::{self, Checked};
use super::recording::Recording;
use super::script::Script;
use super::size::{self, PromptSize};
use super::usage::ReportedUsage;
use super::wire::Received;
use crate::domain::budget::CostRange;
use crate::domain::event::Level;
use crate::domain::money::{Usage, Usd};

/// Below this many output tokens, reasoning alone would use up the reply.
pub const MIN_CAP: u32 = 1024;
/// A window with less room than this is full.
const MIN_ROOM: u64 = 256;

/// One model at one provider. Making one opens no connection.
pub struct Model {
    name: String,
    source: Source,
    info: ModelInfo,
    margin: Cell<Margin>,
}

pub enum Source {
    /// With the context length, for a server that cuts prompts.
    Endpoint(Box<Endpoint>, Option<ContextLength>),
    Script(Script),
    Recording(Recording),
}

/// A try that failed and has been settled.
pub struct FailedTry {
    pub failure: Failure,
    /// The output cap that it asked for.
    pub cap: u32,
}

impl Model {
    pub(super) fn new(name: &str, source: Source, info: ModelInfo) -> Self {
        Self { name: name.to_owned(), source, info, margin: Cell::new(Margin::NONE) }
    }

    /// `PROVIDER/NAME`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the user should know before spending on this model.
    pub fn warning(&self) -> Option<String> {
        let rates = self.info.prices_at(SystemTime::now()).rates;
        self.info.guessed.then(|| {
            format!(
                "the price of {} is not known, so unless its provider reports the cost, it is charged a high one ({} \
                 in and {} out per million tokens); set it with --price IN,OUT",
                self.name, rates.input, rates.output
            )
        })
    }

    /// False for the models that are listed as reading only text. Any other may still refuse a request with images.
    pub fn takes_images(&self) -> bool {
        self.info.takes_images()
    }

    /// How many tokens a prompt and its reply may hold.
    pub fn window(&self) -> u64 {
        match &self.source {
            Source::Endpoint(_, Some(context)) => self.info.window.min(context.window().unwrap_or(u64::MAX)),
            _ => self.info.window,
        }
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

    /// Checks the credential and the model's name with the provider, without generating.
    pub async fn check(&self) -> Result<Checked, Failure> {
        match &self.source {
            Source::Endpoint(endpoint, _) => probe::check(&endpoint.route, &endpoint.target.id).await,
            Source::Script(_) | Source::Recording(_) => Ok(Checked::Partly("it has no provider".to_owned())),
        }
    }

    /// Reserves the worst case of a try whose output cap is at most `ceiling`, and makes it. Dropping the future
    /// abandons the call.
    pub(super) async fn try_once<A: Account>(
        &self,
        request: &Request<'_>,
        ceiling: u32,
        account: &mut A,
    ) -> Result<Result<PaidReply, FailedTry>, A::Error> {
        let size = PromptSize::of(request, &self.name);
        let wanted = match self.cap_for(request, &size) {
            Ok(cap) => cap.min(ceiling),
            Err(failure) => return Ok(Err(FailedTry { failure, cap: 0 })),
        };
        let (prices, least) = (self.info.prices_at(SystemTime::now()), wanted.min(MIN_CAP));
        let worst = prices.worst_case(size.at_most(), self.margin.get());
        let reserved = account
            .reserve(CostRange { wanted: worst.with_cap(wanted), least: worst.with_cap(least) })
            .await?;
        let cap = worst.largest_cap(reserved).clamp(least, wanted);

        let answer = self.send(request, cap).await;
        let price = |reported: &ReportedUsage, output| {
            let usage = reported.or_estimate(Usage { input: size.likely(), output, ..Usage::default() }, cap);
            let cost = reported.cost.unwrap_or_else(|| prices.cost(&usage));
            self.margin.set(self.margin.get().widened(&prices, (size.at_most(), cap), &usage, cost));
            (cost, usage)
        };
        let (cost, usage) = match answer.as_ref().map_err(|failure| &failure.billed) {
            Ok(received) => price(&received.usage, size::likely_output(&received.reply, &self.name)),
            // Tokens are recorded for replies alone.
            Err(Billed::Reported(reported)) => (price(reported, 0).0, Usage::default()),
            Err(Billed::Unknown) => (reserved, Usage::default()),
            Err(Billed::Nothing) => (Usd::ZERO, Usage::default()),
        };
        if cost > reserved {
            let warning =
                "charged more for a call than its prices and limits allow, so later calls reserve more";
            account.notify(Level::Warning, format!("{} {warning}", self.name))?;
        }
        let charge = Charge { model: self.name.clone(), cost, usage };
        let failure = match answer {
            Ok(Received { mut reply, usage: reported }) => {
                match self.check_prompt_was_read(request, (reported.tokens.prompt(), size.at_most())).await {
                    Ok(warning) => {
                        warning.map_or(Ok(()), |text| account.notify(Level::Warning, text))?;
                        reply.usage = usage;
                        return Ok(Ok(PaidReply { reply, charge }));
                    }
                    Err(failure) => failure,
                }
            }
            Err(failure) => failure,
        };
        account.settle(charge)?;
        Ok(Err(FailedTry { failure, cap }))
    }

    /// The usual output cap, doubled for each reply that was cut off, within the model's maximum and its window.
    fn cap_for(&self, request: &Request<'_>, size: &PromptSize) -> Result<u32, Failure> {
        let cut = request.replies().filter(|reply| reply.stop == Stop::Cut);
        let cap = cut.fold(self.info.usual_cap, |cap, _| cap.saturating_mul(2)).min(self.info.max_output);
        let (prompt, window) = (size.likely(), self.window());
        match window.saturating_sub(prompt) {
            _ if matches!(self.source, Source::Recording(_)) => Ok(cap),
            room if room >= MIN_ROOM => Ok(room.try_into().map_or(cap, |room| cap.min(room))),
            _ => Err(Failure::new(
                FailureKind::Overflow,
                format!(
                    "the prompt has about {prompt} tokens, and the window {window}; NIGHTCREW_MODEL_WINDOW sets it"
                ),
            )),
        }
    }

    async fn send(&self, request: &Request<'_>, cap: u32) -> Result<Received, Failure> {
        let reply = match &self.source {
            Source::Endpoint(endpoint, _) => return endpoint.send(request, cap).await,
            Source::Recording(recording) => recording.play().await?,
            Source::Script(script) => script.play(request).await?,
        };
        Ok(Received { usage: ReportedUsage { tokens: reply.usage, ..ReportedUsage::default() }, reply })
    }

    async fn check_prompt_was_read(
        &self,
        request: &Request<'_>,
        tokens: (u64, u64),
    ) -> Result<Option<String>, Failure> {
        match &self.source {
            Source::Endpoint(endpoint, Some(context)) => context.check(endpoint, request, tokens).await,
            _ => Ok(None),
        }
    }
}
