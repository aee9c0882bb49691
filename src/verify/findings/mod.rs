//! Checks the reviewer's findings by running their `reproduce` commands.

mod broken_command;
mod edits;
mod suggestions;

use std::time::Duration;

use super::test_names::is_test_file;
use super::verifier::{Side, Verifier};
use super::{Error, plain_text};
use crate::domain::Oid;
use crate::domain::finding::{Finding, Trial};
use crate::process::{Capture, Exit};
use crate::store::Status;
use crate::text;

const REPRODUCE_TIMEOUT: Duration = Duration::from_secs(10 * 60);
const MAX_OUTPUT: usize = 2000;

/// What a `reproduce` command did, with what it printed.
#[derive(Debug, PartialEq, Eq)]
pub enum Reproduction {
    Failed(String),
    Passed(String),
    /// It failed for a reason of its own, which shows nothing about the code.
    Broken(String),
}

impl Verifier {
    /// Runs a reviewer's `command` on a clean checkout of `head`. `edited` has the reviewer's own files.
    pub async fn reproduce_finding(
        &self,
        head: &Oid,
        edited: &Oid,
        command: &str,
    ) -> Result<Reproduction, Error> {
        // A script or test that only the reviewer has would fail for being missing.
        let changes = self.store.changes(head, edited).await?;
        let own =
            changes.iter().filter(|change| change.status == Status::Added || is_test_file(&change.path));
        let words: Vec<_> =
            command.split(|c: char| c.is_whitespace() || "'\"<>|&;:=()".contains(c)).collect();
        let needs = |path: &&String| words.iter().any(|word| word.trim_start_matches("./") == **path);
        if let Some(path) = own.map(|change| &change.path).find(needs) {
            return Ok(Reproduction::Broken(format!("It needs your own version of {path}.")));
        }
        let reproduction = self.reproduce(Side::Result, head, command).await?;
        if let Reproduction::Failed(output) = &reproduction
            && broken_command::is_suspected(output)
            && broken_command::is_confirmed(output, &self.reproduce(Side::Base, &self.base(), command).await?)
        {
            return Ok(Reproduction::Broken(output.clone()));
        }
        Ok(reproduction)
    }

    /// Marks each reproduced finding whose command passes on `edited`, the commit with the reviewer's edits.
    pub async fn mark_fixed(&self, edited: &Oid, findings: &mut [Finding]) -> Result<(), Error> {
        for finding in findings.iter_mut().filter(|finding| finding.reproduced.is_some()) {
            if let Some(command) = &finding.reproduce
                && let Reproduction::Passed(_) = self.reproduce(Side::Result, edited, command).await?
            {
                (finding.suggestion, finding.trial) = (None, Some(Trial::Fixed));
            }
        }
        Ok(())
    }

    async fn reproduce(&self, side: Side, commit: &Oid, command: &str) -> Result<Reproduction, Error> {
        let workspace = match self.check_out(side, commit).await? {
            Ok(workspace) => workspace,
            Err(failure) => {
                return Ok(Reproduction::Broken(text::clip(&failure.output, MAX_OUTPUT).into()));
            }
        };
        let run = |text: &str| {
            workspace
                .shell(text)
                .merge_stderr()
                .timeout(REPRODUCE_TIMEOUT)
                .capture(Capture::HeadAndTail(MAX_OUTPUT))
                .run()
        };
        // A command that does not parse would fail on any code.
        let syntax_check = run(&format!("set -n\n{command}")).await?;
        let parses = syntax_check.success();
        let ran = if parses { run(command).await? } else { syntax_check };
        let printed = plain_text(&ran.stdout).replace(&format!("{}/", workspace.path().display()), "");
        let output = format!("{}\n(the command {})", printed.trim_end(), ran.exit).trim_start().to_owned();
        Ok(match ran.exit {
            Exit::Code(0) => Reproduction::Passed(output),
            Exit::Code(126 | 127) | Exit::TimedOut | Exit::Flooded | Exit::OutOfMemory(_) => {
                Reproduction::Broken(output)
            }
            _ if !parses => Reproduction::Broken(output),
            Exit::Code(_) | Exit::Signal(_) => Reproduction::Failed(output),
        })
    }
}
