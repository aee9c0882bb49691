//! Runs one of the user's hooks in the sandbox and turns its result into a decision.

use std::path::PathBuf;

use super::dialect::{self, Answer, Context, Reply};
use super::script::{self, PROJECT_VARIABLES, Resolved};
use super::{Decision, HookScope, Places, Refusal, Trigger};
use crate::process::{Capture, Exit, Output};
use crate::settings::CommandHook;
use crate::text;

/// Enough for a decision that rewrites a large file's content.
const MAX_OUTPUT_BYTES: usize = 4 << 20;

/// How much of a hook's message the agent is shown.
const MAX_MESSAGE_BYTES: usize = 10_000;

#[derive(Debug)]
pub struct UserHook {
    pub name: String,
    pub setting: CommandHook,
    /// The folder that its scripts are taken from.
    pub(super) home: PathBuf,
    resolved: Resolved,
}

impl UserHook {
    pub(super) fn new(name: &str, setting: &CommandHook, places: Places) -> Self {
        let home = places.config.filter(|_| setting.personal).unwrap_or(places.trusted);
        let resolved = script::resolve(&setting.run, home, places.trusted);
        Self { name: name.to_owned(), setting: setting.clone(), home: home.to_owned(), resolved }
    }

    pub fn scripts(&self) -> &[PathBuf] {
        &self.resolved.scripts
    }

    pub fn missing_script(&self) -> Option<&PathBuf> {
        self.scripts().iter().find(|script| !script.exists())
    }

    /// Allows any event that the hook does not match.
    pub(super) async fn ask(&self, scope: &HookScope<'_>, trigger: Trigger<'_>) -> Decision {
        let root = scope.workspace.path();
        let context = Context { root, mission: scope.mission, agent: scope.agent };
        let Some(input) = dialect::input(&self.setting, &context, trigger) else { return Decision::ALLOW };
        let ended = scope
            .workspace
            .shell(&self.resolved.command)
            .envs(PROJECT_VARIABLES.map(|name| (name, root)))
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
