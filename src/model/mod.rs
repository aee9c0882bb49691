//! Language models behind one interface.
//!
//! A [`ModelChain`] makes a call: it reserves the worst case of each try from the caller's [`Account`], tries again
//! after a passing fault, and goes on with another model when one stays unavailable. Callers only ever append to a
//! conversation; each request is then an exact extension of the one before, which keeps prompt caches warm and
//! signed reasoning valid.

mod access;
mod account;
mod backoff;
mod catalog;
mod chain;
mod client;
mod endpoint;
mod error;
mod factory;
mod failure;
mod info;
mod message;
mod ollama;
mod price;
mod probe;
mod provider;
mod recording;
mod script;
mod size;
mod transport;
mod usage;
mod wire;

pub use self::access::embedded_secrets;
pub use self::account::{Account, Charge, PaidReply};
pub use self::chain::ModelChain;
pub use self::client::Model;
pub use self::error::Error;
pub use self::factory::ModelFactory;
pub use self::failure::{Failure, FailureKind};
pub use self::message::{Image, Message, Reply, Request, Stop, ToolCall, ToolSpec};
pub use self::probe::Checked;
pub use self::provider::{default_name, key_variables};
pub use self::recording::RecordedReply;

#[cfg(test)]
mod tests;
