//! Why a try failed, what it cost, and what may help.

mod classify;

use std::fmt;
use std::time::Duration;

use super::usage::ReportedUsage;
use crate::text::redact::Redactor;

/// A failed try.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub kind: FailureKind,
    /// In the provider's words, where it gave any.
    pub message: String,
    pub(super) billed: Billed,
    /// The output cap was part of the trouble. `kind` applies once the cap cannot be lowered any further.
    pub(super) lower_cap: Option<LowerCap>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// A rate limit, an overload or a broken connection. The server may have said how long to `wait`.
    Unavailable { wait: Option<Duration> },
    /// The model wrote a tool call that the provider could not read. Another try may go better.
    MalformedCall,
    /// Waiting a little does not help: the account is out of credit or at its limit.
    Quota,
    /// The conversation does not fit the model's context window.
    Overflow,
    /// No conversation can go on until the user changes something.
    Setup(SetupFault),
    /// A filter or a usage policy refused this conversation.
    Blocked,
    /// This conversation cannot go on, for any other reason.
    Rejected,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetupFault {
    Credential,
    /// No access token could be had for the run's identity.
    Token,
    ModelName,
    /// Nothing is there. Some providers say no more than that of a wrong model name.
    Address,
    /// The server holds too little of a conversation, and drops the rest in silence.
    ContextLength,
}

/// What the provider charges for a failed try.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Billed {
    Nothing,
    Reported(ReportedUsage),
    /// The model may have written a reply that never arrived whole.
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum LowerCap {
    To(u32),
    By(u32),
    ByHalf,
}

impl Failure {
    /// A failure that cost nothing.
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), billed: Billed::Nothing, lower_cap: None }
    }

    /// A reply that began, or may have, and did not arrive whole.
    pub(super) fn broken(message: impl Into<String>) -> Self {
        Self { billed: Billed::Unknown, ..Self::new(FailureKind::Unavailable { wait: None }, message) }
    }

    pub(super) fn credential(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Setup(SetupFault::Credential), message)
    }

    /// Servers refuse an image that is damaged, or that their model cannot read, with all kinds of statuses.
    pub fn may_concern_images(&self) -> bool {
        self.kind == FailureKind::Rejected || self.message.to_lowercase().contains("image")
    }

    /// Some servers quote the key that they refuse.
    pub(super) fn without(self, secrets: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        Self { message: Redactor::new(secrets).unwrap_or_default().apply(&self.message).into_owned(), ..self }
    }
}

impl LowerCap {
    /// A cap below `cap`, whatever figure the provider named.
    pub(super) fn below(self, cap: u32) -> u32 {
        match self {
            Self::To(most) if most < cap => most,
            Self::By(excess @ 1..) => cap.saturating_sub(excess),
            _ => cap / 2,
        }
    }
}

impl std::error::Error for Failure {}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (what, remedy) = match self.kind {
            FailureKind::Unavailable { .. } | FailureKind::Rejected => return f.write_str(&self.message),
            FailureKind::MalformedCall => ("the provider could not read the model's tool call", ""),
            FailureKind::Quota => {
                ("the provider's quota is used up", "; add credit or raise the limit, then resume")
            }
            FailureKind::Overflow => ("the conversation does not fit the model's context window", ""),
            FailureKind::Blocked => ("the provider's policy blocked the conversation", ""),
            FailureKind::Setup(SetupFault::Credential) => {
                ("the provider refused access", "; check the key, --model and --base-url")
            }
            FailureKind::Setup(SetupFault::Token) => {
                ("signing in failed", "; check the identity's variables, and that the provider trusts it")
            }
            FailureKind::Setup(SetupFault::ModelName) => (
                "the provider does not know this model",
                "; check the name in --model, --models or --fallback",
            ),
            FailureKind::Setup(SetupFault::Address) => {
                ("the provider has no such model or address", "; check --model and --base-url")
            }
            FailureKind::Setup(SetupFault::ContextLength) => return f.write_str(&self.message),
        };
        write!(f, "{what} ({}){remedy}", self.message)
    }
}

#[cfg(test)]
mod tests;
