//! What we write on a forge around the report. Text from a state is escaped here or by `report`.

use super::{Job, Target};
use crate::domain::Oid;
use crate::domain::event::{Pause, StopKind};
use crate::domain::finding::Finding;
use crate::domain::state::State;
use crate::forge::{Kind, LineComment, Pull};
use crate::mission::commits;
use crate::report::{self, Layout};
use crate::text::escape::markdown;
use crate::text::{clip, one_line};

/// Kept free for a marker, and for a line that is put above the text later.
const MARGIN: usize = 1_000;
const DESCRIPTION_BYTES: usize = 10_000;
const GOAL_BYTES: usize = 3_000;
/// Starts a line above the summary, which stays until the next summary replaces both.
const BANNER: &str = "> **nightcrew** ";

pub fn working(job: &Job) -> String {
    format!("{BANNER}is working on this.{}", link(job))
}

pub fn failed(job: &Job) -> String {
    format!("{BANNER}could not finish or publish this. The job's log says why.{}", link(job))
}

/// For a review that paused before its verdict.
pub fn unreviewed(job: &Job, head: &Oid, state: &State) -> String {
    let (headline, next) = (report::headline(state), report::next_step(state).unwrap_or_default());
    format!("{BANNER}spent {} on {}. {headline}. {next}{}", state.spent, head.short(), link(job))
}

/// `line` above the last review's summary, in place of any earlier such line.
pub fn with_banner(line: &str, summary: Option<&str>) -> String {
    format!("{line}\n\n{}", without_banner(summary.unwrap_or_default()))
}

pub fn without_banner(summary: &str) -> &str {
    let below = summary.split_once('\n').map_or("", |(_, below)| below);
    if summary.starts_with(BANNER) { below.trim_start() } else { summary }
}

pub fn taken(branch: &str) -> String {
    format!(
        "Someone has pushed to {branch}, so nightcrew leaves it alone. Delete the branch to start afresh."
    )
}

/// `hidden` becomes the last line.
pub fn review(job: &Job, pull: &Pull, head: &Oid, state: &State, inline: &[usize], hidden: &str) -> String {
    let changed = if *head == pull.head { "" } else { " The pull request has changed since." };
    let footer = format!("Reviewed at {}.{changed}{}\n\n{hidden}", head.short(), link(job));
    around_report("", state, inline, &footer)
}

/// A suggestion replaces the comment's lines, so it is offered only where those are the finding's.
pub fn finding(kind: Kind, finding: &Finding, place: &LineComment) -> String {
    let lines = place.first_line..=place.line;
    let tag = kind.suggestion_tag(place.line - place.first_line + 1).filter(|_| lines == finding.lines());
    report::finding(finding, tag.as_deref())
}

pub fn fixed(head: &Oid, finding: &str) -> String {
    let note = format!("**Fixed.** The review of {} no longer finds this.", head.short());
    let folded = format!("{note}\n\n<details><summary>The finding</summary>\n\n{finding}\n\n</details>");
    if folded.len() + MARGIN > Kind::BODY_LIMIT { note } else { folded }
}

/// A title is not Markdown, but GitLab notifies those whom it mentions.
pub fn title(state: &State) -> String {
    one_line(&commits::title(state).replace('@', "@\u{200b}"), 200)
}

/// The agents' description stands first, and the evidence below it is the runner's own.
pub fn description(job: &Job, issue: Option<u64>, state: &State) -> String {
    let described =
        state.description().description.map(|text| markdown::prose(&clip(&text, DESCRIPTION_BYTES)));
    let closes = issue.map(|number| format!("Closes #{number}.\n\n")).unwrap_or_default();
    let header = described.map(|text| format!("{}\n\n{closes}---\n\n", text.trim()));
    let goal = markdown::fence("text", &clip(state.spec.goal.trim(), GOAL_BYTES));
    let how = match job.kind() {
        Kind::GitLab => "To have it changed, comment on lines and run the job `nightcrew-revise`.",
        Kind::GitHub | Kind::Gitea => {
            "To have it changed, request changes in a review or comment `/nightcrew revise`."
        }
    };
    let footer = format!(
        "<details><summary>The goal</summary>\n\n{goal}\n\n</details>\n\n{}{how} Each revision is reported in a comment. \
         nightcrew updates this pull request when the mission runs again, unless you have pushed to it.{}",
        if header.is_none() { &closes } else { "" },
        link(job)
    );
    around_report(&header.unwrap_or_default(), state, &[], &footer)
}

