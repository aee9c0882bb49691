//! What a mission is: its events, the state they fold into, and what should happen next. No I/O.

pub mod budget;
pub mod commands;
pub mod description;
pub mod event;
pub mod finding;
pub mod graph;
pub mod identity;
pub mod measure;
pub mod money;
mod oid;
pub mod schedule;
pub mod session;
pub mod shard;
pub mod spec;
pub mod state;
pub mod test_report;

pub use oid::Oid;
