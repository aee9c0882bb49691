//! The `Write` tool. `Read` shows a file without its byte order mark and its kind of line ends, so they are put back.

use std::collections::{HashMap, VecDeque};

use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use itertools::Itertools;
use serde::Deserialize;

use super::{MAX_LINE, check_for_placeholder, load};
use crate::files::no_follow;
use crate::process::sandbox::Access;
use crate::text::redact::Redactor;
use crate::text::{clip, count};
use crate::tools::failure::Failure;
use crate::workspace::Workspace;

#[derive(Deserialize)]
pub struct Write {
    file_path: String,
    content: String,
}

pub fn write(workspace: &Workspace, call: &Write, secrets: &Redactor) -> Result<String, Failure> {
    let name = &call.file_path;
    let path = workspace.locate(name.as_ref(), Access::Write)?;
    let bytes = match load(&path, name) {
        Ok(old) => in_the_form_of(&old, call, secrets)?,
        Err(Failure::Missing(_)) => {
            workspace.note_written(&path).map_err(Failure::at(name))?;
            call.content.clone().into_bytes()
        }
        Err(failure) => return Err(failure),
    };
    no_follow::replace(&path, &bytes).map_err(Failure::at(name))?;
    Ok(format!("Wrote {} to {name}.", count(call.content.lines().count(), "line")))
}

/// The content, saved as the `file` that it replaces was. Fails if the model cannot have seen that file as it is.
fn in_the_form_of(file: &[u8], call: &Write, secrets: &Redactor) -> Result<Vec<u8>, Failure> {
    let (encoding, mark_length) = Encoding::for_bom(file).unwrap_or((UTF_8, 0));
    let (mark, body) = file.split_at(mark_length);
    let old = encoding.decode_without_bom_handling_and_without_replacement(body);
    let old = old.ok_or_else(|| Failure::NotUtf8(call.file_path.clone()))?;
    check_for_placeholder(old.as_bytes(), &call.content, secrets)?;
    let is_cut = |line: &str| line.len() > MAX_LINE && call.content.contains(&*clip(line, MAX_LINE));
    if let Some(index) = lines(&old).position(|(line, _)| is_cut(line)) {
        return Err(Failure::CutLine(index + 1));
    }

    let content = call.content.strip_prefix('\u{feff}').filter(|_| !mark.is_empty()).unwrap_or(&call.content);
    let text = with_line_ends_of(&old, content);
    if encoding == UTF_8 {
        return Ok([mark, text.as_bytes()].concat());
    }
    let unit = if encoding == UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
    Ok(mark.iter().copied().chain(text.encode_utf16().flat_map(unit)).collect())
}

/// A line that `old` has keeps its end, and a new one gets the most common. A carriage return that the model wrote stays.
fn with_line_ends_of(old: &str, content: &str) -> String {
    let mut known: HashMap<&str, VecDeque<&str>> = HashMap::new();
    let ended = || lines(old).filter(|(_, end)| !end.is_empty());
    ended().for_each(|(line, end)| known.entry(line).or_default().push_back(end));
    let counts = ended().counts_by(|(_, end)| end);
    let usual = ["\r", "\r\n", "\n"].into_iter().max_by_key(|end| counts.get(end)).unwrap_or("\n");
    let with_end = |(line, end)| match end {
        "\n" => [line, known.get_mut(line).and_then(VecDeque::pop_front).unwrap_or(usual)],
        _ => [line, end],
    };
    lines(content).flat_map(with_end).collect()
}

/// The lines as `Read` counts them, each with its end. That is empty for a last line that has none.
fn lines(mut text: &str) -> impl Iterator<Item = (&str, &str)> {
    std::iter::from_fn(move || {
        let (line, rest) = text.split_at(text.find(['\r', '\n']).unwrap_or(text.len()));
        let end = ["\r\n", "\r", "\n"].into_iter().find(|end| rest.starts_with(end)).unwrap_or_default();
        text = &rest[end.len()..];
        (!line.is_empty() || !end.is_empty()).then_some((line, end))
    })
}
