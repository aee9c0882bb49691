//! `junit.xml`: the mission, its checks and its tasks as test cases, so that a CI's test view shows what failed.

use std::collections::BTreeSet;

use junit_report::{Duration, OffsetDateTime, Report, TestCase, TestCaseBuilder, TestSuite};

use super::outline;
use crate::domain::commands::CheckOutcome;
use crate::domain::session::Agent;
use crate::domain::state::{Phase, Progress, State};
use crate::domain::test_report::TestOutcome;
use crate::text::escape::xml;
use crate::text::one_line;

/// How a case ended.
enum Ending {
    Passed,
    Failed(String),
    Skipped(String),
}

pub fn junit(state: &State) -> Result<Vec<u8>, junit_report::Error> {
    let started = OffsetDateTime::from_unix_timestamp((state.started / 1000).cast_signed());
    let mut report = Report::new();
    for (name, cases) in [("checks", checks(state)), ("tasks", tasks(state)), ("tests", tests(state))] {
        let mut suite = TestSuite::new(&format!("nightcrew.{name}"));
        suite.set_timestamp(started.unwrap_or(OffsetDateTime::UNIX_EPOCH));
        // GitLab keeps only the first case of each name.
        let mut seen = BTreeSet::new();
        for mut case in cases {
            if !seen.insert(case.name.clone()) {
                case.name = format!("{} ({})", case.name, suite.tests() + 1);
            }
            case.set_classname(&suite.name);
            suite.add_testcase(case);
        }
        report.add_testsuites((suite.tests() > 0).then_some(suite));
    }
    let mut bytes = Vec::new();
    report.write_xml(&mut bytes).map(|()| bytes)
}

fn case(name: &str, millis: u64, ending: Ending) -> TestCase {
    let (name, time) = (one_line(&xml(name), 500), Duration::milliseconds(millis.cast_signed()));
    let gist = |why: &str| one_line(&xml(why), 200);
    match ending {
        Ending::Passed => TestCase::success(&name, time),
        Ending::Failed(why) => {
            TestCaseBuilder::failure(&name, time, "failure", &gist(&why)).set_trace(&xml(&why)).build()
        }
        Ending::Skipped(why) => TestCase::skipped_with_cause(&name, "skipped", &gist(&why)),
    }
}

fn checks(state: &State) -> Vec<TestCase> {
    let message = state.stop.as_ref().map(|stop| stop.message.as_str()).unwrap_or_default();
    let verdict = format!("{}\n{message}", outline::headline(state));
    let mission = match state.phase() {
        Phase::Finished => Ending::Passed,
        Phase::WithProblems => Ending::Failed(verdict),
        _ => Ending::Skipped(verdict),
    };
    let tests = outline::tests(state).map_or(Ending::Skipped("not run".to_owned()), |report| {
        let result = outline::test_result(state, report);
        match report.outcome {
            TestOutcome::Passed => Ending::Passed,
            TestOutcome::Failed => Ending::Failed(format!("{result}\n{}", report.excerpt)),
            TestOutcome::NotRun => Ending::Skipped(result),
        }
    });
    let review = match &state.verdict {
        Some(_) if state.has_stale_approval() => Ending::Skipped("changed since the review".to_owned()),
        Some(verdict) if verdict.approve => Ending::Passed,
        Some(verdict) => {
            let findings =
                verdict.findings.iter().map(|it| format!("\n{}: {}", outline::place(it), it.title));
            Ending::Failed(verdict.summary.clone() + &findings.collect::<String>())
        }
        None => Ending::Skipped("not reviewed".to_owned()),
    };
    let checks = outline::project_checks(state).iter().map(|check| {
        let ending = match check.outcome {
            CheckOutcome::Passed => Ending::Passed,
            CheckOutcome::Failed => Ending::Failed(check.problems()),
            CheckOutcome::AlreadyFailing | CheckOutcome::NotRun => {
                Ending::Skipped(outline::check_result(check))
            }
        };
        case(&format!("check {}", check.name), 0, ending)
    });
    [case("mission", 0, mission), case("tests", 0, tests), case("review", 0, review)]
        .into_iter()
        .chain(checks)
        .collect()
}

fn tasks(state: &State) -> Vec<TestCase> {
    let cases = state.tasks().map(|(task, progress)| {
        let agent = Agent::Task(task.id.clone());
        let spans =
            state.sessions_of(&agent).filter_map(|(_, record)| record.ended?.checked_sub(record.began));
        let ending = match outline::failure(state, task, progress) {
            Some(why) => Ending::Failed(why),
            None if *progress == Progress::Merged => Ending::Passed,
            None => Ending::Skipped(progress.task_state().to_string()),
        };
        case(task.id.as_str(), spans.fold(0, u64::saturating_add), ending)
    });
    cases.collect()
}

/// The project's tests that the change affected. The journal does not name those that simply passed.
fn tests(state: &State) -> Vec<TestCase> {
    let Some(names) = outline::tests(state).and_then(|report| report.comparison.as_ref()) else {
        return Vec::new();
    };
    let failed = |name: &String| case(name, 0, Ending::Failed("newly failing".to_owned()));
    let mut cases: Vec<_> = names.new_failures.iter().map(failed).collect();
    cases.extend(names.fixed.iter().map(|name| case(name, 0, Ending::Passed)));
    for (names, why) in [
        (&names.already_failing, "already failing on the base"),
        (&names.removed, "removed by the change"),
        (&names.newly_skipped, "skipped by the change"),
    ] {
        cases.extend(names.iter().map(|name| case(name, 0, Ending::Skipped(why.to_owned()))));
    }
    cases
}

#[cfg(test)]
mod properties {
    use proptest::prelude::*;
    use quick_xml::events::Event;
    use quick_xml::{Reader, XmlVersion};

    use super::*;
    use crate::report::sample::Sample;

    /// The file's elements, and its attributes and texts as a parser gives them.
    fn parsed(text: &str) -> (Vec<String>, Vec<String>) {
        let file = String::from_utf8(junit(&Sample::reviewed(text, false).state()).unwrap()).unwrap();
        assert!(file.chars().all(|c| matches!(c, '\t' | '\n' | ' '..='\u{fffd}' | '\u{10000}'..)), "{file}");
        let (mut reader, mut elements, mut values) = (Reader::from_str(&file), Vec::new(), Vec::new());
        loop {
            match reader.read_event().unwrap() {
                Event::Start(tag) | Event::Empty(tag) => {
                    elements.push(tag.name().into_inner().to_owned());
                    for attribute in tag.attributes() {
                        values.push(
                            attribute.unwrap().normalized_value(XmlVersion::Explicit1_0).unwrap().into(),
                        );
                    }
                }
                Event::CData(text) => values.push(text.into_inner().into()),
                Event::Decl(_) | Event::End(_) => {}
                Event::Eof => return (elements, values),
                other => panic!("{other:?} in {file}"),
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, ..crate::text::testing::seeded() })]

        #[test]
        fn foreign_text_adds_no_element_and_reads_back(
            text in r#"x(]]>|</failure>|<!--|<a/>|&amp;|\x00|\x1b|\u{ffff}|[\]>"'&\n é]){1,8}"#,
        ) {
            let (elements, values) = parsed(&text);
            prop_assert_eq!(elements, parsed("x").0);
            prop_assert!(values.contains(&one_line(&xml(&text), 500)), "as a test's name: {values:?}");
            prop_assert!(values.iter().any(|value| value.starts_with(&xml(&text))), "as a failure: {values:?}");
        }
    }
}