/// The open questions of a mission that waits for their answer.
pub fn question(job: &Job, target: &Target, state: &State) -> Option<String> {
    let asked: Vec<_> =
        state.open_questions().map(|it| markdown::prose(&clip(&it.text, GOAL_BYTES))).collect();
    let text = || {
        format!("**nightcrew has a question.**\n\n{}\n\n{}", asked.join("\n\n"), how_to_answer(job, target))
    };
    (!asked.is_empty()).then(text)
}

fn how_to_answer(job: &Job, target: &Target) -> String {
    match job.kind() {
        Kind::GitLab => format!(
            "To answer, run a pipeline with the input `resume` set to `{}`, and your answer in `message`.",
            target.name
        ),
        Kind::GitHub | Kind::Gitea => "To answer, comment `/nightcrew` and then your answer.".into(),
    }
}

/// A mission's status. The report is left out where a pull request's description has it.
pub fn status(job: &Job, state: &State, note: &str, is_described: bool) -> String {
    let footer = format!("{note}{}", link(job));
    if is_described {
        format!("**{}**\n\n{footer}", report::headline(state))
    } else {
        around_report("", state, &[], &footer)
    }
}

/// Empty unless the mission is paused. `pull` is the mission's own pull request.
pub fn how_to_resume(job: &Job, target: &Target, state: &State, pull: Option<u64>) -> String {
    let Some(StopKind::Paused(reason)) = state.stop.as_ref().map(|stop| stop.kind) else {
        return String::new();
    };
    if reason == Pause::Question {
        return format!(" {}", how_to_answer(job, target));
    }
    // Always named, since the job that resumes may belong to a workflow with smaller ones. Either may have run out.
    let factor = if reason == Pause::Budget { 2.0 } else { 1.0 };
    let [budget, task_budget] = [state.options.budget, state.options.task_budget]
        .map(|limit| limit.map_or(0.0, |limit| (limit.dollars() * factor).ceil()));
    let comment = format!("comment `/nightcrew resume {budget}`, which names the budget in dollars");
    let again =
        format!("run the workflow again with a `budget` of {budget} and a `task-budget` of {task_budget}");
    let how = match (job.kind(), pull.or(target.thread)) {
        (Kind::GitLab, _) => format!(
            "run a pipeline with `NIGHTCREW_RESUME={}`, `NIGHTCREW_BUDGET={budget}` and `NIGHTCREW_TASK_BUDGET={task_budget}`, \
             or with those values as the inputs `resume`, `budget` and `task-budget`",
            target.name
        ),
        (_, Some(_)) if job.var("GITHUB_EVENT_NAME") == Some("issue_comment") => comment,
        (_, Some(_)) => {
            format!("{again}. If a workflow runs nightcrew on `issue_comment`, you can instead {comment}")
        }
        (_, None) => again,
    };
    format!(" Paused ({reason}) with {} spent. To continue, {how}.", state.spent)
}

fn around_report(header: &str, state: &State, inline: &[usize], footer: &str) -> String {
    let limit = Kind::BODY_LIMIT.saturating_sub(MARGIN + header.len() + footer.len());
    let layout = Layout { limit, inline, is_described: !header.is_empty(), ..Layout::default() };
    format!("{header}{}\n\n{footer}", report::markdown(state, &layout).trim_end())
}

pub fn link(job: &Job) -> String {
    job.page().map(|page| format!(" [Log and files](<{page}>)")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ci::job::tests::{GITHUB, job};

    #[test]
    fn lines_above_a_summary_do_not_pile_up() {
        let job = job(GITHUB, &[]);
        let first = with_banner(&working(&job), Some("Approved\n\nDetails"));
        assert_eq!(
            with_banner(&failed(&job), Some(&first)),
            format!("{}\n\nApproved\n\nDetails", failed(&job))
        );
        assert_eq!(with_banner(&failed(&job), Some(&working(&job))).trim(), failed(&job));
    }
}
