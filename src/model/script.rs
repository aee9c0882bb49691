//! A model that plays replies from a YAML file, for demos and tests.
//!
//! The reply is chosen by agent, attempt and the number of replies that the conversation already holds, so
//! a script keeps no state and a resumed mission goes on where it stopped.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::Value;

use super::{Error, Failure, FailureKind, Reply, Request, ToolCall};
use crate::settings::yaml;
use crate::{files, text};

pub const PREFIX: &str = "script";
const MAX_BYTES: u64 = 16 << 20;

/// Replies by `AGENT#ATTEMPT`, or by `AGENT` for every other attempt.
pub struct Script(BTreeMap<String, Vec<Turn>>);

#[derive(Default)]
struct Turn {
    wait: Option<Duration>,
    reply: Reply,
}

impl Script {
    pub fn load(file: &str) -> Result<Self, Error> {
        let bytes = files::read_at_most(file, MAX_BYTES).map_err(|cause| unplayable(file, cause))?;
        Self::parse(file, &text::decode(&bytes))
    }

    pub fn parse(file: &str, text: &str) -> Result<Self, Error> {
        let agents: BTreeMap<String, Vec<Value>> =
            yaml::parse(text).map_err(|cause| unplayable(file, cause))?;
        let mut script = BTreeMap::new();
        for (agent, replies) in agents {
            let turn = |(index, reply)| {
                Turn::parse(index, reply)
                    .map_err(|cause| unplayable(file, format!("reply {} of `{agent}`: {cause}", index + 1)))
            };
            let turns = replies.iter().enumerate().map(turn).collect::<Result<_, _>>()?;
            script.insert(agent, turns);
        }
        Ok(Self(script))
    }

    pub async fn play(&self, request: &Request<'_>) -> Result<Reply, Failure> {
        let Request { agent, attempt, .. } = *request;
        let index = request.turn();
        let turns = self.0.get(&format!("{agent}#{attempt}")).or_else(|| self.0.get(agent));
        let turn = turns.and_then(|turns| turns.get(index)).ok_or_else(|| {
            Failure::new(
                FailureKind::Rejected,
                format!("the script has no reply {} for `{agent}`, attempt {attempt}", index + 1),
            )
        })?;
        if let Some(wait) = turn.wait {
            tokio::time::sleep(wait).await;
        }
        Ok(turn.reply.clone())
    }
}

impl Turn {
    /// A map of `say`, `wait` and tool names; or a list of such maps, to call one tool twice.
    fn parse(index: usize, reply: &Value) -> Result<Self, String> {
        let mut turn = Self::default();
        for part in reply.as_array().map_or(std::slice::from_ref(reply), Vec::as_slice) {
            for (key, value) in part.as_object().ok_or("expected a map such as `Bash: {command: ls}`")? {
                match (key.as_str(), value.as_str()) {
                    ("say", Some(text)) => turn.reply.text.push_str(text),
                    ("wait", Some(text)) => {
                        turn.wait = Some(
                            humantime::parse_duration(text).map_err(|cause| format!("`wait`: {cause}"))?,
                        );
                    }
                    ("say" | "wait", None) => return Err(format!("`{key}` takes text")),
                    (tool, verbatim) => turn.reply.calls.push(ToolCall {
                        id: format!("call_{index}_{}", turn.reply.calls.len()),
                        name: tool.to_owned(),
                        arguments: verbatim.map_or_else(|| value.to_string(), str::to_owned),
                    }),
                }
            }
        }
        Ok(turn)
    }
}

fn unplayable(file: &str, cause: impl ToString) -> Error {
    Error::Script { file: file.to_owned(), cause: cause.to_string() }
}
