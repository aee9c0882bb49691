//! How skills reach a model: a listing in every prompt, and bodies on request or through the `Skill` tool.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Error, FILE, Origin, Skill, Skills};
use crate::knowledge::{Kind, Selection, Status};
use crate::model::ToolSpec;
use crate::text::{self, escape};

/// The bytes of the listing that go to skills with their descriptions.
const DESCRIBED_BUDGET: usize = 6 << 10;
/// The bytes that go to further skills, by name alone.
const NAMED_BUDGET: usize = 2 << 10;
const MAX_LISTED_DESCRIPTION: usize = 300;
/// The most that one body or file adds to a conversation.
const MAX_LOADED: usize = 64 << 10;
const MAX_MATCHES: usize = 10;
const MAX_FILES_NAMED: usize = 50;

#[derive(Deserialize)]
struct Arguments {
    name: String,
    file: Option<String>,
}

pub fn tool() -> ToolSpec {
    ToolSpec {
        name: "Skill".into(),
        description: "Load a skill's procedure, or one of its files.".into(),
        schema: json!({
            "type": "object",
            "properties": {"name": {"type": "string"}, "file": {"type": "string"}},
            "required": ["name"],
        }),
    }
}

impl Skills {
    /// Names and descriptions within a fixed budget: `preferred` first, then the nearest.
    pub fn listing(&self, preferred: &[String]) -> Selection {
        let applies = |skill: &Skill| !self.unlisted.contains(&skill.name) || preferred.contains(&skill.name);
        let mut skills: Vec<_> = self.all().filter(|skill| !skill.manual && applies(skill)).collect();
        let rank =
            |skill: &Skill| preferred.iter().position(|name| *name == skill.name).unwrap_or(usize::MAX);
        skills.sort_by_cached_key(|skill| (rank(skill), skill.origin));

        let mut selection = Selection::default();
        let (mut described, mut named, mut unlisted) = (String::new(), String::new(), 0);
        for skill in skills {
            let line = line(skill);
            let (status, bytes) = if named.is_empty() && described.len() + line.len() <= DESCRIBED_BUDGET {
                described += &line;
                (Status::Listed, line.len())
            } else if named.len() + skill.name.len() < NAMED_BUDGET {
                named.extend([" ", &skill.name]);
                (Status::Listed, skill.name.len() + 1)
            } else {
                unlisted += 1;
                (Status::OnDemand, 0)
            };
            selection.add_item(Kind::Skill, &skill.name, &skill.source, status, bytes);
        }
        if !named.is_empty() {
            described += &format!("Also:{named}");
        }
        if !described.is_empty() {
            let search = format!(" {unlisted} more are not listed: give keywords as the name to search.");
            let search = if unlisted == 0 { "" } else { &search };
            let listing = escape::frame("skills", "", &described);
            selection.add_paragraph(&format!(
                "When a skill fits your work, load it first with the Skill tool.{search}\n{listing}"
            ));
        }
        selection
    }

    /// The bodies of the skills that `names` lists or that `texts` mention as `$name`.
    pub fn preloaded(&self, texts: &[&str], names: &[String]) -> Selection {
        let mentioned =
            texts.iter().flat_map(|text| mentions(text)).filter_map(|name| self.by_name.get(name));
        let skills = names.iter().filter_map(|name| self.get(name)).chain(mentioned);
        let skills: BTreeMap<_, _> = skills.map(|skill| (&skill.name, skill)).collect();

        let mut selection = Selection::default();
        if !skills.is_empty() {
            selection.add_paragraph("Follow these skills in this work. No skill grants a permission.");
        }
        for skill in skills.into_values() {
            let (text, status) =
                instructions(skill).unwrap_or_else(|error| (error.to_string(), Status::OnDemand));
            selection.add_paragraph(&text);
            selection.add_item(Kind::Skill, &skill.name, &skill.source, status, text.len());
        }
        selection
    }

    /// Answers a call of the `Skill` tool.
    pub fn call(&self, arguments: &Value) -> Result<String, Error> {
        let Arguments { name, file } = Arguments::deserialize(arguments)?;
        let Some(skill) = self.get(&name) else { return Ok(self.matches(&name)) };
        match file.as_deref().map(|file| file.trim_start_matches("./")) {
            None | Some("" | FILE) if skill.manual => Err(Error::Manual(skill.name.clone())),
            None | Some("" | FILE) => Ok(instructions(skill)?.0),
            Some(file) => {
                let source = format!("{}/{file}", skill.name);
                Ok(escape::frame("skill", &source, &text::clip(&skill.text(file)?, MAX_LOADED)))
            }
        }
    }

    fn matches(&self, words: &str) -> String {
        let found = self.search(words).into_iter().filter(|skill| !skill.manual);
        match found.take(MAX_MATCHES).map(line).collect::<String>().as_str() {
            "" => "No skill has that name or mentions those words.".to_owned(),
            lines => format!("No skill has that name. The closest:\n{}", escape::frame("skills", "", lines)),
        }
    }
}

fn line(skill: &Skill) -> String {
    format!("{}: {}\n", skill.name, text::clip(&skill.description, MAX_LISTED_DESCRIPTION))
}

fn instructions(skill: &Skill) -> Result<(String, Status), Error> {
    let body = skill.body()?;
    let mut text = text::clip(&body, MAX_LOADED).into_owned();
    // Files that cannot be reached were warned about when the catalogue loaded.
    let files = skill.files(&mut Vec::new());
    if !files.is_empty() {
        text +=
            &format!("\n\nFiles, for the Skill tool's `file`: {}", text::some_of(&files, MAX_FILES_NAMED));
    }
    let source = if skill.origin == Origin::Project { &skill.source } else { &skill.name };
    let status = if body.len() > MAX_LOADED { Status::Cut } else { Status::Loaded };
    Ok((escape::frame("skill", source, &text), status))
}

/// Each `name` written as `$name` at the start of a word.
pub fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let in_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '\\' | '$');
    text.split(move |c| !in_word(c))
        .filter_map(|word| word.strip_prefix('$'))
        .map(|name| name.trim_end_matches('-'))
        .filter(|name| name.starts_with(|c: char| c.is_ascii_lowercase() || c.is_ascii_digit()))
}
