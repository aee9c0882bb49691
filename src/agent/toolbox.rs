//! An agent's working tools behind one call: hooks before and after, and a folder's rules on first touch.

use std::path::Path;

use serde_json::Value;

use crate::hooks::{Call, Decision, HookScope, Hooks};
use crate::knowledge::{Knowledge, SentRules, Warning};
use crate::model::ToolCall;
use crate::plugins::Servers;
use crate::text::{one_line, possible_paths};
use crate::tools::{self, Outcome, Tools};

pub(super) const SKILL: &str = "Skill";
const MEMORY: &str = "Memory";
/// How many words of a command are checked for being paths.
const WORDS_CHECKED: usize = 40;

pub struct Toolbox<'a> {
    pub scope: HookScope<'a>,
    pub tools: Tools<'a>,
    pub hooks: &'a Hooks,
    pub knowledge: &'a Knowledge,
    pub servers: &'a Servers,
    /// Whether notes can arrive with this agent's work.
    pub may_remember: bool,
    pub given: SentRules,
    /// Rules that did not fit their budget, for the caller to take and report.
    pub cuts: Vec<Warning>,
}

impl Toolbox<'_> {
    pub async fn call(&mut self, call: &ToolCall, input: Value) -> Outcome {
        let (id, name) = (call.id.as_str(), call.name.as_str());
        let (input, advice) =
            match self.hooks.before_tool(&self.scope, &Call { id, name, input: &input }).await {
                Decision::Block(refusal) => return Outcome::error(refusal),
                Decision::Allow { context, input: updated } => (updated.unwrap_or(input), context),
            };
        let mut outcome = self.run(name, &input).await;

        let call = Call { id, name, input: &input };
        let remark = match self.hooks.after_tool(&self.scope, &call, &outcome.text, outcome.is_error).await {
            Decision::Block(refusal) => {
                outcome.is_error = true;
                Some(refusal.to_string())
            }
            Decision::Allow { context, .. } => context,
        };
        for addition in advice.into_iter().chain(remark).chain(self.new_rules(&input)) {
            outcome.add_paragraph(&addition);
        }
        outcome
    }

    async fn run(&mut self, name: &str, input: &Value) -> Outcome {
        let workspace = self.scope.workspace;
        let result = match name {
            SKILL => self.knowledge.skills.call(input).map_err(|error| error.to_string()),
            MEMORY => {
                let worktree = self.may_remember.then(|| workspace.path());
                self.knowledge.memory.call(input, worktree).map_err(|error| error.to_string())
            }
            _ => match self.servers.call(name, input).await {
                Some(result) => result,
                None => return self.tools.call(name, input).await,
            },
        };
        result.map_or_else(Outcome::error, Outcome::text)
    }

    fn new_rules(&mut self, input: &Value) -> Vec<String> {
        let worktree = self.scope.workspace.path();
        let field = |name| input.get(name).and_then(Value::as_str);
        let words = possible_paths(field("command").unwrap_or_default());
        let named: Vec<_> = words.take(WORDS_CHECKED).filter(|word| worktree.join(word).exists()).collect();

        let mut texts = Vec::new();
        for path in field("file_path")
            .into_iter()
            .chain(field("path"))
            .chain(named.iter().map(String::as_str))
            .map(Path::new)
        {
            let inside = path.strip_prefix(worktree).unwrap_or(path);
            if inside.is_relative() {
                let selection = self.knowledge.rules.on_touch(&inside.to_string_lossy(), &mut self.given);
                self.cuts.extend(selection.cuts());
                texts.extend((!selection.text.is_empty()).then_some(selection.text));
            }
        }
        texts
    }
}

/// Whether a call that a crash cut short can simply be run again.
pub(super) fn is_repeatable(tool: &str) -> bool {
    matches!(tool, "BashOutput" | "KillShell" | "Read" | "Write" | "Grep" | "Glob" | SKILL | MEMORY)
        || tools::ending::NAMES.contains(&tool)
}

/// What a call is about, in a few words.
pub fn subject(input: &Value) -> String {
    let fields = ["command", "file_path", "pattern", "name", "action", "bash_id", "shell_id"];
    one_line(fields.iter().find_map(|field| input.get(field)?.as_str()).unwrap_or_default(), 160)
}
