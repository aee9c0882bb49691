//! The report that `run` prints and CI posts. Its first screen is the verdict and one line for each check.

mod page;
#[cfg(test)]
mod tests;

use itertools::Itertools;

use self::page::Page;
use super::outline::{self, Check, List, Tone};
use crate::domain::event::{Pause, StopKind};
use crate::domain::finding::{Finding, Trial};
use crate::domain::graph::Task;
use crate::domain::session::Agent;
use crate::domain::state::{Phase, Progress, State};
use crate::domain::test_report::TestOutcome;
use crate::text::escape::markdown::{cell, code, fence, fences_exactly, line, prose};
use crate::text::escape::mermaid;
use crate::text::{clip, one_line, some_of};

/// Bytes of one title or name, of one sentence, and of one longer text or output.
const NAME: usize = 200;
const SENTENCE: usize = 1000;
const TEXT: usize = 6000;
/// Names in one list.
const LISTED: usize = 50;

#[derive(Clone, Copy, Debug)]
pub struct Layout<'a> {
    /// In bytes.
    pub limit: usize,
    /// The indexes of the findings that are posted in full on their own lines of the diff.
    pub inline: &'a [usize],
    /// The change itself, for a dry run.
    pub patch: Option<&'a str>,
    /// Whether a description of the change stands above the report.
    pub is_described: bool,
}

impl Default for Layout<'_> {
    fn default() -> Self {
        Self { limit: usize::MAX, inline: &[], patch: None, is_described: false }
    }
}

pub fn markdown(state: &State, layout: &Layout) -> String {
    let mut page = Page::new(layout.limit);
    page.block(&format!("### {} {}", mark(outline::tone(state)), outline::headline(state)));
    // When all went well, the first line has said it.
    if let Some(stop) = state.stop.as_ref().filter(|_| state.phase() != Phase::Finished)
        && stop.kind != StopKind::Paused(Pause::Question)
    {
        page.block(&line(&stop.message, SENTENCE));
    }
    for question in state.open_questions() {
        page.block(&format!("`{}` asks:\n\n{}", question.session.agent, quote(&question.text)));
    }
    page.block(&outline::next_step(state).unwrap_or_default());
    page.section("", outline::checks(state).iter().map(check), "");
    let by_kind = outline::by_kind(state);
    if !layout.is_described {
        page.block(&quote(by_kind.main_summary));
    }

    failures(&mut page, state);
    page.section(&format!("#### Flagged {}s\n\n", outline::flagged_noun(state)), flags(state), "");
    let findings = outline::ranked_findings(state);
    page.section(
        "#### Findings\n\n",
        findings.iter().map(|(_, finding)| format!("- {}", finding_line(finding))),
        "",
    );
    let in_full = findings.iter().filter(|(index, _)| !layout.inline.contains(index));
    let located = |finding: &Finding| format!("{}\n\n{}", finding_line(finding), finding_body(finding, None));
    page.folded("Findings in full", in_full.map(|(_, finding)| located(finding)));
    page.block(&graph(state).unwrap_or_default());
    let notices = state.warnings.iter().map(|notice| format!("- {}", line(&notice.text, SENTENCE)));
    page.section("#### Notices\n\n", notices, "");

    page.folded("The reviewer's summary", by_kind.review_summary.map(quote).filter(|said| !said.is_empty()));
    page.folded("Evidence by name", outline::lists(state).iter().map(list));
    page.folded("Tasks and cost", [task_table(state), cost_table(state)].into_iter().flatten());
    if let Some(patch) = layout.patch.filter(|patch| !patch.is_empty()) {
        page.block(&fence("diff", patch));
    }
    page.block(&format!("<sub>{}</sub>", line(&outline::provenance(state), SENTENCE)));
    page.finish()
}

/// A finding as a comment on its own lines. With a `suggestion_tag` its suggestion can be applied by a click.
pub fn finding(finding: &Finding, suggestion_tag: Option<&str>) -> String {
    format!("{}{}\n\n{}", title(finding), labels(finding), finding_body(finding, suggestion_tag))
}

fn mark(tone: Tone) -> &'static str {
    match tone {
        Tone::Good => "✅",
        Tone::Caution => "⚠️",
        Tone::Bad => "❌",
        Tone::Plain => "▫️",
    }
}

fn check(Check { tone, name, text }: &Check) -> String {
    format!("- {} **{}:** {}", mark(*tone), line(name, NAME), line(text, SENTENCE))
}

/// A model's words, set apart from ours.
fn quote(text: &str) -> String {
    prose(&clip(text, TEXT)).lines().map(|line| format!("> {line}").trim_end().to_owned()).join("\n")
}

