//! Working on any repository: its checks, its commands, its tools and its refs.

mod checks;
mod clones;
mod environment;
mod setup_agent;

use crate::support::*;

fn lead(change: &str) -> ModelServer {
    ModelServer::new().agent("lead", [bash(change), done("Changed.")])
}

fn mission(world: &World, options: &[&str]) -> Run {
    Run::of(world.command(["run", "change it", "--json", "--out", "../out"]).args(options))
}
