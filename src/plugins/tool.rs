//! Converts an MCP tool's definition and its results for a model.

use rmcp::model::{CallToolResult, ContentBlock, ResourceContents, Tool};
use serde_json::{Value, json};

use crate::model::ToolSpec;
use crate::text::clip;
use crate::text::digest;

/// What every provider accepts.
const MAX_NAME: usize = 64;
const DIGEST: usize = 8;
const MAX_DESCRIPTION: usize = 2 << 10;
const MAX_SCHEMA: usize = 32 << 10;

/// Fails for a tool that would make providers refuse every request that offers it.
pub fn spec(server: &str, tool: &Tool) -> Result<ToolSpec, &'static str> {
    let mut schema = (*tool.input_schema).clone();
    if ["oneOf", "anyOf", "allOf"].iter().any(|&key| schema.contains_key(key)) {
        return Err("providers refuse a schema that starts with oneOf, anyOf or allOf");
    }
    schema.shift_remove("$schema");
    schema.insert("type".to_owned(), "object".into());
    schema.entry("properties").or_insert_with(|| Value::Object(Default::default()));
    let mut schema = Value::Object(schema);
    give_arrays_items(&mut schema);
    if schema.to_string().len() > MAX_SCHEMA {
        return Err("its schema is larger than 32 KiB");
    }
    let description = clip(tool.description.as_deref().unwrap_or_default(), MAX_DESCRIPTION).into_owned();
    Ok(ToolSpec { name: name(server, &tool.name), description, schema })
}

/// JSON Schema lets an array leave its items open, but some providers then refuse the whole request.
fn give_arrays_items(schema: &mut Value) {
    let Value::Object(fields) = schema else { return };
    let is_array = |kind: &Value| {
        kind == "array" || kind.as_array().is_some_and(|kinds| kinds.contains(&json!("array")))
    };
    if fields.get("type").is_some_and(is_array) {
        let items = match fields.get("items") {
            Some(Value::Object(items)) if !items.is_empty() => Value::Object(items.clone()),
            Some(Value::Array(positions)) if !positions.is_empty() => json!({"anyOf": positions}),
            _ => json!({"type": "object", "description": "Any JSON value is accepted"}),
        };
        fields.insert("items".to_owned(), items);
    }
    for (key, value) in fields {
        match (key.as_str(), value) {
            ("properties" | "patternProperties" | "$defs" | "definitions", Value::Object(named)) => {
                named.values_mut().for_each(give_arrays_items);
            }
            ("anyOf" | "oneOf" | "allOf" | "prefixItems", Value::Array(forms)) => {
                forms.iter_mut().for_each(give_arrays_items);
            }
            ("items" | "additionalProperties", inner) => give_arrays_items(inner),
            _ => {}
        }
    }
}

pub fn text(result: &CallToolResult) -> String {
    let part = |block: &ContentBlock| match block {
        ContentBlock::Text(part) => part.text.clone(),
        ContentBlock::ResourceLink(link) => format!("[resource {}]", link.uri),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::TextResourceContents { text, .. } => text.clone(),
            _ => "[a binary resource, which cannot be shown]".to_owned(),
        },
        _ => "[an image or a sound, which cannot be shown]".to_owned(),
    };
    match &result.structured_content {
        Some(value) if result.content.is_empty() => value.to_string(),
        _ => result.content.iter().map(part).collect::<Vec<_>>().join("\n"),
    }
}

/// `mcp__SERVER__TOOL`, spelled as Claude Code does so that hooks written for it match.
fn name(server: &str, tool: &str) -> String {
    let whole = format!("mcp__{server}__{tool}");
    let name = whole.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    if name.len() <= MAX_NAME {
        return name;
    }
    format!("{}_{}", &name[..MAX_NAME - DIGEST - 1], &digest(whole)[..DIGEST])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn every_array_gets_items_and_nothing_else_changes() {
        let with = |array: &Value| {
            json!({
                "properties": {"default": array, "b": {"anyOf": [array]}, "c": {"type": "array", "items": array}},
                "$defs": {"d": {"additionalProperties": array}},
                "default": {"type": "array"},
            })
        };
        let mut array = json!({"type": ["array", "null"]});
        let mut schema = with(&array);
        give_arrays_items(&mut schema);
        array["items"] = json!({"type": "object", "description": "Any JSON value is accepted"});
        assert_eq!(schema, with(&array));
    }

    #[test]
    fn names_keep_their_spelling_and_long_ones_stay_apart() {
        assert_eq!(name("my.db", "get-rows"), "mcp__my_db__get-rows");
        let long = "t".repeat(100);
        assert_ne!(name("db", &format!("{long}a")), name("db", &format!("{long}b")));
    }

    crate::text::testing::seeded_proptest! {
        #[test]
        fn every_name_is_one_that_providers_accept(server in ".{0,40}", tool in ".{0,128}") {
            let name = name(&server, &tool);
            prop_assert!(name.len() <= 64 && name.starts_with("mcp__"));
            prop_assert!(name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)));
        }
    }
}
