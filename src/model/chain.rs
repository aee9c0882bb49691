//! One call: as many tries as it takes, on a model and then on its fallbacks.

use std::cell::Cell;
use std::time::Duration;

use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::account::{Account, PaidReply};
use super::backoff::Backoff;
use super::client::{FailedTry, MIN_CAP, Model, Source};
use super::failure::{Failure, FailureKind};
use super::info::{Billing, ModelInfo};
use super::message::Request;
use super::recording::{RecordedReply, Recording};
use crate::domain::event::Level;

/// How often in a row a model may be unavailable before the next one takes over. The waits between these tries
/// add up to a few seconds, which is enough to ride out a blip.
const TRIES_BEFORE_FALLBACK: u32 = 5;
const MALFORMED_CALL_TRIES: u32 = 3;

/// A model, and the models to go on with when it stays unavailable.
pub struct ModelChain {
    /// Never empty.
    models: Vec<Model>,
    /// Calls start at the model that last took over, so that an outage is waited out once and not by every call.
    current: Cell<usize>,
    first_retry: Duration,
}

/// The tries of one call so far.
struct Tries {
    backoff: Backoff,
    /// How many models have yet to be tried.
    untried: usize,
    unavailable: u32,
    malformed: u32,
    /// The highest output cap that the provider may still accept.
    ceiling: u32,
}

enum Next {
    Retry(Duration),
    FallBack(Duration),
    GiveUp,
}

impl ModelChain {
    pub(super) fn new(first: Model, fallbacks: Vec<Model>, first_retry: Duration) -> Self {
        Self { models: [first].into_iter().chain(fallbacks).collect(), current: Cell::new(0), first_retry }
    }

    /// A free model that gives the `replies` in order, the last only once `may_end` is cancelled.
    pub fn recorded(name: &str, replies: Vec<RecordedReply>, may_end: CancellationToken) -> Self {
        let source = Source::Recording(Recording::new(replies, may_end));
        Self::new(
            Model::new(name, source, ModelInfo::unlisted(Billing::Free, None)),
            Vec::new(),
            Backoff::FIRST,
        )
    }

    /// The name of the model that was asked for, whichever answers now.
    pub fn name(&self) -> &str {
        self.models[0].name()
    }

    /// The model that the next call goes to.
    pub fn current(&self) -> &Model {
        &self.models[self.current.get()]
    }

    pub fn models(&self) -> &[Model] {
        &self.models
    }

    /// Gets one reply, or the failure that more tries would not get past. A failure's message names its model.
    pub async fn call<A: Account>(
        &self,
        request: &Request<'_>,
        account: &mut A,
    ) -> Result<Result<PaidReply, Failure>, A::Error> {
        let backoff = Backoff::new(self.first_retry);
        let untried = self.models.len() - 1;
        let mut tries = Tries { backoff, untried, unavailable: 0, malformed: 0, ceiling: u32::MAX };
        let mut index = self.current.get();
        loop {
            let model = &self.models[index];
            let span = tracing::debug_span!("call", turn = request.turn() + 1, model = model.name());
            let mut failed =
                match model.try_once(request, tries.ceiling, account).instrument(span.clone()).await? {
                    Ok(paid) => {
                        tracing::debug!(parent: &span, usage = ?paid.charge.usage, "the model replied");
                        return Ok(Ok(paid));
                    }
                    Err(failed) => failed,
                };
            let next = self.next(&mut tries, &failed, request);
            failed.failure.message.insert_str(0, &format!("{}: ", model.name()));
            let pause = match next {
                Next::GiveUp => return Ok(Err(failed.failure)),
                Next::Retry(pause) => pause,
                Next::FallBack(pause) => {
                    index = (index + 1) % self.models.len();
                    self.current.set(index);
                    let (from, to) = (model.name(), self.models[index].name());
                    account
                        .notify(Level::Warning, format!("{from} stayed unavailable, so {to} took over"))?;
                    pause
                }
            };
            let (agent, seconds, cause) = (request.agent, pause.as_secs_f32(), failed.failure.message);
            account
                .notify(Level::Info, format!("{agent} asks the model again in {seconds:.1} s: {cause}"))?;
            tokio::time::sleep(pause).await;
        }
    }

    fn next(&self, tries: &mut Tries, FailedTry { failure, cap }: &FailedTry, request: &Request<'_>) -> Next {
        if let Some(lower) =
            failure.lower_cap.map(|lower| lower.below(*cap)).filter(|&lower| lower >= MIN_CAP)
        {
            tries.ceiling = lower;
            return Next::Retry(Duration::ZERO);
        }
        match failure.kind {
            _ if request.has_images() && failure.may_concern_images() => Next::GiveUp,
            FailureKind::MalformedCall => {
                tries.malformed += 1;
                if tries.malformed < MALFORMED_CALL_TRIES {
                    Next::Retry(Duration::ZERO)
                } else {
                    Next::GiveUp
                }
            }
            FailureKind::Unavailable { wait } => self.after_unavailable(tries, wait),
            _ => Next::GiveUp,
        }
    }

    /// A model that has not been tried takes over at once, with a new schedule of waits. Once all have been tried,
    /// they take turns until the schedule ends.
    fn after_unavailable(&self, tries: &mut Tries, wait: Option<Duration>) -> Next {
        tries.unavailable += 1;
        let had_its_turn = self.models.len() > 1 && tries.unavailable >= TRIES_BEFORE_FALLBACK;
        let pause = match tries.backoff.next(wait) {
            Some(pause) if !had_its_turn => return Next::Retry(pause),
            _ if tries.untried > 0 => {
                tries.untried -= 1;
                tries.backoff = Backoff::new(self.first_retry);
                Duration::ZERO
            }
            Some(pause) => pause,
            None => return Next::GiveUp,
        };
        (tries.unavailable, tries.ceiling) = (0, u32::MAX);
        Next::FallBack(pause)
    }
}
