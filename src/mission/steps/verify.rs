//! The runner's own check of a commit: no new conflict markers, then the project's tests and checks.

use crate::domain::event::{Event, Stage, Verification};
use crate::hooks;
use crate::mission::{Recorder, Result};
use crate::store::Store;
use crate::text::diff::Diff;
use crate::verify::Verifier;

pub async fn run(recorder: &Recorder, store: &Store, verifier: &Verifier) -> Result<()> {
    recorder.record(Event::Entered { stage: Stage::Verify })?;
    let (base, commit) = recorder.base_and_head();
    let diff = Diff::parse(&store.diff(&base, &commit).await?);
    let markers =
        hooks::conflict_markers(&diff).into_iter().map(|(path, line)| format!("{path}:{line}")).collect();
    let tests = verifier.verify(&commit).await?;
    let checks = verifier.check(&commit, &base).await?;
    recorder.record(Event::Verified(Verification { commit, markers, tests, checks }))
}
