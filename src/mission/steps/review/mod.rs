//! The cross review: a fresh agent reads the whole change, fixes what it can and gives a verdict.

mod earlier;
mod verdict;

use self::verdict::VerdictCheck;
use super::changed_paths;
use crate::context::{briefing, conventions, paragraphs, review_input};
use crate::domain::Oid;
use crate::domain::session::{Agent, Edits};
use crate::domain::spec::{MissionSpec, Origin};
use crate::learn::EvidenceFile;
use crate::mission::session::{SessionRunner, SessionSpec};
use crate::mission::{Recorder, Result};
use crate::store::Store;
use crate::text::diff::Diff;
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
    let changed = changed_paths(recorder, store).await?;
    let MissionSpec { origin: Origin { earlier_review, .. }, trusted, .. } = recorder.state().spec.clone();
    let diff = match &earlier_review {
        Some(earlier) => store.diff(&earlier.head, &head).await?,
        None => store.diff(&base, &head).await?,
    };
    let carried = earlier_review.as_ref().map(|earlier| earlier::Carried::new(earlier, &Diff::parse(&diff)));
    // A merge of the base brings files that are no part of the change.
    let diff =
        review_input::ShownDiff::of(&diff, |path| carried.is_none() || changed.iter().any(|it| it == path));
    for (paths, reason) in [
        (&diff.too_large, "Left out of the reviewer's diff for size, so unreviewed unless it opened them"),
        (&diff.binary, "Not reviewed, being binary"),
    ] {
        if !paths.is_empty() {
            recorder.warn(format!("{reason}: {}", some_of(paths, 50)))?;
        }
    }
    // The learn step reports earlier findings that cannot be read.
    let known_kinds = evidence_file.read().unwrap_or_default().known_kinds();
    let last = match &carried {
        Some(carried) => carried.describe(),
        None if edits == Edits::Delivered => conventions::request(store, &trusted)?,
        None => String::new(),
    };
    let material = paragraphs([review_input::of(&recorder.state(), &diff), known_kinds, last]);
    let input = briefing::reviewer(&recorder.state(), edits, changed, &material);
    let spec = SessionSpec { edits, ..SessionSpec::new(Agent::Reviewer, input, "Fix what the review found") };
    let mut verdicts = VerdictCheck::new(recorder, store, verifier, edits);
    let check = async |ending: &mut Ending, edited: &Oid| match ending {
        Ending::Verdict(verdict) => {
            let objection = verdicts.examine(verdict, edited).await?;
            carried.iter().for_each(|carried| carried.add_to(verdict));
            Ok(objection)
        }
        _ => Ok(None),
    };
    sessions.run_checked(spec, check).await
}
