//! What a mission leaves for people and programs to read.
//!
//! Every report is a function of the journal, so each can be made again on any machine. The journal may come
//! from elsewhere: all text in it is treated as untrusted. Only `out` writes.

mod code_scanning;
mod html;
mod junit;
mod markdown;
mod out;
mod outline;
#[cfg(test)]
pub mod sample;
mod summary;

pub use markdown::{Layout, finding, markdown};
pub use out::{Error, write_out};
pub use outline::{describe_commands, done_tasks, duration, headline, is_green, next_step, test_result};
pub use summary::summary;
