//! Starting, continuing and ending missions on this machine.

pub mod demo;
mod execute;
pub mod inspect;
mod interrupts;
pub mod manage;
pub mod replay;
pub mod resume;
pub mod revise;
pub mod scratch;
pub mod start;

pub(super) use self::execute::{Run, run_config, with_models};
pub use self::execute::{RunOptions, RunResult, is_handed_over};
