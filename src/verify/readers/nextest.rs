//! The output of `cargo nextest run`, at the status level `skip`. Tests are named `BINARY::PATH`.

use std::collections::BTreeMap;

use regex::regex;

use crate::verify::results::{Results, Status};

pub fn read(output: &str, results: &mut Results) -> bool {
    let mut recognised = false;
    let mut lines = output.lines();
    while lines.any(|line| line.starts_with("    Starting ") && line.contains(" across ")) {
        recognised = true;
        // The last try of a test is the one that counts.
        let mut tests = BTreeMap::new();
        let mut failing = None;
        let summary = lines.find(|line| {
            if let Some((name, status)) = status_line(line) {
                failing = (status == Status::Failed).then(|| name.clone());
                tests.insert(name, status);
            } else if let Some(name) = &failing {
                results.explain(name, &format!("{}\n", line.trim_start()));
            }
            line.starts_with("     Summary [")
        });
        tests.iter().for_each(|(name, status)| results.record(name, *status));
        match summary {
            None => results.cut_short("nextest ended before its summary"),
            Some(line) if line.contains('/') => {
                results.cut_short("nextest stopped at a failure; give it `--no-fail-fast`");
            }
            Some(_) => {}
        }
    }
    recognised
}

/// `  TRY 2 PASS [   0.019s] (1/4) calc tests::adds`
fn status_line(line: &str) -> Option<(String, Status)> {
    let format = regex!(r"^ *(?:TRY [0-9]+ )?([A-Z][A-Z +-]*) \[[ 0-9.s]+\] +(?:\([^)]*\) )?([^ ]+) (.+)$");
    let (_, [word, binary, test]) = format.captures(line)?.extract();
    let status = match word {
        "PASS" | "LEAK" | "TIMEOUT-PASS" | "TMPASS" => Status::Passed,
        "SKIP" => Status::Skipped,
        "START" | "SLOW" | "RETRY" | "DELAY" | "TERMINATING" => return None,
        _ if word.starts_with("SETUP") => return None,
        _ => Status::Failed,
    };
    Some((format!("{binary}::{test}"), status))
}
