//! The cross review: a fresh agent reads the whole change, fixes what it can and gives a verdict.

mod verdict;

use self::verdict::VerdictCheck;
use super::changed_paths;
use crate::context::{briefing, paragraphs, review_input};
use crate::domain::Oid;
use crate::domain::session::{Agent, Edits};
use crate::learn::EvidenceFile;
use crate::mission::session::{SessionRunner, SessionSpec};
use crate::mission::{Recorder, Result};
use crate::store::Store;
use crate::text::some_of;
use crate::tools::ending::Ending;
use crate::verify::Verifier;

pub async fn run(
    sessions: SessionRunner<'_>,
    recorder: &Recorder,
    store: &Store,
    verifier: &Verifier,
    evidence_file: &EvidenceFile,
    edits: Edits,
) -> Result<()> {
    let (base, head) = recorder.base_and_head();
    let diff = review_input::ShownDiff::of(&store.diff(&base, &head).await?);
    for (paths, reason) in [
        (&diff.too_large, "Left out of the reviewer's diff for size, so unreviewed unless it opened them"),
        (&diff.binary, "Not reviewed, being binary"),
    ] {
        if !paths.is_empty() {
            recorder.warn(format!("{reason}: {}", some_of(paths, 50)))?;
        }
    }
    let changed = changed_paths(recorder, store).await?;
    // The learn step reports earlier findings that cannot be read.
    let known_kinds = evidence_file.read().unwrap_or_default().known_kinds();
    let material = paragraphs([review_input::of(&recorder.state(), &diff), known_kinds]);
    let input = briefing::reviewer(&recorder.state(), edits, changed, &material);
    let spec = SessionSpec { edits, ..SessionSpec::new(Agent::Reviewer, input, "Fix what the review found") };
    let mut verdicts = VerdictCheck::new(recorder, store, verifier, edits);
    let check = async |ending: &mut Ending, edited: &Oid| match ending {
        Ending::Verdict(verdict) => verdicts.examine(verdict, edited).await,
        _ => Ok(None),
    };
    sessions.run_checked(spec, check).await
}
