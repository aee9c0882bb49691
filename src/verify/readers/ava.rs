//! The output of `ava --tap`. A test is named by its title alone: AVA puts the file before it only when there are
//! several, so a second test file would otherwise rename every test.

use regex::regex;

use crate::verify::results::{Results, Status};

pub fn read(output: &str, results: &mut Results) -> bool {
    // Other writers of TAP end with other lines, or other spacing.
    if !regex!(r"(?m)^1\.\.[0-9]+\n# tests [0-9]+\n# pass [0-9]+\n(# skip [0-9]+\n)?# fail [0-9]+$")
        .is_match(output)
    {
        return false;
    }
    let mut failing = None;
    for line in output.lines() {
        if let Some(found) = regex!(r"^(not )?ok [0-9]+ - (?:.* › )?(.*?)( # (?:SKIP|TODO))?$").captures(line)
        {
            let status = match (found.get(1), found.get(3)) {
                (_, Some(_)) => Status::Skipped,
                (Some(_), None) => Status::Failed,
                (None, None) => Status::Passed,
            };
            results.record(&found[2], status);
            failing = (status == Status::Failed).then(|| found[2].to_owned());
        } else if let Some(name) = failing.as_ref().filter(|_| line.starts_with("    ")) {
            results.explain(name, &format!("{}\n", &line[4..]));
        }
    }
    true
}
