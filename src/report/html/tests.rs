use proptest::prelude::*;
use serde_json::json;

use super::timeline::timeline;
use super::*;
use crate::report::sample::{Sample, oid};

/// Every tag of the page, without its attributes.
fn tags(text: &str) -> Vec<String> {
    let sample = Sample::reviewed(text, false).stopped("with-problems", Some("review-rejected"), text);
    let patch = format!("diff --git a/{text} b/{text}\n@@ -0,0 +1 @@ {text}\n+{text}\n");
    let page = html(&sample.state(), &sample.0, &Record::at("/nowhere"), patch.as_bytes()).unwrap();
    assert!(page.contains("missing or damaged") && !page.contains(['\u{1b}', '\u{202e}']));
    page.split('<').map(|rest| rest.split([' ', '>']).next().unwrap().to_owned()).collect()
}

#[test]
fn the_timeline_leaves_out_a_pause() {
    let session = json!({"agent": "lead", "attempt": 1});
    let mut sample = Sample::begun(json!({}), json!({}))
        .then(json!({"type": "began", "session": session, "from": oid('a')}))
        .stopped("paused", Some("signal"), "");
    sample.0.push(sample.0[1].clone());
    let mut sample = sample.then(json!({"type": "noticed", "level": "info", "text": ""})).then(
        json!({"type": "concluded", "session": session, "outcome": {"result": "failed", "cause": "stuck", "reason": ""}}),
    );
    for (entry, seconds) in sample.0.iter_mut().zip([0, 0, 10, 20, 90_000, 90_010, 90_020]) {
        entry.at = seconds * 1000;
    }

    assert_eq!(sample.state().worked, 40_000);
    let timeline = timeline(&sample.0);
    assert_eq!((timeline.length.as_str(), &timeline.resumes[..]), ("40s", &[50.0][..]));
    let [bar] = &timeline.bars[..] else { panic!("{timeline:?}") };
    assert_eq!((bar.name.as_str(), bar.left, bar.width, bar.tone), ("lead", 25.0, 75.0, outline::Tone::Bad));
}

#[test]
fn a_task_is_drawn_to_the_right_of_what_it_needs() {
    let graph = graph::graph(&Sample::planned("x").state()).unwrap();
    let places: Vec<_> =
        graph["boxes"].as_array().unwrap().iter().map(|it| json!([it["id"], it["x"], it["y"]])).collect();
    assert_eq!(json!(places), json!([["api", 0, 0], ["cli", 184, 0], ["end", 0, 56]]));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, ..crate::text::testing::seeded() })]

    #[test]
    fn foreign_text_adds_no_tag(text in r#"x(<script>|</pre>|</title>|<!--|"><img src=x>|\x1b|\u{202e}|[&'{]){1,8}"#) {
        prop_assert_eq!(tags(&text), tags("x"));
    }
}
