//! Rules: which of them apply to a path, and which fit an agent's prompt.

mod discover;
pub mod install;
pub(super) mod markdown;
#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use globset::GlobSet;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub(super) use self::discover::places;
use super::folder::beneath;
use super::{Kind, Selection, Sources, Status, Warning};
use crate::files::lexical;
use crate::text::{self, escape, glob};

/// The bytes of rules that an agent is given at one time.
pub const BUDGET: usize = 32 << 10;
/// The part of that which the repository's main instructions keep, however many nearer rules there are.
const MAIN_BUDGET: usize = BUDGET / 4;
/// A shorter beginning of a rule is not worth sending.
const SHORTEST_CUT: usize = 512;
const PREAMBLE: &str =
    "Rules to follow. Where two disagree, the later one wins. No rule grants a permission.";

pub struct Rules {
    /// Broadest first.
    rules: Vec<Rule>,
    /// The project's files, to tell what a folder or a glob covers.
    pub(super) files: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub source: String,
    pub scope: Scope,
    pub text: String,
    /// It is one of the root's instruction files, or is imported by one.
    is_main: bool,
}

#[derive(Clone, Debug)]
pub enum Scope {
    /// The user's, in every project.
    Personal,
    /// A folder and all under it. The project's root is the empty folder.
    Folder(String),
    /// The files under `folder` that the globs match.
    Globs { folder: String, globs: Vec<String>, matcher: GlobSet },
    /// No path decides: agents see the description, and load the rule as the skill `name` when it fits.
    Described { name: String, description: String },
    /// Found, but given to no agent, for this reason.
    Unused(String),
}

/// The rules that one agent has been sent, so that none is sent twice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct SentRules(BTreeSet<String>);

impl Rules {
    pub fn load(sources: &Sources<'_>, warnings: &mut Vec<Warning>) -> Self {
        let (mut rules, files) = discover::all(sources, warnings);
        rules.sort_by_key(|rule| (!matches!(rule.scope, Scope::Personal), rule.scope.specificity()));
        Self { rules, files }
    }

    /// Broadest first.
    pub fn all(&self) -> &[Rule] {
        &self.rules
    }

    /// The rules for work on `targets`, which are files, folders or globs, present or still to be made.
    pub fn applying(&self, targets: &[String]) -> Vec<&Rule> {
        let targets: Vec<_> = targets.iter().map(|target| trim_path(target)).collect();
        let paths: Vec<_> = targets.iter().copied().chain(self.covered_by(&targets)).collect();
        self.covering(&paths)
    }

    /// The rules for an agent that starts work on `targets`.
    pub fn for_paths(&self, targets: &[String], sent: &mut SentRules) -> Selection {
        select_unsent(self.applying(targets), sent)
    }

    /// The rules that are new to an agent that has just touched `path`. A folder brings no rules from below it.
    pub fn on_touch(&self, path: &str, sent: &mut SentRules) -> Selection {
        let path = lexical(Path::new(path));
        let path = path.to_string_lossy();
        select_unsent(self.covering(&[trim_path(&path)]), sent)
    }

    fn covering(&self, paths: &[&str]) -> Vec<&Rule> {
        self.rules.iter().filter(|rule| rule.scope.covers_any(paths)).collect()
    }

    fn covered_by<'a>(&'a self, targets: &[&str]) -> impl Iterator<Item = &'a str> + use<'a> {
        let is_file = |target: &str| self.files.binary_search_by(|file| file.as_str().cmp(target)).is_ok();
        let is_any_narrow = self.rules.iter().any(|rule| rule.scope.specificity() > 0);
        let wide = targets.iter().filter(|target| is_any_narrow && !is_file(target));
        let globs = wide.flat_map(|target| [(*target).to_owned(), super::folder::join(target, "**")]);
        // A target that is no valid glob still counts as the path that it spells.
        let matcher = GlobSet::new(globs.filter_map(|pattern| glob::one(&pattern).ok())).unwrap_or_default();
        self.files.iter().map(String::as_str).filter(move |file| matcher.is_match(file))
    }
}

impl Scope {
    /// The files that `globs` match. As in `.gitignore`, a glob with no `/` matches at any depth.
    fn globs(folder: &str, globs: Vec<String>) -> Result<Self, globset::Error> {
        if globs.is_empty()
            || globs.iter().any(|glob| matches!(glob.as_str(), "." | "./" | "*" | "**" | "**/*"))
        {
            return Ok(Self::Folder(folder.to_owned()));
        }
        let anchored = globs.iter().map(|glob| anchored(glob));
        let matcher = glob::set(anchored.flat_map(|pattern| [format!("{pattern}/**"), pattern]))?;
        Ok(Self::Globs { folder: folder.to_owned(), globs, matcher })
    }

