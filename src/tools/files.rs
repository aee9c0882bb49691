//! The `Read`, `Write` and `Edit` tools. An edit changes the bytes it matched and no others.

use std::fs;
use std::path::Path;

use itertools::Itertools;
use memchr::memmem;
use serde::Deserialize;

use super::{Failure, MAX_ANSWER};
use crate::files;
use crate::process::sandbox::Access;
use crate::text::{clip, count, decode};
use crate::workspace::Workspace;

const MAX_FILE: u64 = 16 << 20;
const DEFAULT_LINES: usize = 2000;
const MAX_LINE: usize = 2000;

#[derive(Deserialize)]
pub struct Read {
    file_path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

#[derive(Deserialize)]
pub struct Write {
    file_path: String,
    content: String,
}

#[derive(Deserialize)]
pub struct Edit {
    file_path: String,
    old_string: String,
    new_string: String,
    replace_all: Option<bool>,
}

pub fn read(workspace: &Workspace, call: &Read) -> Result<String, Failure> {
    let name = &call.file_path;
    let text = decode(&load(&workspace.locate(name.as_ref(), Access::Read)?, name)?);
    if text.contains('\0') {
        return Err(Failure::NotText(name.clone()));
    }
    let (total, skipped) = (text.lines().count(), call.offset.unwrap_or(1).saturating_sub(1));
    if total == 0 {
        return Ok("[The file is empty.]".into());
    }
    if skipped >= total {
        return Err(Failure::PastEnd(total));
    }
    let limit = call.limit.filter(|&limit| limit > 0).unwrap_or(DEFAULT_LINES);
    let mut answer = String::new();
    for (line, number) in text.lines().zip(1..).skip(skipped) {
        if number - skipped > limit || answer.len() > MAX_ANSWER {
            answer += &format!("[The file has {total} lines. Go on with offset {number}.]");
            break;
        }
        answer += &format!("{number}\t{}\n", clip(line, MAX_LINE));
    }
    Ok(answer)
}

pub fn write(workspace: &Workspace, call: &Write) -> Result<String, Failure> {
    let name = &call.file_path;
    let path = workspace.locate(name.as_ref(), Access::Write)?;
    if path.exists() && !path.is_file() {
        return Err(Failure::NotAFile(name.clone()));
    }
    if !path.exists() {
        workspace.note_written(&path).map_err(Failure::at(name))?;
    }
    files::replace(&path, call.content.as_bytes(), files::SHARED).map_err(Failure::at(name))?;
    Ok(format!("Wrote {} to {name}.", count(call.content.lines().count(), "line")))
}

pub fn edit(workspace: &Workspace, call: &Edit) -> Result<String, Failure> {
    let name = &call.file_path;
    let path = workspace.locate(name.as_ref(), Access::Write)?;
    let before = load(&path, name)?;
    if before.contains(&0) {
        return Err(Failure::NotText(name.clone()));
    }
    let (after, replaced) = replace(&before, call)?;
    files::replace(&path, &after, files::SHARED).map_err(Failure::at(name))?;
    Ok(format!("Made {} in {name}.", count(replaced, "replacement")))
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
        let opening = call.old_string.lines().map(str::trim).find(|line| !line.is_empty());
        let near = opening.and_then(|line| memmem::find(file, line.as_bytes()));
        return Err(near.map_or(Failure::NoMatch, |at| Failure::NearMatch(line_at(file, at))));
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

fn load(path: &Path, name: &str) -> Result<Vec<u8>, Failure> {
    let metadata = path.metadata().map_err(Failure::at(name))?;
    if !metadata.is_file() {
        return Err(Failure::NotAFile(name.into()));
    }
    if metadata.len() > MAX_FILE {
        return Err(Failure::TooLarge(name.into()));
    }
    fs::read(path).map_err(Failure::at(name))
}
