//! The one place that calls `serde_yaml`, which is archived and may have to be replaced.

mod limits;
mod line;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_yaml::Value as Yaml;

pub(super) use self::line::line_of;

/// Text that is not YAML, or not of the expected shape. Callers add the file's name.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}{message}", line.map(|line| format!("line {line}: ")).unwrap_or_default())]
pub struct Error {
    /// Counted from 1.
    pub line: Option<usize>,
    /// The cause, without the position.
    pub message: String,
}

/// Parses one YAML document.
pub fn parse<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
    limits::check(text)?;
    serde_yaml::from_str(text).map_err(|error| Error::new(&error, text))
}

/// Parses a document of no fixed shape. A repeated key is an error, and `<<` merges are applied.
pub fn document(text: &str) -> Result<Value, Error> {
    let mut yaml: Yaml = parse(text)?;
    yaml.apply_merge().map_err(|error| Error::new(&error, text))?;
    to_json(yaml)
}

/// Writes a value as a YAML document that ends in a newline.
pub fn write(value: &impl Serialize) -> Result<String, Error> {
    serde_yaml::to_string(value).map_err(|error| Error::new(&error, ""))
}

impl Error {
    fn new(error: &serde_yaml::Error, text: &str) -> Self {
        let message = error
            .to_string()
            .replace("repetition limit exceeded", "its aliases repeat too often; use fewer")
            .replace("recursion limit exceeded", "it nests more than 128 levels deep");
        let Some(at) = error.location() else { return Self { line: None, message } };
        let message = message.replace(&format!(" at line {} column {}", at.line(), at.column()), "");
        // The parser often notices a line late.
        let mut nearby = (1..=at.line()).zip(text.lines()).skip(at.line().saturating_sub(2));
        match nearby.find_map(|(line, source)| Some((line, typo_in(source)?))) {
            Some((line, typo)) => Self { line: Some(line), message: format!("{typo} ({message})") },
            None => Self { line: Some(at.line()), message },
        }
    }
}

/// Names what typing or pasting leaves in a line, where the parser's own words would not.
fn typo_in(line: &str) -> Option<&'static str> {
    if line.trim_start_matches(' ').starts_with('\t') {
        Some("a tab is used to indent; YAML needs spaces")
    } else if line.starts_with('\u{a0}') || line.contains(":\u{a0}") {
        Some("a no-break space stands where YAML needs a plain one")
    } else if line.starts_with("```") {
        Some("a Markdown fence is not YAML; remove it")
    } else {
        None
    }
}

fn to_json(yaml: Yaml) -> Result<Value, Error> {
    Ok(match yaml {
        Yaml::Null => Value::Null,
        Yaml::Bool(switch) => switch.into(),
        // JSON has no `.inf` or `.nan`. As null they would pass for "unset".
        Yaml::Number(number) => number.to_string().parse().unwrap_or_else(|_| number.to_string().into()),
        Yaml::String(text) => text.into(),
        Yaml::Sequence(items) => items.into_iter().map(to_json).collect::<Result<_, _>>()?,
        Yaml::Mapping(entries) => {
            let entry = |(key, value)| {
                let key = to_json(key)?;
                Ok((key.as_str().map_or_else(|| key.to_string(), str::to_owned), to_json(value)?))
            };
            Value::Object(entries.into_iter().map(entry).collect::<Result<_, Error>>()?)
        }
        Yaml::Tagged(tagged) => {
            let message = format!("`{}` reads as a YAML tag; put the value in quotes", tagged.tag);
            return Err(Error { line: None, message });
        }
    })
}
