//! Turns what each test runner prints or writes into [`Results`]. The input is whatever the code
//! under test made of it, so a reader takes any bytes and holds little of them.

mod ava;
mod bun;
mod ctest;
mod go;
pub mod jest;
pub mod junit;
mod libtest;
mod nextest;
mod node;
#[cfg(test)]
mod round_trips;
#[cfg(test)]
mod tests;
mod unittest;

use super::results::Results;

/// Whether the input was a runner's results. It may be, and hold no test.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recognised {
    Yes,
    No,
}

/// Reads the runners that name their tests in their output, which must be free of colour codes.
pub fn console(output: &str, results: &mut Results) -> Recognised {
    // Each reader says whether it found its runner's output.
    let readers = [
        libtest::read,
        nextest::read,
        go::read,
        node::read,
        ava::read,
        bun::read,
        ctest::read,
        unittest::read,
    ];
    let found = readers.map(|read| read(output, results));
    if let Some(reason) = output.lines().find_map(early_stop) {
        results.cut_short(reason);
    }
    if found.contains(&true) { Recognised::Yes } else { Recognised::No }
}

/// The results of pytest and Maven come from JUnit files, which do not say this.
fn early_stop(line: &str) -> Option<&'static str> {
    let banner = |words| line.starts_with('!') && line.ends_with('!') && line.contains(words);
    if banner("! stopping after ") {
        Some("pytest stopped at a failure; take `-x` or `--maxfail` off the command")
    } else if banner("! Interrupted: ")
        || banner("! KeyboardInterrupt")
        || banner("! _pytest.outcomes.Exit: ")
    {
        Some("pytest was interrupted")
    } else if line.starts_with("[INFO] ") && line.ends_with(". SKIPPED") {
        Some("Maven skipped the modules after a failing one; give it `-Dmaven.test.failure.ignore`")
    } else {
        None
    }
}
