//! What the test runs beyond those of the base and the result showed, in one line each.

use super::Tone;
use crate::domain::measure::{BaseTests, Evidence, Mutants, NewTests};
use crate::text::count;

/// The tone, name and text of each line.
pub fn lines(evidence: &Evidence) -> impl Iterator<Item = (Tone, &'static str, String)> + use<> {
    let cut_short: Vec<_> = evidence.cut_short.iter().map(ToString::to_string).collect();
    let lines = [
        ("The base's tests", evidence.base_tests.as_ref().map(base_tests)),
        ("New tests", evidence.new_tests.as_ref().and_then(new_tests)),
        ("Mutants", evidence.mutants.as_ref().map(mutants)),
        (
            "Cut short for lack of time",
            (!cut_short.is_empty()).then(|| (Tone::Caution, cut_short.join(", "))),
        ),
    ];
    lines.into_iter().filter_map(|(name, line)| line.map(|(tone, text)| (tone, name, text)))
}

fn base_tests(outcome: &BaseTests) -> (Tone, String) {
    match outcome {
        BaseTests::Passed => (Tone::Good, "pass on the result, as they were before the change".to_owned()),
        BaseTests::Renamed => {
            (Tone::Plain, "use names that the change renames, and are otherwise the same".to_owned())
        }
        BaseTests::Failed { count, .. } => (Tone::Caution, format!("the result fails {count} of them")),
    }
}

fn new_tests(new: &NewTests) -> Option<(Tone, String)> {
    let (failing, unproven) = (new.fail_on_base.len(), new.need_the_change.len());
    let all = failing + unproven + new.pass_on_base.len();
    let text = match (failing, unproven) {
        (_, 0) => format!("{failing} of {all} fail without the change"),
        (0, _) => format!("{unproven} of {all} use names that the change adds, so the base cannot try them"),
        _ => {
            format!("{failing} of {all} fail without the change, and {unproven} more use names that it adds")
        }
    };
    (all > 0).then_some((if failing > 0 { Tone::Good } else { Tone::Plain }, text))
}

fn mutants(Mutants { noticed, survived, unbuilt }: &Mutants) -> (Tone, String) {
    let faults = |number| count(number, "planted fault");
    match (noticed, survived.len()) {
        (Some(_), 0) => (Tone::Good, "the new tests noticed the first planted fault".to_owned()),
        (Some(_), missed) => {
            (Tone::Plain, format!("the new tests missed {}, and noticed the next", faults(missed)))
        }
        (None, 0) => (Tone::Plain, format!("{} did not build", faults(*unbuilt))),
        (None, missed) => {
            (Tone::Caution, format!("the new tests missed {}, and noticed none", faults(missed)))
        }
    }
}
