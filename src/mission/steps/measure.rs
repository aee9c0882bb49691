//! Measures the merged result, for the reviewer and the report.

use crate::domain::Oid;
use crate::domain::event::{Event, Stage};
use crate::domain::graph::Task;
use crate::domain::session::Agent;
use crate::domain::state::{Progress, State};
use crate::mission::{Recorder, Result};
use crate::verify::Verifier;

pub async fn run(recorder: &Recorder, verifier: &Verifier) -> Result<()> {
    recorder.record(Event::Entered { stage: Stage::Measure })?;
    let (_, commit) = recorder.base_and_head();
    let recorded = recorder.state().verified().map(|verification| verification.tests.clone());
    let report = match recorded {
        Some(report) => report,
        None => verifier.verify(&commit).await?,
    };
    let mut evidence = verifier.measure(&commit, &report).await?;
    let merged = merged_work(&recorder.state());
    for (task, from, to) in merged {
        evidence.out_of_scope.extend(verifier.out_of_scope(&task, &from, &to).await?);
    }
    recorder.record(Event::Measured { commit, evidence })
}

/// Each merged task, with the commits before and after its own work.
fn merged_work(state: &State) -> Vec<(Task, Oid, Oid)> {
    let commits = |(task, _): (&Task, _)| {
        let mut attempts = state.sessions_of(&Agent::Task(task.id.clone())).rev();
        attempts.find_map(|(_, record)| {
            Some((task.clone(), record.from.clone(), record.outcome.as_ref()?.commit()?.clone()))
        })
    };
    state.tasks().filter(|(_, progress)| **progress == Progress::Merged).filter_map(commits).collect()
}
