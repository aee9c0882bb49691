//! Systems other than Linux have no sandbox yet.

use std::path::Path;

use super::{Capabilities, Error, Network, Policy};

pub enum Prepared {}

pub fn probe() -> Result<Capabilities, Error> {
    Err(unavailable())
}

impl Prepared {
    pub fn new(_: &Policy, _: Capabilities) -> Result<Self, Error> {
        Err(unavailable())
    }

    pub fn confine(&self, _: &mut tokio::process::Command, _: &Path, _: Network) {
        match *self {}
    }
}

fn unavailable() -> Error {
    Error::Unavailable(format!("it runs {}", std::env::consts::OS))
}
