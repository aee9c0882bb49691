//! `report.html`: one page that needs no script and loads nothing.
//!
//! The template escapes every value, and nothing here is marked as safe.

mod conversation;
mod graph;
#[cfg(test)]
mod tests;
mod timeline;

use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::outline;
use crate::domain::event::Entry;
use crate::domain::session::Agent;
use crate::domain::state::{Phase, State};
use crate::domain::test_report::TestOutcome;
use crate::journal::Record;
use crate::text::diff::{Change, Diff, LineKind};
use crate::text::escape::markdown::{Piece, pieces};
use crate::text::{clip, escape, one_line};

/// How much of the patch is shown, and of one of its lines, in bytes.
const PATCH: usize = 512 << 10;
const LINE: usize = 1000;

/// `record` is read only for its conversations.
pub fn html(
    state: &State,
    entries: &[Entry],
    record: &Record,
    patch: &[u8],
) -> Result<String, minijinja::Error> {
    let headline = outline::headline(state);
    let (verdict, results) = headline.split_once(": ").unwrap_or((&headline, ""));
    let flags = outline::flags(state)
        .iter()
        .map(|flag| json!({"detail": flag.detail, "accepted": outline::acceptance(state, flag)}));
    let findings = outline::ranked_findings(state).into_iter().map(|(_, finding)| {
        json!({"place": outline::place(finding), "labels": outline::labels(finding), "finding": finding})
    });
    let failed = outline::tests(state).filter(|report| report.outcome == TestOutcome::Failed);
    let page = json!({
        "id": state.spec.id,
        "title": one_line(state.spec.name.as_ref().unwrap_or(&state.spec.goal), 80),
        "goal": clip(&state.spec.goal, 2000),
        "tone": outline::tone(state),
        "verdict": verdict,
        "results": results,
        "message": state.stop.as_ref().filter(|_| state.phase() != Phase::Finished).map(|stop| &stop.message),
        "next": outline::next_step(state),
        "checks": outline::checks(state),
        "account": outline::lead_summary(state),
        "excerpt": failed.map(|report| &report.excerpt),
        "flags": flags.collect::<Vec<_>>(),
        "flagged_noun": outline::flagged_noun(state),
        "review": state.verdict.as_ref().map(|verdict| &verdict.summary),
        "findings": findings.collect::<Vec<_>>(),
        "notices": state.warnings,
        "timeline": timeline::timeline(entries),
        "graph": graph::graph(state),
        "tasks": tasks(state),
        "lists": outline::lists(state),
        "cost_columns": outline::COST_COLUMNS,
        "costs": outline::costs(state),
        "files": files(&patch[..patch.len().min(PATCH)]),
        "patch_cut": patch.len() > PATCH,
        "conversations": conversation::conversations(state, record),
        "provenance": outline::provenance(state),
    });

    let mut templates = Environment::new();
    templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
    templates.add_filter("pieces", code_and_text);
    templates.add_template("page.css", include_str!("page.css"))?;
    let html = templates.render_named_str("page.html", include_str!("page.html"), Serde(page))?;
    Ok(escape::terminal(&html).into_owned())
}

/// Markdown as pairs of a kind and a text.
fn code_and_text(markdown: &str) -> minijinja::Value {
    let pair = |piece| match piece {
        Piece::Text(text) => ("text", text.to_owned()),
        Piece::Span(code) => ("span", code),
        Piece::Block { code, .. } => ("block", code),
    };
    Serde(pieces(markdown).into_iter().map(pair).collect::<Vec<_>>()).into()
}

fn tasks(state: &State) -> Vec<Value> {
    let rows = state.tasks().map(|(task, progress)| {
        let summary = state.summary_of(&Agent::Task(task.id.clone())).map(str::to_owned);
        json!({
            "id": task.id,
            "title": task.title,
            "role": outline::role(task),
            "state": progress.task_state(),
            "tone": outline::task_tone(progress),
            "said": outline::failure(state, task, progress).or(summary),
        })
    });
    rows.collect()
}

fn files(patch: &[u8]) -> Vec<Value> {
    let diff = Diff::parse(&String::from_utf8_lossy(patch));
    let files = diff.files.iter().map(|file| {
        let mut lines = Vec::new();
        for hunk in &file.hunks {
            lines.push(json!(["hunk", "", "", hunk.heading]));
            lines.extend(hunk.lines.iter().map(|line| {
                let kind = match line.kind {
                    LineKind::Context => "same",
                    LineKind::Added => "added",
                    LineKind::Removed => "removed",
                };
                json!([kind, line.old, line.new, clip(&line.text, LINE)])
            }));
        }
        let change = match &file.change {
            Change::Added => "new".to_owned(),
            Change::Deleted => "deleted".to_owned(),
            Change::Modified => String::new(),
            Change::Renamed { from } => format!("was {from}"),
        };
        json!({
            "path": file.path, "change": change, "binary": file.binary, "lines": lines,
            "added": file.added().count(), "removed": file.removed().count(),
        })
    });
    files.collect()
}
