//! The command line. A command parses its arguments, calls a use case of `app` and prints the result.

mod exit;
mod flags;
mod library;
mod mission;
mod output;
mod setup;

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;
use std::rc::Rc;

use clap::{ArgAction, Parser, Subcommand};
use rustix::process::{Resource, getrlimit};
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::exit::{Exit, Outcome};
use self::flags::{LibraryFlags, SettingFlags};
use self::library::{context, hook, memory, plugin, prompt, rule, skill};
use self::mission::{MissionArg, ci, manage, run};
use self::output::Output;
use crate::app::{App, Error};
use crate::serve;
use crate::settings::Environment;

/// How many open files are enough for the largest team.
const OPEN_FILES: u64 = 256;

/// Runs nightcrew with this process's arguments and environment.
pub fn main() -> ExitCode {
    let (output, outcome) = match Cli::try_parse() {
        Ok(cli) => (Output::new(cli.json), cli.run()),
        Err(error) => {
            let mut options = std::env::args_os().take_while(|argument| argument != "--");
            if !(error.use_stderr() && options.any(|option| option == "--json")) {
                error.exit();
            }
            (Output::Json, Err(Error::usage(error.to_string().trim_start_matches("error: ").trim_end())))
        }
    };
    ExitCode::from(outcome.unwrap_or_else(|error| output.fail(&error)) as u8)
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
    Run(run::Run),
    /// Build on a mission's result, with its goal and what should be different
    Revise(run::Revise),
    /// Test, measure and review an existing change
    Review(run::Review),
    /// Do what the CI's event asks for, and publish the result
    Ci(ci::Ci),
    /// Push and post from the --out folder of `ci --no-publish`
    Publish(ci::Publish),
    /// Go on with a paused or killed mission
    Resume(run::Resume),
    /// Do one job's share of a mission that stopped after its plan
    Work(run::Work),
    /// List this repository's missions, the latest first
    List,
    /// Show what a mission's agents did
    Log(MissionArg),
    /// Show a mission's change
    Diff(MissionArg),
    /// Show where a mission stands
    Status {
        #[command(flatten)]
        mission: MissionArg,
        /// Show the work as it goes on, until the mission stops
        #[arg(long)]
        follow: bool,
    },
    /// Apply a mission's result to the working copy, uncommitted
    Approve {
        #[command(flatten)]
        mission: MissionArg,
        /// Also commit it on the current branch, without your own uncommitted work
        #[arg(long)]
        commit: bool,
        #[command(flatten)]
        flags: SettingFlags,
    },
    /// End a running or paused mission for good
    Cancel(MissionArg),
    /// Delete a mission's branch
    Discard(MissionArg),
    /// Run a mission again with its recorded model replies, and say where it first diverges
    Replay(run::Replay),
    /// List, add and import the rules that agents follow
    #[command(subcommand)]
    Rule(rule::Action),
    /// List, try out and import hooks
    #[command(subcommand)]
    Hook(hook::Action),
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
    Init(setup::Init),
    /// Check the set-up, without spending
    Doctor(setup::Doctor),
    /// Offer the team to another agent, as an MCP server on stdin and stdout
    Mcp,
    /// Watch a team work on a sample project; needs no key and no network
    Demo(run::Demo),
    /// Print a shell's completion script
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

impl Command {
    async fn run(self, app: &App, output: Output) -> Outcome {
        match self {
            Self::Run(args) => args.run(app, output).await,
            Self::Review(args) => args.run(app, output).await,
            Self::Ci(args) => args.run(app, output).await,
            Self::Publish(args) => args.run(app, output).await,
            Self::Resume(args) => args.run(app, output).await,
            Self::Work(args) => args.run(app, output).await,
            Self::Status { mission, follow } => manage::status(mission, follow, app, output).await,
            Self::Revise(args) => args.run(app, output).await,
            Self::List => manage::list(app, output),
            Self::Log(mission) => manage::log(mission, app, output),
            Self::Diff(mission) => manage::diff(mission, app, output).await,
            Self::Approve { mission, commit, flags } => {
                manage::approve(mission, commit, &flags, app, output).await
            }
            Self::Cancel(mission) => manage::cancel(mission, app, output).await,
            Self::Discard(mission) => manage::discard(mission, app, output).await,
            Self::Replay(args) => args.run(app, output).await,
            Self::Rule(args) => args.run(app, output).await,
            Self::Hook(args) => args.run(app, output).await,
            Self::Skill(args) => args.run(app, output).await,
            Self::Prompt(args) => args.run(app, output),
            Self::Context(args) => args.run(app, output).await,
            Self::Memory(args) => args.run(app, output),
            Self::Plugin(args) => args.run(app, output),
            Self::Init(args) => args.run(app, output).await,
            Self::Doctor(args) => setup::doctor(args, app, output).await,
            Self::Mcp => serve::serve(app).await.map(|()| Exit::Success),
            Self::Demo(args) => args.run(app, output).await,
            Self::Completions { shell } => setup::completions(shell, output),
        }
    }
}

impl Cli {
    fn run(self) -> Outcome {
        start_logging(self.verbose);
        // As with `git -C`, every relative path starts there.
        if let Some(directory) = &self.directory {
            std::env::set_current_dir(directory)
                .map_err(|error| Error::usage(format!("-C {}: {error}", directory.display())))?;
        }
        let directory = std::env::current_dir().map_err(|error| {
            Error::usage(format!("the working directory is not usable ({error}); name another with -C"))
        })?;
        let output = Output::new(self.json);
        let app = App { environment: Environment::capture(), directory, frontend: Rc::new(output) };
        // A lack of file descriptors can fail anything, even inside libraries that do not pass the cause on.
        if let Some(limit) = getrlimit(Resource::Nofile).current.filter(|&limit| limit < OPEN_FILES) {
            app.warn(format_args!("only {limit} files can be open at once, which may be too few; raise the limit to at least {OPEN_FILES} with `ulimit -n`"));
        }
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .map_err(|error| Error::could_not_run(format!("cannot start the runtime: {error}")))?;
        let outcome =
            tokio::task::LocalSet::new().block_on(&runtime, Box::pin(self.command.run(&app, output)));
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
