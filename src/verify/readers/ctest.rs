//! The output of `ctest`, which names each test on the line of its verdict.

use regex::regex;

use crate::verify::results::{Results, Status};

pub fn read(output: &str, results: &mut Results) -> bool {
    if !output.lines().any(|line| line.starts_with("Test project ")) {
        return false;
    }
    let verdict = regex!(r"^ *[0-9]+/[0-9]+ Test +#[0-9]+: (.*?) \.+(?: +|\*\*\*)(.*?) +[0-9.]+ sec$");
    let (mut failing, mut has_tests) = (None, false);
    for line in output.lines() {
        if let Some(found) = verdict.captures(line) {
            let (_, [name, word]) = found.extract();
            let status = match word {
                "Passed" => Status::Passed,
                "Skipped" | "Not Run (Disabled)" => Status::Skipped,
                _ => Status::Failed,
            };
            results.record(name, status);
            (failing, has_tests) = ((status == Status::Failed).then_some(name), true);
        } else if regex!(r"^ +Start +[0-9]+: |^[0-9]+% tests passed").is_match(line) {
            failing = None;
        } else if let Some(name) = failing {
            results.explain(name, &format!("{line}\n"));
        }
    }
    if has_tests && !output.contains("% tests passed") {
        results.cut_short("ctest ended before its summary");
    }
    true
}
