//! The `Edit` tool, which changes the bytes that it matched and no others.

use itertools::Itertools;
use memchr::memmem;
use serde::Deserialize;

use super::{MAX_FILE, check_for_placeholder, closest, load};
use crate::files::no_follow;
use crate::process::sandbox::Access;
use crate::text::redact::Redactor;
use crate::text::{count, decode};
use crate::tools::failure::Failure;
use crate::workspace::Workspace;

#[derive(Deserialize)]
pub struct Edit {
    file_path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

pub fn edit(workspace: &Workspace, call: &Edit, secrets: &Redactor) -> Result<String, Failure> {
    let name = &call.file_path;
    let path = workspace.locate(name.as_ref(), Access::Write)?;
    let before = load(&path, name)?;
    if before.contains(&0) {
        return Err(Failure::NotText(name.clone()));
    }
    check_for_placeholder(&before, &call.old_string, secrets)?;
    check_for_placeholder(&before, &call.new_string, secrets)?;
    if let Some(character) = foreign_character(&before, &call.new_string) {
        return Err(Failure::ForeignCharacter(character));
    }
    let (after, replaced) = replace(&before, call)?;
    no_follow::replace(&path, &after).map_err(Failure::at(name))?;
    Ok(format!("Made {} in {name}.", count(replaced, "replacement")))
}

/// A character of `text` that would bring UTF-8 into a `file` that is in another encoding.
fn foreign_character(file: &[u8], text: &str) -> Option<char> {
    str::from_utf8(file).err()?;
    let mut special = text.chars().filter(|character| !character.is_ascii()).unique();
    special.find(|character| memmem::find(file, character.to_string().as_bytes()).is_none())
}

fn replace(file: &[u8], call: &Edit) -> Result<(Vec<u8>, usize), Failure> {
    if call.old_string.is_empty() {
        return Err(Failure::EmptyOld);
    }
    if call.old_string == call.new_string {
        return Err(Failure::NoChange);
    }
    let (old, new) = with_line_endings_of(file, call);
    let starts: Vec<_> = memmem::find_iter(file, &old).collect();
    let Some(&first) = starts.first() else {
        let near = closest::find(&decode(file), &call.old_string);
        return Err(near.map_or(Failure::NoMatch, |(line, text)| Failure::NearMatch { line, text }));
    };
    // A second match may overlap the first.
    let second = memmem::find(&file[first + 1..], old.as_bytes()).map(|at| first + 1 + at);
    if let Some(second) = second.filter(|_| call.replace_all != Some(true)) {
        let starts = if starts.len() > 1 { starts } else { vec![first, second] };
        let lines = starts.iter().take(10).map(|&at| line_at(file, at)).join(", ");
        return Err(Failure::Ambiguous { count: starts.len(), lines });
    }
    if (file.len() + starts.len() * new.len().saturating_sub(old.len())) as u64 > MAX_FILE {
        return Err(Failure::TooLarge("The result".into()));
    }
    let (mut after, mut done) = (Vec::new(), 0);
    for &start in &starts {
        after.extend_from_slice(&file[done..start]);
        after.extend_from_slice(new.as_bytes());
        done = start + old.len();
    }
    after.extend_from_slice(&file[done..]);
    Ok((after, starts.len()))
}

/// `Read` shows no carriage returns, so a model sends none. They are put back where the file has them.
fn with_line_endings_of(file: &[u8], call: &Edit) -> (String, String) {
    let crlf = |text: &str| text.replace("\r\n", "\n").replace('\n', "\r\n");
    let old = crlf(&call.old_string);
    let found = memmem::find(file, old.as_bytes());
    let line_end = found.and_then(|at| memchr::memchr(b'\n', &file[at..]).map(|end| at + end));
    let line_end = line_end.or_else(|| memchr::memrchr(b'\n', file).filter(|_| found.is_some()));
    if line_end.is_some_and(|end| file[..end].ends_with(b"\r")) {
        (old, crlf(&call.new_string))
    } else {
        (call.old_string.clone(), call.new_string.clone())
    }
}

fn line_at(file: &[u8], offset: usize) -> usize {
    memchr::memchr_iter(b'\n', &file[..offset]).count() + 1
}