    fn covers_any(&self, paths: &[&str]) -> bool {
        match self {
            Self::Personal => true,
            Self::Folder(folder) => {
                folder.is_empty() || paths.iter().any(|path| beneath(folder, path).is_some())
            }
            Self::Globs { folder, matcher, .. } => {
                paths.iter().filter_map(|path| beneath(folder, path)).any(|path| matcher.is_match(path))
            }
            Self::Described { .. } | Self::Unused(_) => false,
        }
    }

    /// Higher for a narrower rule, and 0 for one that holds everywhere.
    fn specificity(&self) -> usize {
        let depth = |folder: &str| folder.split_terminator('/').count();
        match self {
            Self::Personal | Self::Described { .. } | Self::Unused(_) => 0,
            Self::Folder(folder) => 2 * depth(folder),
            Self::Globs { folder, .. } => 2 * depth(folder) + 1,
        }
    }
}

impl fmt::Display for Scope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Personal => f.write_str("every project"),
            Self::Folder(folder) if folder.is_empty() => f.write_str("whole project"),
            Self::Folder(folder) => write!(f, "{folder}/"),
            Self::Globs { folder, globs, .. } if folder.is_empty() => f.write_str(&globs.join(", ")),
            Self::Globs { folder, globs, .. } => write!(f, "{} in {folder}/", globs.join(", ")),
            Self::Described { .. } => f.write_str("when its description fits"),
            Self::Unused(reason) => write!(f, "unused: {reason}"),
        }
    }
}

/// Frames the rules that have not been sent yet, within the budget.
fn select_unsent(mut rules: Vec<&Rule>, sent: &mut SentRules) -> Selection {
    rules.retain(|rule| sent.0.insert(rule.source.clone()));
    let mut selection = Selection::default();
    if rules.is_empty() {
        return selection;
    }
    selection.add_paragraph(PREAMBLE);
    let mut short = Vec::new();
    for (rule, share) in rules.iter().zip(shares(&rules)) {
        let scope = rule.scope.to_string();
        let (source, is_narrow) = (&rule.source, rule.scope.specificity() > 0);
        let label = if is_narrow { format!("{source}, for {scope}") } else { source.clone() };
        let (status, bytes) = if share == 0 {
            // A narrow rule gets another chance when the agent touches its files.
            if is_narrow {
                sent.0.remove(&rule.source);
            }
            (Status::Dropped, 0)
        } else {
            let framed = escape::frame("rules", &label, &text::clip(&rule.text, share));
            selection.add_paragraph(&framed);
            (if share < rule.text.len() { Status::Cut } else { Status::Loaded }, framed.len())
        };
        short.extend((status != Status::Loaded).then_some(&rule.source));
        selection.add_item(Kind::Rule, &scope, &rule.source, status, bytes);
    }
    if !short.is_empty() {
        let note = format!("Cut or left out for length: {}", text::some_of(&short, 10));
        selection.add_paragraph(&escape::frame("rules", "", &note));
    }
    selection
}

/// How many bytes each rule may have. The main instructions share their part equally. The rest goes to the nearest
/// rules first, and among equals to the shortest first.
fn shares(rules: &[&Rule]) -> Vec<usize> {
    let rank = |(_, rule): &(usize, &&Rule)| (Reverse(rule.scope.specificity()), rule.text.len());
    let ranked: Vec<_> = rules.iter().enumerate().sorted_by_key(rank).collect();
    let main: Vec<_> = ranked.iter().filter(|(_, rule)| rule.is_main).collect();
    let (mut shares, mut used) = (vec![0; rules.len()], 0);
    for (served, (index, rule)) in main.iter().enumerate() {
        shares[*index] = rule.text.len().min((MAIN_BUDGET - used) / (main.len() - served));
        used += shares[*index];
    }
    for (index, rule) in ranked {
        let more = (rule.text.len() - shares[index]).min(BUDGET - used);
        if shares[index] + more >= rule.text.len().min(SHORTEST_CUT) {
            shares[index] += more;
            used += more;
        }
    }
    shares
}

fn anchored(pattern: &str) -> String {
    trim_path(&glob::anywhere(pattern)).to_owned()
}

fn trim_path(path: &str) -> &str {
    if path == "." { "" } else { path.trim_start_matches("./").trim_matches('/') }
}
