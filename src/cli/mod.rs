//! The command line: arguments, environment and exit statuses. Each command has a file of its own.

mod adopt;
mod approve;
mod brief;
mod cancel;
mod candidates;
mod ci;
mod completions;
mod context;
mod demo;
mod doctor;
mod evolve;
mod exit;
mod flags;
mod hook;
mod init;
mod interrupts;
mod invocation;
mod job;
mod library;
mod mcp;
mod memory;
mod output;
mod plugin;
mod prompt;
mod publish;
mod replay;
mod resume;
mod review;
mod rule;
mod run;
mod skill;
mod sources;
mod status;
mod work;
mod workflow;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{ArgAction, Parser, Subcommand};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::exit::{Exit, Failure, Outcome};
use self::flags::{LibraryFlags, SettingFlags};
use self::invocation::Invocation;
use self::output::Output;

/// Runs nightcrew with this process's arguments and environment.
pub fn main() -> ExitCode {
    let (output, outcome) = match Cli::try_parse() {
        Ok(cli) => (Output::new(cli.json), cli.run()),
        Err(error) => {
            let mut options = std::env::args_os().take_while(|argument| argument != "--");
            if !(error.use_stderr() && options.any(|option| option == "--json")) {
                error.exit();
            }
            (Output::Json, Err(Failure::usage(error.to_string().trim_start_matches("error: ").trim_end())))
        }
    };
    outcome.unwrap_or_else(|failure| output.fail(&failure)).into()
}

#[derive(Parser)]
#[command(name = "nightcrew", version, about, max_term_width = 110)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Run as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true, help_heading = EVERYWHERE)]
    directory: Option<PathBuf>,

    /// Print one JSON value on stdout
    #[arg(long, global = true, help_heading = EVERYWHERE)]
    json: bool,

    /// Log to stderr; twice for more detail
    #[arg(short, long, action = ArgAction::Count, global = true, help_heading = EVERYWHERE)]
    verbose: u8,
}

const EVERYWHERE: &str = "Options of every command";

#[derive(Subcommand)]
enum Command {
    /// Run a mission from the working copy as it is; never pushes or posts
    Run(run::Args),
    /// Test, measure and review an existing change
    Review(review::Args),
    /// Do what the CI's event asks for, and publish the result
    Ci(ci::Args),
    /// Push and post from the --out folder of `ci --no-publish`
    Publish(publish::Args),
    /// Go on with a paused or killed mission
    Resume(resume::Args),
    /// Do one job's share of a mission that stopped after its plan
    Work(work::Args),
    /// Show where a mission stands
    Status(status::Args),
    /// Apply a mission's result to the working copy, uncommitted
    Approve(approve::Args),
    /// End a running or paused mission for good
    Cancel(job::Which),
    /// Delete a mission's branch
    Discard(job::Which),
    /// Run a mission again with its recorded model replies, and say where it first diverges
    Replay(replay::Args),
    /// List, add and import the rules that agents follow
    Rule(rule::Args),
    /// List, try out and import hooks
    Hook(hook::Args),
    /// List, copy and import skills
    Skill(skill::Args),
    /// List and replace the prompts that define the roles
    Prompt(prompt::Args),
    /// List, add and confirm the project's notes
    Memory(memory::Args),
    /// Show what an agent is handed, item by item, with its token cost
    Context(context::Args),
    /// Add, list and remove plugins: skills and MCP servers
    Plugin(plugin::Args),
    /// Write nightcrew.yml and a CI workflow, overwriting nothing
    Init(init::Args),
    /// Check the set-up, without spending
    Doctor(doctor::Args),
    /// Offer the team to another agent, as an MCP server on stdin and stdout
    Mcp,
    /// Watch a team work on a sample project; needs no key and no network
    Demo(demo::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
}

impl Command {
    async fn run(self, invocation: &Invocation) -> Outcome {
        match self {
            Self::Run(args) => args.run(invocation).await,
            Self::Review(args) => args.run(invocation).await,
            Self::Ci(args) => args.run(invocation).await,
            Self::Publish(args) => args.run(invocation).await,
            Self::Resume(args) => args.run(invocation).await,
            Self::Work(args) => args.run(invocation).await,
            Self::Status(args) => args.run(invocation).await,
            Self::Approve(args) => args.run(invocation).await,
            Self::Cancel(which) => cancel::cancel(which, invocation).await,
            Self::Discard(which) => cancel::discard(which, invocation).await,
            Self::Replay(args) => args.run(invocation).await,
            Self::Rule(args) => args.run(invocation).await,
            Self::Hook(args) => args.run(invocation).await,
            Self::Skill(args) => args.run(invocation).await,
            Self::Prompt(args) => args.run(invocation),
            Self::Context(args) => args.run(invocation).await,
            Self::Memory(args) => args.run(invocation),
            Self::Plugin(args) => args.run(invocation),
            Self::Init(args) => args.run(invocation),
            Self::Doctor(args) => args.run(invocation).await,
            Self::Mcp => mcp::run(invocation).await,
            Self::Demo(args) => args.run(invocation).await,
            Self::Completions(args) => args.run(invocation),
        }
    }
}

impl Cli {
    fn run(self) -> Outcome {
        start_logging(self.verbose);
        let invocation = Invocation::enter(self.directory.as_deref(), Output::new(self.json))?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| Failure::could_not_run(format!("cannot start the runtime: {error}")))?;
        let outcome =
            tokio::task::LocalSet::new().block_on(&runtime, Box::pin(self.command.run(&invocation)));
        // A read of stdin cannot be cancelled, and dropping the runtime would wait for it.
        runtime.shutdown_background();
        outcome
    }
}

/// Only our own events are logged: those of HTTP libraries can hold keys.
fn start_logging(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::DEBUG,
        _ => Level::TRACE,
    };
    tracing_subscriber::registry()
        .with(tracing_subscriber::fmt::layer().with_writer(io::stderr).log_internal_errors(false))
        .with(Targets::new().with_target(env!("CARGO_CRATE_NAME"), level))
        .init();
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn no_two_arguments_clash() {
        super::Cli::command().debug_assert();
    }
}
