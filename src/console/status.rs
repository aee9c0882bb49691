//! Where a mission stands, as `status` prints it.

use itertools::Itertools;

use crate::domain::session::Agent;
use crate::domain::state::State;
use crate::report::{done_tasks, duration, headline, next_step};
use crate::text::{count, one_line};

/// `running` tells whether a process holds the mission.
pub fn status(state: &State, running: bool) -> String {
    let id = &state.spec.id;
    let took = duration(state.worked);
    let mut lines = vec![headline(state), format!("Mission {id}: {}", one_line(&state.spec.goal, 200))];
    lines.push(format!("{} · {took}", figures(state, running)));

    let activity = |agent: &Agent| {
        let (_, record) = state.sessions_of(agent).find(|(_, record)| record.outcome.is_none())?;
        (running && !record.activity.is_empty()).then_some(record.activity.as_str())
    };
    let tasks = state.tasks().map(|(task, progress)| {
        let agent = Agent::Task(task.id.clone());
        let text = activity(&agent).unwrap_or(task.label());
        (task.id.to_string(), progress.task_state().to_string(), state.cost_of(&agent), text)
    });
    let others =
        state.open_sessions().filter(|(session, _)| running && !matches!(session.agent, Agent::Task(_)));
    let others = others.map(|(session, record)| {
        (session.agent.to_string(), "working".to_owned(), record.cost, record.activity.as_str())
    });
    let rows: Vec<_> = tasks.chain(others).collect();
    let width = rows.iter().map(|(name, ..)| name.len()).max().unwrap_or(0);
    lines.extend(rows.iter().map(|(name, task_state, cost, text)| {
        format!("  {name:width$}  {task_state:7}  {:>7}  {}", cost.to_string(), one_line(text, 100))
    }));

    lines.extend(state.stop.as_ref().map(|stop| stop.message.clone()));
    lines.extend(next_step(state));
    lines.join("\n")
}

/// Agents at work, tasks finished and spend.
pub(super) fn figures(state: &State, running: bool) -> String {
    let working = state.open_sessions().filter(|_| running && state.stop.is_none()).count();
    let budget = state.options.budget.map(|budget| format!(" of {budget}")).unwrap_or_default();
    let figures = [
        (working > 0).then(|| format!("{} working", count(working, "agent"))),
        state.plan.is_some().then(|| done_tasks(state)),
        Some(format!("{}{budget} spent", state.spent)),
    ];
    figures.into_iter().flatten().join(" · ")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::report::sample::{Sample, oid};

    #[test]
    fn a_running_mission_shows_its_calls_and_a_killed_one_none() {
        let session = json!({"agent": "task:api", "attempt": 1});
        let state = Sample::planned("Page the list")
            .then(json!({"type": "began", "session": session, "from": oid('a')}))
            .then(json!({"type": "acted", "session": session, "tool": "Bash", "subject": "pytest"}))
            .state();

        let (running, killed) = (status(&state, true), status(&state, false));
        assert!(running.contains("1 agent working · 0 of 3 tasks done · $0.11 of $60.00 spent"), "{running}");
        assert!(running.contains("  api  working    $0.00  Bash pytest"), "{running}");
        assert!(!killed.contains("agent working") && !killed.contains("pytest"), "{killed}");
    }
}
