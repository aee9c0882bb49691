//! What the format costs. How it behaves is tested through the binary.

use serde_json::json;

use super::write::PackedRecord;
use super::{Checkpoint, PIECE};
use crate::domain::event::Entry;
use crate::journal::{Appender, Record};
use crate::store::tests::Fixture;
use crate::text::redact::Redactor;

#[tokio::test]
async fn checkpoints_grow_with_the_journal_and_drop_a_torn_line() {
    let fixture = Fixture::new().await;
    let (_, store, base) = fixture.open("origin").await;
    let record = Record::at(fixture.path("record"));
    let mut journal = Appender::open(&record.events(), None).unwrap();
    let spec = json!({
        "id": "m", "goal": "", "assignment": {"kind": "goal"}, "base": base, "base_tree": base, "trusted": base,
        "source": "ci", "delivery": "branch", "folder": "", "skills": [], "settings": {},
    });
    journal.append(&json!({"at": 0, "type": "started", "version": 1, "charter": spec})).unwrap();
    let options = json!({"parallel": 1, "attempts": 1, "gate": "green", "review": false, "scope": "whole"});
    journal.append(&json!({"at": 0, "type": "opened", "terms": options})).unwrap();

    let mut latest = None;
    for round in 0..12 {
        let text = format!("{round:04}").repeat(PIECE / 6);
        journal.append(&json!({"at": round, "type": "noticed", "level": "info", "text": text})).unwrap();
        let packed = PackedRecord::take(&store, &record).await.unwrap();
        let commit = packed.commit(&store, latest.as_ref(), &Redactor::default()).await.unwrap();
        if let Some(previous) = latest.replace(commit.clone()) {
            assert!(
                store.changes(&previous, &commit).await.unwrap().len() <= 2,
                "only the last pieces differ"
            );
        }
    }

    fixture.sh("record", "printf '{\"at\": 1' >> events.jsonl").await;
    let packed = PackedRecord::take(&store, &record).await.unwrap();
    let commit = packed.commit(&store, latest.as_ref(), &Redactor::default()).await.unwrap();
    assert_eq!(Some(&commit), latest.as_ref());
    let entries: Vec<Entry> = Checkpoint::read(&store, commit, "test".into()).await.unwrap().entries;
    assert_eq!(entries, record.load().unwrap().0);
}
