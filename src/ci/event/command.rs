//! `/nightcrew …` at the start of a comment.

use super::Ask;
use crate::domain::money::Usd;

const WORD: &str = "/nightcrew";
const COMMANDS: [&str; 4] = ["review", "revise", "resume", "cancel"];
/// Words that people try on bots, and that must not start a mission.
const GUESSES: [&str; 13] = [
    "help", "?", "usage", "version", "status", "stop", "abort", "pause", "continue", "retry", "rerun",
    "approve", "h",
];
const USAGE: &str = "Write `/nightcrew` and then a goal to start a mission, `/nightcrew review` to review a pull \
                     request, `/nightcrew revise` to have it changed, `/nightcrew resume` or `/nightcrew resume 100` to continue a paused mission with \
                     that many dollars, or `/nightcrew cancel` to end it.";

/// `None` for a comment that is not a command. A goal may start with a command's word, as in "cancel the timer
/// on unmount"; where a typo could be taken for a goal and cost money, we ask.
pub fn parse(comment: &str, on_pull: bool) -> Option<Ask> {
    let comment = comment.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
    let (word, rest) = comment.split_once(char::is_whitespace).unwrap_or((comment, ""));
    if !word.eq_ignore_ascii_case(WORD) {
        return None;
    }
    let rest = rest.trim();
    let (line, below) = rest.split_once('\n').unwrap_or((rest, ""));
    let (line, message) = match line.split_once(" --message") {
        Some((command, _)) if command.to_lowercase().starts_with("resume") => {
            (command.to_lowercase(), rest.split_once("--message").unwrap_or_default().1)
        }
        _ => (line.to_lowercase(), below),
    };
    let message =
        Some(message.trim_start_matches('=').trim().replace("\r\n", "\n")).filter(|text| !text.is_empty());
    let words: Vec<_> = line.trim_end_matches(['.', '!', ' ', '\r']).split_whitespace().collect();
    Some(match words[..] {
        [] if on_pull => {
            Ask::Unclear("Say what to do: `/nightcrew review`, or `/nightcrew` and then a goal.")
        }
        [] => Ask::Mission { goal: None },
        ["review", ..] if on_pull => Ask::Review,
        ["review"] => Ask::Unclear("Only a pull request can be reviewed."),
        ["revise" | "revise:" | "revise,", ..] if on_pull => Ask::Revise {
            text: rest.split_once(char::is_whitespace).unwrap_or_default().1.trim().replace("\r\n", "\n"),
        },
        ["revise"] => Ask::Unclear("Only a pull request can be revised."),
        ["cancel"] => Ask::Cancel,
        ["cancel", _] => Ask::Unclear("To stop the mission, write `/nightcrew cancel` and nothing more."),
        ["resume"] => Ask::Resume { name: None, budget: None, message },
        ["resume", amount] | ["resume", amount, "usd" | "dollars"] => match dollars(amount) {
            Some(budget) => Ask::Resume { name: None, budget: Some(budget), message },
            None => Ask::Unclear("Give the new budget in dollars, as in `/nightcrew resume 100`."),
        },
        [word] | [word, "please" | "me"] if is_meant_as_command(word) => Ask::Unclear(USAGE),
        [word, amount] if is_meant_as_command(word) && dollars(amount).is_some() => Ask::Unclear(USAGE),
        _ => Ask::Mission { goal: Some(rest.replace("\r\n", "\n")) },
    })
}

fn is_meant_as_command(word: &str) -> bool {
    let word = word.trim_start_matches('-');
    GUESSES.contains(&word) || COMMANDS.iter().any(|command| strsim::damerau_levenshtein(word, command) <= 1)
}

fn dollars(amount: &str) -> Option<Usd> {
    Usd::from_dollars(amount.trim_matches('$').parse().ok()?)
}
