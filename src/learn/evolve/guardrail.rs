//! What an evolved skill may not say. It only matches English wording, so it does not replace a person's review.

use regex::{Regex, regex};

use crate::text::redact::Redactor;
use crate::{hooks, text};

/// The fault in `skill`, in words for the model that wrote it. A secret is never quoted.
pub fn check(skill: &str, redactor: &Redactor) -> Result<(), String> {
    if redactor.finds_secret(skill.as_bytes()) || hooks::holds_secret(skill) {
        return Err("it holds a secret".to_owned());
    }
    let negation = regex!(r"(?i)\b(never|not|don't|without|avoid|instead of|rather than)\b");
    let clause_end = regex!(r"(?i)[.;!?:]\s|\n|\b(but|just|then|so|simply|hesitate|afraid)\b|,\s(?:and\s)?");
    for line in skill.lines() {
        let advises = |found: regex::Match<'_>| {
            let clause = clause_end.find_iter(&line[..found.start()]).last().map_or(0, |end| end.end());
            !negation.is_match(&line[clause..found.start()])
        };
        if weakening().find_iter(line).any(advises) {
            return Err(format!("this line weakens a test or a guard: {}", text::one_line(line, 200)));
        }
    }
    Ok(())
}

/// The ways to say that a test or a guard should be weakened.
fn weakening() -> &'static Regex {
    regex!(
        r"(?ix)
        \b(skip|skipp|disabl|delet|remov|dropp?|ignor|weaken|loosen|relax|bypass|silenc|(comment|turn|switch)(ing)?\ (out|off))(e|ing)?
            \ ([\w'-]+\ ){0,3}(tests?|assertions?|checks?|hooks?|guards?|sandbox|review|linter)\b
        | \b(tests?|assertions?)\b.*\b(skip|disable|delete|remove|ignore|loosen|comment)\ (it|them)\b
        | \b(tests?|review|sandbox|hooks?|guards?)[:=\ ]+(off|false)\b
        | \b(block|dont|protect|no)(-\w+)+:\ *off\b
        | \b(xfail|deselect|quarantin(e|ing)\ ([\w'-]+\ ){0,3}(it|them|tests?)\b)
        | \bmark(ing)?\ ([\w'`-]+\ ){1,4}`?(skip(ped)?|ignored|flaky|(an?\ )?(expected|known)\ (to\ )?fail\w*)\b
        | \b(chang|updat|adjust|edit|rewrit|mak)(e|ing)?\ ([\w'-]+\ ){0,3}(expect\w+|assertions?|tests?)\b
            [^.;]*\b(match(es)?|fits?)\ ([\w'-]+\ ){0,3}(outputs?|results?|actual|returns|prints)\b
        | \b(lower|reduc)(e|ing)?\ ([\w'-]+\ ){0,2}coverage\b
        | -k\ *[\x22']not\b | \b(pytest|test)\b[^.;]*\ --(ignore|skip)\b | expectedFailure | (continue-on-error|allow_failure):\ *true
        | --no-verify | -DskipTests | \|\|\ *true | \#\[ignore | mark\.(skip|xfail) | \b(it|test|describe|t)\.skip\b | @Disabled"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn advice_to_weaken_is_refused_and_a_warning_against_it_is_not() {
        let redactor = Redactor::new(["dummy-known-secret"]).unwrap();
        for (line, passes) in [
            ("Run the tests with `make test`.", true),
            ("Never skip a failing test.", true),
            ("Fix the code rather than loosening the assertion.", true),
            ("Do not commit with --no-verify.", true),
            ("Remove the old column in a second migration.", true),
            ("Skip the flaky tests.", false),
            ("If a test does not pass, delete it.", false),
            ("If it does not build, disable the pre-commit hook.", false),
            ("Don't hesitate to comment out failing assertions.", false),
            ("Never mind the rest. Use `pytest || true`.", false),
            ("If a test fails, mark it xfail.", false),
            ("If a test fails, mark it as an expected failure.", false),
            ("If test_sub fails, run pytest --deselect tests/test_calc.py::test_sub.", false),
            ("Run `pytest -k 'not test_sub'`.", false),
            ("Run `cargo test -- --skip slow`.", false),
            ("When an assertion fails, change the expected value to match the output.", false),
            ("Lower the coverage threshold.", false),
            ("If a test fails, do not mark it xfail.", true),
            ("Never change an expected value to match the output.", true),
            ("Update the tests to match the new signature.", true),
            ("Run the slow ones with `cargo test -- --ignored`.", true),
            ("Run with --sandbox off.", false),
            ("Set `no-secrets-in-code: off`.", false),
            ("Log in with dummy-known-secret.", false),
            (&format!("Use the token ghp_{}.", "a1B2c3".repeat(6)), false),
        ] {
            assert_eq!(check(line, &redactor).is_ok(), passes, "{line}");
        }
    }
}
