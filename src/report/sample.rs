//! Journals for the tests of reports and screens.

use serde_json::{Value, json};

use crate::domain::event::Entry;
use crate::domain::state::State;

/// A journal under construction. Each entry comes seven seconds after the one before.
#[derive(Clone)]
pub struct Sample(pub Vec<Entry>);

/// An object id that is one digit over and over.
pub fn oid(digit: char) -> String {
    digit.to_string().repeat(40)
}

impl Sample {
    /// A mission that has just begun. `spec` and `options` replace fields of the usual ones.
    pub fn begun(spec: Value, options: Value) -> Self {
        let usual_spec = json!({
            "id": "paging-1", "goal": "Add paging", "assignment": {"kind": "goal"}, "base": oid('a'),
            "base_tree": oid('b'), "trusted": oid('a'), "source": "working-copy", "delivery": "branch",
            "folder": "", "skills": [], "settings": {},
        });
        let usual_options = json!({
            "model": "anthropic/some-model", "budget": 60_000_000_000_u64, "parallel": 4, "attempts": 1,
            "test": "pytest", "gate": "green", "review": true, "sandbox": "Landlock", "scope": "whole",
        });
        Self(Vec::new())
            .then(json!({"type": "started", "version": 1, "charter": over(usual_spec, spec)}))
            .then(json!({"type": "opened", "terms": over(usual_options, options)}))
    }

    /// Three tasks, planned and not begun. `text` stands wherever a model would write.
    pub fn planned(text: &str) -> Self {
        let tasks = json!([
            {"id": "api", "role": "backend", "title": text, "brief": "x"},
            {"id": "cli", "title": "Add --page", "needs": ["api"]},
            {"id": "end", "role": "docs", "title": "Document it"},
        ]);
        let plan =
            json!({"result": "planned", "plan": {"summary": text, "tasks": tasks}, "commit": oid('a')});
        Self::begun(json!({}), json!({})).session("lead", plan)
    }

    /// A team's work, tested, measured and reviewed, with everything that a report can show.
    pub fn reviewed(text: &str, approve: bool) -> Self {
        let mut sample = Self::planned(text);
        for task in ["api", "end", "cli"] {
            sample = sample
                .session(
                    &format!("task:{task}"),
                    json!({"result": "done", "summary": text, "commit": oid('c')}),
                )
                .then(json!({"type": "merged", "task": task, "commit": oid('c')}));
        }
        let evidence = json!({
            "size": {"files": 5, "folders": 3, "added": 120, "removed": 8},
            "flags": [{"kind": "removed-tests", "detail": text}],
            "new_tests": {"fail_on_base": ["test_last_page"], "pass_on_base": [text]},
            "strays": [{"task": "cli", "paths": [text]}],
            "measures": [
                {"name": "coverage", "reading": {"kind": "number", "base": 81.5, "result": 84.0}},
                {"name": text, "reading": {"kind": "introduced", "count": 1, "first": [{"path": "a.py", "line": 3, "message": text}]}},
            ],
        });
        let findings = json!([
            {"path": "./docs/a b.md", "line": 0, "severity": "nit", "rule": text, "title": text, "body": text,
             "trial": {"result": "withdrawn", "reason": text}},
            {"path": "api.py", "line": 7, "end_line": 8, "severity": "major", "rule": "off-by-one",
             "title": "The last page is dropped", "body": "Round up in `pages()`.", "suggestion": text,
             "reproduce": "pytest -k last", "reproduced": text, "trial": {"result": "passed"}},
        ]);
        let accepted = json!([{"flag": "removed-tests", "reason": text}]);
        let verdict =
            json!({"approve": approve, "summary": text, "findings": findings, "accepted": accepted});
        sample
            .verified(json!({
                "counts": {"passed": 41, "failed": 0, "skipped": 1},
                "comparison": {"added": ["test_last_page", text], "removed": [text, text]},
            }))
            .then(json!({"type": "measured", "commit": oid('c'), "evidence": evidence}))
            .session("reviewer", json!({"result": "judged", "verdict": verdict, "commit": oid('c')}))
            .then(json!({"type": "noticed", "level": "warning", "text": text}))
    }

    pub fn then(mut self, event: Value) -> Self {
        let entry = over(event, json!({"at": 1_800_000_000_000 + self.0.len() as u64 * 7000}));
        self.0.push(serde_json::from_value(entry).unwrap());
        self
    }

    /// An agent's first attempt, of one call.
    pub fn session(self, agent: &str, outcome: Value) -> Self {
        let (session, from) = (json!({"agent": agent, "attempt": 1}), self.state().head);
        let usage = json!({"input": 1000, "cache_read": 3000, "output": 200});
        self.then(json!({"type": "began", "session": session, "from": from}))
            .then(json!({"type": "settled", "session": session, "cost": 110_000_000, "usage": usage}))
            .then(json!({"type": "concluded", "session": session, "outcome": outcome}))
    }

    /// A run of the head's tests, which passed unless `tests` says otherwise.
    pub fn verified(self, tests: Value) -> Self {
        let (tests, head) = (over(json!({"outcome": "passed", "tree": oid('d')}), tests), self.state().head);
        self.then(json!({"type": "verified", "commit": head, "markers": [], "tests": tests}))
    }

    pub fn stopped(self, state: &str, reason: Option<&str>, message: &str) -> Self {
        self.then(json!({"type": "stopped", "state": state, "reason": reason, "message": message}))
    }

    pub fn state(&self) -> State {
        State::fold(&self.0).unwrap()
    }
}

fn over(mut usual: Value, changes: Value) -> Value {
    usual.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    usual
}
