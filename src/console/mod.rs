//! Shows a mission as it runs: a live view on a terminal, plain lines anywhere else.
//!
//! Everything goes to stderr, and nothing that is shown can drive the terminal or a CI runner.

mod lines;
mod live;
mod markdown;
mod status;

use std::io::{self, IsTerminal, Write};
use std::mem;

pub use self::lines::line;
use self::live::LiveView;
pub use self::markdown::{columns, render};
pub use self::status::status;
use crate::domain::event::{Entry, Event};
use crate::domain::state::State;
use crate::settings::Environment;
use crate::text::escape;

/// Dropping it clears the live view.
pub struct Console {
    live: Option<LiveView>,
    introduced: bool,
}

impl Console {
    /// With `verbose`, log lines share stderr and would tear a live view, so there is none.
    pub fn new(environment: &Environment, verbose: bool) -> Self {
        // GitLab and others give a job a terminal, and keep every frame in its log.
        let watched =
            environment.var("CI").is_none() && environment.var("TERM").is_some_and(|term| term != "dumb");
        Self {
            live: (watched && !verbose && io::stderr().is_terminal()).then(LiveView::new),
            introduced: false,
        }
    }

    /// Shows `entry`. `state` already includes it.
    pub fn show(&mut self, entry: &Entry, state: &State) {
        if !mem::replace(&mut self.introduced, true) {
            self.print(&lines::heading(state));
        }
        // The live view has each agent's latest call, so there they need not scroll by.
        let scrolls = self.live.is_none() || !matches!(entry.event, Event::Acted { .. });
        if let Some(line) = lines::line(entry, state).filter(|_| scrolls) {
            self.print(&line);
        }
        if let Some(live) = &mut self.live {
            live.update(entry, state);
        }
    }

    fn print(&self, line: &str) {
        let print = || {
            // With stderr gone there is nowhere left to complain, and the mission matters more.
            let _ = io::stderr().write_all(format!("{}\n", escape::log(line)).as_bytes());
        };
        match &self.live {
            Some(live) => live.above(print),
            None => print(),
        }
    }
}
