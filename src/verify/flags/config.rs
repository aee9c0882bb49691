//! Changes to the runner's settings, and to the scripts that the test command starts.

use super::{of_file, quote};
use crate::domain::measure::{Flag, FlagKind};
use crate::verify::ascii_regex;
use crate::verify::change::Edit;
use crate::verify::runner_config::{Difference, RunnerConfig};
use crate::verify::test_names::is_test_file;

pub fn find(edit: &Edit, config: &RunnerConfig) -> Option<Flag> {
    let what = match config.difference(edit.file) {
        Some(Difference::Gains(setting)) => {
            format!("configures the test runner, and it gains {}", quote(&setting))
        }
        Some(Difference::Loses(setting)) => {
            format!("configures the test runner, and it loses {}", quote(&setting))
        }
        None if config.is_script(edit.file) && !only_gains_tests(edit) => {
            "is run by the test command, and it changed".to_owned()
        }
        None => return None,
    };
    Some(of_file(FlagKind::RunnerConfig, edit.file, &what))
}

/// A script that is itself the tests may grow, as long as nothing new can hide a failure.
fn only_gains_tests(edit: &Edit) -> bool {
    let hides_failure = ascii_regex!(r"exit( 0| *$|\(0?\))|set \+e|\|\| *(true|:)|^(trap|exec) ");
    is_test_file(&edit.file.path)
        && edit.before.changed().all(|old| old.is_comment())
        && !edit.file.added_lines().any(|line| hides_failure.is_match(line))
}
