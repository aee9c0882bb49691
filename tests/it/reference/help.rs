//! Reads what `--help` prints.

use regex::Regex;

use crate::support::*;

pub const SETTINGS: &str = "Settings";
pub const OPERATOR_SETTINGS: &str = "Operator's settings";

pub struct Help(String);

/// A command, argument or option, such as `--budget <USD>`, with its description.
pub struct Entry {
    pub usage: String,
    pub description: String,
}

pub struct Setting {
    pub name: String,
    pub placeholder: String,
    pub description: String,
    pub default: Option<String>,
}

impl Help {
    pub fn of(command: &[&str]) -> Self {
        let help = World::without_repository().run(command.iter().chain(&["-h"])).ok().stdout;
        // Only the continuation of a wrapped description is indented this far.
        Self(Regex::new("\n {8,}").unwrap().replace_all(&help, " ").into_owned())
    }

    pub fn summary(&self) -> &str {
        self.0.lines().next().unwrap()
    }

    pub fn usage(&self) -> &str {
        self.0.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap()
    }

    /// The entries under the heading that starts with `heading`.
    pub fn entries(&self, heading: &str) -> Vec<Entry> {
        let lines = self.0.lines().skip_while(|line| !line.starts_with(heading)).skip(1);
        let entry = |line: &str| {
            let (usage, description) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
            Entry { usage: usage.to_owned(), description: description.trim().to_owned() }
        };
        lines.take_while(|line| !line.is_empty()).map(entry).collect()
    }

    pub fn settings(&self, heading: &str) -> Vec<Setting> {
        let setting = |Entry { usage, description }| {
            let (flag, placeholder) = usage.split_once(' ').unwrap();
            let parts = description.strip_suffix(']').and_then(|text| text.rsplit_once(" [default: "));
            Setting {
                name: flag.trim_start_matches('-').to_owned(),
                placeholder: placeholder.trim_matches(['[', '<', '>', ']']).to_owned(),
                description: format!("{}.", parts.map_or(&*description, |(text, _)| text)),
                default: parts.map(|(_, default)| default.to_owned()),
            }
        };
        let settings: Vec<_> = self.entries(heading).into_iter().map(setting).collect();
        assert!(!settings.is_empty(), "no {heading:?} in:\n{}", self.0);
        settings
    }
}
