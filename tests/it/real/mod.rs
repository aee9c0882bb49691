//! Tests against installed third-party programs. They are ignored by default; `.ci/run` installs what they
//! need and runs them.

mod checkpoints;
mod descriptions;
mod disk;
mod fake_green;
mod forge;
mod gitea;
mod hooks;
mod knowledge;
mod mcp;
mod model;
pub mod pipelines;
mod projects;
mod reports;
mod reproductions;
mod runners;
#[cfg(target_os = "linux")]
mod sandbox;
mod schemas;
mod sharing;
