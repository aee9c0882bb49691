//! Which texts the user has accepted as memory in one checkout. The record is stored outside the repository.

use std::fs;
use std::path::{Path, PathBuf};

use super::Error;
use crate::knowledge::checkout_state_dir;
use crate::text::digest;

/// Which of a project's notes count as confirmed.
#[derive(Clone, Debug)]
pub struct Trust {
    /// All of them: the `trust` setting is on, or this is CI.
    pub all: bool,
    pub confirmations: Option<Confirmations>,
}

/// A folder with an empty file for each text, so that missions can add to it side by side.
#[derive(Clone, Debug)]
pub struct Confirmations(PathBuf);

impl Trust {
    pub(super) fn covers(&self, text: &str) -> bool {
        self.all || self.confirmations.as_ref().is_some_and(|known| known.0.join(digest(text)).exists())
    }
}

impl Confirmations {
    pub fn new(state: &Path, checkout: &Path) -> Self {
        Self(checkout_state_dir(state, checkout).join("confirmed"))
    }

    pub(super) fn add(&self, text: &str) -> Result<(), Error> {
        fs::create_dir_all(&self.0)
            .and_then(|()| fs::write(self.0.join(digest(text)), ""))
            .map_err(|cause| Error::Write { path: self.0.display().to_string(), cause })
    }
}
