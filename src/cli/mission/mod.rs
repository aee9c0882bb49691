//! The commands that run and manage missions, and the arguments that they share.

pub mod ci;
pub mod manage;
pub mod run;

use std::path::PathBuf;

use super::{App, Exit, Outcome, Output, SettingFlags};
use crate::app::mission::RunOptions;
use crate::domain::spec::{MissionId, Scope};
use crate::domain::state::State;
use crate::report::{self, Layout, summary};

/// The options of every command that runs a mission.
#[derive(clap::Args)]
pub struct RunArgs {
    /// Write the reports, the patch, the journal and the bundle to DIR
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    #[command(flatten)]
    pub settings: SettingFlags,
}

/// Names an existing mission.
#[derive(clap::Args)]
pub struct MissionArg {
    /// The mission [default: this repository's latest]
    pub id: Option<MissionId>,
}

#[derive(Default, clap::Args)]
pub struct StopAfter {
    /// Pause once the tasks are planned, to edit the plan or have `nightcrew work` share them out
    #[arg(long, value_name = "PHASE", value_parser = ["plan"])]
    stop_after: Option<String>,
}

impl StopAfter {
    pub fn scope(&self) -> Scope {
        if self.stop_after.is_some() { Scope::Plan } else { Scope::Whole }
    }
}

impl RunArgs {
    fn options(&self) -> RunOptions<'_> {
        RunOptions { flags: &self.settings, out: self.out.as_deref() }
    }
}

fn print_report(app: &App, output: Output, state: &State, patch: Option<&str>) -> Outcome {
    let report = report::markdown(state, &Layout { patch, ..Layout::default() });
    output.print_markdown(&summary(state), &report, &app.environment)?;
    Ok(Exit::from(state))
}
