//! The `team_*` tools: what clients are told of them, and their arguments.

use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::domain::spec::MissionId;

/// Below the minute after which many clients give up on a call.
pub const MAX_WAIT_SECONDS: u64 = 50;

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", deny_unknown_fields)]
pub enum Request {
    #[serde(rename = "team_start")]
    Start { goal: Option<String>, mission: Option<String>, budget: Option<f64>, unattended: Option<bool> },
    #[serde(rename = "team_status")]
    Status { id: Option<MissionId>, wait: Option<u64> },
    #[serde(rename = "team_result")]
    Result { id: Option<MissionId> },
    #[serde(rename = "team_approve")]
    Approve { id: Option<MissionId> },
    #[serde(rename = "team_resume")]
    Resume { id: Option<MissionId>, budget: Option<f64>, task_budget: Option<f64> },
    #[serde(rename = "team_cancel")]
    Cancel { id: Option<MissionId> },
}

pub fn parse(name: &str, arguments: JsonObject) -> serde_json::Result<Request> {
    serde_json::from_value(json!({"name": name, "arguments": arguments}))
}

pub fn tools() -> Vec<Tool> {
    let field = |kind: &str, description: &str| json!({"type": kind, "description": description});
    let id = field("string", "The mission; by default this repository's latest.");
    let budget = field("number", "The most that the whole mission may spend, in US dollars.");
    let wait = field(
        "integer",
        &format!("Wait up to this many seconds, at most {MAX_WAIT_SECONDS}, for it to stop."),
    );
    let read_only = || ToolAnnotations::new().read_only(true);
    vec![
        tool(
            "team_start",
            "Start a mission from the working copy as it is, and return its id at once. It goes on after you \
             disconnect. The team sees nothing of your conversation, so put all that it needs in the goal.",
            json!({
                "goal": field("string", "What to do, and how to tell that it is done."),
                "mission": field("string", "The path of a mission file, with settings and a goal or fixed tasks."),
                "budget": budget,
                "unattended": field("boolean", "Apply a finished result to the working copy without team_approve."),
            }),
        ),
        tool("team_status", "A mission's state, tasks and spend so far.", json!({"id": id, "wait": wait}))
            .annotate(read_only()),
        tool(
            "team_result",
            "A stopped mission's report, tests and findings. `git diff BASE COMMIT` shows its change.",
            json!({"id": id}),
        )
        .annotate(read_only()),
        tool("team_approve", "Apply a mission's result to the working copy, uncommitted.", json!({"id": id})),
        tool(
            "team_resume",
            "Go on with a paused mission, and return at once. One paused for its budget needs a larger one.",
            json!({"id": id, "budget": budget, "task_budget": field("number", "The same for each task.")}),
        ),
        tool("team_cancel", "End a mission for good.", json!({"id": id})),
    ]
}

fn tool(name: &'static str, description: &'static str, properties: Value) -> Tool {
    let schema =
        [("type", "object".into()), ("properties", properties), ("additionalProperties", false.into())];
    Tool::new(name, description, JsonObject::from_iter(schema.map(|(key, value)| (key.to_owned(), value))))
}