fn failures(page: &mut Page, state: &State) {
    let failed = state.tasks().filter_map(|(task, progress)| {
        Some(format!("- `{}`: {}", task.id, line(&outline::failure(state, task, progress)?, SENTENCE)))
    });
    page.section("#### Failed tasks\n\n", failed, "");

    let checks = outline::project_checks(state).iter().filter(|check| check.blocks()).map(|check| {
        format!("{}\n\n{}\n", code(&clip(&check.name, NAME)), fence("", &clip(&check.problems(), TEXT / 3)))
    });
    page.section("#### Failing checks\n\n", checks, "");
    let Some(report) = outline::tests(state).filter(|report| report.outcome == TestOutcome::Failed) else {
        return;
    };
    let failing = report.comparison.iter().flat_map(|names| &names.new_failures);
    let names: Vec<_> = failing.map(|name| code(&clip(name, NAME))).collect();
    let named = (!names.is_empty()).then(|| format!("Newly failing: {}", some_of(&names, 10)));
    page.section("#### Failing tests\n\n", named, "");
    page.folded("Test output", (!report.excerpt.is_empty()).then(|| fence("", &clip(&report.excerpt, TEXT))));
}

fn flags(state: &State) -> impl Iterator<Item = String> {
    outline::flags(state).iter().map(|flag| {
        let answer = match outline::acceptance(state, flag) {
            Some(reason) => format!("**Accepted:** {}", line(reason, SENTENCE)),
            None => "**Not accepted.**".to_owned(),
        };
        format!("- {} {answer}", line(&flag.detail, SENTENCE))
    })
}

fn title(finding: &Finding) -> String {
    format!("**{}:** {}", finding.severity, line(&finding.title, NAME))
}

fn labels(finding: &Finding) -> String {
    outline::labels(finding).iter().map(|label| format!(" · *{label}*")).collect()
}

fn finding_line(finding: &Finding) -> String {
    format!("{} · {}{}", title(finding), code(&clip(&outline::place(finding), NAME)), labels(finding))
}

fn finding_body(finding: &Finding, suggestion_tag: Option<&str>) -> String {
    let mut blocks = vec![prose(&clip(&finding.body, TEXT))];
    if let Some(suggestion) = &finding.suggestion {
        // A click must commit the very lines that were tested.
        let exact = suggestion.len() <= TEXT && fences_exactly(suggestion);
        blocks.push(match suggestion_tag.filter(|_| exact) {
            Some(tag) if suggestion.is_empty() => fence(tag, ""),
            Some(tag) => fence(tag, &format!("{suggestion}\n")),
            None if suggestion.is_empty() => "Suggestion: delete these lines.".to_owned(),
            None => format!("Suggestion:\n\n{}", fence("", &clip(suggestion, TEXT))),
        });
    }
    if let Some(Trial::Withdrawn { reason }) = &finding.trial {
        blocks.push(format!("A suggestion was tried and withdrawn: {}", line(reason, SENTENCE)));
    }
    if let Some((command, output)) = finding.reproduce.as_ref().zip(finding.reproduced.as_ref()) {
        let session = format!("$ {}\n{}", clip(command, SENTENCE), clip(output, TEXT));
        blocks.push(format!("The runner saw this command fail:\n\n{}", fence("console", &session)));
    }
    blocks.join("\n\n")
}

fn graph(state: &State) -> Option<String> {
    let tasks = outline::drawn_tasks(state)?;
    // Nodes go by number, since an id such as `end` is a word of Mermaid's.
    let mut lines = vec!["flowchart LR".to_owned()];
    for (number, (task, progress)) in tasks.iter().enumerate() {
        let label = mermaid(&one_line(task.label(), 60));
        lines.push(format!("  t{number}[\"{} {label}\"]", mark(outline::task_tone(progress))));
        let needs = task.needs.iter().filter_map(|need| tasks.iter().position(|(task, _)| task.id == *need));
        lines.extend(needs.map(|need| format!("  t{need} --> t{number}")));
    }
    Some(format!("#### Tasks\n\n{}", fence("mermaid", &lines.join("\n"))))
}

fn list(List { title, items }: &List) -> String {
    let mut names: Vec<_> = items.iter().take(LISTED).map(|item| one_line(item, NAME)).collect();
    names.extend((items.len() > LISTED).then(|| format!("… and {} more", items.len() - LISTED)));
    format!("{} ({}):\n\n{}", line(title, NAME), items.len(), fence("", &names.join("\n")))
}

fn task_table(state: &State) -> Option<String> {
    let row = |(task, progress): (&Task, &Progress)| {
        let role = outline::role(task);
        let summary = state.summary_of(&Agent::Task(task.id.clone())).unwrap_or(task.label());
        format!("\n| `{}` | {role} | {} | {} |", task.id, progress.task_state(), cell(summary, 2 * NAME))
    };
    let rows: String = state.tasks().map(row).collect();
    (!rows.is_empty()).then(|| format!("| Task | Role | State | Summary |\n|---|---|---|---|{rows}"))
}

fn cost_table(state: &State) -> Option<String> {
    let row = |[name, figures @ ..]: [String; 7]| format!("\n| `{name}` | {} |", figures.join(" | "));
    let rows: String = outline::costs(state).into_iter().map(row).collect();
    (!rows.is_empty())
        .then(|| format!("| {} |\n|---|{}{rows}", outline::COST_COLUMNS.join(" | "), "--:|".repeat(6)))
}
