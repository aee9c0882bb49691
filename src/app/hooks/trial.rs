//! Asks hooks as a mission would, in a throw-away copy of the working copy.
//!
//! The made-up tool call is only judged, never made.

use crate::app::{App, Error, Result, scratch_folder};
use crate::hooks::{Call, Change, Decision, HookScope, Hooks};
use crate::plugins::Plugins;
use crate::project::Project;
use crate::settings::{HookEvent, Settings};
use crate::store::{Store, Worktree};
use crate::text::diff::Diff;
use crate::workspace::{self, Purpose, WorkspaceFactory};

pub struct Trial<'a> {
    /// The hook to ask, or `None` for all that wait for the event.
    pub name: Option<&'a str>,
    pub event: Option<HookEvent>,
    pub call: Option<Call<'a>>,
}

impl Trial<'_> {
    pub async fn run(mut self, app: &App, settings: &Settings) -> Result<Decision> {
        let call = self.call.take();
        let hooks = app.hooks(settings);
        let event = self.choose_event(settings, &hooks, call.is_some())?;
        if event.concerns_a_tool() != call.is_some() {
            return Err(Error::usage(match call {
                Some(_) => format!("{event} concerns no tool; leave out --command and --tool"),
                None => format!("{event} concerns a tool call; give --command, or --tool with --input"),
            }));
        }

        let hooks = self.chosen(hooks);
        Ok(match call {
            Some(call) if event == HookEvent::BeforeTool && !hooks.has(event) => {
                hooks.judge_call(app.root_or_directory(), &call).map_or(Decision::ALLOW, Decision::Block)
            }
            _ => self.in_a_copy(app, settings, event, call).await?,
        })
    }

    fn choose_event(&self, settings: &Settings, hooks: &Hooks, has_call: bool) -> Result<HookEvent> {
        let Some(name) = self.name else {
            return Ok(self.event.unwrap_or(if has_call {
                HookEvent::BeforeTool
            } else {
                HookEvent::Proposal
            }));
        };
        let hook = super::find(settings, hooks, name)?;
        let fitting = hook.events.iter().find(|event| event.concerns_a_tool() == has_call);
        match self.event.or(fitting.or(hook.events.first()).copied()).filter(|_| hook.enabled) {
            Some(event) if hook.events.contains(&event) => Ok(event),
            Some(event) => {
                Err(Error::usage(format!("`{name}` does not wait for {event}; leave out --event")))
            }
            None => Err(Error::usage(format!("`{name}` is off; see the settings `hooks` and `library`"))),
        }
    }

    fn chosen(&self, mut hooks: Hooks) -> Hooks {
        if let Some(name) = self.name {
            hooks.guards.retain(|guard| guard.kind.name() == name);
            hooks.commands.retain(|hook| hook.name == name);
        }
        hooks
    }

    /// The uncommitted work stands for an agent's change.
    async fn in_a_copy(
        &self,
        app: &App,
        settings: &Settings,
        event: HookEvent,
        call: Option<Call<'_>>,
    ) -> Result<Decision> {
        let scratch = scratch_folder()?;
        let [repository, trusted, copy, own] =
            ["repo.git", "trusted", "copy", "own"].map(|it| scratch.path().join(it));
        let checkout = app.checkout().await?;
        let store = Store::create(&repository, &checkout).await?;
        let snapshot = store.snapshot(&checkout).await?;
        let sizes: Vec<_> = store
            .changes(checkout.head(), &snapshot)
            .await?
            .into_iter()
            .map(|it| (it.path, it.size))
            .collect();
        let hooks = self.chosen(app.hooks_from(settings, &trusted));

        let mut decision = Decision::ALLOW;
        if hooks.has(event) {
            store.export(&snapshot, &trusted).await?;
            Worktree::open(&store, &copy)?.reset(&snapshot, &|_, _| false).await?;
            let plugins = Plugins::load(settings, &app.environment).readable();
            let readable = [vec![repository, trusted.clone()], hooks.folders(), plugins].concat();
            let places = workspace::Places { checkout: app.root()?, readable };
            let project = Project::detect(&trusted, settings);
            let factory = WorkspaceFactory::new(settings, &app.environment, places, &project)?;
            let workspace = factory.workspace(&copy, &own, 0, Purpose::Agents).await?;
            if let Err(error) = workspace.prepare().await {
                app.warn(error);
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
