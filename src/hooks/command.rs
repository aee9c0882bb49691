//! Runs one of the user's hooks in the sandbox and turns its result into a decision.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::dialect::{self, Answer, Context, Reply};
use super::script::{self, PROJECT_VARIABLES, Resolved};
use super::{Call, Decision, HookScope, Places, Refusal, Trigger};
use crate::process::{Capture, Exit, Output};
use crate::settings::{CommandHook, HookEvent, TOOLS};
use crate::text;

/// Enough for a decision that rewrites a large file's content.
const MAX_OUTPUT_BYTES: usize = 4 << 20;

/// How much of a hook's message the agent is shown.
const MAX_MESSAGE_BYTES: usize = 10_000;

/// The variables by which a plugin's hooks name its folder.
const PLUGIN_VARIABLES: [&str; 3] = ["CLAUDE_PLUGIN_ROOT", "COPILOT_PLUGIN_ROOT", "PLUGIN_ROOT"];

#[derive(Debug)]
pub struct UserHook {
    pub name: String,
    pub setting: CommandHook,
    /// The folder that its scripts are taken from.
    pub(super) home: PathBuf,
    pub is_from_plugin: bool,
    resolved: Resolved,
}

impl UserHook {
    pub(super) fn new(name: &str, setting: &CommandHook, places: Places) -> Self {
        let home = places.config.filter(|_| setting.personal).unwrap_or(places.trusted);
        Self::in_folder(name, setting, home, places.trusted)
    }

    pub(super) fn in_folder(name: &str, setting: &CommandHook, home: &Path, trusted: &Path) -> Self {
        let resolved = script::resolve(&setting.run, home, trusted);
        Self {
            name: name.to_owned(),
            setting: setting.clone(),
            home: home.to_owned(),
            is_from_plugin: false,
            resolved,
        }
    }

    pub fn scripts(&self) -> &[PathBuf] {
        &self.resolved.scripts
    }

    pub fn missing_script(&self) -> Option<&PathBuf> {
        self.scripts().iter().find(|script| !script.exists())
    }

    /// Whether it is sure to stop something when its script is missing. It is not if its event comes too late for that,
    /// if it matches no tool, or if its command has a way to succeed without the script.
    pub fn blocks_without_its_script(&self) -> bool {
        let context = Context { root: Path::new("/"), mission: "", agent: "" };
        let input = json!({"command": ""});
        let matches = |name| {
            dialect::input(&self.setting, &context, Trigger::BeforeTool(Call { id: "", name, input: &input }))
        };
        let is_asked_in_time = match self.setting.event {
            HookEvent::BeforeTool => TOOLS.into_iter().any(|name| matches(name).is_some()),
            HookEvent::Proposal | HookEvent::BeforeAuthorize => true,
            HookEvent::AfterTool | HookEvent::AfterApply => false,
        };
        let mut commands = super::shell::parse(&self.setting.run);
        commands.retain(|command| !matches!(command.program(), "export" | "cd"));
        is_asked_in_time && commands.len() == 1
    }

    /// Allows any event that the hook does not match.
    pub(super) async fn ask(&self, scope: &HookScope<'_>, trigger: Trigger<'_>) -> Decision {
        let root = scope.workspace.path();
        let context = Context { root, mission: scope.mission, agent: scope.agent };
        let Some(input) = dialect::input(&self.setting, &context, trigger) else { return Decision::ALLOW };
        let data = ["CLAUDE_PLUGIN_DATA", "PLUGIN_DATA"].map(|name| (name, scope.workspace.temp()));
        let for_plugin = PLUGIN_VARIABLES.map(|name| (name, self.home.as_path())).into_iter().chain(data);
        let ended = scope
            .workspace
            .shell(&self.resolved.command)
            .envs(PROJECT_VARIABLES.map(|name| (name, root)))
            .envs(for_plugin.filter(|_| self.is_from_plugin))
            .env("NIGHTCREW_HOOK_DIR", &self.home)
            .stdin(format!("{input}\n"))
            .timeout(self.setting.timeout)
            .capture(Capture::HeadAndTail(MAX_OUTPUT_BYTES))
            .run()
            .await;
        let answer = match &ended {
            Ok(output) => self.answer(output, trigger),
            Err(error) => Answer::Block(format!("it could not start: {error}")),
        };
        tracing::debug!(hook = self.name, event = %self.setting.event, blocked = matches!(answer, Answer::Block(_)));
        let clip =
            |message: &str| text::clip(text::without_colours(message).trim(), MAX_MESSAGE_BYTES).into_owned();
        match answer {
            Answer::Allow { context, input } => Decision::Allow {
                context: context.map(|context| format!("The hook `{}` says: {}", self.name, clip(&context))),
                input,
            },
            Answer::Block(reason) => {
                let hint = scope.workspace.denial_hint(&reason).map(|hint| format!("\n{hint}"));
                let reason = clip(&reason) + &hint.unwrap_or_default();
                Decision::Block(Refusal { hook: self.name.clone(), reason })
            }
        }
    }

    /// A hook that could not decide blocks in every dialect, since nobody is there to notice that it is broken.
    fn answer(&self, output: &Output, trigger: Trigger) -> Answer {
        let (stdout, stderr) = (output.stdout_text(), output.stderr_text());
        let status = match output.exit {
            Exit::Code(status) => status,
            Exit::TimedOut => {
                let timeout = humantime::format_duration(self.setting.timeout);
                return Answer::Block(format!(
                    "it timed out: it did not finish within {timeout} and was ended"
                ));
            }
            exit => return Answer::Block(format!("it did not finish ({exit}) {stderr}")),
        };
        match self.missing_script().filter(|_| status != 0) {
            Some(script) => {
                let script = script.strip_prefix(&self.home).unwrap_or(script);
                Answer::Block(format!("it could not start: its script {} does not exist", script.display()))
            }
            // The shell's statuses for "not executable" and "not found".
            None if matches!(status, 126 | 127) => Answer::Block(format!("it could not start: {stderr}")),
            None => dialect::answer(&self.setting, trigger, &Reply::new(status, &stdout, &stderr)),
        }
    }
}
