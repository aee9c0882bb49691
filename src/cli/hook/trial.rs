//! `hook test`: asks hooks as a mission would, in a throw-away copy of the working copy.
//!
//! The made-up tool call is only judged, never made.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::listing;
use crate::cli::invocation::scratch_folder;
use crate::cli::{Exit, Failure, Invocation, Outcome};
use crate::hooks::{Call, Change, Decision, HookScope, Hooks, Places};
use crate::project::Project;
use crate::settings::{HookEvent, Settings};
use crate::store::{Store, Worktree};
use crate::text::diff::Diff;
use crate::workspace::{self, Purpose, WorkspaceFactory};

#[derive(clap::Args)]
pub struct Trial {
    /// The hook to ask; by default all that wait for the event
    name: Option<String>,
    /// By default the hook's own; for all hooks, before-tool if a call is given, and else proposal
    #[arg(long, value_parser = event)]
    event: Option<HookEvent>,
    /// Stands for a call of Bash with this command, which is not run
    #[arg(long, value_name = "TEXT", conflicts_with = "tool")]
    command: Option<String>,
    /// The tool that is called, such as Read or Write
    #[arg(long, value_name = "NAME")]
    tool: Option<String>,
    /// The tool's arguments, such as {"file_path": ".env"}
    #[arg(long, value_name = "JSON", requires = "tool", value_parser = object)]
    input: Option<Value>,
}

impl Trial {
    pub async fn run(self, invocation: &Invocation, settings: &Settings) -> Outcome {
        let input = self.input.clone().unwrap_or_else(|| json!({"command": self.command}));
        let tool = self.tool.as_deref().or(self.command.as_ref().map(|_| "Bash"));
        let call = tool.map(|name| Call { id: "test", name, input: &input });
        let hooks = invocation.hooks(settings);
        let event = self.choose_event(settings, &hooks, call.is_some())?;
        if event.concerns_a_tool() != call.is_some() {
            return Err(Failure::usage(match call {
                Some(_) => format!("{event} concerns no tool; leave out --command and --tool"),
                None => format!("{event} concerns a tool call; give --command, or --tool with --input"),
            }));
        }

        let hooks = self.chosen(hooks);
        let decision = match call {
            Some(call) if event == HookEvent::BeforeTool && !hooks.has(event) => hooks
                .judge_call(invocation.root_or_directory(), &call)
                .map_or(Decision::ALLOW, Decision::Block),
            _ => self.in_a_copy(invocation, settings, event, call).await?,
        };
        let (text, exit) = match &decision {
            Decision::Block(refusal) => (refusal.to_string(), Exit::WithProblems),
            Decision::Allow { context, input } => {
                let input = input.as_ref().map(|input| format!("The input becomes {input}"));
                let lines = ["allowed".to_owned()].into_iter().chain(context.clone()).chain(input);
                (lines.collect::<Vec<_>>().join("\n"), Exit::Success)
            }
        };
        invocation.output.print(&decision, text)?;
        Ok(exit)
    }

    fn choose_event(&self, settings: &Settings, hooks: &Hooks, has_call: bool) -> Result<HookEvent, Failure> {
        let Some(name) = &self.name else {
            return Ok(self.event.unwrap_or(if has_call {
                HookEvent::BeforeTool
            } else {
                HookEvent::Proposal
            }));
        };
        let hook = listing::find(settings, hooks, name)?;
        let fitting = hook.events.iter().find(|event| event.concerns_a_tool() == has_call);
        match self.event.or(fitting.or(hook.events.first()).copied()).filter(|_| hook.enabled) {
            Some(event) if hook.events.contains(&event) => Ok(event),
            Some(event) => {
                Err(Failure::usage(format!("`{name}` does not wait for {event}; leave out --event")))
            }
            None => Err(Failure::usage(format!("`{name}` is off; see the settings `hooks` and `library`"))),
        }
    }

    fn chosen(&self, mut hooks: Hooks) -> Hooks {
        if let Some(name) = &self.name {
            hooks.guards.retain(|guard| guard.kind.name() == name);
            hooks.commands.retain(|hook| hook.name == *name);
        }
        hooks
    }

    /// The uncommitted work stands for an agent's change.
    async fn in_a_copy(
        &self,
        invocation: &Invocation,
        settings: &Settings,
        event: HookEvent,
        call: Option<Call<'_>>,
    ) -> Result<Decision, Failure> {
        let scratch = scratch_folder()?;
        let [repository, trusted, copy, own] =
            ["repo.git", "trusted", "copy", "own"].map(|it| scratch.path().join(it));
        let checkout = invocation.checkout().await?;
        let store = Store::create(&repository, &checkout).await?;
        let snapshot = store.snapshot(&checkout).await?;
        let sizes: Vec<_> = store
            .changes(checkout.head(), &snapshot)
            .await?
            .into_iter()
            .map(|it| (it.path, it.size))
            .collect();
        let config = invocation.environment.config_dir();
        let hooks =
            self.chosen(Hooks::load(settings, Places { trusted: &trusted, config: config.as_deref() }));

        let mut decision = Decision::ALLOW;
        if hooks.has(event) {
            store.export(&snapshot, &trusted).await?;
            Worktree::open(&store, &copy)?.reset(&snapshot, &|_, _| false).await?;
            let factory =
                factory(invocation, settings, &trusted, [repository].into_iter().chain(hooks.folders()))?;
            let workspace = factory.workspace(&copy, &own, 0, Purpose::Agents).await?;
            if let Err(error) = workspace.prepare().await {
                invocation.output.warn(error);
            }
            let scope = HookScope { workspace: &workspace, mission: "test", agent: "test" };
            let files: Vec<_> = sizes.iter().map(|(path, _)| path.clone()).collect();
            decision = match (event, call) {
                (HookEvent::BeforeTool, Some(call)) => hooks.before_tool(&scope, &call).await,
                (_, Some(call)) => hooks.after_tool(&scope, &call, "", false).await,
                (HookEvent::BeforeAuthorize, None) => hooks.before_authorize(&scope, &files).await,
                (HookEvent::AfterApply, None) => hooks.after_apply(&scope, &files).await,
                (_, None) => hooks.proposal(&scope, "A trial of the hooks.", false).await,
            };
        }
        if event == HookEvent::Proposal && matches!(decision, Decision::Allow { .. }) {
            let diff = Diff::parse(&store.diff(checkout.head(), &snapshot).await?);
            decision = hooks.judge(&Change { diff: &diff, sizes: &sizes }).map_or(decision, Decision::Block);
        }
        Ok(decision)
    }
}

fn factory(
    invocation: &Invocation,
    settings: &Settings,
    trusted: &Path,
    readable: impl Iterator<Item = PathBuf>,
) -> Result<WorkspaceFactory, Failure> {
    let places = workspace::Places {
        checkout: invocation.root()?,
        readable: readable.chain([trusted.into()]).collect(),
    };
    Ok(WorkspaceFactory::new(settings, &invocation.environment, places, &Project::detect(trusted, settings))?)
}

fn event(text: &str) -> Result<HookEvent, serde_json::Error> {
    serde_json::from_value(text.into())
}

fn object(text: &str) -> Result<Value, serde_json::Error> {
    serde_json::from_str(text).map(Value::Object)
}
