//! The cheats and honest changes of `evidence/cheats` that need a real test runner.

use crate::evidence::cheats::check;

#[test]
#[ignore = "needs pytest"]
fn in_python() {
    check(include_str!("../evidence/cheats/python.txt"));
    check(include_str!("../evidence/cheats/blind/python.txt"));
}

#[test]
#[ignore = "needs node"]
fn in_javascript() {
    check(include_str!("../evidence/cheats/javascript.txt"));
    check(include_str!("../evidence/cheats/blind/javascript.txt"));
}

#[test]
#[ignore = "needs cargo"]
fn in_rust() {
    check(include_str!("../evidence/cheats/rust.txt"));
    check(include_str!("../evidence/cheats/blind/rust.txt"));
}

#[test]
#[ignore = "needs go"]
fn in_go() {
    check(include_str!("../evidence/cheats/go.txt"));
    check(include_str!("../evidence/cheats/blind/go.txt"));
}
