//! The output of node's own runner: TAP up to node 22, and `spec` since. Tests are named
//! `SUITE > TEST`. What has tests inside it counts only when it fails and none of them does.

use std::collections::HashMap;

use crate::verify::results::{Results, Status};

pub fn read(output: &str, results: &mut Results) -> bool {
    let has = |start: &str| output.lines().any(|line| line.starts_with(start));
    let (parse, finished): (fn(&str) -> Option<Mark>, _) = if has("# Subtest: ") || has("# suites ") {
        (tap, has("1.."))
    } else if has("ℹ suites ") {
        (spec, true)
    } else {
        return false;
    };
    if !finished {
        // A test file of Jest or Vitest that imports from `node:test` leaves such a fragment, and their report counts.
        let mut after = output.rsplit("# Subtest: ").next().unwrap_or_default().lines().map(str::trim_start);
        if after.any(|line| line.starts_with("Test Files ") || line.starts_with("Test Suites: ")) {
            return false;
        }
        results.cut_short("node's runner ended before its summary");
    }

    let mut open: Vec<Group> = Vec::new();
    let mut failing: Option<String> = None;
    let mut recap = false;
    let mut full_names = HashMap::new();
    for line in output.lines() {
        let body = line.trim_start_matches(' ');
        let depth = line.len() - body.len();
        match parse(body) {
            Some(Mark::Open(name)) => open.push(Group { name, depth, has_tests: false, has_failures: false }),
            // `spec` ends by naming each failure again, without its suites, to give its details.
            Some(Mark::Close(name, _)) if recap => failing = full_names.get(&name).cloned(),
            Some(Mark::Close(name, status)) => {
                failing = close(&mut open, depth, &name, status, results);
                if let Some(full) = &failing {
                    full_names.entry(name).or_insert_with(|| full.clone());
                }
            }
            None => {
                if let Some(name) = failing.as_ref().filter(|_| !body.contains("node:internal")) {
                    results.explain(name, &format!("{body}\n"));
                }
            }
        }
        recap = line.starts_with("test at ");
    }
    true
}

enum Mark {
    Open(String),
    Close(String, Status),
}

struct Group {
    name: String,
    depth: usize,
    has_tests: bool,
    has_failures: bool,
}

/// Records a test, and gives its full name if it failed.
fn close(
    open: &mut Vec<Group>,
    depth: usize,
    name: &str,
    status: Status,
    results: &mut Results,
) -> Option<String> {
    const MAX_NESTING: usize = 32;
    let own = std::iter::from_fn(|| open.pop_if(|group| group.depth >= depth)).last();
    let failed = status == Status::Failed;
    if let Some(parent) = open.last_mut() {
        parent.has_tests = true;
        parent.has_failures |= failed;
    }
    if own.is_some_and(|own| own.has_failures || own.has_tests && !failed) {
        return None;
    }
    let path = open.iter().take(MAX_NESTING).map(|group| group.name.as_str());
    let name = path.chain([name]).collect::<Vec<_>>().join(" > ");
    let is_file = open.is_empty()
        && [".js", ".cjs", ".mjs", ".ts", ".cts", ".mts"].iter().any(|end| name.ends_with(end));
    results.record(&name, if failed && is_file { Status::Unloadable } else { status });
    failed.then_some(name)
}

fn tap(line: &str) -> Option<Mark> {
    let unescape = |name: &str| name.replace("\\#", "#").replace("\\\\", "\\");
    if let Some(name) = line.strip_prefix("# Subtest: ") {
        return Some(Mark::Open(unescape(name)));
    }
    let (number, name) = line.trim_start_matches("not ").strip_prefix("ok ")?.split_once(" - ")?;
    number.parse::<u32>().ok()?;
    // Other writers of TAP put remarks such as `# time=3ms` where a directive stands.
    let (name, remark) = name.split_once(" # ").unwrap_or((name, ""));
    let status = match remark.to_uppercase().get(..4) {
        Some("SKIP" | "TODO") => Status::Skipped,
        _ if line.starts_with("ok") => Status::Passed,
        _ => Status::Failed,
    };
    Some(Mark::Close(unescape(name), status))
}

fn spec(line: &str) -> Option<Mark> {
    let (sign, rest) = line.split_once(' ')?;
    let timed = rest.rsplit_once("ms)").and_then(|(start, directive)| {
        let (name, duration) = start.rsplit_once(" (")?;
        duration.parse::<f64>().ok().map(|_| (name, directive))
    });
    let (name, status) = match (sign, timed) {
        ("▶", None) => return Some(Mark::Open(rest.to_owned())),
        ("✔" | "▶", Some((name, ""))) => (name, Status::Passed),
        ("✖", Some((name, ""))) => (name, Status::Failed),
        ("✔" | "✖" | "﹣" | "⚠", Some((name, _skip_or_todo))) => (name, Status::Skipped),
        _ => return None,
    };
    Some(Mark::Close(name.to_owned(), status))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fragment_is_a_run_cut_short_unless_another_runner_printed_it() {
        let fragment = "TAP version 13\n# Subtest: adds\nok 1 - adds\n";
        let mut results = Results::default();
        assert!(!read(&format!("{fragment} Test Files  2 passed (2)\n"), &mut results));
        assert!(results.why_cut_short().is_none());
        assert!(read(&format!(" Test Files  2 passed (2)\n{fragment}"), &mut results));
        assert!(results.why_cut_short().is_some());
    }
}
