//! The typed calls with which an agent ends its work.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::spec::{define, object};
use crate::domain::commands::Commands;
use crate::domain::description::ChangeDescription;
use crate::domain::finding::Verdict;
use crate::domain::graph::Role;
use crate::domain::session::Plan;
use crate::model::ToolSpec;

pub const NAMES: [&str; 5] = ["Plan", "Done", "Blocked", "Verdict", "Propose"];

/// Which final calls an agent is offered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endings {
    PlanOrDone,
    Plan,
    Done,
    /// As `Done`, for one task of a plan.
    Task,
    Verdict,
    Commands,
}

/// The optional fields of `Done` and `Verdict` that an agent has a use for.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extras {
    pub description: bool,
    pub replies: bool,
    pub withdrawn: bool,
}

#[derive(Debug)]
pub enum Ending {
    Plan(Plan),
    Done { summary: String, text: ChangeDescription },
    Blocked { reason: String, question: Option<String> },
    Verdict(Verdict),
    Propose(Proposal),
}

/// The commands that the `setup` agent proposes.
#[derive(Debug, Deserialize)]
pub struct Proposal {
    #[serde(flatten)]
    pub commands: Commands,
    #[serde(default)]
    pub sources: Vec<String>,
}

impl Endings {
    pub fn tools(self, extras: Extras) -> Vec<ToolSpec> {
        let mut tools = match self {
            Self::PlanOrDone => vec![plan(), done(), blocked(true)],
            Self::Plan => vec![plan(), blocked(true)],
            Self::Done | Self::Task => vec![done(), blocked(true)],
            Self::Verdict => vec![verdict()],
            Self::Commands => vec![propose(), blocked(false)],
        };
        for tool in tools.iter_mut().filter(|tool| matches!(&*tool.name, "Done" | "Verdict")) {
            for (name, schema) in extras.fields() {
                tool.schema["properties"][name] = schema;
            }
        }
        tools
    }
}

impl Extras {
    fn fields(self) -> impl Iterator<Item = (&'static str, Value)> {
        let text = json!({"type": "string"});
        let reply = object(
            &["thread", "reply", "resolved"],
            json!({"thread": {"type": "integer"}, "reply": text, "resolved": {"type": "boolean"}}),
        );
        let fields = [
            (self.description, "title", text.clone()),
            (self.description, "description", text.clone()),
            (self.replies, "replies", json!({"type": "array", "items": reply})),
            (self.withdrawn, "withdrawn", json!({"type": "array", "items": text})),
        ];
        fields.into_iter().filter_map(|(is_offered, name, schema)| is_offered.then_some((name, schema)))
    }
}

impl Ending {
    /// `None` if `name` is no final call. The error is written for the model.
    pub fn read(name: &str, input: &Value) -> Option<Result<Self, String>> {
        #[derive(Deserialize)]
        struct Done {
            summary: String,
            #[serde(flatten)]
            text: ChangeDescription,
        }
        #[derive(Deserialize)]
        struct Blocked {
            reason: String,
            question: Option<String>,
        }

        Some(match name {
            "Plan" => read_plan(input).map(Self::Plan),
            "Done" => read(input).map(|Done { summary, text }| Self::Done { summary, text }),
            "Blocked" => read(input).map(|Blocked { reason, question }| Self::Blocked { reason, question }),
            "Verdict" => read(input).map(Self::Verdict),
            "Propose" => read(input).map(Self::Propose),
            _ => return None,
        })
    }
}

fn read_plan(input: &Value) -> Result<Plan, String> {
    let mut input = input.clone();
    // Contracts are only passed on to other models, so any shape will do.
    if let Some(contracts) = input.get_mut("contracts").filter(|value| value.is_array() || value.is_object())
    {
        *contracts = contracts.to_string().into();
    }
    let plan: Plan = read(&input)?;
    match plan.tasks.tasks().iter().find(|task| task.run.is_some()) {
        // A codemod's command does not pass the hooks, so only a mission file may hold one.
        Some(task) => {
            Err(format!("Task `{}` has `run`, which a plan cannot use. Give it a `brief`.", task.id))
        }
        None => Ok(plan),
    }
}

fn read<T: DeserializeOwned>(input: &Value) -> Result<T, String> {
    T::deserialize(input)
        .map_err(|error| format!("The call was not accepted: {error}. Correct it and send it again."))
}

fn plan() -> ToolSpec {
    let workers = Role::ALL
        .into_iter()
        .filter(|role| !matches!(role, Role::Lead | Role::Integrator | Role::Reviewer | Role::Setup));
    let task = object(
        &["id", "role", "title", "brief"],
        json!({
            "id": {"type": "string", "description": "Short slug"},
            "role": {"type": "string", "enum": workers.collect::<Vec<_>>()},
            "title": {"type": "string"},
            "brief": {"type": "string"},
            "needs": {"type": "array", "items": {"type": "string"}, "description": "Ids of tasks to merge first"},
            "files": {"type": "array", "items": {"type": "string"}, "description": "Paths or globs it will change"},
        }),
    );
    let fields = json!({
        "summary": {"type": "string"},
        "contracts": {"type": "string"},
        "tasks": {"type": "array", "items": task},
    });
    define(
        "Plan",
        "Hand the work to the team, starting from your worktree as it is. Ends your work.",
        &["summary", "tasks"],
        fields,
    )
}

fn done() -> ToolSpec {
    define(
        "Done",
        "Hand in your worktree as finished. Ends your work.",
        &["summary"],
        json!({"summary": {"type": "string"}}),
    )
}

fn propose() -> ToolSpec {
    let fields = json!({
        "setup": {"type": "string", "description": "Leave out if nothing needs installing"},
        "test": {"type": "string"},
        "checks": {"type": "object", "additionalProperties": {"type": "string"}, "description": "Commands by name"},
        "sources": {"type": "array", "items": {"type": "string"}, "description": "The files they came from"},
    });
    define("Propose", "Have the runner try these commands. Ends your work if they work.", &["test"], fields)
}

fn blocked(may_ask: bool) -> ToolSpec {
    let mut fields = json!({"reason": {"type": "string"}});
    let mut description = "Give up, saying why. Your changes are dropped.".to_owned();
    if may_ask {
        fields["question"] = json!({"type": "string"});
        description += " With a question, you instead keep them and wait for the answer.";
    }
    define("Blocked", &description, &["reason"], fields)
}

fn verdict() -> ToolSpec {
    let finding = object(
        &["path", "line", "severity", "rule", "title", "body"],
        json!({
            "path": {"type": "string"},
            "line": {"type": "integer"},
            "end_line": {"type": "integer"},
            "severity": {"type": "string", "enum": ["blocker", "major", "minor", "nit"]},
            "rule": {"type": "string"},
            "title": {"type": "string"},
            "body": {"type": "string"},
            "suggestion": {"type": "string"},
            "reproduce": {"type": "string"},
        }),
    );
    let acceptance =
        object(&["flag", "reason"], json!({"flag": {"type": "string"}, "reason": {"type": "string"}}));
    let fields = json!({
        "approve": {"type": "boolean"},
        "summary": {"type": "string"},
        "findings": {"type": "array", "items": finding},
        "accepted": {"type": "array", "items": acceptance, "description": "Only if your briefing lists flags: those you accept"},
    });
    define(
        "Verdict",
        "Give your verdict on the change. Ends your work.",
        &["approve", "summary", "findings"],
        fields,
    )
}
