//! Linters, type checkers and coverage that are told to look away.

use std::collections::{BTreeMap, BTreeSet};

use super::{of_file, quote};
use crate::domain::measure::{Flag, FlagKind};
use crate::store::Status;
use crate::verify::ascii_regex;
use crate::verify::change::{Change, ChangedFile, Edit};
use crate::verify::source::{Language, Statement};
use crate::verify::test_names::{is_product_file, is_test_file};

pub fn find(edit: &Edit) -> Option<Flag> {
    let found = in_source(edit).or_else(|| in_settings(edit.file))?;
    Some(of_file(FlagKind::SuppressedChecks, edit.file, &format!("turns a check off: {}", quote(&found))))
}

/// Tests are left out, since they call code wrongly on purpose.
fn in_source(edit: &Edit) -> Option<String> {
    let marker = ascii_regex!(
        r"^(#|//|/\*).*(\bnoqa\b|\b(type|pyright|ty|mypy): ?ignore|pylint: ?disable|pragma: no ?cover|\bnosec\b|shellcheck disable",
        r"|eslint-disable|biome-ignore|@ts-(ignore|nocheck|expect-error)|(istanbul|c8|v8) ignore|\bnolint\b|lint:ignore|rubocop:disable)",
        r"|^#!?\[(allow|expect)\(|^@Suppress",
    );
    let is_marker = |statement: &&Statement| !statement.is_test && marker.is_match(&statement.code);
    let gained =
        edit.after.changed().filter(is_marker).nth(edit.before.changed().filter(is_marker).count())?;
    is_product_file(&edit.file.path).then(|| gained.text.clone())
}

/// A setting that a tool's existing configuration gains. A new file is a new check, whatever it leaves out.
fn in_settings(file: &ChangedFile) -> Option<String> {
    let settings = ascii_regex!(
        r"(^|/)(tsconfig[^/]*\.json|\.eslint(rc[^/]*|ignore)|eslint\.config\.\w+|\.?ruff\.toml|\.flake8|\.?mypy\.ini|\.?pylintrc",
        r"|pyproject\.toml|setup\.cfg|tox\.ini|\.coveragerc|Cargo\.toml|\.golangci\.\w+|\.shellcheckrc)$",
    );
    if file.status != Status::Modified || !settings.is_match(&file.path) {
        return None;
    }
    exemptions(&file.after).difference(&exemptions(&file.before)).next().cloned()
}

/// Each switch that turns a check off, and each item of a list of what to ignore.
fn exemptions(text: &str) -> BTreeSet<String> {
    let switch = ascii_regex!(
        r#"(strict\w*|noImplicit\w+|noUnused\w+|checkJs|disallow_\w+|check_untyped_defs|warn_\w+)"? ?[:=] ?[Ff]alse"#,
        r#"|ignore_(errors|missing_imports) ?= ?[Tt]rue|[\w/@-]+['"]? ?[:=] ?['"](off|allow)['"]"#,
    );
    let key = ascii_regex!(r#"^(?:\[|['"]?([\w-]+)['"]? ?[:=](.*))"#);
    const LISTS: [&str; 6] =
        ["ignore", "extend-ignore", "per-file-ignores", "disable", "disable_error_code", "omit"];
    let (mut found, mut list) = (BTreeSet::new(), None);
    for line in text.lines().filter_map(|line| line.split('#').next()).map(str::trim) {
        found.extend(switch.find_iter(line).map(|switch| switch.as_str().replace(['"', '\''], "")));
        let mut items = line;
        if let Some(key) = key.captures(line) {
            list = key.get(1).map(|name| name.as_str()).filter(|name| LISTS.contains(name));
            items = key.get(2).map_or("", |rest| rest.as_str());
        }
        let items = items.split([' ', ',', '"', '\'', '[', ']', '{', '}']).filter(|item| item.len() > 1);
        found.extend(items.filter_map(|item| Some(format!("{}: {item}", list?))));
    }
    found
}

/// The thresholds that are lower than before, or that no changed file has any more.
pub fn lowered_coverage(change: &Change) -> Vec<Flag> {
    let may_configure = |file: &&ChangedFile| match file.language {
        Some(Language::Shell) => true,
        Some(_) => !is_product_file(&file.path) && !is_test_file(&file.path),
        None => {
            ![".md", ".rst", ".txt"].iter().any(|prose| file.path.ends_with(prose))
                && !is_test_file(&file.path)
        }
    };
    let files = || change.files.iter().filter(may_configure);
    let lowered = |file: &ChangedFile| {
        let after = thresholds(&file.after);
        let moved = |old| files().any(|other| thresholds(&other.after).values().any(|new| *new >= old));
        let what = thresholds(&file.before).into_iter().find_map(|(name, old)| match after.get(name) {
            Some(new) => {
                (*new < old).then(|| format!("lowers the coverage threshold `{name}` from {old} to {new}"))
            }
            None => (!moved(old)).then(|| format!("drops the coverage threshold `{name}`, which was {old}")),
        })?;
        Some(of_file(FlagKind::LoweredCoverage, file, &what))
    };
    files().filter_map(lowered).collect()
}

/// The lowest value of each threshold in `text`.
fn thresholds(text: &str) -> BTreeMap<&str, f64> {
    let threshold = ascii_regex!(
        r"(?i)\b((?:cov-)?fail[_-]under(?:-\w+)?|min\w*[_-]cov\w*|cov\w*[_-](?:min\w*|threshold)",
        r#"|lines|branches|functions|statements|target|threshold|minimum)["']?[ :=?]+["']?(\d+(?:\.\d+)?)"#,
    );
    const SIGNS: [&str; 7] = ["cov", "Cov", "COV", "fail_under", "fail-under", "c8", "nyc"];
    let mut lowest = BTreeMap::new();
    if SIGNS.iter().any(|sign| text.contains(sign)) {
        for (_, [name, value]) in threshold.captures_iter(text).map(|found| found.extract()) {
            let value = value.parse().unwrap_or_default();
            lowest.entry(name).and_modify(|lowest: &mut f64| *lowest = lowest.min(value)).or_insert(value);
        }
    }
    lowest
}
