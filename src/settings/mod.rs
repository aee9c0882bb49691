//! Settings and where they come from. Pure: callers read the files and pass their text.
//!
//! Each source becomes a checked [`Layer`], and [`Settings::resolve`] stacks the layers. Every setting is
//! declared once, in [`table`].

mod environment;
mod hook;
mod layer;
mod mission_file;
mod problem;
mod read;
mod sandbox;
mod table;
#[cfg(test)]
mod tests;
mod values;
pub mod yaml;

pub use environment::{Environment, NoHome};
pub use hook::{CommandHook, Dialect, GUARDS, HookEvent, HookSetting, Matcher, TOOLS, Tuning};
pub use layer::Layer;
pub use mission_file::MissionFile;
pub use problem::{Error, nearest};
pub use sandbox::{AllowedHost, ByteSize, Destination};
pub use table::{DECLARATIONS, Declaration, Settings, Shape};
pub use values::{Checks, Commits, Effort, Library, Step, Team};

/// The project's settings, at the root of the repository.
pub const PROJECT_FILE: &str = "nightcrew.yml";

/// The operator's settings, in the config folder.
pub const PERSONAL_FILE: &str = "config.yml";

/// The size limit of a settings or mission file.
pub const MAX_FILE_BYTES: usize = 1 << 20;
