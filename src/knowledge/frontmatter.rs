//! Markdown with frontmatter, as people write it.
//!
//! Much real frontmatter is not YAML (`globs: **/*`, `description: Use when: …`). When the whole
//! does not parse, each key is read alone, and a value that is still not YAML is taken as written.
//! So is an unquoted description with a `#` in it, which YAML would cut short.

use itertools::Itertools;
use serde_json::{Map, Value};

use crate::settings::yaml;
use crate::text::glob;

const MAX_FRONTMATTER: usize = 32 << 10;

/// It is displayed with frontmatter that is strictly YAML.
#[derive(Debug, Default, PartialEq, derive_more::Display)]
// YAML can write every JSON value.
#[display("---\n{}---\n\n{body}\n", yaml::write(fields).unwrap_or_default())]
pub struct Document<'a> {
    pub fields: Map<String, Value>,
    pub body: &'a str,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("its frontmatter never ends; close it with a `---` line")]
    Unclosed,
    #[error("its frontmatter is larger than the limit of {} KiB", MAX_FRONTMATTER >> 10)]
    TooLarge,
    #[error("line {0} of its frontmatter is not `key: value`")]
    NotAField(usize),
    #[error("line {0} of its frontmatter opens a quote or bracket that is never closed")]
    Unbalanced(usize),
}

impl<'a> Document<'a> {
    /// Text without frontmatter is all body.
    pub fn parse(text: &'a str) -> Result<Self, Error> {
        let mut at = 0;
        let lines = text.split_inclusive('\n').enumerate().map(|(index, line)| {
            at += line.len();
            (index + 1, line.trim_end(), at - line.len()..at)
        });
        let mut lines = lines.skip_while(|(_, line, _)| line.is_empty());
        let Some((number, _, opening)) = lines.next().filter(|(_, line, _)| line.trim_start() == "---")
        else {
            return Ok(Self { fields: Map::new(), body: text.trim() });
        };
        let (_, _, closing) = lines.find(|(_, line, _)| *line == "---").ok_or(Error::Unclosed)?;
        let head = &text[opening.end..closing.start];
        if head.len() > MAX_FRONTMATTER {
            return Err(Error::TooLarge);
        }
        let mut fields: Map<_, _> = yaml::parse(head).or_else(|_| read_by_key(head, number + 1))?;
        fields.extend(uncut_description(head));
        Ok(Self { fields, body: text[closing.end..].trim() })
    }

    /// A field as trimmed text, unless it is absent or empty.
    pub fn text(&self, key: &str) -> Option<String> {
        let text = match self.field(key)? {
            Value::Array(items) => items.iter().map(plain).join(", "),
            other => plain(other),
        };
        Some(text).filter(|text| !text.is_empty())
    }

    /// A field written as a list, or as text with commas or line breaks between the items. Braces keep their commas.
    pub fn list(&self, key: &str) -> Option<Vec<String>> {
        let entries = match self.field(key)? {
            Value::Array(entries) => entries.iter().map(plain).join("\n"),
            other => {
                let text = plain(other);
                text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).unwrap_or(&text).to_owned()
            }
        };
        let items = glob::items(&entries).map(|item| item.trim_matches(['"', '\'', '“', '”', '‘', '’']));
        Some(items.filter(|item| !item.is_empty()).map(str::to_owned).collect())
    }

    pub fn flag(&self, key: &str) -> bool {
        self.text(key).is_some_and(|text| matches!(text.to_lowercase().as_str(), "true" | "yes" | "on"))
    }

    fn field(&self, key: &str) -> Option<&Value> {
        self.fields.iter().find(|(name, _)| name.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }
}

fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.trim().to_owned(),
        Value::Object(pairs) => pairs.iter().map(|(key, value)| format!("{key}: {}", plain(value))).join(" "),
        other => other.to_string(),
    }
}

/// A key's line number, the key, and the lines of its value.
type Entry<'a> = (usize, &'a str, Vec<&'a str>);

fn entries(head: &str, first_line: usize) -> Result<Vec<Entry<'_>>, Error> {
    let mut entries: Vec<Entry<'_>> = Vec::new();
    for (number, line) in (first_line..).zip(head.lines()) {
        let is_key = |key: &str| key.starts_with(char::is_alphanumeric) && !key.trim_end().contains(' ');
        match (line.split_once(':').filter(|(key, _)| is_key(key)), entries.last_mut()) {
            (Some((key, value)), _) => entries.push((number, key.trim_end(), vec![value.trim()])),
            (None, _) if line.trim().is_empty() || line.starts_with('#') => {}
            (None, Some((_, _, lines))) => lines.push(line),
            (None, None) => return Err(Error::NotAField(number)),
        }
    }
    Ok(entries)
}

fn read_by_key(head: &str, first_line: usize) -> Result<Map<String, Value>, Error> {
    let field = |(number, key, lines): Entry<'_>| {
        let alone = yaml::parse::<Map<String, Value>>(&format!("key: {}", lines.join("\n")));
        let value = alone.ok().and_then(|mut field| field.remove("key")).or_else(|| as_written(&lines));
        Ok((key.to_owned(), value.ok_or(Error::Unbalanced(number))?))
    };
    entries(head, first_line)?.into_iter().map(field).collect()
}

fn uncut_description(head: &str) -> Option<(String, Value)> {
    let (_, key, lines) =
        entries(head, 0).ok()?.into_iter().find(|(_, key, _)| key.eq_ignore_ascii_case("description"))?;
    let written = lines.concat();
    if !written.contains('#') || written.trim_start().starts_with(['"', '\'', '>', '|']) {
        return None;
    }
    Some((key.to_owned(), as_written(&lines)?))
}

