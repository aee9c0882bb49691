//! Runs the project's test command in a prepared workspace.

pub mod excerpt;
pub mod gate;
mod instrument;
mod report_files;
mod run;

use std::path::Path;
use std::time::Duration;

use globset::GlobSet;
use regex::regex;

use self::report_files::ReportFiles;
pub use self::run::Run;
use super::readers::{self, Recognised};
use super::results::Results;
use super::{Error, plain_text};
use crate::files::blocking;
use crate::process::{Capture, Exit};
use crate::project::{folder_and_command, in_folder};
use crate::text::glob;
use crate::workspace::{Fault, Workspace};

const TIMEOUT: Duration = Duration::from_secs(2 * 60 * 60);

/// Where Maven and Gradle write their reports by default.
const JVM_REPORTS: [&str; 2] = ["**/{surefire,failsafe}-reports/TEST-*.xml", "**/test-results/**/TEST-*.xml"];
const JVM_BUILDS: [&str; 5] =
    ["pom.xml", "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

/// How a project's tests are run.
#[derive(Clone, Debug)]
pub struct Suite {
    pub command: String,
    /// The `junit` setting. Where it names files, they are the results, and the command runs as it is.
    pub junit: GlobSet,
}

impl Suite {
    pub fn new(command: &str, junit: &[String]) -> Result<Self, Error> {
        Ok(Self { command: command.to_owned(), junit: glob::set(junit)? })
    }

    pub async fn run(&self, workspace: &Workspace) -> Result<Run, Error> {
        let calls = self.calls();
        if let [call] = calls[..] {
            return self.run_call(call, workspace).await;
        }
        let mut parts = Vec::new();
        for call in calls {
            parts.push((call, self.run_call(call, workspace).await?));
        }
        Ok(Run::joined(parts))
    }

    /// Whether a failure stops the shell from running the rest of the command.
    pub fn may_stop_halfway(&self) -> bool {
        self.calls().iter().any(|call| call.contains("&&"))
    }

    fn calls(&self) -> Vec<&str> {
        if self.junit.is_empty() { instrument::calls(&self.command) } else { vec![&self.command] }
    }

    async fn run_call(&self, call: &str, workspace: &Workspace) -> Result<Run, Error> {
        let root = workspace.path().to_owned();
        let (folder, inner) =
            folder_and_command(call).filter(|_| self.junit.is_empty()).unwrap_or((String::new(), call));
        let scratch = tempfile::tempdir_in(workspace.temp()).map_err(Error::Scratch)?;
        let (command, in_tree) = if self.junit.is_empty() {
            let variables = instrument::variables(scratch.path(), |name| workspace.var(name));
            let command =
                workspace.shell(&in_folder(&folder, &instrument::command(inner, &root.join(&folder))));
            (command.envs(variables.map_err(Error::Scratch)?), self.usual_reports(&root)?)
        } else {
            (workspace.shell(call), self.junit.clone())
        };
        let in_scratch = ReportFiles::scan(scratch.path(), glob::set(["*.{xml,json}"])?);
        let worktree = root.clone();
        let in_tree = blocking(move || ReportFiles::scan(&worktree, in_tree)).await;

        let mut ran = command.timeout(TIMEOUT).merge_stderr().capture(Capture::Whole).run().await?;

        let named = !self.junit.is_empty();
        let read = move || {
            let output = plain_text(&std::mem::take(&mut ran.stdout));
            let mut results = Results::under(&root.to_string_lossy(), &folder);
            let mut seen = vec![in_scratch.collect(&mut results), in_tree.collect(&mut results)];
            if !named || !seen.contains(&Recognised::Yes) {
                seen.push(readers::console(&output, &mut results));
            } else if results.failures().next().is_some() {
                // A report does not say that its runner gave up at a failure.
                let mut printed = Results::default();
                readers::console(&output, &mut printed);
                if let Some(reason) = printed.why_cut_short() {
                    results.cut_short(reason);
                }
            }
            let results = seen.contains(&Recognised::Yes).then_some(results);
            let excerpt = excerpt::of_output(&output).replace(&format!("{}/", root.display()), "");
            (Run { exit: ran.exit, started: true, results, output: excerpt, fault: None }, output)
        };
        let (mut run, output) = blocking(read).await;
        if run.exit != Exit::Code(0) {
            if workspace.ran_out_of_room(&output) {
                return Err(Error::environment("the tests", &Fault::DiskFull, ""));
            }
            run.fault = workspace.fault(&output);
            let refusal = run.fault.as_ref().filter(|fault| matches!(fault, Fault::Sandbox(_)));
            let hint = refusal.map(ToString::to_string).or_else(|| workspace.denial_hint(&run.output));
            run.output.extend(hint.map(|hint| format!("\n{hint}")));
        }
        Ok(run)
    }

    /// The reports that this command is known to leave in the worktree.
    fn usual_reports(&self, root: &Path) -> Result<GlobSet, Error> {
        // On the command line this overrides the file that we ask pytest for.
        let pytest_option = regex!(r#"--junit-?xml[= ]["']?([^ "';&|]+)"#);
        let mut reports: Vec<_> =
            pytest_option.captures_iter(&self.command).map(|found| globset::escape(&found[1])).collect();
        if JVM_BUILDS.iter().any(|file| root.join(file).exists())
            || ["mvn", "gradle"].iter().any(|tool| self.command.contains(tool))
        {
            reports.extend(JVM_REPORTS.map(String::from));
        }
        Ok(glob::set(reports)?)
    }
}
