//! An entry of the journal as a line of a log.

use crate::domain::commands::{self, ProposedCommands};
use crate::domain::event::{Entry, Event, Level, Stage, Verification};
use crate::domain::session::{Agent, Outcome, Session};
use crate::domain::state::State;
use crate::report::{describe_commands, test_result};
use crate::text::{count, one_line, some_of};
use crate::tools::ending;

/// What the mission is, and what it may spend.
pub fn heading(state: &State) -> String {
    let model = state.options.model.as_deref().unwrap_or("no model");
    let budget =
        state.options.budget.map_or("no limit on spending".to_owned(), |budget| format!("budget {budget}"));
    format!("Mission {}: {}, {budget}", state.spec.id, one_line(model, 200))
}

/// The time worked so far, who acts, and what happened. `None` for bookkeeping.
pub fn line(entry: &Entry, state: &State) -> Option<String> {
    let runner = |text: String| ("nightcrew".to_owned(), text);
    let (who, what) = match &entry.event {
        Event::Noticed(notice) if notice.level == Level::Warning => {
            ("warning".to_owned(), notice.text.clone())
        }
        Event::Noticed(notice) => runner(notice.text.clone()),
        Event::Entered { stage } => runner(stage_label(*stage).to_owned()),
        Event::Began { session, .. } => (session.agent.to_string(), began(session, state)),
        // What comes of a final call has a line of its own.
        Event::Acted { tool, .. } if ending::NAMES.contains(&tool.as_str()) => return None,
        Event::Acted { session, tool, subject } => {
            (session.agent.to_string(), one_line(&format!("{tool} {subject}"), 120))
        }
        Event::Concluded { session, outcome } => (session.agent.to_string(), concluded(outcome)),
        Event::Proposed(ProposedCommands { commands: Some(commands), .. }) => {
            runner(describe_commands(commands))
        }
        Event::Merged { task, .. } => runner(format!("merged {task}")),
        Event::Conflicted { task, paths } => runner(format!("{task} conflicts in {}", some_of(paths, 5))),
        Event::Verified(verification) => runner(verified(verification, state)),
        Event::Measured { evidence, .. } if !evidence.flags.is_empty() => {
            runner(format!("flagged {}", count(evidence.flags.len(), "test change")))
        }
        Event::Applied { .. } => runner("applied the result to the working copy".to_owned()),
        Event::Asked { session, question } => (session.agent.to_string(), format!("asks: {question}")),
        Event::Answered { text } => runner(format!("the answer is: {text}")),
        Event::Replanned { plan } => {
            runner(format!("the edited plan has {}", count(plan.tasks.tasks().len(), "task")))
        }
        Event::Discarded => runner("discarded the result".to_owned()),
        Event::Stopped(stop) => runner(format!("{}, {} spent: {}", state.phase(), state.spent, stop.message)),
        Event::Rebased { base, .. } => {
            runner(format!("merged the base, which has moved to {}", base.short()))
        }
        Event::Started { .. }
        | Event::Proposed(_)
        | Event::Delivered { .. }
        | Event::Forfeited { .. }
        | Event::Sharded { .. }
        | Event::Joined { .. }
        | Event::Opened { .. }
        | Event::Reserved { .. }
        | Event::Settled { .. }
        | Event::Saved { .. }
        | Event::Measured { .. }
        | Event::Learned { .. } => return None,
    };
    let seconds = state.worked / 1000;
    Some(format!("{:02}:{:02} {who:<18} {}", seconds / 60, seconds % 60, one_line(&what, 1000)))
}

pub fn stage_label(stage: Stage) -> &'static str {
    match stage {
        Stage::Verify => "verifying",
        Stage::Measure => "measuring",
        Stage::Deliver => "delivering",
    }
}

fn began(session: &Session, state: &State) -> String {
    let activity = match &session.agent {
        Agent::Setup => "looking for the project's commands",
        Agent::Lead => "reading the goal",
        Agent::Task(id) => state.task(id).map_or(id.as_str(), |task| task.label()),
        Agent::Resolver(_) => "resolving the conflict",
        Agent::Integrator => "repairing the result",
        Agent::Reviewer => "reviewing the change",
    };
    match state.failed_attempts(&session.agent).count() {
        0 => format!("started: {activity}"),
        failed => format!("attempt {}: {activity}", failed + 1),
    }
}

fn concluded(outcome: &Outcome) -> String {
    match outcome {
        Outcome::Planned { plan, .. } => {
            let ids: Vec<_> = plan.tasks.tasks().iter().map(|task| task.id.as_str()).collect();
            format!("planned {}: {}", count(ids.len(), "task"), some_of(&ids, 10))
        }
        Outcome::Done { summary, .. } => format!("done: {}", one_line(summary, 160)),
        Outcome::Judged { verdict, .. } => {
            let word = if verdict.approve { "approved" } else { "rejected" };
            format!("{word} with {}", count(verdict.findings.len(), "finding"))
        }
        Outcome::Proposed(_) => "proposed commands that work".to_owned(),
        Outcome::Failed(attempt) => format!("failed: {}", one_line(&attempt.reason, 400)),
    }
}

fn verified(Verification { markers, tests, checks, .. }: &Verification, state: &State) -> String {
    if !markers.is_empty() {
        return format!("conflict markers at {}", some_of(markers, 5));
    }
    let tests = match tests.comparison.as_ref().filter(|names| !names.new_failures.is_empty()) {
        Some(names) => format!("{}: {}", test_result(state, tests), some_of(&names.new_failures, 3)),
        None => test_result(state, tests),
    };
    match &commands::failed(checks)[..] {
        [] => tests,
        failed => format!("{tests}; failed checks: {}", some_of(failed, 5)),
    }
}
