//! The runner's own check of a commit: no new conflict markers, then the project's tests.

use super::{Mission, Result};
use crate::domain::event::{Event, Stage, Verification};
use crate::hooks;
use crate::text::diff::Diff;

impl Mission {
    pub(super) async fn verify_head(&self) -> Result<()> {
        self.recorder.record(Event::Entered { stage: Stage::Verify })?;
        let (base, commit) = self.span();
        let diff = Diff::parse(&self.store.diff(&base, &commit).await?);
        let markers =
            hooks::conflict_markers(&diff).into_iter().map(|(path, line)| format!("{path}:{line}")).collect();
        let tests = self.verifier.verify(&commit).await?;
        self.recorder.record(Event::Verified(Verification { commit, markers, tests }))
    }
}
