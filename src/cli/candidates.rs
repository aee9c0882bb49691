//! `nightcrew rule candidates` and `nightcrew rule reject`

use std::time::{Duration, UNIX_EPOCH};

use serde_json::{Value, json};

use super::invocation::scratch_folder;
use super::library::answer;
use super::output::table;
use super::{Failure, Invocation, Outcome};
use crate::knowledge::Warning;
use crate::learn::{self, Candidate, Evidence, Learned, Ledger, Sighting};
use crate::store::Store;
use crate::text;

pub async fn list(invocation: &Invocation) -> Outcome {
    let (evidence, warnings) = evidence(invocation).await?;
    let candidates = evidence.candidates(&Learned::read(invocation.root()?)?);
    if candidates.is_empty() {
        invocation.output.note("No review has found anything in the last 30 days.");
    }
    answer(
        invocation,
        &json!({"candidates": candidates.iter().map(entry).collect::<Vec<_>>(), "warnings": warnings}),
        candidates.iter().map(describe).collect::<String>(),
    )
}

pub async fn reject(invocation: &Invocation, kind: &str) -> Outcome {
    let (root, (evidence, _)) = (invocation.root()?, evidence(invocation).await?);
    let mut learned = Learned::read(root)?;
    let count = learned.reject(kind, &evidence.candidates(&learned)).ok_or_else(|| {
        Failure::usage(format!(
            "no finding is of the kind {kind:?}; `nightcrew rule candidates` shows them all"
        ))
    })?;
    learned.write(root)?;
    let text = format!(
        "Rejected {kind} at {}. Commit {} to make that last.",
        text::count(count, "finding"),
        learn::FILE
    );
    answer(invocation, &json!({"rejected": kind, "finding_count": count}), text)
}

/// This machine's evidence and, if the remote can be reached, CI's.
async fn evidence(invocation: &Invocation) -> Result<(Evidence, Vec<Warning>), Failure> {
    let ledger = Ledger::new(&invocation.environment.state_dir()?, invocation.root()?);
    match shared(invocation).await {
        Ok(shared) => Ok((ledger.add(&shared)?, Vec::new())),
        Err(failure) => {
            let warning =
                Warning::new(learn::REF, format_args!("the evidence from CI is left out: {failure}"));
            invocation.output.warn(&warning);
            Ok((ledger.read()?, vec![warning]))
        }
    }
}

async fn shared(invocation: &Invocation) -> Result<Evidence, Failure> {
    let checkout = invocation.checkout().await?;
    let Some(remote) = checkout.remote() else { return Ok(Evidence::default()) };
    let scratch = scratch_folder()?;
    Ok(learn::fetch(&Store::create(scratch.path(), &checkout).await?, &remote).await?)
}

fn entry(candidate: &Candidate<'_>) -> Value {
    let finding = |it: &&Sighting| json!({"time": time(it), "task": it.task, "path": it.path, "title": it.title, "body": it.body});
    json!({
        "kind": candidate.kind,
        "standing": candidate.standing,
        "finding_count": candidate.findings.len(),
        "needed_count": candidate.needed,
        "task_count": candidate.tasks,
        "findings": candidate.findings.iter().map(finding).collect::<Vec<_>>(),
    })
}

fn time(finding: &Sighting) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + Duration::from_millis(finding.at)).to_string()
}

fn describe(candidate: &Candidate<'_>) -> String {
    let Candidate { kind, standing, needed, tasks, findings } = candidate;
    let rows = findings.iter().map(|finding| {
        [
            time(finding).chars().take("YYYY-MM-DD".len()).collect(),
            finding.task.clone(),
            finding.path.clone(),
            finding.title.clone(),
        ]
    });
    let rows: String = table(rows).lines().map(|row| format!("  {row}\n")).collect();
    format!(
        "{kind}  {standing}  {} of {needed} findings, in {}\n{rows}",
        findings.len(),
        text::count(*tasks, "task")
    )
}
