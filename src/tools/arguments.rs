//! Brings the arguments of any call into the shapes that its tool's schema asks for.
//!
//! Models often send a list, a number or a switch as a string, and `null` for what they mean to leave out. A value
//! is changed only where the schema rules out what was sent, so text is never reinterpreted.

use serde_json::{Value, json};

use crate::model::ToolSpec;
use crate::text::some_of;

/// How many `$ref`s and alternatives are followed for one value. A plugin's schema may refer to itself.
const MAX_FORMS: usize = 64;

/// Returns a note for the model if `arguments` has any that the tool does not know.
pub fn conform(tool: &ToolSpec, arguments: &mut Value) -> Option<String> {
    let mut schema = tool.schema.clone();
    // Models send these from habit. They work, but are not worth their place in every request.
    match tool.name.as_str() {
        "Grep" => schema["properties"]["-i"] = json!({"type": "boolean"}),
        "Memory" => schema["properties"]["content"] = json!({"type": "string"}),
        _ => {}
    }
    let mut conformer = Conformer { root: &schema, unknown: Vec::new() };
    conformer.conform(&schema, arguments);
    let known: Vec<_> = tool.schema["properties"].as_object()?.keys().collect();
    (!conformer.unknown.is_empty()).then(|| {
        let (unknown, known) = (some_of(&conformer.unknown, 10), some_of(&known, 30));
        format!("[{} does not know {unknown}. Its arguments are {known}.]", tool.name)
    })
}

struct Conformer<'a> {
    root: &'a Value,
    unknown: Vec<String>,
}

impl<'a> Conformer<'a> {
    fn conform(&mut self, schema: &'a Value, value: &mut Value) {
        let forms = self.forms(schema);
        let kinds = kinds(&forms);
        if !is_any(&kinds, value)
            && let Some(converted) = converted(&kinds, value)
        {
            *value = converted;
        }
        // Among several forms of one kind, nothing says which one the model meant.
        let only = |key: &str| match forms.iter().filter(|form| form[key].is_object()).collect::<Vec<_>>()[..]
        {
            [form] => Some(*form),
            _ => None,
        };
        match (value, only("items"), only("properties")) {
            (Value::Array(items), Some(form), _) => {
                items.iter_mut().for_each(|item| self.conform(&form["items"], item));
            }
            (Value::Object(fields), _, Some(form)) => {
                fields.retain(|name, field| self.conform_field(form, name, field));
            }
            _ => {}
        }
    }

    /// Returns false for a field that the model meant to leave out.
    fn conform_field(&mut self, object: &'a Value, name: &str, field: &mut Value) -> bool {
        let Some(schema) = object["properties"].get(name) else {
            let takes_any = object["properties"] == json!({})
                || object.get("additionalProperties").is_some_and(|others| others != false);
            self.unknown.extend((!takes_any).then(|| format!("`{}`", crate::text::one_line(name, 60))));
            return takes_any || !field.is_null();
        };
        self.conform(schema, field);
        let is_blank = matches!(field.as_str(), Some("" | "null")) || field.is_null();
        !is_blank || is_any(&kinds(&self.forms(schema)), field)
    }

    /// `schema`, what it refers to, and its alternatives.
    fn forms(&self, schema: &'a Value) -> Vec<&'a Value> {
        let mut forms = vec![schema];
        for index in 0..MAX_FORMS {
            let Some(&form) = forms.get(index) else { break };
            forms.extend(
                form["$ref"].as_str().and_then(|target| self.root.pointer(target.strip_prefix('#')?)),
            );
            forms
                .extend(["anyOf", "oneOf", "allOf"].iter().filter_map(|key| form[*key].as_array()).flatten());
        }
        forms
    }
}

/// The types that `forms` name. With none, any value will do.
fn kinds<'a>(forms: &[&'a Value]) -> Vec<&'a str> {
    let named = forms.iter().flat_map(|form| match &form["type"] {
        Value::Array(several) => several.as_slice(),
        one => std::slice::from_ref(one),
    });
    named.filter_map(Value::as_str).collect()
}

fn is_any(kinds: &[&str], value: &Value) -> bool {
    let names: &[&str] = match value {
        Value::Null => &["null"],
        Value::Bool(_) => &["boolean"],
        Value::Number(number) if number.is_f64() => &["number"],
        Value::Number(_) => &["integer", "number"],
        Value::String(_) => &["string"],
        Value::Array(_) => &["array"],
        Value::Object(_) => &["object"],
    };
    kinds.is_empty() || names.iter().any(|name| kinds.contains(name))
}

