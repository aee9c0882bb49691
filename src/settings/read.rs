//! Readers from an untyped value to a typed one. Flags and variables arrive as strings, so each reader
//! takes a string for whatever YAML would have typed.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::de::value::StrDeserializer;
use serde_json::Value;

use super::problem::Problem;
use crate::domain::money::Usd;
use crate::text::glob;

const MAX_ENTRIES: usize = 1_000;

pub type Read<T> = Result<T, Problem>;

/// The entries of a map with fixed keys.
pub struct Fields<'a>(&'a Value);

impl<'a> Fields<'a> {
    pub fn of(value: &'a Value, valid: &[&str]) -> Read<Self> {
        let map =
            value.as_object().ok_or_else(|| expected(&format!("a map of {}", valid.join(", ")), value))?;
        match map.keys().find(|key| !valid.contains(&key.as_str())) {
            Some(key) => Err(Problem::unknown("key", key, valid).under(key)),
            None => Ok(Self(value)),
        }
    }

    pub fn optional<T>(&self, key: &str, reader: impl Fn(&Value) -> Read<T>) -> Read<Option<T>> {
        optional(reader)(&self.0[key]).map_err(|problem| problem.under(key))
    }

    pub fn or_default<T: Default>(&self, key: &str, reader: impl Fn(&Value) -> Read<T>) -> Read<T> {
        self.optional(key, reader).map(Option::unwrap_or_default)
    }

    pub fn required<T>(&self, key: &str, reader: impl Fn(&Value) -> Read<T>) -> Read<T> {
        self.optional(key, reader)?.ok_or_else(|| Problem::new(format!("`{key}` is missing; add it")))
    }
}

pub fn expected(what: &str, found: &Value) -> Problem {
    Problem::new(match found {
        Value::Null => format!("expected {what}, found nothing"),
        Value::Array(_) => format!("expected {what}, found a list"),
        Value::Object(_) => format!("expected {what}, found a map (text that holds `: ` needs quotes)"),
        scalar => format!("expected {what}, found {scalar}"),
    })
}

pub fn is_unset(value: &Value) -> bool {
    value.is_null() || value.as_str().is_some_and(|text| text.trim().is_empty())
}

pub fn is_off(value: &Value) -> bool {
    word(value).is_some_and(|word| word.eq_ignore_ascii_case("off"))
}

pub fn optional<T>(reader: impl Fn(&Value) -> Read<T>) -> impl Fn(&Value) -> Read<Option<T>> {
    move |value| if is_unset(value) { Ok(None) } else { reader(value).map(Some) }
}

/// Any scalar, as written.
pub fn text(value: &Value) -> Read<String> {
    match value {
        Value::String(text) => Ok(text.clone()),
        Value::Number(_) | Value::Bool(_) => Ok(value.to_string()),
        _ => Err(expected("text", value)),
    }
}

/// A scalar without the spaces around it.
pub fn word(value: &Value) -> Option<String> {
    text(value).ok().map(|text| text.trim().to_owned())
}

/// Shell text. What a word processor or a web page leaves in it would fail later, looking right in the message.
pub fn shell(value: &Value) -> Read<String> {
    let text = text(value)?;
    let unquoted = text.split(['"', '\'', '\n']).next().unwrap_or_default();
    if unquoted.contains('\u{a0}') {
        Err(Problem::new("the command holds a no-break space; type a plain one, or put it in quotes"))
    } else if unquoted.split_whitespace().any(|word| word.starts_with(['“', '‘'])) {
        Err(Problem::new("the command holds curly quotes, which the shell does not know; type straight ones"))
    } else {
        Ok(text)
    }
}

/// A shell command. A bare `test: true` reads like a switch, but would run `true`, which always passes.
pub fn command(value: &Value) -> Read<String> {
    match value {
        Value::String(_) => Ok(shell(value)?.trim().to_owned()),
        Value::Bool(_) => Err(Problem::new(format!(
            "expected a shell command or `off`; to run the program `{value}`, put it in quotes"
        ))),
        _ => Err(expected("a shell command", value)),
    }
}

pub fn switch(value: &Value) -> Read<bool> {
    match word(value).map(|word| word.to_lowercase()).as_deref() {
        Some("on" | "true") => Ok(true),
        Some("off" | "false") => Ok(false),
        _ => Err(expected("`on` or `off`", value)),
    }
}

/// A variant of an enum whose names are in lower case.
pub fn choice<T: DeserializeOwned>(value: &Value) -> Read<T> {
    T::deserialize(StrDeserializer::new(&text(value)?.trim().to_lowercase()))
}

pub fn whole(range: RangeInclusive<u32>) -> impl Fn(&Value) -> Read<u32> {
    move |value| {
        word(value).and_then(|word| word.parse().ok()).filter(|number| range.contains(number)).ok_or_else(
            || expected(&format!("a whole number from {} to {}", range.start(), range.end()), value),
        )
    }
}

pub fn dollars(value: &Value) -> Read<Usd> {
    word(value)
        .and_then(|word| word.trim_start_matches('$').parse().ok())
        // Zero means "no limit", so nothing else may round to it.
        .and_then(|amount| Usd::from_dollars(amount).filter(|usd| *usd != Usd::ZERO || amount == 0.0))
        .ok_or_else(|| expected("an amount of US dollars such as 2.50", value))
}

pub fn duration(value: &Value) -> Read<Duration> {
    const LONGEST: Duration = Duration::from_secs(100 * 365 * 24 * 3600);
    word(value)
        // To humantime, `50M` is fifty months.
        .filter(|word| !word.contains('M'))
        .and_then(|word| humantime::parse_duration(&word).ok())
        .filter(|duration| *duration <= LONGEST)
        .ok_or_else(|| expected("a duration with a lower-case unit, such as 90s, 50m, 2h or 30d", value))
}

/// A list, or one text whose items are separated by commas or line breaks.
pub fn list<T>(reader: impl Fn(&Value) -> Read<T>) -> impl Fn(&Value) -> Read<Vec<T>> {
    move |value| match value {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) => within_limit(items.len()).and_then(|()| each(items, &reader)),
        Value::Object(_) => Err(expected("a list", value)),
        _ => {
            let text = text(value)?;
            within_limit(glob::items(&text).count())?;
            glob::items(&text).map(|item| reader(&item.into())).collect()
        }
    }
}

/// The items of a list whose length the caller limits.
pub fn each<T>(items: &[Value], reader: impl Fn(&Value) -> Read<T>) -> Read<Vec<T>> {
    items.iter().enumerate().map(|(at, item)| reader(item).map_err(|problem| problem.under(at))).collect()
}

/// A map with free keys. The reader gets each key with its value; unset entries are left out.
pub fn map<T>(value: &Value, reader: impl Fn(&str, &Value) -> Read<T>) -> Read<BTreeMap<String, T>> {
    if value.is_null() {
        return Ok(BTreeMap::new());
    }
    let entries = value.as_object().ok_or_else(|| expected("a map such as {name: value}", value))?;
    within_limit(entries.len())?;
    let set = entries.iter().filter(|(_, value)| !is_unset(value));
    set.map(|(key, value)| Ok((key.clone(), reader(key, value).map_err(|problem| problem.under(key))?)))
        .collect()
}

pub fn glob(value: &Value) -> Read<String> {
    let pattern = text(value)?;
    glob::set([&pattern]).map_err(Problem::new)?;
    Ok(pattern)
}

fn within_limit(entries: usize) -> Read<()> {
    if entries > MAX_ENTRIES {
        return Err(Problem::new(format!("it has {entries} entries; at most {MAX_ENTRIES} are allowed")));
    }
    Ok(())
}
