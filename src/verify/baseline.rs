//! Runs `setup`, the tests and the checks on a commit that nobody has changed, to see whether they work at all.

use super::Error;
use super::suite::excerpt;
use super::suite::gate::GateCheck;
use super::verifier::{Side, Verifier};
use crate::domain::Oid;
use crate::domain::test_report::{Gate, TestOutcome};
use crate::text::count;

/// What one command did.
#[derive(Debug)]
pub struct CommandResult {
    pub command: Command,
    pub health: Health,
    /// A summary, and the output if the command failed.
    pub detail: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Command {
    Setup,
    Test,
    Check(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Health {
    Works,
    /// It runs, and finds faults in the project.
    Red,
    Broken,
}

impl Verifier {
    /// The tests and checks are left out if `setup` fails.
    pub async fn baseline(&self, commit: &Oid) -> Result<Vec<CommandResult>, Error> {
        let result =
            |command, health, detail: &str| CommandResult { command, health, detail: detail.to_owned() };
        let broken = match self.check_out(Side::Base, commit).await? {
            Ok(workspace) => workspace.check_tools(true).await.err().map(|error| error.to_string()),
            Err(setup) => Some(setup.output),
        };
        if let Some(output) = broken {
            return Ok(vec![result(Command::Setup, Health::Broken, &output)]);
        }
        let mut results = vec![result(Command::Setup, Health::Works, "ready")];
        if let Some(suite) = &self.suite {
            let run = &self.tested(suite, Side::Base, commit).await?.run;
            let gate = GateCheck { gate: Gate::Green, base: None };
            let passed = run.results.as_ref().map(|results| results.counts().passed);
            let mut failure = excerpt::of_run(run, &gate.blocking(run));
            failure.insert_str(0, &run.fault.as_ref().map(|fault| format!("{fault}\n")).unwrap_or_default());
            let (health, detail) = match (gate.outcome(run), passed) {
                (TestOutcome::Passed, Some(passed)) => {
                    (Health::Works, format!("{} passed", count(passed, "test")))
                }
                (TestOutcome::Passed, None) => (Health::Works, "passed, with no per-test results".to_owned()),
                (TestOutcome::NotRun, _) => (Health::Broken, "the command ran no test".to_owned()),
                (TestOutcome::Failed, Some(1..)) if run.fault.is_none() => (Health::Red, failure),
                (TestOutcome::Failed, _) => (Health::Broken, failure),
            };
            results.push(result(Command::Test, health, &detail));
        }
        for (name, command) in &self.checks {
            let run = self.run_check(command, Side::Base, commit).await?;
            let (health, detail) = match &run.fault {
                _ if run.passed => (Health::Works, "passed".to_owned()),
                Some(fault) => (Health::Broken, fault.to_string()),
                None => (Health::Red, run.output.clone()),
            };
            results.push(result(Command::Check(name.clone()), health, &detail));
        }
        Ok(results)
    }

    /// Whether the test command passes in an empty folder too, and so says nothing of the project.
    pub async fn passes_without_files(&self, commit: &Oid) -> Result<bool, Error> {
        let (Some(suite), Ok(workspace)) = (&self.suite, self.check_out(Side::Base, commit).await?) else {
            return Ok(false);
        };
        let elsewhere = format!("cd \"$(mktemp -d)\" || exit\n{}", suite.command);
        Ok(workspace.shell(&elsewhere).run().await?.success())
    }
}
