//! The steps of a mission. Each is given only the parts of the mission that it uses. Their order is
//! decided in `domain::schedule`.
//!
//! A step changes the mission only by recording events, and its last event moves the state on. So a pause or
//! a crash can drop any step half-way, and the next run starts it again.

pub mod commands;
pub mod deliver;
pub mod integrate;
pub mod learn;
pub mod measure;
mod outcome;
pub mod plan;
pub mod rebase;
pub mod review;
#[cfg(test)]
mod tests;
pub mod verify;
pub mod work;

use super::{Recorder, Result};
use crate::store::Store;

/// The paths that the mission has changed so far.
async fn changed_paths(recorder: &Recorder, store: &Store) -> Result<Vec<String>> {
    let (base, head) = recorder.base_and_head();
    Ok(store.changes(&base, &head).await?.into_iter().map(|change| change.path).collect())
}
