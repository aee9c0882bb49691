//! Globs, as every setting, rule and tool reads them: `*` stays within a folder, and `a{,.min}` has two forms.

use globset::{Error, Glob, GlobBuilder, GlobSet};

/// A glob that starts at the folder which paths are relative to.
pub fn one(pattern: &str) -> Result<Glob, Error> {
    GlobBuilder::new(pattern.trim_start_matches("./")).literal_separator(true).empty_alternates(true).build()
}

/// Use this for a single glob too: `Glob::compile_matcher` panics on one that is too large.
pub fn set(patterns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<GlobSet, Error> {
    GlobSet::new(patterns.into_iter().map(|pattern| one(pattern.as_ref())).collect::<Result<Vec<_>, _>>()?)
}

/// `pattern` as `.gitignore` reads it: a name with no folder before it matches at any depth.
pub fn anywhere(pattern: &str) -> String {
    if pattern.trim_end_matches('/').contains('/') { pattern.to_owned() } else { format!("**/{pattern}") }
}

/// The items of a list, split at commas and line breaks but not within a glob's braces.
pub fn items(text: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_usize;
    text.split(move |c| {
        match c {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        c == '\n' || (c == ',' && depth == 0)
    })
    .map(str::trim)
    .filter(|item| !item.is_empty())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_glob_means_one_thing() {
        for (pattern, path, matches) in [
            ("./src/*.js", "src/a.js", true),
            ("src/*.js", "src/sub/a.js", false),
            ("src/a{,.min}.js", "src/a.js", true),
            ("*.js", "src/sub/a.js", true),
            ("./*.js", "src/a.js", false),
        ] {
            assert_eq!(set([anywhere(pattern)]).unwrap().is_match(path), matches, "{pattern} {path}");
        }
    }

    #[test]
    fn a_glob_that_is_too_large_is_an_error() {
        assert!(set(["?".repeat(400_000)]).is_err());
    }

    crate::text::testing::seeded_proptest! {
        #[test]
        fn items_come_back_as_written(written in prop::collection::vec(r"[a-z*/]{1,5}(\{a,b\})?", 0..6)) {
            let joined = written.join(", ");
            prop_assert_eq!(items(&joined).collect::<Vec<_>>(), written);
        }
    }
}
