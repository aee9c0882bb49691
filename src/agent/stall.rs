//! Notices a model that has stopped making progress, tells it so, and ends the attempt if it goes on.

use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::model::{Stop, ToolCall};

const MOST_TURNS: usize = 1000;
const MOST_TURNS_WITHOUT_CALLS: u32 = 4;
const MOST_TURNS_OF_ERRORS: u32 = 12;
const MOST_BOUNCES: u32 = 6;
const MOST_WARNINGS_OF_REPEATING: u32 = 3;
/// A turn is a repeat if it matches one of this many before it, so short cycles count too.
const CYCLE: usize = 4;
const REPEATS_BEFORE_CHECKING_FILES: u32 = 2;

#[derive(Default)]
pub(super) struct StallDetector {
    turns: usize,
    without_calls: u32,
    of_errors: u32,
    bounces: u32,
    recent: VecDeque<u64>,
    repeating: Repeating,
}

/// A run of turns that repeat earlier ones, call and result.
#[derive(Default)]
struct Repeating {
    turns: u32,
    total_size: Option<u64>,
    warnings: u32,
}

/// The calls of one reply, with their results.
#[derive(Default)]
pub(super) struct Turn {
    hasher: DefaultHasher,
    calls: u32,
    errors: u32,
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Intervention {
    Advise(&'static str),
    GiveUp(String),
}

impl Turn {
    pub fn add(&mut self, call: &ToolCall, result: &str, is_error: bool) {
        (&call.name, &call.arguments, result).hash(&mut self.hasher);
        self.calls += 1;
        // A command that fails is how debugging goes, not a misuse of the tool.
        self.errors +=
            u32::from(is_error && !(call.name == "Bash" && call.arguments.contains("\"command\"")));
    }
}

impl StallDetector {
    pub fn after(turns: usize) -> Self {
        Self { turns, ..Self::default() }
    }

    /// Counts a final call that was sent back.
    pub fn bounced_too_often(&mut self) -> bool {
        self.bounces += 1;
        self.bounces >= MOST_BOUNCES
    }

    pub async fn observe(
        &mut self,
        turn: &Turn,
        stop: Stop,
        total_size: impl AsyncFnOnce() -> u64,
    ) -> Option<Intervention> {
        self.turns += 1;
        self.without_calls = if turn.calls == 0 { self.without_calls + 1 } else { 0 };
        self.of_errors = if turn.errors == turn.calls { self.of_errors + 1 } else { 0 };

        if self.turns >= MOST_TURNS {
            Some(Intervention::GiveUp(format!("the agent was not done after {MOST_TURNS} turns")))
        } else if self.without_calls >= MOST_TURNS_WITHOUT_CALLS {
            Some(Intervention::GiveUp(format!(
                "the model replied {MOST_TURNS_WITHOUT_CALLS} times without calling a tool"
            )))
        } else if self.of_errors >= MOST_TURNS_OF_ERRORS {
            Some(Intervention::GiveUp(format!(
                "no call of the model's last {MOST_TURNS_OF_ERRORS} replies could be carried out"
            )))
        } else if turn.calls == 0 && stop == Stop::Cut {
            Some(Intervention::Advise(
                "Your reply reached the output limit before it called a tool. Take a smaller step.",
            ))
        } else if turn.calls == 0 {
            Some(Intervention::Advise(
                "Your reply called no tool, and nobody reads plain text. Call a tool to go on, or end your work \
                 with one of the tools for that.",
            ))
        } else {
            self.observe_repeats(turn.hasher.finish(), total_size).await
        }
    }

    async fn observe_repeats(
        &mut self,
        turn: u64,
        total_size: impl AsyncFnOnce() -> u64,
    ) -> Option<Intervention> {
        let is_repeat = self.recent.contains(&turn);
        self.recent.push_front(turn);
        self.recent.truncate(CYCLE);
        let repeating = &mut self.repeating;
        if !is_repeat {
            *repeating = Repeating::default();
            return None;
        }
        repeating.turns += 1;

        // The same command may well change the files each time. Looking costs a walk of the
        // worktree, so it is done ever more rarely while they do change.
        if repeating.warnings == 0
            && !(repeating.turns >= REPEATS_BEFORE_CHECKING_FILES && repeating.turns.is_power_of_two())
        {
            return None;
        }
        let now = Some(total_size().await);
        if std::mem::replace(&mut repeating.total_size, now) != now {
            repeating.warnings = 0;
            return None;
        }
        repeating.warnings += 1;
        Some(if repeating.warnings > MOST_WARNINGS_OF_REPEATING {
            Intervention::GiveUp("the model kept repeating the same calls with the same results".to_owned())
        } else {
            Intervention::Advise(
                "You are repeating the same calls with the same results. Try another approach, or end your work \
                 and say what stops you.",
            )
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The turn at which the watch first speaks, and the one at which it gives up.
    async fn verdict(
        command: fn(usize) -> usize,
        total_size: fn(usize) -> u64,
    ) -> (Option<usize>, Option<usize>) {
        let (mut stall, mut told) = (StallDetector::default(), None);
        for number in 1..=100 {
            let mut turn = Turn::default();
            let call = ToolCall { arguments: command(number).to_string(), ..ToolCall::default() };
            turn.add(&call, "", false);
            match stall.observe(&turn, Stop::Complete, async || total_size(number)).await {
                Some(Intervention::Advise(_)) => told = told.or(Some(number)),
                Some(Intervention::GiveUp(_)) => return (told, Some(number)),
                None => {}
            }
        }
        (told, None)
    }

    #[tokio::test]
    async fn repeating_is_a_fault_only_while_nothing_changes() {
        assert_eq!(verdict(|_| 0, |_| 0).await, (Some(5), Some(8)));
        assert_eq!(verdict(|turn| turn % 3, |_| 0).await, (Some(7), Some(10)));
        assert_eq!(verdict(|_| 0, |turn| turn as u64).await, (None, None));
        assert_eq!(verdict(|turn| if turn % 2 == 0 { 0 } else { turn }, |_| 0).await, (None, None));
    }
}
