//! What the runner finds out about a change by itself, on a project whose tests are shell scripts.

mod approval;
pub mod cheats;
mod extra_runs;
mod flags;
mod measures;
mod review;
mod tests;

use serde_json::Value;

use crate::support::*;

/// Runs each `tests/*.sh` as one test, writes a JUnit file, and logs which worktree it ran in.
const RUNNER: &str = r#"basename "$PWD" >> "$SCRATCH/runs"
status=0
{
  echo '<testsuite>'
  for file in tests/*.sh; do
    echo "<testcase name=\"$(basename "$file" .sh)\">"
    output=$(sh "$file" 2>&1)
    case $? in 0) ;; 77) echo '<skipped/>' ;; *) echo "<failure>$output</failure>"; status=1 ;; esac
    echo '</testcase>'
  done
  echo '</testsuite>'
} > report.xml
exit $status
"#;

const CALC: &str = "add() { echo $(($1 + $2)); }\n\n\n\n\n\n\n\n\ndouble() { echo $(($1 * 2)); }\n";

/// Not yet committed. Commands can write to `$SCRATCH`, which outlives them.
fn project() -> World {
    let world = World::new().file("../scratch/runs", "");
    let scratch = world.root().join("scratch");
    world
        .file("nightcrew.yml", "test: sh runner.sh\njunit: [report.xml]\n")
        .file("runner.sh", RUNNER)
        .file("calc.sh", CALC)
        .file("tests/adds.sh", expects("add 1 2", "3"))
        .env("SCRATCH", &scratch)
        .env("NIGHTCREW_PASS_ENV", "SCRATCH")
        .env("NIGHTCREW_ALLOW_WRITE", &scratch)
}

fn expects(call: &str, value: &str) -> String {
    format!(". ./calc.sh\n[ \"$({call})\" = {value} ] || {{ echo \"{call} is not {value}\"; exit 1; }}\n")
}

/// A lead that makes its change with one command.
fn lead(change: &str) -> ModelServer {
    ModelServer::new().agent("lead", [bash(change), done("Changed.")])
}

fn mission(world: &World, options: &[&str]) -> Run {
    Run::of(world.command(["run", "change it", "--json", "--out", "../out"]).args(options))
}

/// Commits the project, then what `change` does to it, and reviews that.
fn review(world: &World, change: &str, options: &[&str]) -> Run {
    let base = world.commit_all("Start");
    Run::of(world.program("sh").args(["-ec", change])).ok();
    world.commit_all("Change");
    Run::of(world.command(["review", "--base", &base, "--json", "--out", "../out"]).args(options))
}

/// The worktree of each run of the tests so far.
fn runs(world: &World) -> String {
    world.read("../scratch/runs").split_whitespace().collect::<Vec<_>>().join(" ")
}

fn last_report(world: &World) -> Value {
    last_event(world, "verified")["tests"].take()
}

fn verdict_of(world: &World) -> Value {
    last_event(world, "concluded")["outcome"]["verdict"].take()
}

/// The last event of this type in the journal that `--out ../out` left.
pub fn last_event(world: &World, kind: &str) -> Value {
    let events = world.read("../out/events.jsonl");
    let mut events = events.lines().rev().map(|line| serde_json::from_str::<Value>(line).unwrap());
    events.find(|event| event["type"] == kind).unwrap()
}
