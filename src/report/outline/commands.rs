//! What the reports say of the project's own checks, and of where its commands came from.

use itertools::Itertools;

use super::Tone;
use crate::domain::commands::{CheckOutcome, CheckReport, Commands};
use crate::domain::state::State;
use crate::text::escape::markdown::code;
use crate::text::{count, one_line, some_of};

/// The checks of the tree that is delivered.
pub fn project_checks(state: &State) -> &[CheckReport] {
    let merged =
        state.applied.as_ref().filter(|applied| applied.tests.is_some()).map(|applied| &applied.checks);
    merged.or(state.verified().map(|verification| &verification.checks)).map_or(&[], Vec::as_slice)
}

pub fn check_tone(check: &CheckReport) -> Tone {
    match check.outcome {
        CheckOutcome::Passed => Tone::Good,
        CheckOutcome::Failed => Tone::Bad,
        CheckOutcome::AlreadyFailing if check.diagnostics.is_empty() => Tone::Plain,
        CheckOutcome::AlreadyFailing | CheckOutcome::NotRun => Tone::Caution,
    }
}

pub fn check_result(check: &CheckReport) -> String {
    let problems = |noun| match check.diagnostics.len() {
        0 => String::new(),
        found => format!(", with {}", count(found, noun)),
    };
    let result = match check.outcome {
        CheckOutcome::Passed => "passed".to_owned(),
        CheckOutcome::Failed => format!("failed{}", problems("problem")),
        CheckOutcome::AlreadyFailing => {
            format!("already fails on the base, so it does not block{}", problems("new problem"))
        }
        CheckOutcome::NotRun => {
            format!(
                "cannot run on this machine: {}",
                one_line(check.excerpt.lines().last().unwrap_or_default(), 200)
            )
        }
    };
    format!("{} {result}", code(&one_line(&check.command, 80)))
}

/// The parts of the report's first line.
pub fn clauses(state: &State) -> impl Iterator<Item = String> {
    let words = [
        (CheckOutcome::Passed, "passed"),
        (CheckOutcome::Failed, "failed"),
        (CheckOutcome::AlreadyFailing, "already failing"),
        (CheckOutcome::NotRun, "not run"),
    ];
    let clauses = words.into_iter().filter_map(|(outcome, word)| {
        let number = project_checks(state).iter().filter(|check| check.outcome == outcome).count();
        (number > 0).then(|| format!("{} {word}", count(number, "check")))
    });
    clauses.chain(state.options.checks_off.then(|| "checks off".to_owned()))
}

pub fn describe_commands(Commands { setup, test, checks }: &Commands) -> String {
    let named =
        [("setup", setup), ("test", test)].into_iter().filter_map(|(name, it)| Some((name, it.as_ref()?)));
    let all = named.chain(checks.values().map(|command| ("check", command)));
    all.map(|(name, command)| format!("{name} {}", code(&one_line(command, 200)))).join(", ")
}

/// The commands in use and their sources, if the `setup` agent proposed them.
pub fn proposal(state: &State) -> Option<String> {
    let proposed = state.proposed.as_ref()?;
    let commands = proposed.commands.as_ref().filter(|commands| commands.test == state.options.test)?;
    let sources: Vec<_> = proposed.sources.iter().map(|path| code(path)).collect();
    let when = if proposed.is_cached { " in an earlier mission" } else { "" };
    Some(format!(
        "the `setup` agent took these from {}{when}: {}",
        some_of(&sources, 5),
        describe_commands(commands)
    ))
}
