//! What an agent is given at its start: system prompt, tools and briefing.
//!
//! The system prompt holds only our own and the operator's words, and is the same for all agents of
//! a role, so they share a cached prefix. What the repository says goes into the briefing, framed.

pub mod briefing;
pub mod conflicts;
pub mod conventions;
pub mod review_input;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::domain::graph::Role;
use crate::knowledge::{self, Item, Knowledge, Prompt, Selection, SentRules, Warning};
use crate::model::ToolSpec;
use crate::tools::{
    self,
    ending::{Endings, Extras},
};

/// The fixed start of a conversation.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Opening {
    pub system: String,
    pub tools: Vec<ToolSpec>,
    pub briefing: String,
    /// The same for all conversations that share `system` and `tools`.
    pub cache_key: String,
}

/// What is asked of one agent.
pub struct AgentInput {
    pub role: Role,
    pub endings: Endings,
    pub extras: Extras,
    pub briefing: String,
    /// The files, folders or globs whose rules it starts with.
    pub targets: Vec<String>,
    /// The texts in which `$name` loads a skill.
    pub mentions: Vec<String>,
}

/// An opening, with a list of what went into it.
pub struct Assembled {
    pub opening: Opening,
    pub items: Vec<Item>,
    /// What did not fit its budget.
    pub cuts: Vec<Warning>,
    pub given: SentRules,
}

/// `skills` are preloaded for every agent; `plugin_tools` are offered to every role.
pub fn assemble(
    knowledge: &Knowledge,
    input: &AgentInput,
    skills: &[String],
    plugin_tools: &[ToolSpec],
) -> Assembled {
    let role = knowledge.prompts.get(input.role.name());
    let suited = role.map_or(&[][..], |role| &role.skills);
    let tools = offered_tools(knowledge, role, input, plugin_tools);
    let offers = |name: &str| tools.iter().any(|tool| tool.name == name);

    let (before_role, after_role): (&[_], &[_]) = match input.endings {
        Endings::PlanOrDone => (&["identity", "lifecycle"], &["solo", "planning"]),
        Endings::Plan => (&["identity", "lifecycle"], &["planning"]),
        Endings::Done if input.role == Role::Lead => (&["identity"], &["solo"]),
        Endings::Task => (&["identity", "sub-agent"], &[]),
        Endings::Done | Endings::Verdict => (&["identity"], &[]),
        Endings::Commands => (&[], &[]),
    };
    let named = |names: &'static [&'static str]| names.iter().filter_map(|name| knowledge.prompts.get(name));
    let prompts = named(before_role).chain(role).chain(named(after_role));
    let mut system = vec![knowledge::prompts::selection(prompts), knowledge.prompts.base()];
    system.extend(offers(&knowledge::skill_tool().name).then(|| knowledge.skills.listing(suited)));

    let mut given = SentRules::default();
    let mentions: Vec<&str> = input.mentions.iter().map(String::as_str).collect();
    let guidance = [
        knowledge.rules.for_paths(&input.targets, &mut given),
        knowledge.memory.index(),
        knowledge.skills.preloaded(&mentions, skills),
    ];

    let text = |parts: &[Selection]| paragraphs(parts.iter().map(|part| part.text.as_str()));
    let opening = Opening {
        cache_key: format!("nightcrew-{}", &crate::text::digest(text(&system))[..16]),
        system: text(&system),
        briefing: paragraphs([text(&guidance).as_str(), &input.briefing]),
        tools,
    };
    let cuts = system.iter().chain(&guidance).flat_map(Selection::cuts).collect();
    let items = system.into_iter().chain(guidance).flat_map(|part| part.items).collect();
    Assembled { opening, items, cuts, given }
}

/// The texts that are not blank, with an empty line between them.
pub fn paragraphs(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let trimmed = texts.into_iter().map(|text| text.as_ref().trim_end().to_owned());
    trimmed.filter(|text| !text.is_empty()).join("\n\n")
}

/// A role that lists no tools has them all.
fn offered_tools(
    knowledge: &Knowledge,
    role: Option<&Prompt>,
    input: &AgentInput,
    plugin_tools: &[ToolSpec],
) -> Vec<ToolSpec> {
    let mut offered = tools::definitions();
    offered.extend((!knowledge.skills.is_empty()).then(knowledge::skill_tool));
    offered.push(knowledge::memory_tool());
    if let Some(role) = role.filter(|role| !role.tools.is_empty()) {
        offered.retain(|tool| role.tools.iter().any(|name| name == tools::granted_by(&tool.name)));
    }
    offered.extend_from_slice(plugin_tools);
    offered.extend(input.endings.tools(input.extras));
    offered
}
