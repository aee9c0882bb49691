//! `skill evolve`: a model proposes a project skill from finished missions, and code decides whether to accept it.

mod guardrail;
mod history;

use itertools::Itertools;
use serde_json::{Map, json};

pub use self::history::History;
use crate::domain::budget::CostRange;
use crate::domain::event::Level;
use crate::domain::finding::Finding;
use crate::domain::money::Usd;
use crate::domain::session::{Agent, Outcome};
use crate::domain::spec::Source;
use crate::domain::state::{Phase, State};
use crate::knowledge::frontmatter::Document;
use crate::knowledge::skills::Header;
use crate::model::{self, Account, Charge, Message, ModelChain, PaidReply, Reply, Request, Stop};
use crate::text::redact::Redactor;
use crate::text::{self, escape};

/// How many of the latest missions are used when none is named.
pub const MISSIONS: usize = 10;
/// The metadata key that records where a skill came from.
const PROVENANCE: &str = "nightcrew-missions";
const MAX_DESCRIPTION: usize = 8 << 10;
const PROPOSALS: u32 = 2;

pub struct Evolution<'a> {
    pub name: &'a str,
    /// The `SKILL.md` that is there now.
    pub current: Option<&'a str>,
    pub missions: &'a [State],
    pub prompt: &'a str,
    pub model: &'a ModelChain,
    pub redactor: &'a Redactor,
    pub budget: Option<Usd>,
}

pub struct Evolved {
    /// The new `SKILL.md`.
    pub text: String,
    pub cost: Usd,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the skill {0} was written by hand, so it is left alone; give another name")]
    HandWritten(String),
    #[error("the budget is too small for a reply; raise --task-budget")]
    Budget,
    #[error("the model did not answer: {0}")]
    Model(model::Failure),
    #[error("nothing was written, because the proposed skill was refused: {0}")]
    Refused(String),
}

struct Budget {
    cap: Usd,
    spent: Usd,
}

impl Account for Budget {
    type Error = Error;

    async fn reserve(&mut self, ask: CostRange) -> Result<Usd, Error> {
        let left = self.cap.saturating_sub(self.spent);
        if left < ask.least { Err(Error::Budget) } else { Ok(ask.wanted.min(left)) }
    }

    fn settle(&mut self, charge: Charge) -> Result<(), Error> {
        self.spent += charge.cost;
        Ok(())
    }

    fn notify(&self, _: Level, text: String) -> Result<(), Error> {
        tracing::debug!("{text}");
        Ok(())
    }
}

/// Whether a mission is one to learn from: the team's own work, tested and approved.
pub fn is_instructive(mission: &State) -> bool {
    mission.phase() == Phase::Finished
        && mission.has_result()
        && !mission.discarded
        && mission.spec.source != Source::Fork
}

impl Evolution<'_> {
    pub async fn run(&self) -> Result<Evolved, Error> {
        if self.current.is_some_and(|text| provenance(text).is_none()) {
            return Err(Error::HandWritten(self.name.to_owned()));
        }
        let current = self.current.map(|text| escape::frame("skill", self.name, text));
        let material = self.missions.iter().map(describe).chain(current).join("\n\n");
        let mut messages = vec![Message::User(self.redactor.apply(&material).into_owned())];
        let (mut budget, mut attempt) =
            (Budget { cap: self.budget.unwrap_or(Usd::MAX), spent: Usd::ZERO }, 1);
        loop {
            let reply = self.ask(&messages, attempt, &mut budget).await?;
            match self.accept(&reply) {
                Ok(text) => return Ok(Evolved { text, cost: budget.spent }),
                Err(fault) if attempt == PROPOSALS => return Err(Error::Refused(fault)),
                Err(fault) => {
                    let correction = format!("That was refused: {fault}. Send the whole file again.");
                    messages.extend([Message::Assistant(reply), Message::User(correction)]);
                }
            }
            attempt += 1;
        }
    }

    async fn ask(&self, messages: &[Message], attempt: u32, budget: &mut Budget) -> Result<Reply, Error> {
        let (system, cache_key) = (self.prompt, "nightcrew-evolve");
        let request = Request { system, tools: &[], messages, agent: "evolve", attempt, cache_key };
        let PaidReply { reply, charge } = self.model.call(&request, budget).await?.map_err(Error::Model)?;
        budget.settle(charge).map(|()| reply)
    }

    /// Only the description and the body are the model's, so it can set no other field.
    fn accept(&self, reply: &Reply) -> Result<String, String> {
        let text = reply.text.trim();
        let fenced = text.strip_prefix("```").and_then(|rest| rest.split_once('\n')?.1.strip_suffix("```"));
        let proposed = Document::parse(fenced.unwrap_or(text)).map_err(|cause| cause.to_string())?;
        if reply.stop != Stop::Complete || proposed.body.is_empty() {
            return Err("it is incomplete".to_owned());
        }
        let mut missions = self.current.and_then(provenance).unwrap_or_default();
        missions.extend(self.missions.iter().map(|mission| mission.spec.id.to_string()));
        let missions = missions.iter().sorted().dedup().join(" ");

        let description = text::one_line(&proposed.text("description").unwrap_or_default(), 1000);
        guardrail::check(&format!("{description}\n{}", proposed.body), self.redactor)?;
        let metadata = json!({PROVENANCE: missions, "nightcrew-model": self.model.name()});
        let fields =
            [("name", json!(self.name)), ("description", json!(description)), ("metadata", metadata)];
        let fields = Map::from_iter(fields.map(|(key, value)| (key.to_owned(), value)));
        let skill = Document { fields, body: proposed.body }.to_string();
        Header::parse(&skill, self.name).map_err(|cause| cause.to_string())?;
        Ok(skill)
    }
}

/// The missions that an evolved skill came from.
fn provenance(skill: &str) -> Option<Vec<String>> {
    let fields = Document::parse(skill).ok()?.fields;
    Some(fields.get("metadata")?.get(PROVENANCE)?.as_str()?.split_whitespace().map(str::to_owned).collect())
}

/// Describes a mission to the model. Failures and findings come first, so that a long plan cannot push them out.
fn describe(mission: &State) -> String {
    let brief = |text: &str| text::one_line(text, 600);
    let mut lines = vec![format!("Goal: {}", brief(&mission.spec.goal))];
    lines.extend(mission.options.test.iter().map(|command| format!("Tested with: {command}")));
    for (session, record) in &mission.sessions {
        match &record.outcome {
            Some(Outcome::Failed(failed_attempt)) => {
                lines.push(format!("{} failed once: {}", session.agent, brief(&failed_attempt.reason)))
            }
            Some(Outcome::Done { summary, .. }) if !matches!(session.agent, Agent::Task(_)) => {
                lines.push(format!("{} did: {}", session.agent, brief(summary)));
            }
            Some(Outcome::Judged { verdict, .. }) => {
                for Finding { path, title, body, .. } in &verdict.findings {
                    lines.push(format!("Review found in {path}: {title}. {}", brief(body)));
                }
            }
            _ => {}
        }
    }
    lines.extend(
        mission.plan.iter().map(|plan| format!("Plan: {} {}", brief(&plan.summary), brief(&plan.contracts))),
    );
    lines.extend(mission.tasks().map(|(task, _)| {
        let summary = mission.summary_of(&Agent::Task(task.id.clone())).unwrap_or_default();
        format!("Task {} ({}): {}", task.label(), text::some_of(&task.files, 10), brief(summary))
    }));
    escape::frame("mission", mission.spec.id.as_str(), &text::clip(&lines.join("\n"), MAX_DESCRIPTION))
}
