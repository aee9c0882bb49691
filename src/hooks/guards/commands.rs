//! Applies the rules of `block-dangerous-commands`, whose data file describes them.

use regex::Regex;
use serde::Deserialize;

use super::Pattern;
use crate::hooks::shell::{self, Invocation, SimpleCommand};
use crate::settings::Tuning;
use crate::text;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Rule {
    programs: Option<Vec<String>>,
    with: Option<Pattern>,
    unless: Option<Pattern>,
    fed_by: Option<Vec<String>>,
    writes: Option<Pattern>,
    reason: String,
}

/// The user's own patterns. Each sees one simple command, so allowing one does not allow its neighbours.
#[derive(Debug)]
pub struct UserPatterns {
    allow: Vec<Regex>,
    deny: Vec<Regex>,
}

/// Why `line` must not run, if there is a reason.
pub fn judge(line: &str, rules: &[Rule], user_patterns: &UserPatterns) -> Option<String> {
    shell::commands(line).iter().find_map(|invocation| {
        let shown = shell::joined(invocation.command.call());
        let listed = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(&shown));
        let reason = if listed(&user_patterns.allow) {
            return None;
        } else if listed(&user_patterns.deny) {
            "the project's settings forbid it"
        } else {
            &rules.iter().find(|rule| rule.refuses(invocation))?.reason
        };
        let shown = text::one_line(if shown.is_empty() { line } else { &shown }, 120);
        Some(format!("`{shown}` was not run: {reason}"))
    })
}

impl UserPatterns {
    /// `settings` has checked that the patterns compile.
    pub fn new(tuning: &Tuning) -> Self {
        let compile = |patterns: &[String]| patterns.iter().flat_map(|pattern| Regex::new(pattern)).collect();
        Self { allow: compile(&tuning.allow), deny: compile(&tuning.deny) }
    }
}

impl Rule {
    /// The cheap conditions come first, so that most patterns are never compiled.
    fn refuses(&self, Invocation { command, sources }: &Invocation) -> bool {
        let matches = |pattern: &Pattern, text: &str| pattern.regex().is_match(text.as_bytes());
        self.programs.as_ref().is_none_or(|programs| programs.iter().any(|name| name == command.program()))
            && self.fed_by.as_ref().is_none_or(|programs| sources.iter().any(|name| programs.contains(name)))
            && self.writes.as_ref().is_none_or(|it| command.writes.iter().any(|file| matches(it, file)))
            && self.with.as_ref().is_none_or(|it| matches(it, &arguments(command)))
            && self.unless.as_ref().is_none_or(|it| !matches(it, &arguments(command)))
    }

    #[cfg(test)]
    pub fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        [&self.with, &self.unless, &self.writes].into_iter().flatten()
    }
}

/// A space within an argument becomes `_`, so that a quoted sentence cannot pass for options.
fn arguments(command: &SimpleCommand) -> String {
    let words = command.arguments().iter().map(|word| word.text.replace(char::is_whitespace, "_"));
    words.fold(" ".to_owned(), |all, word| all + &word + " ")
}
