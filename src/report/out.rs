//! The `--out` folder.

use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::Serialize;

use super::{Layout, code_scanning, html, junit, markdown, summary};
use crate::domain::state::State;
use crate::journal::Record;
use crate::knowledge::write_beneath;

/// Makes one file's content, so that only one is in memory at a time.
type Maker<'a> = &'a dyn Fn() -> io::Result<Vec<u8>>;

#[derive(Debug, thiserror::Error)]
#[error("cannot write to {}: {}; free some space or give `--out` another folder", dir.display(), failures.join("; "))]
pub struct Error {
    dir: PathBuf,
    failures: Vec<String>,
}

/// Writes every file of the folder but the bundle, whatever the mission's state. One that fails does not keep
/// the others from being written. The folder may lie in a checkout, so no link in it is followed.
pub fn write_out(dir: &Path, record: &Record, state: &State, patch: &[u8]) -> Result<(), Error> {
    let files: [(&str, Maker); _] = [
        ("events.jsonl", &|| fs::read(record.events())),
        ("result.json", &|| json(&summary(state))),
        ("changes.patch", &|| Ok(patch.to_vec())),
        ("report.md", &|| Ok((markdown(state, &Layout::default()) + "\n").into())),
        ("junit.xml", &|| junit::junit(state).map_err(io::Error::other)),
        ("findings.sarif", &|| json(&code_scanning::sarif(state))),
        ("codequality.json", &|| json(&code_scanning::code_quality(state))),
        ("report.html", &|| {
            let (entries, _) = record.load().map_err(io::Error::other)?;
            html::html(state, &entries, record, patch).map(String::into_bytes).map_err(io::Error::other)
        }),
    ];
    let failure = |(name, make): (&str, Maker)| {
        let error = make().and_then(|bytes| write_beneath(dir, name, &bytes)).err()?;
        Some(format!("{name}: {error}"))
    };
    let failures: Vec<_> = files.into_iter().filter_map(failure).collect();
    if failures.is_empty() { Ok(()) } else { Err(Error { dir: dir.to_owned(), failures }) }
}

fn json(value: &impl Serialize) -> io::Result<Vec<u8>> {
    Ok((serde_json::to_string_pretty(value)? + "\n").into())
}
