//! JUnit XML, read as a stream. Tests are named `CLASSNAME.NAME`. The cases decide, never the
//! counts that a suite claims.

use std::io::{BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use quick_xml::escape::unescape;
use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::Recognised;
use crate::verify::results::{Results, Status};

const PYTEST_UNLOADABLE: &str = "collection failure";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Xml(#[from] quick_xml::Error),
    #[error("it ends before its last closing tag")]
    Truncated,
}

/// The cases before an error stay in `results`.
pub fn read(input: impl Read, results: &mut Results) -> Result<Recognised, Error> {
    let text =
        DecodeReaderBytesBuilder::new().encoding(Some(encoding_rs::UTF_8)).bom_override(true).build(input);
    let mut reader = Reader::from_reader(BufReader::new(text));
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;

    let mut buffer = Vec::new();
    let (mut depth, mut has_root) = (0_usize, false);
    let mut case: Option<(String, Status)> = None;
    let mut in_failure = false;
    loop {
        buffer.clear();
        let event = reader.read_event_into(&mut buffer)?;
        match &event {
            Event::Start(tag) => {
                match (tag.local_name().as_ref(), &mut case) {
                    ("testsuites" | "testsuite", _) => has_root = true,
                    _ if !has_root => return Ok(Recognised::No),
                    ("testcase", None) => case = Some((name_of(tag), status_of(tag))),
                    // node writes a `todo` test that fails as skipped and then failed.
                    ("failure", Some((_, Status::Skipped))) => {}
                    ("failure" | "error", Some((name, status))) => {
                        let message = attribute(tag, "message");
                        *status =
                            if message == PYTEST_UNLOADABLE { Status::Unloadable } else { Status::Failed };
                        in_failure = true;
                        results.explain(name, &format!("{message}\n"));
                    }
                    ("failure" | "error", None) => results.record("(outside any test)", Status::Failed),
                    ("skipped", Some((_, status @ Status::Passed))) => *status = Status::Skipped,
                    _ => {}
                }
                depth += 1;
            }
            Event::End(tag) => {
                (depth, in_failure) = (depth.saturating_sub(1), false);
                if let Some((name, status)) = case.take_if(|_| tag.local_name().as_ref() == "testcase") {
                    results.record(&name, status);
                }
            }
            Event::Eof if has_root && depth == 0 => return Ok(Recognised::Yes),
            Event::Eof => return Err(Error::Truncated),
            _ => {}
        }
        if let Some((name, _)) = case.as_ref().filter(|_| in_failure) {
            match event {
                Event::Text(text) => results.explain(name, &text),
                Event::CData(text) => results.explain(name, &text),
                Event::GeneralRef(entity) => {
                    results.explain(name, &unescape(&format!("&{};", &*entity)).unwrap_or_default());
                }
                _ => {}
            }
        }
    }
}

fn name_of(case: &BytesStart) -> String {
    let (class, name) = (attribute(case, "classname"), attribute(case, "name"));
    if class.is_empty() || class == name { name } else { format!("{class}.{name}") }
}

/// GoogleTest and CTest mark a test that did not run by an attribute alone.
fn status_of(case: &BytesStart) -> Status {
    match attribute(case, "status").as_str() {
        "notrun" | "disabled" | "skipped" => Status::Skipped,
        _ => Status::Passed,
    }
}

/// A value with an entity that XML does not allow is taken as it is written.
fn attribute(tag: &BytesStart, name: &str) -> String {
    let Ok(Some(attribute)) = tag.try_get_attribute(name) else { return String::new() };
    attribute.normalized_value(XmlVersion::Explicit1_0).unwrap_or(attribute.value.clone()).into_owned()
}
