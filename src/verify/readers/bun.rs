//! The output of `bun test`. Tests are named `FILE > SUITE > TEST`. A file that throws outside its tests is a
//! failure under its own name.

use regex::regex;

use crate::verify::results::{Results, Status};

pub fn read(output: &str, results: &mut Results) -> bool {
    let Some((_, output)) = output.split_once("bun test v") else { return false };
    let (mut file, mut printed) = ("", Vec::new());
    for line in output.lines() {
        if let Some(found) = regex!(r"^(?:::group::)?(\S.*\.[cm]?[jt]sx?):$").captures(line) {
            (file, printed) = (found.extract::<1>().1[0], Vec::new());
        } else if regex!(r"^[0-9]+ tests? (skipped|todo|failed):$").is_match(line) {
            // What follows only repeats what came before.
            file = "";
        } else if line == "# Unhandled error between tests" {
            results.record(file, Status::Unloadable);
        } else if let Some(found) =
            regex!(r"^\((pass|fail|skip|todo)\) (.*?)(?: \[[0-9.]+m?s\])?$").captures(line)
        {
            let (name, status) = match (format!("{file} > {}", &found[2]), &found[1]) {
                _ if file.is_empty() => continue,
                (name, "pass") => (name, Status::Passed),
                (name, "fail") => (name, Status::Failed),
                (name, _) => (name, Status::Skipped),
            };
            results.record(&name, status);
            if status == Status::Failed {
                results.explain(&name, &printed.join("\n"));
            }
            printed.clear();
        } else {
            printed.push(line);
        }
    }
    if !regex!(r"(?m)^Ran [0-9]+ tests? across ").is_match(output) || output.contains("\nBailed out after ") {
        results.cut_short("bun did not run every test");
    }
    true
}
