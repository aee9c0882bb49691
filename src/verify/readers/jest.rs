//! The JSON report of Jest, which Vitest writes too. Tests are named `FILE > SUITE > TEST`. A file
//! that fails with no failing test, as when it does not load, is a failure under its own name.

use std::io::{BufReader, Read};

use itertools::Itertools;
use serde::Deserialize;

use super::Recognised;
use crate::verify::results::{Results, Status};

pub fn read(input: impl Read, results: &mut Results) -> serde_json::Result<Recognised> {
    let report: Report = serde_json::from_reader(BufReader::new(input))?;
    for file in report.test_results {
        let blameless = file.assertion_results.iter().all(|test| test.status != "failed");
        if file.status == "failed" && blameless {
            results.record(&file.name, Status::Unloadable);
            results.explain(&file.name, &file.message);
        }
        for test in file.assertion_results {
            let path = [&file.name].into_iter().chain(&test.ancestor_titles).chain([&test.title]);
            let name = path.filter(|part| !part.is_empty()).join(" > ");
            let status = match test.status.as_str() {
                "passed" => Status::Passed,
                "failed" => Status::Failed,
                _ => Status::Skipped,
            };
            results.record(&name, status);
            test.failure_messages.iter().flatten().for_each(|message| results.explain(&name, message));
        }
    }
    Ok(Recognised::Yes)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<File>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    name: String,
    status: String,
    #[serde(default)]
    message: String,
    assertion_results: Vec<Test>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Test {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    failure_messages: Option<Vec<String>>,
}
