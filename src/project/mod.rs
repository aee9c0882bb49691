//! What a repository is and how it is tested: `setup`, `test` and `checks`, worked out from its manifests and its CI.
//!
//! Detection only reads files. Every command that it writes starts at the repository's root.

mod checks;
mod declared;
mod discover;
mod ecosystems;
mod gaps;
mod programs;
mod sharing;
mod shell;
mod subproject;
#[cfg(test)]
mod tests;
mod toolchain;
mod tree;
mod walk;
mod whole;

pub use self::programs::Ecosystem;
pub use self::shell::{folder_and_command, in_folder, quote, split};
pub use self::subproject::Subproject;
pub use self::toolchain::{Probe, ToolFault};
pub use self::walk::{CACHES, PACKAGES, walk};
pub use self::whole::{Project, Python};
