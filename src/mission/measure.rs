//! Figures on the integrated code, for the reviewer and the report.

use super::{Mission, Result};
use crate::domain::Oid;
use crate::domain::event::{Event, Stage};
use crate::domain::graph::Task;
use crate::domain::session::Agent;
use crate::domain::state::{Progress, State};

impl Mission {
    pub(super) async fn measure(&self) -> Result<()> {
        self.recorder.record(Event::Entered { stage: Stage::Measure })?;
        let (_, commit) = self.span();
        let recorded = self.state().verified().map(|verification| verification.tests.clone());
        let report = match recorded {
            Some(report) => report,
            None => self.verifier.verify(&commit).await?,
        };
        let mut evidence = self.verifier.measure(&commit, &report).await?;
        let merged = merged_work(&self.state());
        for (task, from, to) in merged {
            evidence.strays.extend(self.verifier.stray(&task, &from, &to).await?);
        }
        self.recorder.record(Event::Measured { commit, evidence })
    }
}

/// Each merged task, with the commits before and after its own work.
fn merged_work(state: &State) -> Vec<(Task, Oid, Oid)> {
    let span = |(task, _): (&Task, _)| {
        let mut attempts = state.sessions_of(&Agent::Task(task.id.clone())).rev();
        attempts.find_map(|(_, record)| {
            Some((task.clone(), record.from.clone(), record.outcome.as_ref()?.commit()?.clone()))
        })
    };
    state.tasks().filter(|(_, progress)| **progress == Progress::Merged).filter_map(span).collect()
}
