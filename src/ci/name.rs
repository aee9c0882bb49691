//! A mission's name in CI. Every run under one name shares a branch, and so a pull request.

use crate::knowledge::slug;
use crate::text::digest;

const MAX_LENGTH: usize = 60;

/// Words of letters and digits, joined by `-`: safe in a ref name and in a comment marker.
#[derive(Clone, Debug, PartialEq, Eq, derive_more::Display)]
pub struct Name(String);

impl Name {
    /// A name that a person chose. One that is too long, or has no letters, is told apart by a digest.
    pub fn new(text: &str) -> Self {
        let slug = slug(text, usize::MAX);
        if (1..=MAX_LENGTH).contains(&slug.len()) { Self(slug) } else { Self::of_goal(text) }
    }

    /// The same goal gets the same name, and two goals that start alike do not.
    pub fn of_goal(goal: &str) -> Self {
        Self(slug(&format!("{} {}", slug(goal, 40), &digest(goal.trim())[..6]), MAX_LENGTH))
    }

    /// This mission's name where it is meant for `branch`, which is not the default one.
    pub fn on(&self, branch: &str) -> Self {
        Self::of_goal(&format!("{branch} {self}"))
    }

    pub fn of_issue(number: u64) -> Self {
        Self(format!("issue-{number}"))
    }

    pub fn of_pull(number: u64) -> Self {
        Self(format!("pr-{number}"))
    }

    /// The mission that a branch belongs to.
    pub fn of_branch(branch: &str, prefix: &str) -> Option<Self> {
        let name = branch.strip_prefix(prefix).or_else(|| branch.strip_prefix(&prefix.replace('/', "-")));
        name.map(Self::new)
    }

    /// The pull request that this mission works on, if it is named after one.
    pub fn pull(&self) -> Option<u64> {
        self.0.strip_prefix("pr-")?.parse().ok()
    }

    /// The issue that this mission works on, if it is named after one.
    pub fn issue(&self) -> Option<u64> {
        self.0.strip_prefix("issue-")?.parse().ok()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn names_read_well() {
        assert_eq!(Name::new(" Tidy  imports (v2).lock").as_str(), "tidy-imports-v2-lock");
        assert_eq!(Name::of_branch("nightcrew-pr-12", "nightcrew/").and_then(|name| name.pull()), Some(12));
        let goal = "Replace every use of the old logger with the new one";
        assert!(Name::of_goal(goal).as_str().starts_with("replace-every-use-of-the-old-logger-with-"));
        assert_ne!(Name::of_goal(goal), Name::of_goal(&format!("{goal} in src")));
        assert_ne!(Name::of_goal(goal).on("release/1.0"), Name::of_goal(goal).on("release-1.0"));
    }

    crate::text::testing::seeded_proptest! {
        #[test]
        fn any_text_gives_a_branch_that_names_it_again(text in "(\\.\\.|-->|@\\{|/|.){0,90}") {
            let name = Name::new(&text);
            let full = format!("refs/heads/nightcrew/{name}");
            prop_assert!(git2::Reference::is_valid_name(&full));
            prop_assert_eq!(Name::of_branch(&full, "refs/heads/nightcrew/"), Some(name));
        }
    }
}
