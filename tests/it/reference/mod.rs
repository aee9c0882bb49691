//! The parts of the manual and the schemas that are generated from the program. A test fails when one is stale, and
//! this command rewrites them all, with the snapshots of `--help`:
//!
//! ```sh
//! INSTA_UPDATE=always cargo test --test it -- reference:: help_is_as_published
//! ```

mod help;
mod manual;
pub mod result_schema;
mod settings_schemas;

use std::fs;
use std::path::{Path, PathBuf};

pub fn project_file(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// Fails unless the project's file at `path` holds `expected`. When snapshots are being updated, writes it instead.
#[track_caller]
fn assert_current(path: &str, expected: &str) {
    if std::env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(project_file(path), expected).unwrap();
    }
    assert!(
        fs::read_to_string(project_file(path)).unwrap() == expected,
        "{path} is stale; run: INSTA_UPDATE=always cargo test --test it -- reference:: help_is_as_published"
    );
}
