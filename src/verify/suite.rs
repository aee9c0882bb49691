//! One run of the project's test command in a prepared workspace.

use std::path::Path;
use std::sync::LazyLock;
use std::time::Duration;

use globset::GlobSet;
use regex::Regex;

use super::readers::{self, Recognised};
use super::reports::Watch;
use super::results::Results;
use super::{Error, excerpt, globs, instrument, pattern, plain_text};
use crate::process::{Capture, Exit};
use crate::workspace::{Workspace, blocking};

const TIMEOUT: Duration = Duration::from_secs(2 * 60 * 60);

/// Where Maven and Gradle write their reports unasked.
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

#[derive(Clone, Debug)]
pub struct Run {
    pub exit: Exit,
    /// If not, `setup` failed, and the rest is about that.
    pub started: bool,
    /// `None` when no runner that we can read was seen.
    pub results: Option<Results>,
    /// The part of the output most likely to explain a failure.
    pub output: String,
}

impl Suite {
    pub fn new(command: &str, junit: &[String]) -> Result<Self, Error> {
        Ok(Self { command: command.to_owned(), junit: globs(junit)? })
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

    /// Whether a failure keeps the shell from running the rest of the command.
    pub fn may_stop_halfway(&self) -> bool {
        self.calls().iter().any(|call| call.contains("&&"))
    }

    fn calls(&self) -> Vec<&str> {
        if self.junit.is_empty() { instrument::calls(&self.command) } else { vec![&self.command] }
    }

    async fn run_call(&self, call: &str, workspace: &Workspace) -> Result<Run, Error> {
        let root = workspace.path().to_owned();
        let scratch = tempfile::tempdir_in(workspace.temp()).map_err(Error::Scratch)?;
        let (command, in_tree) = if self.junit.is_empty() {
            let variables = instrument::variables(scratch.path(), |name| workspace.var(name));
            let command = workspace.shell(&instrument::command(call, &root));
            (command.envs(variables.map_err(Error::Scratch)?), self.usual_reports(&root)?)
        } else {
            (workspace.shell(call), self.junit.clone())
        };
        let asked_for = Watch::start(scratch.path(), globs(["*.{xml,json}"])?);
        let in_tree = {
            let root = root.clone();
            blocking(move || Watch::start(&root, in_tree)).await
        };

        let mut ran = command.timeout(TIMEOUT).merge_stderr().capture(Capture::Whole).run().await?;

        let named = !self.junit.is_empty();
        let read = move || {
            let output = plain_text(&std::mem::take(&mut ran.stdout));
            let mut results = Results::under(&root.to_string_lossy());
            let mut seen = vec![asked_for.collect(&mut results), in_tree.collect(&mut results)];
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
            let output = excerpt::of_output(&output).replace(&format!("{}/", root.display()), "");
            Run { exit: ran.exit, started: true, results, output }
        };
        let mut run = blocking(read).await;
        if run.exit != Exit::Code(0) {
            run.output.extend(workspace.denial_hint(&run.output).map(|hint| format!("\n{hint}")));
        }
        Ok(run)
    }

    /// The reports that this command is known to leave in the worktree.
    fn usual_reports(&self, root: &Path) -> Result<GlobSet, Error> {
        // On the command line this overrides the file that we ask pytest for.
        static PYTEST: LazyLock<Regex> = LazyLock::new(|| pattern(r#"--junit-?xml[= ]["']?([^ "';&|]+)"#));
        let mut reports: Vec<_> =
            PYTEST.captures_iter(&self.command).map(|found| globset::escape(&found[1])).collect();
        if JVM_BUILDS.iter().any(|file| root.join(file).exists())
            || ["mvn", "gradle"].iter().any(|tool| self.command.contains(tool))
        {
            reports.extend(JVM_REPORTS.map(String::from));
        }
        globs(reports)
    }
}

impl Run {
    /// The runs of several commands as one, which ends as the worst of them did.
    fn joined(parts: Vec<(&str, Self)>) -> Self {
        let gravity = |exit: &Exit| if let Exit::Code(code) = exit { *code } else { i32::MAX };
        let exit = parts.iter().map(|(_, run)| run.exit).max_by_key(gravity).unwrap_or(Exit::Code(0));
        let mut red = parts.iter().filter(|(_, run)| run.exit != Exit::Code(0));
        let output = red.clone().map(|(_, run)| run.output.as_str()).collect::<Vec<_>>().join("\n");
        let unexplained = red
            .find(|(_, run)| run.results.as_ref().is_none_or(|results| results.counts().failed == 0))
            .map(|(call, run)| format!("`{call}` {} and named no failure", run.exit));
        let mut results = parts.into_iter().filter_map(|(_, run)| run.results).reduce(Results::and);
        if let Some((results, reason)) = results.as_mut().zip(unexplained) {
            results.cut_short(reason);
        }
        Self { exit, started: true, results, output }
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
        }
    }
}
