//! Runs the project's checks on the result and, where one fails, on the base.

use std::rc::Rc;
use std::time::Duration;

use super::diagnostics::{self, MAX_LISTED, Place};
use super::suite::excerpt;
use super::verifier::{CheckRun, Side, Verifier};
use super::{Error, plain_text};
use crate::domain::Oid;
use crate::domain::commands::{CheckOutcome, CheckReport};
use crate::process::Capture;
use crate::project::folder_and_command;
use crate::text::diff::Diff;
use crate::workspace::Fault;

const TIMEOUT: Duration = Duration::from_secs(60 * 60);

impl Verifier {
    /// The checks of `commit`. One that fails on `base` as well does not block.
    pub async fn check(&self, commit: &Oid, base: &Oid) -> Result<Vec<CheckReport>, Error> {
        let mut reports = Vec::new();
        for (name, command) in &self.checks {
            let now = self.run_check(command, Side::Result, commit).await?;
            let (name, command) = (name.clone(), command.clone());
            let mut report = CheckReport {
                name,
                command,
                outcome: CheckOutcome::Passed,
                diagnostics: Vec::new(),
                excerpt: String::new(),
            };
            if !now.passed {
                let before = self.run_check(&report.command, Side::Base, base).await?;
                report.outcome =
                    match now.fault.as_ref().zip(before.fault.as_ref()).filter(|(now, old)| now.is_like(old))
                    {
                        Some((fault, _)) if self.requires_checks => {
                            return Err(Error::environment(
                                &format!("the check `{}`", report.name),
                                fault,
                                &now.output,
                            ));
                        }
                        Some(_) => CheckOutcome::NotRun,
                        None if before.passed => CheckOutcome::Failed,
                        None => CheckOutcome::AlreadyFailing,
                    };
                let diff = Diff::parse(&self.store.diff(base, commit).await?);
                let known = if before.passed { &[][..] } else { &before.diagnostics };
                report.diagnostics = diagnostics::introduced(now.diagnostics.clone(), known, &diff);
                report.diagnostics.truncate(MAX_LISTED);
                report.excerpt.clone_from(&now.output);
            }
            reports.push(report);
        }
        Ok(reports)
    }

    pub(super) async fn run_check(
        &self,
        command: &str,
        side: Side,
        commit: &Oid,
    ) -> Result<Rc<CheckRun>, Error> {
        let key = (self.store.tree_of(commit)?, command.to_owned());
        if let Some(run) = self.check_runs.borrow().get(&key) {
            return Ok(Rc::clone(run));
        }
        let run = Rc::new(match self.check_out(side, commit).await? {
            Err(setup) => {
                CheckRun { passed: false, output: setup.output, fault: setup.fault, diagnostics: Vec::new() }
            }
            Ok(workspace) => {
                let ran = workspace
                    .shell(command)
                    .timeout(TIMEOUT)
                    .merge_stderr()
                    .capture(Capture::Whole)
                    .run()
                    .await?;
                let (passed, printed) = (ran.success(), plain_text(&ran.stdout));
                if !passed && workspace.ran_out_of_room(&printed) {
                    return Err(Error::environment("a check", &Fault::DiskFull, ""));
                }
                let (root, folder) = (workspace.path(), folder_and_command(command).unwrap_or_default().0);
                let output = excerpt::of_output(&printed).replace(&format!("{}/", root.display()), "");
                CheckRun {
                    passed,
                    fault: if passed { None } else { workspace.fault(&printed) },
                    diagnostics: diagnostics::read(&printed, Place { root, folder: &folder }),
                    output: format!("The command {}.\n{}", ran.exit, output.trim_end()),
                }
            }
        });
        self.check_runs.borrow_mut().insert(key, Rc::clone(&run));
        Ok(run)
    }
}
