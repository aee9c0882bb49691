//! Hooks: the built-in guards and the user's commands, asked at five points of a mission.
//!
//! Assumes that the settings and the `trusted` folder come from the trusted tree, so that nothing an agent
//! writes changes which hooks run or what their scripts say.

mod command;
mod dialect;
mod guards;
pub mod import;
mod script;
mod shell;

use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;

pub use self::command::UserHook;
pub use self::guards::{Guard, Kind, conflict_markers, holds_secret};
use crate::settings::{CommandHook, HookEvent, HookSetting, Settings, Tuning};
use crate::text::diff::Diff;
use crate::workspace::Workspace;

/// The hooks that are switched on. Guards are asked first, then commands in order of name, and then plugins' commands.
#[derive(Debug)]
pub struct Hooks {
    pub guards: Vec<Guard>,
    pub commands: Vec<UserHook>,
}

/// The folders that hooks' scripts are taken from.
#[derive(Clone, Copy)]
pub struct Places<'a> {
    pub trusted: &'a Path,
    pub config: Option<&'a Path>,
}

/// A hook that a plugin brings.
#[derive(Clone, Debug)]
pub struct PluginHook {
    pub name: String,
    pub setting: CommandHook,
    /// The plugin's folder, which its scripts are taken from.
    pub root: PathBuf,
}

/// Where, and for whom, hooks are asked.
#[derive(Clone, Copy)]
pub struct HookScope<'a> {
    pub workspace: &'a Workspace,
    pub mission: &'a str,
    pub agent: &'a str,
}

/// A model's call of a tool.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub id: &'a str,
    pub name: &'a str,
    pub input: &'a Value,
}

/// A proposed change, with the resulting size in bytes of each file in it.
pub struct Change<'a> {
    pub diff: &'a Diff,
    pub sizes: &'a [(String, u64)],
}

#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "decision", rename_all = "lowercase")]
#[must_use]
pub enum Decision {
    Allow {
        /// Something that the agent should be told.
        context: Option<String>,
        /// What the tool should be called with instead.
        input: Option<Value>,
    },
    Block(Refusal),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("blocked by the hook `{hook}`: {reason}")]
pub struct Refusal {
    pub hook: String,
    pub reason: String,
}

