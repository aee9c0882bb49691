//! The outcome of one run of the test command.

use crate::process::Exit;
use crate::verify::results::Results;
use crate::workspace::Fault;

#[derive(Clone, Debug)]
pub struct Run {
    pub exit: Exit,
    /// False if `setup` failed; the other fields then describe that failure.
    pub started: bool,
    /// `None` when no runner that we can read was seen.
    pub results: Option<Results>,
    /// The part of the output most likely to explain a failure.
    pub output: String,
    /// What its output blames a failure on, other than the project.
    pub fault: Option<Fault>,
}

impl Run {
    /// The runs of several commands as one, which ends as the worst of them did.
    pub fn joined(parts: Vec<(&str, Self)>) -> Self {
        let severity = |exit: &Exit| if let Exit::Code(code) = exit { *code } else { i32::MAX };
        let exit = parts.iter().map(|(_, run)| run.exit).max_by_key(severity).unwrap_or(Exit::Code(0));
        let mut red = parts.iter().filter(|(_, run)| run.exit != Exit::Code(0));
        let output = red.clone().map(|(_, run)| run.output.as_str()).collect::<Vec<_>>().join("\n");
        let fault = red.clone().find_map(|(_, run)| run.fault.clone());
        let unexplained = red
            .find(|(_, run)| run.results.as_ref().is_none_or(|results| results.counts().failed == 0))
            .map(|(call, run)| format!("`{call}` {} and named no failure", run.exit));
        let mut results = parts.into_iter().filter_map(|(_, run)| run.results).reduce(Results::and);
        if let Some((results, reason)) = results.as_mut().zip(unexplained) {
            results.cut_short(reason);
        }
        Self { exit, started: true, results, output, fault }
    }

    /// How it ended, as a sentence without its capital and full stop.
    pub fn ending(&self) -> String {
        format!("{} {}", if self.started { "the test command" } else { "`setup`" }, self.exit)
    }
}

#[cfg(test)]
impl Run {
    /// See [`Results::sketch`].
    pub fn sketch(code: i32, results: Option<&str>) -> Self {
        Self {
            exit: Exit::Code(code),
            started: true,
            results: results.map(Results::sketch),
            output: String::new(),
            fault: None,
        }
    }
}
