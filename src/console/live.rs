//! The live view: the mission's figures, and under them a line for each agent at work.

use std::collections::BTreeMap;
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use super::lines::stage_label;
use super::status::figures;
use crate::domain::event::{Entry, Event, Stage};
use crate::domain::session::Session;
use crate::domain::state::State;
use crate::text::{escape, one_line};

const TICK: Duration = Duration::from_millis(120);

pub struct LiveView {
    screen: MultiProgress,
    mission: ProgressBar,
    agents: BTreeMap<Session, ProgressBar>,
    /// The step that the runner is doing with no agent.
    stage: Option<Stage>,
}

impl LiveView {
    pub fn new() -> Self {
        let screen = MultiProgress::new();
        let mission = screen.add(row("{spinner:.cyan} {prefix:.bold} {wide_msg} {elapsed:>4.dim}"));
        Self { screen, mission, agents: BTreeMap::new(), stage: None }
    }

    /// Takes the view off the screen while `print` writes what is to stay.
    pub fn above(&self, print: impl FnOnce()) {
        self.screen.suspend(print);
    }

    pub fn update(&mut self, entry: &Entry, state: &State) {
        match entry.event {
            Event::Entered { stage } => self.stage = Some(stage),
            Event::Began { .. } | Event::Opened { .. } => self.stage = None,
            _ => {}
        }
        let running = state.stop.is_none();
        let open: BTreeMap<_, _> = state.open_sessions().filter(|_| running).collect();
        // A bar that is dropped clears itself.
        self.agents.retain(|session, _| open.contains_key(session));
        if !running {
            self.mission.finish_and_clear();
            return;
        }
        if self.mission.is_finished() {
            self.mission.reset();
        }

        self.mission.enable_steady_tick(TICK);
        self.mission.set_prefix(
            self.stage.map_or_else(|| state.phase().to_string(), |stage| stage_label(stage).to_owned()),
        );
        self.mission.set_message(format!("· {}", figures(state, running)));
        for (session, record) in open {
            let bar = self.agents.entry(session.clone()).or_insert_with(|| {
                self.screen
                    .add(row("  {prefix:.cyan} {wide_msg}"))
                    .with_prefix(format!("{:<18}", session.agent.to_string()))
            });
            let activity = if record.activity.is_empty() { "thinking" } else { &record.activity };
            bar.set_message(format!(
                "{:>7}  {}",
                record.cost.to_string(),
                escape::terminal(&one_line(activity, 300))
            ));
        }
    }
}

fn row(template: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner());
    ProgressBar::new_spinner().with_style(style).with_finish(ProgressFinish::AndClear)
}