/// An event with its details, as a command hook is told of it.
#[derive(Clone, Copy)]
enum Trigger<'a> {
    BeforeTool(Call<'a>),
    AfterTool { call: Call<'a>, output: &'a str, failed: bool },
    Proposal { summary: &'a str, retried: bool },
    BeforeAuthorize { files: &'a [String] },
    AfterApply { files: &'a [String] },
}

impl Hooks {
    /// Reads no file and compiles nothing.
    pub fn load(settings: &Settings, places: Places) -> Self {
        let mut commands = Vec::new();
        for (name, setting) in settings.hooks.iter().filter(|_| settings.library.has_custom()) {
            if let HookSetting::Command(hook) = setting {
                commands.push(UserHook::new(name, hook, places));
            }
        }
        let guard = |kind: Kind| {
            let mut tuning = match settings.hooks.get(kind.name()) {
                Some(HookSetting::Off) => return None,
                Some(HookSetting::Command(_)) if settings.library.has_custom() => return None,
                Some(HookSetting::Guard(tuning)) => tuning.clone(),
                Some(HookSetting::Command(_)) | None => Tuning::default(),
            };
            if kind == Kind::SensitiveFiles {
                let scripts = commands.iter().flat_map(UserHook::scripts);
                let scripts = scripts.flat_map(|script| script.strip_prefix(places.trusted));
                tuning
                    .deny
                    .extend(scripts.map(|path| format!("/{}", globset::escape(&path.to_string_lossy()))));
            }
            Some(Guard::new(kind, tuning))
        };
        let guards =
            Kind::ALL.into_iter().filter(|_| settings.library.has_builtin()).filter_map(guard).collect();
        Self { guards, commands }
    }

    /// Adds the plugins' hooks, except those that the settings replace or switch off by name.
    pub fn with_plugins<'a>(
        mut self,
        hooks: impl IntoIterator<Item = &'a PluginHook>,
        settings: &Settings,
        trusted: &Path,
    ) -> Self {
        for PluginHook { name, setting, root } in hooks {
            if settings.library.has_custom() && !settings.hooks.contains_key(name) {
                let mut hook = UserHook::in_folder(name, setting, root, trusted);
                hook.is_from_plugin = true;
                self.commands.push(hook);
            }
        }
        self
    }

    /// What the sandbox must let personal hooks read: their scripts and `hooks/`, but not the settings beside them.
    pub fn folders(&self) -> Vec<PathBuf> {
        let personal = self.commands.iter().filter(|hook| hook.setting.personal);
        let paths = personal.flat_map(|hook| hook.scripts().iter().cloned().chain([hook.home.join("hooks")]));
        paths.filter(|path| path.exists()).collect()
    }

    /// The names of the built-in hooks that are switched off or replaced.
    pub fn off(&self) -> impl Iterator<Item = &'static str> {
        Kind::ALL
            .into_iter()
            .filter(|&kind| self.guards.iter().all(|guard| guard.kind != kind))
            .map(Kind::name)
    }

    /// Whether any command waits for `event`. If none does, no workspace need be made for it.
    pub fn has(&self, event: HookEvent) -> bool {
        self.commands.iter().any(|hook| hook.setting.event == event)
    }

    pub async fn before_tool(&self, scope: &HookScope<'_>, call: &Call<'_>) -> Decision {
        let guard = |call: &Call| self.judge_call(scope.workspace.path(), call);
        if let Some(refusal) = guard(call) {
            return Decision::Block(refusal);
        }
        let decision = self.ask(scope, Trigger::BeforeTool(*call)).await;
        match &decision {
            Decision::Allow { input: Some(input), .. } => {
                guard(&Call { input, ..*call }).map_or(decision, Decision::Block)
            }
            _ => decision,
        }
    }

    /// The call has been made, so a block only tells the agent.
    pub async fn after_tool(
        &self,
        scope: &HookScope<'_>,
        call: &Call<'_>,
        output: &str,
        failed: bool,
    ) -> Decision {
        self.ask(scope, Trigger::AfterTool { call: *call, output, failed }).await
    }

    /// Asks the commands, which may format files. Take the snapshot afterwards, and [`Hooks::judge`] that.
    pub async fn proposal(&self, scope: &HookScope<'_>, summary: &str, retried: bool) -> Decision {
        self.ask(scope, Trigger::Proposal { summary, retried }).await
    }

    /// The workspace must be a throw-away checkout of the result: what these hooks write is dropped.
    pub async fn before_authorize(&self, scope: &HookScope<'_>, files: &[String]) -> Decision {
        self.ask(scope, Trigger::BeforeAuthorize { files }).await
    }

    pub async fn after_apply(&self, scope: &HookScope<'_>, files: &[String]) -> Decision {
        self.ask(scope, Trigger::AfterApply { files }).await
    }

    /// Asks the guards about a call in the worktree at `root`.
    pub fn judge_call(&self, root: &Path, call: &Call) -> Option<Refusal> {
        self.guards.iter().find_map(|guard| guard.judge_call(root, call))
    }

    /// Asks the guards about a change.
    pub fn judge(&self, change: &Change) -> Option<Refusal> {
        self.guards.iter().find_map(|guard| guard.judge_change(change))
    }

    /// Asks `protect-sensitive-files` alone about the paths that a change touches.
    pub fn protected<'a>(&self, paths: impl IntoIterator<Item = &'a str>) -> Option<Refusal> {
        self.guards.iter().find(|guard| guard.kind == Kind::SensitiveFiles)?.judge_paths(paths)
    }

    /// A size that no file of a change may have, checked before the file is stored. It is far above the guard's own
    /// limit, which has exceptions.
    pub fn size_limit(&self) -> Option<u64> {
        let guard = self
            .guards
            .iter()
            .find(|guard| guard.kind == Kind::HugeFiles && guard.tuning.allow.is_empty())?;
        Some((u64::from(guard.tuning.max_kb.unwrap_or_default()) << 10).max(100 << 20))
    }

    /// One at a time, since each may rewrite the input or the files that the next one sees.
    async fn ask(&self, scope: &HookScope<'_>, trigger: Trigger<'_>) -> Decision {
        let (mut contexts, mut rewritten) = (Vec::new(), None);
        for hook in &self.commands {
            let trigger = match (trigger, &rewritten) {
                (Trigger::BeforeTool(call), Some(input)) => Trigger::BeforeTool(Call { input, ..call }),
                _ => trigger,
            };
            match hook.ask(scope, trigger).await {
                Decision::Allow { context, input } => {
                    contexts.extend(context);
                    rewritten = input.or(rewritten);
                }
                block @ Decision::Block(_) => return block,
            }
        }
        Decision::Allow { context: (!contexts.is_empty()).then(|| contexts.join("\n")), input: rewritten }
    }
}

impl Decision {
    pub const ALLOW: Self = Self::Allow { context: None, input: None };
}

impl<'a> Call<'a> {
    fn text(&self, field: &str) -> Option<&'a str> {
        self.input[field].as_str()
    }
}

impl<'a> Trigger<'a> {
    fn event(self) -> HookEvent {
        match self {
            Self::BeforeTool(_) => HookEvent::BeforeTool,
            Self::AfterTool { .. } => HookEvent::AfterTool,
            Self::Proposal { .. } => HookEvent::Proposal,
            Self::BeforeAuthorize { .. } => HookEvent::BeforeAuthorize,
            Self::AfterApply { .. } => HookEvent::AfterApply,
        }
    }
}
