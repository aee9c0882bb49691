use proptest::prelude::*;
use pulldown_cmark::{Event, Options, Parser, Tag};
use serde_json::{Value, json};

use super::*;
use crate::report::headline;
use crate::report::sample::{Sample, oid};

fn whole(sample: &Sample) -> String {
    markdown(&sample.state(), &Layout::default())
}

fn solo(options: Value) -> Sample {
    Sample::begun(json!({}), options)
        .session("lead", json!({"result": "done", "summary": "Did it.", "commit": oid('c')}))
}

#[test]
fn a_finished_mission() {
    insta::assert_snapshot!(whole(
        &Sample::reviewed("Page the list", true).stopped("finished", None, "Done.")
    ));
}

#[test]
fn a_mission_with_a_failed_task_and_red_tests() {
    let sample = Sample::planned("Page the list")
        .session("task:api", json!({"result": "failed", "cause": "blocked", "reason": "There is no database."}))
        .session("task:end", json!({"result": "done", "summary": "Wrote it.", "commit": oid('c')}))
        .then(json!({"type": "merged", "task": "end", "commit": oid('c')}))
        .verified(json!({
            "outcome": "failed", "excerpt": "assert 1 == 2", "counts": {"passed": 3, "failed": 1, "skipped": 0},
            "comparison": {"new_failures": ["test_docs"]},
        }))
        .stopped("with-problems", Some("task-failed"), "Task `api` is blocked: There is no database.");
    insta::assert_snapshot!(whole(&sample));
}

#[test]
fn a_paused_mission() {
    insta::assert_snapshot!(whole(&Sample::planned("Page the list").stopped(
        "paused",
        Some("budget"),
        "The budget is spent."
    )));
}

#[test]
fn the_first_line_names_every_check_that_showed_nothing() {
    let counts = |passed, failed| json!({"counts": {"passed": passed, "failed": failed, "skipped": 0}});
    let not_run = json!({"outcome": "not-run"});
    for (options, tests, expected) in [
        (json!({"review": false}), counts(1, 0), "1 test passed, review off"),
        (json!({"model": null}), json!({}), "tests passed, review off (no model)"),
        (json!({"test": null, "review": false}), not_run.clone(), "tests off or not found, review off"),
        (json!({"sandbox": null}), not_run, "the test command reported no test, not reviewed, sandbox off"),
        (json!({}), json!({"tree": oid('b')}), "nothing changed, tests passed, not reviewed"),
    ] {
        let sample = solo(options).verified(tests).stopped("finished", None, "");
        assert_eq!(headline(&sample.state()), format!("Finished: {expected}"));
        assert!(!whole(&sample).starts_with("### ✅"), "{expected}");
    }
}

#[test]
fn an_approved_pass_is_green_only_if_no_test_failed_on_the_way() {
    for (failed, flaky, expected) in [
        (0, json!([]), "✅ Finished: 5 tests passed"),
        (2, json!([]), "⚠️ Finished: 5 tests passed (2 more already failing)"),
        (0, json!(["moody"]), "⚠️ Finished: 5 tests passed (1 only on a rerun)"),
    ] {
        let verdict = json!({"approve": true, "summary": ""});
        let sample = solo(json!({}))
            .verified(json!({"counts": {"passed": 5, "failed": failed, "skipped": 0}, "flaky": flaky}))
            .session("reviewer", json!({"result": "judged", "verdict": verdict, "commit": oid('c')}))
            .stopped("finished", None, "");
        assert_eq!(whole(&sample).lines().next().unwrap(), format!("### {expected}, review approved"));
    }
}

#[test]
fn tests_of_an_earlier_tree_do_not_count() {
    let sample = solo(json!({})).verified(json!({})).then(json!({"type": "kept", "commit": oid('e')}));
    assert!(headline(&sample.state()).contains("tests not run"));
}

#[test]
fn a_finding_that_stands_inline_is_only_listed() {
    let state = Sample::reviewed("x", false).state();
    let report = markdown(&state, &Layout { inline: &[1], ..Layout::default() });
    assert!(report.contains("The last page is dropped") && !report.contains("Round up"), "{report}");
}

#[test]
fn a_suggestion_can_be_applied_only_as_it_was_tested() {
    let inline = |suggestion| {
        finding(&outline::findings(&Sample::reviewed(suggestion, true).state())[1], Some("suggestion"))
    };
    insta::assert_snapshot!(inline("    return -(-count // size)"));
    assert!(inline("").contains("```suggestion\n```"));
    assert!(inline("a\n").contains("```suggestion\na\n\n```"));
    assert!(inline("```\n").contains("````suggestion\n```\n\n````"));
    assert!(!inline("bell \u{7}").contains("```suggestion"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..crate::text::testing::seeded() })]

    #[test]
    fn at_any_size_the_only_markup_is_ours(
        text in r"(<img src=x>|</details>|<!-- nightcrew:review -->|!\[a\]\(b\)|/merge|```|\n|\r|[`|\\é ]){1,12}",
        limit in 200..5000usize,
    ) {
        let state = Sample::reviewed(&text, false).stopped("with-problems", Some("review-rejected"), &text).state();
        let report = markdown(&state, &Layout { limit, ..Layout::default() });
        prop_assert!(report.len() <= limit && report.starts_with("### ❌ With problems"));
        prop_assert!(report.ends_with("have the rest.*") || report == markdown(&state, &Layout::default()));
        prop_assert!(!report.contains("<!-- nightcrew") && !report.contains("\n/merge"));

        let mut html = String::new();
        for event in Parser::new_ext(&report, Options::ENABLE_TABLES) {
            prop_assert!(!matches!(event, Event::Start(Tag::Image { .. } | Tag::Link { .. })), "{report}");
            if let Event::Html(tag) | Event::InlineHtml(tag) = event {
                html += &tag;
            }
        }
        prop_assert!(!html.contains("<img"), "{report}");
        prop_assert_eq!(html.matches("<details>").count(), html.matches("</details>").count());
    }
}