fn as_written(lines: &[&str]) -> Option<Value> {
    let is_content = |line: &&str| !matches!(*line, "" | ">" | ">-" | "|" | "|-");
    let lines: Vec<_> = lines.iter().map(|line| line.trim()).filter(is_content).collect();
    if let Some(items) = lines.iter().map(|line| line.strip_prefix("- ")).collect::<Option<Vec<_>>>() {
        return Some(items.into());
    }
    let text = lines.join(" ");
    let unclosed = |(open, close)| text.strip_prefix(open).is_some_and(|rest| !rest.contains(close));
    (![('[', ']'), ('{', '}'), ('"', '"'), ('\'', '\'')].into_iter().any(unclosed)).then(|| text.into())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_description_is_read_however_it_is_typed() {
        for (head, expected) in [
            ("description: Plain", "Plain"),
            ("description: Use when: it fails", "Use when: it fails"),
            ("description: Use when: it\n  fails\nname: x", "Use when: it fails"),
            ("description: >\n  Folded\n  text\nglobs: **/*", "Folded text"),
            ("description: >\n\tTabbed\n\ttext", "Tabbed text"),
            ("description:\tTabbed", "Tabbed"),
            ("Description:tight\nname: x", "tight"),
            ("description: \"Quoted\" and not", "\"Quoted\" and not"),
            ("description: [WIP] Draft", "[WIP] Draft"),
            ("description: `code` first", "`code` first"),
            ("description: For C# and issue #12 triage", "For C# and issue #12 triage"),
            ("description: #12: a\n  # b\n# A comment\nname: x", "#12: a # b"),
            ("description: [WIP] #12", "[WIP] #12"),
            ("description: \"Issue #12\" # A comment", "Issue #12"),
            ("description: > # A comment\n  Issue #12", "Issue #12"),
            ("description: 42\nmetadata:\n  version: 1.0", "42"),
        ] {
            let text = format!("\n--- \n{head}\n---\n\nBody\n---\nMore\n");
            let document = Document::parse(&text).unwrap();
            assert_eq!(document.text("description").as_deref(), Some(expected), "{head}");
            assert_eq!(document.body, "Body\n---\nMore");
        }
    }

    #[test]
    fn globs_are_read_however_they_are_typed() {
        for value in [
            "**/*.{ts,tsx}, docs/*",
            "\"**/*.{ts,tsx},docs/*\"",
            "[\"**/*.{ts,tsx}\", 'docs/*',]",
            "[**/*.{ts,tsx}, docs/*]",
            "“**/*.{ts,tsx}”, ‘docs/*’",
            "\"**/*.{ts,tsx}\", \"docs/*\"",
            "\n  - **/*.{ts,tsx}\n  - \"docs/*\"",
            "\n- \"**/*.{ts,tsx}\"\n- docs/*",
            "|\n  **/*.{ts,tsx}\n  docs/*",
        ] {
            let text = format!("---\nglobs: {value}\n---\n");
            assert_eq!(Document::parse(&text).unwrap().list("globs").unwrap(), ["**/*.{ts,tsx}", "docs/*"]);
        }
    }

    #[test]
    fn the_brackets_of_a_lists_items_are_their_own() {
        let document = Document::parse("---\npaths: ['[ab]/**', '*.[ch]']\n---\n").unwrap();
        assert_eq!(document.list("paths").unwrap(), ["[ab]/**", "*.[ch]"]);
    }

    #[test]
    fn unreadable_frontmatter_names_its_fault() {
        for (text, expected) in [
            ("---\nname: x\nBody", Error::Unclosed),
            ("---\njust words\n---\n", Error::NotAField(2)),
            ("---\nname: x\ndescription: [never\n---\n", Error::Unbalanced(3)),
            (&format!("---\na: {}\n---\n", "x".repeat(MAX_FRONTMATTER)), Error::TooLarge),
        ] {
            assert_eq!(Document::parse(text), Err(expected));
        }
    }

    crate::text::testing::seeded_proptest! {
        #[test]
        fn the_body_is_always_the_end_of_the_text(text in "(---\n|a: |- |[\\[\\]{}\"'*&:,\t\n ]|.){0,40}") {
            if let Ok(document) = Document::parse(&text) {
                prop_assert!(text.trim_end().ends_with(document.body));
                prop_assert!(document.list("a").unwrap_or_default().iter().all(|item| !item.is_empty()));
            }
        }

        #[test]
        fn what_is_written_reads_back_the_same(
            fields in prop::collection::btree_map("[a-z]{1,4}", "(---|\n|: | #|- |[\\[{\"'*&!|>\t ]|true|1|.){0,12}", 0..4),
            body in "(---|\n|a: |.){0,12}",
        ) {
            let fields = fields.into_iter().map(|(key, value)| (key, value.into())).collect();
            let document = Document { fields, body: body.trim() };
            let text = document.to_string();
            prop_assert_eq!(Document::parse(&text), Ok(document));
        }

        #[test]
        fn a_field_that_is_not_yaml_spoils_no_other(value in "[a-z][a-z :*,]{0,30}[a-z]: x") {
            let text = format!("---\nname: kept\ndescription: {value}\ntags: [a, b]\n---\nBody");
            let document = Document::parse(&text).unwrap();
            prop_assert_eq!(document.text("name").unwrap(), "kept");
            prop_assert_eq!(document.text("description").unwrap(), value);
            prop_assert_eq!(document.list("tags").unwrap(), ["a", "b"]);
        }
    }
}
