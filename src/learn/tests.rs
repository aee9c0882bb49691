use proptest::prelude::*;

use super::evidence::DAY;
use super::*;

const NOW: u64 = 100 * DAY;

/// Each finding is a task and an age in days.
fn evidence(findings: &[(&str, u64)]) -> Evidence {
    let recorded = |(nth, (task, age)): (usize, &(&str, u64))| RecordedFinding {
        at: NOW - age * DAY,
        kind: if nth % 2 == 0 { "Missing_check" } else { "missing-check" }.into(),
        task: (*task).into(),
        path: "a.rs".into(),
        nth,
        title: "A check is missing.".into(),
        body: "Add it.".into(),
    };
    Evidence::default().joined(findings.iter().enumerate().map(recorded), NOW)
}

#[test]
fn three_findings_in_two_tasks_within_thirty_days_make_a_rule() {
    for (findings, expected) in [
        (&[("a", 0), ("b", 0)][..], CandidateStatus::Gathering),
        (&[("a", 0), ("a", 0), ("a", 0)], CandidateStatus::Gathering),
        (&[("a", 0), ("a", 0), ("b", 31)], CandidateStatus::Gathering),
        (&[("a", 0), ("a", 0), ("b", 30)], CandidateStatus::Ready),
    ] {
        assert_eq!(evidence(findings).candidates(&Learned::default())[0].status, expected, "{findings:?}");
    }
}

#[test]
fn a_rejected_rule_returns_only_when_its_evidence_has_doubled() {
    let findings = [("a", 0), ("b", 0)].repeat(3);
    let status = |count: usize, learned: &Learned| evidence(&findings[..count]).candidates(learned)[0].status;
    let mut learned = Learned::parse("Ours.\n");
    learned.add(&evidence(&findings[..3]).candidates(&learned)[0]);
    assert_eq!(
        learned.text(),
        "Ours.\n- Avoid `missing-check` (found 3 times). For example: A check is missing. Add it.\n"
    );
    assert_eq!(status(3, &learned), CandidateStatus::Learned);

    assert_eq!((learned.reject("other", &[]), learned.reject("missing-check", &[])), (None, Some(3)));
    assert_eq!(learned.text(), "Ours.\n<!-- rejected: missing-check, at 3 findings -->\n");
    assert_eq!(
        [status(5, &learned), status(6, &learned)],
        [CandidateStatus::Rejected, CandidateStatus::Ready]
    );
}

crate::text::testing::seeded_proptest! {
    #[test]
    fn any_finding_stays_one_line_and_counts_once(words in "(\n|`|<!--|-->|- Avoid `x`|<!-- rejected: x, at 9 |.){0,20}") {
        let text = || words.clone();
        let recorded = RecordedFinding { at: NOW, kind: format!("k {words}"), task: text(), path: text(), nth: 0, title: text(), body: text() };
        let once = Evidence::default().joined([recorded], NOW);
        let twice = format!("{0}{words}\n{0}", once.to_lines());
        prop_assert_eq!(&Evidence::parse(twice.as_bytes(), NOW), &once);

        let mut learned = Learned::parse("Ours.");
        let candidate = &once.candidates(&learned)[0];
        learned.add(candidate);
        let read = Learned::parse(&learned.text());
        prop_assert_eq!(learned.text().lines().count(), 2);
        prop_assert!(read.has_rule(&candidate.kind) && !read.has_rule("x") && read.rejected_at("x").is_none());
    }
}
