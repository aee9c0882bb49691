//! Asks the `setup` agent for the project's commands where detection falls short, and proves them on the trusted commit.

use std::path::Path;

use crate::context::{briefing, paragraphs};
use crate::domain::Oid;
use crate::domain::commands::{Commands, ProposedCommands};
use crate::domain::event::Event;
use crate::domain::session::{Agent, Cause, Edits, Outcome};
use crate::mission::commands_cache::CommandsCache;
use crate::mission::config::CommandsSource;
use crate::mission::session::{Objection, SessionRunner, SessionSpec};
use crate::mission::workspaces::Workspaces;
use crate::mission::{Recorder, Result};
use crate::text::escape::frame;
use crate::text::one_line;
use crate::tools::ending::Ending;
use crate::verify::{Command, CommandResult, Health};

/// `open` makes worktrees that are prepared with the given commands.
pub async fn run(
    sessions: SessionRunner<'_>,
    recorder: &Recorder,
    source: &CommandsSource,
    cache: CommandsCache<'_>,
    open: impl Fn(&Commands) -> Result<Workspaces>,
) -> Result<()> {
    let known = match source {
        CommandsSource::Given(proposed) => Some(proposed.clone()),
        CommandsSource::CacheOrAgent => cache.get().filter(|_| recorder.state().sessions.is_empty()),
        CommandsSource::Agent => None,
    };
    let proposed = match known {
        Some(proposed) => proposed,
        None => ask(sessions, recorder, &cache, open).await?,
    };
    if proposed.commands.is_none() {
        let shortfall = recorder.state().options.shortfall.clone().unwrap_or_default();
        recorder.warn(format!("The `setup` agent found no commands that work, and {shortfall}. Set `test`, or ask again with `nightcrew init --agent`."))?;
    }
    recorder.record(Event::Proposed(proposed))
}

async fn ask(
    sessions: SessionRunner<'_>,
    recorder: &Recorder,
    cache: &CommandsCache<'_>,
    open: impl Fn(&Commands) -> Result<Workspaces>,
) -> Result<ProposedCommands> {
    let (project, trusted) = (cache.project, recorder.state().spec.trusted.clone());
    let outcome =
        || recorder.state().sessions_of(&Agent::Setup).find_map(|(_, record)| record.outcome.clone());
    if outcome().is_none() {
        let files = [&project.manifests[..], &project.guides].concat();
        let input = briefing::setup(&recorder.state(), &files);
        let mut previous = None;
        let check = async |ending: &mut Ending, _: &Oid| {
            let Ending::Propose(proposal) = ending else { return Ok(None) };
            proposal.commands.setup.take_if(|command| matches!(command.trim(), "" | "off"));
            let workspaces = open(&proposal.commands)?;
            // What the settings give wins over the proposal.
            proposal.commands = workspaces.factory.project().commands();
            proposal.sources.retain(|path| is_within(&project.root, path));
            if proposal.sources.is_empty() {
                proposal.sources.clone_from(&project.manifests);
            }
            let is_repeated =
                previous.replace(proposal.commands.clone()).as_ref() == Some(&proposal.commands);
            prove(&workspaces, &trusted, is_repeated).await
        };
        let spec = SessionSpec { edits: Edits::Suggested, ..SessionSpec::new(Agent::Setup, input, "") };
        sessions.run_checked(spec, check).await?;
    }
    let proposed = match outcome() {
        Some(Outcome::Proposed(proposed)) => proposed,
        Some(Outcome::Failed(attempt)) if attempt.cause == Cause::Blocked => {
            recorder.warn(format!("The `setup` agent gave up: {}", one_line(&attempt.reason, 400)))?;
            ProposedCommands::default()
        }
        // Another try may go better, so this is not cached.
        _ => return Ok(ProposedCommands::default()),
    };
    if let Err(error) = cache.put(&proposed) {
        recorder.warn(format!("The commands could not be cached in {}: {error}", cache.file.display()))?;
    }
    Ok(proposed)
}

fn is_within(root: &Path, path: &str) -> bool {
    let (root, path) = (root.canonicalize(), root.join(path).canonicalize());
    root.is_ok_and(|root| path.is_ok_and(|path| path.starts_with(root) && path.is_file()))
}

/// A project may well be red before the mission, so commands that find faults are accepted when they come again.
async fn prove(workspaces: &Workspaces, trusted: &Oid, is_repeated: bool) -> Result<Objection> {
    if workspaces.factory.project().test.is_none() {
        return Ok(Some("Give a `test` command, or call `Blocked`.".to_owned()));
    }
    let results = workspaces.verifier.baseline(trusted).await?;
    let advice = match results.iter().map(|result| result.health).max() {
        Some(Health::Broken) => "Correct the commands and propose them again.",
        Some(Health::Red) if !is_repeated => {
            "If the commands are right and the project itself is at fault, propose them again unchanged."
        }
        _ if workspaces.verifier.passes_without_files(trusted).await? => {
            return Ok(Some("That `test` passes in an empty folder too, so it tests nothing.".to_owned()));
        }
        _ => return Ok(None),
    };
    let describe = |CommandResult { command, detail, .. }: &CommandResult| {
        let name = match command {
            Command::Setup => "setup",
            Command::Test => "test",
            Command::Check(name) => name,
        };
        format!("This failed:\n{}", frame("output", name, detail))
    };
    let failures = results.iter().filter(|result| result.health != Health::Works).map(describe);
    Ok(Some(paragraphs(failures.chain([advice.to_owned()]))))
}