/// What `value` stands for among `kinds`, of which it is none.
fn converted(kinds: &[&str], value: &Value) -> Option<Value> {
    let meant = match value {
        Value::String(text) => match text.trim() {
            "" | "null" => return None,
            "True" | "False" => Value::Bool(text.trim() == "True"),
            json => match serde_json::from_str::<Value>(json) {
                Ok(parsed) if !parsed.is_string() => return fitting(kinds, parsed),
                // Broken JSON must be reported, not taken for a list's only item.
                _ if json.starts_with(['[', '{']) && json.contains('"') => return None,
                _ => json!([text]),
            },
        },
        Value::Number(number) if kinds.contains(&"string") => number.to_string().into(),
        Value::Number(number) => json!(number.as_f64().filter(|whole| whole.fract() == 0.0)? as i64),
        Value::Object(_) => json!([value]),
        Value::Null | Value::Bool(_) | Value::Array(_) => return None,
    };
    is_any(kinds, &meant).then_some(meant)
}

fn fitting(kinds: &[&str], value: Value) -> Option<Value> {
    if is_any(kinds, &value) { Some(value) } else { converted(kinds, &value) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn conformed(schema: &Value, sent: Value) -> (Value, Option<String>) {
        let schema =
            json!({"type": "object", "properties": {"a": schema}, "$defs": {"n": {"type": "integer"}}});
        let mut arguments = json!({"a": sent});
        let note =
            conform(&ToolSpec { name: "T".into(), description: String::new(), schema }, &mut arguments);
        (arguments.get("a").cloned().unwrap_or("left out".into()), note)
    }

    #[test]
    fn a_value_becomes_what_the_schema_asks_for_and_text_stays_text() {
        let of = |kind: &str| json!({"type": kind});
        let list = json!({"type": "array", "items": of("string")});
        let rows = json!({"type": "array", "items": {"type": "object", "properties": {"n": of("integer")}}});
        for (schema, sent, expected) in [
            (of("boolean"), json!("true"), json!(true)),
            (of("boolean"), json!("False"), json!(false)),
            (of("boolean"), json!("perhaps"), json!("perhaps")),
            (of("integer"), json!(" 12 "), json!(12)),
            (of("integer"), json!("12.0"), json!(12)),
            (of("integer"), json!(1.5), json!(1.5)),
            (of("integer"), json!(""), json!("left out")),
            (of("string"), json!(null), json!("left out")),
            (of("string"), json!(7), json!("7")),
            (of("string"), json!(""), json!("")),
            (of("string"), json!("null"), json!("null")),
            (of("string"), json!("[1, 2]"), json!("[1, 2]")),
            (list.clone(), json!(r#"["x", "y"]"#), json!(["x", "y"])),
            (list.clone(), json!("[id]/page.tsx"), json!(["[id]/page.tsx"])),
            (list, json!(r#"["x""#), json!(r#"["x""#)),
            (rows.clone(), json!(r#"[{"n": "1"}, "{\"n\": 2}"]"#), json!([{"n": 1}, {"n": 2}])),
            (rows, json!({"n": 1}), json!([{"n": 1}])),
            (json!({"anyOf": [{"$ref": "#/$defs/n"}, of("null")]}), json!("3"), json!(3)),
            (json!({"type": ["integer", "null"]}), json!(null), json!(null)),
            (json!({"type": ["integer", "string"]}), json!("3"), json!("3")),
            (json!({"$ref": "#/properties/a"}), json!("3"), json!("3")),
        ] {
            assert_eq!(conformed(&schema, sent.clone()), (expected, None), "{schema} {sent}");
        }
    }

    #[test]
    fn unknown_arguments_are_named_unless_the_schema_takes_any() {
        let mut schema = json!({"type": "object", "properties": {"b": {}}});
        assert_eq!(
            conformed(&schema, json!({"c": 1})).1.unwrap(),
            "[T does not know `c`. Its arguments are a.]"
        );
        schema["additionalProperties"] = true.into();
        assert_eq!(conformed(&schema, json!({"c": 1})).1, None);
    }
}
