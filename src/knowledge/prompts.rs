//! The system prompts. The user's own file replaces the built-in prompt of the same name.

use std::collections::BTreeMap;

use include_dir::{Dir, include_dir};
use serde::Serialize;

use super::folder::split;
use super::frontmatter::{self, Document};
use super::{BUILT_IN, Kind, Selection, Sources, Status, Warning};
use crate::settings::TOOLS;

/// Where the user's prompts live in the config folder. Each replaces the built-in one of its name.
pub const OWN: &str = "prompts";
/// Where the user's base prompts live, which every agent is given.
pub const BASE: &str = "prompts/base";
const MAX_PROMPT: usize = 64 << 10;

static EMBEDDED: Dir<'_> = include_dir!("$CARGO_MANIFEST_DIR/prompts");

pub struct Prompts {
    named: BTreeMap<String, Prompt>,
    base: Vec<Prompt>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Prompt {
    pub name: String,
    pub description: String,
    /// The skills that suit a role.
    pub skills: Vec<String>,
    /// The tools that a role may call.
    pub tools: Vec<String>,
    #[serde(skip)]
    pub body: String,
    pub source: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Invalid {
    #[error(transparent)]
    Frontmatter(#[from] frontmatter::Error),
    #[error("it has no text")]
    Empty,
    #[error("it is larger than the limit of {} KiB", MAX_PROMPT >> 10)]
    TooLarge,
}

impl Prompts {
    /// The built-in prompts stay under `library: custom` too, since no agent can work without its own.
    pub fn load(sources: &Sources<'_>, warnings: &mut Vec<Warning>) -> Self {
        let mut prompts = Self { named: BTreeMap::new(), base: Vec::new() };
        for (name, text) in embedded() {
            match Prompt::parse(name, BUILT_IN, text, &Prompt::default()) {
                Ok(prompt) => prompts.named.extend([(name.to_owned(), prompt)]),
                Err(cause) => warnings.push(Warning::skipped(name, cause)),
            }
        }
        let Some(config) = sources.config().filter(|_| sources.library.has_custom()) else {
            return prompts;
        };
        for path in config.files(OWN, warnings) {
            let Some((folder, name)) = path.strip_suffix(".md").map(split) else { continue };
            let Some(text) = config.optional(&path, warnings) else { continue };
            let source = config.source(&path);
            let added = match prompts.named.get_mut(name) {
                _ if folder == BASE => {
                    Prompt::parse(name, &source, &text, &Prompt::default()).map(|own| prompts.base.push(own))
                }
                Some(prompt) => Prompt::parse(name, &source, &text, prompt).map(|own| {
                    for tool in own.tools.iter().filter(|tool| !TOOLS.contains(&tool.as_str())) {
                        let message =
                            format!("{tool:?} in `tools` is ignored; list some of {}", TOOLS.join(", "));
                        warnings.push(Warning::new(&source, message));
                    }
                    *prompt = own;
                }),
                None => {
                    let remedy = format!("to give it to every agent, move it to {BASE}/");
                    let cause = format!("no built-in prompt has this name; {remedy}");
                    warnings.push(Warning::skipped(source, cause));
                    continue;
                }
            };
            warnings.extend(added.err().map(|cause| Warning::skipped(source, cause)));
        }
        prompts
    }

    pub fn get(&self, name: &str) -> Option<&Prompt> {
        self.named.get(name)
    }

    pub fn all(&self) -> impl Iterator<Item = &Prompt> {
        self.named.values().chain(&self.base)
    }

    pub fn is_base(&self, name: &str) -> bool {
        self.base.iter().any(|prompt| prompt.name == name)
    }

    /// The user's base prompts, for every agent.
    pub fn base(&self) -> Selection {
        selection(&self.base)
    }
}

impl Prompt {
    /// A field that the frontmatter leaves out keeps its value in `defaults`.
    pub(super) fn parse(name: &str, source: &str, text: &str, defaults: &Self) -> Result<Self, Invalid> {
        let document = Document::parse(text)?;
        match document.body.len() {
            0 => Err(Invalid::Empty),
            length if length > MAX_PROMPT => Err(Invalid::TooLarge),
            _ => Ok(Self {
                name: name.to_owned(),
                description: document.text("description").unwrap_or_else(|| defaults.description.clone()),
                skills: document.list("skills").unwrap_or_else(|| defaults.skills.clone()),
                tools: document.list("tools").unwrap_or_else(|| defaults.tools.clone()),
                body: document.body.to_owned(),
                source: source.to_owned(),
            }),
        }
    }
}

/// A prompt comes from the operator, so it is not framed as outside text.
pub fn selection<'a>(prompts: impl IntoIterator<Item = &'a Prompt>) -> Selection {
    let mut selection = Selection::default();
    for Prompt { name, source, body, .. } in prompts {
        selection.add_paragraph(body);
        selection.add_item(Kind::Prompt, name, source, Status::Loaded, body.len());
    }
    selection
}

/// The built-in prompts' names and files.
pub fn embedded() -> impl Iterator<Item = (&'static str, &'static str)> {
    super::markdown_in(&EMBEDDED)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::knowledge::fixture::Fixture;
    use crate::settings::Library;

    #[test]
    fn the_users_prompt_replaces_the_text_and_keeps_the_roles_tools() {
        let mut fixture = Fixture::with(&[
            ("~/.config/nightcrew/prompts/reviewer.md", "Be brief."),
            (
                "~/.config/nightcrew/prompts/base/house.md",
                "---\ndescription: Ours\n---\nWrite British English.",
            ),
            ("~/.config/nightcrew/prompts/reveiwer.md", "A typo."),
        ]);
        let own = fixture.load();
        fixture.library = Library::Builtin;
        let built_in = fixture.load();

        let (replaced, original) =
            (own.prompts.get("reviewer").unwrap(), built_in.prompts.get("reviewer").unwrap());
        assert_eq!((replaced.body.as_str(), &replaced.tools), ("Be brief.", &original.tools));
        assert_eq!(own.prompts.base().text, "Write British English.");
        assert!(own.warned("~/.config/nightcrew/prompts/reveiwer.md", "no built-in prompt"));
        assert_eq!((original.source.as_str(), built_in.prompts.base().text.as_str()), (BUILT_IN, ""));
        assert_eq!(built_in.warnings, []);
    }

    #[test]
    fn a_tool_that_does_not_exist_is_named() {
        let path = "~/.config/nightcrew/prompts/qa.md";
        let knowledge = Fixture::with(&[(path, "---\ntools: Bash, Read Grep\n---\nTest.")]).load();
        assert!(knowledge.warned(path, "\"Read Grep\" in `tools`"));
        assert_eq!(knowledge.warnings.len(), 1);
    }
}
