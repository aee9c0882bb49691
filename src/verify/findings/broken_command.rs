//! Tells a `reproduce` command that fails by its own fault from one that the change makes fail.
//!
//! The words are often the same, as for a module that was never installed and one that the change
//! deleted, so what the command does on the base decides.

use regex::Regex;

use super::Reproduction;
use crate::verify::long_regex;

/// The command itself asks for a test, target or module that is not there.
fn missing_target() -> &'static Regex {
    long_regex!(
        r"(?m)^[= ]*(no tests ran|[0-9]+ deselected)(, [0-9]+ warnings?)? in [0-9]|^ERROR: usage: |^NO TESTS RAN",
        r"|^No test(s| files) found|^error: no (test target named|tests to run)|^npm .* Missing script: ",
        r#"|File "<(string|stdin)>", line [0-9]+, in <module>\n(    .*\n)*ModuleNotFoundError"#,
    )
}

/// Some code could not be found or parsed.
fn load_error() -> &'static Regex {
    long_regex!(
        r"((Syntax|Indentation)Error: |No module named |Cannot find (module|package) |can't open file ",
        r"|cannot open .*No such file|No rule to make target ).*",
    )
}

/// Whether a failure's `output` calls for a run on the base.
pub fn is_suspected(output: &str) -> bool {
    missing_target().is_match(output) || load_error().is_match(output)
}

/// Whether the suspected failure with this `output` has a cause other than the change.
pub fn is_confirmed(output: &str, on_base: &Reproduction) -> bool {
    match on_base {
        Reproduction::Passed(_) => false,
        Reproduction::Failed(before) | Reproduction::Broken(before) => {
            missing_target().is_match(output)
                || load_error().find_iter(output).all(|error| before.contains(error.as_str()))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_change_broke_is_its_fault() {
        let missing = |file, module| {
            format!("  File \"{file}\", line 1, in <module>\nModuleNotFoundError: No module named '{module}'")
        };
        let (numpy, syntax) = (missing("<string>", "numpy"), "SyntaxError: '(' was never closed");
        let no_file = "ERROR: file or directory not found: new.py\n\nno tests ran in 0.00s";
        for (output, on_base, is_broken) in [
            ("ERROR: not found: new.py::test_nope\n=== no tests ran in 0.01s ===", Some(no_file), true),
            ("4 deselected in 0.01s", Some("3 deselected in 0.02s"), true),
            ("1 failed, 3 deselected in 0.01s", Some("3 deselected in 0.02s"), false),
            (syntax, Some(syntax), true),
            (syntax, None, false),
            (syntax, Some(no_file), false),
            (&numpy, Some(&missing("<string>", "new")), true),
            (&missing("<string>", "deleted"), None, false),
            (&missing("new.py", "numpy"), Some(&missing("<string>", "new")), false),
            (&missing("old.py", "numpy"), Some(&missing("old.py", "numpy")), true),
            ("AssertionError", Some("AssertionError"), false),
        ] {
            let on_base =
                on_base.map_or(Reproduction::Passed(String::new()), |text| Reproduction::Failed(text.into()));
            assert_eq!(is_suspected(output) && is_confirmed(output, &on_base), is_broken, "{output}");
        }
    }
}
