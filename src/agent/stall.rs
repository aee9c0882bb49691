//! Notices a model that has stopped making progress, tells it so, and ends the attempt if it goes on.

use std::collections::{HashSet, VecDeque};
use std::hash::{DefaultHasher, Hash, Hasher};

use crate::model::{Stop, ToolCall};
use crate::text::without_noise;

const MOST_TURNS: usize = 1000;
const MOST_TURNS_WITHOUT_CALLS: u32 = 4;
const MOST_TURNS_OF_ERRORS: u32 = 12;
const MOST_BOUNCES: u32 = 6;
const MOST_WARNINGS_OF_REPEATING: u32 = 3;
/// A turn is a repeat if it matches one of this many before it, so cycles count too.
const CYCLE: usize = 16;
/// How many repeats in a row pass before the files are first looked at, when the results repeat too.
const REPEATS_WITH_RESULTS: u32 = 2;
/// The same when only the calls repeat. It is higher, because the agent may be watching something make progress.
const REPEATS_OF_CALLS: u32 = 8;
const MOST_REPEATS_BETWEEN_LOOKS: u32 = 16;

#[derive(Default)]
pub(super) struct StallDetector {
    turns: usize,
    without_calls: u32,
    of_errors: u32,
    bounces: u32,
    same_results: Repeats,
    same_calls: Repeats,
}

/// Follows an unbroken series of turns that repeat earlier ones.
#[derive(Default)]
struct Repeats {
    recent: VecDeque<u64>,
    length: u32,
    /// The sizes that the files have had during the series. Going back to one of them is no progress.
    sizes: HashSet<u64>,
    warnings: u32,
}

/// The calls of one reply, with their results.
#[derive(Default)]
pub(super) struct Turn {
    /// Of the calls alone, and of the calls with their results.
    digests: [DefaultHasher; 2],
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
        self.digests.iter_mut().for_each(|digest| (&call.name, meaning(&call.arguments)).hash(digest));
        without_noise(result).hash(&mut self.digests[1]);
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
        total_size: impl AsyncFn() -> u64,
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
            self.observe_repeats(turn, total_size).await
        }
    }

    async fn observe_repeats(
        &mut self,
        turn: &Turn,
        total_size: impl AsyncFn() -> u64,
    ) -> Option<Intervention> {
        let [calls, results] = turn.digests.each_ref().map(Hasher::finish);
        let by_results = self.same_results.warnings(results, REPEATS_WITH_RESULTS, &total_size).await;
        match by_results.max(self.same_calls.warnings(calls, REPEATS_OF_CALLS, &total_size).await) {
            0 => None,
            1..=MOST_WARNINGS_OF_REPEATING => Some(Intervention::Advise(
                "You are repeating the same calls, and no file has changed. Try another approach, or end your work and \
                 say what stops you. To wait for something, do so in one call with a long timeout.",
            )),
            _ => Some(Intervention::GiveUp(
                "the model kept repeating the same calls without progress".to_owned(),
            )),
        }
    }
}

impl Repeats {
    /// Adds a turn, and returns how many warnings in a row the series has earned with it.
    async fn warnings(&mut self, turn: u64, patience: u32, total_size: &impl AsyncFn() -> u64) -> u32 {
        if self.recent.contains(&turn) {
            self.length += 1;
        } else {
            *self = Self { recent: std::mem::take(&mut self.recent), ..Self::default() };
        }
        self.recent.push_front(turn);
        self.recent.truncate(CYCLE);

        // The same command may well change the files each time. Looking costs a walk of the worktree, so it is done
        // more rarely while they do change.
        let is_due = self.length.is_power_of_two() || self.length.is_multiple_of(MOST_REPEATS_BETWEEN_LOOKS);
        if self.warnings > 0 || (self.length >= patience && is_due) {
            self.warnings = if self.sizes.insert(total_size().await) { 0 } else { self.warnings + 1 };
        }
        self.warnings
    }
}

/// The arguments without the `description` that some models word anew for each call.
fn meaning(arguments: &str) -> String {
    let Ok(mut fields) = serde_json::from_str::<serde_json::Map<_, _>>(arguments) else {
        return arguments.to_owned();
    };
    fields.shift_remove("description");
    serde_json::Value::Object(fields).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The turn at which the detector first speaks, and the one at which it gives up.
    async fn verdict(
        command: fn(usize) -> usize,
        result: fn(usize) -> String,
        total_size: fn(usize) -> u64,
    ) -> (Option<usize>, Option<usize>) {
        let (mut stall, mut told) = (StallDetector::default(), None);
        for number in 1..=100 {
            let mut turn = Turn::default();
            let arguments =
                serde_json::json!({"command": command(number), "description": number}).to_string();
            turn.add(&ToolCall { arguments, ..ToolCall::default() }, &result(number), false);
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
        let same = |_| String::new();
        assert_eq!(verdict(|_| 0, same, |_| 0).await, (Some(5), Some(8)));
        assert_eq!(verdict(|turn| turn % 3, same, |_| 0).await, (Some(7), Some(10)));
        assert_eq!(verdict(|turn| turn % 10, same, |_| 0).await, (Some(14), Some(17)));
        assert_eq!(verdict(|_| 0, same, |turn| turn as u64).await, (None, None));
        assert_eq!(verdict(|turn| if turn % 2 == 0 { 0 } else { turn }, same, |_| 0).await, (None, None));
    }

    #[tokio::test]
    async fn neither_output_that_differs_nor_an_edit_that_is_undone_is_progress() {
        let timed = |turn| format!("1 failed in 0.{turn}s");
        assert_eq!(verdict(|_| 0, timed, |_| 0).await, (Some(5), Some(8)));
        assert_eq!(verdict(|_| 0, |turn| format!("seed {turn}"), |_| 0).await, (Some(17), Some(20)));
        assert_eq!(verdict(|turn| turn % 2, timed, |turn| turn as u64 % 2).await, (Some(6), Some(13)));
    }
}
