//! Turns a Claude Code command, a Copilot prompt, or a sub-agent of either into the text of a `SKILL.md`.

use itertools::Itertools;
use serde_json::Map;

use crate::knowledge::frontmatter::{self, Document};
use crate::knowledge::{MAX_NAME, slug};
use crate::text;

/// Nothing is expanded or run when a skill loads, so a command that relied on that says what to do instead.
const PLACEHOLDERS: &str = "Placeholders above, such as `$ARGUMENTS`, `$1` and `${input:name}`, stand for details of \
                            the work you were given. A command written as !`command` has not been run.";

/// The fields that set up an agent of its own, which a skill does not have.
const AGENT_FIELDS: [&str; 7] =
    ["tools", "disallowedTools", "model", "permissionMode", "hooks", "mcpServers", "mcp-servers"];

pub struct Converted {
    pub text: String,
    /// Names the fields that have no effect, if there are any.
    pub ignored: Option<String>,
}

/// The name that a file gives its command, unless it is no command.
pub fn stem(file_name: &str) -> Option<&str> {
    let stem = [".prompt.md", ".agent.md", ".md"].iter().find_map(|ending| file_name.strip_suffix(ending));
    stem.filter(|stem| !stem.eq_ignore_ascii_case("readme"))
}

pub fn convert(stem: &str, text: &str) -> Result<Converted, frontmatter::Error> {
    let document = Document::parse(text)?;
    let paragraphs = || document.body.split("\n\n");
    let opening =
        paragraphs().find(|text| !text.starts_with('#')).or(paragraphs().next()).unwrap_or_default();
    let description = document.text("description").unwrap_or_else(|| text::one_line(opening, 200));
    let name = slug(&document.text("name").unwrap_or(stem.to_owned()), MAX_NAME);

    let mut fields =
        Map::from_iter([("name".into(), name.into()), ("description".into(), description.into())]);
    if document.flag("disable-model-invocation") {
        fields.insert("disable-model-invocation".into(), true.into());
    }
    let expands = ["$ARGUMENTS", "$0", "$1", "${", "!`"].iter().any(|mark| document.body.contains(mark));
    let body = if expands { &format!("{}\n\n{PLACEHOLDERS}", document.body) } else { document.body };
    Ok(Converted { text: Document { fields, body }.to_string(), ignored: ignored(&document) })
}

fn ignored(document: &Document<'_>) -> Option<String> {
    let is_set = |field: &&&str| document.text(field).is_some_and(|value| value != "inherit");
    let fields = AGENT_FIELDS.iter().filter(is_set).map(|field| format!("`{field}`")).join(", ");
    (!fields.is_empty()).then(|| {
        format!("it loads as a skill without its {fields}: an agent follows it with that agent's own tools and model")
    })
}
