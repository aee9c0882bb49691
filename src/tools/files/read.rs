//! The `Read` tool.

use serde::Deserialize;

use super::{image, load, numbered, outline};
use crate::process::sandbox::Access;
use crate::text::decode;
use crate::tools::failure::Failure;
use crate::tools::{MAX_ANSWER, Outcome};
use crate::workspace::Workspace;

const DEFAULT_LINES: usize = 2000;

#[derive(Deserialize)]
pub struct Read {
    file_path: String,
    offset: Option<usize>,
    limit: Option<usize>,
}

pub fn read(workspace: &Workspace, call: &Read, takes_images: bool) -> Result<Outcome, Failure> {
    let name = &call.file_path;
    let bytes = load(&workspace.locate(name.as_ref(), Access::Read)?, name)?;
    if let Some(header) = image::Header::of(&bytes) {
        return header.show(name, &bytes, takes_images);
    }
    let text = decode(&bytes);
    if text.contains('\0') {
        return Err(Failure::NotText(name.clone()));
    }
    let mut answer = page(&text, call)?;
    if answer.contains(char::REPLACEMENT_CHARACTER) && str::from_utf8(&bytes).is_err() {
        answer += "\n[The file is not UTF-8, and \u{fffd} stands for other bytes. Edit can change the text around them.]";
    }
    Ok(Outcome::text(answer))
}

fn page(text: &str, call: &Read) -> Result<String, Failure> {
    let (total, skipped) = (text.lines().count(), call.offset.unwrap_or(1).saturating_sub(1));
    if total == 0 {
        return Ok("[The file is empty.]".into());
    }
    if skipped >= total {
        return Err(Failure::PastEnd(total));
    }
    let limit = call.limit.filter(|&limit| limit > 0);
    let mut answer = String::new();
    for (line, number) in text.lines().zip(1..).skip(skipped) {
        if number - skipped > limit.unwrap_or(DEFAULT_LINES) || answer.len() > MAX_ANSWER {
            answer += &format!("[The file has {total} lines. Go on with offset {number}.]");
            if skipped == 0 && limit.is_none_or(|limit| limit >= number) {
                answer += &outline::from_line(text, number);
            }
            break;
        }
        answer += &numbered(number, line);
    }
    Ok(answer)
}
