//! Team memory: one JSON list that people keep. Agents never write to it.

use serde::Deserialize;
use serde_json::Value;

use super::{Error, Group, MAX_NOTES, Note};
use crate::knowledge::Warning;
use crate::knowledge::folder::{Folder, split};
use crate::text;

pub const FILE: &str = ".ai/team.json";

#[derive(Deserialize)]
#[serde(expecting = "an object with a `group` and a `text`")]
struct Entry {
    group: Group,
    text: String,
}

pub fn load(project: &Folder, warnings: &mut Vec<Warning>) -> Vec<Note> {
    let entries = entries(project).map_err(|warning| warnings.push(warning)).unwrap_or_default();
    let notes = entries.iter().zip(1..).filter_map(|(entry, number)| {
        note(entry)
            .map_err(|cause| warnings.push(Warning::new(FILE, format!("entry {number} skipped: {cause}"))))
            .ok()
    });
    notes.collect()
}

/// The file's text with `gone` taken out. Every other entry is kept, but no comment.
pub fn without(project: &Folder, gone: &Note) -> Result<String, Warning> {
    let mut entries = entries(project)?;
    entries
        .retain(|entry| !note(entry).is_ok_and(|note| (&note.name, note.group) == (&gone.name, gone.group)));
    Ok(format!("{:#}\n", Value::from(entries)))
}

fn entries(project: &Folder) -> Result<Vec<Value>, Warning> {
    let text = project.if_present(FILE).map_err(|cause| Warning::skipped(FILE, cause))?;
    let Some(text) = text.filter(|text| !text.trim().is_empty()) else { return Ok(Vec::new()) };
    let entries: Vec<Value> = text::from_typed_json(&text).map_err(|cause| {
        Warning::skipped(FILE, format!(r#"{cause}; write it as [{{"group": "facts", "text": "…"}}]"#))
    })?;
    if entries.len() > MAX_NOTES {
        return Err(Warning::skipped(FILE, format!("it has more than {MAX_NOTES} entries; remove some")));
    }
    Ok(entries)
}

fn note(entry: &Value) -> Result<Note, Error> {
    let Entry { group, text } = Entry::deserialize(entry).map_err(Error::Entry)?;
    let note = Note::new(group, &text)?;
    Ok(Note { name: format!("team/{}", split(&note.name).1), source: FILE.to_owned(), ..note })
}
