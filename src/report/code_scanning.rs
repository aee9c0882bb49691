//! The findings for a forge's own views: SARIF 2.1.0 for GitHub, Code Quality for GitLab.

use std::collections::{BTreeMap, BTreeSet};

use regex::regex;
use serde_json::{Value, json};
use url::form_urlencoded::byte_serialize;

use super::outline;
use crate::domain::finding::{Finding, Severity};
use crate::domain::state::State;
use crate::knowledge::slug;
use crate::text::digest;

pub fn sarif(state: &State) -> Value {
    let rules: BTreeSet<_> = fingerprinted(state).map(|(finding, _)| rule(finding)).collect();
    let rules = rules.iter().map(|id| json!({"id": id, "shortDescription": {"text": id.replace('-', " ")}}));
    let results = fingerprinted(state).map(|(finding, fingerprint)| {
        let level = match finding.severity {
            Severity::Blocker | Severity::Major => "error",
            Severity::Minor => "warning",
            Severity::Nit => "note",
        };
        // In SARIF's plain text, brackets make links and braces make placeholders.
        let text = format!("{}\n\n{}", finding.title, finding.body);
        let text = regex!(r"[\\\[\]]").replace_all(&text, r"\$0").replace('{', "{{").replace('}', "}}");
        let (start, end) = lines(finding);
        json!({
            "ruleId": rule(finding),
            "level": level,
            "message": {"text": text},
            "locations": [{"physicalLocation": {
                "artifactLocation": {"uri": uri(path(finding))},
                "region": {"startLine": start, "endLine": end},
            }}],
            "partialFingerprints": {"nightcrew/v1": fingerprint},
        })
    });
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "nightcrew",
                "version": env!("CARGO_PKG_VERSION"),
                "rules": rules.collect::<Vec<_>>(),
            }},
            // No results from a review that never happened must not read as a review that found nothing.
            "invocations": [{"executionSuccessful": state.verdict.is_some()}],
            "results": results.collect::<Vec<_>>(),
        }],
    })
}

pub fn code_quality(state: &State) -> Value {
    let issues = fingerprinted(state).map(|(finding, fingerprint)| {
        let severity = match finding.severity {
            Severity::Nit => "info".to_owned(),
            other => other.to_string(),
        };
        let (begin, end) = lines(finding);
        json!({
            "description": finding.title,
            "check_name": rule(finding),
            "fingerprint": fingerprint,
            "severity": severity,
            "location": {"path": path(finding), "lines": {"begin": begin, "end": end}},
        })
    });
    issues.collect()
}

/// The findings that still stand. A fingerprint is the file, the rule and the finding's rank among those
/// that share both. So it outlasts moved lines and a reworded title, and no two findings have the same one.
fn fingerprinted(state: &State) -> impl Iterator<Item = (&Finding, String)> {
    let mut findings: Vec<_> =
        outline::findings(state).iter().filter(|finding| !finding.is_fixed()).collect();
    findings.sort_by_key(|finding| (path(finding), finding.line));
    let mut ranks = BTreeMap::new();
    findings.into_iter().map(move |finding| {
        let kind = format!("{}\0{}", path(finding), rule(finding));
        let rank = ranks.entry(kind.clone()).and_modify(|rank| *rank += 1).or_insert(0);
        (finding, digest(format!("{kind}\0{rank}")))
    })
}

fn rule(finding: &Finding) -> String {
    Some(slug(&finding.rule, 80)).filter(|rule| !rule.is_empty()).unwrap_or_else(|| "finding".to_owned())
}

fn path(finding: &Finding) -> &str {
    finding.path.trim_start_matches("./").trim_start_matches('/')
}

/// Both formats refuse a line 0 and a range that runs backwards.
fn lines(finding: &Finding) -> (u32, u32) {
    let start = finding.line.max(1);
    (start, start.max(*finding.lines().end()))
}

fn uri(path: &str) -> String {
    byte_serialize(path.as_bytes()).collect::<String>().replace('+', "%20").replace("%2F", "/")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::sample::Sample;

    #[test]
    fn places_take_the_form_that_each_forge_accepts() {
        let state = Sample::reviewed("See [this](https://a.test) {0}", false).state();
        let (sarif, quality) = (sarif(&state), code_quality(&state));
        let result = &sarif["runs"][0]["results"][1];
        assert_eq!(
            result["locations"][0]["physicalLocation"],
            json!({"artifactLocation": {"uri": "docs/a%20b.md"}, "region": {"startLine": 1, "endLine": 1}})
        );
        assert!(
            result["message"]["text"].as_str().unwrap().starts_with(r"See \[this\](https://a.test) {{0}}")
        );
        assert_eq!(quality[1]["location"], json!({"path": "docs/a b.md", "lines": {"begin": 1, "end": 1}}));
        assert_eq!(
            [&result["level"], &quality[1]["severity"], &quality[0]["severity"]],
            ["note", "info", "major"]
        );
    }

    #[test]
    fn fingerprints_outlast_an_edit_and_tell_duplicates_apart() {
        let mut state = Sample::reviewed("x", false).state();
        let prints = |state: &State| fingerprinted(state).map(|(_, print)| print).collect::<BTreeSet<_>>();
        let before = prints(&state);

        let findings = &mut state.verdict.as_mut().unwrap().findings;
        (findings[1].line, findings[1].title) = (30, "Reworded".to_owned());
        findings.push(findings[1].clone());
        assert!(prints(&state).is_superset(&before) && prints(&state).len() == 3);
    }
}
