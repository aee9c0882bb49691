//! Moves a mission between machines: pushes its checkpoints, and restores it from one.

mod pusher;
mod restore;

pub use self::pusher::CheckpointPusher;
pub use self::restore::{Restore, ResumeSources};
